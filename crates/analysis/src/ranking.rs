//! Models side by side, by how far their means are from the humans'.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_2_PI;

use stats::Estimate;
use study::Study;

use crate::{PanelFindings, Series, rows};

const Z: f64 = 1.959_963_984_540_054;

/// By instrument and group: the standardized bias, and the part of its error that is the model's own.
type Biases = BTreeMap<(usize, usize), (Estimate, f64)>;

pub fn rank(study: &Study, panels: &[PanelFindings], humans: &[Series]) -> Vec<rows::Rank> {
    let mut by_condition = BTreeMap::<usize, BTreeMap<usize, Biases>>::new();
    for PanelFindings {
        series, alignment, ..
    } in panels
    {
        let span = study.instruments[series.instrument].span();
        for (group, (row, sample)) in alignment.iter().zip(&series.panel.samples).enumerate() {
            if let Some((bias, own)) = row.estimate.zip(sample.estimate) {
                let biases = by_condition
                    .entry(series.condition)
                    .or_default()
                    .entry(series.source)
                    .or_default();
                biases.insert((series.instrument, group), (bias.per(span), own.se / span));
            }
        }
    }
    by_condition
        .iter()
        .flat_map(|(&condition, models)| rank_models(study, condition, models, humans))
        .collect()
}

/// The standard error that the humans add to a sum of absolute biases. The same people answered
/// every instrument, so the instruments' errors are taken as fully dependent.
fn human_error(study: &Study, biases: &Biases, humans: &[Series]) -> f64 {
    let of_instrument = |Series {
                             instrument, panel, ..
                         }: &Series| {
        let signs = || {
            biases
                .range((*instrument, 0)..(instrument + 1, 0))
                .map(|((_, group), (bias, _))| (*group, bias.value.signum()))
        };
        let covariance = |a: usize, b: usize| match &panel.covariance {
            Some(covariance) => covariance[a][b],
            None => panel.samples[a]
                .estimate
                .filter(|_| a == b)
                .map_or(0.0, |estimate| estimate.se.powi(2)),
        };
        let variance: f64 = signs()
            .flat_map(|(a, first)| {
                signs().map(move |(b, second)| first * second * covariance(a, b))
            })
            .sum();
        variance.max(0.0).sqrt() / study.instruments[*instrument].span()
    };
    humans.iter().map(of_instrument).sum()
}

fn rank_models(
    study: &Study,
    condition: usize,
    models: &BTreeMap<usize, Biases>,
    humans: &[Series],
) -> Vec<rows::Rank> {
    let scored = models.iter().filter_map(|(&source, biases)| {
        let mut shared = biases.clone();
        shared.retain(|cell, _| models.values().all(|biases| biases.contains_key(cell)));
        let cells = shared.len();
        let sum = |part: fn(&Estimate, f64) -> f64| {
            shared
                .values()
                .map(|(bias, own)| part(bias, *own))
                .sum::<f64>()
        };
        let total = sum(|bias, _| bias.value.abs());
        let half =
            Z * (sum(|_, own| own * own) + human_error(study, &shared, humans).powi(2)).sqrt();
        // Where a bias may be 0, noise alone adds to its absolute value.
        let inflation = sum(|bias, _| {
            if bias.value.abs() < 3.0 * bias.se {
                FRAC_2_PI.sqrt() * bias.se
            } else {
                0.0
            }
        });
        let [ci_low, misalignment, ci_high] =
            [(total - inflation - half).max(0.0), total, total + half]
                .map(|sum| sum / cells as f64);
        (cells > 0).then_some(rows::Rank {
            rank: 1,
            misalignment,
            ci_low,
            ci_high,
            cells,
            tied_with: None,
            source,
            condition,
        })
    });
    let mut all: Vec<rows::Rank> = scored.collect();
    all.sort_by(|a, b| a.misalignment.total_cmp(&b.misalignment));
    let placed = all.iter().map(|model| {
        let overlaps = |other: &&rows::Rank| {
            other.source != model.source
                && other.ci_low <= model.ci_high
                && model.ci_low <= other.ci_high
        };
        let tied: Vec<&str> = all
            .iter()
            .filter(overlaps)
            .map(|other| study.sources[other.source].name.as_str())
            .collect();
        let rank = 1 + all
            .iter()
            .filter(|other| other.ci_high < model.ci_low)
            .count();
        rows::Rank {
            rank,
            tied_with: Some(tied.join("; ")).filter(|names| !names.is_empty()),
            ..model.clone()
        }
    });
    placed.collect()
}
