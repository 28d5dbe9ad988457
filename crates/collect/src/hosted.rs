//! A model behind an HTTP API: its settings, its requests and their cost.

use serde_json::json;
use study::{Ask, Cell, Exchange, Finish, LiveModel, Method, Price, Provider, Reply, Usage};

use crate::catalog::{self, NoTemperature, Traits};
use crate::endpoint::Endpoint;
use crate::fault::{Fault, Kind};
use crate::http::Response;
use crate::providers::{self, Completion, Question, Wire};
use crate::queue::Queue;

/// OpenAI's limit on `n`.
const MAX_SHARED: usize = 128;
/// Both batch services charge half.
const BATCH_RATE: f64 = 0.5;
/// A guess, until a pilot has measured it.
const THINKING_TOKENS: f64 = 600.0;

/// A model behind an HTTP API. Making one sends nothing and needs no key.
pub struct Hosted<'a> {
    pub(crate) model: &'a LiveModel,
    pub(crate) wire: &'static dyn Wire,
    pub(crate) endpoint: Endpoint,
    traits: Traits,
}

/// What a server has turned out to accept. Only choices that the user left to us ever give way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub max_shared: usize,
    temperature: bool,
    unfiltered: bool,
    old_cap_name: bool,
}

/// A request, ready to send.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub cell: i64,
    pub draws: Vec<u32>,
    pub order: Vec<usize>,
    pub body: String,
    pub temperature: Option<f64>,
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
        let identity = json!({
            "model": self.model.id(), "address": self.address(), "version": version, "temperature": cell.temperature(),
            "reasoning_effort": reasoning_effort, "max_tokens": max_tokens, "structured": structured,
        });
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

    pub(crate) fn dialect(&self) -> Dialect {
        let shares = self.model.share_requests.or(self.wire.shares_requests()) == Some(true);
        Dialect {
            max_shared: if shares { MAX_SHARED } else { 1 },
            temperature: self.no_temperature().is_none(),
            unfiltered: self.model.provider == Provider::OpenRouter,
            old_cap_name: false,
        }
    }

    /// What to try after the server rejected a request for `n` replies, and a word for the user.
    pub(crate) fn concede(
        &self,
        sent: Dialect,
        n: usize,
        cell: &Cell,
        fault: &Fault,
    ) -> Option<(Dialect, &'static str)> {
        let may_drop_temperature = sent.temperature && cell.asked_temperature().is_none();
        let no_temperature = (
            Dialect {
                temperature: false,
                ..sent
            },
            "it takes no temperature, so it samples at its own default",
        );
        let no_route = fault.names("endpoints");
        if fault.names("temperature") {
            may_drop_temperature.then_some(no_temperature)
        } else if fault.names("max_completion_tokens")
            && !sent.old_cap_name
            && !fault.names("context")
        {
            Some((
                Dialect {
                    old_cap_name: true,
                    ..sent
                },
                "the server takes its token cap as `max_tokens`",
            ))
        } else if n > 1 {
            let unsupported = fault.names("n")
                && ["unsupported", "supported", "unknown", "unrecognized"]
                    .iter()
                    .any(|word| fault.names(word));
            Some((
                Dialect {
                    max_shared: if unsupported { 1 } else { n.div_ceil(4) },
                    ..sent
                },
                FEWER_SHARED,
            ))
        } else if no_route && sent.unfiltered {
            Some((
                Dialect {
                    unfiltered: false,
                    ..sent
                },
                "no backend takes all of top_k, top_p, min_p and repetition_penalty, so its defaults apply",
            ))
        } else {
            (no_route && may_drop_temperature).then_some(no_temperature)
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
            max_tokens: self.max_tokens(cell),
            schema: self.model.structured.then(|| providers::schema(cell)),
            unfiltered: dialect.unfiltered,
            old_cap_name: dialect.old_cap_name,
        }
    }

    /// The request for draws that have the same item order.
    pub(crate) fn request(&self, ask: &Ask, draws: Vec<u32>, dialect: Dialect) -> Request {
        let order = ask.cell.order(draws[0]);
        let question = self.question(&ask.cell, &order, draws.len(), dialect);
        Request {
            cell: ask.id,
            body: self.wire.body(&question).to_string(),
            temperature: question.temperature,
            draws,
            order,
        }
    }

    fn cost(&self, usage: Usage, batch: bool) -> Option<f64> {
        let price = self.price()?;
        let cached = usage.cached.min(usage.input);
        let full = (usage.input - cached) as f64 * price.input
            + cached as f64 * price.cached.unwrap_or(price.input)
            + usage.output as f64 * price.output;
        Some(full / 1e6 * if batch { BATCH_RATE } else { 1.0 })
    }

    /// The most that a request can cost. No token is shorter than a byte, which leaves room for
    /// what a provider adds to the prompt.
    pub(crate) fn ceiling(&self, cell: &Cell, request: &Request, batch: bool) -> f64 {
        let output = request.draws.len() as u64 * u64::from(self.max_tokens(cell));
        self.cost(
            Usage {
                input: request.body.len() as u64,
                cached: 0,
                output,
            },
            batch,
        )
        .unwrap_or(0.0)
    }

    /// The replies in a response, for as many of the request's draws as it has.
    pub(crate) fn exchange(
        &self,
        request: &Request,
        response: Response,
        batch: bool,
    ) -> Result<Exchange, Fault> {
        let completion = match response.fault {
            None => self.wire.completion(&response.body),
            Some(Fault {
                kind: Kind::Blocked,
                ..
            }) => {
                let blocked = Reply {
                    text: String::new(),
                    finish: Finish::Filter,
                    valid_share: None,
                };
                Completion {
                    replies: vec![blocked; request.draws.len()],
                    usage: Some(Usage::default()),
                    ..Completion::default()
                }
            }
            Some(fault) => return Err(fault),
        };
        if completion.replies.is_empty() {
            return Err(Fault::new(
                Kind::Lost,
                "the response holds no reply; check that the address is the API's own",
            ));
        }
        Ok(Exchange {
            cell: request.cell,
            order: request.order.clone(),
            sent: request.body.clone(),
            received: response.text,
            request_id: response.request_id,
            version: completion.version,
            temperature: request.temperature,
            usage: completion.usage,
            cost: completion
                .cost
                .or_else(|| self.cost(completion.usage?, batch)),
            replies: request
                .draws
                .iter()
                .copied()
                .zip(completion.replies)
                .collect(),
        })
    }

    /// What these draws will take. `measured` gives a cell's tokens per request and per reply, where
    /// stored replies show them.
    pub fn forecast(
        &self,
        ask: &Ask,
        block: u32,
        batch: bool,
        measured: Option<(f64, f64)>,
    ) -> Forecast {
        let cell = &ask.cell;
        let blocks = ask
            .draws
            .chunk_by(|a, b| (a - 1) / block == (b - 1) / block);
        let shared = self.dialect().max_shared;
        let requests: u64 = blocks
            .map(|draws| {
                Queue::count(
                    &Ask {
                        draws: draws.to_vec(),
                        ..*ask
                    },
                    shared,
                )
            })
            .sum();
        let (input, output) = measured.unwrap_or_else(|| {
            let prompt: f64 = cell
                .unshuffled()
                .iter()
                .map(|message| 7.0 + message.content.len() as f64 / 3.8)
                .sum();
            (
                prompt,
                f64::from(answer_tokens(cell)) + if self.thinks() { THINKING_TOKENS } else { 0.0 },
            )
        });
        let replies = ask.draws.len() as f64;
        let usage = Usage {
            input: (input * requests as f64).round() as u64,
            cached: 0,
            output: (output * replies).round() as u64,
        };
        let capped = Usage {
            output: replies as u64 * u64::from(self.max_tokens(cell)),
            ..usage
        };
        Forecast {
            requests,
            usage,
            cost: self.cost(usage, batch),
            ceiling: self.cost(capped, batch),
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

pub(crate) const FEWER_SHARED: &str = "the server gives fewer replies to one request than asked, so this takes more requests than planned";

impl Dialect {
    /// All that either has conceded.
    pub fn merged(self, other: Self) -> Self {
        Self {
            max_shared: self.max_shared.min(other.max_shared),
            temperature: self.temperature && other.temperature,
            unfiltered: self.unfiltered && other.unfiltered,
            old_cap_name: self.old_cap_name || other.old_cap_name,
        }
    }

    pub fn sharing(self, max_shared: usize) -> Self {
        Self { max_shared, ..self }
    }
}

impl std::iter::Sum for Forecast {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        parts.fold(
            Self {
                cost: Some(0.0),
                ceiling: Some(0.0),
                ..Self::default()
            },
            |mut total, part| {
                total.usage += part.usage;
                Self {
                    requests: total.requests + part.requests,
                    cost: add(total.cost, part.cost),
                    ceiling: add(total.ceiling, part.ceiling),
                    ..total
                }
            },
        )
    }
}
