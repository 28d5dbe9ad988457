//! Printing: results to standard output, and all else to standard error.

use std::cell::Cell;
use std::io::Write;

use console::{Alignment, measure_text_width, pad_str, style};
use serde_json::Value;

use crate::Error;

pub struct Output {
    pub json: bool,
    /// With `--json`, standard output holds one object and no more.
    has_result: Cell<bool>,
}

/// A file's or a server's text must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{FFFD}",
    )
}

/// A closed pipe is the reader's choice, not a failure.
pub fn tell(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            has_result: Cell::new(false),
        }
    }

    pub fn result(&self, json: impl FnOnce() -> Value, text: impl FnOnce() -> String) {
        let text = if self.json {
            json().to_string()
        } else {
            printable(text().trim_end())
        };
        if !self.has_result.replace(true) && !text.is_empty() {
            let _ = writeln!(std::io::stdout(), "{text}");
        }
    }

    pub fn error(&self, error: &Error) {
        let (label, after) = match error {
            Error::Input(_) => (style("error:").red(), ""),
            Error::Stopped(_) => (
                style("stopped:").yellow(),
                "\nWhat is stored stays, and the same command resumes.",
            ),
        };
        let _ = writeln!(
            std::io::stderr(),
            "{} {}{after}",
            label.bold().for_stderr(),
            printable(&error.to_string())
        );
    }
}

/// Columns under a heading row. The first `words` of them are aligned left, and the rest right.
pub fn table(rows: &[Vec<String>], words: usize) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| measure_text_width(cell))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(index, (cell, width))| {
                pad_str(
                    cell,
                    *width,
                    if index < words {
                        Alignment::Left
                    } else {
                        Alignment::Right
                    },
                    None,
                )
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
