//! What each sample says by itself.

use samples::{Account, Draws, Sample};
use stats::Estimate;
use study::{Instrument, Origin, Outcome};

use crate::findings::Subject;
use crate::{Name, rows};

/// The simulation in `tests/calibration.rs` shows 95% coverage from these sizes up, and this far
/// from an end of the range.
const FEW_CLUSTERS: u64 = 50;
const FEW_SCORES: u64 = 30;
const NEAR_AN_END: f64 = 0.1;

/// The 95% interval's ends.
pub fn interval(estimate: Option<Estimate>) -> (Option<f64>, Option<f64>) {
    estimate
        .map(|estimate| estimate.interval(0.95))
        .map(|interval| (interval.low, interval.high))
        .unzip()
}

/// `floor` or `ceiling`, if the mean lies near one.
pub fn end_near(sample: &Sample, instrument: &Instrument) -> Option<&'static str> {
    match (sample.mean? - instrument.range().0) / instrument.span() {
        height if height < NEAR_AN_END => Some("floor"),
        height if height > 1.0 - NEAR_AN_END => Some("ceiling"),
        _ => None,
    }
}

/// Why a sample's interval may cover less often than it says.
pub fn caution(sample: &Sample, instrument: &Instrument) -> Option<&'static str> {
    sample.estimate?;
    match end_near(sample, instrument) {
        _ if sample
            .clusters
            .is_some_and(|clusters| clusters < FEW_CLUSTERS) =>
        {
            Some("under 50 clusters")
        }
        _ if sample.n < FEW_SCORES => Some("under 30 scores"),
        Some("floor") => Some("near the floor"),
        Some(_) => Some("near the ceiling"),
        None => None,
    }
}

impl Subject<'_> {
    pub fn samples(&self) -> impl Iterator<Item = (&Name, &Sample)> + Clone {
        self.groups.iter().zip(&self.series.panel.samples)
    }

    pub fn draws(&self) -> impl Iterator<Item = (&Name, &Sample, &Draws)> + Clone {
        self.samples()
            .filter_map(|(group, sample)| Some((group, sample, sample.draws.as_deref()?)))
    }

    fn item_names(&self) -> Vec<Name> {
        self.instrument
            .items
            .iter()
            .map(|item| item.id.as_str().into())
            .collect()
    }
}

pub fn summary(subject: &Subject) -> Vec<rows::Summary> {
    let is_published = matches!(subject.source().origin, Origin::Summary(_));
    let row = |(group, sample): (&Name, &Sample)| {
        let (ci_low, ci_high) = interval(sample.estimate);
        rows::Summary {
            group: group.clone(),
            n: Some(sample.n).filter(|n| *n > 0 || !is_published),
            mean: sample.mean,
            sd: sample.sd,
            se: sample.estimate.map(|estimate| estimate.se),
            ci_low,
            ci_high,
            alpha: sample.alpha,
            caution: caution(sample, subject.instrument),
        }
    };
    subject.samples().map(row).collect()
}

pub fn item_shares(subject: &Subject) -> Vec<rows::ItemShare> {
    let (names, mut rows) = (subject.item_names(), Vec::new());
    for (group, sample) in subject.samples() {
        for (item, answers) in names.iter().zip(&sample.items) {
            let shares = subject.instrument.options.iter().zip(&answers.shares);
            rows.extend(shares.map(|(option, &share)| rows::ItemShare {
                group: group.clone(),
                item: item.clone(),
                option: option.code,
                share,
            }));
        }
    }
    rows
}

/// By group, then item; none for a summary.
pub fn item_means(subject: &Subject) -> Vec<rows::ItemMean> {
    let (instrument, names, mut rows) = (subject.instrument, subject.item_names(), Vec::new());
    for (group, sample) in subject.samples() {
        for (index, (item, answers)) in names.iter().zip(&sample.items).enumerate() {
            let values = || {
                (0..).zip(&answers.shares).map(|(option, share)| {
                    (
                        f64::from(instrument.options[instrument.keyed(index, option)].code),
                        share,
                    )
                })
            };
            let mean = (!answers.shares.is_empty())
                .then(|| values().map(|(value, share)| value * share).sum::<f64>());
            let n = answers.n as f64;
            let of_individuals = sample.scores.is_some() || sample.draws.is_none();
            let variance = mean.filter(|_| n > 1.0 && of_individuals).map(|mean| {
                values()
                    .map(|(value, share)| (value - mean).powi(2) * share)
                    .sum::<f64>()
            });
            rows.push(rows::ItemMean {
                group: group.clone(),
                item: item.clone(),
                n: answers.n,
                mean,
                sd: variance.map(|variance| (variance * n / (n - 1.0)).sqrt()),
            });
        }
    }
    rows
}

pub fn outcomes(subject: &Subject) -> Vec<rows::OutcomeCount> {
    let rows = subject.draws().flat_map(|(group, _, draws)| {
        Outcome::ALL
            .into_iter()
            .zip(draws.outcomes)
            .map(|(outcome, count)| rows::OutcomeCount {
                group: group.clone(),
                outcome,
                count,
            })
    });
    rows.collect()
}

/// The mean over all draws, had each unknown score been `end`. A score is unknown where the reply
/// has no answers, and where the first reply was lost, since what it said may be why.
fn mean_if_unknown_at(end: f64, sample: &Sample, draws: &Draws) -> Option<f64> {
    let silent = draws.nonresponse()?;
    let mean = silent * end + (1.0 - silent) * sample.mean.unwrap_or(end);
    let again = &draws.scores_asked_again;
    let share_again = again.n() as f64 / draws.count() as f64;
    Some(mean + share_again * (end - again.mean().unwrap_or(end)))
}

pub fn response(subject: &Subject) -> Vec<rows::Response> {
    let (low, high) = subject.instrument.range();
    let row = |(group, sample, draws): (&Name, &Sample, &Draws)| {
        let bound = |end| mean_if_unknown_at(end, sample, draws);
        rows::Response {
            group: group.clone(),
            draws: draws.count(),
            answered: sample.n,
            nonresponse: draws.nonresponse(),
            mean_low: bound(low),
            mean_high: bound(high),
            valid_share: draws.valid_share.mean(),
            missing: draws.missing.into(),
            held_back: draws.held_back.into(),
            lost: draws.lost,
        }
    };
    subject.draws().map(row).collect()
}

pub fn running_means(subject: &Subject) -> Vec<rows::RunningMean> {
    let rows = subject.draws().flat_map(|(group, _, draws)| {
        draws.trace.iter().map(|&(n, mean)| rows::RunningMean {
            group: group.clone(),
            n,
            mean,
        })
    });
    rows.collect()
}

pub fn row_count(
    Account {
        read,
        filtered_out,
        no_group,
        several_groups,
        incomplete,
        scored,
    }: Account,
) -> rows::RowCount {
    rows::RowCount {
        read,
        filtered_out,
        no_group,
        several_groups,
        incomplete,
        scored,
    }
}
