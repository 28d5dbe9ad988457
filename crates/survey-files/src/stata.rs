//! Stata's .dta files.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::rc::Rc;

use dta::stata::dta::byte_order::ByteOrder;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::value::Value as Stored;
use dta::stata::dta::variable_type::VariableType;

use crate::table::{MAX_COLUMNS, Opened, Result, Rows, Visit, damaged, described, too_wide};
use crate::{Column, Value};

/// In a table of labels, codes from here up stand for `.` and `.a` to `.z`.
const FIRST_MISSING: i32 = 2_147_483_621;

struct Stata(RecordReader<Input>, Watch);

/// The byte order, while sections with stated lengths are being read.
type Watch = Rc<Cell<Option<ByteOrder>>>;

/// The library allocates whatever length a section states, so a damaged one could take all the
/// memory. It reads each length by itself, as 4 bytes, and this refuses those that exceed the file.
struct Input {
    reader: BufReader<File>,
    length: u64,
    watch: Watch,
    /// Whether the next 4 bytes are content, because the latest length was 4.
    is_content: bool,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.reader.read_exact(buffer)?;
        let is_content = std::mem::take(&mut self.is_content);
        let (Some(order), Ok(bytes)) = (self.watch.get(), <[u8; 4]>::try_from(&*buffer)) else {
            return Ok(());
        };
        let stated = if order == ByteOrder::BigEndian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        };
        if u64::from(stated) > self.length
            && !is_content
            && !matches!(&bytes, b"<cha" | b"<ch>" | b"</ch")
        {
            return Err(io::Error::other("a section is longer than the file"));
        }
        self.is_content = stated == 4;
        Ok(())
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.reader.seek(to)
    }
}

pub fn open(file: File) -> Result<Opened> {
    let (length, watch) = (file.metadata().map_err(damaged)?.len(), Watch::default());
    let input = Input {
        reader: BufReader::with_capacity(256 << 10, file),
        length,
        watch: watch.clone(),
        is_content: false,
    };
    let header = DtaReader::new()
        .from_reader(input)
        .read_header()
        .map_err(damaged)?;
    if header.header().variable_count() as usize > MAX_COLUMNS {
        return Err(too_wide());
    }
    let mut notes = header.read_schema().map_err(damaged)?;
    watch.set(Some(notes.header().byte_order()));
    let records = notes
        .skip_to_end()
        .and_then(|()| notes.into_record_reader())
        .map_err(damaged)?;

    // The labels follow the rows.
    let (mut reader, mut sets) = (
        records.seek_value_labels().map_err(damaged)?,
        HashMap::new(),
    );
    while let Some(set) = reader.read_value_label_set().map_err(damaged)? {
        sets.insert(set.name().to_owned(), set);
    }
    let columns = reader.schema().variables().iter().map(|variable| {
        let entries = sets
            .get(variable.value_label_name())
            .map_or(&[][..], |set| set.entries());
        let (missing, present): (Vec<_>, Vec<_>) = entries
            .iter()
            .partition(|entry| entry.value() >= FIRST_MISSING);
        let tag = |code: i32| {
            ('`'..='z')
                .nth((code - FIRST_MISSING) as usize)
                .unwrap_or('`')
        };
        Column {
            name: variable.name().to_owned(),
            aliases: Vec::new(),
            label: described(variable.label()),
            value_labels: present
                .iter()
                .map(|entry| {
                    (
                        Value::Number(entry.value().into()),
                        entry.label().to_owned(),
                    )
                })
                .collect(),
            missing: missing
                .iter()
                .map(|entry| {
                    format!(".{} {}", tag(entry.value()), entry.label()).replace(".`", ".")
                })
                .collect(),
        }
    });
    Ok((
        columns.collect(),
        Box::new(Stata(reader.seek_records().map_err(damaged)?, watch)),
    ))
}

impl Rows for Stata {
    fn scan(self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()> {
        let (mut records, mut long_strings) = (self.0, HashMap::new());
        let variables = records.schema().variables();
        if wanted
            .iter()
            .any(|&column| variables[column].variable_type() == VariableType::LongString)
        {
            // A row may point to an equal string in any column, so all are read.
            let mut reader = records.seek_long_strings().map_err(damaged)?;
            let encoding = reader.encoding();
            while let Some(string) = reader.read_long_string().map_err(damaged)? {
                let text = encoding.decode_without_bom_handling(string.data()).0;
                long_strings.insert(
                    (string.variable(), string.observation()),
                    Value::text(text).into_owned(),
                );
            }
            records = reader.seek_records().map_err(damaged)?;
        }
        self.1.set(None);
        let mut number = 0;
        while let Some(record) = records.read_lazy_record().map_err(damaged)? {
            let value = |&column: &usize| {
                Ok(match record.value(column).map_err(damaged)? {
                    Stored::Byte(stored) => Value::number(stored.present().map(f64::from)),
                    Stored::Int(stored) => Value::number(stored.present().map(f64::from)),
                    Stored::Long(stored) => Value::number(stored.present().map(f64::from)),
                    Stored::Float(stored) => Value::number(stored.present().map(f64::from)),
                    Stored::Double(stored) => Value::number(stored.present()),
                    Stored::String(text) => Value::text(text),
                    Stored::LongStringRef(to) => long_strings
                        .get(&(to.variable(), to.observation()))
                        .cloned()
                        .unwrap_or_default(),
                })
            };
            number += 1;
            visit(
                number,
                &wanted.iter().map(value).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(())
    }
}
