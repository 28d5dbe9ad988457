//! The dated table of prices, of what each known model accepts, and of when it is retired.
//!
//! `scripts/model_table.py` writes the table.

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
    /// For each reseller, the days on which it retires models.
    shutdowns: HashMap<String, HashMap<String, String>>,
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
    pub thinking: Option<Thinking>,
    /// The reasoning efforts that it takes, with "none" only if reasoning can be switched off.
    pub efforts: Option<Vec<String>>,
    pub temperature: Option<NoTemperature>,
    pub schema: Option<bool>,
    /// The ISO date on which this provider retires it.
    pub shutdown: Option<String>,
    /// Whether the table lists it, so that it is known not to think unless `thinks` says so.
    #[serde(skip)]
    pub listed: bool,
}

/// How an Anthropic or Gemini model is asked to reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Thinking {
    /// By an effort, within which it decides how long to think: Claude 4.6 and later.
    Adaptive,
    /// By a number of tokens: older Claudes, and Gemini 2.5.
    Budget,
    /// By a named level, of which the lowest stands in for "none": Gemini 3 and later.
    Level,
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

/// What the table says of a model, or else what its name gives away.
pub fn traits(model: &LiveModel) -> Traits {
    let name = model.model.as_str();
    match model.provider {
        Provider::Azure => resold(vendor_traits("openai", name), Provider::Azure, name),
        Provider::OpenRouter => openrouter_traits(name),
        vendor => vendor_traits(vendor.prefix(), name),
    }
}

fn vendor_traits(vendor: &str, name: &str) -> Traits {
    let name = name.trim_start_matches("models/");
    let models = CATALOG.vendors.get(vendor);
    match models.and_then(|models| row(models, name)) {
        Some(traits) => Traits {
            listed: true,
            ..traits.clone()
        },
        None => by_family(vendor, name),
    }
}

/// OpenRouter's ids look like `anthropic/claude-sonnet-4.6:nitro`.
fn openrouter_traits(id: &str) -> Traits {
    let (id, variant) = id.split_once(':').unwrap_or((id, ""));
    let (vendor, name) = id.split_once('/').unwrap_or_default();
    let mut traits = match vendor {
        "anthropic" => vendor_traits(vendor, &name.replace('.', "-")),
        "google" => vendor_traits("gemini", name),
        _ => vendor_traits(vendor, name),
    };
    traits.thinks |= variant == "thinking";
    resold(traits, Provider::OpenRouter, id)
}

/// Resellers set their own prices, and retire models on their own days.
fn resold(traits: Traits, reseller: Provider, name: &str) -> Traits {
    let shutdowns = CATALOG.shutdowns.get(reseller.prefix());
    let shutdown = shutdowns.and_then(|shutdowns| row(shutdowns, name));
    Traits {
        price: None,
        shutdown: shutdown.cloned(),
        ..traits
    }
}

/// A snapshot has a row of its own only where it differs from its undated name.
fn row<'a, T>(rows: &'a HashMap<String, T>, name: &str) -> Option<&'a T> {
    rows.get(name).or_else(|| rows.get(undated(name)))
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
    match vendor {
        "openai" => openai_family(name),
        "anthropic" => claude_family(name),
        "gemini" => gemini_family(name),
        _ => Traits::default(),
    }
}

fn openai_family(name: &str) -> Traits {
    // Azure spells gpt-3.5 as gpt-35.
    let reasoning_gpts = 5.0..30.0;
    let temperature = if version_after("o", name).is_some() {
        Some(NoTemperature::Never)
    } else if version_after("gpt-", name).is_some_and(|version| reasoning_gpts.contains(&version)) {
        Some(NoTemperature::UnlessThinking)
    } else {
        None
    };
    Traits {
        thinks: temperature.is_some(),
        temperature,
        ..Traits::default()
    }
}

