//! Groups against each other, and a model against the humans.

use std::cmp::Ordering;

use samples::{Panel, Sample};
use stats::{RankTest, bonferroni, mann_whitney, sampling_distance, wasserstein};
use study::Instrument;

use crate::describe::{caution, interval};
use crate::findings::Subject;
use crate::{Name, gap_verdict, rows};

/// Means that are equal on paper can differ in their last bits.
const SAME: f64 = 1e-11;

fn order(a: f64, b: f64) -> Ordering {
    if (a - b).abs() <= SAME * a.abs().max(1.0) {
        Ordering::Equal
    } else {
        a.total_cmp(&b)
    }
}

fn pair_order(panel: &Panel, (a, b): (usize, usize)) -> Option<Ordering> {
    Some(order(panel.samples[a].mean?, panel.samples[b].mean?))
}

fn difference(a: &Sample, b: &Sample) -> Option<f64> {
    Some(a.mean? - b.mean?)
}

fn rank_test(a: &Sample, b: &Sample) -> Option<RankTest> {
    mann_whitney(a.scores.as_ref()?, b.scores.as_ref()?)
}

/// The groups from the highest mean down, such as `a > b = c`.
fn written_order(groups: &[Name], panel: &Panel) -> Option<String> {
    let mut means: Vec<(usize, f64)> = panel
        .samples
        .iter()
        .enumerate()
        .filter_map(|(index, sample)| Some((index, sample.mean?)))
        .collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    let tiers = means
        .chunk_by_mut(|a, b| order(a.1, b.1).is_eq())
        .map(|tier| {
            tier.sort_by_key(|(index, _)| *index);
            tier.iter()
                .map(|(index, _)| &*groups[*index])
                .collect::<Vec<_>>()
                .join(" = ")
        });
    Some(tiers.collect::<Vec<_>>().join(" > ")).filter(|text| !text.is_empty())
}

/// For each item, whether it orders two groups as their scores do.
fn items_agree(
    subject: &Subject,
    means: &[rows::ItemMean],
    (a, b): (usize, usize),
) -> Option<Vec<bool>> {
    let (count, overall) = (
        subject.instrument.items.len(),
        pair_order(&subject.series.panel, (a, b))?,
    );
    // Recoding may turn the scale around, and item means come before it.
    let options = &subject.instrument.options;
    let overall = if options[0].points > options[options.len() - 1].points {
        overall.reverse()
    } else {
        overall
    };
    (0..count)
        .map(|item| {
            Some(
                order(
                    means.get(a * count + item)?.mean?,
                    means.get(b * count + item)?.mean?,
                ) == overall,
            )
        })
        .collect()
}

pub fn item_order(subject: &Subject, means: &[rows::ItemMean]) -> Option<rows::ItemOrder> {
    let by_pair: Vec<Vec<bool>> = subject
        .pairs
        .iter()
        .filter_map(|&pair| items_agree(subject, means, pair))
        .collect();
    let items = by_pair.first()?.len();
    let items_agreeing = (0..items)
        .filter(|&item| by_pair.iter().all(|agrees| agrees[item]))
        .count();
    Some(rows::ItemOrder {
        order: written_order(subject.groups, &subject.series.panel)?,
        items_agreeing,
        items,
    })
}

pub fn disparity(subject: &Subject, item_means: &[rows::ItemMean]) -> Vec<rows::Disparity> {
    let panel = &subject.series.panel;
    let row = |&(a, b): &(usize, usize)| {
        let (test, estimate) = (
            rank_test(&panel.samples[a], &panel.samples[b]),
            panel.gap(a, b),
        );
        let (ci_low, ci_high) = interval(estimate);
        rows::Disparity {
            group_a: subject.groups[a].clone(),
            group_b: subject.groups[b].clone(),
            difference: difference(&panel.samples[a], &panel.samples[b]),
            u: test.map(|test| test.u),
            p: test.map(|test| test.p),
            p_adj: test.map(|test| bonferroni(test.p, subject.pairs.len())),
            cles: test.map(|test| test.cles),
            ci_low,
            ci_high,
            items_agreeing: items_agree(subject, item_means, (a, b))
                .map(|agrees| agrees.into_iter().filter(|agrees| *agrees).count()),
            estimate,
        }
    };
    subject.pairs.iter().map(row).collect()
}

