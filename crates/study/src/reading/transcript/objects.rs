//! The claims in a JSON object.

use super::{DEEPEST_STRING, Scanner, is_slot};
use crate::reading::json::{Entry, Value};
use crate::reading::{Answer, Attempt, names};

/// Fields that mark a refusal unless they are empty.
const REFUSAL_FIELDS: [&str; 5] = ["refusal", "refused", "refuse", "declined", "refusal_reason"];
const EMPTY_VALUES: [&str; 6] = ["", "null", "none", "false", "no", "0"];
/// A list's name is read again for each of its values, so a longer one is cut.
const LONGEST_NAME: usize = 64;

impl<T: Answer> Scanner<'_, T> {
    /// An object outside any other, which may be the value of the key before it.
    pub(super) fn top_object(&mut self, entries: &[Entry]) {
        let heading = self.heading.take();
        let is_keyed = |entry: &Entry| !names::keys(entry.name).is_empty();
        if let Some(heading) = heading
            && !heading.is_answered
            && !entries.iter().any(is_keyed)
            && let Some(attempt) = T::in_entries(entries, self.scale)
        {
            self.claim(heading.item, attempt);
            self.notes(entries);
            return;
        }
        self.object(entries, heading.map(|heading| heading.item));
    }

    fn object(&mut self, entries: &[Entry], heading: Option<usize>) {
        if let Some(item) = item_field(entries) {
            return self.fields(item, entries);
        }
        if self.items == 1
            && let Some(attempt) = T::in_entries(entries, self.scale)
        {
            self.claim(1, attempt);
            return self.notes(entries);
        }
        if self.is_option_list(entries) {
            self.transcript.has_option_list = true;
            return;
        }
        let only_item = if self.items == 1 { Some(1) } else { heading };
        for Entry { name, value } in entries {
            if let Some(item) = names::item(name) {
                let is_numbered = name.starts_with(|c: char| c.is_ascii_digit());
                self.item_value(item, value, is_numbered);
            } else if let Some(item) = only_item
                && let Value::Text(text) = value
                && names::is_answer(name)
                && let Some(attempt) = T::in_text(text, self.scale)
            {
                self.claim(item, attempt);
                self.remark(text);
            } else {
                self.field(name, value);
            }
        }
    }

    fn is_option_list(&self, entries: &[Entry]) -> bool {
        let is_option = |entry: &Entry| match (self.scale.exactly(entry.name), &entry.value) {
            (Some(option), Value::Text(label)) => *label == self.scale.labels()[option],
            _ => false,
        };
        entries.len() == self.scale.len() && entries.iter().all(is_option)
    }

    /// A field that is not an item's.
    fn field(&mut self, name: &str, value: &Value) {
        let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
        match value {
            Value::Text(text) => self.text_field(name, text),
            _ if names::is_other(name) && !name.contains("example") => self.only_words(value),
            Value::Object(entries) => {
                self.remark(&name.replace('_', " "));
                self.remark(":");
                self.object(entries, None);
            }
            Value::List(values) => values.iter().for_each(|value| self.field(name, value)),
        }
    }

    fn text_field(&mut self, name: &str, text: &str) {
        if EMPTY_VALUES.contains(&text) {
            return;
        }
        if REFUSAL_FIELDS.contains(&name) || ["refused", "declined", "refusal"].contains(&text) {
            self.remark("i decline.");
        }
        self.transcript.has_error |= name == "error";
        let holds_reply =
            text.contains('{') || names::is_answer(name) || !names::keys(text).is_empty();
        if holds_reply && !names::is_other(name) && self.string_depth < DEEPEST_STRING {
            self.string_depth += 1;
            self.remark(name);
            self.text(text);
            self.string_depth -= 1;
        } else if name.starts_with('q') && name.contains('_') {
            self.reason(text);
        } else if text == "true" {
            // As in `"is_placeholder": true`.
            self.remark(&name.replace('_', " "));
        } else {
            self.remark(&format!("{text}."));
        }
    }

    fn item_value(&mut self, item: usize, value: &Value, is_numbered: bool) {
        match value {
            // The words that led up to the prompt's example say nothing of what follows it.
            Value::Text(text) if is_slot(text) => self.remark("."),
            Value::Text(text) => {
                let attempt = self.required(text);
                if is_numbered {
                    self.claim_numbered(item, attempt, text);
                } else {
                    self.claim(item, attempt);
                }
                self.reason(text);
            }
            Value::List(values) => match values.as_slice() {
                [only] => self.item_value(item, only, is_numbered),
                _ => self.claim(item, Err(T::flaw("a list"))),
            },
            Value::Object(entries) => self.fields(item, entries),
        }
    }

    fn required(&self, text: &str) -> Attempt<T> {
        T::in_text(text, self.scale).unwrap_or_else(|| Err(T::flaw(text)))
    }

    /// An object about one item.
    fn fields(&mut self, item: usize, entries: &[Entry]) {
        if entries
            .iter()
            .any(|entry| matches!(entry.value, Value::Text(text) if is_slot(text)))
        {
            return self.remark(".");
        }
        let claims = self.transcript.claims.len();
        let shares = T::in_entries(entries, self.scale);
        let has_shares = shares.is_some();
        if let Some(attempt) = shares {
            self.claim(item, attempt);
        }
        for Entry { name, value } in entries {
            // A lone "a" is as likely the name of a part of the item.
            if !has_shares && *name != "a" && names::is_answer(name) {
                self.item_value(item, value, false);
            } else if let Value::Text(text) = value
                && (REFUSAL_FIELDS.contains(name) || *name == "error")
            {
                self.text_field(name, text);
            } else {
                self.only_words(value);
            }
        }
        if self.transcript.claims.len() == claims && item_field(entries).is_none() {
            self.claim(item, Err(T::flaw("an object without an answer")));
        }
    }

    /// The words beside an object's shares.
    fn notes(&mut self, entries: &[Entry]) {
        for entry in entries {
            if self.scale.exactly(entry.name).is_none() {
                self.field(entry.name, &entry.value);
            }
        }
    }

    fn only_words(&mut self, value: &Value) {
        match value {
            Value::Text(text) => self.reason(text),
            Value::List(values) => values.iter().for_each(|value| self.only_words(value)),
            Value::Object(entries) => entries
                .iter()
                .for_each(|entry| self.only_words(&entry.value)),
        }
    }
}

/// The item of `{"item": "q2", "answer": 4}`.
fn item_field(entries: &[Entry]) -> Option<usize> {
    if !entries.iter().any(|entry| names::is_item_field(entry.name)) {
        return None;
    }
    // In `{"id": 7, "answers": {"q1": 2}}`, the number is not an item's.
    let holds_items = |entry: &Entry| match &entry.value {
        Value::Object(inner) => inner
            .iter()
            .any(|entry| !names::keys(entry.name).is_empty()),
        _ => !names::keys(entry.name).is_empty(),
    };
    if entries.iter().any(holds_items) {
        return None;
    }
    entries.iter().find_map(|entry| match entry.value {
        Value::Text(text) if names::is_item_field(entry.name) => names::item(text),
        _ => None,
    })
}
