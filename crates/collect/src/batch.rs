//! Sends a model's requests through its provider's batch service, never the same line twice.
//!
//! A batch is written to the store before it is submitted, and leaves only when all its results
//! are in. Neither service takes an idempotency key, so when it is unknown whether a batch was
//! taken on, or what came of it, the run stops and the batch stays open.

mod remote;

use std::collections::HashMap;

use study::{Ask, Failure, Sink};

use crate::client::Client;
use crate::dialect::Dialect;
use crate::fault::{Fault, Kind};
use crate::hosted::{Received, Tariff};
use crate::ledger::{Reservation, Shortfall};
use crate::providers::batches::Ending;
use crate::queue::{Pending, Queue, Setbacks};
use crate::request::Request;
use crate::retry::{self, Attempt, Decision, Policy};
use crate::store::Batch;
use remote::{Remote, Results};

/// Within both services' limits.
const MAX_LINES: usize = 50_000;
const MAX_BYTES: usize = 100 << 20;
/// What a line takes besides its request's body.
const LINE_BYTES: usize = 128;
/// A full queue halves the next batch, and each one that gets in lets the next grow this much.
const REGROWTH: usize = 4;

pub struct Batches<'a> {
    client: &'a Client<'a>,
    remote: Remote<'a>,
    sink: &'a dyn Sink,
}

/// What came of a batch that is now closed.
#[derive(Default)]
struct Settlement {
    /// The lines that brought replies, by index.
    received: Vec<(usize, Received)>,
    /// The lines that failed, by index.
    faults: Vec<(usize, Fault)>,
    /// Why the batch as a whole was turned down.
    refusal: Option<Fault>,
}

impl<'a> Batches<'a> {
    /// `None` if the model's provider has no batch service.
    pub fn new(client: &'a Client<'a>, sink: &'a dyn Sink) -> Option<Self> {
        let service = client.hosted.wire.batch_service()?;
        let remote = Remote {
            client,
            service,
            sink,
        };
        Some(Self {
            client,
            remote,
            sink,
        })
    }

