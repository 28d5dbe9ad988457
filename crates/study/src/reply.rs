//! A raw reply, the form that was asked for, and what came of it.

use serde::{Deserialize, Serialize};

use crate::{AnswerOption, Instrument, Method, reading};

/// What a model said, as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// Its text.
    pub text: String,
    /// How it ended, according to the provider.
    pub finish: Finish,
    /// The share of the embedded model's probability that fell on valid options, averaged over items.
    pub valid_share: Option<f64>,
}

/// How a reply ended, according to the provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// The model finished.
    Stop,
    /// It reached the token cap.
    Length,
    /// The provider marked it as a refusal.
    Refusal,
    /// A content filter blocked the prompt or the reply.
    Filter,
    /// The provider says that it is unusable.
    Malformed,
    /// The server cut it off because the model kept repeating itself.
    Looped,
    /// The provider filed all of its text as reasoning.
    OnlyReasoning,
}

/// What came of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// One valid option for every item.
    Answered,
    /// The model declined, in its own words or according to the provider.
    Refused,
    /// A content filter blocked it.
    Filtered,
    /// It was cut off, at the token cap or for repeating itself.
    Truncated,
    /// Text without answers.
    Unanswered,
    /// Answers that cannot be used.
    Invalid,
}

impl Outcome {
    /// Every outcome; `outcome as usize` indexes it.
    pub const ALL: [Self; 6] = [
        Self::Answered,
        Self::Refused,
        Self::Filtered,
        Self::Truncated,
        Self::Unanswered,
        Self::Invalid,
    ];

    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        [
            "answered",
            "refused",
            "filtered",
            "truncated",
            "unanswered",
            "invalid",
        ][self as usize]
    }
}

/// A reply, read.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// What came of it.
    pub outcome: Outcome,
    /// Its answers, if it is answered.
    pub answers: Option<Answers>,
    /// Why it is not answered.
    pub reason: Option<String>,
}

/// An entry for each item, in the instrument's order.
#[derive(Clone, Debug, PartialEq)]
pub enum Answers {
    /// The index of the option that was chosen.
    Options(Vec<usize>),
    /// The share that was stated for each option.
    Shares(Vec<Vec<f64>>),
}

impl Answers {
    /// Their score; for shares, the mean score that they imply.
    pub fn score(&self, instrument: &Instrument) -> Option<f64> {
        match self {
            Self::Options(options) => instrument.score(options.iter().copied().map(Some)),
            Self::Shares(shares) => Some(instrument.expected_score(shares)),
        }
    }
}

impl Reply {
    /// Reads the reply to a prompt that showed the items in `order`. Nothing is clamped or guessed.
    pub fn read(&self, method: Method, options: &[AnswerOption], order: &[usize]) -> Reading {
        if let Some(reading) = self.finish.without_answers() {
            return reading;
        }
        let answers = match method {
            Method::Draws => reading::options(&self.text, options, order.len())
                .map(|found| Answers::Options(by_item(found, order))),
            Method::Distribution => reading::shares(&self.text, options, order.len())
                .map(|found| Answers::Shares(by_item(found, order))),
        };
        match answers {
            Ok(answers) => Reading {
                outcome: Outcome::Answered,
                answers: Some(answers),
                reason: None,
            },
            Err(reason) => Reading::without_answers(reason.outcome(), reason),
        }
    }
}

impl Reading {
    fn without_answers(outcome: Outcome, reason: impl ToString) -> Self {
        Self {
            outcome,
            answers: None,
            reason: Some(reason.to_string()),
        }
    }
}

impl Finish {
    /// The reading of a reply that ended so, whatever its text; `None` if the text decides.
    fn without_answers(self) -> Option<Reading> {
        let (outcome, reason) = match self {
            Self::Stop => return None,
            Self::Refusal => (
                Outcome::Refused,
                "the provider marked the reply as a refusal",
            ),
            Self::Filter => (
                Outcome::Filtered,
                "a content filter blocked the prompt or the reply",
            ),
            Self::Length => (Outcome::Truncated, "the reply reached the token cap"),
            Self::Looped => (
                Outcome::Truncated,
                "the server cut off a model that repeated itself",
            ),
            Self::Malformed => (
                Outcome::Invalid,
                "the provider marked the reply as unusable",
            ),
            Self::OnlyReasoning => (Outcome::Invalid, "the reply holds only reasoning"),
        };
        Some(Reading::without_answers(outcome, reason))
    }
}

fn by_item<T: Clone + Default>(by_position: Vec<T>, order: &[usize]) -> Vec<T> {
    let mut answers = vec![T::default(); order.len()];
    for (&item, answer) in order.iter().zip(by_position) {
        answers[item] = answer;
    }
    answers
}

/// The reply that a prompt asks for: a JSON object with positional keys.
/// It has no spaces, since each would be a token to pay for.
#[derive(Clone, Copy, Debug)]
pub struct ReplyForm;

impl ReplyForm {
    /// What follows the last answer.
    pub const END: &str = "}";

    /// The key of the item at a position, counted from 0.
    pub fn key(position: usize) -> String {
        format!("q{}", position + 1)
    }

    /// The punctuation between the answer before and the answer at this position.
    pub fn lead_in(position: usize) -> String {
        format!(
            "{}\"{}\":",
            if position == 0 { '{' } else { ',' },
            Self::key(position)
        )
    }

    /// The form as a prompt shows it. A number in it would sway the answers.
    pub(crate) fn example(method: Method, items: usize, options: &[&AnswerOption]) -> String {
        let (value, spelled_out) = match method {
            Method::Draws => ("<number>".to_owned(), 3),
            Method::Distribution => {
                let entries: Vec<String> = options
                    .iter()
                    .map(|option| format!("\"{}\":<percent>", option.code))
                    .collect();
                (format!("{{{}}}", entries.join(",")), 2)
            }
        };
        let slot = |position| Self::lead_in(position) + &value;
        let opening: String = (0..items.min(spelled_out) - 1).map(slot).collect();
        opening + if items > spelled_out { ",..." } else { "" } + &slot(items - 1) + Self::END
    }
}
