//! The Mann–Whitney test.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use crate::Counts;

/// The result of [`mann_whitney`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankTest {
    /// U of the first sample: the pairs in which its value is the higher, ties counting half.
    pub u: f64,
    /// The two-sided p-value.
    pub p: f64,
    /// The common-language effect size, U / (n₁n₂). Above 0.5, the first sample tends higher.
    pub cles: f64,
}

/// The two-sided Mann–Whitney test by the normal approximation, with tie and continuity
/// corrections, as SciPy's `mannwhitneyu(method="asymptotic")`. `None` if a sample is empty.
///
/// When every value in both samples is the same, p is 1.
pub fn mann_whitney(first: &Counts, second: &Counts) -> Option<RankTest> {
    let (n1, n2) = (first.n() as f64, second.n() as f64);
    let (pairs, n) = (n1 * n2, n1 + n2);
    if pairs == 0.0 {
        return None;
    }
    let (mut u, mut below) = (0.0, 0);
    let mut others = second.iter().peekable();
    for (value, count) in first.iter() {
        while let Some((_, lower)) = others.next_if(|(other, _)| *other < value) {
            below += lower;
        }
        let tied = others
            .peek()
            .filter(|(other, _)| *other == value)
            .map_or(0, |(_, tied)| *tied);
        u += count as f64 * (below as f64 + tied as f64 / 2.0);
    }
    // In integers, since nearly constant samples leave a small difference of large cubes.
    let cube = |count: u64| u128::from(count).pow(3);
    let pooled: Counts = first.iter().chain(second.iter()).collect();
    let untied = cube(pooled.n()) - pooled.iter().map(|(_, count)| cube(count)).sum::<u128>();
    let sd = (pairs / 12.0 * untied as f64 / (n * (n - 1.0))).sqrt();
    let distance = (u - pairs / 2.0).abs() - 0.5;
    let p = if distance > 0.0 {
        libm::erfc(distance / sd / SQRT_2)
    } else {
        1.0
    };
    Some(RankTest {
        u,
        p,
        cles: u / pairs,
    })
}
