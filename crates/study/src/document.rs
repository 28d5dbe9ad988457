//! Reading a user's file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::builtin::Kind;

const MAX_BYTES: u64 = 4 << 20;

/// Bad input. The message names the file, the place and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// The text of a user's file or of a built-in.
pub(crate) struct Document {
    pub name: String,
    pub text: String,
    /// Where the paths inside it start.
    pub folder: PathBuf,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error(format!("cannot read {name}: {cause}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error(format!(
                "{name} is larger than 4 MiB, the limit for a study's text files; check that it is the file you meant"
            )));
        }
        let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
        let document = Self {
            name,
            // Line endings must not change a prompt, or stored replies would not be reused.
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
            folder: path.parent().unwrap_or(Path::new("")).to_owned(),
        };
        match document.text.find('\u{FFFD}').filter(|_| damaged) {
            Some(at) => {
                Err(document.error_at(at..at, "this is not UTF-8 text; save the file as UTF-8"))
            }
            None => Ok(document),
        }
    }

    pub fn builtin(kind: Kind, name: &str) -> Option<Self> {
        kind.text(name).map(|text| Self {
            name: format!("built-in {name}"),
            text: text.to_owned(),
            folder: PathBuf::new(),
        })
    }

    /// Opens what this document names: a built-in, or a file at a path from its folder.
    pub fn follow(&self, kind: Kind, name: &Spanned<String>) -> Result<Self, Error> {
        if let Some(builtin) = Self::builtin(kind, name.get_ref()) {
            return Ok(builtin);
        }
        if !self.path_of(name.get_ref()).exists() {
            return Err(self.error_at(name.span(), kind.not_found(name.get_ref(), &self.folder)));
        }
        match kind {
            Kind::Instrument | Kind::Template => self.prompt_file(name),
            Kind::Study | Kind::Summary => Self::read(&self.path_of(name.get_ref())),
        }
    }

    /// Opens a file whose text will be sent to a model. Study files get passed around, so one
    /// must not be able to send whatever else is on the disk.
    pub fn prompt_file(&self, name: &Spanned<String>) -> Result<Self, Error> {
        let path = self.path_of(name.get_ref());
        let real = |path: &Path| {
            path.canonicalize().map_err(|cause| {
                self.error_at(
                    name.span(),
                    format!("cannot read {}: {cause}", path.display()),
                )
            })
        };
        if !real(&path)?.starts_with(real(&self.folder.join("."))?) {
            return Err(self.error_at(
                name.span(),
                "a file whose text goes into a prompt must lie under the study file's folder; move it there",
            ));
        }
        Self::read(&path)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        toml::from_str(&self.text).map_err(|error| {
            let message = explain(error.message());
            match error.span().filter(|span| span.end > 0) {
                Some(span) => self.error_at(span, message),
                None => self.error(message),
            }
        })
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error(format!("{}: {message}", self.name))
    }

    pub fn error_at(&self, span: Range<usize>, message: impl Display) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(span.start)];
        let number = before.matches('\n').count() + 1;
        let line = self.text.lines().nth(number - 1).unwrap_or_default();
        let hint = if line.contains(['“', '”']) && !line.contains('"') {
            "\nUse straight quotes (\") around text, not curly ones."
        } else if line.contains('\u{a0}') {
            "\nThe line holds a no-break space, which looks like a space; type it again."
        } else {
            ""
        };
        let shown: String = line
            .chars()
            .take(200)
            .filter(|c| *c == '\t' || !c.is_control())
            .collect();
        Error(format!(
            "{}, line {number}: {message}\n  {number} | {shown}{hint}",
            self.name
        ))
    }

    /// Unwraps a value after `check` has found no fault in it.
    pub fn checked<T, U>(
        &self,
        value: &Spanned<T>,
        check: impl FnOnce(&T) -> Result<U, String>,
    ) -> Result<U, Error> {
        check(value.get_ref()).map_err(|message| self.error_at(value.span(), message))
    }

    /// [`Self::checked`] for a key that may be absent.
    pub fn optional<T, U>(
        &self,
        value: &Option<Spanned<T>>,
        check: impl FnOnce(&T) -> Result<U, String>,
    ) -> Result<Option<U>, Error> {
        value
            .as_ref()
            .map(|value| self.checked(value, check))
            .transpose()
    }
}

/// Puts serde's complaints in the terms of someone who edits a file.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let first = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        format!("unknown key `{first}`. {}", suggestion(first, quoted))
    } else if message.starts_with("unknown variant") {
        format!("unknown value `{first}`. {}", suggestion(first, quoted))
    } else if message.starts_with("missing field") {
        format!("the key `{first}` is missing; add it")
    } else {
        message
            .replace("a sequence", "a list in square brackets")
            .replace("expected u32", "expected a whole number, 0 or more")
            .replace("expected i64", "expected a whole number")
            .replace("expected f64", "expected a number")
    }
}

/// A sentence that offers the nearest of `known`, or lists them when none is near.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let typed = typed.to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((likeness, name)) if likeness > 0.8 => format!("Did you mean `{name}`?"),
        Some(_) if known.len() <= 30 => format!("Choose from: {}.", known.join(", ")),
        Some((_, name)) => format!("The nearest is `{name}`."),
        None => "None is known here.".to_owned(),
    }
}

/// Text that must say something, without its outer spaces.
pub(crate) fn filled(text: &impl AsRef<str>) -> Result<String, String> {
    match text.as_ref().trim() {
        "" => Err("this text is empty; fill it in".to_owned()),
        text => Ok(text.to_owned()),
    }
}

/// The first name that repeats an earlier one. Names match whatever their case.
pub(crate) fn repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<(usize, &'a str)> {
    let mut seen = std::collections::HashSet::new();
    names
        .into_iter()
        .enumerate()
        .find(|(_, name)| !seen.insert(name.to_lowercase()))
}

/// A check that a number lies within limits.
pub(crate) fn within<T: PartialOrd + Display + Copy>(
    low: T,
    high: T,
) -> impl Fn(&T) -> Result<T, String> {
    move |&value| {
        if (low..=high).contains(&value) {
            Ok(value)
        } else {
            Err(format!(
                "{value} is out of range; use a value from {low} to {high}"
            ))
        }
    }
}
