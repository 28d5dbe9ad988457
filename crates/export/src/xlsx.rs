//! The replies, their codebook and every table, as an Excel workbook.

use std::io::{self, Write};

use analysis::{Datum, Findings, Table};
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use crate::Replies;
use crate::wide::Wide;

/// Excel's limits.
const MAX_ROWS: u32 = 1_048_576;
const MAX_TEXT: usize = 32_767;

/// Rows that run on into further sheets when one is full.
struct Sheet<'a> {
    book: &'a mut Workbook,
    name: &'a str,
    columns: &'a [&'a str],
    parts: usize,
    row: u32,
}

impl<'a> Sheet<'a> {
    fn new(book: &'a mut Workbook, name: &'a str, columns: &'a [&'a str]) -> Self {
        Self {
            book,
            name,
            columns,
            parts: 0,
            row: MAX_ROWS,
        }
    }

    fn add<'d>(&mut self, data: impl IntoIterator<Item = Datum<'d>>) -> Result<(), XlsxError> {
        if self.row == MAX_ROWS {
            (self.parts, self.row) = (self.parts + 1, 1);
            let sheet = self.book.add_worksheet_with_constant_memory()?;
            sheet
                .set_name(if self.parts == 1 {
                    self.name.to_owned()
                } else {
                    format!("{} {}", self.name, self.parts)
                })?
                .set_freeze_panes(1, 0)?;
            for (column, name) in (0..).zip(self.columns) {
                sheet
                    .set_column_width(column, name.len().max(12) as f64 + 2.0)?
                    .write_string_with_format(0, column, *name, &Format::new().set_bold())?;
            }
        }
        let last = self.book.worksheets().len() - 1;
        let sheet = self.book.worksheet_from_index(last)?;
        for (column, datum) in (0..).zip(data) {
            match datum {
                Datum::Empty => continue,
                Datum::Text(text) => sheet.write_string(
                    self.row,
                    column,
                    &text[..text.floor_char_boundary(MAX_TEXT)],
                ),
                Datum::Integer(number) => sheet.write_number(self.row, column, number as f64),
                Datum::Number(number) => sheet.write_number(self.row, column, number),
            }?;
        }
        self.row += 1;
        Ok(())
    }
}

/// Writes the workbook. A table without rows gets no sheet.
pub fn xlsx(
    findings: &Findings,
    replies: Replies,
    file: &mut (impl Write + Send),
) -> io::Result<()> {
    let (mut book, wide) = (Workbook::new(), Wide::new(&findings.study));
    let columns: Vec<&str> = wide
        .variables
        .iter()
        .map(|variable| variable.name.as_str())
        .chain(["text"])
        .collect();
    let (mut sheet, mut written) = (Sheet::new(&mut book, "replies", &columns), Ok(()));
    replies(&mut |reply| {
        let data =
            wide.variables
                .iter()
                .zip(wide.row(reply))
                .map(|(variable, value)| match value {
                    None => Datum::Empty,
                    Some(code) if variable.is_category => {
                        Datum::Text(&variable.value_labels[code as usize - 1].1)
                    }
                    Some(number) => Datum::Number(number),
                });
        if written.is_ok() {
            written = sheet.add(data.chain([Datum::Text(reply.text)]));
        }
    })?;
    let has_replies = sheet.parts > 0;
    let rest = || {
        written?;
        let mut codebook = Sheet::new(&mut book, "codebook", &["column", "meaning", "codes"]);
        for variable in wide.variables.iter().filter(|_| has_replies) {
            let codes: Vec<String> = variable
                .value_labels
                .iter()
                .filter(|_| !variable.is_category)
                .map(|(code, label)| format!("{code} = {label}"))
                .collect();
            codebook.add(
                [&variable.name, &variable.label, &codes.join("; ")].map(|text| Datum::Text(text)),
            )?;
        }
        for Table {
            name,
            columns,
            mut rows,
        } in findings.tables()
        {
            let mut sheet = Sheet::new(&mut book, name, &columns);
            rows.try_for_each(|row| sheet.add(row))?;
        }
        book.save_to_writer(file)
    };
    rest().map_err(io::Error::other)
}
