//! The form that the prompt asks for, which nearly every reply has. It is read in one pass.

use crate::AnswerOption;

/// Reads `{"q1":2,"q2":4}`, spaced or fenced; `None` leaves the text to the full reader.
pub(super) fn options(text: &str, options: &[AnswerOption], items: usize) -> Option<Vec<usize>> {
    let text = text.as_bytes().trim_ascii();
    let fenced = text
        .strip_prefix(b"```json")
        .and_then(|rest| rest.strip_suffix(b"```"));
    let mut rest = fenced.unwrap_or(text);
    let mut answers = Vec::with_capacity(items);
    for item in 1..=items {
        expect(&mut rest, if item == 1 { b"{" } else { b"," })?;
        expect(&mut rest, b"\"q")?;
        if usize::try_from(number(&mut rest)?) != Ok(item) {
            return None;
        }
        expect(&mut rest, b"\":")?;
        rest = rest.trim_ascii_start();
        let code = number(&mut rest)?;
        answers.push(options.iter().position(|option| option.code == code)?);
    }
    expect(&mut rest, b"}")?;
    rest.trim_ascii_start().is_empty().then_some(answers)
}

fn expect<const N: usize>(rest: &mut &[u8], mark: &[u8; N]) -> Option<()> {
    *rest = rest.trim_ascii_start().strip_prefix(mark)?;
    Some(())
}

fn number(rest: &mut &[u8]) -> Option<i32> {
    let mut value: Option<i32> = None;
    while let [digit @ b'0'..=b'9', after @ ..] = *rest {
        let tens = value.unwrap_or(0).checked_mul(10)?;
        value = Some(tens.checked_add(i32::from(digit - b'0'))?);
        *rest = after;
    }
    value
}
