//! The rows of an SPSS file.
//!
//! Compressed data come in runs of eight one-byte codes, each for a slot of 8 bytes. A code is a
//! small number, or says that the slot's bytes follow the run.

use std::io::{self, BufRead, BufReader, Read, Seek, Take};

use flate2::bufread::ZlibDecoder;

use super::{Compression, Input, Layout, Variable, float, long, text};
use crate::Value;
use crate::table::{Result, Rows, Visit, damaged};

const PADDING: u8 = 0;
const END: u8 = 252;
const FOLLOWS: u8 = 253;
const SPACES: u8 = 254;
const SYSTEM_MISSING: u8 = 255;

type Slot = [u8; 8];

pub struct Cases {
    pub input: Input,
    pub layout: Layout,
}

impl Variable {
    pub fn is_missing(&self, value: &Value) -> bool {
        let in_range = |number: f64| {
            number == f64::MIN
                || self
                    .missing_range
                    .is_some_and(|(low, high)| (low..=high).contains(&number))
        };
        matches!(value, Value::Number(number) if in_range(*number)) || self.missing.contains(value)
    }

    fn value(&self, slots: &[Slot], layout: &Layout, big_endian: bool) -> Value<'static> {
        let value = if self.width == 0 {
            Value::number(Some(float(slots[0], big_endian)))
        } else {
            // Each segment of a very long string holds 255 bytes in 32 slots.
            let bytes: Vec<u8> = slots
                .as_flattened()
                .chunks(256)
                .flat_map(|segment| segment.iter().take(255))
                .take(self.width)
                .copied()
                .collect();
            Value::text(text(&bytes, layout.encoding))
        };
        if self.is_missing(&value) {
            Value::Missing
        } else {
            value
        }
    }
}

impl Rows for Cases {
    fn scan(self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()> {
        let Self { mut input, layout } = *self;
        let big_endian = input.big_endian;
        let variables: Vec<&Variable> = wanted
            .iter()
            .map(|&column| &layout.variables[column])
            .collect();
        let mut number = 0;
        let mut finish = |case: &[Slot]| {
            number += 1;
            let values: Vec<Value> = variables
                .iter()
                .map(|variable| variable.value(&case[variable.slots.clone()], &layout, big_endian))
                .collect();
            visit(number, &values);
        };
        let mut case = vec![[0; 8]; layout.slots];
        if layout.compression == Compression::None {
            while !input.reader.fill_buf().map_err(damaged)?.is_empty() {
                input
                    .reader
                    .read_exact(case.as_flattened_mut())
                    .map_err(|_| cut_off())?;
                finish(&case);
            }
        } else {
            let slots = variables.iter().flat_map(|variable| variable.slots.clone());
            let mut decoder = Decoder::new(&layout, slots, big_endian);
            if layout.compression == Compression::Bytecode {
                decoder.run(input.reader, &mut case, &mut finish)?;
            } else {
                let [_, trailer, trailer_length] = [input.array()?, input.array()?, input.array()?]
                    .map(|bytes| long(bytes, big_endian));
                let length = trailer.checked_sub(input.reader.stream_position().map_err(damaged)?);
                let length = length
                    .filter(|_| trailer.saturating_add(trailer_length) <= input.length)
                    .ok_or_else(cut_off)?;
                decoder.run(
                    Blocks(Some(ZlibDecoder::new(input.reader.take(length)))),
                    &mut case,
                    &mut finish,
                )?;
            }
        }
        match layout.cases {
            Some(declared) if declared != number => Err(damaged(format!(
                "it has {number} rows, and says that it has {declared}"
            ))),
            _ => Ok(()),
        }
    }
}

fn cut_off() -> String {
    damaged("it ends inside a row")
}

struct Decoder {
    /// For each slot, how many unwanted slots start there, short of the case's last.
    skippable: Vec<usize>,
    /// What each code stands for.
    meanings: Vec<Slot>,
    slot: usize,
}

impl Decoder {
    fn new(layout: &Layout, wanted: impl Iterator<Item = usize>, big_endian: bool) -> Self {
        let mut skippable = vec![1; layout.slots];
        wanted
            .chain([layout.slots - 1])
            .for_each(|slot| skippable[slot] = 0);
        for slot in (0..layout.slots - 1).rev() {
            skippable[slot] *= 1 + skippable[slot + 1];
        }
        let stored = |number: f64| {
            if big_endian {
                number.to_be_bytes()
            } else {
                number.to_le_bytes()
            }
        };
        let meaning = |code| match code {
            SPACES => [b' '; 8],
            SYSTEM_MISSING => stored(f64::MIN),
            code => stored(f64::from(code) - layout.bias),
        };
        Self {
            skippable,
            meanings: (0..=255).map(meaning).collect(),
            slot: 0,
        }
    }

    fn run(
        &mut self,
        mut input: impl Read,
        case: &mut [Slot],
        finish: &mut dyn FnMut(&[Slot]),
    ) -> Result<()> {
        let (mut buffer, mut filled) = (vec![0; 256 << 10], 0);
        loop {
            let count = input.read(&mut buffer[filled..]).map_err(damaged)?;
            filled += count;
            let used = match self.decode(buffer[..filled].as_chunks().0, case, finish) {
                Some(used) if count > 0 => 8 * used,
                used if self.slot == 0 && used.is_none_or(|used| 8 * used == filled) => {
                    return Ok(());
                }
                _ => return Err(cut_off()),
            };
            buffer.copy_within(used..filled, 0);
            filled -= used;
        }
    }

    /// Decodes the whole runs among `words`. Returns how many words that took, or `None` at the end code.
    fn decode(
        &mut self,
        words: &[Slot],
        case: &mut [Slot],
        finish: &mut dyn FnMut(&[Slot]),
    ) -> Option<usize> {
        let mut at = 0;
        while let Some(codes) = words.get(at) {
            let run = u64::from_le_bytes(*codes);
            let follows = matching(run, FOLLOWS);
            // Nearly every run is eight unwanted slots with nothing after it.
            if self.skippable[self.slot] >= 8
                && follows | matching(run, PADDING) | matching(run, END) == 0
            {
                (self.slot, at) = (self.slot + 8, at + 1);
                continue;
            }
            let Some(mut following) = words
                .get(at + 1..at + 1 + follows.count_ones() as usize)
                .map(<[Slot]>::iter)
            else {
                break;
            };
            at += 1 + following.len();
            for &code in codes {
                case[self.slot] = match code {
                    PADDING => continue,
                    END => return None,
                    FOLLOWS => *following.next()?,
                    code => self.meanings[usize::from(code)],
                };
                self.slot += 1;
                if self.slot == case.len() {
                    self.slot = 0;
                    finish(case);
                }
            }
        }
        Some(at)
    }
}

/// One bit for each of the eight bytes that equals `code`.
fn matching(bytes: u64, code: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7F; 8]);
    let differences = bytes ^ u64::from_ne_bytes([code; 8]);
    !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS)
}

/// A .zsav file's zlib streams, end to end.
struct Blocks(Option<ZlibDecoder<Take<BufReader<std::fs::File>>>>);

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut block) = self.0.take() {
            let count = if block.get_ref().limit() == 0 && block.total_in() == 0 {
                0
            } else {
                block.read(buffer)?
            };
            if count > 0 {
                self.0 = Some(block);
                return Ok(count);
            }
            let made_progress = block.total_in() > 0;
            self.0 = Some(block.into_inner())
                .filter(|rest| made_progress && rest.limit() > 0)
                .map(ZlibDecoder::new);
        }
        Ok(0)
    }
}
