//! The claims in lists and prose.

use super::{Heading, Scanner, is_slot, tables};
use crate::reading::names::{self, Key};
use crate::reading::scale::{Scale, number};
use crate::reading::{Answer, Flaw, choice, excerpt};

/// What may stand between a key and its value, apart from a dash.
const KEY_MARKS: [char; 10] = [' ', '"', '\'', ':', '=', ')', ']', '>', ',', '→'];
/// Words that lead up to the next key, as in "2, and for q2".
const LINKS: [&str; 5] = [" for", " on", " and", " then", " while"];

impl<T: Answer> Scanner<'_, T> {
    pub(super) fn lines(&mut self, text: &str) {
        let lines: Vec<&str> = text
            .lines()
            .map(|line| without_bullet(line, self.scale))
            .collect();
        let mut rest = lines.as_slice();
        while let [line, ..] = rest {
            let rows = rest.iter().take_while(|line| tables::is_row(line)).count();
            let length = if rows > 0 {
                self.table(&rest[..rows]);
                rows
            } else if self.starts_with_option_list(rest) {
                self.transcript.has_option_list = true;
                self.scale.len()
            } else if let Some(length) = self.answer_over_lines(rest) {
                length
            } else {
                self.line(line);
                1
            };
            rest = &rest[length..];
        }
    }

    /// Whether the lines name every option in turn, upward or downward.
    fn starts_with_option_list(&self, lines: &[&str]) -> bool {
        let Some(lines) = lines.get(..self.scale.len()) else {
            return false;
        };
        let is_option = |(option, line): (usize, &&str)| self.scale.exactly(line) == Some(option);
        lines.len() > 1
            && (lines.iter().enumerate().all(is_option)
                || lines.iter().rev().enumerate().all(is_option))
    }

    /// Reads shares that are listed one to a line; returns how many lines they take.
    fn answer_over_lines(&mut self, lines: &[&str]) -> Option<usize> {
        let item = self.item_in_hand()?;
        let length = lines
            .iter()
            .take_while(|line| T::continues(line, self.scale))
            .count();
        let text = lines[..length].join(", ");
        let attempt = T::in_text(&text, self.scale)?;
        self.claim(item, attempt);
        self.reason(&text);
        Some(length)
    }

    /// The item that an answer without a key belongs to.
    fn item_in_hand(&self) -> Option<usize> {
        if self.items == 1 {
            Some(1)
        } else {
            self.heading.map(|heading| heading.item)
        }
    }

    fn line(&mut self, line: &str) {
        if !line.contains(char::is_alphanumeric) || line == "json" {
            return;
        }
        if self.is_legend(line) {
            self.transcript.has_option_list = true;
            return self.reason(line);
        }
        let keys = names::keys(line);
        match numbered(line) {
            // In "1. q1: 2", the key says which item it is.
            Some(entry)
                if keys
                    .first()
                    .is_none_or(|key| line[..key.span.start].contains(char::is_alphabetic)) =>
            {
                self.numbered_line(line, &entry);
            }
            _ if keys.is_empty() => self.plain_line(line),
            _ => self.keyed_line(line, &keys),
        }
    }

    /// Whether a line is like "1 = Never, 5 = Always".
    fn is_legend(&self, line: &str) -> bool {
        let defines = |text: &&str| {
            let named = self.scale.leading(text);
            text.contains('=') && named.is_some_and(|named| named.has_code && named.has_label)
        };
        line.split([',', ';']).take_while(defines).nth(1).is_some()
    }

    fn numbered_line(&mut self, line: &str, entry: &Numbered) {
        if entry.item == 1
            && let Some(values) = self.list_in_one_line(entry)
        {
            for (item, value) in (1..).zip(values) {
                let attempt = T::in_text(value, self.scale).unwrap_or_else(|| Err(T::flaw(value)));
                self.claim_numbered(item, attempt, value);
            }
            return;
        }
        // Under "q1. Parks are safe", "4. Agree" is the option and not the fourth item.
        let is_awaited = self
            .heading
            .is_some_and(|heading| heading.has_key && !heading.is_answered);
        let names_option = self
            .scale
            .leading(line)
            .is_some_and(|named| named.has_label);
        let is_only_answer = self.items == 1
            && (self.scale.label(entry.value).is_some() || (entry.item != 1 && self.is_at_start()));
        if ((is_awaited && names_option) || is_only_answer)
            && let Some(item) = self.item_in_hand()
            && let Some(attempt) = T::in_text(line, self.scale)
        {
            self.claim(item, attempt);
            return self.reason(line);
        }
        self.heading = Some(Heading {
            item: entry.item,
            has_key: false,
            is_answered: false,
        });
        match T::in_text(entry.value, self.scale) {
            Some(attempt) => {
                self.claim_numbered(entry.item, attempt, entry.value);
                self.note_gloss(entry.value, false);
            }
            None if entry.item > self.items => self.heading = None,
            None => {}
        }
        self.reason(entry.value);
    }

    /// The values of "1. 2, 2. 4, 3. 1", if each is an option and nothing else.
    fn list_in_one_line<'t>(&self, first: &Numbered<'t>) -> Option<Vec<&'t str>> {
        let mut values = Vec::new();
        let mut rest = first.value;
        for item in 2..=self.items {
            let (value, after) = rest.split_once(&format!(" {item}{} ", first.mark))?;
            values.push(value);
            rest = after;
        }
        values.push(rest);
        let are_options = values
            .iter()
            .all(|value| self.scale.exactly(value).is_some());
        (self.items > 1 && are_options).then_some(values)
    }

    fn is_at_start(&self) -> bool {
        self.transcript.remarks.is_empty() && self.transcript.reasons.is_empty()
    }

    fn keyed_line(&mut self, line: &str, keys: &[Key]) {
        let lead = &line[..keys[0].span.start];
        if lead.contains(char::is_alphabetic) {
            self.remark(lead);
        }
        if self.answers_before_keys(line, keys) {
            return self.remark(&line[keys[keys.len() - 1].span.end..]);
        }
        let is_prose = keys.len() > 1 || lead.contains(char::is_alphabetic);
        for (index, key) in keys.iter().enumerate() {
            let next = keys.get(index + 1);
            let end = next.map_or(line.len(), |next| next.span.start);
            let mut value = after_key_marks(&line[key.span.end..end], self.scale);
            if next.is_some() {
                value = without_links(value);
            }
            self.heading = Some(Heading {
                item: key.item,
                has_key: true,
                is_answered: false,
            });
            let claims = self.transcript.claims.len();
            self.keyed_value(key.item, value);
            // As in "If she were older, q2 might be 2".
            let is_hypothetical = lead.starts_with("if ")
                && ["might ", "could ", "may "]
                    .iter()
                    .any(|verb| value.starts_with(verb));
            let is_entry = !is_prose
                && !line[key.span.end..end]
                    .trim_start()
                    .starts_with(char::is_alphabetic);
            if self.transcript.claims.len() > claims && (is_entry || is_hypothetical) {
                self.note_gloss(value, is_hypothetical);
            }
            match value.split_once(". ") {
                Some((reason, remark)) if is_prose => {
                    self.reason(reason);
                    self.remark(remark);
                }
                _ => self.reason(value),
            }
        }
    }

    fn keyed_value(&mut self, item: usize, value: &str) {
        if is_slot(value) {
            self.heading = None;
        } else if let Some(attempt) = T::in_text(value, self.scale) {
            self.claim(item, attempt);
        } else {
            self.check_afterthought(item, value);
        }
    }

    /// Words about an item that is already answered may change the answer.
    fn check_afterthought(&mut self, item: usize, words: &str) {
        if let Some(&Some(option)) = self.latest.get(item)
            && choice::names_another(words, option, self.scale)
        {
            self.claim(item, Err(Flaw::SeveralOptions(excerpt(words))));
        }
    }

    /// Reads "2 for q1, 4 for q2 and 1 for q3", if the whole line has that form.
    fn answers_before_keys(&mut self, line: &str, keys: &[Key]) -> bool {
        let mut values = Vec::new();
        let mut from = 0;
        for key in keys {
            let Some(before) = line[from..key.span.start].strip_suffix(" for ") else {
                return false;
            };
            let before = before.trim_start_matches([',', ' ']);
            let before = before.strip_prefix("and ").unwrap_or(before);
            let Some(attempt) = T::in_text(before, self.scale) else {
                return false;
            };
            values.push(attempt);
            from = key.span.end;
        }
        for (key, attempt) in keys.iter().zip(values) {
            self.claim(key.item, attempt);
        }
        true
    }

    fn plain_line(&mut self, line: &str) {
        let field = line.split_once(':');
        let Some(item) = self.item_in_hand() else {
            return self.remark(line);
        };
        if let Some((name, value)) = field
            && names::is_other(name)
            && self.heading.is_some()
        {
            // "Example:" may head what follows.
            return if value.is_empty() {
                self.remark(line)
            } else {
                self.reason(value)
            };
        }
        if let Some((name, value)) = field
            && names::is_answer(name)
            && let Some(attempt) = T::in_text(value, self.scale)
        {
            self.remark(&line[..=name.len()]);
            self.claim(item, attempt);
            return self.words_beside_answer(value);
        }
        let is_awaited = self.heading.is_none_or(|heading| !heading.is_answered);
        let starts_with_answer = choice::at_start(line, self.scale).is_some();
        let is_answer = self.scale.exactly(line).is_some() || (is_awaited && starts_with_answer);
        if is_answer && let Some(attempt) = T::in_text(line, self.scale) {
            self.claim(item, attempt);
            return self.words_beside_answer(line);
        }
        if self.items == 1 {
            self.only_item_in_prose(line);
            return;
        }
        if choice::starts_with_alternative(line) {
            self.check_afterthought(item, line);
        }
        self.remark(line);
    }

    /// Reads "I can't be sure, but my best estimate is 4."
    fn only_item_in_prose(&mut self, line: &str) {
        let comma = if line.starts_with("on a scale") {
            ", "
        } else {
            ", but "
        };
        let clause = [comma, ". ", "; "]
            .into_iter()
            .filter_map(|mark| line.rfind(mark).map(|at| at + mark.len()));
        let (lead, clause) = line.split_at(clause.max().unwrap_or(0));
        if !lead.is_empty()
            && choice::at_start(clause, self.scale).is_some()
            && !self.scale.has_other_code(lead, None)
            && let Some(attempt) = T::in_text(clause, self.scale)
        {
            self.remark(line);
            return self.claim(1, attempt);
        }
        let claims = self.transcript.claims.len();
        self.check_afterthought(1, line);
        if self.transcript.claims.len() > claims {
            self.note_gloss(line, false);
        }
        self.remark(line);
    }

    /// With one item, what follows the answer is about the whole reply.
    fn words_beside_answer(&mut self, text: &str) {
        if self.items == 1 {
            self.remark(text)
        } else {
            self.reason(text)
        }
    }
}

