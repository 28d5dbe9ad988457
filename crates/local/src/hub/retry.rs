//! When to ask the hub again. The statuses and the schedule are those of `huggingface_hub`.

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::HeaderMap;

const PASSING_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];
/// Seconds before each retry, where the hub gives no hint.
const BACKOFF: [u64; 5] = [1, 2, 4, 8, 8];
/// Hints are rounded to whole seconds, perhaps down.
const MARGIN: Duration = Duration::from_secs(1);
/// Twice the five minutes over which the hub counts requests.
const LONGEST_HINT: Duration = Duration::from_secs(600);

/// Calls `send` until the answer is not a passing fault, with a call of `wait` between tries.
pub fn until_answered(
    send: impl Fn() -> io::Result<Response>,
    wait: impl Fn(Duration) -> io::Result<()>,
) -> io::Result<Response> {
    let mut backoff = BACKOFF.into_iter().map(Duration::from_secs);
    loop {
        let response = send()?;
        let status = response.status();
        if !PASSING_STATUSES.contains(&status.as_u16()) {
            return Ok(response);
        }
        let Some(unhinted) = backoff.next() else {
            let tries = BACKOFF.len() + 1;
            return Err(busy(format!(
                "the hub still answered {status} after {tries} tries"
            )));
        };
        let hint = hint(status, response.headers());
        drop(response);
        match hint {
            Some(hint) if hint > LONGEST_HINT => {
                let seconds = hint.as_secs();
                return Err(busy(format!(
                    "the hub answered {status} and asks for a wait of {seconds} seconds"
                )));
            }
            Some(hint) => wait(hint + MARGIN)?,
            None => wait(unhinted)?,
        }
    }
}

/// The hub's own trouble, for which the remedy is not the user's connection or disk.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Busy(String);

fn busy(cause: String) -> io::Error {
    io::Error::other(Busy(cause))
}

fn hint(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    if status == StatusCode::TOO_MANY_REQUESTS
        && let Some(reset) = text("ratelimit").and_then(quota_reset)
    {
        return Some(reset);
    }
    if let Ok(seconds) = text("retry-after")?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = |name| DateTimeParser::new().parse_timestamp(text(name)?).ok();
    // The server's own clock, where it gives it, since ours may be off.
    let now = date("date").unwrap_or_else(Timestamp::now);
    date("retry-after")?.duration_since(now).try_into().ok()
}

/// When all spent quotas are back. In `"api";r=0;t=55`, `r` requests remain for `t` seconds.
fn quota_reset(header: &str) -> Option<Duration> {
    let reset = |quota: &str| {
        let parameter = |name: &str| {
            let mut pairs = quota.split(';').filter_map(|pair| pair.split_once('='));
            let (_, value) = pairs.find(|(key, _)| key.trim() == name)?;
            value.trim().parse::<u64>().ok()
        };
        match parameter("r")? {
            0 => parameter("t").map(Duration::from_secs),
            _ => None,
        }
    };
    header.split(',').filter_map(reset).max()
}
