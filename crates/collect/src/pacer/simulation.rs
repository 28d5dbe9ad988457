//! The pacer against simulated servers, whose replies take 500 ms.

use std::collections::VecDeque;

use super::Pacer;
use Hint::{Absent, Exact, WholeSeconds};
use Limiter::{Bucket, FixedWindow, SlidingWindow};

const CONCURRENCY: usize = 128;

/// How a server limits its rate, and the seconds of it that a burst may use.
#[derive(Clone, Copy, Debug)]
enum Limiter {
    Bucket(f64),
    FixedWindow(f64),
    SlidingWindow(f64),
}

/// What a refusal says of the wait.
#[derive(Clone, Copy, Debug)]
enum Hint {
    Exact,
    WholeSeconds,
    Absent,
}

#[derive(Clone, Copy, Debug)]
struct Server {
    limit: f64,
    limiter: Limiter,
    hint: Hint,
    /// How long a refusal takes to come back.
    round_trip: f64,
}

/// Sends until `count` requests are accepted. `refuse` gives a refusal's hint. Returns when the last
/// request left, and the share refused.
fn send(
    count: usize,
    round_trip: f64,
    mut refuse: impl FnMut(f64) -> Option<Option<f64>>,
) -> (f64, f64) {
    let (mut pacer, mut now, mut accepted, mut refused) = (Pacer::default(), 0.0_f64, 0, 0);
    let (mut replies, mut refusals) = (VecDeque::new(), VecDeque::new());
    loop {
        while let Some((_, sent_at)) = replies.pop_front_if(|(due, _)| *due <= now) {
            pacer.succeeded(now, sent_at);
        }
        while let Some((_, sent_at, hint)) = refusals.pop_front_if(|(due, _, _)| *due <= now) {
            pacer.refused(now, sent_at, hint);
        }
        while replies.len() + refusals.len() < pacer.window(now).min(CONCURRENCY)
            && pacer.ready_at() <= now
        {
            pacer.sent(now);
            if let Some(hint) = refuse(now) {
                refused += 1;
                refusals.push_back((now + round_trip, now, hint));
            } else {
                accepted += 1;
                replies.push_back((now + 0.5, now));
            }
            if accepted == count {
                return (
                    now,
                    f64::from(refused) / (count as f64 + f64::from(refused)),
                );
            }
        }
        let events = [
            replies.front().map(|reply| reply.0),
            refusals.front().map(|refusal| refusal.0),
        ];
        let next = events
            .into_iter()
            .flatten()
            .chain([pacer.ready_at()])
            .filter(|time| *time > now)
            .reduce(f64::min);
        // Timers wake late, and unevenly.
        now = next.expect("something is due") + 0.002 * (now * 1e4).sin().abs();
    }
}

impl Server {
    /// The shares of the limit achieved and of requests refused, in a run that the limit would give this long.
    fn run(self, seconds: f64) -> (f64, f64) {
        let Self {
            limit,
            limiter,
            hint,
            round_trip,
        } = self;
        let (mut full_at, mut admitted) = (0.0_f64, VecDeque::new());
        let (end, refused) = send((limit * seconds) as usize, round_trip, |now| {
            let (length, expiry) = match limiter {
                Bucket(length) => (length, full_at.max(now) + limit.recip()),
                FixedWindow(length) => (length, ((now / length + 0.3).floor() + 0.7) * length),
                SlidingWindow(length) => (length, now + length),
            };
            while admitted.pop_front_if(|expiry| *expiry <= now).is_some() {}
            if admitted.len() < (limit * length) as usize {
                full_at = expiry;
                admitted.push_back(expiry);
                return None;
            }
            let wait: f64 = admitted[0] - now;
            Some(match hint {
                Exact => Some(wait),
                WholeSeconds => Some(wait.ceil()),
                Absent => None,
            })
        });
        (seconds / end, refused)
    }
}

#[test]
fn it_keeps_to_a_token_bucket_from_the_first_half_minute() {
    expect(
        &[Bucket(1.0)],
        &[Exact, WholeSeconds, Absent],
        &[20.0, 35.0, 75.0, 150.0, 200.0],
        30.0,
        0.95,
    );
}

#[test]
fn it_keeps_to_any_limiter_that_says_how_long_to_wait() {
    let limiters = [
        Bucket(0.2),
        Bucket(10.0),
        Bucket(60.0),
        FixedWindow(1.0),
        SlidingWindow(1.0),
    ];
    expect(
        &limiters,
        &[Exact, Absent],
        &[25.0, 75.0, 150.0],
        240.0,
        0.95,
    );
    expect(
        &limiters,
        &[WholeSeconds],
        &[25.0, 75.0, 150.0],
        240.0,
        0.93,
    );
    expect(
        &[FixedWindow(60.0), SlidingWindow(60.0)],
        &[Exact, WholeSeconds],
        &[8.0, 25.0, 75.0],
        240.0,
        0.95,
    );
}

#[test]
fn it_follows_a_limit_that_falls() {
    let (mut level, mut before) = (100.0, 0.0);
    let (end, refused) = send(20 * 100 + 100 * 20, 0.01, |now| {
        let limit = if now < 20.0 { 100.0 } else { 20.0 };
        (level, before) = (f64::min(limit, level + (now - before) * limit), now);
        let wait = (level < 1.0).then_some(Some((1.0 - level) / limit));
        level -= f64::from(wait.is_none());
        wait
    });
    assert!(120.0 / end > 0.95 && refused < 0.02, "{end} s, {refused}");
}

#[test]
fn passing_refusals_cost_seconds() {
    // With none, 3,000 requests take 13 s.
    for (numbers, wait) in [
        (&[1][..], 1.0),
        (&[2], 120.0),
        (&[5, 10], 1.0),
        (&[20], 0.1),
        (&[200], 1.0),
    ] {
        let mut count = 0;
        let (end, _) = send(3000, 0.01, |_| {
            count += 1;
            numbers.contains(&count).then_some(Some(wait))
        });
        assert!(end - wait < 40.0, "{numbers:?}: {end} s");
    }
}

#[test]
fn refusals_that_ignore_our_rate_do_not_slow_it_to_a_crawl() {
    let mut count = 0;
    let (end, _) = send(6000, 0.01, |_| {
        count += 1;
        (count % 20 == 0).then_some(Some(0.1))
    });
    assert!(6000.0 / end > 50.0, "{end} s");
}

fn expect(limiters: &[Limiter], hints: &[Hint], limits: &[f64], seconds: f64, least: f64) {
    for (&limiter, &hint) in limiters
        .iter()
        .flat_map(|limiter| hints.iter().map(move |hint| (limiter, hint)))
    {
        for (&limit, round_trip) in limits
            .iter()
            .flat_map(|limit| [(limit, 0.002), (limit, 0.04)])
        {
            let server = Server {
                limit,
                limiter,
                hint,
                round_trip,
            };
            let (achieved, refused) = server.run(seconds);
            assert!(
                achieved > least && refused < 0.02,
                "{server:?}: {achieved} of the limit, {refused} refused"
            );
        }
    }
}
