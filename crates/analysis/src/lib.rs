//! From samples to findings.
//!
//! [`analyse`] describes each panel (`describe`), sets its groups against each other and against
//! the humans (`compare`, `verdict`), examines the model as a respondent (`diagnostics`), and then
//! looks across conditions (`robustness`) and models (`ranking`). [`check`] tests a study's limits.
//!
//! A model's p-values mostly count how often it was run, so every verdict rests on sizes.

#![deny(missing_docs)]

mod check;
mod compare;
mod describe;
mod diagnostics;
mod findings;
mod ranking;
mod robustness;
pub mod rows;
mod table;
mod verdict;

pub use check::{Test, check};
pub use diagnostics::Fault;
pub use findings::{Findings, PanelFindings, Series, analyse};
pub use table::{Datum, Name, Table};
pub use verdict::{Size, gap_verdict};
