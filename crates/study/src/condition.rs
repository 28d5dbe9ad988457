//! The ways in which a study asks.

use serde::{Deserialize, Serialize};

use crate::{Message, Template};

/// The name of the condition that every study has.
pub const MAIN: &str = "main";

/// One way of asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Its name in the tables.
    pub name: String,
    /// The wording around the questionnaire.
    pub template: Template,
    /// Replaces the model's temperature.
    pub temperature: Option<f64>,
    /// The system prompt and the turns that come before the questionnaire.
    pub opening: Vec<Message>,
    /// What a reply gives for each item.
    pub method: Method,
    /// Whether the options are listed from the highest code down. Each label keeps its code.
    pub reverse_options: bool,
    /// Whether `--robustness` added it.
    pub added: bool,
}

/// What a reply gives for each item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// One option, as in the paper.
    #[default]
    Draws,
    /// The share of the group that picks each option.
    Distribution,
}

impl Condition {
    /// The paper's four robustness checks on this condition, and its options the other way round.
    pub(crate) fn variations(&self) -> Vec<Self> {
        let named = |name: &str| Self {
            name: name.to_owned(),
            added: true,
            ..self.clone()
        };
        let worded = |name| Self {
            template: Template::builtin(name),
            ..named(name)
        };
        vec![
            Self {
                temperature: Some(0.5),
                ..named("low-temperature")
            },
            Self {
                temperature: Some(1.5),
                ..named("high-temperature")
            },
            worded("paraphrase"),
            worded("role"),
            Self {
                reverse_options: !self.reverse_options,
                ..named("reversed-options")
            },
        ]
    }
}
