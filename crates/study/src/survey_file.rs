//! Where a file of rows is, and what its columns mean.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A file with one row to a respondent. Its values are kept as text, and matched to cells later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SurveyFile {
    /// Its name without the folder, which is all that the results record.
    pub name: String,
    /// Where the rows are; `None` in a study that was read back from results.
    #[serde(skip)]
    pub rows: Option<Rows>,
    /// The worksheet, in a workbook that has several.
    pub sheet: Option<String>,
    /// The column of sampling weights.
    pub weight: Option<String>,
    /// The column of strata.
    pub strata: Option<String>,
    /// The column of clusters.
    pub cluster: Option<String>,
    /// Values that stand for no answer.
    pub missing: Vec<String>,
    /// A row counts only if it meets all of these.
    pub keep: Vec<Criterion>,
    /// For each of the study's instruments, how the file holds it.
    pub instruments: Vec<ItemColumns>,
    /// For each dimension and level, what a row must meet; `None` where a column named like the
    /// dimension holds the levels' names.
    pub levels: Vec<Option<Vec<Vec<Criterion>>>>,
    /// What becomes of a row that fits two levels of a dimension.
    pub overlap: Overlap,
}

/// Where rows are read from.
#[derive(Clone, Debug, PartialEq)]
pub enum Rows {
    /// A file on disk.
    Path(PathBuf),
    /// CSV text in memory, which never touches the disk.
    Csv(Arc<[u8]>),
}

/// How a file holds one instrument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemColumns {
    /// A column for each item, or none if the file lacks this instrument.
    pub columns: Vec<String>,
    /// The file's own values, each with the index of the option that it stands for.
    pub answers: Vec<(String, usize)>,
}

/// A column holds one of some values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    /// The column.
    pub column: String,
    /// Codes or labels.
    pub values: Vec<String>,
}

/// What becomes of a row that fits two levels of a dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    /// It is left out, and counted.
    #[default]
    Exclude,
    /// It takes the first level that it fits.
    First,
}
