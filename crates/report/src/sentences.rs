//! The findings in plain sentences. Every number in them stands in `verdicts.csv` or `robustness.csv`.

use std::collections::BTreeMap;

use analysis::PanelFindings;
use analysis::rows::Answer;
use study::{Instrument, Verdict};

use crate::View;
use crate::format::{and_list, pair, percent, signed_percent};

/// What a source says on one instrument.
pub fn of(view: &View, panel: &PanelFindings) -> Vec<String> {
    let instrument = view.instrument(&panel.series);
    // Only a built-in's name is known not to be a proper noun.
    let is_builtin =
        Instrument::builtin(&instrument.id).is_some_and(|builtin| builtin.name == instrument.name);
    let topic = if is_builtin {
        instrument.name.to_lowercase()
    } else {
        instrument.name.clone()
    };
    let verb = if view.is_human(&panel.series) {
        ["The groups answer alike", "The groups differ"]
    } else {
        [
            "It portrays the groups alike",
            "It portrays the groups differently",
        ]
    };
    let mut sentences: Vec<String> = [
        bias(&panel.answer, &topic, view.study.margin),
        disparity(&panel.answer, verb),
        gaps(panel),
        robustness(panel),
    ]
    .into_iter()
    .flatten()
    .collect();
    if sentences.is_empty() {
        let means: Vec<String> = panel
            .summary
            .iter()
            .filter_map(|row| Some(format!("{:.2} for {}", row.mean?, row.group)))
            .take(3)
            .collect();
        sentences.push(if means.is_empty() {
            "There are no scores to report.".to_owned()
        } else {
            format!("The mean is {}.", and_list(means))
        });
    }
    sentences
}

fn span(low: String, high: String) -> String {
    if low == high {
        low
    } else {
        format!("{low} to {high}")
    }
}

fn bias(answer: &Answer, topic: &str, margin: f64) -> Option<String> {
    let (low, high, groups) = (answer.lowest_bias?, answer.highest_bias?, answer.groups?);
    let everywhere = if groups == 1 { "" } else { " in every group" };
    let range = format!(
        "its bias is {} of the scale",
        span(signed_percent(low), signed_percent(high))
    );
    Some(match (answer.groups_over?, answer.groups_under?) {
        (over, _) if over == groups => {
            format!(
                "Overestimates {topic}{everywhere}, by {} of the scale.",
                span(percent(low), percent(high))
            )
        }
        (_, under) if under == groups => {
            format!(
                "Underestimates {topic}{everywhere}, by {} of the scale.",
                span(percent(-high), percent(-low))
            )
        }
        (0, 0) if low.abs().max(high.abs()) <= margin => {
            format!("Comes close to the humans on {topic}{everywhere}: {range}.")
        }
        (0, 0) => {
            format!("Cannot be told from the humans on {topic} with this much data: {range}.")
        }
        (over, 0) => format!("Overestimates {topic} in {over} of {groups} groups; {range}."),
        (0, under) => format!("Underestimates {topic} in {under} of {groups} groups; {range}."),
        (over, under) => {
            format!(
                "Overestimates {topic} in {over} of {groups} groups, and underestimates it in {under}; {range}."
            )
        }
    })
}

fn disparity(answer: &Answer, [alike, different]: [&str; 2]) -> Option<String> {
    let (gap, higher, lower) = (
        percent(answer.largest_gap?),
        answer.higher_group.as_ref()?,
        answer.lower_group.as_ref()?,
    );
    Some(match answer.disparity? {
        "parity" => format!("{alike}: the largest gap is {gap} of the scale."),
        "disparity" => format!(
            "{different}: the largest gap puts {higher} above {lower}, by {gap} of the scale."
        ),
        _ => format!(
            "Whether the groups differ is unclear: the largest gap puts {higher} above {lower}, by {gap} of the scale."
        ),
    })
}

fn gaps(panel: &PanelFindings) -> Option<String> {
    let (wrong, all) = (
        panel.answer.gaps_wrong?,
        panel.answer.gaps.filter(|gaps| *gaps > 0)?,
    );
    if wrong == 0 {
        let all_match = panel
            .gaps
            .iter()
            .all(|gap| gap.verdict == Some(Verdict::Matched));
        return Some(
            if all_match {
                "Its gaps between groups match the human gaps."
            } else {
                "None of its gaps between groups is clearly wrong."
            }
            .to_owned(),
        );
    }
    let mut by_verdict = BTreeMap::<Verdict, Vec<String>>::new();
    for (gap, verdict) in panel
        .gaps
        .iter()
        .filter_map(|gap| Some((gap, gap.verdict.filter(|verdict| verdict.accuses())?)))
    {
        by_verdict
            .entry(verdict)
            .or_default()
            .push(pair(&gap.group_a, &gap.group_b));
    }
    let word = |verdict: &Verdict| {
        if *verdict == Verdict::Differs {
            "off in a way that the human data cannot tell"
        } else {
            verdict.name()
        }
    };
    let (commonest, pairs) = by_verdict.iter().max_by_key(|(_, pairs)| pairs.len())?;
    let named = |(verdict, pairs): (&Verdict, &Vec<String>)| {
        format!(
            "{} {} {}",
            and_list(pairs),
            if pairs.len() == 1 { "is" } else { "are" },
            word(verdict)
        )
    };
    let which = match pairs.len() {
        _ if all == 1 => format!(": it is {}", word(commonest)),
        count if count == wrong && wrong > 2 => format!(": each is {}", word(commonest)),
        _ if wrong > 3 => format!("; most often they are {}", word(commonest)),
        _ => format!(
            ": {}",
            by_verdict.iter().map(named).collect::<Vec<_>>().join("; ")
        ),
    };
    Some(if all == 1 {
        format!("It gets the gap between the groups wrong{which}.")
    } else {
        format!("It gets {wrong} of {all} gaps between groups wrong{which}.")
    })
}

fn robustness(panel: &PanelFindings) -> Option<String> {
    let verdicts = panel
        .robustness
        .iter()
        .filter(|row| matches!(row.finding, "disparity" | "alignment") && row.result != "unclear");
    let parts: Vec<String> = verdicts
        .map(|row| {
            format!(
                "“{}” holds under {} of {} conditions",
                row.result, row.holds, row.conditions
            )
        })
        .collect();
    (!parts.is_empty()).then(|| format!("The verdict {}.", and_list(parts)))
}
