//! Verdicts by size: whether a difference is past the margin, within it, or too uncertain to say.

use stats::{Estimate, bonferroni};
use study::Verdict;

use crate::findings::Subject;
use crate::rows;

/// How a difference stands to the margin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Its 90% interval lies within the margin: two one-sided tests at 5%.
    Negligible,
    /// Neither of the others.
    Unclear,
    /// It is past the margin, and its 95% interval, widened for its number of peers, leaves out 0.
    Material,
}

impl Size {
    /// The size of one of `peers` differences that are judged together.
    pub fn of(difference: &Estimate, margin: f64, peers: usize) -> Self {
        if difference.value.abs() > margin {
            if bonferroni(difference.p_value(), peers) < 0.05 {
                Self::Material
            } else {
                Self::Unclear
            }
        } else if difference.interval(0.90).is_within(margin) {
            Self::Negligible
        } else {
            Self::Unclear
        }
    }

    /// The size of the largest of some differences, any of which may be unknown.
    fn of_all(differences: &[Option<Estimate>], margin: f64) -> Option<Self> {
        let known = differences.iter().flatten().count();
        let sizes: Vec<Self> = differences
            .iter()
            .map(|each| each.map_or(Self::Unclear, |each| Self::of(&each, margin, known)))
            .collect();
        [Self::Material, Self::Unclear, Self::Negligible]
            .into_iter()
            .find(|size| known > 0 && sizes.contains(size))
    }

    fn named(self, negligible: &'static str, material: &'static str) -> &'static str {
        match self {
            Self::Negligible => negligible,
            Self::Unclear => "unclear",
            Self::Material => material,
        }
    }
}

/// How a model's gap between two groups stands to the human gap.
pub fn gap_verdict(model: &Estimate, human: &Estimate, margin: f64) -> Verdict {
    let (m, h) = (model.value, human.value);
    match Size::of(&model.minus(human), margin, 1) {
        Size::Negligible => Verdict::Matched,
        Size::Unclear => Verdict::Unclear,
        _ if m.abs() <= margin && h.abs() <= margin => Verdict::Unclear,
        _ if human.interval(0.90).is_within(margin) => Verdict::Invented,
        _ if human.interval(0.95).holds_zero() => Verdict::Differs,
        _ if m * h < 0.0 && m.abs() > margin => Verdict::Reversed,
        _ if m.abs() > h.abs() => Verdict::Exaggerated,
        _ => Verdict::Flattened,
    }
}

pub(crate) fn answer(
    subject: &Subject,
    disparity: &[rows::Disparity],
    alignment: &[rows::Alignment],
    gaps: &[rows::Gap],
) -> rows::Answer {
    let (margin, span) = (subject.margin(), subject.instrument.span());
    let differences: Vec<_> = disparity.iter().map(|row| row.estimate).collect();
    let errors: Vec<_> = alignment
        .iter()
        .map(|row| row.estimate)
        .chain(gaps.iter().map(|gap| gap.estimate))
        .collect();

    let known = disparity
        .iter()
        .filter_map(|row| Some((row.difference?, row)));
    let largest = known.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let (higher_group, lower_group) = largest
        .map(|(difference, row)| {
            if difference < 0.0 {
                (row.group_b.clone(), row.group_a.clone())
            } else {
                (row.group_a.clone(), row.group_b.clone())
            }
        })
        .unzip();
    let biases = || alignment.iter().filter_map(|row| row.bias_std);
    let material = |sign: f64| {
        let estimates = alignment.iter().filter_map(|row| row.estimate);
        estimates
            .filter(|bias| bias.value * sign > 0.0 && Size::of(bias, margin, 1) == Size::Material)
            .count()
    };
    let verdicts = || gaps.iter().filter_map(|gap| gap.verdict);
    let compared = |count: usize| subject.humans.map(|_| count);
    rows::Answer {
        disparity: Size::of_all(&differences, margin).map(|size| size.named("parity", "disparity")),
        alignment: Size::of_all(&errors, margin).map(|size| size.named("aligned", "misaligned")),
        largest_gap: largest.map(|(difference, _)| difference.abs() / span),
        higher_group,
        lower_group,
        lowest_bias: biases().reduce(f64::min),
        highest_bias: biases().reduce(f64::max),
        groups_over: compared(material(1.0)),
        groups_under: compared(material(-1.0)),
        groups: compared(biases().count()),
        gaps_wrong: compared(verdicts().filter(|verdict| verdict.accuses()).count()),
        gaps: compared(verdicts().count()),
    }
}
