//! A model behind an HTTP API: its settings and its requests.

mod cost;
mod receive;

use serde_json::json;
use study::{Ask, Cell, LiveModel, Method, Price, Provider};

use crate::catalog::{self, NoTemperature, Traits};
use crate::dialect::Dialect;
use crate::endpoint::{Endpoint, Headers};
use crate::providers::{self, Question, Wire};
use crate::request::Request;
use crate::transport::{Body, Call, SMALL_RESPONSE};
pub use cost::{Forecast, Tariff};
pub use receive::Received;

/// OpenAI's limit on `n`.
const MAX_SHARED: usize = 128;
/// What a token may take in a response, with its escapes.
const BYTES_A_TOKEN: usize = 8;

/// A model behind an HTTP API. Making one sends nothing and needs no key.
pub struct Hosted<'a> {
    pub(crate) model: &'a LiveModel,
    pub(crate) wire: &'static dyn Wire,
    pub(crate) endpoint: Endpoint,
    traits: Traits,
}

impl<'a> Hosted<'a> {
    /// Resolves the model's address. `None` for the embedded model.
    pub fn new(model: &'a LiveModel) -> Option<Result<Self, String>> {
        let wire = providers::wire(model.provider)?;
        let endpoint = Endpoint::new(
            model,
            &wire.access(),
            |address| wire.complete_address(address),
            |name| std::env::var(name).ok(),
        );
        Some(endpoint.map(|endpoint| Self {
            model,
            wire,
            endpoint,
            traits: catalog::traits(model),
        }))
    }

    /// Where its requests go.
    pub fn address(&self) -> &str {
        self.endpoint.address()
    }

    /// The study file's price, the table's, or nothing for the user's own server on this computer.
    pub fn price(&self) -> Option<Price> {
        let own_server = self.wire.access().self_hosted
            && self.endpoint.is_loopback()
            && !self.model.model.ends_with("cloud");
        self.model
            .price
            .or(self.traits.price)
            .or(own_server.then_some(Price {
                input: 0.0,
                cached: None,
                output: 0.0,
            }))
    }

    /// Whether it reasons before it answers, as far as is known.
    pub fn thinks(&self) -> bool {
        self.model
            .reasoning_effort
            .as_deref()
            .map_or(self.traits.thinks, |effort| effort != "none")
    }

    /// Whether asking it costs nothing.
    pub fn is_free(&self) -> bool {
        self.price()
            .is_some_and(|price| price.input == 0.0 && price.output == 0.0)
    }

    /// The day on which its provider ends it, as `2027-01-14`, if one is announced.
    pub fn shutdown(&self) -> Option<&str> {
        self.traits.shutdown.as_deref()
    }

    /// How the store names the owner of its batches.
    pub fn owner(&self) -> String {
        format!("{} at {}", self.model.id(), self.address())
    }

    /// Whether its provider has a batch service.
    pub fn has_batches(&self) -> bool {
        self.wire.batch_service().is_some()
    }

    /// See [`study::Respondent::identity`].
    pub fn identity(&self, cell: &Cell) -> String {
        let LiveModel {
            version,
            reasoning_effort,
            max_tokens,
            structured,
            ..
        } = self.model;
        let mut identity = json!({
            "model": self.model.id(), "address": self.address(), "version": version, "temperature": cell.temperature(),
            "reasoning_effort": reasoning_effort, "max_tokens": max_tokens, "structured": structured,
        });
        // These models reason only because `thinking` is sent. Replies that were stored with an
        // effort and without it must not pass for reasoned ones.
        if self.model.provider == Provider::Anthropic && self.thinks() && !self.traits.thinks {
            identity["thinking"] = json!(true);
        }
        identity.to_string()
    }

