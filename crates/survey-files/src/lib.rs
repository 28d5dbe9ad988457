//! Survey files as researchers have them, read a row at a time.
//!
//! [`Table::open`] finds the columns of a CSV, Excel, SPSS, Stata or SAS file, and [`Table::scan`]
//! streams the wanted ones. The file's own missing codes arrive as [`Value::Missing`].

#![deny(missing_docs)]

mod grid;
mod relay;
mod sas;
mod spss;
mod stata;
mod table;
mod value;

pub use table::{Column, Error, Hints, Row, Table};
pub use value::{Value, fold};
