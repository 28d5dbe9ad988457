//! What should make a reader distrust the findings, or read them narrowly.

use std::collections::BTreeMap;

use analysis::Fault;
use serde::Serialize;
use study::{Instrument, Method, Origin, Wording};

use crate::View;
use crate::format::{and_list, counted};

const MAX_EVIDENCE: usize = 3;

/// One fault of one source, wherever it shows.
#[derive(Serialize)]
pub struct Caution {
    /// `None` for the humans, who stay in view whichever model a reader picks.
    pub source: Option<usize>,
    pub name: String,
    pub heading: &'static str,
    pub meaning: &'static str,
    pub evidence: Vec<String>,
}

pub fn cautions(view: &View) -> Vec<Caution> {
    let mut found = BTreeMap::<(usize, Fault), Caution>::new();
    for panel in &view.findings.panels {
        let series = &panel.series;
        for diagnosis in &panel.diagnoses {
            let caution = found
                .entry((series.source, diagnosis.check))
                .or_insert_with(|| Caution {
                    source: Some(series.source).filter(|_| !view.is_human(series)),
                    name: view.source(series.source).to_owned(),
                    heading: diagnosis.check.heading(),
                    meaning: diagnosis.meaning,
                    evidence: Vec::new(),
                });
            let condition = if series.condition == 0 {
                String::new()
            } else {
                format!(" ({})", view.study.conditions[series.condition].name)
            };
            let place = if diagnosis.check == Fault::VersionChanged {
                "Versions".to_owned()
            } else {
                format!("{}{condition}", view.instrument(series).name)
            };
            caution
                .evidence
                .push(format!("{place}: {}.", diagnosis.evidence));
        }
    }
    let shorten = |mut caution: Caution| {
        if let more @ 1.. = caution.evidence.len().saturating_sub(MAX_EVIDENCE) {
            caution.evidence.truncate(MAX_EVIDENCE);
            caution
                .evidence
                .push(format!("And {more} more, in tables/diagnostics.csv."));
        }
        caution
    };
    found.into_values().map(shorten).collect()
}

/// The limits of the comparison, and why some figures are empty.
pub fn limits(view: &View) -> Vec<String> {
    let (study, mut notes) = (view.study, Vec::new());
    let names = |has: &dyn Fn(&Instrument) -> bool| {
        Some(and_list(
            study
                .instruments
                .iter()
                .filter(|instrument| has(instrument))
                .map(|instrument| &instrument.name),
        ))
        .filter(|names| !names.is_empty())
    };
    let has_models = study.sources.iter().any(|source| !source.is_human());
    if has_models {
        notes.push("A model's draws are repeated estimates, not individuals. Their spread is not a population's, and their p-values mostly count how often the model was run.".to_owned());
    }
    if study.sources.iter().any(|source| source.live().is_some())
        && study.sources.iter().any(|source| source.live().is_none())
    {
        let items = || {
            study
                .instruments
                .iter()
                .flat_map(|instrument| &instrument.items)
        };
        if let adapted @ 1.. = items()
            .filter(|item| item.wording == Some(Wording::Adapted))
            .count()
        {
            notes.push(format!(
                "Of the {} items, {adapted} are adapted and not quoted, so their wording may differ from that behind the human or published data. The Method section lists them.",
                items().count()
            ));
        }
    }
    for instrument in &study.instruments {
        if let count @ 1.. = instrument.items.iter().filter(|item| item.stand_in).count() {
            notes.push(format!(
                "{} has {} for items whose content is unknown, so it is not comparable with the published scale.",
                instrument.name,
                counted(count as u64, "stand-in")
            ));
        }
    }
    for (index, source) in study.sources.iter().enumerate() {
        let name = view.source(index);
        if let Origin::Summary(summary) = &source.origin {
            notes.push(format!(
                "{name}: a summary has no rows, so rank tests, item shares, similarity and alpha are empty for it. {}",
                summary.notes.join(" ")
            ));
        }
        let absent = names(&|instrument| {
            !view.findings.panels.iter().any(|panel| {
                panel.series.source == index && view.instrument(&panel.series).id == instrument.id
            })
        });
        notes.extend(absent.map(|absent| format!("{name}: there is no data on {absent}.")));
    }
    let is_untempered = |source: &usize| {
        view.draws(*source)
            .flat_map(|draws| &draws.versions)
            .any(|version| version.temperature.is_none())
    };
    match &(0..study.sources.len())
        .filter(is_untempered)
        .map(|source| view.source(source))
        .collect::<Vec<_>>()[..]
    {
        [] => {}
        [only] => notes.push(format!(
            "{only} takes no temperature, so it answered at its own default."
        )),
        several => notes.push(format!(
            "{} take no temperature, so each answered at its own default.",
            and_list(several)
        )),
    }
    notes.extend(study.not_run.iter().map(|skip| {
        format!(
            "Not run: {} under {}, because {}.",
            skip.source, skip.condition, skip.reason
        )
    }));
    if study
        .conditions
        .iter()
        .any(|condition| condition.method == Method::Distribution)
    {
        notes.push(
            "Where a model states shares, there are no individual answers, so SDs, rank tests and alpha are empty."
                .to_owned(),
        );
    }
    let cells = || {
        view.findings
            .panels
            .iter()
            .flat_map(|panel| panel.summary.iter().zip(&panel.series.panel.samples))
    };
    if cells().any(|(row, _)| row.mean.is_some() && row.se.is_none()) {
        notes.push("A mean from one score, or from one cluster, has no standard error, so its interval and verdicts are empty.".to_owned());
    }
    if cells()
        .any(|(row, sample)| row.mean.is_some() && row.alpha.is_none() && sample.scores.is_some())
    {
        notes.push(
            "Alpha is empty where a scale has one item, or where its complete rows do not vary."
                .to_owned(),
        );
    }
    notes
}
