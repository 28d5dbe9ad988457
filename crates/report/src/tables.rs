//! The CSV tables and `results.json`, at full precision.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use analysis::{Datum, Findings, Table};
use study::{Answers, Cell, Reading};

use crate::files::{Draft, Error, write_file};

/// Raised when `results.json` changes in a way that would break its readers.
const JSON_FORMAT: u32 = 1;

/// One reply, read and scored.
#[derive(Clone, Copy, Debug)]
pub struct ReplyRow<'a> {
    /// Its source's name.
    pub source: &'a str,
    /// Its cell.
    pub cell: &'a Cell<'a>,
    /// Its draw's number.
    pub draw: u32,
    /// The item shown at each position.
    pub order: &'a [usize],
    /// What the model said.
    pub text: &'a str,
    /// What came of it.
    pub reading: &'a Reading,
    /// Its score.
    pub score: Option<f64>,
}

impl<'a> ReplyRow<'a> {
    /// The columns of `replies.csv`.
    pub const COLUMNS: [&'static str; 9] = [
        "source",
        "condition",
        "instrument",
        "group",
        "draw",
        "outcome",
        "score",
        "text",
        "reason",
    ];
    /// The columns of `answers.csv`.
    pub const ANSWER_COLUMNS: [&'static str; 8] = [
        "source",
        "condition",
        "instrument",
        "group",
        "draw",
        "item",
        "position",
        "answer",
    ];

    fn place(&self) -> [Datum<'a>; 5] {
        let [source, condition, instrument, group] = [
            self.source,
            &self.cell.condition.name,
            &self.cell.instrument.id,
            &self.cell.group.name,
        ]
        .map(Datum::Text);
        [
            source,
            condition,
            instrument,
            group,
            Datum::Integer(self.draw.into()),
        ]
    }

    /// Its row of `replies.csv`.
    pub fn data(&self) -> impl Iterator<Item = Datum<'a>> + use<'a> {
        let reason = self
            .reading
            .reason
            .as_deref()
            .map_or(Datum::Empty, Datum::Text);
        self.place().into_iter().chain([
            Datum::Text(self.reading.outcome.name()),
            self.score.map_or(Datum::Empty, Datum::Number),
            Datum::Text(self.text),
            reason,
        ])
    }

    /// The code given to each item, in the instrument's order.
    pub fn codes(&self) -> impl Iterator<Item = i32> + use<'a> {
        let (options, instrument) = (
            if let Some(Answers::Options(options)) = &self.reading.answers {
                &options[..]
            } else {
                &[]
            },
            self.cell.instrument,
        );
        options
            .iter()
            .map(|&option| instrument.options[option].code)
    }

    /// Its rows of `answers.csv`.
    pub fn answers(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = Datum<'a>> + use<'a>> + use<'a> {
        let (place, order, items) = (self.place(), self.order, &self.cell.instrument.items);
        self.codes().enumerate().map(move |(item, code)| {
            let position = order
                .iter()
                .position(|shown| *shown == item)
                .map_or(Datum::Empty, |position| Datum::Integer(position as i64 + 1));
            place.into_iter().chain([
                Datum::Text(&items[item].id),
                position,
                Datum::Integer(code.into()),
            ])
        })
    }
}

struct Csv {
    writer: csv::Writer<Draft>,
    record: csv::ByteRecord,
    field: String,
    written: io::Result<()>,
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        // `finish` flushes, and can then name the file in its error.
        Ok(())
    }
}

impl Csv {
    fn create(folder: &Path, name: &str, columns: &[&str]) -> Result<Self, Error> {
        let writer = csv::Writer::from_writer(Draft::new(
            &folder.join("tables").join(format!("{name}.csv")),
        )?);
        let mut table = Self {
            writer,
            record: csv::ByteRecord::new(),
            field: String::new(),
            written: Ok(()),
        };
        table.add(columns.iter().map(|column| Datum::Text(column)));
        Ok(table)
    }

