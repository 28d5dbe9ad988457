//! A validated study, with everything that it refers to read in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::builtin::Kind;
use crate::document::{Document, Error};
use crate::{
    Cell, Condition, Dimension, Group, Instrument, Limits, LiveModel, Rows, Summary, SurveyFile,
};

/// The name of the human source.
pub const HUMAN: &str = "human";

/// A validated study. It is stored with the results, and refers to no other file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// The report's heading.
    pub title: String,
    /// The questionnaires.
    pub instruments: Vec<Instrument>,
    /// What tells the groups apart.
    pub dimensions: Vec<Dimension>,
    /// The dimensions, crossed.
    pub groups: Vec<Group>,
    /// Draws per cell; the most, when `precision` is set.
    pub replies: u32,
    /// Decides the item orders.
    pub seed: i64,
    /// The 95% half-width, as a share of the score's range, at which a cell stops.
    pub precision: Option<f64>,
    /// The share of a score's range below which a difference does not matter.
    pub margin: f64,
    /// The models in the file's order, then the humans.
    pub sources: Vec<Source>,
    /// `main`, then the others in the file's order.
    pub conditions: Vec<Condition>,
    /// The conditions that some model cannot take. A run fills this in.
    pub not_run: Vec<NotRun>,
    /// What `check` tests.
    pub limits: Limits,
    /// The file or the built-in's name that it was opened by, if any. This is not stored.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

/// Something that has answers for the groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// Its name in the tables.
    pub name: String,
    /// Where its answers come from.
    pub origin: Origin,
}

/// Where a source's answers come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A model that is asked.
    Live(LiveModel),
    /// A file with a row to a respondent.
    File(SurveyFile),
    /// Published figures.
    Summary(Summary),
}

/// A condition that a model cannot take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotRun {
    /// The model's name.
    pub source: String,
    /// The condition's name.
    pub condition: String,
    /// Why.
    pub reason: String,
}

/// What a caller changes about a study file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Model ids that replace the live models.
    pub models: Vec<String>,
    /// Draws per cell.
    pub replies: Option<u32>,
    /// Rows that replace the human data.
    pub human: Option<Rows>,
    /// Whether to add the robustness conditions.
    pub robustness: bool,
    /// The name and the version of each of the caller's functions, which replace the live models too.
    pub functions: Vec<(String, String)>,
}

impl Source {
    /// The model behind it, if it is asked during a run.
    pub fn live(&self) -> Option<&LiveModel> {
        match &self.origin {
            Origin::Live(model) => Some(model),
            Origin::File(_) | Origin::Summary(_) => None,
        }
    }

    /// Whether it is the human data.
    pub fn is_human(&self) -> bool {
        self.name == HUMAN
    }
}

impl Study {
    /// Reads a study file, or the built-in study of that name.
    pub fn open(path: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let name = path.to_string_lossy();
        let document = match Document::builtin(Kind::Study, &name) {
            Some(builtin) if !path.is_file() => builtin,
            _ if path.exists() => Document::read(path)?,
            _ => return Err(Error(Kind::Study.not_found(&name, Path::new("")))),
        };
        let study = crate::study_file::parse(&document, overrides)?;
        Ok(Self {
            file: Some(path.to_owned()),
            ..study
        })
    }

    /// Reads the text of a study file whose paths start at `folder`.
    pub fn from_toml(text: &str, folder: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let document = Document {
            name: "the study".to_owned(),
            text: text.to_owned(),
            folder: folder.to_owned(),
        };
        crate::study_file::parse(&document, overrides)
    }

    /// Reads a study that is written as JSON, with a study file's keys. A null counts as absent.
    pub fn from_json(text: &str, folder: &Path, overrides: &Overrides) -> Result<Self, Error> {
        fn drop_nulls(value: &mut Value) {
            if let Value::Object(fields) = value {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(drop_nulls);
            }
            value
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(drop_nulls);
        }
        let unusable = |cause: &dyn std::fmt::Display| {
            Error(format!(
                "the study cannot be written as a study file: {cause}"
            ))
        };
        let mut value = serde_json::from_str(text).map_err(|cause| unusable(&cause))?;
        drop_nulls(&mut value);
        Self::from_toml(
            &toml::to_string(&value).map_err(|cause| unusable(&cause))?,
            folder,
            overrides,
        )
    }

    /// The conditions that a source has answers under, by index. A file or a summary has `main` alone.
    pub fn conditions_of<'a>(
        &'a self,
        source: &'a Source,
    ) -> impl Iterator<Item = (usize, &'a Condition)> {
        let is_run = |condition: &Condition| {
            !self
                .not_run
                .iter()
                .any(|skip| skip.source == source.name && skip.condition == condition.name)
        };
        let count = if source.live().is_some() {
            self.conditions.len()
        } else {
            1
        };
        self.conditions[..count]
            .iter()
            .enumerate()
            .filter(move |(_, condition)| is_run(condition))
    }

    /// The cells of a live model, by condition, then instrument, then group. Other sources have none.
    pub fn cells<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = Cell<'a>> {
        let conditions = self
            .conditions_of(source)
            .filter_map(|(_, condition)| Some((source.live()?, condition)));
        conditions.flat_map(move |(model, condition)| {
            self.instruments.iter().flat_map(move |instrument| {
                self.groups.iter().map(move |group| Cell {
                    model,
                    condition,
                    instrument,
                    group,
                    seed: self.seed,
                })
            })
        })
    }

    /// The pairs of groups that are compared, as indices in the study file's order.
    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let count = self.groups.len();
        (0..count)
            .flat_map(|a| (a + 1..count).map(move |b| (a, b)))
            .filter(|&(a, b)| self.groups[a].pairs_with(&self.groups[b]))
            .collect()
    }
}
