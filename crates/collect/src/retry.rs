//! The one policy for what follows a response, live or in a batch. Times are in seconds.
//!
//! Only failures of transport get here. Whatever a model did is an outcome, and is never retried.

use std::time::Duration;

use study::{Cell, Sink};

use crate::dialect::{Concession, Dialect, FEWER_SHARED};
use crate::fault::{Fault, Kind};
use crate::hosted::{Hosted, Received};
use crate::queue::Setbacks;

/// A longer wait than this is better spent away from the terminal.
const LONGEST_WAIT: f64 = 300.0;
/// A request that fails this often while others succeed is left for the next run.
const MAX_FAILURES: u32 = 12;
/// A request that shares no more draws than this is not suspected of being too large for a limit.
const FEW_SHARED: usize = 8;

/// A request that failed.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub cell: &'a Cell<'a>,
    /// How many replies it asked for.
    pub n: usize,
    pub dialect: Dialect,
    pub sent_at: f64,
    /// This failure included.
    pub setbacks: Setbacks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// Send it again in the dialect that has now been learnt.
    Amend,
    /// Send it again, and hold back all requests for this long.
    Wait(f64),
    /// Leave it for the next run, and go on with the others.
    SetAside,
    /// Send nothing more.
    Stop,
}

/// Decides how long failures in a row are put up with.
#[derive(Default)]
pub struct Patience {
    has_succeeded: bool,
    outage: Option<Outage>,
}

/// The failures since the last success. Requests that were in flight together count as one round.
struct Outage {
    rounds: u32,
    since: f64,
    latest_round: f64,
}

/// What one model's responses have taught so far.
pub struct Policy {
    pub dialect: Dialect,
    patience: Patience,
    /// Whether some response has had several replies.
    has_shared: bool,
    slowest: f64,
}

/// The wait after this many failures.
pub fn backoff(failures: u32) -> f64 {
    (0.05 * 2f64.powi(failures as i32)).min(8.0)
}

fn asks_long_wait(fault: &Fault) -> bool {
    fault
        .wait
        .is_some_and(|wait| wait.as_secs_f64() > LONGEST_WAIT)
}

impl Patience {
    /// For a server that is known to have worked.
    pub fn after_success() -> Self {
        Self {
            has_succeeded: true,
            outage: None,
        }
    }

    /// How long to hold back after this fault, or `None` when waiting will not help.
    pub fn wait(&mut self, fault: &Fault, sent_at: f64, now: f64) -> Option<f64> {
        let hint = fault.wait.map(|wait| wait.as_secs_f64());
        if !fault.is_passing() || asks_long_wait(fault) {
            return None;
        }
        let outage = self.outage.get_or_insert(Outage {
            rounds: 0,
            since: sent_at,
            latest_round: f64::NEG_INFINITY,
        });
        if sent_at >= outage.latest_round {
            outage.rounds += 1;
            outage.latest_round = now;
        }

        let is_limit = matches!(fault.kind, Kind::RateLimited | Kind::QueueFull);
        // A server that has worked gets longer, since networks drop and laptops wake.
        let (least_rounds, least_time) = match fault.kind {
            _ if is_limit => (8, 120.0),
            _ if hint.is_some() => (8, 60.0),
            Kind::Unreachable if !self.has_succeeded => (2, 2.0),
            _ if now - sent_at > 15.0 => (2, 60.0),
            _ if self.has_succeeded => (8, 10.0),
            _ => (8, 5.0),
        };
        if outage.rounds >= least_rounds && now - outage.since > least_time {
            return None;
        }
        Some(match hint {
            Some(hint) => hint,
            None if is_limit => backoff(outage.rounds + 2),
            None if outage.rounds > 1 => backoff(outage.rounds).min(2.0),
            None => 0.0,
        })
    }
}

impl Policy {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            patience: Patience::default(),
            has_shared: false,
            slowest: 0.0,
        }
    }

    pub fn has_succeeded(&self) -> bool {
        self.patience.has_succeeded
    }

    /// How long a live reply is waited for. Slow replies may differ from quick ones, so giving one
    /// up would select the sample, and this is far beyond any reply that a working server gives.
    pub fn timeout(&self, hosted: &Hosted, setbacks: Setbacks) -> Duration {
        let least: f64 = if hosted.thinks() { 1800.0 } else { 600.0 };
        let default = least.max(8.0 * self.slowest) * f64::from(1 + setbacks.failures.min(3));
        Duration::from_secs_f64(hosted.model.timeout.unwrap_or(default))
    }

    pub fn note_latency(&mut self, latency: f64) {
        self.slowest = self.slowest.max(latency);
    }

    /// Learns from the response to a request for `n` replies.
    pub fn succeeded(&mut self, received: &Received, n: usize, sink: &dyn Sink) {
        self.patience = Patience::after_success();
        let given = received.exchange.replies.len() + received.broken;
        self.has_shared |= given > 1 && !received.is_collective;
        if n > 1 && received.is_collective {
            let notice = "the server fails a whole request for the sake of one reply, \
                so draws no longer share requests";
            self.adopt(self.dialect.sharing(1, notice), sink);
        } else if n > 1 && given == 1 && !self.has_shared {
            self.adopt(self.dialect.sharing(1, FEWER_SHARED), sink);
        }
    }

    pub fn failed(
        &mut self,
        attempt: Attempt,
        fault: &Fault,
        now: f64,
        sink: &dyn Sink,
    ) -> Decision {
        let Attempt {
            n,
            dialect,
            setbacks,
            ..
        } = attempt;
        if fault.kind == Kind::Rejected {
            let is_own_temperature = attempt.cell.asked_temperature().is_some();
            let Some(concession) = dialect.concede(fault, n, is_own_temperature) else {
                return Decision::Stop;
            };
            self.adopt(concession, sink);
            return Decision::Amend;
        }
        if self.may_never_fit(attempt, fault) {
            self.adopt(dialect.sharing(n.div_ceil(4), FEWER_SHARED), sink);
            self.patience.outage = None;
            if asks_long_wait(fault) {
                return Decision::Amend;
            }
        }
        if fault.kind == Kind::Lost && n > 1 && setbacks.failures >= 4 && !self.has_shared {
            // Some servers refuse `n` with a 500.
            self.adopt(dialect.sharing(1, FEWER_SHARED), sink);
        }
        match self.wait(fault, attempt.sent_at, now) {
            None => Decision::Stop,
            Some(_) if setbacks.failures >= MAX_FAILURES => Decision::SetAside,
            Some(wait) => Decision::Wait(wait),
        }
    }

    /// See [`Patience::wait`].
    pub fn wait(&mut self, fault: &Fault, sent_at: f64, now: f64) -> Option<f64> {
        self.patience.wait(fault, sent_at, now)
    }

    /// Azure counts `n` times the token cap against its limit on tokens, so a request that shares
    /// many draws may never fit, however long it waits.
    fn may_never_fit(&self, attempt: Attempt, fault: &Fault) -> bool {
        if fault.kind != Kind::RateLimited || attempt.n == 1 {
            return false;
        }
        let is_about_tokens = fault.names("token") || fault.names("tokens");
        let is_stuck = attempt.n > FEW_SHARED && attempt.setbacks.rate_limits % 3 == 2;
        if self.has_succeeded() {
            is_about_tokens && is_stuck
        } else {
            is_about_tokens || is_stuck || asks_long_wait(fault)
        }
    }

    fn adopt(&mut self, concession: Concession, sink: &dyn Sink) {
        self.dialect = self.dialect.merged(concession.dialect);
        if let Some(notice) = concession.notice {
            sink.notice(notice);
        }
    }
}
