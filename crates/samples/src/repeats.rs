//! Whether a cell's replies repeat as independent draws would not.
//!
//! A **run** is a stretch of identical replies to one prompt. A deterministic model gives one run a
//! prompt. So does a cache, apart from the requests that passed it before it had filled or expired.

use stats::{Estimate, Running};
use study::quick_hash;

/// Fewer repeats than this say too little.
const MIN_REPEATS: usize = 10;
/// Replies count as frozen when at least so many, and this share of the repeats, end a prompt's
/// replies in one run. Independent draws do that only if about 1 in 300 or fewer differ.
const MIN_FROZEN: usize = 100;
const FROZEN_SHARE: f64 = 0.75;
/// Runs are too few when they are under this share of what chance gives, and short of it by this
/// many standard errors and as many runs.
const FEW_RUNS: f64 = 0.9;
const BEYOND_CHANCE: f64 = 5.0;

/// How a cell's replies repeat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repetition {
    /// How many runs of identical replies to one prompt it has.
    pub runs: u64,
    /// Whether every repeat of a prompt got the very same reply.
    pub is_total: bool,
    /// Whether a cache could be the cause.
    pub may_be_cached: bool,
}

/// A reply, with hashes in place of its prompt and its text.
#[derive(Clone, Copy)]
struct Mark {
    prompt: u64,
    text: u64,
    score: Option<f64>,
}

#[derive(Default)]
pub struct Repeats(Vec<Mark>);

/// A cell's replies by prompt, each prompt's in the order of their draws.
pub struct Runs(Vec<Mark>);

fn runs_in(marks: &[Mark]) -> impl DoubleEndedIterator<Item = &[Mark]> {
    marks.chunk_by(|a, b| a.prompt == b.prompt && a.text == b.text)
}

impl Repeats {
    pub fn add(&mut self, order: &[usize], text: &str, score: Option<f64>) {
        self.0.push(Mark {
            prompt: quick_hash(order),
            text: quick_hash(text),
            score,
        });
    }

    /// The runs, if the replies repeat as independent draws would not.
    pub fn suspicious_runs(mut self) -> Option<Runs> {
        self.0.sort_by_key(|mark| mark.prompt);
        let runs = Runs(self.0);
        let repeats = runs.0.len() - runs.by_prompt().count();
        if repeats < MIN_REPEATS || runs.0.iter().all(|mark| mark.score.is_none()) {
            return None;
        }
        let last_runs = runs
            .by_prompt()
            .filter_map(|marks| runs_in(marks).next_back());
        let frozen: usize = last_runs.map(|run| run.len() - 1).sum();
        let is_frozen = frozen >= MIN_FROZEN && frozen as f64 >= FROZEN_SHARE * repeats as f64;
        (runs.is_total() || is_frozen || runs.are_too_few()).then_some(runs)
    }
}

impl Runs {
    fn by_prompt(&self) -> impl Iterator<Item = &[Mark]> {
        self.0.chunk_by(|a, b| a.prompt == b.prompt)
    }

    pub fn count(&self) -> usize {
        runs_in(&self.0).count()
    }

    pub fn is_total(&self) -> bool {
        self.count() == self.by_prompt().count()
    }

