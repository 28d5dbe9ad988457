//! Sends one model's requests live: as fast as the server allows, and no reply unstored.

mod traffic;

use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use study::{Ask, Exchange, Failure, Finish, Sink};
use tokio::sync::SemaphorePermit;

use crate::budget::{Reservation, Shortfall};
use crate::fault::{Fault, Kind};
use crate::hosted::{Dialect, FEWER_SHARED, Request};
use crate::http::Response;
use crate::queue::{Parcel, Queue};
use crate::session::Link;
pub use traffic::Traffic;

/// A request that fails this often while others succeed is left for the next run.
const MAX_FAILURES: u32 = 12;
/// When this many replies have all been cut off, the rest would be too.
const TRUNCATED_LIMIT: usize = 200;
/// How soon a stop, a free permit or free money is noticed.
const TICK: f64 = 0.05;
/// A commit costs several requests' worth of CPU, so a reply waits this long for others to share it.
const LINGER: Duration = Duration::from_millis(2);

/// A request in flight, and all that it holds.
struct Flight<'a> {
    parcel: Parcel,
    request: Request,
    dialect: Dialect,
    sent_at: f64,
    reservation: Reservation<'a>,
    permit: SemaphorePermit<'a>,
}

struct Scheduler<'a> {
    link: &'a Link<'a>,
    asks: &'a [Ask<'a>],
    sink: &'a dyn Sink,
    dialect: &'a mut Dialect,
    traffic: &'a mut Traffic,
    queue: Queue,
    /// Parcels that failed, and when each may go again.
    resting: Vec<(f64, Parcel)>,
    /// Why no more is sent.
    stop: Option<Failure>,
    /// Why some draws were given up.
    abandoned: Option<Failure>,
    shared_once: bool,
    /// Replies so far, while every one has been cut off.
    all_truncated: Option<usize>,
}

