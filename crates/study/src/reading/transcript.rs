//! Sorting a reply into its claims about items and the words around them.

mod lines;
mod objects;
mod tables;

use super::scale::Scale;
use super::{Answer, Attempt, choice, json};

/// How often a string that holds a reply is opened.
const DEEPEST_STRING: usize = 2;

/// One place where a reply answers an item.
pub(super) struct Claim<T> {
    /// Counted from 1.
    pub item: usize,
    pub answer: Attempt<T>,
    /// How much of the remarks came before it.
    pub at: usize,
    /// Whether it reads like a line of the option list: a bare number, then a label.
    pub is_numbered_label: bool,
    pub source: Source,
}

/// Where a claim was found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Object,
    Prose,
    /// Prose that names other options only to explain the one already given.
    Gloss,
}

pub(super) struct Transcript<T> {
    pub claims: Vec<Claim<T>>,
    /// What the model says about the reply as a whole.
    pub remarks: String,
    /// What it says beside one item: a reason, perhaps in a role, or the item's wording.
    pub reasons: String,
    pub has_object: bool,
    pub has_option_list: bool,
    /// Whether a field of an object reports an error.
    pub has_error: bool,
}

/// The item that the lines below may answer.
#[derive(Clone, Copy)]
struct Heading {
    item: usize,
    /// Whether it is written `q2`, and not `2.`.
    has_key: bool,
    is_answered: bool,
}

struct Scanner<'a, T> {
    scale: &'a Scale<'a>,
    items: usize,
    transcript: Transcript<T>,
    heading: Option<Heading>,
    /// The latest option that was claimed for each item.
    latest: Vec<Option<usize>>,
    string_depth: usize,
    source: Source,
}

impl<T: Answer> Transcript<T> {
    /// Reads folded text.
    pub fn of(text: &str, scale: &Scale, items: usize) -> Self {
        let transcript = Self {
            claims: Vec::with_capacity(items),
            remarks: String::new(),
            reasons: String::new(),
            has_object: false,
            has_option_list: false,
            has_error: false,
        };
        let latest = vec![None; items + 1];
        let mut scanner = Scanner {
            scale,
            items,
            transcript,
            heading: None,
            latest,
            string_depth: 0,
            source: Source::Prose,
        };
        scanner.text(text);
        scanner.transcript
    }
}

impl<T: Answer> Scanner<'_, T> {
    /// What fails to parse as an object is read as lines.
    fn text(&mut self, text: &str) {
        let outer = std::mem::replace(&mut self.source, Source::Prose);
        let mut lines_start = 0;
        let mut from = 0;
        while let Some(offset) = text[from..].find('{') {
            let start = from + offset;
            let mut parser = json::Parser::new(&text[start..]);
            let object = parser.object(0);
            from = text.len() - parser.rest.len();
            self.transcript.has_object = true;
            if let Some(entries) = object {
                self.lines(&text[lines_start..start]);
                self.source = Source::Object;
                self.top_object(&entries);
                self.source = Source::Prose;
                parser
                    .comments
                    .iter()
                    .for_each(|comment| self.reason(comment));
                lines_start = from;
            }
        }
        self.lines(&text[lines_start..]);
        self.source = outer;
    }

    fn claim(&mut self, item: usize, answer: Attempt<T>) {
        if let (Some(latest), Ok(answer)) = (self.latest.get_mut(item), &answer) {
            *latest = answer.option();
        }
        if let Some(heading) = &mut self.heading {
            heading.is_answered |= heading.item == item;
        }
        let at = self.transcript.remarks.len();
        self.transcript.claims.push(Claim {
            item,
            answer,
            at,
            is_numbered_label: false,
            source: self.source,
        });
    }

    /// Marks the claim just made from these words as a gloss, if it is one.
    fn note_gloss(&mut self, words: &str, is_hypothetical: bool) {
        if let Some(claim) = self.transcript.claims.last_mut()
            && claim.source == Source::Prose
            && claim.answer.is_err()
            && let Some(&Some(option)) = self.latest.get(claim.item)
            && (is_hypothetical || choice::explains(words, option, self.scale))
        {
            claim.source = Source::Gloss;
        }
    }

    /// Claims the value of an item that is named by a bare number.
    fn claim_numbered(&mut self, item: usize, answer: Attempt<T>, value: &str) {
        self.claim(item, answer);
        if let Some(claim) = self.transcript.claims.last_mut() {
            claim.is_numbered_label = self
                .scale
                .leading(value)
                .is_some_and(|named| !named.has_code);
        }
    }

    fn remark(&mut self, text: &str) {
        self.transcript.remarks.extend([text, "\n"]);
    }

    fn reason(&mut self, text: &str) {
        if text.contains(char::is_alphabetic) {
            self.transcript.reasons.extend([text, "\n"]);
        }
    }
}

/// Whether a value is a slot of the prompt's example, repeated.
fn is_slot(value: &str) -> bool {
    let value = value.trim_start_matches([' ', '"', '\'']);
    value.starts_with("<number>") || value.starts_with("<percent>")
}
