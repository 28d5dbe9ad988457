//! A sample as its distinct values and how often each occurs.

use serde::{Deserialize, Serialize};

use crate::Estimate;

/// Distinct finite values, rising, each with its count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts(Vec<(f64, u64)>);

impl Counts {
    /// Adds `count` occurrences of a value.
    pub fn add(&mut self, value: f64, count: u64) {
        match self.0.partition_point(|(known, _)| *known < value) {
            _ if count == 0 => {}
            at if self.0.get(at).is_some_and(|(known, _)| *known == value) => self.0[at].1 += count,
            at => self.0.insert(at, (value, count)),
        }
    }

    /// Each value and its count, by rising value.
    pub fn iter(&self) -> impl Iterator<Item = (f64, u64)> + '_ {
        self.0.iter().copied()
    }

    /// The sample's size.
    pub fn n(&self) -> u64 {
        self.iter().map(|(_, count)| count).sum()
    }

    /// The mean. That of a constant sample is exactly its value.
    pub fn mean(&self) -> Option<f64> {
        let (lowest, _) = *self.0.first()?;
        let above: f64 = self
            .iter()
            .map(|(value, count)| (value - lowest) * count as f64)
            .sum();
        Some(lowest + above / self.n() as f64)
    }

    /// The standard deviation, with n − 1 in the denominator.
    pub fn sd(&self) -> Option<f64> {
        let (mean, n) = (self.mean()?, self.n());
        let squares: f64 = self
            .iter()
            .map(|(value, count)| (value - mean).powi(2) * count as f64)
            .sum();
        (n > 1).then(|| (squares / (n - 1) as f64).sqrt())
    }

    /// The mean with its standard error.
    pub fn estimate(&self) -> Option<Estimate> {
        Some(Estimate::of_mean(self.mean()?, self.sd()?, self.n()))
    }
}

impl FromIterator<(f64, u64)> for Counts {
    fn from_iter<I: IntoIterator<Item = (f64, u64)>>(values: I) -> Self {
        let mut counts = Self::default();
        values
            .into_iter()
            .for_each(|(value, count)| counts.add(value, count));
        counts
    }
}
