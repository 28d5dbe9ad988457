//! The replies as a labelled SPSS file, after GNU PSPP's description of the format.

use std::io::{self, Write};

use analysis::Findings;

use crate::Replies;
use crate::wide::{Variable, Wide};

/// A compressed number is stored as itself plus this.
const BIAS: f64 = 100.0;
const FOLLOWS: u8 = 253;
const SYSTEM_MISSING: u8 = 255;
const UTF_8: i32 = 65001;

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn ints(&mut self, numbers: &[i32]) -> &mut Self {
        self.0
            .extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        self
    }

    fn floats(&mut self, numbers: &[f64]) -> &mut Self {
        self.0
            .extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        self
    }

    /// Cut or padded with spaces to this many bytes.
    fn text(&mut self, text: &str, width: usize) -> &mut Self {
        let end = self.0.len() + width;
        self.0.extend(cut(text, width).bytes());
        self.0.resize(end, b' ');
        self
    }

    fn extension(&mut self, kind: i32, text: &str) -> &mut Self {
        self.ints(&[7, kind, 1, text.len() as i32])
            .text(text, text.len())
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn dictionary(title: &str, variables: &[Variable], cases: i32) -> Vec<u8> {
    let mut bytes = Bytes::default();
    bytes
        .text("$FL2", 4)
        .text("@(#) SPSS DATA FILE surveygap", 60)
        .ints(&[2, variables.len() as i32, 1, 0, cases])
        .floats(&[BIAS]);
    bytes
        .text("01 Jan 7000:00:00", 17)
        .text(title, 64)
        .text("\0\0\0", 3);
    for (number, variable) in (1..).zip(variables) {
        let label = cut(&variable.label, 255);
        // F8.2 or F8.0.
        let format = 5 << 16 | 8 << 8 | if variable.name == "score" { 2 } else { 0 };
        bytes
            .ints(&[2, 0, 1, 0, format, format])
            .text(&format!("V{number}"), 8)
            .ints(&[label.len() as i32])
            .text(label, label.len().next_multiple_of(4));
    }
    for (number, variable) in (1..)
        .zip(variables)
        .filter(|(_, variable)| !variable.value_labels.is_empty())
    {
        bytes.ints(&[3, variable.value_labels.len() as i32]);
        for (code, label) in &variable.value_labels {
            let label = cut(label, 120);
            bytes.floats(&[f64::from(*code)]).0.push(label.len() as u8);
            bytes.text(label, (label.len() + 1).next_multiple_of(8) - 1);
        }
        bytes.ints(&[4, 1, number]);
    }
    bytes
        .ints(&[7, 3, 4, 8, 20, 0, 0, -1, 1, 1, 2, UTF_8])
        .ints(&[7, 4, 8, 3])
        .floats(&[f64::MIN, f64::MAX, f64::MIN.next_up()]);
    bytes.ints(&[7, 11, 4, 3 * variables.len() as i32]);
    for variable in variables {
        let nominal_ordinal_or_scale = if variable.is_category {
            1
        } else if variable.value_labels.is_empty() {
            3
        } else {
            2
        };
        bytes.ints(&[nominal_ordinal_or_scale, 10, 1]);
    }
    let names: Vec<String> = (1..)
        .zip(variables)
        .map(|(number, variable)| format!("V{number}={}", variable.name))
        .collect();
    bytes
        .extension(13, &names.join("\t"))
        .extension(20, "UTF-8")
        .ints(&[999, 0]);
    bytes.0
}

/// Writes the file.
pub fn sav(findings: &Findings, replies: Replies, file: &mut impl Write) -> io::Result<()> {
    let wide = Wide::new(&findings.study);
    let cases: u64 = findings
        .panels
        .iter()
        .flat_map(|panel| &panel.response)
        .map(|row| row.draws)
        .sum();
    let mut written = file.write_all(&dictionary(
        &findings.study.title,
        &wide.variables,
        cases as i32,
    ));
    // Eight one-byte codes, then the numbers that did not fit in one.
    let (mut codes, mut following) = (Vec::new(), Bytes::default());
    let mut flush = |codes: &mut Vec<u8>, following: &mut Bytes| {
        codes.resize(8, 0);
        codes.append(&mut following.0);
        if written.is_ok() {
            written = file.write_all(codes);
        }
        codes.clear();
    };
    replies(&mut |reply| {
        for value in wide.row(reply) {
            codes.push(match value {
                None => SYSTEM_MISSING,
                Some(number)
                    if number.fract() == 0.0 && (1.0..=251.0).contains(&(number + BIAS)) =>
                {
                    (number + BIAS) as u8
                }
                Some(number) => {
                    following.floats(&[number]);
                    FOLLOWS
                }
            });
            if codes.len() == 8 {
                flush(&mut codes, &mut following);
            }
        }
    })?;
    if !codes.is_empty() {
        flush(&mut codes, &mut following);
    }
    written
}
