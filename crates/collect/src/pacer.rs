//! Finds a server's rate limit from its refusals alone, since limit headers differ in meaning from
//! one provider to the next, and several limits may apply at once. Times are in seconds.
//!
//! At a refusal the allowance is empty. So whatever the server accepted between two refusals, over
//! the time between them, is a rate that it has proven to allow, and the pacer returns to that. If
//! refusals keep coming even below that rate, they have another cause, and pacing rests for a while.
//! The constants are tuned on the simulated servers in the tests.

/// How much of a proven rate outlasts each refusal, since limits change and keys are shared.
const MEMORY: f64 = 0.98;
/// Timers wake late. Requests may catch up on this much.
const CATCH_UP: f64 = 0.01;
/// A refusal within this many requests of the last is frequent.
const FREQUENT: f64 = 30.0;
/// After this many frequent refusals the pacer tries a slower rate, and after two more it rests.
const SUSPICIOUS: u32 = 3;
const REST: f64 = 60.0;

#[derive(Debug, Default)]
pub struct Pacer {
    /// Requests per second after the latest pause; `None` while there is no limit to keep to.
    rate: Option<f64>,
    /// The rate that it recovers to within a second.
    target: f64,
    proven: f64,
    /// Whether the rate is a rough guess, and so rises quickly.
    searching: bool,
    next: f64,
    /// When the latest refusal came, and when the pause after it ends.
    refused: f64,
    resumed: f64,
    /// Requests since that refusal, and how many of them were refused.
    sent: f64,
    rejected: f64,
    /// Refusals in a row that were frequent, and that had nothing accepted between them.
    frequent: u32,
    fruitless: i32,
    resting_until: f64,
}

impl Pacer {
    /// The earliest time for the next request.
    pub fn ready_at(&self) -> f64 {
        self.next.max(self.resumed)
    }

    pub fn sent(&mut self, now: f64) {
        self.sent += 1.0;
        if self.sent > FREQUENT && std::mem::take(&mut self.frequent) >= SUSPICIOUS {
            (self.rate, self.target) = (Some(self.proven), self.proven);
        }
        if let Some(rate) = self.rate_at(now) {
            self.next = self.ready_at().max(now - CATCH_UP) + rate.recip();
        }
    }

    /// Holds back every request until then.
    pub fn pause(&mut self, until: f64) {
        self.resumed = self.resumed.max(until);
    }

    /// The server refused a request that left at `sent_at`, and perhaps said how long to wait.
    pub fn refused(&mut self, now: f64, sent_at: f64, wait: Option<f64>) {
        // Requests that left before the latest refusal was known bring no news.
        if sent_at < self.refused {
            self.rejected += 1.0;
            return self.pause(now + wait.unwrap_or(0.0));
        }
        let accepted = (self.sent - self.rejected - 1.0).max(0.0);
        self.fruitless = if accepted == 0.0 { self.fruitless + 1 } else { 0 };
        if now >= self.resting_until {
            self.slow_down(now, accepted);
        }
        (self.refused, self.sent, self.rejected) = (now, 0.0, 0.0);
        self.pause(now + wait.unwrap_or((0.1 * 2f64.powi(self.fruitless)).min(30.0)));
    }

    fn slow_down(&mut self, now: f64, accepted: f64) {
        let active = (now - self.resumed).max(1e-3);
        let Some(allowed) = self.rate_at(now) else {
            let rate = (accepted + 1.0) / active;
            (self.rate, self.target, self.searching) = (Some(rate), rate, true);
            return;
        };
        let memory = if self.fruitless > 2 { 0.5 } else { MEMORY };
        self.proven = (self.proven * memory).max(accepted / (now - self.refused).max(0.5));
        self.frequent += u32::from(accepted > 0.0 && accepted < FREQUENT);
        if self.frequent > SUSPICIOUS + 1 {
            *self = Self { resting_until: now + REST, resumed: self.resumed, ..Self::default() };
            return;
        }
        let tried = allowed.min((accepted + 2.0) / active);
        let is_probing = self.frequent >= SUSPICIOUS;
        self.searching = !is_probing && active < 2.0 && self.proven < 0.75 * tried;
        let rate = if is_probing {
            0.9 * self.proven
        } else {
            self.proven.max(tried * if self.searching { 0.5 } else { 0.9 })
        }
        .max(0.02);
        (self.rate, self.target) =
            (Some(rate), if self.searching || accepted < 50.0 { rate } else { rate.max(0.96 * tried) });
    }

