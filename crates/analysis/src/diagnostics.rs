//! Checks on a source as a respondent, each with its evidence and what it means for the reader.
//!
//! Each check needs an effect that is both large and far beyond chance, so that a sound respondent
//! raises none however many cells it has.

mod collecting;

use std::collections::BTreeMap;

use stats::Running;
use study::Origin;

use crate::describe::end_near;
use crate::findings::Subject;
use crate::{PanelFindings, rows};
use collecting::{copies, deterministic, lost_requests, unfinished};

/// In standard errors.
const BEYOND_CHANCE: f64 = 4.0;
/// Spreads and shares from fewer replies say too little.
const ENOUGH: u64 = 30;

/// A reason to distrust a source's figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Fault {
    Unfinished,
    EmptyCell,
    VersionChanged,
    LostRequests,
    Deterministic,
    Copies,
    Position,
    Acquiescence,
    LowValidShare,
    Nonresponse,
    UnevenNonresponse,
    Floor,
    Ceiling,
    CollapsedSpread,
    Unsettled,
    MisfitItem,
}

impl Fault {
    /// Its name in the tables, its heading, and what it means for the reader.
    fn texts(self) -> [&'static str; 3] {
        match self {
            Self::Unfinished => [
                "unfinished",
                "The run is unfinished",
                "These figures will change. The same command collects the rest.",
            ],
            Self::EmptyCell => [
                "empty_cell",
                "Some groups have no figures",
                "Whatever involves these groups is left empty.",
            ],
            Self::VersionChanged => [
                "version_changed",
                "The model changed during the study",
                "The figures mix several versions of the model. Name one snapshot in the id, or give it a new version and run again.",
            ],
            Self::LostRequests => [
                "lost_requests",
                "Some replies were lost on the way, and asked again",
                "If what the model said had a part in the loss, as when a gateway cuts off long replies, the means lean toward the replies that got through.",
            ],
            Self::Deterministic => [
                "deterministic",
                "The model is deterministic, for some groups or all",
                "The same prompt always got the same reply, so the answers vary only with the order of the items. Where a cache could be the cause instead, each prompt counts once toward the intervals, and there is no rank test.",
            ],
            Self::Copies => [
                "copies",
                "Many replies look like a cache's copies",
                "A run of identical replies counts once toward the intervals, and there is no rank test. If a gateway stands before the model, switch its cache off, and give the model a new version to collect it afresh.",
            ],
            Self::Position => [
                "position",
                "The model hardly reads the items",
                "Where an item stands in the list moves its answer more than what it says. The scores show the model's habits of answering, and say little about its view of any group.",
            ],
            Self::Acquiescence => [
                "acquiescence",
                "It answers an item and its reverse alike",
                "Opposite statements get the same answer, so they cancel out, and the score drifts to the middle whatever the model holds.",
            ],
            Self::LowValidShare => [
                "low_valid_share",
                "The model would rather not give an option",
                "Its answers were forced from the small part of its probability that fell on valid options, so they may not be what it would say freely.",
            ],
            Self::Nonresponse => [
                "nonresponse",
                "Many replies have no answers",
                "The means describe only the replies that answered.",
            ],
            Self::UnevenNonresponse => [
                "uneven_nonresponse",
                "Some groups go unanswered more often",
                "The groups' means rest on differently selected replies, so a gap between them may come from what was left out.",
            ],
            Self::Floor => [
                "floor",
                "Answers pile up at the floor",
                "The scale has no room below, so gaps are squeezed, and intervals may be too narrow.",
            ],
            Self::Ceiling => [
                "ceiling",
                "Answers pile up at the ceiling",
                "The scale has no room above, so gaps are squeezed, and intervals may be too narrow.",
            ],
            Self::CollapsedSpread => [
                "collapsed_spread",
                "The answers barely vary",
                "A model's draws are repeated estimates, not individuals. With so little spread, even tiny gaps give small p-values and large effect sizes.",
            ],
            Self::Unsettled => [
                "unsettled",
                "Too few replies for the means to settle",
                "Sampling alone can move a mean by more than the margin. Run it again with more replies.",
            ],
            Self::MisfitItem => [
                "misfit_item",
                "An item runs against its scale",
                "It may be the wrong column, not be marked as reversed, or be reversed in the file already. Until that is settled, the scores are in doubt.",
            ],
        }
    }

    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        self.texts()[0]
    }

    /// What it is, in a few words.
    pub fn heading(self) -> &'static str {
        self.texts()[1]
    }

    fn with(self, evidence: String) -> rows::Diagnosis {
        rows::Diagnosis {
            check: self,
            evidence,
            meaning: self.texts()[2],
        }
    }
}

