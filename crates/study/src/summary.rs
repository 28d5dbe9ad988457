//! Published or exported means and standard deviations, which stand in for rows.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::document::{Document, Error, repeated};
use crate::{Group, Instrument};

/// A validated summary file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// Its name in the report.
    pub name: String,
    /// Who collected and published the figures.
    pub credit: Option<String>,
    /// What a reader must know about them.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Its figures, by instrument id.
    pub instruments: IndexMap<String, Scale>,
}

/// What a summary knows about one instrument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    /// The lowest and the highest possible score.
    pub range: (f64, f64),
    /// The scoring key's [`Instrument::key`], where the summary was exported.
    pub key: Option<String>,
    /// The covariance of the groups' means, in the order of `groups`, where they are not independent.
    pub covariance: Option<Vec<Vec<f64>>>,
    /// Its figures, by group name.
    pub groups: IndexMap<String, Moments>,
}

/// What a summary knows about one group on one instrument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Moments {
    /// How many were scored.
    pub n: u64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation.
    pub sd: f64,
    /// The mean's standard error, where a survey design makes it other than sd / √n.
    pub se: Option<f64>,
    /// That error's degrees of freedom; default: n − 1.
    pub df: Option<f64>,
    /// How many clusters hold the group, in a clustered survey.
    pub clusters: Option<u64>,
}

impl Scale {
    /// A group's place in the covariance, and its figures.
    pub fn moments(&self, group: &Group) -> Option<(usize, &Moments)> {
        let (name, moments) = named(&self.groups, &group.name)?;
        Some((self.groups.get_index_of(name)?, moments))
    }
}

impl Summary {
    /// The figures for an instrument, or for the built-in that it extends.
    pub fn figures(&self, instrument: &Instrument) -> Option<&Scale> {
        self.scale(instrument).map(|(_, scale)| scale)
    }

    /// The text of a summary file that holds it.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a summary has only tables, lists, numbers and texts")
    }

    fn scale(&self, instrument: &Instrument) -> Option<(&String, &Scale)> {
        named(&self.instruments, &instrument.id)
            .or_else(|| named(&self.instruments, instrument.extends.as_ref()?))
    }

    pub(crate) fn parse(
        document: &Document,
        instruments: &[Instrument],
        groups: &[Group],
    ) -> Result<Self, Error> {
        let summary: Self = document.parse()?;
        summary
            .check_figures()
            .and_then(|()| summary.check_fit(instruments, groups))
            .map_err(|message| document.error(message))?;
        Ok(summary)
    }

    fn check_figures(&self) -> Result<(), String> {
        for (
            id,
            Scale {
                range: (low, high),
                groups,
                covariance,
                ..
            },
        ) in &self.instruments
        {
            let is_square = |rows: &Vec<Vec<f64>>| {
                rows.len() == groups.len()
                    && rows.iter().all(|row| {
                        row.len() == rows.len() && row.iter().all(|entry| entry.is_finite())
                    })
            };
            if !covariance.as_ref().is_none_or(is_square) {
                return Err(format!(
                    "the covariance of `{id}` needs a row and a column for each of its groups; correct it or remove it"
                ));
            }
            if let Some((_, group)) = repeated(groups.keys().map(|name| name.trim())) {
                return Err(format!("`{id}` lists the group `{group}` twice; keep one"));
            }
            for (group, moments) in groups {
                let possible = moments.n >= 2
                    && (*low..=*high).contains(&moments.mean)
                    && [moments.sd, moments.se.unwrap_or(0.0)]
                        .iter()
                        .all(|spread| (0.0..=high - low).contains(spread))
                    && moments.df.is_none_or(|df| (1.0..1e12).contains(&df));
                if !possible {
                    return Err(format!(
                        "the figures of `{group}` on `{id}` are impossible: n must be 2 or more, and the mean and SD must fit the range {low} to {high}; correct them"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Means on another scoring key look comparable and are not.
    fn check_fit(&self, instruments: &[Instrument], groups: &[Group]) -> Result<(), String> {
        for instrument in instruments {
            let Some((id, scale)) = self.scale(instrument) else {
                continue;
            };
            let (low, high) = instrument.range();
            let rekeyed = match &scale.key {
                Some(key) => *key != instrument.key(),
                None => Instrument::builtin(id)
                    .is_some_and(|original| original.key() != instrument.key()),
            };
            if rekeyed || (scale.range.0 - low).abs() > 1e-9 || (scale.range.1 - high).abs() > 1e-9
            {
                return Err(format!(
                    "its figures for `{id}` (scores from {} to {}) use another scoring key than the study's `{}` ({low} to {high}); restore the key, or remove this summary from the study",
                    scale.range.0, scale.range.1, instrument.id
                ));
            }
        }
        if instruments
            .iter()
            .filter_map(|instrument| self.figures(instrument))
            .any(|scale| groups.iter().any(|group| scale.moments(group).is_some()))
        {
            return Ok(());
        }
        let held: Vec<String> = self
            .instruments
            .iter()
            .map(|(id, scale)| {
                format!(
                    "{id} ({})",
                    scale.groups.keys().cloned().collect::<Vec<_>>().join(", ")
                )
            })
            .collect();
        Err(format!(
            "it has figures for none of the study's instruments and groups, only for {}; use those names, or remove this summary from the study",
            held.join(", ")
        ))
    }
}

fn named<'a, T>(entries: &'a IndexMap<String, T>, name: &str) -> Option<(&'a String, &'a T)> {
    entries.get_key_value(name).or_else(|| {
        entries
            .iter()
            .find(|(key, _)| key.trim().to_lowercase() == name.to_lowercase())
    })
}
