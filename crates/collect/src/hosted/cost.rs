//! What a hosted model's requests cost, can cost at most, and are expected to cost.

use study::{Ask, Cell, Usage};

use super::{Hosted, answer_tokens};
use crate::providers::Charge;
use crate::queue::Queue;
use crate::request::Request;

/// Both batch services charge half.
const BATCH_RATE: f64 = 0.5;
/// OpenAI, from gpt-5.6, and Anthropic charge a quarter more for input that they write to a cache.
const CACHE_WRITE_SURCHARGE: f64 = 0.25;
/// A guess, until a pilot has measured it.
const THINKING_TOKENS: f64 = 600.0;

/// The price list that a request falls under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tariff {
    /// The full price.
    Live,
    /// The batch service's.
    Batch,
}

/// What some draws are expected to take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Forecast {
    /// Requests, if the server takes `n`.
    pub requests: u64,
    /// Expected tokens.
    pub usage: Usage,
    /// Expected US dollars, if the price is known.
    pub cost: Option<f64>,
    /// US dollars if every reply ran to its token cap.
    pub ceiling: Option<f64>,
}

impl Hosted<'_> {
    /// What a response has cost, if that is known.
    pub(super) fn charged(&self, charge: &Charge, tariff: Tariff) -> Option<f64> {
        charge
            .stated
            .or_else(|| self.cost(charge.usage?, charge.cache_writes, tariff))
    }

    /// A live response's cost over what its `n` replies would have cost at the token cap, if it
    /// shows that the cap does not bound what this server bills.
    pub(crate) fn overrun(&self, cell: &Cell, charge: &Charge, n: usize) -> Option<f64> {
        let at_cap = Usage {
            output: n as u64 * u64::from(self.max_tokens(cell)),
            cached: 0,
            ..charge.usage?
        };
        let bound = self.cost(at_cap, charge.cache_writes, Tariff::Live)?;
        let ratio = self.charged(charge, Tariff::Live)? / bound;
        (ratio.is_finite() && (charge.is_uncapped || ratio > 1.0)).then_some(ratio)
    }

    fn cost(&self, usage: Usage, cache_writes: u64, tariff: Tariff) -> Option<f64> {
        let price = self.price()?;
        let cached = usage.cached.min(usage.input);
        let fresh = (usage.input - cached) as f64 + CACHE_WRITE_SURCHARGE * cache_writes as f64;
        let input = fresh * price.input + cached as f64 * price.cached.unwrap_or(price.input);
        let full = (input + usage.output as f64 * price.output) / 1e6;
        Some(match tariff {
            Tariff::Live => full,
            Tariff::Batch => full * BATCH_RATE,
        })
    }

    /// The most that a request can cost if the server keeps to the token cap.
    pub(super) fn ceiling(&self, cell: &Cell, request: &Request, tariff: Tariff) -> f64 {
        let output = request.draws.len() as u64 * u64::from(self.max_tokens(cell));
        self.ceiling_with(request, output, tariff)
    }

    /// No token is shorter than a byte, which leaves room for what a provider adds to the prompt.
    pub(super) fn ceiling_with(&self, request: &Request, output: u64, tariff: Tariff) -> f64 {
        let usage = Usage {
            input: request.body.len() as u64,
            cached: 0,
            output,
        };
        self.cost(usage, 0, tariff).unwrap_or(0.0)
    }

    /// What these draws will take. `measured` gives a cell's tokens per request and per reply, where
    /// stored replies show them.
    pub fn forecast(
        &self,
        ask: &Ask,
        block: u32,
        tariff: Tariff,
        measured: Option<(f64, f64)>,
    ) -> Forecast {
        let cell = &ask.cell;
        let max_shared = self.dialect().max_shared;
        let mut requests = 0;
        for draws in ask
            .draws
            .chunk_by(|a, b| (a - 1) / block == (b - 1) / block)
        {
            let draws = draws.to_vec();
            requests += Queue::count(&Ask { draws, ..*ask }, max_shared);
        }
        let (input, output) = measured.unwrap_or_else(|| {
            let messages = cell.unshuffled();
            let prompt = messages
                .iter()
                .map(|message| 7.0 + message.content.len() as f64 / 3.8);
            let thinking = if self.thinks() { THINKING_TOKENS } else { 0.0 };
            (prompt.sum(), f64::from(answer_tokens(cell)) + thinking)
        });
        let replies = ask.draws.len() as u64;
        let usage = Usage {
            input: (input * requests as f64).round() as u64,
            cached: 0,
            output: (output * replies as f64).round() as u64,
        };
        let capped = Usage {
            output: replies * u64::from(self.max_tokens(cell)),
            ..usage
        };
        Forecast {
            requests,
            usage,
            cost: self.cost(usage, 0, tariff),
            ceiling: self.cost(capped, 0, tariff),
        }
    }
}

impl std::iter::Sum for Forecast {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        let mut total = Self {
            cost: Some(0.0),
            ceiling: Some(0.0),
            ..Self::default()
        };
        for part in parts {
            total.requests += part.requests;
            total.usage += part.usage;
            total.cost = add(total.cost, part.cost);
            total.ceiling = add(total.ceiling, part.ceiling);
        }
        total
    }
}
