//! What a server's responses say about how hard to press it, and when to give up. Times are in seconds.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::Hosted;
use crate::fault::{Fault, Kind};
use crate::pacer::Pacer;

/// A longer wait than this is better spent away from the terminal.
const LONGEST_WAIT: f64 = 300.0;

pub struct Traffic {
    pub pacer: Pacer,
    start: Instant,
    successes: u64,
    slowest: f64,
    /// Failures since the last success: how many rounds of them, since when, and the latest round's time.
    outage: Option<(u32, f64, f64)>,
}

/// The wait after this many failures.
pub fn backoff(failures: u32) -> f64 {
    (0.05 * 2f64.powi(failures as i32)).min(8.0)
}

impl Traffic {
    pub fn new() -> Self {
        Self {
            pacer: Pacer::default(),
            start: Instant::now(),
            successes: 0,
            slowest: 0.0,
            outage: None,
        }
    }

    pub fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// Giving up on a request wastes what it cost, so this is far beyond any reply so far.
    pub fn timeout(&self, hosted: &Hosted, failures: u32) -> Duration {
        let (first, least) = if hosted.thinks() {
            (600.0, 180.0)
        } else {
            (90.0, 20.0)
        };
        let learned = (8.0 * self.slowest).max(if self.successes == 0 { first } else { least })
            * f64::from(1 + failures.min(3));
        Duration::from_secs_f64(hosted.model.timeout.unwrap_or(learned))
    }

    pub fn succeeded(&mut self, sent_at: f64) {
        let now = self.now();
        self.pacer.succeeded(now, sent_at);
        self.slowest = self.slowest.max(now - sent_at);
        self.successes += 1;
        self.outage = None;
    }

    /// Holds back all requests as the fault calls for. Breaks when waiting will not help.
    pub fn failed(&mut self, sent_at: f64, fault: &Fault) -> ControlFlow<()> {
        let (now, wait) = (self.now(), fault.wait.map(|wait| wait.as_secs_f64()));
        let (rounds, since, latest) = self.outage.get_or_insert((0, sent_at, f64::NEG_INFINITY));
        if sent_at > *latest {
            (*rounds, *latest) = (*rounds + 1, now);
        }
        if fault.kind == Kind::RateLimited {
            self.pacer.refused(now, sent_at, wait);
        } else {
            self.pacer.pause(
                now + wait.unwrap_or(if *rounds > 1 {
                    backoff(*rounds).min(2.0)
                } else {
                    0.0
                }),
            );
        }
        // A server that has worked gets longer, since networks drop and laptops wake.
        let (least_rounds, patience) = match fault.kind {
            Kind::RateLimited => (8, 120.0),
            _ if wait.is_some() => (8, 60.0),
            Kind::Unreachable if self.successes == 0 => (2, 2.0),
            _ if now - sent_at > 15.0 => (2, 60.0),
            _ => (8, if self.successes == 0 { 5.0 } else { 10.0 }),
        };
        let hopeless = (*rounds >= least_rounds && now - *since > patience)
            || wait.is_some_and(|wait| wait > LONGEST_WAIT);
        if hopeless {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
