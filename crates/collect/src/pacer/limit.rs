//! Finds a server's rate limit from its refusals alone, since limit headers differ in meaning from
//! one provider to the next, and several limits may apply at once. Times are in seconds.
//!
//! At a refusal the allowance is empty. So what the server accepted between two refusals, over the
//! time between them, is a rate that it has proven to allow. What it accepted just before a refusal
//! is the most that it can allow. After a pause the pace starts a little under the first rate, climbs to
//! the second, holds it, and then rises ever faster in case the limit has lifted.
//! The constants are tuned on the servers in `simulation`.

use std::collections::VecDeque;

/// Limits count by the second or by the minute.
const LONGEST_PERIOD: f64 = 62.0;
/// A longer pause shows a limit that counts over more than a second.
const LONG_PAUSE: f64 = 2.0;
/// The climb takes this many requests, and a round with fewer is short.
const CLIMB: f64 = 45.0;
/// The pace is held for about this many requests, which keeps refusals under 1%.
const HELD: f64 = 140.0;

/// The requests from the end of one pause to the next pause.
#[derive(Clone, Copy, Debug, Default)]
pub struct Round {
    pub began: f64,
    pub latest: f64,
    pub sent: f64,
    pub refused: f64,
}

/// Requests per second, through one round.
#[derive(Clone, Copy, Debug)]
struct Pace {
    start: f64,
    top: f64,
    /// The time after which it has doubled.
    patience: f64,
}

#[derive(Debug, Default)]
pub struct Limit {
    pace: Option<Pace>,
    /// When the recent requests left, but for those refused.
    accepted: VecDeque<f64>,
    /// The time that the server seems to count over, where that is longer than a second.
    period: f64,
    /// When the allowance was last seen to run out.
    emptied: f64,
    /// Requests accepted until then.
    total: f64,
    proven: f64,
    /// The requests and seconds of recent rounds, since a short one says little alone.
    pooled: (f64, f64),
    short_rounds: u32,
}

impl Limit {
    /// The pace at a round's latest request; `None` until the server has refused one.
    pub fn rate(&self, round: Round) -> Option<f64> {
        let Pace {
            start,
            top,
            patience,
        } = self.pace?;
        // After few requests, refusals prove little.
        let patience = patience.min(self.total / start.min(1.0));
        let growth = ((round.latest - round.began) / patience).powi(4);
        let rate = start + (top - start) * (round.sent / CLIMB).min(1.0);
        Some(rate.max(patience.recip()) * (1.0 + growth))
    }

    pub fn sent(&mut self, now: f64) {
        while self
            .accepted
            .pop_front_if(|time| *time < now - LONGEST_PERIOD)
            .is_some()
        {}
        self.accepted.push_back(now);
    }

    pub fn refused(&mut self, sent_at: f64) {
        let index = self.accepted.partition_point(|time| *time < sent_at);
        if self.accepted.get(index) == Some(&sent_at) {
            self.accepted.remove(index);
        }
    }

    /// Sets the pace that follows a round, whose pause ends now.
    pub fn learn(&mut self, round: Round, now: f64) {
        let (Some(&oldest), Some(&newest)) = (self.accepted.front(), self.accepted.back()) else {
            return;
        };
        let (accepted, pause) = (round.sent - round.refused, now - round.latest);
        if pause > LONG_PAUSE {
            self.period = self
                .period
                .max((now - oldest).min(LONGEST_PERIOD))
                .max(now - newest);
        }
        let most = self.latest_rate(newest);
        if pause > LONG_PAUSE && (self.pace.is_none() || accepted == 0.0) {
            self.proven = self.proven.max(most);
        }
        if accepted == 0.0 {
            if pause > LONG_PAUSE {
                self.pace = Some(Pace {
                    start: most,
                    top: most,
                    patience: self.patience(most),
                });
            }
            return;
        }
        self.total += accepted;
        self.pace = Some(if self.pace.is_some() {
            self.between_refusals(round, pause, most)
        } else {
            // One refusal may be a passing fault.
            Pace {
                start: 0.98 * most,
                top: 0.98 * most,
                patience: (accepted / 4.0).clamp(1.0, self.patience(most)),
            }
        });
        self.emptied = round.latest;
    }

    fn between_refusals(&mut self, round: Round, pause: f64, most: f64) -> Pace {
        let (accepted, time) = (round.sent - round.refused, round.latest - self.emptied);
        let kept = (-accepted / 5.0).exp();
        self.pooled = (self.pooled.0 * kept + accepted, self.pooled.1 * kept + time);
        // Limits change and keys are shared, so a proof fades, and faster where it fails at once.
        self.proven =
            (self.proven * (0.99 - 0.06 / accepted)).max((accepted - 1.0) / time.max(self.period));
        let rate = self.proven.max(self.pooled.0 / self.pooled.1);

        // A wait in whole seconds can outlast a small allowance, so such refusals must be rarer.
        let (is_costly, active) = (
            (0.5..LONG_PAUSE).contains(&pause),
            round.latest - round.began,
        );
        let margin = if is_costly && active > 1.0 {
            active / (active + 0.07)
        } else {
            1.0
        };
        let pace = Pace {
            start: rate * (0.98 - 0.4 / (self.pooled.0 + 1.0)),
            top: rate.max(0.985 * margin * most),
            patience: self.patience(rate).max(if is_costly { 160.0 } else { 0.0 }),
        };

        self.short_rounds = if accepted < CLIMB {
            self.short_rounds + 1
        } else {
            0
        };
        if self.short_rounds < 4 {
            return pace;
        }
        // Refusals that slowing does not end may have another cause. Then a fast round proves a higher rate.
        (self.short_rounds, self.period) = (0, 0.0);
        Pace {
            start: 3.0 * pace.start,
            top: 3.0 * pace.top,
            ..pace
        }
    }

    fn patience(&self, rate: f64) -> f64 {
        (HELD / rate).max(4.0 * self.period).max(30.0)
    }

    /// The rate over the period up to the newest request.
    fn latest_rate(&self, newest: f64) -> f64 {
        let period = self.period.max(1.0);
        let count = self.accepted.len()
            - self
                .accepted
                .partition_point(|time| *time <= newest - period);
        // At a slow pace the count is coarse, and the gaps between requests say more.
        let gaps = (count - 1).max(1);
        let by_gaps = self
            .accepted
            .iter()
            .nth_back(gaps)
            .map(|time| gaps as f64 / (newest - time));
        (count as f64 / period).min(by_gaps.unwrap_or(f64::INFINITY))
    }
}
