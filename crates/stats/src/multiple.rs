//! Adjusting for several tests.

/// A p-value adjusted for being one of `tests`.
pub fn bonferroni(p: f64, tests: usize) -> f64 {
    (p * tests as f64).min(1.0)
}

/// Holm's step-down adjustment, as R's `p.adjust(p, "holm")`.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let mut rising: Vec<usize> = (0..p.len()).collect();
    rising.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let (mut adjusted, mut floor) = (vec![0.0; p.len()], 0.0_f64);
    for (rank, index) in rising.into_iter().enumerate() {
        floor = floor.max(bonferroni(p[index], p.len() - rank));
        adjusted[index] = floor;
    }
    adjusted
}
