//! What a survey file holds, so that a study file can name it.

use std::path::Path;

use serde::Serialize;
use survey_files::{Hints, Table, Value};

use crate::Error;

/// A column with more distinct values than this holds ids or free text, which are not listed.
const MAX_VALUES: usize = 20;

/// A column's empty rows, and its values with their counts until there are too many.
type Tally = (u64, Option<Vec<(Value<'static>, u64)>>);

/// A survey file's columns.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    /// How many rows it has.
    pub rows: u64,
    /// How many of them are a survey platform's previews.
    pub previews: u64,
    /// Its columns.
    pub columns: Vec<ColumnListing>,
}

/// One column.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnListing {
    /// Its name.
    pub name: String,
    /// Its description.
    pub label: Option<String>,
    /// Each value with its label and its count; `None` if there are more than 20 and they have no labels.
    pub values: Option<Vec<(String, Option<String>, u64)>>,
    /// Rows in which it is empty, or holds a code that the file declares missing.
    pub empty: u64,
    /// Those codes.
    pub missing: Vec<String>,
}

/// Reads a survey file through, and lists its columns, labels and codes.
pub fn inspect(path: &Path, sheet: Option<&str>) -> Result<Listing, Error> {
    let table = Table::open(path, Hints { sheet, names: &[] })?;
    let (columns, mut rows, mut previews) = (table.columns.clone(), 0, 0);
    let mut tallies: Vec<Tally> = columns
        .iter()
        .map(|column| {
            (
                0,
                Some(
                    column
                        .value_labels
                        .iter()
                        .map(|(code, _)| (code.clone(), 0))
                        .collect(),
                ),
            )
        })
        .collect();
    table.scan(&(0..columns.len()).collect::<Vec<_>>(), |row| {
        (rows, previews) = (rows + 1, previews + u64::from(row.preview));
        for ((value, (empty, counts)), column) in row.values.iter().zip(&mut tallies).zip(&columns)
        {
            *empty += u64::from(*value == Value::Missing);
            let Some(known) = counts.as_mut().filter(|_| *value != Value::Missing) else {
                continue;
            };
            match known.iter().position(|(known, _)| known == value) {
                Some(at) => known[at].1 += 1,
                None if known.len() < MAX_VALUES + column.value_labels.len() => {
                    known.push((value.clone().into_owned(), 1))
                }
                None if column.value_labels.is_empty() => *counts = None,
                None => {}
            }
        }
    })?;
    let listed = columns
        .into_iter()
        .zip(tallies)
        .map(|(column, (empty, counts))| {
            let values = counts.map(|counts| {
                let label = |value: &Value| {
                    column
                        .value_labels
                        .iter()
                        .find(|(code, _)| code == value)
                        .map(|(_, label)| label.clone())
                };
                let mut values: Vec<_> = counts
                    .iter()
                    .map(|(value, count)| (value.to_string(), label(value), *count))
                    .collect();
                let number = |text: &str| text.parse().unwrap_or(f64::INFINITY);
                values.sort_by(|a, b| {
                    number(&a.0)
                        .total_cmp(&number(&b.0))
                        .then_with(|| a.0.cmp(&b.0))
                });
                values
            });
            ColumnListing {
                name: column.name,
                label: column.label,
                values,
                empty,
                missing: column.missing,
            }
        });
    Ok(Listing {
        rows,
        previews,
        columns: listed.collect(),
    })
}
