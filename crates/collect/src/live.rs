//! Sends one model's requests live: as fast as the server allows, and none unrecorded.
//!
//! A request enters the store's journal before it leaves. The entry goes when its replies are
//! stored or the server turns it down, so what stays there was lost and may have been billed.

mod traffic;

use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use study::{Ask, Exchange, Failure, Sink};
use tokio::sync::SemaphorePermit;

use crate::client::{Client, Funded};
use crate::dialect::Dialect;
use crate::fault::{Fault, Kind};
use crate::hosted::{Received, Tariff};
use crate::ledger::Shortfall;
use crate::queue::{Pending, Queue};
use crate::request::JournalEntry;
use crate::retry::{self, Attempt, Decision, Policy};
use crate::transport::Response;
pub use traffic::Traffic;

/// How soon a stop, a free permit or free money is noticed, in seconds.
const TICK: f64 = 0.05;
/// A commit costs several requests' worth of CPU, so a reply waits this long for others to share it.
const LINGER: Duration = Duration::from_millis(2);
/// While no reply could be read, this bounds both the requests in flight and the draws in each.
const WARY: usize = 8;
/// After this many seconds without any response, the user hears why nothing moves.
const QUIET: f64 = 60.0;

/// A request in flight, and all that it holds.
struct Flight<'a> {
    funded: Funded<'a>,
    dialect: Dialect,
    sent_at: f64,
    permit: SemaphorePermit<'a>,
    /// Its entry in the journal.
    entry: i64,
}

/// What some responses leave to be written to the store.
#[derive(Default)]
struct Records {
    exchanges: Vec<Exchange>,
    /// The entries of requests that cost nothing.
    withdrawn: Vec<i64>,
    added: Vec<JournalEntry>,
}

struct Scheduler<'a> {
    client: &'a Client<'a>,
    asks: &'a [Ask<'a>],
    sink: &'a dyn Sink,
    policy: &'a mut Policy,
    traffic: &'a mut Traffic,
    queue: Queue,
    /// Draws that failed, and when each may go again.
    resting: Vec<(f64, Pending)>,
    /// Why no more is sent.
    stop: Option<Failure>,
    /// Why some draws were left for the next run.
    set_aside: Option<Failure>,
}

