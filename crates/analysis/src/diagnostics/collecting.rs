//! Checks on how a live model's replies were collected.

use super::{Fault, listed, percent};
use crate::findings::Subject;
use crate::rows;

/// A smaller share of draws asked again cannot move a mean by more than that share of the range.
const FEW_LOST: f64 = 0.01;

pub fn unfinished(response: &[rows::Response]) -> Option<rows::Diagnosis> {
    let total = |count: fn(&rows::Response) -> u64| response.iter().map(count).sum::<u64>();
    let waiting = match total(|row| row.held_back) {
        0 => String::new(),
        count => format!(", and {count} stored replies wait for the draws before them"),
    };
    let missing = total(|row| row.missing);
    (missing > 0).then(|| {
        Fault::Unfinished.with(format!(
            "{} draws are analysed, {missing} are still to collect{waiting}",
            total(|row| row.draws)
        ))
    })
}

pub fn lost_requests(subject: &Subject, response: &[rows::Response]) -> Option<rows::Diagnosis> {
    let cells = subject.draws().zip(response);
    let affected = cells.filter_map(|((group, _, draws), row)| {
        let share = draws.asked_again as f64 / draws.count() as f64;
        let (low, high) = row.mean_low.zip(row.mean_high)?;
        (share > FEW_LOST).then(|| {
            format!(
                "{} for {group} (its mean could lie from {low:.2} to {high:.2})",
                percent(share)
            )
        })
    });
    let evidence = format!(
        "draws asked again after a lost request: {}",
        listed(affected)?
    );
    Some(Fault::LostRequests.with(evidence))
}

pub fn deterministic(subject: &Subject) -> Option<rows::Diagnosis> {
    let mut may_be_cached = false;
    let repeating = subject.draws().filter_map(|(group, _, draws)| {
        let repetition = draws.repetition.filter(|repetition| repetition.is_total)?;
        may_be_cached |= repetition.may_be_cached;
        let prompts = match repetition.runs {
            1 => "one prompt".to_owned(),
            count => format!("{count} prompts"),
        };
        Some(format!(
            "{group} has {} replies to {prompts}",
            draws.count()
        ))
    });
    let mut evidence = format!(
        "no repeat of a prompt differs from the first: {}",
        listed(repeating)?
    );
    if may_be_cached {
        evidence += "; a cache that leaves no trace would look the same";
    }
    Some(Fault::Deterministic.with(evidence))
}

pub fn copies(subject: &Subject) -> Option<rows::Diagnosis> {
    let repeating = subject.draws().filter_map(|(group, _, draws)| {
        let repetition = draws.repetition.filter(|repetition| !repetition.is_total)?;
        Some(format!(
            "{group} has {} replies in {} runs",
            draws.count(),
            repetition.runs
        ))
    });
    let evidence = format!(
        "identical replies to a prompt follow one another beyond chance: {}",
        listed(repeating)?
    );
    Some(Fault::Copies.with(evidence))
}
