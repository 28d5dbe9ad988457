//! A provider that keeps its own books, speaks OpenAI's and Anthropic's formats, and misbehaves.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::batches::Batches;
use crate::fault::{Fault, Kind};
use crate::transport::{Body, Call, Response, Transport};

/// The model refuses this share of its draws, and else gives 1 to 5 equally often.
pub const REFUSED: f64 = 0.2;
pub const TRUE_MEAN: f64 = 3.0;
const INPUT_TOKENS: u64 = 150;

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.0.next_u32()) / 2f64.powi(32)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Faults {
    /// How often a call goes wrong, whatever the model says.
    pub trouble: f64,
    pub honours_seeds: bool,
    /// Whether a gateway often cuts off a response that holds a 5.
    pub loses_high_answers: bool,
    /// Whether reasoning passes the token cap, and shows in `total_tokens` alone.
    pub hides_reasoning: bool,
    pub kills: bool,
}

/// The payload of the panic that stands for a kill.
pub struct Killed;

pub struct Provider {
    pub faults: Faults,
    pub dice: Dice,
    /// Seconds since 1970.
    pub clock: f64,
    /// US dollars.
    pub billed: f64,
    /// The replies that were billed.
    pub generated: usize,
    pub batches: Batches,
    /// Whether some response has shown the run what a reply costs.
    has_shown_usage: bool,
}

/// What the model made of one request.
pub struct Generation {
    pub status: u16,
    pub body: Value,
    pub has_five: bool,
}

/// A response, and the seconds that it takes.
pub type Delayed = (Result<Response, Fault>, f64);

pub fn error(status: u16, message: &str) -> Result<Response, Fault> {
    Ok(Response::new(
        status,
        json!({ "error": { "message": message } }).to_string(),
    ))
}

impl Provider {
    pub fn new(faults: Faults, dice: Dice) -> Self {
        Self {
            faults,
            dice,
            clock: 1.8e9,
            billed: 0.0,
            generated: 0,
            batches: Batches::default(),
            has_shown_usage: false,
        }
    }

    pub fn in_trouble(&mut self) -> bool {
        self.dice.chance(self.faults.trouble)
    }