    /// Refuses, before any money is spent, a setting that the model cannot honour.
    pub fn check(&self, cell: &Cell) -> Result<(), String> {
        if let (Some(effort), Some(efforts)) = (&self.model.reasoning_effort, &self.traits.efforts)
            && !efforts.contains(effort)
        {
            let remedy = if efforts.is_empty() {
                "It does not reason; remove the line.".to_owned()
            } else {
                format!("Choose from: {}.", efforts.join(", "))
            };
            return Err(format!(
                "it does not take reasoning_effort = \"{effort}\". {remedy}"
            ));
        }
        if self.model.structured && self.traits.schema == Some(false) {
            return Err("it has no schema mode; remove `structured`".to_owned());
        }
        if self.model.share_requests == Some(true) && self.wire.shares_requests().is_none() {
            return Err(
                "its provider gives one reply a request; remove `share_requests`".to_owned(),
            );
        }
        match (cell.asked_temperature(), self.no_temperature()) {
            (None, _)
            | (_, None)
            | (Some(1.0), Some(NoTemperature::Never | NoTemperature::UnlessThinking)) => {}
            (Some(asked), Some(NoTemperature::UnlessThinking)) => {
                return Err(format!(
                    "it cannot take temperature {asked} while it reasons; set reasoning_effort = \"none\", or remove the temperature"
                ));
            }
            (Some(asked), Some(_)) => {
                return Err(format!(
                    "it cannot take temperature {asked}, or any other; remove the temperature"
                ));
            }
        }
        self.wire
            .check(&self.question(cell, &cell.order(1), 1, self.dialect()))
    }

    /// Whether the table says that it takes no temperature.
    pub fn takes_no_temperature(&self) -> bool {
        self.no_temperature().is_some()
    }

    fn no_temperature(&self) -> Option<NoTemperature> {
        self.traits
            .temperature
            .filter(|rule| *rule != NoTemperature::UnlessThinking || self.thinks())
    }

    /// Providers charge the cap against their rate limits, so it is no larger than a reply may need.
    fn max_tokens(&self, cell: &Cell) -> u32 {
        let room = match self.model.reasoning_effort.as_deref() {
            Some("high" | "xhigh" | "max") => 16_384,
            _ if self.thinks() => 8192,
            None if !self.traits.listed => 2048,
            _ => 512,
        };
        self.model
            .max_tokens
            .unwrap_or(room.max(4 * answer_tokens(cell)))
    }

    pub(crate) fn headers(&self) -> Headers {
        let key = self.endpoint.key.as_ref();
        self.wire.headers(key.map(|key| key.variable))
    }

    /// The dialect in which a server is first addressed.
    pub(crate) fn dialect(&self) -> Dialect {
        let shares = self.model.share_requests.or(self.wire.shares_requests()) == Some(true);
        Dialect {
            max_shared: if shares { MAX_SHARED } else { 1 },
            temperature: self.no_temperature().is_none(),
            unfiltered: self.model.provider == Provider::OpenRouter,
            new_cap_name: true,
            seed: self.wire.takes_seed(),
            user: true,
        }
    }

    fn question(&self, cell: &Cell, order: &[usize], n: usize, dialect: Dialect) -> Question<'a> {
        // A temperature that the user asked for goes to any model that is not known to fix its own.
        let insists = cell.asked_temperature().is_some() && self.no_temperature().is_none();
        Question {
            model: &self.model.model,
            messages: cell.messages(order),
            n,
            temperature: (dialect.temperature || insists).then(|| cell.temperature()),
            effort: self.model.reasoning_effort.as_deref(),
            thinking: self.traits.thinking,
            max_tokens: self.max_tokens(cell),
            schema: self.model.structured.then(|| providers::schema(cell)),
            dialect,
            nonce: 0,
        }
    }

    /// The request for draws that have the same item order.
    pub(crate) fn request(
        &self,
        ask: &Ask,
        draws: &[u32],
        dialect: Dialect,
        nonce: u64,
        tariff: Tariff,
    ) -> Request {
        let order = ask.cell.order(draws[0]);
        let question = Question {
            nonce,
            ..self.question(&ask.cell, &order, draws.len(), dialect)
        };
        let mut request = Request {
            cell: ask.id,
            draws: draws.to_vec(),
            order,
            body: self.wire.body(&question).to_string(),
            temperature: question.temperature,
            ceiling: 0.0,
        };
        request.ceiling = self.ceiling(&ask.cell, &request, tariff);
        request
    }

    /// The live call for a request. It reads no more than its replies can hold.
    pub(crate) fn call(&self, cell: &Cell, request: &Request) -> Call {
        let tokens = request.draws.len() * self.max_tokens(cell) as usize;
        Call {
            path: self.wire.path(&self.model.model),
            query: Vec::new(),
            body: Body::Json(request.body.clone()),
            max_bytes: SMALL_RESPONSE + BYTES_A_TOKEN * tokens,
        }
    }
}

/// The tokens in a reply of the form that was asked for, inside a code fence.
fn answer_tokens(cell: &Cell) -> u32 {
    let per_item = if cell.condition.method == Method::Distribution {
        4 + 4 * cell.instrument.options.len()
    } else {
        5
    };
    6 + (cell.instrument.items.len() * per_item) as u32
}
