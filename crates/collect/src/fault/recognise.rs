//! The words by which each provider's errors are known.
//!
//! Gateways wrap one provider's error in another's, and change its status. So the words are looked
//! for in the whole error, whoever sent it. Those that begin with `:"` must be a field's value.

use serde_json::Value;
use study::Finish;

use super::Kind;

/// What an error means under any status, by priority.
const ACCOUNT: [(Kind, &[&str]); 5] = [
    (Kind::QueueFull, &["enqueued"]),
    (
        Kind::NoCredit,
        &[
            "insufficient_quota",
            "billing_error",
            "billing_hard_limit",
            "budget_exceeded",
            "credit_balance_exhausted",
            "credit balance is too low",
            "credits are depleted",
            "key limit exceeded",
            "spend_limit",
            "spending cap",
            "usage_limit_exceeded",
            "specified api usage limits",
            "specified workspace api usage limits",
        ],
    ),
    (Kind::QuotaSpent, &["perday", "per-day", "per_day"]),
    (
        Kind::BadKey,
        &["api_key_invalid", "invalid_api_key", "authentication_error"],
    ),
    (Kind::NotFound, &["model_not_found", "not_found_error"]),
];

/// What the model, or a filter beside it, made of the prompt.
const GENERATION: [(Kind, &[&str]); 7] = [
    (Kind::Ended(Finish::Refusal), &[":\"refusal\""]),
    (
        Kind::Ended(Finish::Filter),
        &["output blocked", "output data may contain"],
    ),
    (
        Kind::PromptBlocked,
        &[
            ":\"content_filter\"",
            ":\"invalid_prompt\"",
            "content_policy_violation",
            "contentpolicyviolation",
            "content management policy",
            "data_inspection_failed",
            "flagged_input",
            "prohibited_content",
            "responsibleaipolicyviolation",
        ],
    ),
    (
        Kind::Ended(Finish::Length),
        &[
            ":\"max_tokens_exceeded\"",
            "could not finish the message",
            "output limit was reached",
        ],
    ),
    (Kind::Ended(Finish::Looped), &["repeat limit"]),
    (
        Kind::Ended(Finish::Malformed),
        &[
            "error parsing tool call",
            "failed to parse input at pos",
            "json_validate_failed",
            "model produced invalid content",
            "model produced output that does not match",
            "output_parse_failed",
        ],
    ),
    (
        Kind::TooLong,
        &[
            "context length",
            "context_length_exceeded",
            "context window",
            "exceed_context_size",
            "prompt is too long",
        ],
    ),
];

/// A bare 503 may come from a gateway that had passed the request on. These say that it had not.
const NOT_TAKEN_ON: [&str; 5] = [
    "overloaded",
    "unavailable",
    "busy",
    "loading model",
    "no available",
];

pub fn kind(status: u16, error: &Value, has_wait: bool) -> Kind {
    // An error that is quoted inside another has its quotes escaped, and may be spaced.
    let unescaped = error.to_string().to_lowercase().replace('\\', "");
    let text = unescaped.replace("\": \"", "\":\"");
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let listed = |table: &[(Kind, &[&str])]| {
        let found = table.iter().find(|(_, words)| mentions(words));
        found.map(|(kind, _)| *kind)
    };

    let status = real_status(status, error);
    if let Some(kind) = listed(&ACCOUNT) {
        return kind;
    }
    if !matches!(status, Some(401 | 402 | 404 | 429))
        && let Some(kind) = listed(&GENERATION)
    {
        return kind;
    }
    match status {
        None if mentions(&["rate_limit"]) => Kind::RateLimited,
        None if mentions(&["invalid_request"]) => Kind::Rejected,
        None if mentions(&["overloaded"]) => Kind::Busy,
        Some(300..=399) => Kind::Redirected,
        Some(401 | 403) => Kind::BadKey,
        Some(402) if !has_wait => Kind::NoCredit,
        Some(404) if mentions(&["requested parameters"]) => Kind::Rejected,
        Some(404 | 405) => Kind::NotFound,
        Some(429) if mentions(&["request too large"]) => Kind::Rejected,
        Some(402 | 429) => Kind::RateLimited,
        Some(409 | 425 | 529) => Kind::Busy,
        Some(503) if has_wait || mentions(&NOT_TAKEN_ON) => Kind::Busy,
        None | Some(408 | 499..) => Kind::Lost,
        Some(_) => Kind::Rejected,
    }
}

/// An error that arrives under a 200 may carry its status as its code.
fn real_status(status: u16, error: &Value) -> Option<u16> {
    if !(200..300).contains(&status) {
        return Some(status);
    }
    let code = u16::try_from(error["code"].as_u64()?).ok()?;
    (400..600).contains(&code).then_some(code)
}
