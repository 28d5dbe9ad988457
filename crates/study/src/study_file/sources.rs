//! The `[[models]]` and `[human]` tables.

use std::ops::Range;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::StudyFile;
use super::columns::{self, Criteria};
use crate::builtin::Kind;
use crate::document::{Document, Error, filled, repeated, within};
use crate::{
    HUMAN, LiveModel, Origin, Overlap, Overrides, Price, Provider, Rows, Source, Study, Summary,
};

const ASKING: [&str; 9] = [
    "base_url",
    "temperature",
    "version",
    "reasoning_effort",
    "max_tokens",
    "structured",
    "share_requests",
    "timeout",
    "price",
];
/// These would change a summary's figures if they applied. The other keys of a file may stand
/// beside a human summary, ready for `--human`.
const SELECTING: [&str; 5] = ["sheet", "weight", "strata", "cluster", "keep"];
const READING: [&str; 5] = ["missing", "overlap", "items", "answers", "groups"];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SourceEntry {
    id: Option<Spanned<String>>,
    file: Option<Spanned<String>>,
    summary: Option<Spanned<String>>,
    name: Option<Spanned<String>>,

    base_url: Option<Spanned<String>>,
    temperature: Option<Spanned<f64>>,
    version: Option<Spanned<String>>,
    reasoning_effort: Option<Spanned<String>>,
    max_tokens: Option<Spanned<u32>>,
    structured: Option<Spanned<bool>>,
    share_requests: Option<Spanned<bool>>,
    timeout: Option<Spanned<f64>>,
    price: Option<Spanned<Price>>,

    pub sheet: Option<Spanned<String>>,
    pub weight: Option<Spanned<String>>,
    pub strata: Option<Spanned<String>>,
    pub cluster: Option<Spanned<String>>,
    pub missing: Option<Spanned<toml::Value>>,
    pub keep: Option<Criteria>,
    pub overlap: Option<Spanned<Overlap>>,
    #[serde(default)]
    pub items: IndexMap<String, Spanned<Vec<String>>>,
    #[serde(default)]
    pub answers: IndexMap<String, Spanned<IndexMap<String, i32>>>,
    #[serde(default)]
    pub groups: IndexMap<String, Spanned<IndexMap<String, Criteria>>>,
}

/// `study` has its instruments and groups already.
pub(super) fn parse(
    document: &Document,
    file: &StudyFile,
    overrides: &Overrides,
    study: &Study,
) -> Result<Vec<Source>, Error> {
    let summary = |name| {
        Summary::parse(
            &document.follow(Kind::Summary, name)?,
            &study.instruments,
            &study.groups,
        )
        .map(Origin::Summary)
    };
    let rows = |entry: &SourceEntry, rows| {
        entry.refuse(document, &ASKING, "a file is not asked anything")?;
        columns::parse(document, entry, rows, &study.instruments, &study.dimensions)
            .map(Origin::File)
    };
    let path = |name: &Spanned<String>| {
        document.checked(name, |name| match document.path_of(name) {
            path if path.is_file() => Ok(Rows::Path(path)),
            path => Err(format!(
                "there is no file {}; a path starts at the study file's folder",
                path.display()
            )),
        })
    };

    let mut sources = Vec::new();
    for table in &file.models {
        let entry = table.get_ref();
        let (default_name, origin) = match (&entry.id, &entry.file, &entry.summary) {
            (Some(id), None, None) => (id, Origin::Live(entry.live(document, id)?)),
            (None, Some(name), None) => (name, rows(entry, path(name)?)?),
            (None, None, Some(name)) => {
                entry.refuse(
                    document,
                    &[&ASKING[..], &SELECTING, &READING].concat(),
                    "a summary's figures are fixed",
                )?;
                (name, summary(name)?)
            }
            _ => {
                return Err(document.error_at(
                    table.span(),
                    "give this model one of `id`, `file` and `summary`",
                ));
            }
        };
        let name =
            document.checked(
                entry.name.as_ref().unwrap_or(default_name),
                |name| match filled(name)? {
                    name if name.eq_ignore_ascii_case(HUMAN) => {
                        Err("`human` names the human data; choose another name".to_owned())
                    }
                    name => Ok(name),
                },
            )?;
        sources.push(Source { name, origin });
    }
    if !overrides.models.is_empty() || !overrides.functions.is_empty() {
        sources = replace_live(sources, &overrides.models)?;
    }
    for (place, (name, version)) in overrides.functions.iter().enumerate() {
        if version.trim().is_empty() || name.trim().is_empty() || name.eq_ignore_ascii_case(HUMAN) {
            return Err(Error(format!(
                "the function `{name}` needs a `version`, and a name other than `human`. Change the version whenever the function changes, or its old replies would be reused."
            )));
        }
        let model = LiveModel {
            version: Some(version.clone()),
            ..LiveModel::new(Provider::Function, name)
        };
        sources.insert(
            place,
            Source {
                name: name.clone(),
                origin: Origin::Live(model),
            },
        );
    }

    if file.human.is_some() || overrides.human.is_some() {
        let blank = SourceEntry::default();
        let entry = file.human.as_ref().unwrap_or(&blank);
        entry.refuse(
            document,
            &["id", "name"],
            "the human data is a `file` or a `summary`, and is named `human`",
        )?;
        let origin = match (&overrides.human, &entry.file, &entry.summary) {
            (Some(given), ..) => rows(entry, given.clone())?,
            (None, Some(name), None) => rows(entry, path(name)?)?,
            (None, None, Some(name)) => {
                entry.refuse(
                    document,
                    &[&ASKING[..], &SELECTING].concat(),
                    "a summary's figures are fixed",
                )?;
                summary(name)?
            }
            _ => {
                return Err(document
                    .error("give [human] either a `file` or a `summary`, or pass --human FILE"));
            }
        };
        sources.push(Source {
            name: HUMAN.to_owned(),
            origin,
        });
    }
    if let Some((_, name)) = repeated(sources.iter().map(|source| source.name.as_str())) {
        return Err(document.error(format!(
            "two models are named `{name}`; give each its own `name`"
        )));
    }
    if sources.is_empty() {
        return Err(document.error(
            "the study has no source; add a [[models]] table with an `id`, or pass --model",
        ));
    }
    Ok(sources)
}

