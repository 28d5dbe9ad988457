//! The option that a survey file's cell names. A cell holds nothing else, so this is stricter than
//! the reading of a reply.

use crate::AnswerOption;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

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
