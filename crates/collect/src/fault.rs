//! What a failed request means. Neither a 200 nor a 429 settles it, so the body decides too.

use std::time::Duration;

use serde_json::Value;
use study::Failure;

const NO_CREDIT: [&str; 9] = [
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "specified api usage limits",
    "specified workspace api usage limits",
];
const BLOCKED: [&str; 5] = [
    "\"content_filter\"",
    "responsibleaipolicyviolation",
    "content_policy_violation",
    "flagged_input",
    "\"invalid_prompt\"",
];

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
    RateLimited,
    /// The server said that it failed.
    Server,
    /// The request left and nothing usable came back, so it may have been billed.
    Lost,
    Unreachable,
    /// A content filter stopped the prompt. That is an outcome, not a failure.
    Blocked,
    /// The server objects to the request itself.
    Rejected,
    NotFound,
    Redirected,
    BadKey,
    NoCredit,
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

    /// The fault in a response, if it has one.
    pub fn of(status: u16, body: &Value, text: &str, wait: Option<Duration>) -> Option<Self> {
        let error = [&body["error"], &body[0]["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        let succeeded = (200..300).contains(&status);
        let has_replies = body["choices"]
            .as_array()
            .is_some_and(|choices| !choices.is_empty());
        if succeeded && (error.is_none() || has_replies) {
            return None;
        }
        let error = error.unwrap_or(body);
        let said = [&error["message"], error, &error["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        let said = said.unwrap_or(if text.trim_start().starts_with('<') {
            "a web page"
        } else {
            text
        });
        let said: String = said
            .split_whitespace()
            .flat_map(|word| word.chars().chain([' ']))
            .filter(|c| !c.is_control())
            .take(400)
            .collect();

        let lower = error.to_string().to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let inner = error["code"]
            .as_u64()
            .filter(|code| (400..600).contains(code))
            .map(|code| code as u16);
        let code = if succeeded {
            inner.unwrap_or(0)
        } else {
            status
        };
        let wait = wait.or_else(|| retry_delay(error));
        let kind = match code {
            _ if mentions(&NO_CREDIT) => Kind::NoCredit,
            402 if wait.is_none() => Kind::NoCredit,
            0 | 400 | 403 if mentions(&BLOCKED) => Kind::Blocked,
            _ if mentions(&["api_key_invalid", "invalid_api_key", "authentication_error"]) => {
                Kind::BadKey
            }
            _ if mentions(&["model_not_found", "not_found_error"]) => Kind::NotFound,
            429 if mentions(&["request too large"]) => Kind::Rejected,
            402 | 429 => Kind::RateLimited,
            0 if mentions(&["rate_limit"]) => Kind::RateLimited,
            0 if mentions(&["invalid_request_error"]) => Kind::Rejected,
            300..400 => Kind::Redirected,
            401 | 403 => Kind::BadKey,
            404 if mentions(&["requested parameters"]) => Kind::Rejected,
            404 | 405 => Kind::NotFound,
            0 | 408 | 409 | 425 | 499.. => Kind::Server,
            _ => Kind::Rejected,
        };
        let message = format!("status {status}: {}", said.trim_end().trim_end_matches('.'));
        Some(Self {
            kind,
            message,
            field: error["param"].as_str().map(str::to_owned),
            wait,
        })
    }

    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(
            self.kind,
            Kind::RateLimited | Kind::Server | Kind::Lost | Kind::Unreachable
        )
    }

    /// Whether the server's objection is to this request field.
    pub fn names(&self, field: &str) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        self.field.as_deref() == Some(field)
            || self
                .message
                .split(|c| !is_part(c))
                .any(|word| word.eq_ignore_ascii_case(field))
    }

    /// The cause and the remedy, for a fault that ends a model's run.
    pub fn failure(&self, address: &str, key_advice: &str) -> Failure {
        let message = &self.message;
        match self.kind {
            Kind::BadKey => Failure::Stopped(format!(
                "{address} refused the key ({message}). {key_advice}"
            )),
            Kind::NoCredit => Failure::Stopped(format!(
                "the account has no credit left ({message}). Add credit, or raise its spending limit."
            )),
            Kind::NotFound => Failure::Input(format!(
                "{address} does not know this model or path ({message}). Check the model's id and the address."
            )),
            Kind::Redirected => Failure::Input(format!(
                "{address} redirects elsewhere ({message}), and keys never follow a redirect. Give the final address."
            )),
            Kind::Rejected | Kind::Blocked => Failure::Input(format!(
                "{address} rejected the request ({message}). Change the setting that it names."
            )),
            Kind::RateLimited => {
                let wait = self.wait.map_or("later".to_owned(), |wait| {
                    format!("in {:.0} s", wait.as_secs_f64().ceil())
                });
                Failure::Stopped(format!(
                    "the rate limit does not lift ({message}). Try again {wait}."
                ))
            }
            Kind::Unreachable => Failure::Stopped(format!(
                "cannot reach {address} ({message}). Check the address, the network and that the server is running."
            )),
            Kind::Server | Kind::Lost => Failure::Stopped(format!(
                "{address} keeps failing ({message}). Check the server, or try again later."
            )),
        }
    }
}

/// Gemini puts its wait hint in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
