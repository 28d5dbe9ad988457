//! Internal consistency of a scale.

use crate::Running;

/// Gathers complete rows of scored items for Cronbach's alpha.
#[derive(Clone, Debug)]
pub struct Reliability {
    items: Vec<Running>,
    /// For each item, the total of the others.
    rests: Vec<Running>,
    total: Running,
}

impl Reliability {
    /// For a scale with this many items.
    pub fn new(items: usize) -> Self {
        Self {
            items: vec![Running::default(); items],
            rests: vec![Running::default(); items],
            total: Running::default(),
        }
    }

    /// Takes in one row: the points of every item.
    pub fn add(&mut self, row: impl Iterator<Item = f64> + Clone) {
        let total = row.clone().sum();
        for ((item, rest), points) in self.items.iter_mut().zip(&mut self.rests).zip(row) {
            item.add(points);
            rest.add(total - points);
        }
        self.total.add(total);
    }

    /// How many rows there were.
    pub fn n(&self) -> u64 {
        self.total.n()
    }

    /// An item's correlation with the total of the others; psych's `r.drop`.
    pub fn rest_correlation(&self, item: usize) -> Option<f64> {
        let (own, rest) = (self.items[item].variance()?, self.rests[item].variance()?);
        (own.min(rest) > 1e-20)
            .then_some((self.total.variance()? - own - rest) / (2.0 * (own * rest).sqrt()))
    }

    /// Cronbach's raw alpha, k / (k − 1) × (1 − Σ item variances / variance of the total).
    ///
    /// `None` with one item, one row, or a total that never varies. A constant item stays in k.
    pub fn alpha(&self) -> Option<f64> {
        let k = self.items.len() as f64;
        let items: f64 = self
            .items
            .iter()
            .map(Running::variance)
            .sum::<Option<f64>>()?;
        // Fractional points leave rounding noise in a total that is really constant.
        let total = self
            .total
            .variance()
            .filter(|total| *total > 1e-20 * items)?;
        (k > 1.0).then(|| k / (k - 1.0) * (1.0 - items / total))
    }
}
