//! Finds a server's rate limit from its refusals alone, since limit headers differ in meaning from
//! one provider to the next, and several limits may apply at once. Times are in seconds.
//!
//! At a refusal the allowance is empty. So whatever the server accepted between two refusals, over
//! the time between them, is a rate that it has proven to allow. The pacer never falls below that,
//! which keeps refusals that have nothing to do with our rate from slowing it to a crawl.

/// How much of a proven rate outlasts each refusal, since limits change and keys are shared.
const MEMORY: f64 = 0.98;
/// Timers wake late. Requests may catch up on this much.
const CATCH_UP: f64 = 0.01;

#[derive(Debug, Default)]
pub struct Pacer {
    /// Requests per second; `None` until the server first refuses.
    rate: Option<f64>,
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
    /// Refusals in a row with nothing accepted between them.
    fruitless: i32,
}

impl Pacer {
    /// The earliest time for the next request.
    pub fn ready_at(&self) -> f64 {
        self.next.max(self.resumed)
    }

    pub fn sent(&mut self, now: f64) {
        self.sent += 1.0;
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
        if self.rate.is_none() || sent_at > self.refused {
            self.slow_down(now);
            self.pause(now + wait.unwrap_or((0.1 * 2f64.powi(self.fruitless)).min(30.0)));
        } else {
            self.rejected += 1.0;
            self.pause(now + wait.unwrap_or(0.0));
        }
    }

    fn slow_down(&mut self, now: f64) {
        let accepted = (self.sent - self.rejected - 1.0).max(0.0);
        let active = (now - self.resumed).max(1e-3);
        self.fruitless = if accepted == 0.0 { self.fruitless + 1 } else { 0 };
        self.rate = Some(match self.rate_at(now) {
            None => {
                self.searching = true;
                (accepted + 1.0) / active
            }
            Some(rate) => {
                let memory = if self.fruitless > 2 { 0.5 } else { MEMORY };
                self.proven = (self.proven * memory).max(accepted / (now - self.refused).max(0.5));
                let rate = rate.min((accepted + 2.0) / active);
                self.searching = active < 2.0 && self.proven < 0.75 * rate;
                self.proven
                    .max(
                        rate * if self.searching {
                            0.5
                        } else if self.proven < 0.85 * rate {
                            0.9
                        } else {
                            0.97
                        },
                    )
                    .max(0.02)
            }
        });
        (self.refused, self.sent, self.rejected) = (now, 0.0, 0.0);
    }

    /// The rate lingers below the last refusal's, then rises ever faster, in case the limit has lifted.
    fn rate_at(&self, now: f64) -> Option<f64> {
        let calm = (now - self.resumed).max(0.0);
        Some(self.rate? * (1.0 + if self.searching { 0.1 * calm } else { 0.0 } + (calm / 90.0).powi(3)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shares of the allowed rate achieved and of requests refused, over five simulated minutes.
    fn simulate(limit: f64, mut refuse: impl FnMut(f64) -> Option<Option<f64>>) -> (f64, f64) {
        let (mut pacer, mut now, mut accepted, mut refused) = (Pacer::default(), 0.0_f64, 0.0, 0.0);
        while now < 300.0 {
            // Replies take 0.5 s, and the scheduler's window doubles with each round, up to 128.
            now = (now + 0.5 / 2f64.powf(now / 0.5).min(128.0)).max(pacer.ready_at());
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
        for (limit, seconds) in [(8.0, 60.0), (10.0, 1.0), (50.0, 1.0), (50.0, 0.2), (200.0, 1.0), (100.0, 10.0)] {
            for (kind, hint) in hints.into_iter().enumerate() {
                let (achieved, refused) = bucket(limit, seconds, hint);
                println!("{limit}/s, burst {seconds} s, hint {kind}: {achieved:.3}, {refused:.4}");
                assert!(
                    achieved > 0.5 && refused < 0.5,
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
            println!("{limit}/s per {seconds} s: {achieved:.3}, {refused:.4}");
            assert!(achieved > 0.5 && refused < 0.5, "{limit}/s per {seconds} s: {achieved}, {refused}");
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
