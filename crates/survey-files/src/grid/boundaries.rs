//! Finds where a record and its fields end, 64 bytes at a time, as bit masks.
//!
//! A survey has a thousand short columns, of which ten are wanted. General CSV readers visit every
//! field; with masks, the unwanted ones are only counted, however they are quoted.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

pub const BLOCK: usize = 64;

/// How far a record reaches.
pub enum Reach {
    /// To a line ending at this byte.
    Ended(usize),
    /// To the end of the text.
    Unended,
    /// To the end of the text, within quotes.
    InQuotes,
}

#[derive(Clone, Copy)]
struct Block {
    /// A bit for each delimiter outside quotes.
    delimiters: u64,
    /// How many there are in the record up to this block's end.
    total: usize,
}

/// The boundaries in one record.
pub struct Boundaries {
    level: Level,
    pub delimiter: u8,
    blocks: Vec<Block>,
    /// Line feeds within quotes.
    pub inner_lines: u64,
}

impl Boundaries {
    pub fn new(delimiter: u8) -> Self {
        Self {
            level: Level::new(),
            delimiter,
            blocks: Vec::new(),
            inner_lines: 0,
        }
    }

    /// Reads the record that begins `padded`, whose text has this length and is followed by a spare block.
    pub fn find(&mut self, padded: &[u8], length: usize) -> Reach {
        dispatch!(self.level, simd => self.find_with(simd, padded, length))
    }

    #[inline(always)]
    fn find_with<S: Simd>(&mut self, simd: S, padded: &[u8], length: usize) -> Reach {
        self.blocks.clear();
        self.inner_lines = 0;
        // What a block's last byte leaves to the next: all ones within quotes, and a one where a quote may open.
        let (mut was_quoted, mut may_open, mut total) = (0, 1, 0);
        for (start, bytes) in (0..length)
            .step_by(BLOCK)
            .zip(padded.as_chunks::<BLOCK>().0)
        {
            let (bytes, text) = (
                u8x64::load_array_ref(simd, bytes),
                u64::MAX >> (start + BLOCK).saturating_sub(length),
            );
            let mut delimiters = bytes.simd_eq(self.delimiter).to_bitmask() & text;
            let mut quotes = bytes.simd_eq(b'"').to_bitmask() & text;
            let breaks = (bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask() & text;

            let mut quoted = running_parity(quotes) ^ was_quoted;
            // A quote opens after a delimiter, or doubles the one before. Others are rare, and settled in turn.
            let mut unsettled = u64::MAX;
            loop {
                let odd = quotes & quoted & unsettled & !((delimiters | quotes) << 1 | may_open);
                let first = odd & odd.wrapping_neg();
                if first == 0 || breaks & !quoted & (first - 1) != 0 {
                    break;
                }
                unsettled = !(first | (first - 1));
                // It opens after spaces too, but inside a field, as in 5'11", it is text.
                let before = padded[..start + first.trailing_zeros() as usize]
                    .iter()
                    .rfind(|byte| **byte != b' ');
                if before.is_some_and(|byte| *byte != self.delimiter) {
                    (quotes, quoted) = (quotes ^ first, quoted ^ !(first - 1));
                }
            }
            (was_quoted, may_open) = (((quoted as i64) >> 63) as u64, (delimiters | quotes) >> 63);

            let ends = breaks & !quoted;
            let record = ends.wrapping_sub(1) & !ends;
            delimiters &= record & !quoted;
            total += delimiters.count_ones() as usize;
            self.blocks.push(Block { delimiters, total });
            if breaks != 0 {
                self.inner_lines +=
                    u64::from((bytes.simd_eq(b'\n').to_bitmask() & breaks & record).count_ones());
                if ends != 0 {
                    return Reach::Ended(start + ends.trailing_zeros() as usize);
                }
            }
        }
        if was_quoted == 0 {
            Reach::Unended
        } else {
            Reach::InQuotes
        }
    }

    pub fn fields(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.total) + 1
    }

    /// The bytes of the fields with the `wanted` rising indices, in a record of this length.
    #[inline(always)]
    pub fn locate(
        &self,
        wanted: impl Iterator<Item = usize>,
        length: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let mut cursor = Cursor {
            blocks: &self.blocks,
            block: 0,
            passed: 0,
            left: self.blocks[0].delimiters,
        };
        let (mut next, fields) = (0, self.fields());
        wanted
            .take_while(move |field| *field < fields)
            .map(move |field| {
                let start = if field > cursor.passed {
                    cursor.pass(field) + 1
                } else {
                    next
                };
                let end = if field + 1 < fields {
                    cursor.pass(field + 1)
                } else {
                    length
                };
                next = end + 1;
                start..end
            })
    }
}

/// A place among a record's delimiters.
struct Cursor<'a> {
    blocks: &'a [Block],
    block: usize,
    passed: usize,
    /// This block's delimiters that are still ahead.
    left: u64,
}

impl Cursor<'_> {
    /// Moves on until this many delimiters are behind it, and returns where the last one is.
    #[inline(always)]
    fn pass(&mut self, count: usize) -> usize {
        while self.blocks[self.block].total < count {
            (self.passed, self.block) = (self.blocks[self.block].total, self.block + 1);
            self.left = self.blocks[self.block].delimiters;
        }
        for _ in self.passed + 1..count {
            self.left &= self.left - 1;
        }
        let at = self.block * BLOCK + self.left.trailing_zeros() as usize;
        (self.passed, self.left) = (count, self.left & (self.left - 1));
        at
    }
}

/// Each bit says whether an odd number of bits are set up to and including it.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .into_iter()
        .fold(bits, |parity, shift| parity ^ parity << shift)
}
