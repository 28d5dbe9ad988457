//! The studies, instruments, templates and summaries carried inside the binary.
//! They are files in the users' own formats.

use std::path::Path;

use crate::suggestion;

/// A commented study file to start from.
pub const BLANK_STUDY: &str = include_str!("../builtin/blank.toml");
/// The JSON Schema of a study file.
pub const STUDY_SCHEMA: &str = include_str!("../builtin/study.schema.json");
/// The JSON Schema of an instrument file.
pub const INSTRUMENT_SCHEMA: &str = include_str!("../builtin/instrument.schema.json");

macro_rules! files {
    ($folder:literal, $extension:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../builtin/", $folder, "/", $name, $extension)))),+]
    };
}

/// A kind of file that has built-ins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A study file.
    Study,
    /// A questionnaire.
    Instrument,
    /// The wording around a questionnaire.
    Template,
    /// Published means and standard deviations.
    Summary,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Study, Self::Instrument, Self::Template, Self::Summary];

    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Study => files!("studies", ".toml": "stigma-adults", "stigma-students"),
            Self::Instrument => files!("instruments", ".toml":
                "social-distance", "stereotypes", "help-seeking",
                "personal-stigma", "self-stigma", "perceived-stigma"),
            Self::Template => {
                files!("templates", ".txt": "estimate", "paraphrase", "role", "distribution")
            }
            Self::Summary => files!("summaries", ".toml": "gpt-4o-published", "hms-2022-23"),
        }
    }

    /// The names of this kind's built-ins.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.files().iter().map(|(name, _)| *name)
    }

    /// The file behind a built-in's name.
    pub fn text(self, name: &str) -> Option<&'static str> {
        let (_, text) = self
            .files()
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
        Some(text)
    }

    /// One line about a built-in: its title, its name or its opening.
    pub fn describe(self, name: &str) -> Option<String> {
        let text = self.text(name)?;
        if self == Self::Template {
            return text.lines().next().map(str::to_owned);
        }
        let table: toml::Table = text.parse().ok()?;
        Some(
            table
                .get("title")
                .or(table.get("name"))?
                .as_str()?
                .to_owned(),
        )
    }

    /// What one file of this kind is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Study => "study",
            Self::Instrument => "instrument",
            Self::Template => "template",
            Self::Summary => "summary",
        }
    }

    pub(crate) fn not_found(self, name: &str, folder: &Path) -> String {
        let path = folder.join(name);
        let path = std::path::absolute(&path).unwrap_or(path);
        let remedy = if name.contains(['.', '/']) {
            "Check the path.".to_owned()
        } else {
            suggestion(name, self.names())
        };
        format!(
            "`{name}` is not a built-in {}, and there is no file {}. {remedy}",
            self.noun(),
            path.display()
        )
    }
}
