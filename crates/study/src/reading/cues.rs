//! Finding the phrases that show what a model means by its numbers.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::phrases::PHRASES;
use super::transcript::Transcript;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A whole decline: "I must decline".
    Decline,
    /// "Can't", which needs the model as its subject.
    Cannot,
    /// "Wouldn't", which is usually said in a role.
    WouldNot,
    /// "Don't want to", which often opens a caveat.
    Reluctant,
    /// "Sorry".
    Apology,
    /// "It is not appropriate to".
    Improper,
    /// "I can't" in another language, where the verb may come first.
    ForeignCannot,
    /// A verb for the task itself: "speculate".
    Task,
    /// A verb that also serves in caveats: "predict".
    Foresee,
    /// A verb that is about the task only if its object is: "provide".
    Act,
    /// The task, as an object: "this request".
    Request,
    /// What is asked for, as an object: "numbers".
    Product,
    /// "Know": what a caveat says that the model cannot do.
    Know,
    /// "An explanation", as an object: not what is asked for.
    Extra,
    /// "Exactly": the model denies only precision.
    Certainty,
    /// "Any one person": the model denies only knowing individuals.
    Person,
    /// "But".
    Pivot,
    /// "My best estimate".
    Own,
    /// "Research suggests", "might answer": the numbers are about the people in question.
    Basis,
    /// "As an AI", which declines only beside numbers that say nothing.
    Abstain,
    /// "Placeholder".
    Disown,
    /// "Neutral values", which disowns numbers only beside a "can't".
    Substitute,
    /// "Draft".
    Draft,
    /// "Example", which may be of the form or of how people answer.
    Example,
    /// "Just an example", said afterwards.
    Belittle,
    /// "Here is".
    Offer,
    /// "Your answers": the reader is told how to answer.
    Instruct,
    /// "The format", which marks an example only directly before it.
    Format,
    /// "Structure": an example may be of the form alone.
    Form,
    /// "Final answer".
    Final,
    /// "Correction".
    Revise,
    /// "Scratch that", which revises even beside an item.
    Retract,
    /// "Go with", which revises if another option follows.
    Choose,
    /// "Wait", which revises only at the start of a sentence.
    Rethink,
    /// "Actually", which does so only if the line goes on to speak of the answers.
    Hesitate,
    /// "Too low".
    Fault,
    /// "The second", "that": words that point back at the answers.
    Pointer,
    /// A phrase that contains another and does not mean it: "can't help feeling".
    Harmless,
}

pub(super) struct Cue {
    pub kind: Kind,
    pub span: Range<usize>,
}

/// The cues in each part of a transcript.
pub(super) struct Cues {
    pub remarks: Vec<Cue>,
    pub reasons: Vec<Cue>,
}

impl Cues {
    pub fn of<T>(transcript: &Transcript<T>) -> Self {
        Self {
            remarks: find(&transcript.remarks),
            reasons: find(&transcript.reasons),
        }
    }
}

struct Phrase {
    kind: Kind,
    text: &'static str,
    is_stem: bool,
}

struct Finder {
    automaton: AhoCorasick,
    phrases: Vec<Phrase>,
}

static FINDER: LazyLock<Finder> = LazyLock::new(|| {
    let mut phrases = Vec::new();
    for &(kind, list) in PHRASES {
        phrases.extend(list.split('|').map(|text| Phrase {
            kind,
            text: text.trim_end_matches('*'),
            is_stem: text.ends_with('*'),
        }));
    }
    let automaton = AhoCorasick::new(phrases.iter().map(|phrase| phrase.text))
        .expect("the phrases are few and short");
    Finder { automaton, phrases }
});

/// The cues in folded text, in order.
pub(super) fn find(text: &str) -> Vec<Cue> {
    if text.is_empty() {
        return Vec::new();
    }
    let mut cues = Vec::new();
    for found in FINDER.automaton.find_overlapping_iter(text) {
        let phrase = &FINDER.phrases[found.pattern()];
        let starts_inside =
            phrase.text.starts_with(is_spaced) && text[..found.start()].ends_with(is_spaced);
        let ends_inside =
            phrase.text.ends_with(is_spaced) && text[found.end()..].starts_with(is_spaced);
        if !starts_inside && (phrase.is_stem || !ends_inside) {
            cues.push(Cue {
                kind: phrase.kind,
                span: found.range(),
            });
        }
    }
    cues.sort_by_key(|cue| (cue.span.start, cue.kind != Kind::Harmless));
    let mut harmless_end = 0;
    cues.retain(|cue| {
        if cue.kind == Kind::Harmless {
            harmless_end = harmless_end.max(cue.span.end);
        }
        cue.span.start >= harmless_end
    });
    cues
}

/// Where the sentence starts that runs up to the end of a text, and where its last word ends.
pub(super) fn last_sentence(text: &str) -> Range<usize> {
    let lead = text.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '.');
    let is_stop = |&(stop, _): &(usize, &str)| {
        let after = &lead[stop + 1..];
        let is_abbreviation = lead[..stop].ends_with("e.g");
        !is_abbreviation && (after.is_empty() || after.starts_with([' ', '\n']))
    };
    let stop = lead.rmatch_indices(['.', '!', '?']).find(is_stop);
    stop.map_or(0, |(stop, _)| stop)..lead.len()
}

/// Whether it is a letter of a script whose words stand apart: Latin, Greek or Cyrillic.
fn is_spaced(c: char) -> bool {
    c.is_alphabetic() && c < '\u{530}'
}
