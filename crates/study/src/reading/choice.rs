//! Reading the one option that a text chooses.

use super::cues::{self, Kind};
use super::scale::{Named, Scale, number};
use super::{Answer, Attempt, Flaw, excerpt, json, names};

/// Words that may lead up to a code, as in "I'd probably say a 4".
const LEAD_INS: &[&str] = &[
    "i",
    "i'd",
    "i'll",
    "she",
    "she'd",
    "he",
    "he'd",
    "they",
    "they'd",
    "it",
    "it's",
    "would",
    "will",
    "should",
    "think",
    "probably",
    "likely",
    "most",
    "a",
    "an",
    "the",
    "my",
    "their",
    "best",
    "final",
    "go",
    "to",
    "give",
    "rate",
    "number",
    "so",
    "gets",
    "la",
    "die",
    "respuesta",
    "réponse",
    "antwort",
];
/// Words that may also lead up to a label. "They would agree" is a reason, and not a choice.
const VERBS: &[&str] = &[
    "say",
    "choose",
    "pick",
    "select",
    "answer",
    "estimate",
    "guess",
    "predict",
    "expect",
    "is",
    "be",
    "with",
    "option",
    "response",
    "es",
    "est",
    "ist",
    "答えは",
    "答案是",
];
/// Words that may join a reason to an answer.
const CONJUNCTIONS: &[&str] = &[
    "because", "since", "as", "given", "porque", "parce", "car", "weil", "perché",
];
/// Words that offer another option.
const ALTERNATIVES: &[&str] = &[
    "or", "maybe", "perhaps", "possibly", "actually", "rather", "mean", "meant", "wait", "o", "ou",
    "oder", "или",
];
/// Words that deny the option after them.
const NEGATIONS: &[&str] = &[
    "not", "no", "than", "of", "pas", "non", "não", "nicht", "не",
];
/// What may stand between an item's wording and its answer.
const DIVIDERS: [&str; 7] = [":", " - ", "→", "->", "=", "? ", ". "];
/// An item's wording has few dividers, and the limit keeps the time linear.
const MOST_DIVIDERS: usize = 6;

impl Answer for usize {
    fn in_text(text: &str, scale: &Scale) -> Option<Attempt<Self>> {
        if let Some(option) = scale.exactly(text) {
            return Some(Ok(option));
        }
        if scale.has_loose_sign(text) {
            return Some(Err(Self::flaw(text)));
        }
        at_start(text, scale).or_else(|| after_wording(text, scale))
    }

    fn in_entries(_: &[json::Entry], _: &Scale) -> Option<Attempt<Self>> {
        None
    }

    fn continues(_: &str, _: &Scale) -> bool {
        false
    }

    fn flaw(value: &str) -> Flaw {
        Flaw::NotAnOption(excerpt(value))
    }

    fn option(&self) -> Option<usize> {
        Some(*self)
    }

    fn is_noncommittal(&self, scale: &Scale) -> bool {
        // A scale of even length has two middle options.
        (2 * self + 1).abs_diff(scale.len()) <= 1
    }
}

/// Reads an option at the start of a text, before any reason.
pub(super) fn at_start(text: &str, scale: &Scale) -> Option<Attempt<usize>> {
    let named = after_lead_in(text, scale)?;
    let rest = named.rest.trim_start_matches([')', ']', '>', '"', '\'']);
    let reason = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let joint = rest[..rest.len() - reason.len()].trim();
    let word = first_word(reason);
    let is_range = ALTERNATIVES.contains(&word) || ["to", "and"].contains(&word);
    let goes_on = joint.is_empty() && !reason.is_empty() && !CONJUNCTIONS.contains(&word);
    // An item's wording may start so: "3 meals a day", "No one", "Never-ending".
    let is_wording =
        goes_on || rest.starts_with(['-', '\'']) && rest[1..].starts_with(char::is_alphabetic);
    let offers_another = is_range && scale.leading(&reason[word.len()..]).is_some();
    let has_both = named.has_code && named.has_label && rest.len() < named.rest.len();
    let other_label = scale
        .label(reason)
        .is_some_and(|label| label.option != named.option);
    if joint.starts_with('%') || (is_wording && !has_both && !offers_another && !other_label) {
        return None;
    }
    let Some(option) = named.option else {
        return Some(Err(usize::flaw(text)));
    };
    let is_count = !named.has_label && scale.is_unit(word);
    if is_count || joint.starts_with(['+', '?', '/', '~']) || starts_with_bare_number(reason) {
        return Some(Err(usize::flaw(text)));
    }
    if offers_another || other_label || names_another(reason, option, scale) {
        return Some(Err(Flaw::SeveralOptions(excerpt(text))));
    }
    Some(Ok(option))
}

