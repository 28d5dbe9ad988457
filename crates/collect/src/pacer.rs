//! When the next request may leave, and how many may be in flight. Times are in seconds.
//!
//! Requests always leave evenly spaced: a burst would be out before its first refusal came back.
//! They speed up with each reply until the server refuses one, and from then on keep to its `Limit`.

mod limit;
#[cfg(test)]
mod simulation;

use limit::{Limit, Round};

/// Timers wake late. Requests may catch up on this much.
const CATCH_UP: f64 = 0.01;

#[derive(Debug, Default)]
pub struct Pacer {
    window: usize,
    fastest: Option<f64>,
    next: f64,
    paused_until: f64,
    round: Round,
    /// Rounds in a row whose first request was refused.
    fruitless: i32,
    limit: Limit,
}

impl Pacer {
    /// The earliest time for the next request.
    pub fn ready_at(&self) -> f64 {
        self.next.max(self.paused_until)
    }

    /// How many requests may be in flight. The first goes alone, so that a bad key or setting costs
    /// one request; a few more follow in case it stalls.
    pub fn window(&self, now: f64) -> usize {
        self.window.max((1 + now as usize).min(4))
    }

    /// Holds back every request until then.
    pub fn pause(&mut self, until: f64) {
        self.paused_until = self.paused_until.max(until);
    }

    pub fn sent(&mut self, now: f64) {
        // Only after the pause are all of a round's refusals in.
        if self.round.refused > 0.0 {
            self.limit.learn(self.round, now);
            self.round = Round {
                began: now,
                ..Round::default()
            };
        }
        self.round.sent += 1.0;
        self.round.latest = now;
        self.limit.sent(now);

        let rate = self
            .limit
            .rate(self.round)
            .or_else(|| Some(self.window as f64 / self.fastest?));
        let is_probe = self.fruitless > 1 && self.round.sent == 1.0;
        let gap = rate
            .map_or(0.0, f64::recip)
            .max(if is_probe { 0.1 } else { 0.0 });
        self.next = self.ready_at().max(now - CATCH_UP) + gap;
    }

    pub fn succeeded(&mut self, now: f64, sent_at: f64) {
        let latency = now - sent_at;
        let growth = if self.fastest.is_none() && latency < 1.0 {
            15
        } else {
            3
        };
        let fastest = self.fastest.map_or(latency, |fastest| fastest.min(latency));
        self.fastest = Some(fastest);
        // A server that only queues further requests gains nothing from them.
        if latency < 3.0 * fastest + 2.0 {
            self.window = self.window(now).saturating_add(growth);
        }
    }

    /// The server refused a request that left at `sent_at`, and perhaps said how long to wait.
    pub fn refused(&mut self, now: f64, sent_at: f64, wait: Option<f64>) {
        self.limit.refused(sent_at);
        if sent_at < self.round.began {
            return self.pause(now + wait.unwrap_or(0.0));
        }
        if self.round.refused == 0.0 {
            self.fruitless = if sent_at == self.round.began {
                self.fruitless + 1
            } else {
                0
            };
        }
        self.round.refused += 1.0;
        let wait = wait.unwrap_or((0.06 * 3f64.powi(self.fruitless)).min(8.0));
        // The refusals of the requests behind this one take as long to come back.
        self.pause(now + wait.max((now - sent_at).min(1.0)));
    }
}