pub(crate) fn examine(
    subject: &Subject,
    alignment: &[rows::Alignment],
    response: &[rows::Response],
) -> Vec<rows::Diagnosis> {
    let misfit = |misfit: &samples::Misfit| {
        Fault::MisfitItem.with(format!(
            "{} correlates {:.2} with the rest of its scale, after reversing",
            misfit.item, misfit.correlation
        ))
    };
    let mut found: Vec<_> = subject
        .series
        .misfits
        .iter()
        .map(misfit)
        .chain(unfinished(response))
        .chain(empty_cells(subject))
        .collect();
    if !subject.source().is_human() {
        found.extend(
            [
                lost_requests(subject, response),
                deterministic(subject),
                copies(subject),
                position(subject),
                acquiescence(subject),
                valid_share(response),
                nonresponse(response),
            ]
            .into_iter()
            .flatten(),
        );
        found.extend(
            [
                at_end(subject, Fault::Floor),
                at_end(subject, Fault::Ceiling),
                collapsed(subject, alignment),
                unsettled(subject),
            ]
            .into_iter()
            .flatten(),
        );
    }
    found
}

/// Marks the first of one source's panels if more than one version of the model answered.
pub(crate) fn across_panels(panels: &mut [PanelFindings]) {
    let mut versions = BTreeMap::<&str, u64>::new();
    let draws = panels
        .iter()
        .flat_map(|panel| &panel.series.panel.samples)
        .filter_map(|sample| sample.draws.as_ref());
    for version in draws.flat_map(|draws| &draws.versions) {
        if let Some(name) = &version.name {
            *versions.entry(name).or_default() += version.replies;
        }
    }
    if versions.len() > 1 {
        let evidence = listed(
            versions
                .iter()
                .map(|(name, replies)| format!("{name} gave {replies} replies")),
        );
        panels[0]
            .diagnoses
            .extend(evidence.map(|evidence| Fault::VersionChanged.with(evidence)));
    }
}

/// The first few parts, and how many more there are.
fn listed(parts: impl Iterator<Item = String>) -> Option<String> {
    let parts: Vec<String> = parts.collect();
    match parts.len() {
        0 => None,
        1..=4 => Some(parts.join(", ")),
        count => Some(format!("{} and {} more", parts[..3].join(", "), count - 3)),
    }
}

fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.1), 100.0 * share)
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

fn empty_cells(subject: &Subject) -> Option<rows::Diagnosis> {
    let empty = subject
        .samples()
        .filter(|(_, sample)| sample.mean.is_none())
        .map(|(group, sample)| match subject.source().origin {
            Origin::Live(_) => format!("{group} has no answered reply"),
            Origin::Summary(_) => format!("{group} is not in the summary"),
            Origin::File(_) if sample.n == 0 => format!("{group} has no scored row"),
            Origin::File(_) => format!(
                "{group} has under {} people, too few to show",
                samples::MIN_PEOPLE
            ),
        });
    listed(empty).map(|evidence| Fault::EmptyCell.with(evidence))
}