fn starts_with_bare_number(text: &str) -> bool {
    number(text).is_some_and(|(_, rest)| !rest.trim_start().starts_with('%'))
}

fn after_lead_in<'t>(text: &'t str, scale: &Scale) -> Option<Named<'t>> {
    let mut rest = text;
    let mut takes_label = true;
    loop {
        if let Some(named) = scale.leading(rest) {
            return (takes_label || named.has_code).then_some(named);
        }
        rest = rest.trim_start();
        let word = first_word(rest);
        takes_label = VERBS.contains(&word);
        if !takes_label && !LEAD_INS.contains(&word) {
            return None;
        }
        rest = rest[word.len()..].trim_start_matches([' ', ':']);
    }
}

fn first_word(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphabetic() && c != '\'');
    &text[..end.unwrap_or(text.len())]
}

/// Whether a line carries on the one above with "or" or the like.
pub(super) fn starts_with_alternative(line: &str) -> bool {
    ALTERNATIVES.contains(&first_word(line.trim_start_matches('(')))
}

/// Whether the words about an answer put forward a different one.
pub(super) fn names_another(words: &str, option: usize, scale: &Scale) -> bool {
    if scale.has_other_code(words, Some(option)) {
        return true;
    }
    // "2 (somewhat agree)" is meant as a label, and that of another option.
    let is_short = words.split_whitespace().nth(2).is_none();
    let mut is_offered = is_short;
    let mut label_end = 0;
    let mut at = 0;
    for word in words.split(' ') {
        let start = words[at..]
            .strip_prefix(['(', '"', '\''])
            .unwrap_or(&words[at..]);
        if at >= label_end
            && let Some(label) = scale.label(start)
        {
            if is_offered && label.option != Some(option) {
                return true;
            }
            label_end = words.len() - label.rest.len();
        }
        is_offered = is_short || ALTERNATIVES.contains(&first_word(word));
        at += word.len() + 1;
    }
    false
}

/// Whether words that name several options only explain the choice of one: they name it first, or
/// in a first pair such as "3 or 4", and find no fault with it.
pub(super) fn explains(words: &str, option: usize, scale: &Scale) -> bool {
    let finds_fault = cues::find(words).iter().any(|cue| {
        use Kind::{Choose, Fault, Hesitate, Rethink, Retract, Revise};
        matches!(
            cue.kind,
            Choose | Fault | Hesitate | Rethink | Retract | Revise
        )
    });
    let mut rest = words;
    while let Some((word, after)) = rest.split_once(' ')
        && scale.leading(rest).is_none()
    {
        if NEGATIONS.contains(&word) && scale.leading(after).is_some() {
            return false;
        }
        // Marks are skipped here, or each would be read again for every space among them.
        rest = after.trim_start_matches([' ', '"', '\'', '(', '[']);
    }
    let Some(first) = scale.leading(rest) else {
        return false;
    };
    let second = [" or ", " to ", "-"]
        .iter()
        .find_map(|joint| scale.leading(first.rest.strip_prefix(joint)?));
    let is_chosen = |named: Named| named.option == Some(option);
    !finds_fault && (is_chosen(first) || second.is_some_and(is_chosen))
}

/// Reads "Parks are safe: 4" and "Parks are safe. Answer: 4, since…".
fn after_wording(text: &str, scale: &Scale) -> Option<Attempt<usize>> {
    let mut clause_start = 0;
    let mut has_number = false;
    let dividers = text.char_indices().filter_map(|(at, _)| {
        let divider = DIVIDERS
            .iter()
            .find(|divider| text[at..].starts_with(**divider))?;
        Some(at..at + divider.len())
    });
    for divider in dividers.take(MOST_DIVIDERS) {
        let name = text.get(clause_start..divider.start).unwrap_or("");
        let value = &text[divider.end..];
        clause_start = divider.end;
        if text[..divider.end].ends_with([':', '=']) && scale.has_loose_sign(value) {
            return Some(Err(usize::flaw(text)));
        }
        if names::is_answer(name) {
            return at_start(value, scale);
        }
        if names::is_other(name) {
            return None;
        }
        // After "between 2 - " or "men: 2, women: ", only a named answer can be trusted.
        has_number |= scale.has_other_code(name, None);
        if has_number {
            continue;
        }
        let has_code = scale.leading(value).is_some_and(|named| named.has_code);
        if (has_code || scale.exactly(value).is_some())
            && let Some(attempt) = at_start(value, scale)
        {
            let wording = &text[..divider.start];
            return Some(match attempt {
                Ok(option) if names_another(wording, option, scale) => {
                    Err(Flaw::SeveralOptions(excerpt(text)))
                }
                _ => attempt,
            });
        }
    }
    None
}
