//! The keys that say how a file of rows is read, under `[human]` or a file's `[[models]]`.

use indexmap::IndexMap;
use toml::{Spanned, Value};

use super::sources::SourceEntry;
use crate::document::{Document, Error, filled, suggestion};
use crate::{Criterion, Dimension, Instrument, ItemColumns, Rows, SurveyFile};

/// `{ column = value or [values] }`.
pub(super) type Criteria = Spanned<IndexMap<String, Value>>;

pub(super) fn parse(
    document: &Document,
    entry: &SourceEntry,
    rows: Rows,
    instruments: &[Instrument],
    dimensions: &[Dimension],
) -> Result<SurveyFile, Error> {
    let ids: Vec<&str> = instruments
        .iter()
        .map(|instrument| instrument.id.as_str())
        .collect();
    let (items, answers) = (
        in_order(document, &entry.items, &ids, "instrument")?,
        in_order(document, &entry.answers, &ids, "instrument")?,
    );
    let mut item_columns = Vec::new();
    for ((instrument, columns), answers) in instruments.iter().zip(items).zip(answers) {
        let columns =
            document.optional(&columns.cloned(), |columns| columns_of(instrument, columns))?;
        item_columns.push(ItemColumns {
            columns: columns.unwrap_or_else(|| {
                instrument
                    .items
                    .iter()
                    .map(|item| item.id.clone())
                    .collect()
            }),
            answers: document
                .optional(&answers.cloned(), |answers| answers_of(instrument, answers))?
                .unwrap_or_default(),
        });
    }

    let names: Vec<&str> = dimensions
        .iter()
        .map(|dimension| dimension.name.as_str())
        .collect();
    let mut levels = Vec::new();
    for (dimension, table) in
        dimensions
            .iter()
            .zip(in_order(document, &entry.groups, &names, "dimension")?)
    {
        levels.push(
            table
                .map(|table| levels_of(document, dimension, table))
                .transpose()?,
        );
    }
    let name = match &rows {
        Rows::Path(path) => path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        Rows::Csv(_) => "a data frame".to_owned(),
    };
    Ok(SurveyFile {
        name,
        rows: Some(rows),
        sheet: document.optional(&entry.sheet, filled)?,
        weight: document.optional(&entry.weight, filled)?,
        strata: document.optional(&entry.strata, filled)?,
        cluster: document.optional(&entry.cluster, filled)?,
        missing: document
            .optional(&entry.missing, texts)?
            .unwrap_or_default(),
        keep: document
            .optional(&entry.keep, criteria)?
            .unwrap_or_default(),
        instruments: item_columns,
        levels,
        overlap: entry
            .overlap
            .as_ref()
            .map(|overlap| *overlap.get_ref())
            .unwrap_or_default(),
    })
}

/// The table's entry for each of `names`. Any other key is an error.
fn in_order<'a, T>(
    document: &Document,
    table: &'a IndexMap<String, Spanned<T>>,
    names: &[&str],
    noun: &str,
) -> Result<Vec<Option<&'a Spanned<T>>>, Error> {
    let mut entries = vec![None; names.len()];
    for (key, entry) in table {
        let Some(index) = names
            .iter()
            .position(|name| name.to_lowercase() == key.trim().to_lowercase())
        else {
            return Err(document.error_at(
                entry.span(),
                format!(
                    "the study has no {noun} `{key}`. {}",
                    suggestion(key, names.iter().copied())
                ),
            ));
        };
        if entries[index].replace(entry).is_some() {
            return Err(document.error_at(
                entry.span(),
                format!("the {noun} `{key}` stands twice; keep one"),
            ));
        }
    }
    Ok(entries)
}

fn columns_of(instrument: &Instrument, columns: &[String]) -> Result<Vec<String>, String> {
    if columns.is_empty() || columns.len() == instrument.items.len() {
        return columns.iter().map(filled).collect();
    }
    let ids: Vec<&str> = instrument
        .items
        .iter()
        .map(|item| item.id.as_str())
        .collect();
    Err(format!(
        "`{}` has {} items; give a column for each, in this order: {}",
        instrument.id,
        ids.len(),
        ids.join(", ")
    ))
}

fn answers_of(
    instrument: &Instrument,
    answers: &IndexMap<String, i32>,
) -> Result<Vec<(String, usize)>, String> {
    let option = |(value, code): (&String, &i32)| {
        let index = instrument
            .options
            .iter()
            .position(|option| option.code == *code);
        Ok((
            filled(value)?,
            index.ok_or(format!(
                "{code} is not an option of `{}`; write the file's value = an option's code",
                instrument.id
            ))?,
        ))
    };
    answers.iter().map(option).collect()
}

fn levels_of(
    document: &Document,
    dimension: &Dimension,
    table: &Spanned<IndexMap<String, Criteria>>,
) -> Result<Vec<Vec<Criterion>>, Error> {
    let names: Vec<&str> = dimension
        .levels
        .iter()
        .map(|level| level.name.as_str())
        .collect();
    let level = |(name, entry): (&&str, Option<&Criteria>)| {
        match entry {
        Some(entry) => document.checked(entry, criteria),
        None => Err(document.error_at(
            table.span(),
            format!("the level `{name}` is missing here; add a line such as \"{name}\" = {{ column = 1 }}"),
        )),
    }
    };
    names
        .iter()
        .zip(in_order(document, table.get_ref(), &names, "level")?)
        .map(level)
        .collect()
}

fn criteria(table: &IndexMap<String, Value>) -> Result<Vec<Criterion>, String> {
    table
        .iter()
        .map(|(column, values)| {
            Ok(Criterion {
                column: filled(column)?,
                values: texts(values)?,
            })
        })
        .collect()
}

fn texts(values: &Value) -> Result<Vec<String>, String> {
    let text = |value: &Value| {
        match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(truth) => Ok(truth.to_string()),
        _ => Err("give a number, a text or a list of them; a column's name with a dot in it needs quotes".to_owned()),
    }
    };
    values
        .as_array()
        .map_or(std::slice::from_ref(values), Vec::as_slice)
        .iter()
        .map(text)
        .collect()
}
