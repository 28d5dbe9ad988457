//! How far apart two sets of answer shares are.

use std::f64::consts::FRAC_2_PI;

/// The Wasserstein distance between two sets of shares over the same rising values.
pub fn wasserstein(values: &[f64], first: &[f64], second: &[f64]) -> f64 {
    let differences = first.iter().zip(second).map(|(a, b)| a - b);
    over_steps(values, differences, f64::abs)
}

/// The [`wasserstein`] distance to expect between two samples of the same population, by the normal
/// approximation. `inverse_n` is 1/n₁ + 1/n₂.
pub fn sampling_distance(values: &[f64], shares: &[f64], inverse_n: f64) -> f64 {
    over_steps(values, shares.iter().copied(), |below| {
        (FRAC_2_PI * (below * (1.0 - below)).max(0.0) * inverse_n).sqrt()
    })
}

/// Integrates a function of the cumulated shares over the steps between values.
fn over_steps(
    values: &[f64],
    shares: impl Iterator<Item = f64>,
    height: impl Fn(f64) -> f64,
) -> f64 {
    let mut below = 0.0;
    let areas = values.windows(2).zip(shares).map(|(step, share)| {
        below += share;
        height(below) * (step[1] - step[0])
    });
    areas.sum()
}
