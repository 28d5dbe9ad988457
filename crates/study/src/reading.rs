//! Finding the answers in a reply's text.

pub(crate) mod shares;

use std::borrow::Cow;

use crate::AnswerOption;

const REASONING_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[think]", "[/think]"),
];
const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// A key such as `q2`, and the text that stands as its value.
struct Assignment<'a> {
    number: usize,
    value: &'a str,
    in_object: bool,
}

/// The option given at each position; `None` for text without answers; or why it is invalid.
pub(crate) fn read(
    text: &str,
    options: &[AnswerOption],
    items: usize,
) -> Result<Option<Vec<usize>>, String> {
    let visible = visible_part(text)?;
    let mut found = assignments(&visible);
    let is_option = |found: &Assignment| option(found.value, options).is_some();
    // The prompt's own example, repeated, is not an answer.
    found.retain(|found| !found.value.starts_with("<number>"));
    if found.iter().any(|found| found.in_object) {
        // Beside an object, "q1: because…" explains, while "q1: 3" answers again.
        found.retain(|found| found.in_object || is_option(found));
    } else if !found
        .iter()
        .any(|found| is_option(found) || found.value.starts_with(|c: char| c.is_ascii_digit()))
    {
        return without_keys(&visible, options, items);
    }

    let mut answers = vec![None; items];
    for Assignment { number, value, .. } in found {
        let answer = option(value, options)
            .ok_or_else(|| format!("q{number} is not one of the options: {value:.40}"))?;
        assign(&mut answers, number, answer)?;
    }
    complete(answers).map(Some)
}

fn assign<T: PartialEq>(answers: &mut [Option<T>], number: usize, answer: T) -> Result<(), String> {
    match number
        .checked_sub(1)
        .and_then(|position| answers.get_mut(position))
    {
        None => Err(format!("q{number} was not asked")),
        Some(Some(earlier)) if *earlier != answer => {
            Err(format!("q{number} has two different answers"))
        }
        Some(slot) => {
            *slot = Some(answer);
            Ok(())
        }
    }
}

fn complete<T>(answers: Vec<Option<T>>) -> Result<Vec<T>, String> {
    (1..)
        .zip(answers)
        .map(|(number, answer)| answer.ok_or_else(|| format!("q{number} has no answer")))
        .collect()
}

fn visible_part(text: &str) -> Result<Cow<'_, str>, String> {
    match without_reasoning(text) {
        visible if !visible.trim().is_empty() => Ok(visible),
        _ if text.trim().is_empty() => Err("the reply is empty".to_owned()),
        _ => Err("the reply holds only reasoning".to_owned()),
    }
}

fn without_keys(
    text: &str,
    options: &[AnswerOption],
    items: usize,
) -> Result<Option<Vec<usize>>, String> {
    if let Some(answer) = option(text, options).filter(|_| items == 1) {
        return Ok(Some(vec![answer]));
    }
    let bare = text.replace("```json", "");
    let is_data = bare
        .trim_start_matches(|c: char| c == '`' || c.is_whitespace())
        .starts_with('{')
        || !bare.contains(char::is_alphabetic);
    if is_data {
        Err("the reply lacks the keys q1, q2 and so on".to_owned())
    } else {
        Ok(None)
    }
}

/// A draft in the reasoning is not the answer. Some chat templates open the tag themselves.
fn without_reasoning(text: &str) -> Cow<'_, str> {
    if !text.contains(['<', '[']) {
        return text.into();
    }
    let mut text = text.to_owned();
    for (open, close) in REASONING_TAGS {
        let lower = text.to_ascii_lowercase();
        let (mut kept, mut from) = (String::new(), 0);
        for (end, _) in lower.match_indices(close) {
            kept.push_str(
                &text[from..lower[from..end]
                    .find(open)
                    .map_or(from, |start| from + start)],
            );
            from = end + close.len();
        }
        kept.push_str(
            &text[from..lower[from..]
                .find(open)
                .map_or(text.len(), |start| from + start)],
        );
        text = kept;
    }
    text.into()
}

fn assignments(text: &str) -> Vec<Assignment<'_>> {
    let (mut found, mut rest) = (Vec::new(), text);
    let (mut depth, mut previous) = (0_usize, ' ');
    while let Some(next) = rest.chars().next() {
        let mut skip = next.len_utf8();
        if let Some((number, after)) = key(rest).filter(|_| !previous.is_ascii_alphanumeric()) {
            let length = value_length(after);
            found.push(Assignment {
                number,
                value: after[..length].trim(),
                in_object: depth > 0,
            });
            skip = rest.len() - after.len() + length;
        } else if next == '{' {
            depth += 1;
        } else if next == '}' {
            depth = depth.saturating_sub(1);
        } else if depth > 0 && next == '"' {
            skip = string_length(rest).unwrap_or(skip);
        } else if depth > 0 && rest.starts_with("//") {
            skip = rest.find('\n').unwrap_or(rest.len());
        }
        previous = rest[..skip].chars().next_back().unwrap_or(next);
        rest = &rest[skip..];
    }
    found
}

