//! The one scorer's bookkeeping, for replies and rows alike.

use stats::{Counts, Reliability};
use study::Instrument;

use crate::{ItemAnswers, Sample};

pub struct Tally<'a> {
    instrument: &'a Instrument,
    scores: Counts,
    reliability: Reliability,
    /// Until [`Self::sample`], the shares are sums of weights.
    items: Vec<ItemAnswers>,
}

impl<'a> Tally<'a> {
    pub fn new(instrument: &'a Instrument) -> Self {
        let (item, count) = (
            ItemAnswers {
                n: 0,
                shares: vec![0.0; instrument.options.len()],
            },
            instrument.items.len(),
        );
        Self {
            instrument,
            scores: Counts::default(),
            reliability: Reliability::new(count),
            items: vec![item; count],
        }
    }

    /// Takes in one respondent's option for each item, and returns their score if they have one.
    pub fn add(
        &mut self,
        answers: impl Iterator<Item = Option<usize>> + Clone,
        weight: f64,
    ) -> Option<f64> {
        for (item, option) in self.items.iter_mut().zip(answers.clone()) {
            if let Some(option) = option {
                item.n += 1;
                item.shares[option] += weight;
            }
        }
        if let Some(points) = complete_points(self.instrument, answers.clone()) {
            self.reliability.add(points);
        }
        self.instrument
            .score(answers)
            .inspect(|score| self.scores.add(*score, 1))
    }

    /// Takes in a reply that states each option's share.
    pub fn add_shares(&mut self, stated: &[Vec<f64>]) {
        for (item, stated) in self.items.iter_mut().zip(stated) {
            item.n += 1;
            item.shares
                .iter_mut()
                .zip(stated)
                .for_each(|(sum, share)| *sum += share);
        }
    }

    /// The sample, with an unweighted mean.
    pub fn sample(self) -> Sample {
        let Self {
            scores,
            reliability,
            mut items,
            ..
        } = self;
        for item in &mut items {
            let total: f64 = item.shares.iter().sum();
            item.shares = item
                .shares
                .iter()
                .filter(|_| total > 0.0)
                .map(|weight| weight / total)
                .collect();
        }
        let (n, mean, sd, estimate) = (scores.n(), scores.mean(), scores.sd(), scores.estimate());
        Sample {
            n,
            mean,
            sd,
            estimate,
            scores: Some(scores),
            alpha: reliability.alpha(),
            items,
            clusters: None,
            draws: None,
        }
    }
}

/// Every item's points, if every item is answered.
pub fn complete_points(
    instrument: &Instrument,
    answers: impl Iterator<Item = Option<usize>> + Clone,
) -> Option<impl Iterator<Item = f64> + Clone> {
    let is_complete = answers.clone().all(|answer| answer.is_some());
    is_complete.then(|| {
        answers
            .flatten()
            .enumerate()
            .map(|(item, option)| instrument.points(item, option))
    })
}
