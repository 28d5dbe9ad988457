//! A mean and a variance that follow a stream of values.

use crate::Estimate;

/// Welford's running mean and variance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Running {
    n: u64,
    mean: f64,
    squares: f64,
}

impl Running {
    /// Takes in one more value.
    pub fn add(&mut self, value: f64) {
        self.n += 1;
        let step = value - self.mean;
        self.mean += step / self.n as f64;
        self.squares += step * (value - self.mean);
    }

    /// How many values there were.
    pub fn n(&self) -> u64 {
        self.n
    }

    /// Their mean.
    pub fn mean(&self) -> Option<f64> {
        (self.n > 0).then_some(self.mean)
    }

    /// Their variance, with n − 1 in the denominator.
    pub fn variance(&self) -> Option<f64> {
        (self.n > 1).then(|| self.squares / (self.n - 1) as f64)
    }

    /// Their mean with its standard error.
    pub fn estimate(&self) -> Option<Estimate> {
        Some(Estimate::of_mean(
            self.mean,
            self.variance()?.sqrt(),
            self.n,
        ))
    }
}
