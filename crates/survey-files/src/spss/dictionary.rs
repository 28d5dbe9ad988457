//! The part of an SPSS file that describes its variables.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};

use super::{Compression, Input, Layout, Variable, float, int, text};
use crate::table::{MAX_COLUMNS, Result, damaged, described, too_wide};
use crate::{Column, Value};

/// A string of more than 255 bytes is stored as one variable for every this many.
const SEGMENT: usize = 252;

/// A variable as stored. Its texts wait for the encoding, which comes later in the file.
#[derive(Default)]
struct Stored {
    slot: usize,
    width: usize,
    name: [u8; 8],
    label: Vec<u8>,
    missing: Vec<[u8; 8]>,
    has_range: bool,
    label_set: Option<usize>,
}

type LabelSet = Vec<([u8; 8], Vec<u8>)>;

pub fn read(input: &mut Input) -> Result<(Vec<Column>, Layout)> {
    input.array::<64>()?;
    input.big_endian = !matches!(input.int()?, 2 | 3);
    input.int()?;
    let compression = match input.int()? {
        0 => Compression::None,
        1 => Compression::Bytecode,
        2 => Compression::Zlib,
        _ => return Err(damaged("its compression is unknown")),
    };
    input.int()?;
    let cases = u64::try_from(input.int()?).ok();
    let bias = float(input.array()?, input.big_endian);
    input.array::<84>()?;

    let (mut stored, mut label_sets, mut extensions, mut slots) =
        (Vec::<Stored>::new(), Vec::new(), HashMap::new(), 0);
    loop {
        match input.int()? {
            2 if stored.len() == MAX_COLUMNS => return Err(too_wide()),
            2 => {
                stored.extend(variable(input, slots)?);
                slots += 1;
            }
            3 => {
                label_sets.push(label_set(input)?);
                for _ in 0..input.size()? {
                    let slot = input.size()?;
                    let at = stored
                        .binary_search_by_key(&slot, |variable| variable.slot + 1)
                        .map_err(|_| damaged("labels belong to no variable"))?;
                    stored[at].label_set = Some(label_sets.len() - 1);
                }
            }
            6 => drop(
                input
                    .size()
                    .and_then(|lines| input.bytes(lines.saturating_mul(80)))?,
            ),
            7 => {
                let (kind, size, count) = (input.int()?, input.size()?, input.size()?);
                extensions.insert(kind, input.bytes(size.saturating_mul(count))?);
            }
            999 if slots > 0 => break,
            _ => return Err(damaged("its list of variables is unreadable")),
        }
    }
    input.int()?;

    let big_endian = input.big_endian;
    let extension = |kind| extensions.get(&kind).map_or(&[][..], Vec::as_slice);
    let code_page = extension(3)
        .get(28..32)
        .and_then(|bytes| u16::try_from(int(bytes.try_into().ok()?, big_endian)).ok());
    let encoding = Encoding::for_label(extension(20))
        .or_else(|| codepage::to_encoding(code_page?))
        .unwrap_or(WINDOWS_1252);
    let (long_names, long_widths) = (pairs(extension(13)), pairs(extension(14)));

    let (mut columns, mut variables, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = stored.get(at) {
        let short = first.name.trim_ascii_end();
        let long_width = long_widths
            .get(short)
            .and_then(|digits| text(digits, encoding).parse().ok());
        let width = long_width
            .filter(|width| *width > 255 && first.width == 255)
            .unwrap_or(first.width);
        at += if width > 255 {
            width.div_ceil(SEGMENT)
        } else {
            1
        };
        let value = |bytes: &[u8; 8]| {
            if width == 0 {
                Value::Number(float(*bytes, big_endian))
            } else {
                Value::text(text(bytes, encoding))
            }
        };
        let (range, codes) = first.missing.split_at(if first.has_range { 2 } else { 0 });
        variables.push(Variable {
            slots: first.slot..stored.get(at).map_or(slots, |next| next.slot),
            width,
            missing: codes.iter().map(value).collect(),
            missing_range: first
                .has_range
                .then(|| (float(range[0], big_endian), float(range[1], big_endian))),
        });
        let labels = first.label_set.map_or(&[][..], |set| &label_sets[set]);
        columns.push(Column {
            name: text(long_names.get(short).unwrap_or(&short), encoding),
            label: described(&text(&first.label, encoding)),
            value_labels: labels
                .iter()
                .map(|(code, label)| (value(code), text(label, encoding)))
                .collect(),
            ..Column::default()
        });
    }
    let mut long = LongStrings {
        rest: extension(21),
        big_endian,
        encoding,
    };
    while let Some((at, labels)) = long.labels(&columns) {
        columns[at].value_labels = labels;
    }
    long.rest = extension(22);
    while let Some((at, missing)) = long.missing(&columns) {
        variables[at].missing = missing;
    }
    for (column, variable) in columns.iter_mut().zip(&variables) {
        let end = |end: f64, word: &str| {
            if end.abs() > 1e300 {
                word.to_owned()
            } else {
                end.to_string()
            }
        };
        let range = variable
            .missing_range
            .map(|(low, high)| format!("{} to {}", end(low, "lowest"), end(high, "highest")));
        column.missing = variable
            .missing
            .iter()
            .map(Value::to_string)
            .chain(range)
            .collect();
        column
            .value_labels
            .retain(|(code, _)| !variable.is_missing(code));
    }
    Ok((
        columns,
        Layout {
            compression,
            bias,
            cases,
            slots,
            encoding,
            variables,
        },
    ))
}

/// `None` for a record that only continues a string.
fn variable(input: &mut Input, slot: usize) -> Result<Option<Stored>> {
    let (width, has_label, missing) = (input.int()?, input.int()?, input.int()?);
    input.array::<8>()?;
    let mut variable = Stored {
        slot,
        name: input.array()?,
        has_range: missing < 0,
        ..Stored::default()
    };
    if !(-1..=255).contains(&width) || !matches!(missing, -3 | -2 | 0..=3) {
        return Err(damaged("a variable is unreadable"));
    }
    if has_label != 0 {
        let length = input.size()?;
        variable.label = input.bytes(length.next_multiple_of(4))?;
        variable.label.truncate(length);
    }
    variable.missing = (0..missing.abs())
        .map(|_| input.array())
        .collect::<Result<_>>()?;
    Ok(usize::try_from(width)
        .ok()
        .map(|width| Stored { width, ..variable }))
}

fn label_set(input: &mut Input) -> Result<LabelSet> {
    let mut labels = Vec::new();
    for _ in 0..input.size()? {
        let (code, [length]) = (input.array()?, input.array()?);
        let mut label = input.bytes((usize::from(length) + 1).next_multiple_of(8) - 1)?;
        label.truncate(length.into());
        labels.push((code, label));
    }
    if input.int()? == 4 {
        Ok(labels)
    } else {
        Err(damaged("labels belong to no variable"))
    }
}

/// `SHORT=value`, separated by tabs.
fn pairs(bytes: &[u8]) -> HashMap<&[u8], &[u8]> {
    bytes
        .split(|byte| *byte == b'\t')
        .filter_map(|pair| Some(pair.split_at(pair.iter().position(|byte| *byte == b'=')?)))
        .map(|(short, value)| (short, &value[1..]))
        .collect()
}

/// The records that hold the labels and missing values of strings wider than 8 bytes.
struct LongStrings<'a> {
    rest: &'a [u8],
    big_endian: bool,
    encoding: &'static Encoding,
}

