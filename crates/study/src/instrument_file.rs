//! The instrument file: its keys, and their validation.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use crate::builtin::Kind;
use crate::document::{Document, Error, filled, repeated, suggestion, within};
use crate::{AnswerOption, Instrument, Item, Scoring, Wording};

const MAX_ITEMS: usize = 200;
const MAX_OPTIONS: usize = 101;
const MAX_POINTS: f64 = 1e4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InstrumentFile {
    id: Option<Spanned<String>>,
    name: Option<Spanned<String>>,
    extends: Option<Spanned<String>>,
    question: Option<Spanned<String>>,
    options: Option<Spanned<IndexMap<String, String>>>,
    score: Option<Scoring>,
    recode: Option<Spanned<IndexMap<String, f64>>>,
    min_items: Option<Spanned<u32>>,
    credit: Option<String>,
    higher: Option<String>,
    #[serde(default)]
    items: Vec<ItemEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemEntry {
    id: Spanned<String>,
    text: Spanned<String>,
    reverse: Option<bool>,
    wording: Option<Wording>,
    #[serde(default)]
    stand_in: bool,
}

impl Instrument {
    /// The built-in instrument with this id.
    pub fn builtin(id: &str) -> Option<Self> {
        let document = Document::builtin(Kind::Instrument, id)?;
        Some(Self::parse(&document).expect("built-in instruments are valid"))
    }

    pub(crate) fn parse(document: &Document) -> Result<Self, Error> {
        let file: InstrumentFile = document.parse()?;
        let base = document.optional(&file.extends, |id| {
            Self::builtin(id).ok_or_else(|| {
                format!(
                    "`{id}` is not a built-in instrument. {}",
                    suggestion(id, Kind::Instrument.names())
                )
            })
        })?;
        let base = base.as_ref();
        let missing = |key: &str| {
            document.error(format!(
                "the key `{key}` is missing; add it above the first [[items]]"
            ))
        };
        let text = |value, inherited: Option<&String>| {
            Ok::<_, Error>(document.optional(value, filled)?.or(inherited.cloned()))
        };

        let id = text(&file.id, base.map(|base| &base.id))?.ok_or_else(|| missing("id"))?;
        let mut options = document
            .optional(&file.options, |labels| parse_options(labels, base))?
            .or_else(|| base.map(|base| base.options.clone()))
            .ok_or_else(|| missing("options"))?;
        document.optional(&file.recode, |points| recode(&mut options, points))?;
        let items = parse_items(document, &file.items, base)?;
        if let Some(item) = items
            .iter()
            .find(|item| item.reverse && !symmetric(&options))
        {
            return Err(document.error(format!(
                "item `{}` is reversed, but low + high − code is not an option for every code; number the options evenly and use `recode` for uneven points",
                item.id
            )));
        }
        let min_items = document.optional(&file.min_items, within(1, items.len() as u32))?;
        Ok(Self {
            name: text(&file.name, base.map(|base| &base.name))?.unwrap_or_else(|| id.clone()),
            id,
            question: text(&file.question, base.map(|base| &base.question))?
                .ok_or_else(|| missing("question"))?,
            options,
            min_items: min_items.map_or(items.len(), |count| count as usize),
            items,
            scoring: file
                .score
                .or(base.map(|base| base.scoring))
                .unwrap_or_default(),
            extends: base.map(|base| base.id.clone()),
            credit: file.credit.or_else(|| base?.credit.clone()),
            higher: file.higher.or_else(|| base?.higher.clone()),
        })
    }
}

fn parse_code(code: &str) -> Result<i32, String> {
    let parsed = code
        .trim()
        .parse::<i16>()
        .map(i32::from)
        .ok()
        .filter(|code| f64::from(*code).abs() <= MAX_POINTS);
    parsed.ok_or_else(|| format!("`{code}` is not an option code; use whole numbers up to {MAX_POINTS}, as in {{ 1 = \"Disagree\", 2 = \"Agree\" }}"))
}

fn parse_options(
    labels: &IndexMap<String, String>,
    base: Option<&Instrument>,
) -> Result<Vec<AnswerOption>, String> {
    if !(2..=MAX_OPTIONS).contains(&labels.len()) {
        return Err(format!("give from 2 to {MAX_OPTIONS} options"));
    }
    let mut options = Vec::new();
    for (code, label) in labels {
        let code = parse_code(code)?;
        options.push(AnswerOption {
            code,
            label: label.trim().to_owned(),
            points: code.into(),
        });
    }
    options.sort_by_key(|option| option.code);
    if let Some(pair) = options.windows(2).find(|pair| pair[0].code == pair[1].code) {
        return Err(format!("the code {} stands twice; keep one", pair[0].code));
    }
    // Scales often label only their ends.
    for option in options.iter_mut().filter(|option| option.label.is_empty()) {
        option.label = option.code.to_string();
    }
    if let Some((_, label)) = repeated(options.iter().map(|option| option.label.as_str())) {
        return Err(format!(
            "two options have the label `{label}`; make them differ"
        ));
    }
    // New labels for the same codes, such as a translation, keep the built-in's recoding.
    let code = |option: &AnswerOption| option.code;
    if let Some(base) =
        base.filter(|base| base.options.iter().map(code).eq(options.iter().map(code)))
    {
        for (option, inherited) in options.iter_mut().zip(&base.options) {
            option.points = inherited.points;
        }
    }
    Ok(options)
}

fn recode(options: &mut [AnswerOption], points: &IndexMap<String, f64>) -> Result<(), String> {
    let mut left: Vec<i32> = options.iter().map(|option| option.code).collect();
    for (code, points) in points {
        let code = parse_code(code)?;
        let option = options.iter_mut().find(|option| option.code == code);
        option
            .ok_or(format!("{code} is not one of the options; remove it"))?
            .points = within(-MAX_POINTS, MAX_POINTS)(points)?;
        left.retain(|other| *other != code);
    }
    if let Some(code) = left.first() {
        return Err(format!(
            "option {code} is not recoded; give every option its points"
        ));
    }
    if options
        .iter()
        .all(|option| (option.points - options[0].points).abs() < 1e-6)
    {
        return Err(
            "every option has the same points, so every score would be the same; make them differ"
                .to_owned(),
        );
    }
    Ok(())
}

fn symmetric(options: &[AnswerOption]) -> bool {
    let ends = options[0].code + options[options.len() - 1].code;
    options
        .iter()
        .zip(options.iter().rev())
        .all(|(a, b)| a.code + b.code == ends)
}

fn parse_items(
    document: &Document,
    entries: &[ItemEntry],
    base: Option<&Instrument>,
) -> Result<Vec<Item>, Error> {
    if entries.len() > MAX_ITEMS || (entries.is_empty() && base.is_none()) {
        return Err(document.error(format!(
            "give from 1 to {MAX_ITEMS} [[items]], each with an `id` and a `text`"
        )));
    }
    if let Some((at, id)) = repeated(entries.iter().map(|entry| entry.id.get_ref().trim())) {
        return Err(document.error_at(
            entries[at].id.span(),
            format!("two items have the id `{id}`; rename one"),
        ));
    }
    let mut items = base.map(|base| base.items.clone()).unwrap_or_default();
    for entry in entries {
        let mut item = Item {
            id: document.checked(&entry.id, filled)?,
            text: document.checked(&entry.text, filled)?,
            reverse: entry.reverse.unwrap_or(false),
            wording: entry.wording,
            stand_in: entry.stand_in,
        };
        let Some(base) = base else {
            items.push(item);
            continue;
        };
        let Some(old) = items
            .iter_mut()
            .find(|old| old.id.eq_ignore_ascii_case(&item.id))
        else {
            let hint = suggestion(&item.id, base.items.iter().map(|item| item.id.as_str()));
            return Err(document.error_at(
                entry.id.span(),
                format!("`{}` has no item `{}`. {hint}", base.id, item.id),
            ));
        };
        item.id.clone_from(&old.id);
        item.reverse = entry.reverse.unwrap_or(old.reverse);
        *old = item;
    }
    Ok(items)
}
