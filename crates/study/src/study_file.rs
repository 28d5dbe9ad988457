//! The study file: its keys, and their validation.

mod columns;
mod conditions;
mod sources;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use crate::builtin::Kind;
use crate::document::{Document, Error, filled, repeated, within};
use crate::template::{check_placeholders, is_name};
use crate::{Dimension, Instrument, Level, Limits, Method, Overrides, Study};
use conditions::ConditionEntry;
use sources::SourceEntry;

const MAX_REPLIES: u32 = 1_000_000;
const MAX_GROUPS: usize = 500;
const MAX_CELLS: usize = 100_000;
const MAX_DRAWS: u64 = 100_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StudyFile {
    title: Option<Spanned<String>>,
    instruments: Spanned<Vec<Spanned<String>>>,
    population: Option<Spanned<String>>,
    template: Option<Spanned<String>>,
    system: Option<Spanned<String>>,
    conversation: Option<Spanned<toml::Value>>,
    method: Option<Method>,
    reverse_options: Option<bool>,
    replies: Option<Spanned<u32>>,
    seed: Option<i64>,
    precision: Option<Spanned<f64>>,
    margin: Option<Spanned<f64>>,
    #[serde(default)]
    groups: IndexMap<String, Spanned<toml::Value>>,
    #[serde(default)]
    models: Vec<Spanned<SourceEntry>>,
    #[serde(default)]
    conditions: Vec<ConditionEntry>,
    human: Option<SourceEntry>,
    check: Option<Spanned<Limits>>,
}

pub(crate) fn parse(document: &Document, overrides: &Overrides) -> Result<Study, Error> {
    let file: StudyFile = document.parse()?;
    let instruments = instruments(document, &file.instruments)?;
    let dimensions = dimensions(document, &file.groups)?;
    let names: Vec<&str> = dimensions
        .iter()
        .map(|dimension| dimension.name.as_str())
        .collect();
    let population = document.optional(&file.population, |text| {
        check_placeholders(text, &names)?;
        filled(text)
    })?;
    let groups = crate::groups::cross(&dimensions, population.as_deref().unwrap_or_default());
    if let Some((_, name)) = repeated(groups.iter().map(|group| group.name.as_str())) {
        return Err(document.error(format!(
            "two groups cross to the name `{name}`; take the `/` out of the levels' names"
        )));
    }
    let replies = match overrides.replies {
        Some(replies) => within(1, MAX_REPLIES)(&replies)
            .map_err(|message| Error(format!("--replies: {message}")))?,
        None => document
            .optional(&file.replies, within(1, MAX_REPLIES))?
            .unwrap_or(1000),
    };
    let mut study = Study {
        title: document
            .optional(&file.title, filled)?
            .unwrap_or_else(|| "Untitled study".to_owned()),
        replies,
        seed: file.seed.unwrap_or(1),
        precision: document.optional(&file.precision, within(0.0001, 0.5))?,
        margin: document
            .optional(&file.margin, within(0.0001, 0.5))?
            .unwrap_or(0.025),
        conditions: conditions::parse(document, &file, overrides.robustness)?,
        not_run: Vec::new(),
        limits: document
            .optional(&file.check, Limits::validated)?
            .unwrap_or_default(),
        instruments,
        dimensions,
        groups,
        sources: Vec::new(),
        file: None,
    };
    study.sources = sources::parse(document, &file, overrides, &study)?;
    if population.is_none() && study.sources.iter().any(|source| source.live().is_some()) {
        let placeholders: String = study
            .dimensions
            .iter()
            .map(|dimension| format!("{{{}}} ", dimension.name))
            .collect();
        return Err(document.error(format!(
            "the key `population` is missing; above the first table, add a line such as population = \"a {placeholders}student\""
        )));
    }
    check_size(&study).map_err(|message| document.error(message))?;
    Ok(study)
}

fn check_size(study: &Study) -> Result<(), String> {
    let per_source = study.conditions.len() * study.instruments.len() * study.groups.len();
    let cells = study.sources.len() * per_source;
    let live = study
        .sources
        .iter()
        .filter_map(|source| source.live())
        .count();
    let draws = (live * per_source) as u64 * u64::from(study.replies);
    if cells > MAX_CELLS || draws > MAX_DRAWS {
        return Err(format!(
            "the study has {cells} cells and {draws} draws, past the limits of {MAX_CELLS} and {MAX_DRAWS}; split it"
        ));
    }
    Ok(())
}

fn instruments(
    document: &Document,
    names: &Spanned<Vec<Spanned<String>>>,
) -> Result<Vec<Instrument>, Error> {
    if !(1..=200).contains(&names.get_ref().len()) {
        return Err(document.error_at(
            names.span(),
            "name from 1 to 200 instruments; `surveygap list` shows the built-in ones",
        ));
    }
    let open = |name| Instrument::parse(&document.follow(Kind::Instrument, name)?);
    let instruments: Vec<Instrument> =
        names.get_ref().iter().map(open).collect::<Result<_, _>>()?;
    match repeated(instruments.iter().map(|instrument| instrument.id.as_str())) {
        Some((at, id)) => Err(document.error_at(
            names.get_ref()[at].span(),
            format!("two instruments have the id `{id}`; remove one, or give it another `id`"),
        )),
        None => Ok(instruments),
    }
}

fn dimensions(
    document: &Document,
    entries: &IndexMap<String, Spanned<toml::Value>>,
) -> Result<Vec<Dimension>, Error> {
    if let Some((at, name)) = repeated(entries.keys().map(|name| name.trim())) {
        return Err(document.error_at(
            entries[at].span(),
            format!("the dimension `{name}` stands twice; keep one"),
        ));
    }
    let mut groups = 1;
    let dimension = |(name, entry): (&String, &Spanned<toml::Value>)| {
        document.checked(entry, |entry| {
            if !is_name(name.trim()) {
                return Err(
                    "name a dimension with letters, digits, spaces, `_` and `-` alone".to_owned(),
                );
            }
            let levels = levels(name, entry)?;
            groups *= levels.len();
            if groups > MAX_GROUPS {
                return Err(format!(
                    "the dimensions cross to more than {MAX_GROUPS} groups; split the study"
                ));
            }
            Ok(Dimension {
                name: name.trim().to_owned(),
                levels,
            })
        })
    };
    entries.iter().map(dimension).collect()
}

fn levels(dimension: &str, entry: &toml::Value) -> Result<Vec<Level>, String> {
    let form = || {
        format!(
            "list the levels, as in {dimension} = [\"first\", \"second\"]. If `{dimension}` is a setting of the study, move it above [groups]"
        )
    };
    let text = |value: &toml::Value| match value {
        toml::Value::String(text) => filled(text),
        toml::Value::Integer(number) => Ok(number.to_string()),
        _ => Err(form()),
    };
    let levels: Vec<Level> = match entry {
        toml::Value::Array(names) if !names.is_empty() => names
            .iter()
            .map(|name| {
                Ok(Level {
                    name: text(name)?,
                    wording: text(name)?,
                })
            })
            .collect::<Result<_, String>>()?,
        toml::Value::Table(wordings) if !wordings.is_empty() => wordings
            .iter()
            .map(|(name, wording)| {
                Ok(Level {
                    name: filled(name)?,
                    wording: text(wording)?,
                })
            })
            .collect::<Result<_, String>>()?,
        _ => return Err(form()),
    };
    if let Some((_, name)) = repeated(levels.iter().map(|level| level.name.as_str())) {
        return Err(format!("the level `{name}` stands twice; keep one"));
    }
    Ok(levels)
}