/// Matches `"q2":`, `**Q2** =` or `q2.` at the start of the text; returns 2 and what follows.
fn key(text: &str) -> Option<(usize, &str)> {
    let is_mark = |c: char| QUOTES.contains(&c) || "*`".contains(c);
    let digits = text
        .strip_prefix(QUOTES)
        .unwrap_or(text)
        .strip_prefix(['q', 'Q'])?;
    let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = digits[..digits.len() - after.len()].parse().ok()?;
    let marked = after.trim_start_matches(is_mark).trim_start();
    // In "q1: because…", the quote opens a text and not a key.
    if text.starts_with(QUOTES) && !after.starts_with(QUOTES) {
        return None;
    }
    let value = marked.strip_prefix([':', '=', '：', '|']).or_else(|| {
        [". ", ") ", "- ", "– "]
            .iter()
            .find_map(|mark| marked.strip_prefix(mark))
    })?;
    let value = value.trim_start_matches(['*', ' ', '\t']);
    // A value may stand on the next line, unless that line is the next item's.
    let below = value.trim_start();
    Some((
        number,
        if below.starts_with(|c: char| c.is_ascii_digit()) {
            below
        } else {
            value
        },
    ))
}

/// The length of the double-quoted string that starts the text and ends on its line.
fn string_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return None,
            '"' if !escaped => return Some(at + 1),
            _ => escaped = c == '\\' && !escaped,
        }
    }
    None
}

/// A bare value runs on over commas, so that `2,5` and `2, 3` are not read as 2.
fn value_length(text: &str) -> usize {
    let quoted = if text.starts_with('"') {
        string_length(text).unwrap_or(0)
    } else {
        0
    };
    let mut previous = ' ';
    for (at, c) in text[quoted..].char_indices() {
        let rest = &text[quoted + at..];
        let ends = matches!(c, '\n' | '}')
            || ["//", "/*", " #"]
                .iter()
                .any(|comment| rest.starts_with(comment))
            || (c == ',' && rest[1..].trim_start().starts_with(QUOTES))
            || (!previous.is_ascii_alphanumeric() && key(rest).is_some());
        if ends {
            return quoted + at;
        }
        previous = c;
    }
    text.len()
}

/// Reads a code, a label, or the two together when they agree.
pub(crate) fn option(value: &str, options: &[AnswerOption]) -> Option<usize> {
    let by_code = |text: &str| {
        let plain = !text.contains(char::is_alphabetic);
        let number: f64 = text.replace('−', "-").parse().ok().filter(|_| plain)?;
        options
            .iter()
            .position(|option| f64::from(option.code) == number)
    };
    let value = bare(value.trim_end().trim_end_matches(" and"));
    if let Some(index) = by_code(value) {
        return Some(index);
    }
    let value = value.to_lowercase();
    let is_joint = |c: char| c.is_whitespace() || QUOTES.contains(&c) || "()=:.,–—*".contains(c);
    let code = |text: &str| {
        by_code(
            text.trim_matches(is_joint)
                .trim_end_matches('-')
                .trim_start_matches("- ")
                .trim(),
        )
    };
    let labels: Vec<String> = options
        .iter()
        .map(|option| bare(&option.label).to_lowercase())
        .collect();
    labels.iter().position(|label| *label == value).or_else(|| {
        // A label that is a number, beside a code, would read as a range or a decimal.
        let mut worded = labels
            .iter()
            .enumerate()
            .filter(|(_, label)| label.contains(char::is_alphabetic));
        let (index, _) = worded.find(|(index, label)| {
            let after_code = value
                .strip_suffix(*label)
                .or_else(|| value.strip_suffix(')')?.strip_suffix(*label));
            [after_code, value.strip_prefix(*label)]
                .into_iter()
                .flatten()
                .any(|rest| code(rest) == Some(*index))
        })?;
        Some(index)
    })
}

fn bare(text: &str) -> &str {
    let is_wrapping = |c: char| c.is_whitespace() || QUOTES.contains(&c) || "*`|".contains(c);
    text.trim_start_matches(is_wrapping)
        .trim_end_matches(|c| is_wrapping(c) || ",;.。，".contains(c))
}
