//! SPSS's .sav and .zsav files, after GNU PSPP's description of the format.
//!
//! The Rust libraries for it hold a compressed file in memory whole, so this reads it as a stream.

mod cases;
mod dictionary;

use std::fs::File;
use std::io::{BufReader, Read};

use encoding_rs::Encoding;

use crate::Value;
use crate::table::{Opened, Result, damaged};

pub fn open(file: File) -> Result<Opened> {
    let length = file.metadata().map_err(damaged)?.len();
    let mut input = Input {
        reader: BufReader::with_capacity(256 << 10, file),
        big_endian: false,
        length,
    };
    let (columns, layout) = dictionary::read(&mut input)?;
    Ok((columns, Box::new(cases::Cases { input, layout })))
}

/// How the cases are stored.
struct Layout {
    compression: Compression,
    /// A compressed number is stored as itself plus this.
    bias: f64,
    cases: Option<u64>,
    /// A case is this many slots of 8 bytes.
    slots: usize,
    encoding: &'static Encoding,
    variables: Vec<Variable>,
}

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Bytecode,
    Zlib,
}

struct Variable {
    slots: std::ops::Range<usize>,
    /// A string's bytes; 0 for a number.
    width: usize,
    missing: Vec<Value<'static>>,
    missing_range: Option<(f64, f64)>,
}

struct Input {
    reader: BufReader<File>,
    big_endian: bool,
    length: u64,
}

impl Input {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader
            .read_exact(&mut bytes)
            .map_err(|_| damaged("it ends too soon"))?;
        Ok(bytes)
    }

    /// Grows as it reads, so that a damaged length cannot take the memory.
    fn bytes(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if length as u64 <= self.length.min(256 << 20) {
            (&mut self.reader)
                .take(length as u64)
                .read_to_end(&mut bytes)
                .map_err(damaged)?;
        }
        if bytes.len() == length {
            Ok(bytes)
        } else {
            Err(damaged("it ends too soon"))
        }
    }

    fn int(&mut self) -> Result<i32> {
        self.array().map(|bytes| int(bytes, self.big_endian))
    }

    fn size(&mut self) -> Result<usize> {
        self.int()?
            .try_into()
            .map_err(|_| damaged("a size is negative"))
    }
}

fn int(bytes: [u8; 4], big_endian: bool) -> i32 {
    if big_endian {
        i32::from_be_bytes(bytes)
    } else {
        i32::from_le_bytes(bytes)
    }
}

fn long(bytes: [u8; 8], big_endian: bool) -> u64 {
    if big_endian {
        u64::from_be_bytes(bytes)
    } else {
        u64::from_le_bytes(bytes)
    }
}

fn float(bytes: [u8; 8], big_endian: bool) -> f64 {
    f64::from_bits(long(bytes, big_endian))
}

/// SPSS cuts text at a byte count, which can leave half a character at the end.
fn text(bytes: &[u8], encoding: &'static Encoding) -> String {
    let decoded = encoding.decode_without_bom_handling(bytes).0;
    let text = decoded.trim_end_matches([' ', '\0']);
    text.strip_suffix('\u{FFFD}')
        .filter(|start| !start.is_ascii())
        .unwrap_or(text)
        .to_owned()
}