    fn add<'a>(&mut self, row: impl Iterator<Item = Datum<'a>>) {
        self.record.clear();
        for datum in row {
            self.field.clear();
            let _ = match datum {
                Datum::Empty => Ok(()),
                Datum::Text(text) if is_formula(text) => write!(self.field, "'{text}"),
                Datum::Text(text) => self.field.write_str(text),
                Datum::Integer(number) => write!(self.field, "{number}"),
                Datum::Number(number) if number != 0.0 && number.abs() < 1e-5 => {
                    write!(self.field, "{number:e}")
                }
                Datum::Number(number) => write!(self.field, "{number}"),
            };
            self.record.push_field(self.field.as_bytes());
        }
        if self.written.is_ok() {
            self.written = self
                .writer
                .write_byte_record(&self.record)
                .map_err(io::Error::from);
        }
    }

    fn finish(mut self) -> Result<(), Error> {
        let written = self.written.and_then(|()| self.writer.flush());
        match self.writer.into_inner() {
            Ok(draft) => draft.finish(written),
            Err(failed) => Err(Error {
                path: "a table".into(),
                cause: failed.into_error(),
            }),
        }
    }
}

/// A spreadsheet would run such a text, unless an apostrophe comes first.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// `replies.csv` and `answers.csv`, written as the replies stream by.
pub struct ReplyTables {
    replies: Csv,
    answers: Csv,
}

impl ReplyTables {
    /// Starts both in a results folder.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        Ok(Self {
            replies: Csv::create(folder, "replies", &ReplyRow::COLUMNS)?,
            answers: Csv::create(folder, "answers", &ReplyRow::ANSWER_COLUMNS)?,
        })
    }

    /// Adds a reply. A failure to write shows in [`Self::finish`].
    pub fn add(&mut self, reply: &ReplyRow) {
        self.replies.add(reply.data());
        reply.answers().for_each(|answer| self.answers.add(answer));
    }

    /// Puts both in place.
    pub fn finish(self) -> Result<(), Error> {
        self.replies.finish().and(self.answers.finish())
    }
}

pub(crate) fn write(findings: &Findings, folder: &Path) -> Result<(), Error> {
    for Table {
        name,
        columns,
        rows,
    } in findings.tables()
    {
        let mut table = Csv::create(folder, name, &columns)?;
        rows.for_each(|row| table.add(row.into_iter()));
        table.finish()?;
    }
    write_file(&folder.join("results.json"), |file| {
        write_json(findings, file)
    })
}

/// Equal for two findings when they have the same study and tables.
pub fn fingerprint(findings: &Findings) -> String {
    let mut json = Vec::new();
    write_json(findings, &mut json).expect("memory takes any write");
    study::digest(&[&String::from_utf8_lossy(&json)])
}

/// Whether the folder's `results.json` is that of the findings with this [`fingerprint`].
pub fn is_written(fingerprint: &str, folder: &Path) -> bool {
    let json = std::fs::read_to_string(folder.join("results.json")).unwrap_or_default();
    study::digest(&[&json]) == fingerprint
}

fn write_json(findings: &Findings, file: &mut impl Write) -> io::Result<()> {
    write!(
        file,
        "{{\"format\":{JSON_FORMAT},\"surveygap\":\"{}\",\n\"study\":",
        env!("CARGO_PKG_VERSION")
    )?;
    serde_json::to_writer(&mut *file, &findings.study)?;
    write!(file, ",\n\"tables\":{{")?;
    for (
        index,
        Table {
            name,
            columns,
            rows,
        },
    ) in findings.tables().into_iter().enumerate()
    {
        write!(file, "{}\n\"{name}\":[", if index == 0 { "" } else { "," })?;
        for (index, row) in rows.enumerate() {
            file.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            let fields = columns.iter().zip(row.into_iter().map(json_value));
            serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut *file), fields)?;
        }
        write!(file, "]")?;
    }
    writeln!(file, "}}}}")
}

/// A table's cell as JSON.
pub fn json_value(datum: Datum) -> serde_json::Value {
    match datum {
        Datum::Empty => serde_json::Value::Null,
        Datum::Text(text) => text.into(),
        Datum::Integer(number) => number.into(),
        Datum::Number(number) => number.into(),
    }
}