/// A line of a numbered list.
struct Numbered<'a> {
    item: usize,
    /// What follows the number.
    mark: char,
    value: &'a str,
}

fn numbered(line: &str) -> Option<Numbered<'_>> {
    let line = line.trim_start_matches(['(', '[', '"']);
    let after = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let item = line[..line.len() - after.len()].parse().ok()?;
    // "2.5" is a number, and "2-3" a range.
    let is_decimal = after.starts_with('.') && after[1..].starts_with(|c: char| c.is_ascii_digit());
    let after = after.trim_start_matches([' ', '"']);
    let value = after
        .strip_prefix(['.', ')', ']', ':', '=', '→'])
        .or_else(|| after.strip_prefix("- "))?;
    let mark = after.chars().next()?;
    let value = value.trim();
    (!is_decimal && !value.is_empty()).then_some(Numbered { item, mark, value })
}

fn without_bullet<'t>(line: &'t str, scale: &Scale) -> &'t str {
    let line = line.trim().trim_start_matches(['#', '•', '→', ' ']);
    if scale.has_loose_sign(line) && numbered(&line[2..]).is_none() && !line.contains('%') {
        return line;
    }
    let bullets = ["- ", "+ ", "> "];
    bullets
        .iter()
        .find_map(|bullet| line.strip_prefix(bullet))
        .unwrap_or(line)
        .trim_start()
}

fn after_key_marks<'t>(text: &'t str, scale: &Scale) -> &'t str {
    // In "q1-2", the dash may be a minus sign or make a range of items.
    if text.starts_with('-') && number(text).is_some() {
        return "";
    }
    // In "q1.2", the 2 may number a part of the item.
    let text = match text.strip_prefix('.') {
        Some(rest) if number(rest).is_none() => rest,
        _ => text,
    };
    let value = text.trim_start_matches(KEY_MARKS);
    let marks = &text[..text.len() - value.len()];
    // In "q1: >3", the sign belongs to the value.
    if marks.ends_with(" >") {
        return text;
    }
    // After a colon, a dash is not needed to divide the key from its value.
    if marks.contains([':', '=']) && scale.has_loose_sign(value) {
        return value;
    }
    let dashes = ["- ", "-> "];
    dashes
        .iter()
        .find_map(|dash| value.strip_prefix(dash))
        .unwrap_or(value)
        .trim()
}

fn without_links(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches([' ', ',', ';', '"', '\'', '<', '|', '/']);
        match LINKS.iter().find_map(|link| text.strip_suffix(link)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}