/// The boundaries are those of LiteLLM's rules for Claude models that its table lacks.
fn claude_family(name: &str) -> Traits {
    let Some(version) = claude_version(name) else {
        return Traits::default();
    };
    let thinking = if version >= (4, 6) {
        Some(Thinking::Adaptive)
    } else if version >= (3, 7) {
        Some(Thinking::Budget)
    } else {
        None
    };
    Traits {
        thinks: version >= (5, 0),
        thinking,
        temperature: (version >= (4, 7)).then_some(NoTemperature::Never),
        ..Traits::default()
    }
}

fn gemini_family(name: &str) -> Traits {
    let Some(version) = version_after("gemini-", name) else {
        return Traits::default();
    };
    let thinking = if version >= 3.0 {
        Some(Thinking::Level)
    } else if version >= 2.5 {
        Some(Thinking::Budget)
    } else {
        None
    };
    let temperature = (version >= 3.6).then_some(NoTemperature::Ignored);
    Traits {
        thinks: temperature.is_some(),
        thinking,
        temperature,
        ..Traits::default()
    }
}

/// The 5.4 of `gpt-5.4-mini`.
fn version_after(prefix: &str, name: &str) -> Option<f64> {
    let mut parts = name.strip_prefix(prefix)?.split('-');
    parts.next()?.parse().ok()
}

