//! One cell of a file, and how texts are compared.

use std::borrow::Cow;
use std::fmt;

use unicode_normalization::UnicodeNormalization;

/// One cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value<'a> {
    /// Empty, or a code that the file itself declares missing.
    #[default]
    Missing,
    /// A number.
    Number(f64),
    /// Text without its outer spaces. Every cell of a CSV file is text.
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        let is_padding = |c: char| c.is_whitespace() || c == '\0';
        match text.into() {
            // Nearly every cell of a survey is empty or has no padding.
            text if text.is_empty() => Self::Missing,
            text if text
                .bytes()
                .next()
                .into_iter()
                .chain(text.bytes().next_back())
                .all(|byte| byte.is_ascii_graphic()) =>
            {
                Self::Text(text)
            }
            text if text.chars().all(is_padding) => Self::Missing,
            Cow::Borrowed(text) => Self::Text(text.trim_matches(is_padding).into()),
            Cow::Owned(text) => Self::Text(text.trim_matches(is_padding).to_owned().into()),
        }
    }

    pub(crate) fn number(number: Option<f64>) -> Self {
        number
            .filter(|number| !number.is_nan())
            .map_or(Self::Missing, |number| Self::Number(number + 0.0))
    }

    /// The same value, owning its text.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Missing => Value::Missing,
            Self::Number(number) => Value::Number(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// The form in which names and labels are compared: without letter case, spare spaces, a final
/// period, and the differences between characters that look alike.
pub fn fold(text: &str) -> String {
    let plain = text
        .nfkc()
        .flat_map(char::to_lowercase)
        .filter_map(|c| match c {
            '‘' | '’' => Some('\''),
            '“' | '”' => Some('"'),
            '–' | '—' | '−' => Some('-'),
            '\u{200B}'..='\u{200F}' | '\u{FEFF}' | '\0' => None,
            c => Some(c),
        });
    let mut folded = plain
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if folded.len() > 1 && folded.ends_with('.') {
        folded.pop();
    }
    folded
}