impl LongStrings<'_> {
    fn size(&mut self) -> Option<usize> {
        int(self.rest.split_off(..4)?.try_into().ok()?, self.big_endian)
            .try_into()
            .ok()
    }

    fn text(&mut self, length: Option<usize>) -> Option<String> {
        let length = length.or_else(|| self.size())?;
        Some(text(self.rest.split_off(..length)?, self.encoding))
    }

    fn column(&mut self, columns: &[Column]) -> Option<usize> {
        let name = self.text(None)?;
        columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(&name))
    }

    fn labels(&mut self, columns: &[Column]) -> Option<(usize, Vec<(Value<'static>, String)>)> {
        let (at, _width, count) = (self.column(columns)?, self.size()?, self.size()?);
        Some((
            at,
            (0..count)
                .map(|_| Some((Value::text(self.text(None)?), self.text(None)?)))
                .collect::<Option<_>>()?,
        ))
    }

    fn missing(&mut self, columns: &[Column]) -> Option<(usize, Vec<Value<'static>>)> {
        let (at, count, length) = (
            self.column(columns)?,
            *self.rest.split_off_first()?,
            self.size()?,
        );
        Some((
            at,
            (0..count)
                .map(|_| self.text(Some(length)).map(Value::text))
                .collect::<Option<_>>()?,
        ))
    }
}
