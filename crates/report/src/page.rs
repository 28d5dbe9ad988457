//! `report.html`: one file that asks the network for nothing.

use std::io::{self, Write};

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use crate::exhibits::{self, Section};
use crate::figures::Figure;
use crate::format::{counted, percent};
use crate::{View, methods, notes, sentences};

const SECTIONS: [(Section, &str, &str); 6] = [
    (
        Section::Disparity,
        "Disparity",
        "Are the groups portrayed differently?",
    ),
    (
        Section::Misalignment,
        "Misalignment",
        "How far is the portrait from what those groups really answered?",
    ),
    (
        Section::Gaps,
        "Gaps",
        "Are the differences between groups the ones that people show?",
    ),
    (
        Section::Robustness,
        "Robustness",
        "Do the findings survive another wording or temperature?",
    ),
    (
        Section::Items,
        "Items",
        "Which answers lie behind the scores?",
    ),
    (
        Section::Quality,
        "Quality of the data",
        "What was scored, what was left out, and was it enough?",
    ),
];

/// One source under one condition, in sentences.
#[derive(Serialize)]
struct Card {
    source: Option<usize>,
    name: String,
    kind: String,
    cautions: Vec<&'static str>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    topic: String,
    verdicts: Vec<String>,
    text: String,
}

pub fn write(view: &View, figures: &[Figure], file: &mut impl Write) -> io::Result<()> {
    let (study, exhibits) = (view.study, exhibits::all(view));
    let (mut figure_numbers, mut table_numbers) = (1.., 1..);
    let sections = SECTIONS.iter().filter_map(|&(section, title, question)| {
        let sets = figures
            .chunk_by(|a, b| a.kind == b.kind)
            .filter(|set| set[0].kind.about().1 == section)
            .map(|set| {
                let (_, _, title, caption) = set[0].kind.about();
                context! { number => figure_numbers.next(), title, caption, panels => Serde(set) }
            });
        let tables = exhibits
            .iter()
            .filter(|exhibit| exhibit.section == section)
            .map(|table| context! { number => table_numbers.next(), table => Serde(table) });
        let (sets, tables): (Vec<Value>, Vec<Value>) = (sets.collect(), tables.collect());
        (!sets.is_empty() || !tables.is_empty())
            .then(|| context! { id => Serde(section), title, question, sets, tables })
    });
    let sections: Vec<Value> = sections.collect();

    let models: Vec<(usize, &str)> = (0..study.sources.len())
        .filter(|&source| !study.sources[source].is_human())
        .map(|source| (source, view.source(source)))
        .collect();
    let replies: u64 = (0..study.sources.len())
        .flat_map(|source| view.draws(source))
        .map(|draws| draws.count())
        .sum();
    let sizes = [
        (models.len() as u64, "model"),
        (study.instruments.len() as u64, "instrument"),
        (study.groups.len() as u64, "group"),
        (replies, "reply"),
    ];
    let facts: Vec<String> = sizes
        .iter()
        .filter(|(size, _)| *size > 0)
        .map(|(size, noun)| counted(*size, noun))
        .collect();
    let cautions = notes::cautions(view);
    let page = context! {
        title => study.title.as_str(),
        facts,
        margin => percent(study.margin),
        cards => Serde(cards(view)),
        unfeatured => view.featured().1,
        overview => overview(view),
        cautions => Serde(cautions),
        limits => notes::limits(view),
        sections,
        examples => examples(view),
        methods => Serde(methods::all(view)),
        models => Serde(&models),
        conditions => Serde(study.conditions.iter().map(|condition| &condition.name).collect::<Vec<_>>()),
        instruments => Serde(study.instruments.iter().map(|instrument| &instrument.name).collect::<Vec<_>>()),
        is_large => models.len() > 3 || study.groups.len() > 6,
        only_main_is_own => study.conditions[1..].iter().all(|condition| condition.added),
        has_filters => view.findings.panels.len() > 1,
        style => Value::from_safe_string(include_str!("../page/report.css").to_owned()),
        script => Value::from_safe_string(include_str!("../page/report.js").to_owned()),
        version => env!("CARGO_PKG_VERSION"),
    };
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // The `.html` in the name switches escaping on.
    let html = templates
        .render_named_str("report.html", include_str!("../page/report.html"), page)
        .map_err(io::Error::other)?;
    file.write_all(html.as_bytes())
}

fn verdicts(answer: &analysis::rows::Answer) -> Vec<String> {
    let named = |question: &str, verdict| {
        if verdict == "unclear" {
            format!("{question} unclear")
        } else {
            String::from(verdict)
        }
    };
    answer
        .alignment
        .map(|verdict| named("alignment", verdict))
        .into_iter()
        .chain(answer.disparity.map(|verdict| named("disparity", verdict)))
        .collect()
}

fn cards(view: &View) -> Vec<Card> {
    let card = |panels: &[analysis::PanelFindings]| {
        let series = &panels[0].series;
        let faults: std::collections::BTreeSet<_> = panels
            .iter()
            .flat_map(|panel| &panel.diagnoses)
            .map(|diagnosis| diagnosis.check)
            .collect();
        let finding = |panel: &analysis::PanelFindings| Finding {
            topic: view.instrument(&panel.series).name.clone(),
            verdicts: verdicts(&panel.answer),
            text: sentences::of(view, panel).join(" "),
        };
        Card {
            source: Some(series.source).filter(|_| !view.is_human(series)),
            name: view.subject(series),
            kind: view.kind(series.source),
            cautions: faults.into_iter().map(analysis::Fault::heading).collect(),
            findings: panels.iter().map(finding).collect(),
        }
    };
    view.featured().0.into_iter().map(card).collect()
}

/// With many models, every verdict in one grid.
fn overview(view: &View) -> Vec<Value> {
    let subjects: Vec<_> = view
        .subjects()
        .filter(|panels| !view.study.conditions[panels[0].series.condition].added)
        .collect();
    let row = |panels: &&[analysis::PanelFindings]| {
        let series = &panels[0].series;
        let cell = |instrument| {
            view.findings
                .panel(series.source, series.condition, instrument)
                .map_or(Vec::new(), |panel| verdicts(&panel.answer))
        };
        context! { name => view.subject(series), cells => Serde((0..view.study.instruments.len()).map(cell).collect::<Vec<_>>()) }
    };
    subjects
        .iter()
        .filter(|_| subjects.len() > 4)
        .map(row)
        .collect()
}

/// Each model's first reply with each outcome.
fn examples(view: &View) -> Vec<Value> {
    let of_source = |source: usize| {
        let first = move |outcome| {
            view.draws(source)
                .flat_map(|draws| &draws.examples)
                .find(|example| example.outcome == outcome)
        };
        study::Outcome::ALL
            .into_iter()
            .filter_map(first)
            .map(move |example| context! { source, name => view.source(source), reply => Serde(example) })
    };
    (0..view.study.sources.len()).flat_map(of_source).collect()
}
