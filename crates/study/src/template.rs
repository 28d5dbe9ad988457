//! The wording around a questionnaire, with `{name}` placeholders.

use serde::{Deserialize, Serialize};

use crate::Method;
use crate::builtin::Kind;
use crate::document::{Document, Error, suggestion};

const PLACEHOLDERS: [&str; 5] = ["question", "population", "options", "format", "items"];

/// A validated prompt template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// A built-in's name, or the path that the study file gave.
    pub name: String,
    /// Its text.
    pub text: String,
}

impl Template {
    pub(crate) fn builtin(name: &str) -> Self {
        let document = Document::builtin(Kind::Template, name).expect("the template is a built-in");
        Self::parse(name, &document).expect("built-in templates are valid")
    }

    /// Whether it is a built-in that asks for another kind of reply than `method`.
    pub fn contradicts(&self, method: Method) -> bool {
        Kind::Template.text(&self.name).is_some()
            && self.name.eq_ignore_ascii_case("distribution") != (method == Method::Distribution)
    }

    pub(crate) fn parse(name: &str, document: &Document) -> Result<Self, Error> {
        let text = document.text.trim();
        // A template may word the question itself, as a translation does.
        let known = if pieces(text)
            .iter()
            .any(|(_, name)| name.is_some_and(|name| name.to_lowercase().starts_with("quest")))
        {
            &PLACEHOLDERS[..]
        } else {
            &PLACEHOLDERS[1..]
        };
        check_placeholders(text, known).map_err(|message| document.error(message))?;
        Ok(Self {
            name: name.to_owned(),
            text: text.to_owned(),
        })
    }
}

/// Splits text into literal pieces, each with the name of the placeholder that follows it.
/// Braces around anything but a name, such as an example of JSON, are literal.
fn pieces(mut text: &str) -> Vec<(&str, Option<&str>)> {
    let mut pieces = Vec::new();
    let mut from = 0;
    while let Some(open) = text[from..].find('{').map(|at| at + from) {
        let inside = text[open + 1..]
            .split_once('}')
            .filter(|(name, _)| is_name(name.trim()));
        from = open + 1;
        if let Some((name, rest)) = inside {
            pieces.push((&text[..open], Some(name.trim())));
            (text, from) = (rest, 0);
        }
    }
    pieces.push((text, None));
    pieces
}

pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_- ".contains(c))
}

fn same(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_lowercase() == b.to_lowercase()
}

/// Checks that the text uses each of `known`, and no other placeholder.
pub(crate) fn check_placeholders(text: &str, known: &[&str]) -> Result<(), String> {
    let used: Vec<&str> = pieces(text)
        .into_iter()
        .filter_map(|(_, name)| name)
        .collect();
    if let Some(name) = used
        .iter()
        .find(|name| !known.iter().any(|known| same(known, name)))
    {
        return Err(format!(
            "unknown placeholder {{{name}}}. {}",
            suggestion(name, known.iter().copied())
        ));
    }
    match known
        .iter()
        .find(|known| !used.iter().any(|name| same(known, name)))
    {
        Some(name) => Err(format!(
            "the placeholder {{{name}}} is missing, so the model would never see it; add it"
        )),
        None => Ok(()),
    }
}

/// Fills placeholders in one pass, so that braces inside a value stay text.
pub(crate) fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let mut filled = String::with_capacity(2 * text.len());
    for (literal, name) in pieces(text) {
        filled.push_str(literal);
        if let Some((_, value)) =
            name.and_then(|name| values.iter().find(|(known, _)| same(known, name)))
        {
            filled.push_str(value);
        }
    }
    filled
}