pub async fn run(
    client: &Client<'_>,
    policy: &mut Policy,
    traffic: &mut Traffic,
    asks: &[Ask<'_>],
    sink: &dyn Sink,
) -> Result<(), Failure> {
    traffic.recall(client, asks)?;
    let mut scheduler = Scheduler {
        client,
        asks,
        sink,
        queue: Queue::new(asks, policy.dialect.max_shared),
        policy,
        traffic,
        resting: Vec::new(),
        stop: None,
        set_aside: None,
    };
    let mut flights = FuturesUnordered::new();
    let mut last_news = client.now();
    loop {
        for flight in scheduler.launch(flights.len()) {
            let Funded {
                pending, request, ..
            } = &flight.funded;
            let call = client.hosted.call(&asks[pending.ask].cell, request);
            let timeout = scheduler.policy.timeout(client.hosted, pending.setbacks);
            let response = call.send_within(&*client.transport, timeout);
            flights.push(response.map(|response| (flight, response)));
        }
        if sink.giving_up() || (flights.is_empty() && !scheduler.has_more_to_send()) {
            return scheduler.stop.or(scheduler.set_aside).map_or(Ok(()), Err);
        }
        tokio::select! {
            biased;
            Some(first) = flights.next() => {
                let linger = tokio::time::sleep(scheduler.idle_time().min(LINGER));
                let mut landed = vec![first];
                landed.extend(flights.by_ref().take_until(linger).collect::<Vec<_>>().await);
                landed.extend(std::iter::from_fn(|| flights.next().now_or_never().flatten()));
                scheduler.land(landed);
                last_news = client.now();
            }
            () = tokio::time::sleep(scheduler.idle_time()) => {}
        }
        if flights.is_empty() {
            last_news = client.now();
        } else if client.now() - last_news > QUIET {
            sink.notice("waiting for slow replies, since giving them up could bias the sample");
        }
    }
}

impl<'a> Scheduler<'a> {
    fn is_sending(&self) -> bool {
        self.stop.is_none() && !self.sink.stopping()
    }

    fn has_more_to_send(&self) -> bool {
        self.is_sending() && !(self.queue.is_empty() && self.resting.is_empty())
    }

    fn idle_time(&self) -> Duration {
        let until_ready = self.traffic.pacer.ready_at() - self.client.now();
        let seconds = if until_ready > 0.0 {
            // A sleep of no length at all would spin.
            until_ready.clamp(1e-6, TICK)
        } else {
            TICK
        };
        Duration::from_secs_f64(seconds)
    }

    /// A bound on the requests in flight and on the draws in each, while more could be a waste.
    fn caution(&self) -> usize {
        // Only a first reply shows whether the server keeps to the token cap, as reserving assumes.
        let is_capped = self.client.shared.ledger.is_capped() && !self.client.hosted.is_free();
        if is_capped && !self.policy.has_succeeded() {
            1
        } else if self.sink.is_wary() {
            WARY
        } else {
            usize::MAX
        }
    }

    /// The requests that may leave now, entered in the journal.
    fn launch(&mut self, in_flight: usize) -> Vec<Flight<'a>> {
        let mut flights = Vec::new();
        while let Some(flight) = self.next_flight(in_flight + flights.len()) {
            flights.push(flight);
        }
        let entries: Vec<_> = flights
            .iter()
            .map(|flight| flight.funded.request.entry())
            .collect();
        match self.client.store.update_journal(&entries, &[]) {
            Ok(ids) => {
                for (flight, id) in flights.iter_mut().zip(ids) {
                    flight.entry = id;
                }
                flights
            }
            Err(error) => {
                self.stop = Some(error.into());
                Vec::new()
            }
        }
    }

    /// The next request, if the pace, the permits and the ledger allow one now.
    fn next_flight(&mut self, in_flight: usize) -> Option<Flight<'a>> {
        let Client { hosted, shared, .. } = self.client;
        let now = self.client.now();
        let caution = self.caution();
        let window = self
            .traffic
            .pacer
            .window(now)
            .min(shared.permits_each)
            .min(caution);
        if !self.is_sending() || in_flight >= window || now < self.traffic.pacer.ready_at() {
            return None;
        }
        for (_, pending) in self.resting.extract_if(.., |(until, _)| *until <= now) {
            self.queue.push(pending);
        }
        let permit = shared.permits.try_acquire().ok()?;
        let dialect = self.policy.dialect;
        let request_for = |pending: &Pending| {
            let ask = &self.asks[pending.ask];
            let nonce = self.traffic.nonce(ask.id, pending);
            let mut request = hosted.request(ask, &pending.draws, dialect, nonce, Tariff::Live);
            request.ceiling *= self.traffic.overrun();
            request
        };
        let max_shared = dialect.max_shared.min(caution);
        let funded = match self
            .client
            .fund_next(&mut self.queue, max_shared, request_for)
        {
            Ok(funded) => funded?,
            Err(Shortfall::ForNow) => return None,
            Err(Shortfall::Final) => {
                self.stop = Some(shared.ledger.exhausted());
                return None;
            }
        };
        self.traffic.pacer.sent(now);
        Some(Flight {
            funded,
            dialect,
            sent_at: now,
            permit,
            entry: 0,
        })
    }

    fn land(&mut self, landed: Vec<(Flight, Result<Response, Fault>)>) {
        let was_sharing = self.policy.dialect.max_shared > 1;
        let mut records = Records::default();
        let mut permits = Vec::new();
        for (flight, response) in landed {
            let cell = &self.asks[flight.funded.pending.ask].cell;
            let request = &flight.funded.request;
            let received = self.client.hosted.read(request, response, Tariff::Live);
            permits.push(match received {
                Ok(received) => {
                    let n = received.exchange.replies.len();
                    self.traffic.note_overrun(self.client.hosted.overrun(
                        cell,
                        &received.charge,
                        n,
                    ));
                    self.succeeded(flight, received, &mut records)
                }
                Err(fault) => self.failed(flight, &fault, &mut records),
            });
        }
        if was_sharing && self.policy.dialect.max_shared == 1 {
            self.queue.unshare();
        }
        let delivered = self.sink.deliver(&records.exchanges);
        let updated = self
            .client
            .store
            .update_journal(&records.added, &records.withdrawn);
        if let Err(failure) = delivered.and(updated.map_err(Failure::from)) {
            self.stop = Some(failure);
        }
    }

    /// Returns the flight's permit, to be held until its records are stored.
    fn succeeded<'f>(
        &mut self,
        flight: Flight<'f>,
        mut received: Received,
        records: &mut Records,
    ) -> SemaphorePermit<'f> {
        let Funded {
            mut pending,
            request,
            reservation,
        } = flight.funded;
        let now = self.client.now();
        reservation.settle(received.counted_cost());
        self.traffic.pacer.succeeded(now, flight.sent_at);
        self.policy.note_latency(now - flight.sent_at);
        self.policy
            .succeeded(&received, pending.draws.len(), self.sink);

        if let Some(evidence) = self.traffic.copy_evidence(&received) {
            records.withdrawn.push(flight.entry);
            records.added.push(JournalEntry {
                ceiling: received.counted_cost(),
                ..request.entry_for_money()
            });
            // The first may be a retry that found its own lost reply. The second was never sent before.
            if pending.setbacks.was_copy {
                self.stop.get_or_insert(self.cached(evidence));
            }
            pending.setbacks.was_copy = true;
        } else {
            records.added.extend(received.broken_entry(&request));
            pending.draws.drain(..received.exchange.replies.len());
            pending.setbacks.failures += u32::from(received.broken > 0);
            received.exchange.journal_entry = Some(flight.entry);
            records.exchanges.push(received.exchange);
        }
        self.queue.push(pending);
        flight.permit
    }

    /// Returns the flight's permit, to be held until its records are stored.
    fn failed<'f>(
        &mut self,
        flight: Flight<'f>,
        fault: &Fault,
        records: &mut Records,
    ) -> SemaphorePermit<'f> {
        let Funded {
            mut pending,
            reservation,
            ..
        } = flight.funded;
        if !fault.may_be_billed() {
            reservation.settle(0.0);
            records.withdrawn.push(flight.entry);
        }
        match fault.kind {
            Kind::RateLimited => pending.setbacks.rate_limits += 1,
            Kind::Rejected => {}
            _ => pending.setbacks.failures += 1,
        }
        let now = self.client.now();
        let cell = &self.asks[pending.ask].cell;
        let attempt = Attempt {
            cell,
            n: pending.draws.len(),
            dialect: flight.dialect,
            sent_at: flight.sent_at,
            setbacks: pending.setbacks,
        };
        match self.policy.failed(attempt, fault, now, self.sink) {
            Decision::Amend => self.queue.push(pending),
            Decision::Wait(_) if fault.kind == Kind::RateLimited => {
                // The pacer finds the limit from its refusals, and times the next request itself.
                let hint = fault.wait.map(|wait| wait.as_secs_f64());
                self.traffic.pacer.refused(now, flight.sent_at, hint);
                self.queue.push(pending);
            }
            Decision::Wait(seconds) => {
                self.traffic.pacer.pause(now + seconds);
                let rest = retry::backoff(pending.setbacks.failures);
                self.resting.push((now + rest, pending));
            }
            Decision::SetAside => self.set_aside = Some(self.client.failure(fault)),
            Decision::Stop => {
                self.stop.get_or_insert(self.client.failure_in(cell, fault));
            }
        }
        flight.permit
    }

    fn cached(&self, evidence: &str) -> Failure {
        Failure::Stopped(format!(
            "{} answers from a cache ({evidence}), and copies of one reply are not a sample. \
             The copies are not stored. Switch the gateway's cache off, or give the provider's own address.",
            self.client.hosted.address()
        ))
    }
}
