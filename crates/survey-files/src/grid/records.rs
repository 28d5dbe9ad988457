//! Splits delimited text into records, and picks a few fields out of each.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use super::boundaries::{BLOCK, Boundaries, Reach};
use crate::table::{Result, damaged};

const BUFFER: usize = 256 << 10;
const MAX_RECORD: usize = 16 << 20;

pub struct Records<R> {
    input: R,
    /// Its last block is spare, so that any byte of text can begin one.
    buffer: Vec<u8>,
    unread: Range<usize>,
    exhausted: bool,
    line: u64,
    /// Those of the latest record.
    boundaries: Boundaries,
}

pub struct Record<'a> {
    /// The line on which it starts.
    pub line: u64,
    bytes: &'a [u8],
    boundaries: &'a Boundaries,
}

impl<R: Read> Records<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        let (buffer, boundaries) = (vec![0; BUFFER], Boundaries::new(delimiter));
        Self {
            input,
            buffer,
            unread: 0..0,
            exhausted: false,
            line: 1,
            boundaries,
        }
    }

    /// The next record that holds more than spaces and delimiters.
    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        while !(self.exhausted && self.unread.is_empty()) {
            let Some((length, ending)) = self.measure()? else {
                self.refill()?;
                continue;
            };
            let (record, line) = (self.unread.start..self.unread.start + length, self.line);
            self.unread.start = record.end + ending;
            self.line += 1 + self.boundaries.inner_lines;
            let is_blank =
                |byte: &u8| *byte == self.boundaries.delimiter || b" \t\"\x1a".contains(byte);
            if !self.buffer[record.clone()].iter().all(is_blank) {
                return Ok(Some(Record {
                    line,
                    bytes: &self.buffer[record],
                    boundaries: &self.boundaries,
                }));
            }
        }
        Ok(None)
    }

    /// The lengths of the next record and of its line ending, or `None` if more input is needed.
    fn measure(&mut self) -> Result<Option<(usize, usize)>> {
        match self
            .boundaries
            .find(&self.buffer[self.unread.start..], self.unread.len())
        {
            Reach::Ended(at) => Ok(match self.buffer[self.unread.clone()][at..] {
                [b'\r', b'\n', ..] => Some((at, 2)),
                [b'\r'] if !self.exhausted => None,
                _ => Some((at, 1)),
            }),
            _ if !self.exhausted => Ok(None),
            Reach::Unended => Ok(Some((self.unread.len(), 0))),
            Reach::InQuotes => Err(format!(
                "line {}: {}",
                self.line,
                damaged("a quote opens and never closes")
            )),
        }
    }

    fn refill(&mut self) -> Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        if self.unread.end >= MAX_RECORD {
            return Err(format!(
                "line {}: the row is longer than 16 MiB, which is the limit; look there for a quote that never closes",
                self.line
            ));
        }
        let room = (self.buffer.len() - BLOCK).max(2 * self.unread.end);
        self.buffer.resize(room + BLOCK, 0);
        while !self.exhausted && self.unread.end < room {
            let count = self
                .input
                .read(&mut self.buffer[self.unread.end..room])
                .map_err(damaged)?;
            self.unread.end += count;
            self.exhausted = count == 0;
        }
        Ok(())
    }
}

impl<'a> Record<'a> {
    /// How many fields it has.
    pub fn width(&self) -> usize {
        self.boundaries.fields()
    }

    /// The fields with the `wanted` rising indices, as far as it has them.
    pub fn pick(&self, wanted: impl Iterator<Item = usize>) -> impl Iterator<Item = Cow<'a, str>> {
        let bytes = self.bytes;
        self.boundaries
            .locate(wanted, bytes.len())
            .map(move |field| unquoted(&bytes[field]))
    }

    pub fn fields(&self) -> Vec<String> {
        self.pick(0..)
            .map(|field| field.trim().to_owned())
            .collect()
    }
}

