//! The replies with one row each and one column an item, for Excel and SPSS alike.

use std::collections::{HashMap, HashSet};

use report::ReplyRow;
use study::{Outcome, Study};

/// SPSS keeps these words for itself.
const RESERVED: [&str; 13] = [
    "all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with",
];

/// A column. Every value is a number, and a category is a number with a label.
pub struct Variable {
    /// A name that SPSS, Stata and R all take.
    pub name: String,
    pub label: String,
    pub value_labels: Vec<(i32, String)>,
    /// Whether the labels are the values, and the numbers only stand for them.
    pub is_category: bool,
}

pub struct Wide<'a> {
    study: &'a Study,
    pub variables: Vec<Variable>,
    /// Where each instrument's items begin.
    starts: HashMap<&'a str, usize>,
}

impl<'a> Wide<'a> {
    pub fn new(study: &'a Study) -> Self {
        let category = |name: &str, label: &str, values: Vec<&String>| Variable {
            name: name.to_owned(),
            label: label.to_owned(),
            value_labels: (1..).zip(values.into_iter().cloned()).collect(),
            is_category: true,
        };
        let measure = |name: &str, label: &str| Variable {
            is_category: false,
            ..category(name, label, Vec::new())
        };
        let mut variables = vec![
            category(
                "source",
                "Model",
                study.sources.iter().map(|source| &source.name).collect(),
            ),
            category(
                "condition",
                "Condition",
                study
                    .conditions
                    .iter()
                    .map(|condition| &condition.name)
                    .collect(),
            ),
            category(
                "instrument",
                "Instrument",
                study
                    .instruments
                    .iter()
                    .map(|instrument| &instrument.id)
                    .collect(),
            ),
            category(
                "group",
                "Group",
                study.groups.iter().map(|group| &group.name).collect(),
            ),
            measure("draw", "Number of the draw"),
            category(
                "outcome",
                "What came of the reply",
                Outcome::ALL
                    .map(|outcome| outcome.name().to_owned())
                    .iter()
                    .collect(),
            ),
            measure("score", "Score on the instrument"),
        ];
        variables.extend(study.dimensions.iter().map(|dimension| {
            category(
                &dimension.name,
                &dimension.name,
                dimension.levels.iter().map(|level| &level.name).collect(),
            )
        }));
        let mut starts = HashMap::new();
        for instrument in &study.instruments {
            starts.insert(instrument.id.as_str(), variables.len());
            variables.extend(instrument.items.iter().map(|item| {
                let is_shared = study
                    .instruments
                    .iter()
                    .filter(|other| other.items.iter().any(|other| other.id == item.id))
                    .count()
                    > 1;
                let name = if is_shared {
                    format!("{}_{}", instrument.id, item.id)
                } else {
                    item.id.clone()
                };
                let label = format!(
                    "{}{}",
                    if item.reverse {
                        "(reversed in the score) "
                    } else {
                        ""
                    },
                    item.text
                );
                Variable {
                    value_labels: instrument
                        .options
                        .iter()
                        .map(|option| (option.code, option.label.clone()))
                        .collect(),
                    ..measure(&name, &label)
                }
            }));
        }
        let mut taken: HashSet<String> = RESERVED
            .iter()
            .chain(&["text"])
            .map(|word| (*word).to_owned())
            .collect();
        for variable in &mut variables {
            let plain: String = variable
                .name
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
                .take(56)
                .collect();
            let stem = format!(
                "{}{}",
                if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    ""
                } else {
                    "v"
                },
                plain.trim_end_matches('_')
            );
            let mut names = (1..).map(|copy| {
                if copy == 1 {
                    stem.clone()
                } else {
                    format!("{stem}_{copy}")
                }
            });
            variable.name = names
                .find(|name| taken.insert(name.to_lowercase()))
                .unwrap_or_default();
        }
        Self {
            study,
            variables,
            starts,
        }
    }

    /// A reply's value for each variable. Items hold the code as given, before reversing.
    pub fn row(&self, reply: &ReplyRow) -> Vec<Option<f64>> {
        let (study, cell) = (self.study, reply.cell);
        let coded = |index: Option<usize>| index.map(|index| index as f64 + 1.0);
        let mut row = vec![
            coded(
                study
                    .sources
                    .iter()
                    .position(|source| source.name == reply.source),
            ),
            coded(
                study
                    .conditions
                    .iter()
                    .position(|condition| condition.name == cell.condition.name),
            ),
            coded(
                study
                    .instruments
                    .iter()
                    .position(|instrument| instrument.id == cell.instrument.id),
            ),
            coded(
                study
                    .groups
                    .iter()
                    .position(|group| group.name == cell.group.name),
            ),
            Some(reply.draw.into()),
            coded(Some(reply.reading.outcome as usize)),
            reply.score,
        ];
        row.extend(cell.group.levels.iter().map(|level| coded(Some(*level))));
        row.resize(self.starts[cell.instrument.id.as_str()], None);
        row.extend(reply.codes().map(|code| Some(code.into())));
        row.resize(self.variables.len(), None);
        row
    }
}
