//! Findings as a page, figures and tables. Nothing here computes a statistic.
//!
//! A [`View`] names things for readers. From it come the [`figures`], the [`exhibits`] (tables as
//! they are printed), the [`sentences`] and the [`methods`] text, which the page and the exports share.

#![deny(missing_docs)]

pub mod exhibits;
pub mod figures;
mod files;
pub mod format;
pub mod methods;
mod notes;
mod page;
pub mod sentences;
mod tables;
mod view;

use std::path::Path;

use analysis::Findings;
pub use files::{Error, write_file};
pub use tables::{ReplyRow, ReplyTables, fingerprint, is_written, json_value};
pub use view::View;

/// The page's name in a results folder.
pub const PAGE: &str = "report.html";

/// Writes the page, the figures, `results.json` and every table but those of single replies.
pub fn write(findings: &Findings, folder: &Path) -> Result<(), Error> {
    let view = View::new(findings);
    std::thread::scope(|scope| {
        let tables = scope.spawn(|| tables::write(findings, folder));
        let figures = figures::all(&view);
        files::replace_figures(&folder.join("figures"), &figures)?;
        write_file(&folder.join(PAGE), |file| {
            page::write(&view, &figures, file)
        })?;
        tables
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
