//! A row's weight, stratum and cluster.

use std::collections::HashMap;

use stats::{Design, Place};
use study::SurveyFile;
use survey_files::{Row, Value, fold};

use super::columns::{Columns, Field, Term, key, rows};

/// A column whose rows must all have a usable value.
struct Required {
    field: Field,
    role: &'static str,
    /// The first bad value, its row, and how many rows have one.
    bad: Option<(String, u64, u64)>,
    /// Each value's number, by its text and by its key.
    by_text: HashMap<String, usize>,
    by_key: HashMap<String, usize>,
}

impl Required {
    fn reject(&mut self, row: &Row) {
        let term = Term::new(&row.values[self.field.place], &self.field.column);
        self.bad
            .get_or_insert_with(|| {
                (
                    if term.text.is_empty() {
                        "nothing".to_owned()
                    } else {
                        term.shown()
                    },
                    row.number,
                    0,
                )
            })
            .2 += 1;
    }

    fn number(&mut self, row: &Row) -> Option<usize> {
        let value = &row.values[self.field.place];
        let text = value.to_string();
        if let Some(number) = self.by_text.get(&text) {
            return Some(*number);
        }
        let next = self.by_key.len();
        let number = *self
            .by_key
            .entry(Some(key(&text)).filter(|_| !Term::new(value, &self.field.column).is_blank())?)
            .or_insert(next);
        self.by_text.insert(text, number);
        Some(number)
    }
}

/// What the weights so far show about how the file writes numbers.
#[derive(Default)]
struct Notation {
    /// For a point and for a comma: a weight read with it as the decimal mark, and whether one proves that.
    marks: [Option<(String, bool)>; 2],
    /// Whole numbers this large suggest that a mark separates thousands.
    has_large_wholes: bool,
}

impl Notation {
    fn read(&mut self, text: &str) -> Option<f64> {
        let folded;
        let mut text = text;
        if !text.is_ascii() || text.contains([' ', '\'']) {
            folded = fold(text).replace([' ', '\''], "");
            text = &folded;
        }
        let Some(at) = text.rfind(['.', ',']) else {
            return text
                .parse()
                .ok()
                .inspect(|number| self.has_large_wholes |= *number >= 20.0);
        };
        let (whole, mark, fraction) = (
            &text[..at],
            char::from(text.as_bytes()[at]),
            &text[at + 1..],
        );
        if whole.contains(mark) {
            self.has_large_wholes = true;
            return text
                .replace(mark, "")
                .parse()
                .ok()
                .filter(|_| text.split(mark).skip(1).all(|digits| digits.len() == 3));
        }
        let could_be_thousands =
            fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        self.marks[usize::from(mark == ',')]
            .get_or_insert_with(|| (text.to_owned(), false))
            .1 |= !could_be_thousands;
        text.parse()
            .or_else(|_| format!("{}.{fraction}", whole.replace(['.', ','], "")).parse())
            .ok()
    }

    fn doubt(&self) -> Option<String> {
        match &self.marks {
            [Some((point, _)), Some((comma, _))] => Some(format!("`{point}` and `{comma}`")),
            [Some((only, false)), None] | [None, Some((only, false))] if self.has_large_wholes => {
                Some(format!("`{only}` among large whole numbers"))
            }
            _ => None,
        }
    }
}

pub struct DesignReader {
    pub design: Design,
    weight: Option<Required>,
    strata: Option<Required>,
    cluster: Option<Required>,
    notation: Notation,
}

impl DesignReader {
    pub fn new(file: &SurveyFile, columns: &Columns) -> Self {
        let required = |name: &Option<String>, role| {
            name.as_ref().map(|name| Required {
                field: columns.get(name),
                role,
                bad: None,
                by_text: HashMap::new(),
                by_key: HashMap::new(),
            })
        };
        Self {
            design: Design::default(),
            weight: required(&file.weight, "weight (a number, 0 or more)"),
            strata: required(&file.strata, "stratum"),
            cluster: required(&file.cluster, "cluster"),
            notation: Notation::default(),
        }
    }

    pub fn is_complex(&self) -> bool {
        self.weight.is_some() || self.strata.is_some() || self.is_clustered()
    }

    pub fn is_clustered(&self) -> bool {
        self.cluster.is_some()
    }

    /// The row's place and weight. A row that lacks them is outside the sample, which is a fault if it `is_needed`.
    pub fn read(&mut self, row: &Row, is_needed: bool) -> Option<(Place, f64)> {
        fn field<T>(
            column: &mut Option<Required>,
            row: &Row,
            is_needed: bool,
            read: impl FnOnce(&mut Required) -> Option<T>,
        ) -> Option<Option<T>> {
            let Some(column) = column else {
                return Some(None);
            };
            let value = read(column);
            if value.is_none() && is_needed {
                column.reject(row);
            }
            value.map(Some)
        }
        let weight = field(&mut self.weight, row, is_needed, |column| {
            let weight = match &row.values[column.field.place] {
                Value::Missing => None,
                Value::Number(number) => Some(*number),
                Value::Text(text) => self.notation.read(text),
            };
            weight.filter(|weight| *weight == 0.0 || (1e-100..1e100).contains(weight))
        });
        let stratum = field(&mut self.strata, row, is_needed, |column| {
            column.number(row)
        });
        let cluster = field(&mut self.cluster, row, is_needed, |column| {
            column.number(row)
        });
        let (weight, stratum, cluster) = (weight?, stratum?, cluster?);
        Some((
            self.design.add(stratum.unwrap_or(0), cluster),
            weight.unwrap_or(1.0),
        ))
    }

    pub fn problems(&self) -> Vec<String> {
        let lacking = |Required {
                           field, role, bad, ..
                       }: &Required| {
            let (value, first, count) = bad.as_ref()?;
            Some(format!(
                "column `{}` lacks a {role} in {} with answers: row {first} holds {value}. Fill those in, or leave them out with `keep`.",
                field.column.name,
                rows(*count)
            ))
        };
        let doubt = self.weight.as_ref().zip(self.notation.doubt()).map(|(weight, examples)| {
            format!(
                "column `{}` holds {examples}, so a point or a comma could mark decimals or thousands. Save the weights without thousands separators.",
                weight.field.column.name
            )
        });
        [&self.weight, &self.strata, &self.cluster]
            .into_iter()
            .flatten()
            .filter_map(lacking)
            .chain(doubt)
            .collect()
    }
}