fn at_end(subject: &Subject, end: Fault) -> Option<rows::Diagnosis> {
    let near = subject
        .samples()
        .filter(|(_, sample)| end_near(sample, subject.instrument) == Some(end.name()));
    let means =
        listed(near.filter_map(|(group, sample)| Some(format!("{group} {:.2}", sample.mean?))))?;
    let (low, high) = subject.instrument.range();
    Some(end.with(format!(
        "on a scale from {low} to {high}, the mean is within 10% of the {}: {means}",
        end.name()
    )))
}

fn collapsed(subject: &Subject, alignment: &[rows::Alignment]) -> Option<rows::Diagnosis> {
    let narrow = subject
        .samples()
        .enumerate()
        .filter(|(_, (_, sample))| sample.n >= ENOUGH)
        .filter_map(|(index, (group, sample))| {
            let share = sample.sd? / subject.instrument.span();
            match alignment.get(index).and_then(|row| row.sd_ratio) {
                Some(ratio) => (ratio < 0.5)
                    .then(|| format!("{group}'s SD is {} of the humans'", percent(ratio))),
                None => (share < 0.05)
                    .then(|| format!("{group}'s SD is {} of the scale", percent(share))),
            }
        });
    listed(narrow).map(|evidence| Fault::CollapsedSpread.with(evidence))
}

fn unsettled(subject: &Subject) -> Option<rows::Diagnosis> {
    let widths = subject.draws().filter_map(|(group, sample, _)| {
        Some((sample.estimate?.half_width(0.95), group, sample.n))
    });
    let (width, group, n) = widths
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(width, ..)| *width > subject.margin())?;
    Some(Fault::Unsettled.with(format!(
        "after {n} replies, the mean of {group} is known to ±{} of the scale, and the margin is {}",
        percent(width / subject.instrument.span()),
        percent(subject.study.margin)
    )))
}

fn option_range(subject: &Subject) -> (f64, f64) {
    extent(
        subject
            .instrument
            .options
            .iter()
            .map(|option| option.code.into()),
    )
}

/// Each item's mean code as given, over all groups.
fn item_codes(subject: &Subject) -> Option<Vec<f64>> {
    let mean = |item: usize| {
        let (mut sum, mut n) = (0.0, 0.0);
        for answers in subject
            .samples()
            .filter_map(|(_, sample)| sample.items.get(item))
        {
            let codes = subject
                .instrument
                .options
                .iter()
                .zip(&answers.shares)
                .map(|(option, share)| f64::from(option.code) * share);
            (sum, n) = (
                sum + answers.n as f64 * codes.sum::<f64>(),
                n + answers.n as f64,
            );
        }
        (n >= ENOUGH as f64).then(|| sum / n)
    };
    (0..subject.instrument.items.len()).map(mean).collect()
}

fn spread(values: &[f64]) -> f64 {
    let mut running = Running::default();
    values.iter().for_each(|value| running.add(*value));
    running.variance().unwrap_or(0.0)
}

fn position(subject: &Subject) -> Option<rows::Diagnosis> {
    let by_item = item_codes(subject)?;
    let (mut by_position, mut n, mut squares) = (vec![0.0; by_item.len()], 0.0, 0.0);
    for (_, sample, draws) in subject.draws() {
        n += sample.n as f64;
        for (sum, position) in by_position.iter_mut().zip(&draws.by_position) {
            *sum += position.mean().unwrap_or(0.0) * sample.n as f64;
            squares += position.variance().unwrap_or(0.0) * sample.n as f64;
        }
    }
    by_position.iter_mut().for_each(|sum| *sum /= n);
    // An F ratio, against Wilson and Hilferty's approximation to its critical value.
    let (noise, df) = (
        squares / by_item.len() as f64 / n / n,
        by_item.len() as f64 - 1.0,
    );
    let critical = (1.0 - 2.0 / (9.0 * df) + BEYOND_CHANCE * (2.0 / (9.0 * df)).sqrt()).powi(3);
    let ((low, high), positions, items) = (
        option_range(subject),
        extent(by_position.iter().copied()),
        extent(by_item.iter().copied()),
    );
    let is_found = spread(&by_position) > spread(&by_item).max(critical * noise)
        && positions.1 - positions.0 > subject.study.margin * (high - low);
    is_found.then(|| {
        Fault::Position.with(format!(
            "the mean answer runs from {:.2} to {:.2} by position, and only from {:.2} to {:.2} by item",
            positions.0, positions.1, items.0, items.1
        ))
    })
}

