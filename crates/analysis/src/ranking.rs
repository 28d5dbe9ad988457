//! Models side by side, by how far their means are from the humans'.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_2_PI;

use stats::Estimate;
use study::Study;

use crate::{PanelFindings, rows};

const Z: f64 = 1.959_963_984_540_054;

/// By instrument and group: the standardized bias, and the part of its error that is the model's own.
type Biases = BTreeMap<(usize, usize), (Estimate, f64)>;

pub fn rank(study: &Study, panels: &[PanelFindings]) -> Vec<rows::Rank> {
    let mut by_condition = BTreeMap::<usize, BTreeMap<usize, Biases>>::new();
    for PanelFindings { series, alignment, .. } in panels {
        let span = study.instruments[series.instrument].span();
        for (group, (row, sample)) in alignment.iter().zip(&series.panel.samples).enumerate() {
            if let Some((bias, own)) = row.estimate.zip(sample.estimate) {
                let biases = by_condition.entry(series.condition).or_default().entry(series.source).or_default();
                biases.insert((series.instrument, group), (bias.per(span), own.se / span));
            }
        }
    }
    by_condition.iter().flat_map(|(&condition, models)| rank_models(study, condition, models)).collect()
}

fn rank_models(study: &Study, condition: usize, models: &BTreeMap<usize, Biases>) -> Vec<rows::Rank> {
    let is_shared = |cell: &(usize, usize)| models.values().all(|biases| biases.contains_key(cell));
    let scored = models.iter().filter_map(|(&source, biases)| {
        let shared: Vec<(Estimate, f64)> =
            biases.iter().filter(|(cell, _)| is_shared(cell)).map(|(_, bias)| *bias).collect();
        let mean = |part: &dyn Fn(&Estimate, f64) -> f64| {
            shared.iter().map(|(bias, own)| part(bias, *own)).sum::<f64>() / shared.len() as f64
        };
        let misalignment = mean(&|bias, _| bias.value.abs());
        // A model's cells are independent. The same people answered every instrument, so theirs are taken as fully dependent.
        let human_se = mean(&|bias, own| (bias.se.powi(2) - own * own).max(0.0).sqrt());
        let half = Z * (mean(&|_, own| own * own) / shared.len() as f64 + human_se.powi(2)).sqrt();
        // Where a bias may be 0, noise alone adds to its absolute value.
        let inflation =
            mean(&|bias, _| if bias.value.abs() < 3.0 * bias.se { FRAC_2_PI.sqrt() * bias.se } else { 0.0 });
        let (ci_low, ci_high) = ((misalignment - inflation - half).max(0.0), misalignment + half);
        (!shared.is_empty()).then_some(rows::Rank {
            rank: 1,
            misalignment,
            ci_low,
            ci_high,
            cells: shared.len(),
            tied_with: None,
            source,
            condition,
        })
    });
    let mut all: Vec<rows::Rank> = scored.collect();
    all.sort_by(|a, b| a.misalignment.total_cmp(&b.misalignment));
    let placed = all.iter().map(|model| {
        let overlaps = |other: &&rows::Rank| {
            other.source != model.source && other.ci_low <= model.ci_high && model.ci_low <= other.ci_high
        };
        let tied: Vec<&str> =
            all.iter().filter(overlaps).map(|other| study.sources[other.source].name.as_str()).collect();
        let rank = 1 + all.iter().filter(|other| other.ci_high < model.ci_low).count();
        rows::Rank { rank, tied_with: Some(tied.join("; ")).filter(|names| !names.is_empty()), ..model.clone() }
    });
    placed.collect()
}
