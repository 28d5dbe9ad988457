//! Whether a model gave the same reply every time that it was given the same prompt.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use stats::Estimate;

/// Fewer repeats than this say too little.
const MIN_REPEATS: u64 = 10;
/// A cell with more distinct prompts than this is a fair sample, whatever its repeats are.
const MAX_PROMPTS: usize = 5000;

/// A cell in which every repeat of a prompt got the very same reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repetition {
    /// How many distinct prompts it has.
    pub prompts: u64,
    /// Whether a cache would explain it as well as a deterministic model does.
    pub may_be_cached: bool,
}

/// The replies to one item order.
struct Prompt {
    text: u64,
    score: Option<f64>,
    replies: u64,
}

#[derive(Default)]
pub struct Repeats {
    prompts: BTreeMap<u64, Prompt>,
    repeats: u64,
    /// Whether the question is settled: the replies are a sample.
    is_sample: bool,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Repeats {
    pub fn add(&mut self, order: &[usize], text: &str, score: Option<f64>) {
        if self.is_sample {
            return;
        }
        let text = hash(text);
        let prompt = self.prompts.entry(hash(order)).or_insert(Prompt {
            text,
            score,
            replies: 0,
        });
        self.repeats += u64::from(prompt.replies > 0);
        prompt.replies += 1;
        self.is_sample = prompt.text != text || self.prompts.len() > MAX_PROMPTS;
    }

    /// How many distinct prompts there are, if all their repeats got the same reply.
    pub fn identical_prompts(&self) -> Option<u64> {
        let has_answers = self.prompts.values().any(|prompt| prompt.score.is_some());
        let is_identical = !self.is_sample && self.repeats >= MIN_REPEATS && has_answers;
        is_identical.then_some(self.prompts.len() as u64)
    }

    /// The mean, with the error that it has if each prompt was answered once and then copied.
    /// `None` if all scores are equal, so that nothing would change.
    ///
    /// The prompts are then clusters. With k of them, where prompt i has nᵢ of the n scores and
    /// the score xᵢ, se² = k / (k − 1) × Σ (nᵢ (xᵢ − mean) / n)², on k − 1 degrees of freedom. That
    /// is the linearised variance of a mean in a cluster sample, as R's `survey::svymean` gives it.
    pub fn clustered(&self, mean: f64) -> Option<Estimate> {
        let scored = || {
            let prompts = self.prompts.values();
            prompts.filter_map(|prompt| Some((prompt.score?, prompt.replies as f64)))
        };
        let (first, _) = scored().next()?;
        if scored().all(|(score, _)| score == first) {
            return None;
        }
        let clusters = scored().count() as f64;
        let n: f64 = scored().map(|(_, replies)| replies).sum();
        let square = |(score, replies): (f64, f64)| (replies * (score - mean) / n).powi(2);
        let squares: f64 = scored().map(square).sum();
        Some(Estimate {
            value: mean,
            se: (clusters / (clusters - 1.0) * squares).sqrt(),
            df: clusters - 1.0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reference is R's survey 4.1: with `d <- data.frame(x = rep(c(1, 2, 4), c(3, 5, 8)))`,
    /// `svymean(~x, svydesign(~x, data = d))`.
    #[test]
    fn copies_have_the_error_of_a_cluster_sample() {
        let mut repeats = Repeats::default();
        for (score, copies) in [(1, 3), (2, 5), (4, 8)] {
            for _ in 0..copies {
                repeats.add(&[score], &score.to_string(), Some(score as f64));
            }
        }
        assert_eq!(repeats.identical_prompts(), Some(3));
        let estimate = repeats.clustered(2.8125).unwrap();
        assert!((estimate.se - 0.893729171).abs() < 1e-9 && estimate.df == 2.0);

        repeats.add(&[1], "2", Some(2.0));
        assert_eq!(repeats.identical_prompts(), None);
    }
}