    /// Runs the model, and bills it at this share of the full price.
    pub fn generate(&mut self, request: &Value, rate: f64) -> Generation {
        let n = request["n"].as_u64().unwrap_or(1);
        let mut seeded = request["seed"]
            .as_u64()
            .filter(|_| self.faults.honours_seeds)
            .map(Dice::new);
        let dice = seeded.as_mut().unwrap_or(&mut self.dice);
        let mut answer = || (!dice.chance(REFUSED)).then(|| dice.between(1.0, 6.0) as u8);
        let answers: Vec<Option<u8>> = (0..n).map(|_| answer()).collect();

        let visible = n * self.dice.between(10.0, 51.0) as u64;
        let hidden =
            u64::from(self.faults.hides_reasoning) * n * self.dice.between(100.0, 300.0) as u64;
        self.billed += rate * (INPUT_TOKENS * 10 + (visible + hidden) * 100) as f64 / 1e6;
        self.generated += answers.len();

        let has_five = answers.contains(&Some(5));
        if answers == [None] && !self.faults.hides_reasoning && self.dice.chance(0.5) {
            let body =
                json!({ "error": { "message": "Output blocked by content filtering policy" } });
            return Generation {
                status: 400,
                body,
                has_five,
            };
        }
        let text = |code: u8| json!({ "q1": code, "q2": code, "q3": code }).to_string();
        let id = format!("response-{}", self.generated);
        let body = if request.get("max_tokens").is_some() {
            json!({
                "id": id,
                "content": [{ "type": "text", "text": answers[0].map(text) }],
                "stop_reason": if answers[0].is_some() { "end_turn" } else { "refusal" },
                "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": visible },
            })
        } else {
            let choice = |answer: &Option<u8>| match answer {
                Some(code) => {
                    json!({ "message": { "content": text(*code) }, "finish_reason": "stop" })
                }
                None => {
                    json!({ "error": { "metadata": { "error_type": "refusal" } }, "finish_reason": "error" })
                }
            };
            json!({
                "id": id,
                "choices": answers.iter().map(choice).collect::<Value>(),
                "usage": {
                    "prompt_tokens": INPUT_TOKENS,
                    "completion_tokens": visible,
                    "total_tokens": INPUT_TOKENS + visible + hidden,
                },
            })
        };
        Generation {
            status: 200,
            body,
            has_five,
        }
    }

    fn live(&mut self, request: &Value) -> Delayed {
        if self.in_trouble() {
            let refusal = match self.dice.between(0.0, 3.0) as u8 {
                0 => error(429, "slow down"),
                1 => error(529, "overloaded"),
                _ => Err(Fault::new(Kind::Unreachable, "no route")),
            };
            return (refusal, 0.05);
        }
        let Generation {
            status,
            body,
            has_five,
        } = self.generate(request, 1.0);
        let response = Ok(Response::new(status, body.to_string()));
        // No client can bound what a server bills past the token cap before it has seen a reply.
        if self.faults.hides_reasoning && !std::mem::replace(&mut self.has_shown_usage, true) {
            return (response, 0.0);
        }
        let latency = if has_five {
            self.dice.between(21.0, 40.0)
        } else {
            self.dice.between(0.1, 1.0)
        };
        if self.in_trouble() {
            return match self.dice.between(0.0, 100.0) as u8 {
                0 => (response, 1e6),
                1..50 => (error(504, "gateway timeout"), latency),
                _ => (Err(Fault::new(Kind::Lost, "connection reset")), latency),
            };
        }
        if has_five && self.faults.loses_high_answers && self.dice.chance(0.25) {
            return (error(504, "gateway timeout"), latency);
        }
        (response, latency)
    }

    fn respond(&mut self, call: &Call) -> Delayed {
        match (&call.body, call.path.last().map(String::as_str)) {
            (Body::Json(text), Some("completions" | "messages")) => {
                self.live(&serde_json::from_str(text).unwrap())
            }
            _ => (self.batch_call(call), self.dice.between(0.1, 2.0)),
        }
    }
}

/// One process's way to the provider.
pub struct Connection<'a> {
    provider: &'a Mutex<Provider>,
    began: Instant,
    /// The provider's clock at that moment.
    clock: f64,
    death: Option<Instant>,
}

impl<'a> Connection<'a> {
    /// The process is killed at the first call that is on its way after `lifetime` seconds.
    pub fn new(provider: &'a Mutex<Provider>, lifetime: Option<f64>) -> Self {
        let began = Instant::now();
        Self {
            provider,
            began,
            clock: provider.lock().unwrap().clock,
            death: lifetime.map(|seconds| began + Duration::from_secs_f64(seconds)),
        }
    }

    fn time(&self) -> f64 {
        let time = self.clock + self.began.elapsed().as_secs_f64();
        self.provider.lock().unwrap().clock = time;
        time
    }

    async fn wait(&self, seconds: f64) {
        let end = Instant::now() + Duration::from_secs_f64(seconds);
        match self.death {
            Some(death) if death < end => {
                sleep_until(death).await;
                self.time();
                std::panic::resume_unwind(Box::new(Killed));
            }
            _ => sleep_until(end).await,
        }
    }
}

impl Transport for Connection<'_> {
    fn send(&self, call: Call) -> LocalBoxFuture<'_, Result<Response, Fault>> {
        let exchange = async move {
            self.wait(0.1).await;
            self.time();
            let (response, latency) = self.provider.lock().unwrap().respond(&call);
            self.wait(latency).await;
            response
        };
        exchange.boxed_local()
    }

    fn unix_time(&self) -> i64 {
        self.time() as i64
    }
}
