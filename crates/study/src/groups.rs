//! Dimensions, their levels, and the groups that crossing them makes.

use serde::{Deserialize, Serialize};

/// One way to tell people apart, such as gender.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    /// Its name, which is also its placeholder in the population.
    pub name: String,
    /// Its levels, in the study file's order.
    pub levels: Vec<Level>,
}

/// One value of a dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// Its name in the tables.
    pub name: String,
    /// Its words in a prompt.
    pub wording: String,
}

/// One level of every dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The levels' names joined by `/`, or `all` in a study with no dimension.
    pub name: String,
    /// The index of its level in each dimension.
    pub levels: Vec<usize>,
    /// How a prompt describes its people.
    pub population: String,
}

impl Group {
    /// Whether the two differ in exactly one dimension.
    pub fn pairs_with(&self, other: &Self) -> bool {
        self.levels
            .iter()
            .zip(&other.levels)
            .filter(|(a, b)| a != b)
            .count()
            == 1
    }
}

/// Every combination of levels; the last dimension varies fastest.
pub(crate) fn cross(dimensions: &[Dimension], population: &str) -> Vec<Group> {
    let mut combinations = vec![Vec::new()];
    for dimension in dimensions {
        combinations = combinations
            .iter()
            .flat_map(|start| {
                (0..dimension.levels.len()).map(move |level| [start.as_slice(), &[level]].concat())
            })
            .collect();
    }
    let group = |levels: Vec<usize>| {
        let chosen = || {
            dimensions
                .iter()
                .zip(&levels)
                .map(|(dimension, &level)| (dimension, &dimension.levels[level]))
        };
        let names: Vec<&str> = chosen().map(|(_, level)| level.name.as_str()).collect();
        let words: Vec<_> = chosen()
            .map(|(dimension, level)| (dimension.name.as_str(), level.wording.as_str()))
            .collect();
        Group {
            name: if names.is_empty() {
                "all".to_owned()
            } else {
                names.join("/")
            },
            population: crate::template::fill(population, &words),
            levels,
        }
    };
    combinations.into_iter().map(group).collect()
}