    /// Collects the batches that earlier runs left open, and returns what the asks still lack.
    pub async fn resume<'c>(
        &self,
        open: Vec<Batch>,
        asks: Vec<Ask<'c>>,
    ) -> Result<Vec<Ask<'c>>, Failure> {
        if open.is_empty() {
            return Ok(asks);
        }
        for mut batch in open {
            let reservation = self.client.shared.ledger.reopen(batch.ceiling());
            self.settle(&mut batch, reservation).await?;
        }
        self.still_missing(asks)
    }

    pub async fn run(&self, policy: &mut Policy, mut asks: Vec<Ask<'_>>) -> Result<(), Failure> {
        let mut max_lines = MAX_LINES;
        let mut refusals = 0;
        while !asks.is_empty() && !self.sink.stopping() {
            // No cache stands before a batch service, so its lines need not be told apart.
            let dialect = Dialect {
                seed: false,
                user: false,
                ..policy.dialect
            };
            let (lines, reservation) = self.pack(&asks, dialect, max_lines).await?;
            let mut batch = self
                .client
                .store
                .add_batch(&self.client.hosted.owner(), lines)?;
            let sent_at = self.client.now();
            let refusal = self.remote.submit(&mut batch).await?;
            let mut settlement = self.settle(&mut batch, reservation).await?;

            let wait = match refusal.or(settlement.refusal.take()) {
                Some(fault) if fault.kind == Kind::QueueFull && batch.lines.len() > 1 => {
                    self.sink.notice(
                        "the account's batch queue is full, so the batch waits and goes in parts",
                    );
                    max_lines = batch.lines.len() / 2;
                    refusals += 1;
                    retry::backoff(refusals + 2)
                }
                Some(fault) => {
                    let wait = policy.wait(&fault, sent_at, self.client.now());
                    wait.ok_or_else(|| self.client.failure(&fault))?
                }
                None => {
                    max_lines = MAX_LINES.min(max_lines * REGROWTH);
                    refusals = 0;
                    self.learn(policy, &asks, &batch, &settlement, dialect, sent_at)?
                }
            };
            asks = self.still_missing(asks)?;
            if !asks.is_empty() {
                self.remote.sleep(wait).await?;
            }
        }
        Ok(())
    }

    /// Puts each line's fate to the policy, and returns how long the next batch must wait.
    fn learn(
        &self,
        policy: &mut Policy,
        asks: &[Ask],
        batch: &Batch,
        settlement: &Settlement,
        dialect: Dialect,
        sent_at: f64,
    ) -> Result<f64, Failure> {
        for (line, received) in &settlement.received {
            policy.succeeded(received, batch.lines[*line].draws.len(), self.sink);
        }
        let cells: HashMap<_, _> = asks.iter().map(|ask| (ask.id, &ask.cell)).collect();
        let mut longest: f64 = 0.0;
        for (line, fault) in &settlement.faults {
            let request = &batch.lines[*line];
            let attempt = Attempt {
                cell: cells[&request.cell],
                n: request.draws.len(),
                dialect,
                sent_at,
                setbacks: Setbacks::default(),
            };
            match policy.failed(attempt, fault, self.client.now(), self.sink) {
                Decision::Amend => {}
                Decision::Wait(seconds) => longest = longest.max(seconds),
                Decision::SetAside | Decision::Stop => {
                    return Err(self.client.failure_in(attempt.cell, fault));
                }
            }
        }
        Ok(longest)
    }

    /// As many requests as one batch and the ledger hold, lowest draws first.
    async fn pack(
        &self,
        asks: &[Ask<'_>],
        dialect: Dialect,
        max_lines: usize,
    ) -> Result<(Vec<Request>, Reservation<'a>), Failure> {
        let Client { hosted, shared, .. } = self.client;
        let mut queue = Queue::new(asks, dialect.max_shared);

        let request_for = |pending: &Pending| {
            hosted.request(
                &asks[pending.ask],
                &pending.draws,
                dialect,
                0,
                Tariff::Batch,
            )
        };
        let mut next = || {
            self.client
                .fund_next(&mut queue, dialect.max_shared, request_for)
        };
        let first = loop {
            match next() {
                Ok(first) => break first.expect("every ask has a draw"),
                Err(Shortfall::ForNow) => self.remote.sleep(1.0).await?,
                Err(Shortfall::Final) => return Err(shared.ledger.exhausted()),
            }
        };
        let mut reservation = first.reservation;
        let mut bytes = first.request.body.len();
        let mut lines = vec![first.request];
        while lines.len() < max_lines
            && bytes < MAX_BYTES
            && let Ok(Some(funded)) = next()
        {
            reservation.absorb(funded.reservation);
            bytes += funded.request.body.len() + LINE_BYTES;
            lines.push(funded.request);
        }
        Ok((lines, reservation))
    }

    /// Waits for the batch, stores its replies and closes it. An error leaves it open, and its
    /// money counted, unless the error is that it was cancelled.
    async fn settle(
        &self,
        batch: &mut Batch,
        reservation: Reservation<'_>,
    ) -> Result<Settlement, Failure> {
        let Results {
            mut by_line,
            ending,
        } = self.remote.results(batch).await?;
        let mut settlement = Settlement::default();
        let mut entries = Vec::new();
        let mut cost = 0.0;
        // Which results of a batch that is given up did arrive may depend on what they say.
        let is_partial = !by_line.is_empty();
        for (index, request) in batch.lines.iter().enumerate() {
            let response = match (by_line.remove(&index), &ending) {
                (Some(response), _) => response,
                (None, Some(_)) => Err(Fault::new(
                    Kind::Busy,
                    "the batch ended before the line ran",
                )),
                (None, None) => {
                    entries.push(if is_partial {
                        request.entry()
                    } else {
                        request.entry_for_money()
                    });
                    continue;
                }
            };
            match self.client.hosted.read(request, response, Tariff::Batch) {
                Ok(received) => {
                    cost += received.counted_cost();
                    entries.extend(received.broken_entry(request));
                    settlement.received.push((index, received));
                }
                Err(fault) => {
                    if fault.may_be_billed() {
                        entries.push(request.entry());
                    }
                    settlement.faults.push((index, fault));
                }
            }
        }
        for part in settlement.received.chunks(1000) {
            let exchanges: Vec<_> = part
                .iter()
                .map(|(_, received)| received.exchange.clone())
                .collect();
            self.sink.deliver(&exchanges)?;
        }
        self.client.store.close_batch(batch, &entries)?;
        let in_doubt: f64 = entries.iter().map(|entry| entry.ceiling).sum();
        reservation.settle(cost + in_doubt);

        match ending {
            Some(Ending::Cancelled) => {
                return Err(Failure::Stopped(format!(
                    "batch {} was cancelled at the provider. The replies that it had finished are \
                     stored, and the rest is not submitted again unless you run the study again.",
                    batch.remote.as_deref().unwrap_or_default()
                )));
            }
            Some(Ending::Failed(fault)) => settlement.refusal = Some(fault),
            Some(Ending::Finished) | None => {}
        }
        Ok(settlement)
    }

    fn still_missing<'c>(&self, mut asks: Vec<Ask<'c>>) -> Result<Vec<Ask<'c>>, Failure> {
        for ask in &mut asks {
            let range = ask.draws[0]..=ask.draws[ask.draws.len() - 1];
            let stored = self.client.store.draws(ask.id, range)?;
            ask.draws.retain(|draw| stored.binary_search(draw).is_err());
        }
        asks.retain(|ask| !ask.draws.is_empty());
        Ok(asks)
    }
}
