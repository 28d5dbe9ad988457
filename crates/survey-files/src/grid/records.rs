//! Splits delimited text into records, and picks a few fields out of each.
//!
//! A survey has a thousand short columns, of which ten are wanted. General CSV readers visit every
//! field; this counts its way past the unwanted ones, a block of bytes at a time. The tests hold it
//! to the `csv` crate's results.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3};

use crate::table::{Result, damaged};

const BUFFER: usize = 256 << 10;
const MAX_RECORD: usize = 16 << 20;
const BLOCK: usize = 64;

pub struct Records<R> {
    input: R,
    delimiter: u8,
    buffer: Vec<u8>,
    unread: Range<usize>,
    exhausted: bool,
    line: u64,
    /// The quoted stretches of the latest record.
    quoted: Vec<Range<usize>>,
}

pub struct Record<'a> {
    /// The line on which it starts.
    pub line: u64,
    bytes: &'a [u8],
    quoted: &'a [Range<usize>],
    delimiter: u8,
}

impl<R: Read> Records<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        Self { input, delimiter, buffer: vec![0; BUFFER], unread: 0..0, exhausted: false, line: 1, quoted: Vec::new() }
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
            let bytes = &self.buffer[record.clone()];
            self.line += 1 + self
                .quoted
                .iter()
                .map(|stretch| memchr_iter(b'\n', &bytes[stretch.clone()]).count() as u64)
                .sum::<u64>();
            if !bytes.iter().all(|byte| *byte == self.delimiter || b" \t\"\x1a".contains(byte)) {
                return Ok(Some(Record {
                    line,
                    bytes: &self.buffer[record],
                    quoted: &self.quoted,
                    delimiter: self.delimiter,
                }));
            }
        }
        Ok(None)
    }

    /// The lengths of the next record and of its line ending, or `None` if more input is needed.
    fn measure(&mut self) -> Result<Option<(usize, usize)>> {
        let bytes = &self.buffer[self.unread.clone()];
        self.quoted.clear();
        let mut at = 0;
        while let Some(found) = memchr3(b'"', b'\n', b'\r', &bytes[at..]) {
            at += found;
            match (bytes[at], bytes.get(at + 1)) {
                (b'\r', Some(b'\n')) => return Ok(Some((at, 2))),
                (b'\r', None) if !self.exhausted => return Ok(None),
                (b'\r' | b'\n', _) => return Ok(Some((at, 1))),
                // A quote inside a field, as in 5'11", is text.
                _ if bytes[..at].iter().rfind(|byte| **byte != b' ').is_some_and(|byte| *byte != self.delimiter) => {
                    at += 1
                }
                _ => match closing_quote(bytes, at) {
                    Some(close) => {
                        self.quoted.push(at..close + 1);
                        at = close + 1;
                    }
                    None if self.exhausted => {
                        return Err(format!("line {}: {}", self.line, damaged("a quote opens and never closes")));
                    }
                    None => return Ok(None),
                },
            }
        }
        Ok(self.exhausted.then_some((bytes.len(), 0)))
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
        self.buffer.resize(self.buffer.len().max(2 * self.unread.end), 0);
        while !self.exhausted && self.unread.end < self.buffer.len() {
            let count = self.input.read(&mut self.buffer[self.unread.end..]).map_err(damaged)?;
            self.unread.end += count;
            self.exhausted = count == 0;
        }
        Ok(())
    }
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

impl<'a> Record<'a> {
    /// Hands over the fields with the `wanted` rising indices, and returns how many fields there are.
    pub fn pick(&self, wanted: impl Iterator<Item = usize>, mut take: impl FnMut(Cow<'a, str>)) -> usize {
        let mut wanted = wanted.peekable();
        let mut field = 0;
        if wanted.next_if_eq(&0).is_some() {
            take(self.field(0));
        }
        let mut at = 0;
        for quoted in self.quoted.iter().cloned().chain(std::iter::once(self.bytes.len()..self.bytes.len())) {
            for block in self.bytes[at..quoted.start].chunks(BLOCK) {
                let count = usize::from(match <&[u8; BLOCK]>::try_from(block) {
                    // A fixed size, so that the count compiles to vector instructions.
                    Ok(whole) => count(whole, self.delimiter),
                    Err(_) => count(block, self.delimiter),
                });
                let (mut passed, mut bytes) = (field, block.iter());
                while let Some(next) = wanted.next_if(|next| *next <= field + count) {
                    // No branch for each delimiter: they are too dense to predict.
                    bytes.find(|byte| {
                        passed += usize::from(**byte == self.delimiter);
                        passed == next
                    });
                    take(self.field(at + block.len() - bytes.len()));
                }
                (field, at) = (field + count, at + block.len());
            }
            at = quoted.end;
        }
        field + 1
    }

    pub fn fields(&self) -> Vec<String> {
        let mut fields = Vec::new();
        self.pick(0.., |field| fields.push(field.trim().to_owned()));
        fields
    }

    /// The field that begins at this byte.
    pub fn field(&self, start: usize) -> Cow<'a, str> {
        let until_delimiter =
            |bytes: &'a [u8]| String::from_utf8_lossy(&bytes[..memchr(self.delimiter, bytes).unwrap_or(bytes.len())]);
        let start = start + self.bytes[start..].iter().take_while(|byte| **byte == b' ').count();
        let Some(close) = Some(start)
            .filter(|_| self.bytes.get(start) == Some(&b'"'))
            .and_then(|open| closing_quote(self.bytes, open))
        else {
            return until_delimiter(&self.bytes[start..]);
        };
        let (inside, after) =
            (String::from_utf8_lossy(&self.bytes[start + 1..close]), until_delimiter(&self.bytes[close + 1..]));
        if inside.contains('"') || !after.is_empty() { (inside.replace("\"\"", "\"") + &after).into() } else { inside }
    }
}

#[inline(always)]
fn count(bytes: &[u8], delimiter: u8) -> u8 {
    bytes.iter().fold(0, |count, byte| count.wrapping_add(u8::from(*byte == delimiter)))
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
            let rest: String = (0..below(200)).map(|_| format!(",{}", cells[below(cells.len())])).collect();
            text += &format!("id{rest}{}", ["\n", "\r\n", "\r", "\n\n"][below(4)]);
        }
        let mut ours = Records::new(text.as_bytes(), b',');
        for expected in
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes()).records()
        {
            let (expected, record) = (expected.unwrap(), ours.next().unwrap().unwrap());
            let wanted: Vec<usize> = (0..expected.len()).filter(|_| below(20) == 0).collect();
            let mut picked = Vec::new();
            assert_eq!(record.pick(wanted.iter().copied(), |field| picked.push(field)), expected.len());
            assert_eq!(picked, wanted.iter().map(|&index| &expected[index]).collect::<Vec<_>>());
        }
        assert!(ours.next().unwrap().is_none());
    }
}
