//! One HTTP exchange with a provider. Retrying is the caller's business.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, redirect};
use serde_json::Value;
use study::root_cause;

use crate::endpoint::Endpoint;
use crate::fault::{Fault, Kind};
use crate::providers::Wire;

/// Room for 128 replies at a reasoning model's token cap.
const MAX_BYTES: usize = 64 << 20;
const MAX_BATCH_BYTES: usize = 2 << 30;

pub struct Client<'a> {
    pub endpoint: &'a Endpoint,
    http: reqwest::Client,
}

/// A response, with any key taken out.
#[derive(Default)]
pub struct Response {
    pub text: String,
    pub body: Value,
    pub request_id: Option<String>,
    pub fault: Option<Fault>,
}

impl Response {
    pub fn new(status: u16, text: String, wait: Option<Duration>) -> Self {
        let body = serde_json::from_str(&text).unwrap_or_default();
        Self {
            fault: Fault::of(status, &body, &text, wait),
            text,
            body,
            request_id: None,
        }
    }

    pub fn failed(fault: Fault) -> Self {
        Self {
            fault: Some(fault),
            ..Self::default()
        }
    }

    pub fn checked(mut self) -> Result<Self, Fault> {
        self.fault.take().map_or(Ok(self), Err)
    }
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a Endpoint, wire: &dyn Wire) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        for (name, value) in wire.headers() {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        match &endpoint.key {
            Some(key) => {
                let (name, prefix) = wire.key_header(key.variable);
                let mut value =
                    HeaderValue::try_from(format!("{prefix}{}", key.secret)).map_err(|_| {
                        format!(
                            "{} holds characters that no key has; set it again",
                            key.variable
                        )
                    })?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            None if endpoint.needs_key => {
                return Err(format!("it needs a key. {}", endpoint.key_advice));
            }
            None => {}
        }
        let mut http = reqwest::Client::builder()
            .default_headers(headers)
            .user_agent(concat!("surveygap/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .tls_built_in_root_certs(
                endpoint.address().starts_with("https") || !endpoint.is_loopback(),
            )
            .connect_timeout(Duration::from_secs(5));
        if endpoint.is_loopback() {
            http = http.no_proxy();
        }
        Ok(Self {
            endpoint,
            http: http.build().map_err(|cause| root_cause(&cause))?,
        })
    }

    pub fn get(&self, path: &[&str]) -> RequestBuilder {
        self.http.get(self.endpoint.url(path))
    }

    pub fn post(&self, path: &[&str]) -> RequestBuilder {
        self.http.post(self.endpoint.url(path))
    }

    pub fn post_json(&self, path: &[&str], body: String) -> RequestBuilder {
        self.post(path)
            .header("content-type", "application/json")
            .body(body)
    }

    pub async fn send(&self, request: RequestBuilder, timeout: Duration) -> Response {
        match self.receive(request.timeout(timeout), MAX_BYTES).await {
            Ok((status, headers, text)) => {
                let id = ["x-request-id", "request-id"]
                    .iter()
                    .find_map(|name| headers.get(*name)?.to_str().ok());
                let request_id = id.map(|id| self.endpoint.redact(id.to_owned()));
                Response {
                    request_id,
                    ..Response::new(status, text, wait_hint(&headers))
                }
            }
            Err(fault) => Response::failed(fault),
        }
    }

    /// A file of results, whose lines have their own successes and errors.
    pub async fn download(&self, path: &[&str]) -> Result<String, Fault> {
        match self
            .receive(
                self.get(path).timeout(Duration::from_secs(1800)),
                MAX_BATCH_BYTES,
            )
            .await?
        {
            (200, _, text) => Ok(text),
            (status, headers, text) => Response::new(status, text, wait_hint(&headers))
                .checked()
                .map(|response| response.text),
        }
    }

    async fn receive(
        &self,
        request: RequestBuilder,
        limit: usize,
    ) -> Result<(u16, HeaderMap, String), Fault> {
        let broken = |cause: reqwest::Error| match () {
            () if cause.is_connect() => Fault::new(Kind::Unreachable, root_cause(&cause)),
            () if cause.is_timeout() => Fault::new(
                Kind::Lost,
                "no reply came in time; a slow model needs a longer `timeout`",
            ),
            () => Fault::new(Kind::Lost, root_cause(&cause)),
        };
        let mut response = request.send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > limit {
                return Err(Fault::new(
                    Kind::Lost,
                    format!("the response is larger than {} MiB", limit >> 20),
                ));
            }
        }
        let text = self
            .endpoint
            .redact(String::from_utf8_lossy(&bytes).into_owned());
        Ok((
            response.status().as_u16(),
            std::mem::take(response.headers_mut()),
            text,
        ))
    }
}

fn wait_hint(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds =
        |name, unit: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * unit).ok();
    let date = |name| {
        jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(text(name)?)
            .ok()
    };
    seconds("retry-after-ms", 1e-3)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(|| {
            // The server's own clock, where it gives it, since ours may be off.
            let now = date("date").unwrap_or_else(jiff::Timestamp::now);
            date("retry-after")?.duration_since(now).try_into().ok()
        })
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