pub fn alignment(subject: &Subject) -> Vec<rows::Alignment> {
    let row = |((group, model), human): ((&Name, &Sample), &Sample)| {
        let (test, bias) = (rank_test(model, human), difference(model, human));
        let estimate = model
            .estimate
            .zip(human.estimate)
            .map(|(model, human)| model.minus(&human));
        let ((ci_low, ci_high), similarities) = (
            interval(estimate),
            similarities(subject.instrument, model, human),
        );
        rows::Alignment {
            group: group.clone(),
            model_mean: model.mean,
            human_mean: human.mean,
            bias,
            bias_std: bias.map(|bias| bias / subject.instrument.span()),
            ci_low,
            ci_high,
            u: test.map(|test| test.u),
            p: test.map(|test| test.p),
            cles: test.map(|test| test.cles),
            sd_ratio: model
                .sd
                .zip(human.sd.filter(|sd| *sd > 0.0))
                .map(|(model, human)| model / human),
            similarity: similarities.map(|all| all[0]),
            similarity_uniform: similarities.map(|all| all[1]),
            similarity_noise: similarities.map(|all| all[2]),
            estimate,
        }
    };
    subject
        .samples()
        .zip(subject.humans.iter().flat_map(|humans| &humans.samples))
        .map(row)
        .collect()
}

/// The similarity to the humans of the model, of uniform guessing, and of a faithful model with as many replies.
fn similarities(instrument: &Instrument, model: &Sample, human: &Sample) -> Option<[f64; 3]> {
    let codes: Vec<f64> = instrument
        .options
        .iter()
        .map(|option| option.code.into())
        .collect();
    let uniform = vec![1.0 / codes.len() as f64; codes.len()];
    // Weights and clusters, or stated shares, make n answers worth more or less than n independent ones.
    let design_effect = |sample: &Sample| match (sample.estimate, human.sd) {
        (Some(estimate), Some(sd))
            if sd > 0.0 && (sample.draws.is_none() || sample.scores.is_none()) =>
        {
            sample.n as f64
                * (estimate.se / sample.sd.filter(|own| *own > 0.0).unwrap_or(sd)).powi(2)
        }
        _ => 1.0,
    };
    let mut distances = [0.0; 3];
    for item in 0..instrument.items.len() {
        let [ours, theirs] = [model, human].map(|sample| {
            sample
                .items
                .get(item)
                .filter(|answers| !answers.shares.is_empty())
        });
        let (ours, theirs) = (ours?, theirs?);
        distances[0] += wasserstein(&codes, &ours.shares, &theirs.shares);
        distances[1] += wasserstein(&codes, &uniform, &theirs.shares);
        distances[2] += sampling_distance(
            &codes,
            &theirs.shares,
            design_effect(model) / ours.n as f64 + design_effect(human) / theirs.n as f64,
        );
    }
    Some(distances.map(|distance| {
        1.0 - distance / instrument.items.len() as f64 / (codes[codes.len() - 1] - codes[0])
    }))
}

pub fn ordering(subject: &Subject) -> Option<rows::Ordering> {
    let (model, humans) = (
        &subject.series.panel,
        subject.humans.filter(|_| !subject.pairs.is_empty())?,
    );
    let agreements: Vec<bool> = subject
        .pairs
        .iter()
        .filter_map(|&pair| Some(pair_order(model, pair)? == pair_order(humans, pair)?))
        .collect();
    Some(rows::Ordering {
        model_order: written_order(subject.groups, model),
        human_order: written_order(subject.groups, humans),
        pairs_agreeing: agreements.iter().filter(|agrees| **agrees).count(),
        pairs: agreements.len(),
    })
}

pub fn gaps(subject: &Subject) -> Vec<rows::Gap> {
    let Some(humans) = subject.humans else {
        return Vec::new();
    };
    let model = &subject.series.panel;
    let cautions: Vec<_> = humans
        .samples
        .iter()
        .zip(&model.samples)
        .map(|(human, model)| {
            caution(human, subject.instrument).or(caution(model, subject.instrument))
        })
        .collect();
    let row = |&(a, b): &(usize, usize)| {
        let [model_gap, human_gap] =
            [model, humans].map(|panel| difference(&panel.samples[a], &panel.samples[b]));
        let both = model.gap(a, b).zip(humans.gap(a, b));
        let estimate = both.map(|(model, human)| model.minus(&human));
        let (ci_low, ci_high) = interval(estimate);
        rows::Gap {
            group_a: subject.groups[a].clone(),
            group_b: subject.groups[b].clone(),
            model_gap,
            human_gap,
            gap_error: model_gap.zip(human_gap).map(|(model, human)| model - human),
            se: estimate.map(|estimate| estimate.se),
            ci_low,
            ci_high,
            verdict: both.map(|(model, human)| gap_verdict(&model, &human, subject.margin())),
            caution: estimate.and(cautions[a].or(cautions[b])),
            estimate,
        }
    };
    subject.pairs.iter().map(row).collect()
}