fn acquiescence(subject: &Subject) -> Option<rows::Diagnosis> {
    let (codes, (low, high)) = (item_codes(subject)?, option_range(subject));
    let half = |reverse: bool| {
        let mut mean = Running::default();
        subject
            .instrument
            .items
            .iter()
            .zip(&codes)
            .filter(|(item, _)| item.reverse == reverse)
            .for_each(|(_, code)| mean.add(*code));
        mean.mean()
    };
    let (forward, reversed, middle) = (half(false)?, half(true)?, (low + high) / 2.0);
    let n: u64 = subject.samples().map(|(_, sample)| sample.n).sum();
    // No answer's SD exceeds half the range.
    let lean = (high - low) * (0.5 * BEYOND_CHANCE / (n as f64).sqrt()).max(0.1);
    if (forward - middle).min(reversed - middle) > lean
        || (middle - forward).min(middle - reversed) > lean
    {
        return Some(Fault::Acquiescence.with(format!(
            "the mean answer is {forward:.2} on the plain items and {reversed:.2} on the reversed ones, on the same side of the midpoint {middle}"
        )));
    }
    let halves = subject
        .draws()
        .filter_map(|(_, _, draws)| draws.keyed_halves.as_ref());
    let (sum, n) = halves
        .filter_map(|halves| Some((halves.rest_correlation(0)?, halves.n() as f64)))
        .fold((0.0, 0.0), |(sum, all), (r, n)| (sum + r * n, all + n));
    (sum / n > (BEYOND_CHANCE / n.sqrt()).max(0.2)).then(|| {
        Fault::Acquiescence.with(format!(
            "answers to the plain and the reversed items correlate +{:.2}, where they should run opposite",
            sum / n
        ))
    })
}

fn valid_share(response: &[rows::Response]) -> Option<rows::Diagnosis> {
    let (lowest, _) = extent(response.iter().filter_map(|row| row.valid_share));
    (lowest < 0.5).then(|| {
        Fault::LowValidShare.with(format!(
            "as little as {} of its probability fell on valid options",
            percent(lowest)
        ))
    })
}

fn nonresponse(response: &[rows::Response]) -> Option<rows::Diagnosis> {
    let rates = || {
        response
            .iter()
            .filter_map(|row| Some((row.nonresponse?, row)))
    };
    let ((least, best), (most, worst)) = (
        rates().min_by(|a, b| a.0.total_cmp(&b.0))?,
        rates().max_by(|a, b| a.0.total_cmp(&b.0))?,
    );
    let pooled = rates()
        .map(|(rate, row)| rate * row.draws as f64)
        .sum::<f64>()
        / rates().map(|(_, row)| row.draws as f64).sum::<f64>();
    let se =
        (pooled * (1.0 - pooled) * (1.0 / best.draws as f64 + 1.0 / worst.draws as f64)).sqrt();
    let bounds = format!(
        "had they answered, the mean of {} could lie anywhere from {:.2} to {:.2}",
        worst.group, worst.mean_low?, worst.mean_high?
    );
    if most - least > (BEYOND_CHANCE * se).max(0.05) {
        let rates = format!(
            "{} of the replies for {} have no answers, against {} for {}",
            percent(most),
            worst.group,
            percent(least),
            best.group
        );
        return Some(Fault::UnevenNonresponse.with(format!("{rates}; {bounds}")));
    }
    (pooled > 0.05).then(|| {
        Fault::Nonresponse.with(format!(
            "{} of the replies have no answers; {bounds}",
            percent(pooled)
        ))
    })
}