#[inline(always)]
fn unquoted(mut field: &[u8]) -> Cow<'_, str> {
    while let [b' ', rest @ ..] = field {
        field = rest;
    }
    match field {
        [] | b"\"\"" => Cow::Borrowed(""),
        [b'"', inside @ .., b'"'] if !inside.contains(&b'"') => String::from_utf8_lossy(inside),
        [b'"', rest @ ..] => {
            let (rest, mut text) = (String::from_utf8_lossy(rest), String::new());
            let mut rest = &*rest;
            while let Some((part, after)) = rest.split_once('"') {
                text += part;
                rest = after;
                let Some(after) = after.strip_prefix('"') else {
                    break;
                };
                text.push('"');
                rest = after;
            }
            (text + rest).into()
        }
        _ => String::from_utf8_lossy(field),
    }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    use super::*;

    /// The reference is the `csv` crate, on text that spans several buffers.
    #[test]
    fn any_fields_are_picked_as_the_csv_crate_reads_them() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut below = |limit: usize| random.next_u32() as usize % limit;
        let cells = [
            "",
            "1",
            "22",
            "é",
            "5'11\"",
            "\"a,b\"",
            "\"say \"\"hi\"\"\"",
            "\"two\nlines\"",
            "\"\"",
            "\"x\"y",
            "a longer cell of plain text",
        ];
        let mut text = String::new();
        while text.len() < 3 * BUFFER {
            let rest: String = (0..below(200))
                .map(|_| format!(",{}", cells[below(cells.len())]))
                .collect();
            text += &format!("id{rest}{}", ["\n", "\r\n", "\r", "\n\n"][below(4)]);
        }
        let mut ours = Records::new(text.as_bytes(), b',');
        for expected in csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .records()
        {
            let (expected, record) = (expected.unwrap(), ours.next().unwrap().unwrap());
            let wanted: Vec<usize> = (0..expected.len()).filter(|_| below(20) == 0).collect();
            let picked: Vec<_> = record.pick(wanted.iter().copied()).collect();
            assert_eq!(record.width(), expected.len());
            assert_eq!(
                picked,
                wanted
                    .iter()
                    .map(|&index| &expected[index])
                    .collect::<Vec<_>>()
            );
        }
        assert!(ours.next().unwrap().is_none());
    }

    /// The reference is the `csv` crate again, on the bytes that matter in any order.
    #[test]
    fn stray_quotes_are_read_as_the_csv_crate_reads_them() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        for _ in 0..3000 {
            let length = random.next_u32() % 300;
            let mut text: Vec<u8> = (0..length)
                .map(|_| b"\"\"\",,,aaaaaaaaa\n"[random.next_u32() as usize % 16])
                .collect();
            // Whether or not a quote is open, this ends the record.
            text.extend(b"a\"");
            let mut reader = csv::ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .from_reader(&text[..]);
            let (mut ours, mut expected) =
                (Records::new(&text[..], b','), csv::StringRecord::new());
            let mut start = 0;
            while reader.read_record(&mut expected).unwrap() {
                let end = reader.position().byte() as usize;
                let skipped = text[start..]
                    .iter()
                    .take_while(|byte| **byte == b'\n')
                    .count();
                let line = 1 + text[..start + skipped]
                    .iter()
                    .filter(|byte| **byte == b'\n')
                    .count() as u64;
                if text[start..end]
                    .trim_ascii()
                    .iter()
                    .any(|byte| !b"\",".contains(byte))
                {
                    let record = ours.next().unwrap().unwrap();
                    let picked: Vec<_> = record.pick(0..).collect();
                    assert_eq!(
                        (record.line, picked),
                        (line, expected.iter().map(Cow::from).collect())
                    );
                }
                start = end;
            }
            assert!(ours.next().unwrap().is_none());
        }
    }

    #[test]
    fn a_quote_opens_after_spaces() {
        for padding in 0..2 * BLOCK {
            let text = format!("a,{}\"b,c\" ,d \"e,f\n", " ".repeat(padding));
            let fields = Records::new(text.as_bytes(), b',')
                .next()
                .unwrap()
                .unwrap()
                .fields();
            assert_eq!(fields, ["a", "b,c", "d \"e", "f"]);
        }
    }
}
