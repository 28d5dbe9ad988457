//! CSV and TSV, with any of the usual separators.

use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::records::Records;
use super::{HEAD_ROWS, header, refuse_totals};
use crate::table::{MAX_COLUMNS, Opened, Result, Rows, Visit, damaged, too_wide};
use crate::{Hints, Value};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header must end within this many bytes.
const HEAD_BYTES: u64 = 4 << 20;

struct Delimited {
    records: Records<Box<dyn Read>>,
    /// The header's fields, and how many reach to its last name.
    width: usize,
    named: usize,
}

pub fn open(input: Box<dyn Read>, hints: Hints) -> Result<Opened> {
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut head = Vec::new();
    (&mut input)
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map_err(damaged)?;
    if head
        .iter()
        .take(1024)
        .filter(|byte| matches!(byte, 0..=8))
        .count()
        > 8
    {
        return Err(
            "it is not a kind of file that can be read; save it as CSV, Excel, SPSS, Stata or SAS"
                .to_owned(),
        );
    }

    let mut best = None;
    for delimiter in DELIMITERS {
        let (mut records, mut rows) = (Records::new(&head[..], delimiter), Vec::new());
        // A wrong separator, or the end of the head, can leave a quote open. The scan reports real damage.
        while rows.len() < HEAD_ROWS
            && let Ok(Some(record)) = records.next()
        {
            if record.width() > MAX_COLUMNS {
                return Err(too_wide());
            }
            rows.push(record.fields());
        }
        let header = header::find(&rows, hints.names);
        let width = header.columns.len();
        let fitting = rows[header.end..]
            .iter()
            .filter(|row| row.len() == width)
            .count();
        let is_table = width > 1 && 2 * fitting >= rows.len() - header.end;
        let merit = (header.matches, is_table, width);
        let is_certain = is_table && !hints.names.is_empty() && header.matches == hints.names.len();
        if best.as_ref().is_none_or(|(known, _, _)| merit > *known) {
            best = Some((merit, delimiter, header));
        }
        if is_certain {
            break;
        }
    }
    let Some((_, delimiter, header)) = best.filter(|(_, _, header)| !header.columns.is_empty())
    else {
        return Err("it has no header row, or a quote in that row never closes; export or download it again".to_owned());
    };
    let mut records = Records::new(
        Box::new(Cursor::new(head).chain(input)) as Box<dyn Read>,
        delimiter,
    );
    for _ in 0..header.end {
        records.next()?;
    }
    let named = header
        .columns
        .iter()
        .rposition(|column| !column.name.is_empty())
        .map_or(0, |last| last + 1);
    let width = header.columns.len();
    Ok((
        header.columns,
        Box::new(Delimited {
            records,
            width,
            named,
        }),
    ))
}

impl Rows for Delimited {
    fn scan(mut self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()> {
        let (mut line, mut first_cell) = (0, String::new());
        while let Some(record) = self.records.next()? {
            line = record.line;
            first_cell.clear();
            first_cell.extend(record.pick(0..1));
            let mut values = Vec::with_capacity(wanted.len());
            record
                .pick(wanted.iter().copied())
                .for_each(|field| values.push(Value::text(field)));
            let count = record.width();
            // With a field too many or too few, the others may stand under the wrong columns.
            if count < self.named
                || (count > self.width
                    && record.fields()[self.width..]
                        .iter()
                        .any(|extra| !extra.is_empty()))
            {
                let remedy = if count < self.named {
                    "If the file is cut off, download it again; if this line is a note, delete it"
                } else {
                    "Put quotes around a value that holds the separator, or name every column"
                };
                return Err(format!(
                    "line {line}: the row has {count} fields, and the header has {}. {remedy}.",
                    self.width
                ));
            }
            values.resize(wanted.len(), Value::Missing);
            visit(line, &values);
        }
        refuse_totals(line, &first_cell)
    }
}