/// A model that the file also has, by id or by name, keeps its settings and so its stored replies.
fn replace_live(sources: Vec<Source>, ids: &[String]) -> Result<Vec<Source>, Error> {
    let (live, others): (Vec<_>, Vec<_>) = sources
        .into_iter()
        .partition(|source| source.live().is_some());
    let mut chosen = Vec::new();
    for id in ids {
        let is_meant = |source: &&Source| {
            source.name == *id || source.live().is_some_and(|model| model.id() == *id)
        };
        let before = chosen.len();
        chosen.extend(live.iter().filter(is_meant).cloned());
        if chosen.len() == before {
            let model =
                LiveModel::from_id(id).map_err(|message| Error(format!("--model: {message}")))?;
            chosen.push(Source {
                name: id.trim().to_owned(),
                origin: Origin::Live(model),
            });
        }
    }
    chosen.extend(others);
    Ok(chosen)
}

impl SourceEntry {
    fn live(&self, document: &Document, id: &Spanned<String>) -> Result<LiveModel, Error> {
        self.refuse(
            document,
            &[SELECTING, READING].concat(),
            "it says how a file is read, and this model is asked",
        )?;
        let mut model = document.checked(id, |id| LiveModel::from_id(id))?;
        if model.provider == Provider::Local {
            let hosted_only = [
                "base_url",
                "reasoning_effort",
                "max_tokens",
                "share_requests",
                "timeout",
                "price",
            ];
            self.refuse(
                document,
                &hosted_only,
                "the embedded model runs here, and only ever gives an option's number",
            )?;
            let folder = document.path_of(&model.model);
            if folder.is_dir() {
                model.model = folder.to_string_lossy().into_owned();
            }
        }
        let price = |price: &Price| {
            let rates = [price.input, price.cached.unwrap_or(0.0), price.output];
            rates
                .iter()
                .try_for_each(|rate| within(0.0, 1e6)(rate).map(drop))
                .map(|()| *price)
        };
        Ok(LiveModel {
            base_url: document.optional(&self.base_url, filled)?,
            temperature: document.optional(&self.temperature, within(0.0, 2.0))?,
            version: document.optional(&self.version, filled)?,
            reasoning_effort: document.optional(&self.reasoning_effort, |effort| {
                filled(&effort.to_lowercase())
            })?,
            max_tokens: document.optional(&self.max_tokens, within(1, 1_000_000))?,
            structured: self
                .structured
                .as_ref()
                .is_some_and(|structured| *structured.get_ref()),
            share_requests: self.share_requests.as_ref().map(|share| *share.get_ref()),
            timeout: document.optional(&self.timeout, within(0.1, 86_400.0))?,
            price: document.optional(&self.price, price)?,
            ..model
        })
    }

    /// A key that would have no effect is an error, never dropped in silence.
    fn refuse(&self, document: &Document, keys: &[&str], reason: &str) -> Result<(), Error> {
        macro_rules! spans {
            ($($key:ident)+; $($table:ident)+) => {
                [$((stringify!($key), self.$key.as_ref().map(Spanned::span)),)+
                 $((stringify!($table), self.$table.values().next().map(Spanned::span)),)+]
            };
        }
        let spans: [(&str, Option<Range<usize>>); _] = spans!(
            id name base_url temperature version reasoning_effort max_tokens structured share_requests timeout price
            sheet weight strata cluster missing keep overlap; items answers groups
        );
        match spans
            .into_iter()
            .find_map(|(key, span)| Some((key, span?)).filter(|_| keys.contains(&key)))
        {
            Some((key, span)) => Err(document.error_at(
                span,
                format!("`{key}` does not apply: {reason}. Remove it."),
            )),
            None => Ok(()),
        }
    }
}
