//! What a failed request means: whether it may pass, whether it may be billed, and the remedy.

mod recognise;

use std::time::Duration;

use serde_json::Value;
use study::{Failure, Finish};

/// The most of a server's own words that a message repeats.
const MAX_QUOTED: usize = 400;

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: Kind,
    /// The status and the server's own words.
    pub message: String,
    /// The request field that the server objects to.
    pub field: Option<String>,
    /// How long the server asks us to wait.
    pub wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The request never left.
    Unreachable,
    RateLimited,
    /// The server said that it did not take the request on.
    Busy,
    /// The account has as many tokens in batches as it may queue.
    QueueFull,
    /// The request left and nothing usable came back, so the model may have answered.
    Lost,
    /// A content filter stopped the prompt. That is an outcome, not a failure.
    PromptBlocked,
    /// The error reports what the model did. That is an outcome too.
    Ended(Finish),
    /// The server objects to the request itself.
    Rejected,
    /// The prompt does not fit the model's context.
    TooLong,
    NotFound,
    Redirected,
    BadKey,
    NoCredit,
    /// A quota for the day is used up.
    QuotaSpent,
}

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            field: None,
            wait: None,
        }
    }

    /// The fault in a response, if it has one. Neither a 200 nor a 429 settles that.
    pub fn in_response(
        status: u16,
        body: &Value,
        text: &str,
        wait: Option<Duration>,
    ) -> Option<Self> {
        let places = [&body["error"], &body[0]["error"]];
        let error = places.into_iter().find(|error| !error.is_null());
        let has_choices = !body["choices"][0].is_null();
        if (200..300).contains(&status) && (error.is_none() || has_choices) {
            return None;
        }
        if body.is_null() {
            let is_page = text.trim_start().starts_with('<');
            let said = if is_page { "a web page" } else { text };
            return Some(Self::from_error(status, &one_line(said).into(), wait));
        }
        Some(Self::from_error(status, error.unwrap_or(body), wait))
    }

    /// The fault that an error object describes.
    pub fn from_error(status: u16, error: &Value, wait: Option<Duration>) -> Self {
        let wait = wait.or_else(|| retry_delay(error));
        let places = [&error["message"], error, &error["detail"]];
        let mut said = match places.into_iter().find_map(Value::as_str) {
            Some(said) => said.to_owned(),
            None => error.to_string(),
        };
        // OpenRouter says "Provider returned error", and keeps the cause here.
        match &error["metadata"]["raw"] {
            Value::Null => {}
            Value::String(cause) => said = format!("{said}: {cause}"),
            cause => said = format!("{said}: {cause}"),
        }
        Self {
            kind: recognise::kind(status, error, wait.is_some()),
            message: format!("status {status}: {}", one_line(&said)),
            field: error["param"].as_str().map(str::to_owned),
            wait,
        }
    }

    /// Whether the same request may succeed later. Only such faults are retried.
    pub fn is_passing(&self) -> bool {
        matches!(
            self.kind,
            Kind::Unreachable | Kind::RateLimited | Kind::Busy | Kind::QueueFull | Kind::Lost
        )
    }

    /// Whether the provider may have done the work, and billed it.
    pub fn may_be_billed(&self) -> bool {
        self.kind == Kind::Lost
    }

    /// The outcome that it reports, if it is about what the model or a filter did.
    pub fn finish(&self) -> Option<Finish> {
        match self.kind {
            Kind::PromptBlocked => Some(Finish::Filter),
            Kind::Ended(finish) => Some(finish),
            _ => None,
        }
    }

    /// Whether the server's objection names this request field, or has this word.
    pub fn names(&self, field: &str) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let mut words = self.message.split(|c| !is_part(c));
        self.field.as_deref() == Some(field) || words.any(|word| word.eq_ignore_ascii_case(field))
    }

    /// The cause and the remedy, for a fault that ends a model's run.
    pub fn failure(&self, address: &str, key_advice: &str) -> Failure {
        let message = &self.message;
        let when = match self.wait {
            Some(wait) => format!("in {:.0} s", wait.as_secs_f64().ceil()),
            None => "later".to_owned(),
        };
        match self.kind {
            Kind::BadKey => Failure::Stopped(format!(
                "{address} refused the key ({message}). {key_advice}"
            )),
            Kind::NoCredit => Failure::Stopped(format!(
                "the account or its key has no credit left ({message}). \
                 Add credit, or raise its spending limit."
            )),
            Kind::QuotaSpent => Failure::Stopped(format!(
                "the account's quota per day is used up ({message}). \
                 Go on when the daily quota is renewed, or have it raised."
            )),
            Kind::NotFound => Failure::Input(format!(
                "{address} does not know this model or path ({message}). \
                 Check the model's id and the address."
            )),
            Kind::Redirected => Failure::Input(format!(
                "{address} redirects elsewhere ({message}), and keys never follow a redirect. \
                 Give the final address."
            )),
            Kind::TooLong => Failure::Input(format!(
                "the request does not fit the model's context ({message}). Shorten the prompt, \
                 lower `max_tokens`, or start the server with a longer context \
                 (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )),
            Kind::Rejected | Kind::PromptBlocked | Kind::Ended(_) => Failure::Input(format!(
                "{address} rejected the request ({message}). Change the setting that it names."
            )),
            Kind::RateLimited => Failure::Stopped(format!(
                "the rate limit does not lift ({message}). Try again {when}."
            )),
            Kind::QueueFull => Failure::Stopped(format!(
                "the account's batch queue stays full ({message}). \
                 Try again when its other batches have ended."
            )),
            Kind::Unreachable => Failure::Stopped(format!(
                "cannot reach {address} ({message}). \
                 Check the address, the network and that the server is running."
            )),
            Kind::Busy | Kind::Lost => Failure::Stopped(format!(
                "{address} keeps failing ({message}). Check the server, or try again {when}."
            )),
        }
    }
}

/// The start of a server's text, fit to stand inside a sentence.
fn one_line(text: &str) -> String {
    let spaced = text
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']));
    let line: String = spaced
        .filter(|c| !c.is_control())
        .take(MAX_QUOTED)
        .collect();
    line.trim_end().trim_end_matches('.').to_owned()
}

/// Gemini puts its wait hint in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
    let seconds = delay.strip_suffix('s')?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}
