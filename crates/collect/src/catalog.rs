//! The dated table of prices, and of what each known model accepts.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use study::{LiveModel, Price, Provider};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    toml::from_str(include_str!("../models.toml")).expect("the model table is valid")
});

#[derive(Deserialize)]
struct Catalog {
    date: String,
    #[serde(flatten)]
    vendors: HashMap<String, HashMap<String, Traits>>,
}

/// What is known about a model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Traits {
    pub price: Option<Price>,
    #[serde(default)]
    pub thinks: bool,
    pub efforts: Option<Vec<String>>,
    pub temperature: Option<NoTemperature>,
    pub schema: Option<bool>,
    /// Whether the table lists it, so that it is known not to think unless `thinks` says so.
    #[serde(skip)]
    pub listed: bool,
}

/// When a model takes no temperature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoTemperature {
    /// It always samples at 1.
    Never,
    /// It samples at 1 while it reasons.
    UnlessThinking,
    /// It accepts the field and does as it likes.
    Ignored,
}

/// The day on which the built-in prices were current.
pub fn price_date() -> &'static str {
    &CATALOG.date
}

pub fn traits(model: &LiveModel) -> Traits {
    let (vendor, name) = match model.provider {
        Provider::Azure => ("openai", model.model.as_str()),
        Provider::OpenRouter => model.model.split_once('/').unwrap_or_default(),
        other => (other.prefix(), model.model.as_str()),
    };
    let vendor = if vendor == "google" { "gemini" } else { vendor };
    let name = name.trim_start_matches("models/");
    let listed = CATALOG
        .vendors
        .get(vendor)
        .and_then(|models| models.get(name).or_else(|| models.get(undated(name))));
    let mut traits = listed.map_or_else(
        || by_family(vendor, name),
        |traits| Traits {
            listed: true,
            ..traits.clone()
        },
    );
    if vendor != model.provider.prefix() {
        // Resellers set their own prices.
        traits.price = None;
    }
    traits
}

/// The name without a suffix such as `-2024-08-06` or `-20251001`.
fn undated(name: &str) -> &str {
    let is_date = |date: &&str| {
        date.chars().all(|c| c.is_ascii_digit() || c == '-') && date.replace('-', "").len() == 6
    };
    name.split_once("-20")
        .filter(|(_, date)| is_date(date))
        .map_or(name, |(name, _)| name)
}

/// What a name that is newer than the table still gives away.
fn by_family(vendor: &str, name: &str) -> Traits {
    let version = |prefix: &str| {
        name.strip_prefix(prefix)?
            .split('-')
            .next()?
            .parse::<f64>()
            .ok()
    };
    let temperature = match vendor {
        "openai" if version("o").is_some() => Some(NoTemperature::Never),
        // Azure spells gpt-3.5 as gpt-35.
        "openai" if version("gpt-").is_some_and(|version| (5.0..30.0).contains(&version)) => {
            Some(NoTemperature::UnlessThinking)
        }
        "gemini" if version("gemini-").is_some_and(|version| version >= 3.6) => {
            Some(NoTemperature::Ignored)
        }
        _ => None,
    };
    Traits {
        thinks: temperature.is_some(),
        temperature,
        ..Traits::default()
    }
}
