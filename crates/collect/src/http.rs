//! The transport that real runs use.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{RequestBuilder, redirect};
use study::root_cause;

use crate::endpoint::{Endpoint, Headers};
use crate::fault::{Fault, Kind};
use crate::transport::{Body, Call, Response, Transport};

/// Of an oversized response, this much is kept.
const KEPT_BYTES: usize = 16 << 10;

pub struct Http<'a> {
    endpoint: &'a Endpoint,
    client: reqwest::Client,
}

impl<'a> Http<'a> {
    pub fn new(endpoint: &'a Endpoint, own: &Headers) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        headers.insert("cache-control", HeaderValue::from_static("no-cache"));
        for (name, value) in own.fixed {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        if let Some(key) = &endpoint.key {
            let unusable = |_| {
                format!(
                    "{} holds characters that no key has; set it again",
                    key.variable
                )
            };
            let text = format!("{}{}", own.key_prefix, key.secret);
            let mut value = HeaderValue::try_from(text).map_err(unusable)?;
            value.set_sensitive(true);
            headers.insert(own.key_name, value);
        } else if endpoint.needs_key {
            return Err(format!("it needs a key. {}", endpoint.key_advice));
        }
        let may_use_tls = endpoint.address().starts_with("https") || !endpoint.is_loopback();
        let mut builder = reqwest::Client::builder()
            .default_headers(headers)
            .user_agent(concat!("surveygap/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .tls_built_in_root_certs(may_use_tls)
            // Slow replies are waited for, so a dead connection has to show itself in another way.
            .tcp_keepalive(Duration::from_secs(15))
            .connect_timeout(Duration::from_secs(5));
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|cause| root_cause(&cause))?;
        Ok(Self { endpoint, client })
    }

    fn request(&self, call: Call) -> RequestBuilder {
        let url = self.endpoint.url(&call.path);
        match call.body {
            Body::Empty => self.client.get(url).query(&call.query),
            Body::Json(text) => self
                .client
                .post(url)
                .header("content-type", "application/json")
                .body(text),
            Body::BatchFile(text) => {
                let file = Part::text(text).file_name("surveygap.jsonl");
                let form = Form::new().text("purpose", "batch").part("file", file);
                self.client.post(url).multipart(form)
            }
        }
    }

    async fn receive(&self, call: Call) -> Result<Response, Fault> {
        let max_bytes = call.max_bytes;
        let mut response = self.request(call).send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while bytes.len() <= max_bytes
            && let Some(chunk) = response.chunk().await.map_err(broken)?
        {
            bytes.extend_from_slice(&chunk);
        }
        let is_oversized = bytes.len() > max_bytes;
        let mut text = self
            .endpoint
            .redact(String::from_utf8_lossy(&bytes).into_owned());
        if is_oversized {
            text = text[..text.floor_char_boundary(KEPT_BYTES)].to_owned();
        }
        let headers = response.headers();
        let id = header(headers, "x-request-id").or(header(headers, "request-id"));
        Ok(Response {
            status: response.status().as_u16(),
            text,
            request_id: id.map(|id| self.endpoint.redact(id.to_owned())),
            wait: wait_hint(headers),
            is_cache_hit: is_cache_hit(headers),
            is_oversized,
        })
    }
}

impl Transport for Http<'_> {
    fn send(&self, call: Call) -> LocalBoxFuture<'_, Result<Response, Fault>> {
        self.receive(call).boxed_local()
    }
}

fn broken(cause: reqwest::Error) -> Fault {
    let kind = if cause.is_connect() {
        Kind::Unreachable
    } else {
        Kind::Lost
    };
    Fault::new(kind, root_cause(&cause))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Gateways name the header differently, as in `cf-aig-cache-status: HIT` or `helicone-cache: HIT`.
/// A hit in a cache of prompts is another matter: the reply is still a fresh one.
fn is_cache_hit(headers: &HeaderMap) -> bool {
    // LiteLLM sends this one only on a hit.
    headers.contains_key("x-litellm-cache-key")
        || headers.iter().any(|(name, value)| {
            let name = name.as_str();
            if !name.contains("cache")
                || ["prompt", "prefix", "kv"]
                    .iter()
                    .any(|part| name.contains(part))
            {
                return false;
            }
            let mut words = value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
            words.any(|word| word.eq_ignore_ascii_case(b"hit"))
        })
}

fn wait_hint(headers: &HeaderMap) -> Option<Duration> {
    let span = |name, unit: f64| {
        let count: f64 = header(headers, name)?.parse().ok()?;
        Duration::try_from_secs_f64(count * unit).ok()
    };
    let date = |name| {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        parser.parse_timestamp(header(headers, name)?).ok()
    };
    let until_date = || {
        let until = date("retry-after")?;
        // The server's own clock, where it gives it, since ours may be off.
        let now = date("date").unwrap_or_else(Timestamp::now);
        until.duration_since(now).try_into().ok()
    };
    span("retry-after-ms", 1e-3)
        .or_else(|| span("retry-after", 1.0))
        .or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wait_hints_come_as_milliseconds_seconds_or_a_date() {
        let hint = |pairs: &[(&'static str, &str)]| {
            let headers = pairs
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect();
            wait_hint(&headers).map(|wait| wait.as_millis())
        };
        assert_eq!(
            hint(&[("retry-after-ms", "250"), ("retry-after", "9")]),
            Some(250)
        );
        assert_eq!(hint(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(
            hint(&[
                ("retry-after", "Sat, 02 Jan 2027 10:00:07 GMT"),
                ("date", "Sat, 02 Jan 2027 10:00:00 GMT")
            ]),
            Some(7000)
        );
        assert_eq!(hint(&[("retry-after", "-1")]), None);
        assert_eq!(hint(&[("retry-after", "soon")]), None);
    }
}
