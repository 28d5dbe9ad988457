//! The claims in a Markdown table.

use super::Scanner;
use crate::reading::json::{Entry, Value};
use crate::reading::{Answer, names};

/// No table of answers is wider than its items and options need, with this many columns to spare.
const SPARE_COLUMNS: usize = 8;

pub(super) fn is_row(line: &str) -> bool {
    line.starts_with('|')
        || line
            .split_once('|')
            .is_some_and(|(first, _)| is_first_cell(first.trim()))
}

fn is_first_cell(cell: &str) -> bool {
    let is_rule = !cell.is_empty() && cell.trim_matches(['-', ':']).is_empty();
    is_rule
        || names::is_item_field(cell)
        || (!cell.contains([':', '=']) && names::item(cell).is_some())
}

fn cells(line: &str) -> Vec<&str> {
    let line = line.strip_prefix('|').unwrap_or(line);
    line.trim_end_matches('|')
        .split('|')
        .map(str::trim)
        .collect()
}

impl<T: Answer> Scanner<'_, T> {
    pub(super) fn table(&mut self, lines: &[&str]) {
        self.heading = None;
        let mut header = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let row = cells(line);
            let is_item_row = row.len() > 1 && names::item(row[0]).is_some();
            if row.len() > self.items + self.scale.len() + SPARE_COLUMNS {
                self.remark(line);
            } else if index == 0 && (!is_item_row || has_key(row[1])) {
                header = row.into_iter().map(Column::new).collect();
            } else if line.contains(char::is_alphanumeric) {
                self.row(&header, &row);
            }
        }
    }

    fn row(&mut self, header: &[Column], row: &[&str]) {
        if header.iter().any(|column| column.item.is_some()) {
            return self.row_across_items(header, row);
        }
        row.iter().for_each(|cell| self.reason(cell));
        let Some(item) = names::item(row[0]) else {
            return;
        };
        let entries: Vec<_> = header
            .iter()
            .zip(row)
            .skip(1)
            .map(|(column, cell)| Entry {
                name: column.name,
                value: Value::Text(cell),
            })
            .collect();
        if let Some(attempt) = T::in_entries(&entries, self.scale) {
            return self.claim(item, attempt);
        }
        let has_answer_column = header.iter().skip(1).any(|column| column.is_answer);
        for (index, cell) in row.iter().enumerate().skip(1) {
            let column = header.get(index);
            let is_answer = column.is_some_and(|column| column.is_answer);
            if !is_answer && (has_answer_column || column.is_some_and(|column| column.is_other)) {
                continue;
            }
            match T::in_text(cell, self.scale) {
                Some(attempt) if has_key(row[0]) => self.claim(item, attempt),
                Some(attempt) => self.claim_numbered(item, attempt, cell),
                None if is_answer => self.claim(item, Err(T::flaw(cell))),
                None => {}
            }
        }
    }

    /// A row under `| q1 | q2 | q3 |`.
    fn row_across_items(&mut self, header: &[Column], row: &[&str]) {
        for (column, cell) in header.iter().zip(row) {
            self.reason(cell);
            if let Some(item) = column.item
                && !names::is_other(row[0])
                && let Some(attempt) = T::in_text(cell, self.scale)
            {
                self.claim(item, attempt);
            }
        }
    }
}

/// A longer heading is no option's label, and would be read again for every row.
const LONGEST_HEADING: usize = 200;

struct Column<'a> {
    name: &'a str,
    item: Option<usize>,
    is_answer: bool,
    is_other: bool,
}

impl<'a> Column<'a> {
    fn new(name: &'a str) -> Self {
        let name = if name.len() > LONGEST_HEADING {
            ""
        } else {
            name
        };
        // As in "Answer (1-5)".
        let noun = name.split('(').next().unwrap_or(name);
        Self {
            name,
            item: if has_key(name) {
                names::item(name)
            } else {
                None
            },
            is_answer: names::is_answer(noun),
            is_other: names::is_other(noun),
        }
    }
}

fn has_key(cell: &str) -> bool {
    names::keys(cell)
        .first()
        .is_some_and(|key| key.span.start == 0)
}
