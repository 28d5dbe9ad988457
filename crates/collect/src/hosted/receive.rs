//! From a response, live or from a batch, to the replies that it holds and what they cost.

use study::{Exchange, Finish};

use super::{Hosted, Tariff};
use crate::fault::{Fault, Kind};
use crate::providers::{self, Charge, Completion};
use crate::request::{JournalEntry, Request};
use crate::transport::Response;

/// A response that holds an outcome for at least one draw.
pub struct Received {
    /// Its replies are those of the request's first draws.
    pub exchange: Exchange,
    /// For how many further draws the server broke off.
    pub broken: usize,
    /// Whether what happened to one reply ended the whole request.
    pub is_collective: bool,
    pub charge: Charge,
    pub response_id: Option<String>,
    pub is_cache_hit: bool,
}

impl Received {
    /// What it has cost, or may have where it gives no usage.
    pub fn counted_cost(&self) -> f64 {
        self.exchange.cost.unwrap_or(self.exchange.possible_cost)
    }

    /// The record of the draws that the server broke off, whose cost is in that of the others.
    pub fn broken_entry(&self, request: &Request) -> Option<JournalEntry> {
        let unanswered = request.draws.iter().skip(self.exchange.replies.len());
        let draws: Vec<u32> = unanswered.take(self.broken).copied().collect();
        (!draws.is_empty()).then_some(JournalEntry {
            cell: request.cell,
            draws,
            ceiling: 0.0,
        })
    }
}

impl Hosted<'_> {
    /// Whatever the model did is a reply here, even where the provider reports it as an error.
    /// A fault is left only where the model's answer is unknown.
    pub(crate) fn read(
        &self,
        request: &Request,
        response: Result<Response, Fault>,
        tariff: Tariff,
    ) -> Result<Received, Fault> {
        let response = response?;
        let mut ceiling = request.ceiling;
        let mut is_collective = false;
        let mut completion = match self.completion(&response) {
            Ok(completion) => completion,
            Err(fault) => {
                let Some(finish) = fault.finish() else {
                    return Err(fault);
                };
                let mut completion = Completion::default();
                let n = request.draws.len();
                let reply = providers::reply(String::new(), finish);
                if fault.kind == Kind::PromptBlocked {
                    ceiling = self.ceiling_with(request, 0, tariff);
                    completion.replies = vec![reply; n];
                } else {
                    // One reply is enough to fail a whole request. What the others said is lost.
                    is_collective = true;
                    completion.replies = vec![reply];
                    completion.broken = vec![fault; n - 1];
                }
                completion
            }
        };
        if completion.replies.is_empty() {
            return Err(without_replies(completion.broken.pop()));
        }

        let free = self.is_free().then_some(0.0);
        let cost = self.charged(&completion.charge, tariff).or(free);
        let exchange = Exchange {
            cell: request.cell,
            order: request.order.clone(),
            sent: request.body.clone(),
            received: response.text,
            request_id: response.request_id,
            version: completion.version,
            temperature: request.temperature,
            usage: completion.charge.usage,
            cost,
            possible_cost: if cost.is_some() { 0.0 } else { ceiling },
            journal_entry: None,
            replies: request
                .draws
                .iter()
                .copied()
                .zip(completion.replies)
                .collect(),
        };
        Ok(Received {
            exchange,
            broken: completion.broken.len(),
            is_collective,
            charge: completion.charge,
            response_id: completion.id,
            is_cache_hit: response.is_cache_hit,
        })
    }

    fn completion(&self, response: &Response) -> Result<Completion, Fault> {
        let body = response.json()?;
        if !response.is_oversized {
            return Ok(self.wire.completion(&body));
        }
        // A server that ignores the token cap lets a model run on.
        let is_reply = response.text.trim_start().starts_with('{');
        let kind = if is_reply {
            Kind::Ended(Finish::Length)
        } else {
            Kind::Lost
        };
        Err(Fault::new(
            kind,
            "the response is far larger than its replies can be",
        ))
    }
}

fn without_replies(broken: Option<Fault>) -> Fault {
    match broken {
        // The model had begun, so this is no refusal to take the request on.
        Some(fault) if fault.is_passing() => Fault {
            kind: Kind::Lost,
            ..fault
        },
        Some(fault) => fault,
        None => Fault::new(
            Kind::Lost,
            "the response holds no reply; check that the address is the API's own",
        ),
    }
}