pub async fn run(
    link: &Link<'_>,
    dialect: &mut Dialect,
    traffic: &mut Traffic,
    asks: &[Ask<'_>],
    sink: &dyn Sink,
) -> Result<(), Failure> {
    let queue = Queue::new(asks, dialect.max_shared);
    let mut scheduler = Scheduler {
        link,
        asks,
        sink,
        dialect,
        traffic,
        queue,
        resting: Vec::new(),
        stop: None,
        abandoned: None,
        shared_once: false,
        all_truncated: Some(0),
    };
    let path = link.hosted.wire.path(&link.hosted.model.model);
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let mut flights = FuturesUnordered::new();
    loop {
        while let Some(flight) = scheduler.launch(flights.len()) {
            let request = link.client.post_json(&path, flight.request.body.clone());
            let timeout = scheduler
                .traffic
                .timeout(link.hosted, flight.parcel.failures);
            flights.push(
                link.client
                    .send(request, timeout)
                    .map(|response| (flight, response)),
            );
        }
        let more_to_send =
            scheduler.is_sending() && !(scheduler.queue.is_empty() && scheduler.resting.is_empty());
        if flights.is_empty() && !more_to_send {
            return scheduler.stop.or(scheduler.abandoned).map_or(Ok(()), Err);
        }
        tokio::select! {
            Some(first) = flights.next() => {
                let linger = tokio::time::sleep(scheduler.idle_time().min(LINGER));
                let mut landed = vec![first];
                landed.extend(flights.by_ref().take_until(linger).collect::<Vec<_>>().await);
                landed.extend(std::iter::from_fn(|| flights.next().now_or_never().flatten()));
                scheduler.land(landed);
            }
            () = tokio::time::sleep(scheduler.idle_time()) => {}
        }
    }
}

impl<'a> Scheduler<'a> {
    fn is_sending(&self) -> bool {
        self.stop.is_none() && !self.sink.stopping()
    }

    fn idle_time(&self) -> Duration {
        let until_ready = self.traffic.pacer.ready_at() - self.traffic.now();
        Duration::from_secs_f64(if until_ready > 0.0 {
            until_ready.min(TICK)
        } else {
            TICK
        })
    }

    /// The next request, if the pace, the permits and the budget allow one now.
    fn launch(&mut self, in_flight: usize) -> Option<Flight<'a>> {
        let (Link { hosted, terms, .. }, now) = (self.link, self.traffic.now());
        if !self.is_sending()
            || in_flight >= self.traffic.pacer.window(now).min(terms.share)
            || now < self.traffic.pacer.ready_at()
        {
            return None;
        }
        for (_, parcel) in self.resting.extract_if(.., |(until, _)| *until <= now) {
            self.queue.push(parcel);
        }
        let permit = terms.permits.try_acquire().ok()?;
        let mut most = self.dialect.max_shared;
        loop {
            let parcel = self.queue.pop(most)?;
            let ask = &self.asks[parcel.ask];
            let request = hosted.request(ask, parcel.draws.clone(), *self.dialect);
            let shortfall = match terms
                .budget
                .reserve(hosted.ceiling(&ask.cell, &request, false))
            {
                Ok(reservation) => {
                    self.traffic.pacer.sent(now);
                    return Some(Flight {
                        parcel,
                        request,
                        dialect: *self.dialect,
                        sent_at: now,
                        reservation,
                        permit,
                    });
                }
                Err(shortfall) => shortfall,
            };
            most = parcel.draws.len() / 2;
            self.queue.push(parcel);
            if shortfall == Shortfall::Final && most == 0 {
                self.stop = Some(terms.budget.exhausted());
            }
            if shortfall == Shortfall::ForNow || most == 0 {
                return None;
            }
        }
    }

    fn land(&mut self, landed: Vec<(Flight, Response)>) {
        let (mut exchanges, mut permits) = (Vec::new(), Vec::new());
        for (
            Flight {
                parcel,
                request,
                dialect,
                sent_at,
                reservation,
                permit,
            },
            response,
        ) in landed
        {
            match self.link.hosted.exchange(&request, response, false) {
                Ok(exchange) => {
                    reservation.settle(exchange.cost);
                    self.traffic.succeeded(sent_at);
                    self.succeeded(parcel, &exchange);
                    exchanges.push(exchange);
                }
                Err(fault) => {
                    reservation.settle((fault.kind != Kind::Lost).then_some(0.0));
                    self.failed(parcel, dialect, sent_at, &fault);
                }
            }
            permits.push(permit);
        }
        if let Err(failure) = self.sink.deliver(&exchanges) {
            self.stop = Some(failure);
        }
    }

    fn succeeded(&mut self, mut parcel: Parcel, exchange: &Exchange) {
        let given = exchange.replies.len();
        self.shared_once |= given > 1;
        if given == 1 && parcel.draws.len() > 1 && !self.shared_once {
            self.adopt(self.dialect.sharing(1), FEWER_SHARED);
        }
        parcel.draws.drain(..given);
        self.queue.push(parcel);

        let truncated = exchange
            .replies
            .iter()
            .all(|(_, reply)| reply.finish == Finish::Length);
        self.all_truncated = self
            .all_truncated
            .filter(|_| truncated)
            .map(|count| count + given);
        if let Some(count @ TRUNCATED_LIMIT..) =
            self.all_truncated.filter(|_| !self.queue.is_empty())
        {
            let message = format!(
                "all of its first {count} replies ran into the token cap. Raise `max_tokens`, or lower `reasoning_effort`."
            );
            self.stop.get_or_insert(Failure::Input(message));
        }
    }

    fn failed(&mut self, mut parcel: Parcel, dialect: Dialect, sent_at: f64, fault: &Fault) {
        let shared = parcel.draws.len();
        if fault.kind == Kind::Rejected
            && let Some((dialect, notice)) =
                self.link
                    .hosted
                    .concede(dialect, shared, &self.asks[parcel.ask].cell, fault)
        {
            self.adopt(dialect, notice);
            return self.queue.push(parcel);
        }
        if !fault.is_passing() || self.traffic.failed(sent_at, fault).is_break() {
            self.stop.get_or_insert(
                self.link
                    .failure_of(Some(&self.asks[parcel.ask].cell), fault),
            );
            return;
        }
        if fault.kind == Kind::RateLimited {
            return self.queue.push(parcel);
        }
        parcel.failures += 1;
        if fault.kind == Kind::Server && shared > 1 && parcel.failures >= 4 && !self.shared_once {
            // Some servers refuse `n` with a 500.
            self.adopt(self.dialect.sharing(1), FEWER_SHARED);
        }
        if parcel.failures >= MAX_FAILURES {
            self.abandoned = Some(self.link.failure(fault));
        } else {
            self.resting.push((
                self.traffic.now() + traffic::backoff(parcel.failures),
                parcel,
            ));
        }
    }

    fn adopt(&mut self, dialect: Dialect, notice: &str) {
        *self.dialect = self.dialect.merged(dialect);
        self.sink.notice(notice);
    }
}
