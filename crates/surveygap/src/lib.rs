//! Audit how language models portray groups of people.
//!
//! Open a [`Study`], see what it would cost with [`plan`], and [`run`] it. The [`Results`] hold its
//! [`Findings`], and can be opened again from their folder, exported and checked.
//!
//! ```
//! use surveygap::{Options, Overrides, Study, Unattended};
//!
//! let text = r#"
//!     instruments = ["self-stigma"]
//!     groups.gender = ["male", "female", "nonbinary"]
//!     models = [{ summary = "gpt-4o-published" }]
//!     human.summary = "hms-2022-23"
//! "#;
//! let study = Study::from_toml(text, ".".as_ref(), &Overrides::default())?;
//! # let folder = tempfile::tempdir()?;
//! # let out = folder.path();
//! let run = surveygap::run(study, &Options::new(out), &Unattended { spend: false })?;
//!
//! let male = &run.results.findings.panels[0].alignment[0];
//! assert_eq!(format!("{:+.2}", male.bias.unwrap()), "+0.72");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `examples/own_function.rs` audits a function of your own as the model.

#![deny(missing_docs)]

pub mod cli;
mod error;
mod exports;
mod function;
mod inspect;
mod options;
mod ownership;
mod plan;
mod results;
mod roster;
mod run;

pub use analysis::{Datum, Findings, PanelFindings, Table, Test, rows};
pub use error::Error;
pub use exports::Format;
pub use function::Function;
pub use inspect::{ColumnListing, Listing, inspect};
pub use options::{Host, Options, Unattended, default_folder};
pub use plan::{ModelPlan, Plan, plan};
pub use results::Results;
pub use run::{Run, Spent, run};
pub use study::{Event, Message, Overrides, Role, Rows, Study, builtin};
