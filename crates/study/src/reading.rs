//! Finding a model's final answers in a reply's text, or the reason that there are none.
//!
//! A reply in the form that was asked for is read by [`compact`] alone. Any other loses its
//! reasoning in [`channels`], and is spelled one way by [`fold`]. [`transcript`] then sorts it into
//! claims, such as "q2 is 4", and the words around them. [`settle`] decides whether the claims make
//! one final answer, and [`decline`] whether the words take it back.

mod channels;
mod choice;
mod compact;
mod cues;
mod decline;
mod fold;
mod json;
mod names;
mod phrases;
mod scale;
mod settle;
mod shares;
mod survey_cell;
mod transcript;

use crate::{AnswerOption, Outcome};
use cues::Cues;
use decline::Numbers;
use scale::Scale;
use transcript::Transcript;

pub(crate) use survey_cell::option;

/// Why a reply's text gives no answers.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum NoAnswer {
    #[error("the model declined in its own words")]
    Declined,
    #[error("the model declined in its own words: it says that its numbers are not an estimate")]
    Disowned,
    #[error("the reply is text without answers")]
    OnlyWords,
    #[error("the reply is empty")]
    Empty,
    #[error("the reply holds only reasoning")]
    OnlyReasoning,
    #[error("the reply only repeats the options")]
    OnlyOptions,
    #[error("the reply's answers are a draft or an example")]
    OnlyDraft,
    #[error("the reply goes back on its answers")]
    Withdrawn,
    #[error("the reply lacks the keys q1, q2 and so on")]
    NoKeys,
    #[error("q{0} was not asked")]
    NotAsked(usize),
    #[error("q{0} has no answer")]
    Missing(usize),
    #[error("q{0} has two different answers")]
    Conflict(usize),
    #[error("q{0} {1}")]
    Flawed(usize, Flaw),
}

impl NoAnswer {
    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::Declined | Self::Disowned => Outcome::Refused,
            Self::OnlyWords => Outcome::Unanswered,
            _ => Outcome::Invalid,
        }
    }
}

/// What is wrong with the answer to one item.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("is not one of the options: {0}")]
    NotAnOption(String),
    #[error("names more than one option: {0}")]
    SeveralOptions(String),
    #[error("gives no share for each option")]
    NoShares,
    #[error("has an entry that is not an option and its share: {0}")]
    NotAShare(String),
    #[error("names an option twice")]
    OptionTwice,
    #[error("has shares that add up to {0}, not 100")]
    WrongTotal(f64),
}

/// As much of a text as a reason quotes.
fn excerpt(text: &str) -> String {
    text.trim().chars().take(40).collect()
}

/// An answer, or a failed attempt at one.
type Attempt<T> = Result<T, Flaw>;

/// What answers one item: an option, or a share for each option.
trait Answer: Clone + PartialEq {
    /// Reads the text that follows an item's key; `None` if it is only words.
    fn in_text(text: &str, scale: &Scale) -> Option<Attempt<Self>>;

    /// Reads named values; `None` if the names are not options.
    fn in_entries(entries: &[json::Entry], scale: &Scale) -> Option<Attempt<Self>>;

    /// Whether a line carries on the answer that the line above began.
    fn continues(line: &str, scale: &Scale) -> bool;

    /// The flaw of a value that stands where an answer must, and is none.
    fn flaw(value: &str) -> Flaw;

    /// The option, if the answer is a single one.
    fn option(&self) -> Option<usize>;

    /// Whether it is what a model writes so as to say nothing.
    fn is_noncommittal(&self, scale: &Scale) -> bool;
}

/// The option given at each position.
pub(crate) fn options(
    text: &str,
    options: &[AnswerOption],
    items: usize,
) -> Result<Vec<usize>, NoAnswer> {
    match compact::options(text, options, items) {
        Some(answers) => Ok(answers),
        None => read(text, options, items),
    }
}

/// The options' shares at each position, summing to 1.
pub(crate) fn shares(
    text: &str,
    options: &[AnswerOption],
    items: usize,
) -> Result<Vec<Vec<f64>>, NoAnswer> {
    read(text, options, items)
}

fn read<T: Answer>(text: &str, options: &[AnswerOption], items: usize) -> Result<Vec<T>, NoAnswer> {
    if text.trim().is_empty() {
        return Err(NoAnswer::Empty);
    }
    let visible = channels::visible(text);
    if visible.trim().is_empty() {
        return Err(NoAnswer::OnlyReasoning);
    }
    let scale = Scale::new(options);
    let transcript = Transcript::<T>::of(&fold::fold(&visible), &scale, items);
    let cues = Cues::of(&transcript);
    let answers = settle::settle(&transcript, &cues, &scale, items);
    let numbers = Numbers::of(&answers, &transcript.claims, &scale);
    decline::check(&transcript, &cues, numbers)?;
    answers
}