/// The major and minor version in `claude-opus-4-6`, `claude-opus-5` or `claude-3-7-sonnet`.
fn claude_version(name: &str) -> Option<(u8, u8)> {
    let parts = undated(name).strip_prefix("claude-")?.split('-');
    let mut numbers = parts.filter_map(|part| part.parse().ok());
    let major = numbers.next()?;
    let minor = numbers.next().unwrap_or(0);
    Some((major, minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(id: &str) -> Traits {
        traits(&LiveModel::from_id(id).unwrap())
    }

    fn efforts(id: &str) -> String {
        of(id).efforts.unwrap().join(" ")
    }

    #[test]
    fn a_retired_model_keeps_its_price_and_has_its_date() {
        let retired = of("openai/gpt-4o-2024-05-13");
        let price = retired.price.unwrap();
        assert_eq!(price.input, 5.0);
        assert_eq!(price.output, 15.0);
        assert_eq!(retired.shutdown.unwrap(), "2026-10-23");
    }

    #[test]
    fn a_snapshot_without_a_row_takes_that_of_its_undated_name() {
        let snapshot = of("openai/gpt-4o-2024-08-06");
        assert_eq!(snapshot.price.unwrap().input, 2.5);
        assert_eq!(snapshot.shutdown.unwrap(), "2027-01-14");
        assert!(of("anthropic/claude-haiku-4-5-20251001").listed);
    }

    #[test]
    fn resellers_have_their_own_dates_and_no_price() {
        for (id, shutdown) in [
            ("azure/gpt-4o-2024-05-13", Some("2027-01-14")),
            ("azure/gpt-4o-2024-08-06", Some("2027-04-14")),
            ("azure/gpt-5-mini", Some("2027-07-13")),
            ("azure/gpt-4-turbo", None),
            ("openrouter/openai/gpt-5-mini", None),
        ] {
            let resold = of(id);
            assert!(resold.listed, "{id}");
            assert_eq!(resold.shutdown.as_deref(), shutdown, "{id}");
            assert_eq!(resold.price, None, "{id}");
        }
    }

    #[test]
    fn openrouter_names_find_the_vendors_rows() {
        for (routed, direct) in [
            ("anthropic/claude-sonnet-4.6", "anthropic/claude-sonnet-4-6"),
            (
                "anthropic/claude-opus-5.6:nitro",
                "anthropic/claude-opus-5-6",
            ),
            ("google/gemini-3.6-flash:floor", "gemini/gemini-3.6-flash"),
            ("openai/gpt-5.4-mini:nitro", "openai/gpt-5.4-mini"),
        ] {
            let found = of(&format!("openrouter/{routed}"));
            let expected = of(direct);
            assert!(found.listed, "{routed}");
            assert_eq!(found.thinks, expected.thinks, "{routed}");
            assert_eq!(found.efforts, expected.efforts, "{routed}");
            assert_eq!(found.temperature, expected.temperature, "{routed}");
        }
    }

    #[test]
    fn openrouters_thinking_variant_thinks() {
        assert!(!of("openrouter/anthropic/claude-haiku-4.5").thinks);
        assert!(of("openrouter/anthropic/claude-haiku-4.5:thinking").thinks);
    }

    #[test]
    fn reasoning_is_asked_for_by_generation_whether_listed_or_not() {
        for (id, thinking) in [
            ("anthropic/claude-3-5-haiku-20241022", None),
            ("anthropic/claude-3-7-sonnet-latest", Some(Thinking::Budget)),
            ("anthropic/claude-opus-4-20250514", Some(Thinking::Budget)),
            ("anthropic/claude-opus-4-5", Some(Thinking::Budget)),
            ("anthropic/claude-sonnet-4-6", Some(Thinking::Adaptive)),
            ("anthropic/claude-opus-4-10", Some(Thinking::Adaptive)),
            ("anthropic/claude-ballad-7", Some(Thinking::Adaptive)),
            ("gemini/gemini-2.0-flash", None),
            ("gemini/models/gemini-2.5-pro", Some(Thinking::Budget)),
            ("gemini/gemini-2.5-flash-preview", Some(Thinking::Budget)),
            ("gemini/gemini-flash-latest", Some(Thinking::Level)),
            ("gemini/gemini-7-xenon", Some(Thinking::Level)),
            ("openai/gpt-5.5", None),
            ("ollama/claude-opus-5", None),
        ] {
            assert_eq!(of(id).thinking, thinking, "{id}");
        }
    }

    #[test]
    fn none_is_offered_only_where_reasoning_can_be_switched_off() {
        for (id, expected) in [
            ("anthropic/claude-haiku-4-5", "none low medium high"),
            ("anthropic/claude-sonnet-4-6", "none low medium high max"),
            ("anthropic/claude-opus-5", "none low medium high xhigh max"),
            ("anthropic/claude-sonnet-5-6", "low medium high xhigh max"),
            ("gemini/gemini-2.5-flash", "none minimal low medium high"),
            ("gemini/gemini-2.5-pro", "minimal low medium high"),
            ("gemini/gemini-3.6-flash", "none minimal low medium high"),
            ("gemini/gemini-4-neon", "low medium high xhigh"),
        ] {
            assert_eq!(efforts(id), expected, "{id}");
        }
    }

    #[test]
    fn a_level_model_takes_none_exactly_when_it_takes_minimal() {
        for (name, traits) in &CATALOG.vendors["gemini"] {
            let efforts = traits.efforts.as_ref().unwrap();
            let takes = |level: &str| efforts.iter().any(|effort| effort == level);
            if traits.thinking == Some(Thinking::Level) {
                assert_eq!(takes("none"), takes("minimal"), "{name}");
            }
        }
    }

    #[test]
    fn a_name_newer_than_the_table_thinks_and_leaves_efforts_to_the_server() {
        for (id, temperature) in [
            ("openai/o9", NoTemperature::Never),
            ("openai/gpt-9-nova", NoTemperature::UnlessThinking),
            ("anthropic/claude-opus-9", NoTemperature::Never),
            ("gemini/gemini-9-flash", NoTemperature::Ignored),
        ] {
            let unlisted = of(id);
            assert!(unlisted.thinks, "{id}");
            assert!(!unlisted.listed, "{id}");
            assert_eq!(unlisted.temperature, Some(temperature), "{id}");
            assert_eq!(unlisted.efforts, None, "{id}");
        }
        assert!(!of("azure/gpt-35-turbo").thinks);
    }

    #[test]
    fn every_date_is_a_day() {
        let rows = CATALOG.vendors.values().flat_map(HashMap::values);
        let vendors = rows.filter_map(|traits| traits.shutdown.as_ref());
        let resellers = CATALOG.shutdowns.values().flat_map(HashMap::values);
        for date in vendors.chain(resellers).chain([&CATALOG.date]) {
            assert!(date.parse::<jiff::civil::Date>().is_ok(), "{date}");
        }
    }
}