    /// The rate lingers below the last refusal's, then rises ever faster, in case the limit has
    /// lifted. It lingers longer where a refusal costs a long pause.
    fn rate_at(&self, now: f64) -> Option<f64> {
        let (rate, calm) = (self.rate?, (now - self.resumed).max(0.0));
        let patience = (90.0 * (self.resumed - self.refused)).clamp(20.0, 90.0);
        let growth = if self.searching { 0.3 * calm } else { 0.0 } + (calm / patience).powi(3);
        Some((rate + (self.target - rate) * calm.min(1.0)) * (1.0 + growth))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shares of the allowed rate achieved and of requests refused, over five simulated minutes.
    fn simulate(limit: f64, mut refuse: impl FnMut(f64) -> Option<Option<f64>>) -> (f64, f64) {
        let (mut pacer, mut now, mut accepted, mut refused) = (Pacer::default(), 0.0_f64, 0.0, 0.0);
        while now < 300.0 {
            // Replies take 0.5 s, and the scheduler's window quadruples with each round, up to 128.
            now = (now + 0.5 / 4f64.powf(now / 0.5).min(128.0)).max(pacer.ready_at());
            pacer.sent(now);
            match refuse(now) {
                None => accepted += 1.0,
                Some(wait) => {
                    refused += 1.0;
                    pacer.refused(now + 0.002, now, wait);
                }
            }
        }
        (accepted / (limit * now), refused / (accepted + refused))
    }

    fn bucket(limit: f64, seconds: f64, hint: fn(f64) -> Option<f64>) -> (f64, f64) {
        let (mut level, mut before) = (limit * seconds, 0.0);
        simulate(limit, |now| {
            level = (level + (now - before) * limit).min(limit * seconds);
            before = now;
            if level < 1.0 {
                return Some(hint((1.0 - level) / limit));
            }
            level -= 1.0;
            None
        })
    }

    #[test]
    fn it_finds_the_limit_of_a_token_bucket() {
        let hints: [fn(f64) -> Option<f64>; 3] = [Some, |wait| Some(wait.ceil()), |_| None];
        for (limit, seconds) in [(8.0, 60.0), (10.0, 1.0), (50.0, 1.0), (200.0, 1.0), (100.0, 10.0)] {
            for (kind, hint) in hints.into_iter().enumerate() {
                let (achieved, refused) = bucket(limit, seconds, hint);
                assert!(
                    achieved > 0.95 && refused < 0.02,
                    "{limit}/s, burst {seconds} s, hint {kind}: {achieved}, {refused}"
                );
            }
        }
    }

    #[test]
    fn it_finds_the_limit_of_a_fixed_window() {
        for (limit, seconds) in [(20.0, 1.0), (100.0, 1.0), (10.0, 10.0), (8.0, 60.0)] {
            let (mut window, mut used) = (0.0, 0.0);
            let (achieved, refused) = simulate(limit, |now| {
                let current = (now / seconds).floor();
                (window, used) = (current, if current == window { used + 1.0 } else { 1.0 });
                (used > limit * seconds).then_some(Some((window + 1.0) * seconds - now))
            });
            assert!(achieved > 0.95 && refused < 0.02, "{limit}/s per {seconds} s: {achieved}, {refused}");
        }
    }

    #[test]
    fn refusals_that_ignore_our_rate_do_not_slow_it_to_a_crawl() {
        let mut count = 0;
        let (rate, _) = simulate(1.0, |_| {
            count += 1;
            (count % 20 == 0).then_some(Some(0.1))
        });
        assert!(rate > 30.0, "{rate} requests a second");
    }
}
