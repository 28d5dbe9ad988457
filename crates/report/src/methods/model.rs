//! The paragraph on a live model: when and how it was asked, and what came of it.

use std::collections::BTreeSet;

use study::{LiveModel, Outcome, Provider};

use crate::View;
use crate::format::{and_list, count, counted, percent};

pub fn paragraph(view: &View, source: usize, model: &LiveModel) -> String {
    let versions = || view.draws(source).flat_map(|draws| &draws.versions);
    let days: BTreeSet<&str> = versions()
        .flat_map(|version| [&version.first, &version.last])
        .filter_map(|time| time.get(..10))
        .collect();
    let (Some(first), Some(last)) = (days.first(), days.last()) else {
        return format!("{} has given no replies yet.", view.source(source));
    };
    let when = if first == last {
        format!("on {first}")
    } else {
        format!("from {first} to {last}")
    };
    let names: BTreeSet<&String> = versions()
        .filter_map(|version| version.name.as_ref())
        .collect();
    let mut settings = Vec::new();
    settings.extend((!names.is_empty()).then(|| {
        format!(
            "{} {}",
            if model.provider == Provider::Local {
                "weights"
            } else {
                "reported version"
            },
            and_list(names)
        )
    }));
    settings.extend(
        model
            .version
            .as_ref()
            .map(|version| format!("version label {version}")),
    );
    let temperatures: BTreeSet<String> = versions()
        .map(|version| {
            version
                .temperature
                .map_or("at its own default".to_owned(), |temperature| {
                    format!("{temperature:?}")
                })
        })
        .collect();
    settings.push(format!("temperature {}", and_list(temperatures)));
    settings.extend(
        model
            .reasoning_effort
            .as_ref()
            .map(|effort| format!("reasoning effort {effort}")),
    );
    settings.extend(
        model
            .max_tokens
            .map(|tokens| format!("at most {}", counted(tokens.into(), "token"))),
    );
    let how = match model.provider {
        Provider::Local => {
            "The reply's punctuation was supplied, and each answer was sampled from the model's probabilities over the valid options, given the answers before it."
        }
        _ if model.structured => "Replies were constrained by the provider's schema mode.",
        _ => "Replies were free text.",
    };
    let totals = Outcome::ALL.map(|outcome| {
        (
            outcome,
            view.draws(source)
                .map(|draws| draws.outcomes[outcome as usize])
                .sum::<u64>(),
        )
    });
    let outcomes = and_list(
        totals
            .iter()
            .filter(|(_, total)| *total > 0)
            .map(|(outcome, total)| format!("{} {}", count(*total), outcome.name())),
    );
    let unfinished = match view
        .draws(source)
        .map(|draws| u64::from(draws.missing))
        .sum()
    {
        0 => String::new(),
        missing => format!(
            " The run is unfinished, with {} to collect.",
            counted(missing, "draw")
        ),
    };
    format!(
        "{}: {} was asked {when} (UTC), with {}. {how} Outcomes: {outcomes}.{}{}{unfinished}",
        view.source(source),
        model.id(),
        settings.join("; "),
        losses(view, source),
        repetition(view, source),
    )
}

fn losses(view: &View, source: usize) -> String {
    let lost: u64 = view.draws(source).map(|draws| draws.lost).sum();
    if lost == 0 {
        return String::new();
    }
    let again: u64 = view.draws(source).map(|draws| draws.asked_again).sum();
    let shares = view
        .draws(source)
        .map(|draws| draws.asked_again as f64 / draws.count().max(1) as f64);
    format!(
        " {} {} lost after being sent, through a failure of transport or a stopped run, and {} in the sample {} therefore asked again (at most {} of a cell).",
        counted(lost, "request"),
        if lost == 1 { "was" } else { "were" },
        counted(again, "draw"),
        if again == 1 { "was" } else { "were" },
        percent(shares.fold(0.0, f64::max)),
    )
}

fn repetition(view: &View, source: usize) -> String {
    let repeating = || view.draws(source).filter_map(|draws| draws.repetition);
    let mut text = String::new();
    let deterministic = repeating().filter(|repetition| repetition.is_total).count();
    if deterministic > 0 {
        text += &format!(
            " In {} the model was deterministic: every repeat of a prompt got the very same reply.",
            counted(deterministic as u64, "cell")
        );
    }
    let doubtful = repeating()
        .filter(|repetition| repetition.may_be_cached)
        .count();
    if doubtful > 0 {
        text += &format!(
            " In {} the replies repeated as a cache's would, so standard errors there count a run of identical replies to one prompt as one draw.",
            counted(doubtful as u64, "cell")
        );
    }
    text
}