    /// The runs test for several kinds (Barton and David 1957), summed over the prompts. For n
    /// replies of which cⱼ have text j, let F₂ = Σ cⱼ(cⱼ − 1) and F₃ = Σ cⱼ(cⱼ − 1)(cⱼ − 2). In a
    /// random order the runs have the mean n − F₂ / n, and the variance
    /// (F₂ (n − 3) + F₂² / n − 2 F₃) / (n (n − 1)).
    fn are_too_few(&self) -> bool {
        let mut expected = 0.0;
        let mut variance = 0.0;
        for marks in self.by_prompt() {
            let mut texts: Vec<u64> = marks.iter().map(|mark| mark.text).collect();
            texts.sort_unstable();
            let counts = || texts.chunk_by(|a, b| a == b).map(|same| same.len() as f64);
            let f2: f64 = counts().map(|c| c * (c - 1.0)).sum();
            let f3: f64 = counts().map(|c| c * (c - 1.0) * (c - 2.0)).sum();
            let n = marks.len() as f64;
            expected += n - f2 / n;
            if n > 1.0 {
                variance += (f2 * (n - 3.0) + f2 * f2 / n - 2.0 * f3) / (n * (n - 1.0));
            }
        }
        // Each prompt has a first run whatever happens.
        let prompts = self.by_prompt().count() as f64;
        let found = self.count() as f64;
        found - prompts < FEW_RUNS * (expected - prompts)
            && expected - found > BEYOND_CHANCE * variance.max(1.0).sqrt()
    }

    /// The mean, with the error that it has if each run is one draw and its copies. `None` if all
    /// texts or all scores are equal, which shows nothing of how draws would differ.
    ///
    /// It is then a weighted mean of k independent scores, whose weights wᵢ are the runs' lengths.
    /// With s the SD of those scores, se = s √(Σ wᵢ²) / Σ wᵢ (Kish 1965), on k − 1 degrees of freedom.
    pub fn estimate(&self, mean: f64) -> Option<Estimate> {
        if self.0.iter().all(|mark| mark.text == self.0[0].text) {
            return None;
        }
        let mut scores = Running::default();
        let mut weights = 0.0;
        let mut squares = 0.0;
        for run in runs_in(&self.0) {
            if let Some(score) = run[0].score {
                scores.add(score);
                weights += run.len() as f64;
                squares += (run.len() as f64).powi(2);
            }
        }
        let variance = scores.variance().filter(|variance| *variance > 0.0)?;
        Some(Estimate {
            value: mean,
            se: (variance * squares).sqrt() / weights,
            df: (scores.n() - 1) as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reply's prompt and score.
    fn runs_of(replies: impl IntoIterator<Item = (usize, u64)>) -> Option<Runs> {
        let mut repeats = Repeats::default();
        for (prompt, score) in replies {
            repeats.add(&[prompt], &score.to_string(), Some(score as f64));
        }
        repeats.suspicious_runs()
    }

    /// The reference is R: `w <- c(3, 5, 8); sd(c(1, 2, 4)) * sqrt(sum(w^2)) / sum(w)`.
    #[test]
    fn copies_have_the_error_of_a_weighted_mean() {
        let replies = [[(1, 1); 3].as_slice(), &[(2, 2); 5], &[(3, 4); 8]].concat();
        let runs = runs_of(replies).unwrap();
        let estimate = runs.estimate(2.8125).unwrap();
        assert!(runs.is_total() && estimate.df == 2.0);
        assert!((estimate.se - 0.94510801852).abs() < 1e-9);
    }

    #[test]
    fn a_cache_is_found_that_fills_late_or_expires() {
        for misses in [8, 20, 128, 600] {
            let source = |draw: usize| if draw < misses { draw } else { draw % 6 };
            let late = (0..1000).map(|draw| (draw % 6, quick_hash(source(draw)) % 20));
            assert!(runs_of(late).is_some(), "{misses}");
        }
        let expiring = (0..1000).map(|draw| (draw % 6, quick_hash((draw % 6, draw / 30)) % 20));
        assert!(runs_of(expiring).is_some());
    }

    #[test]
    fn independent_draws_are_not_taken_for_copies() {
        for (draws, one_in) in [(100, 2), (100, 5), (1000, 2), (1000, 10), (1000, 30)] {
            for cell in 0..100 {
                let reply = |draw: usize| {
                    (
                        draw % 6,
                        u64::from(quick_hash((cell, draw)).is_multiple_of(one_in)),
                    )
                };
                assert!(
                    runs_of((0..draws).map(reply)).is_none(),
                    "{draws} {one_in} {cell}"
                );
            }
        }
    }
}
