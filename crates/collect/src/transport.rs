//! One call to a provider and its response, whatever carries them.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio::time::Instant;

use crate::fault::{Fault, Kind};

/// Room for any response that holds no replies, and for a long reply.
pub const SMALL_RESPONSE: usize = 2 << 20;
/// Waiting is counted in steps of at most this length.
const STEP: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Call {
    /// The segments that follow the base address.
    pub path: Vec<String>,
    pub query: Vec<(&'static str, String)>,
    pub body: Body,
    /// No more of the response than this is read.
    pub max_bytes: usize,
}

#[derive(Clone, Debug)]
pub enum Body {
    /// The call is a GET.
    Empty,
    Json(String),
    /// The lines of a batch, sent as a file.
    BatchFile(String),
}

/// A response, with any key taken out.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    pub text: String,
    pub request_id: Option<String>,
    /// How long its headers ask us to wait.
    pub wait: Option<Duration>,
    /// Whether a header says that it came from a cache.
    pub is_cache_hit: bool,
    /// Whether it went on past [`Call::max_bytes`], so that `text` is only its start.
    pub is_oversized: bool,
}

/// The network, or a simulation of it. It never retries.
pub trait Transport: Send {
    fn send(&self, call: Call) -> LocalBoxFuture<'_, Result<Response, Fault>>;

    /// Seconds since 1970.
    fn unix_time(&self) -> i64 {
        jiff::Timestamp::now().as_second()
    }
}

impl Call {
    pub fn new(path: &[&str], body: Body) -> Self {
        Self {
            path: path.iter().map(|&segment| segment.to_owned()).collect(),
            query: Vec::new(),
            body,
            max_bytes: SMALL_RESPONSE,
        }
    }

    /// Sends it, and gives it up after this long. Time in which the process was suspended does not
    /// count, since the response may have arrived meanwhile and be waiting to be read.
    pub async fn send_within(
        self,
        transport: &dyn Transport,
        timeout: Duration,
    ) -> Result<Response, Fault> {
        let mut response = transport.send(self);
        let mut left = timeout;
        while !left.is_zero() {
            let step = left.min(STEP);
            let began = Instant::now();
            if let Ok(response) = tokio::time::timeout(step, &mut response).await {
                return response;
            }
            let was_suspended = began.elapsed() > step + STEP / 2;
            if !was_suspended {
                left -= step;
            }
        }
        let seconds = timeout.as_secs_f64();
        let message =
            format!("no reply came in {seconds} s; a slow model needs a longer `timeout`");
        Err(Fault::new(Kind::Lost, message))
    }
}

impl Response {
    pub fn new(status: u16, text: String) -> Self {
        Self {
            status,
            text,
            ..Self::default()
        }
    }

    /// Its body, which is null if it is not JSON, or the fault that it reports.
    pub fn json(&self) -> Result<Value, Fault> {
        let body = serde_json::from_str(&self.text).unwrap_or_default();
        match Fault::in_response(self.status, &body, &self.text, self.wait) {
            Some(fault) => Err(fault),
            None => Ok(body),
        }
    }
}
