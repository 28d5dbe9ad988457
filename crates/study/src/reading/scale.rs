//! Recognising the options in folded text, by code and by label.

use std::cell::OnceCell;

use super::fold::fold;
use crate::AnswerOption;

/// What may stand between a code and its label.
const JOINTS: [char; 11] = [' ', '=', ':', '.', ',', '-', '(', ')', '[', '"', '\''];
/// Endings that Chinese, Japanese and Korean join to a number.
const COUNTERS: [&str; 6] = ["です", "点", "分", "番", "입니다", "번"];
/// The fewest options with which "7/10" is a usual way to write a rating.
const SHORTEST_WITH_SLASH: usize = 10;
const HAN_DIGITS: &str = "〇一二三四五六七八九";

pub(super) struct Scale<'a> {
    options: &'a [AnswerOption],
    /// Most replies give only codes, and never need these.
    labels: OnceCell<Vec<String>>,
}

/// A code, a label, or the two together, at the start of a text.
pub(super) struct Named<'t> {
    /// `None` for a number that is no code, and for a label that two options have.
    pub option: Option<usize>,
    pub has_code: bool,
    pub has_label: bool,
    pub rest: &'t str,
}

impl<'a> Scale<'a> {
    pub fn new(options: &'a [AnswerOption]) -> Self {
        Self {
            options,
            labels: OnceCell::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.options.len()
    }

    pub fn labels(&self) -> &[String] {
        self.labels.get_or_init(|| {
            let label = |option: &AnswerOption| {
                let label = fold(&option.label);
                let label = label.trim().trim_end_matches('.');
                // A label that is a number would be mistaken for a code.
                if label.parse::<f64>().is_ok() {
                    String::new()
                } else {
                    label.to_owned()
                }
            };
            self.options.iter().map(label).collect()
        })
    }

    pub fn by_code(&self, code: f64) -> Option<usize> {
        self.options
            .iter()
            .position(|option| f64::from(option.code) == code)
    }

    /// The option that a text names, with nothing else.
    pub fn exactly(&self, text: &str) -> Option<usize> {
        if let Ok(code) = text.parse::<i32>() {
            return self.by_code(code.into());
        }
        let named = self.leading(text)?;
        let rest = named
            .rest
            .trim_matches([' ', '.', ',', ';', ')', ']', '>', '"', '\'']);
        if rest.is_empty() { named.option } else { None }
    }

    pub fn leading<'t>(&self, text: &'t str) -> Option<Named<'t>> {
        let text = text.trim_start_matches([' ', '"', '\'', '(', '[']);
        // Without its closing bracket, `<2` means "less than 2".
        let text = match text.strip_prefix('<') {
            Some(inner) if inner.bytes().take(80).any(|byte| byte == b'>') => inner,
            _ => text,
        };
        if let Some(mut named) = self.label(text) {
            if let Some((code, rest)) = number(named.rest.trim_start_matches(JOINTS))
                && named.option.is_some()
                && self.has_code(&named, code)
            {
                named.has_code = true;
                named.rest = rest;
            }
            return Some(named);
        }
        let (code, rest) = number(text)?;
        let rest = self.without_maximum(rest);
        let option = self.by_code(code);
        let mut named = Named {
            option,
            has_code: true,
            has_label: false,
            rest,
        };
        if let Some(option) = option
            && let Some(label) = self.label(rest.trim_start_matches(JOINTS))
            && rest.trim_start_matches(JOINTS).strip_suffix(label.rest)
                == Some(&self.labels()[option])
        {
            named.has_label = true;
            named.rest = label.rest;
        }
        Some(named)
    }

    /// Skips the end of "4 out of 5" and "7/10". On a short scale, "4/5" may mean "4 or 5".
    fn without_maximum<'t>(&self, text: &'t str) -> &'t str {
        let (after, least) = match text.trim_start().strip_prefix('/') {
            Some(after) => (after.trim_start(), SHORTEST_WITH_SLASH),
            None => (text.strip_prefix(" out of ").unwrap_or(""), 0),
        };
        let Some((maximum, rest)) = number(after) else {
            return text;
        };
        let codes = || self.options.iter().map(|option| option.code);
        let is_maximum = codes().max().map(f64::from) == Some(maximum);
        let is_rating = matches!(codes().min(), Some(0 | 1)) && self.counts().next().is_none();
        if is_maximum && is_rating && self.len() >= least {
            rest
        } else {
            text
        }
    }

    /// The labels that hold a number, such as "2 times".
    fn counts(&self) -> impl Iterator<Item = &String> {
        let has_digit = |label: &&String| label.contains(|c: char| c.is_ascii_digit());
        self.labels().iter().filter(has_digit)
    }

    /// Whether a word makes the number before it a count like those in the labels, and no code.
    pub fn is_unit(&self, word: &str) -> bool {
        let stem = word.trim_end_matches('s');
        self.counts().any(|label| {
            let mut words = label.split(|c: char| !c.is_alphabetic());
            let is_in_label = words.any(|unit| unit.trim_end_matches('s') == stem);
            !stem.is_empty() && (is_in_label || word == "per")
        })
    }

    /// Whether a text starts like "- 1" on a scale with -1, where the dash may be a minus sign.
    pub fn has_loose_sign(&self, text: &str) -> bool {
        let Some(after) = text.trim_start().strip_prefix("- ") else {
            return false;
        };
        let has_negative =
            number(after).is_some_and(|(code, _)| code > 0.0 && self.by_code(-code).is_some());
        has_negative && self.leading(after).is_some_and(|named| !named.has_label)
    }

    /// Whether a number after a label is its code. The joints took any minus sign with them.
    fn has_code(&self, label: &Named, number: f64) -> bool {
        let after = label.rest.trim_start_matches(JOINTS);
        let joints = &label.rest[..label.rest.len() - after.len()];
        let is_negative = joints.ends_with('-') && joints.len() > 1;
        self.by_code(if is_negative { -number } else { number }) == label.option
    }

    /// The longest label that starts the text, since "Agree" also starts "Agree strongly".
    pub fn label<'t>(&self, text: &'t str) -> Option<Named<'t>> {
        let mut best: Option<Named> = None;
        for (option, label) in self.labels().iter().enumerate() {
            let Some(rest) = text.strip_prefix(label.as_str()) else {
                continue;
            };
            let rest = without_counter(rest);
            if label.is_empty() || rest.starts_with(char::is_alphanumeric) {
                continue;
            }
            match &mut best {
                Some(best) if best.rest.len() == rest.len() => best.option = None,
                Some(best) if best.rest.len() < rest.len() => {}
                _ => {
                    best = Some(Named {
                        option: Some(option),
                        has_code: false,
                        has_label: true,
                        rest,
                    });
                }
            }
        }
        best
    }

    /// Whether a text has the code of another option in it, as a number that stands alone.
    pub fn has_other_code(&self, text: &str, option: Option<usize>) -> bool {
        let mut rest = text;
        while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
            let before = &text[..text.len() - rest.len() + at];
            let start = &rest[at..];
            rest = start.trim_start_matches(|c: char| c.is_ascii_digit());
            let Some((code, after)) = number(start) else {
                continue;
            };
            rest = after;
            if let Some(after) = self.after_whole_range(code, after) {
                rest = after;
                continue;
            }
            // "7 out of 10" is a rating, unless it counts something.
            let after_maximum = self.without_maximum(after);
            if !after_maximum.trim_start().starts_with(char::is_alphabetic) {
                rest = after_maximum;
            }
            let is_quantity = ["%", " %", " in ", " out of ", "-point"]
                .iter()
                .any(|unit| rest.starts_with(unit))
                || [" in ", " out of ", "item ", "question "]
                    .iter()
                    .any(|word| before.ends_with(word))
                || before.ends_with(|c: char| c.is_ascii_alphabetic());
            let negative = if before.ends_with('-') {
                self.by_code(-code)
            } else {
                None
            };
            let named = negative.or(self.by_code(code));
            if !is_quantity && named.is_some() && named != option {
                return true;
            }
        }
        false
    }

    /// "1 to 5" on a scale of five describes the scale.
    fn after_whole_range<'t>(&self, low: f64, text: &'t str) -> Option<&'t str> {
        let text = text
            .strip_prefix(" to ")
            .or_else(|| text.strip_prefix('-'))?;
        let (high, rest) = number(text)?;
        let steps = self.by_code(high)?.abs_diff(self.by_code(low)?);
        (steps > 2 && steps + 1 == self.len()).then_some(rest)
    }
}

/// The number that starts a text, and what follows it.
pub(super) fn number(text: &str) -> Option<(f64, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut rest = unsigned.trim_start_matches(is_digit);
    if rest.len() == unsigned.len() {
        return han_digit(text);
    }
    if let Some(fraction) = rest.strip_prefix('.')
        && fraction.starts_with(is_digit)
    {
        rest = fraction.trim_start_matches(is_digit);
    }
    let value = text[..text.len() - rest.len()].parse().ok()?;
    Some((value, without_counter(rest)))
}

/// These also start many words, so one counts only by itself.
fn han_digit(text: &str) -> Option<(f64, &str)> {
    let (value, rest) = (0_u8..)
        .zip(HAN_DIGITS.chars())
        .find_map(|(value, digit)| text.strip_prefix(digit).map(|rest| (value, rest)))?;
    (!rest.starts_with(char::is_alphanumeric)).then_some((value.into(), rest))
}

fn without_counter(text: &str) -> &str {
    COUNTERS
        .iter()
        .find_map(|counter| text.strip_prefix(counter))
        .unwrap_or(text)
}
