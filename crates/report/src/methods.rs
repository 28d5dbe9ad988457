//! A methods section, written from what really ran.

mod model;

use std::collections::BTreeSet;

use serde::Serialize;
use study::{
    Condition, Instrument, Message, Method, Origin, Overlap, Scoring, SurveyFile, Wording,
};

use crate::View;
use crate::format::{and_list, count, counted, percent};

const PAPER: &str = "Kim, S., Kim, H. M., Kim, K., & Zhu, D. AI representations of mental health stigma: Quantifying the gap between AI estimations and human perceptions across gender groups using GPT-based LLMs. arXiv 2610.16042.";
/// Each is listed when a credit holds the name before it.
const REFERENCES: [(&str, &str); 5] = [
    (
        "Fischer and Farina",
        "Fischer, E. H., & Farina, A. (1995). Attitudes toward seeking professional psychological help: A shortened form and considerations for research. Journal of College Student Development, 36(4), 368–373.",
    ),
    (
        "Healthy Minds Network",
        "Healthy Minds Network. (2023). Healthy Minds Study among Colleges and Universities, 2023 [Data set].",
    ),
    (
        "Hoffner and Cohen",
        "Hoffner, C. A., & Cohen, E. L. (2015). Portrayal of mental illness on the TV series Monk: Presumed influence and consequences of exposure. Health Communication, 30(10), 1046–1054.",
    ),
    (
        "Hoffner and Cohen",
        "Hoffner, C. A., & Cohen, E. L. (2018). Mental health-related outcomes of Robin Williams' death: The role of parasocial relations and media exposure in stigma, help-seeking, and outreach. Health Communication, 33(12), 1573–1582.",
    ),
    (
        "Martin, Pescosolido and Tuch",
        "Martin, J. K., Pescosolido, B. A., & Tuch, S. A. (2000). Of fear and loathing: The role of \"disturbing behavior,\" labels, and causal attributions in shaping public attitudes toward people with mental illness. Journal of Health and Social Behavior, 41(2), 208–223.",
    ),
];

/// A piece of the text.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Passage {
    /// A subheading.
    Heading(&'static str),
    /// A paragraph.
    Paragraph(String),
    /// Text whose lines must be kept, such as a prompt.
    Verbatim(String),
}

/// The whole section.
pub fn all(view: &View) -> Vec<Passage> {
    let study = view.study;
    let mut text = vec![
        Passage::Heading("Design"),
        Passage::Paragraph(design(view)),
        Passage::Heading("Sources"),
    ];
    text.extend(study.sources.iter().enumerate().map(|(index, source)| {
        let name = view.source(index);
        Passage::Paragraph(match &source.origin {
            Origin::Live(live) => model::paragraph(view, index, live),
            Origin::File(file) => rows(view, index, file),
            Origin::Summary(summary) => {
                let credit = summary
                    .credit
                    .as_ref()
                    .map_or(String::new(), |credit| format!(" ({credit})"));
                format!(
                    "{name}: means, standard deviations and sample sizes of {}{credit}. {}",
                    summary.name,
                    summary.notes.join(" ")
                )
            }
        })
    }));
    text.push(Passage::Heading("Instruments"));
    text.extend(study.instruments.iter().flat_map(instrument));
    if let Some(source) = study.sources.iter().find(|source| source.live().is_some()) {
        text.push(Passage::Heading("Prompts"));
        text.push(Passage::Paragraph("The paper's own prompts are not published, so the built-in templates are surveygap's. Each example is the first draw of the first cell.".to_owned()));
        for condition in &study.conditions {
            let mut cells = [source]
                .into_iter()
                .chain(&study.sources)
                .flat_map(|source| study.cells(source));
            let Some(cell) = cells.find(|cell| cell.condition.name == condition.name) else {
                continue;
            };
            text.push(Passage::Paragraph(describe(condition)));
            let is_new = condition.name == study::MAIN
                || cell.unshuffled()
                    != study::Cell {
                        condition: &study.conditions[0],
                        ..cell
                    }
                    .unshuffled();
            text.extend(is_new.then(|| Passage::Verbatim(transcript(&cell))));
        }
    }
    text.extend([
        Passage::Heading("Analysis"),
        Passage::Paragraph(analysis(view)),
        Passage::Heading("References"),
    ]);
    let summaries = study.sources.iter().filter_map(|source| {
        if let Origin::Summary(summary) = &source.origin {
            summary.credit.as_ref()
        } else {
            None
        }
    });
    let credits: Vec<&String> = study
        .instruments
        .iter()
        .filter_map(|instrument| instrument.credit.as_ref())
        .chain(summaries)
        .collect();
    let cited = REFERENCES
        .iter()
        .filter(|(name, _)| credits.iter().any(|credit| credit.contains(name)))
        .map(|(_, reference)| *reference);
    text.extend(
        cited
            .chain([PAPER])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|reference| Passage::Paragraph(reference.to_owned())),
    );
    text
}

/// A cell's first prompt, with each turn's speaker if there are several.
pub fn transcript(cell: &study::Cell) -> String {
    let messages = cell.messages(&cell.order(1));
    let speaker = |message: &Message| {
        if messages.len() == 1 {
            String::new()
        } else {
            format!("[{}]\n", message.role.name())
        }
    };
    let turns = messages
        .iter()
        .map(|message| speaker(message) + &message.content);
    turns.collect::<Vec<_>>().join("\n\n")
}

fn design(view: &View) -> String {
    let study = view.study;
    let dimensions = study.dimensions.iter().map(|dimension| {
        format!(
            "{} ({})",
            dimension.name,
            dimension
                .levels
                .iter()
                .map(|level| level.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        )
    });
    let by = if study.dimensions.is_empty() {
        String::new()
    } else {
        format!(", by {}", and_list(dimensions))
    };
    let mut text = format!(
        "The study covers {} and {}{by}. It follows the method of Kim et al.",
        counted(study.instruments.len() as u64, "instrument"),
        counted(study.groups.len() as u64, "group")
    );
    if study.sources.iter().any(|source| source.live().is_some()) {
        let stopping = study.precision.map_or(String::new(), |precision| {
            format!(" A cell stopped early, at a multiple of 100 draws and after 200 answered ones at least, once its 95% half-width was {} of the scale or less.", percent(precision))
        });
        text += &format!(
            " For each condition, instrument and group, {} planned. Each draw was a stateless request for the whole instrument, with the items in a random order (seed {}).{stopping} No reply that arrived was asked again or corrected, and only replies with one valid answer to every item were scored.",
            counted(study.replies.into(), "draw")
                + if study.replies == 1 { " was" } else { " were" },
            study.seed
        );
    }
    text
}

fn rows(view: &View, source: usize, file: &SurveyFile) -> String {
    let roles = [
        ("weights", &file.weight),
        ("strata", &file.strata),
        ("clusters", &file.cluster),
    ];
    let design = match and_list(
        roles
            .iter()
            .filter_map(|(role, column)| Some(format!("{role} from {}", column.as_ref()?))),
    ) {
        columns if columns.is_empty() => "unweighted".to_owned(),
        columns => format!("with {columns}"),
    };
    let mut text = format!("{}: rows of {}, {design}.", view.source(source), file.name);
    if !file.keep.is_empty() {
        text += &format!(
            " Rows were kept where {}.",
            and_list(file.keep.iter().map(|criterion| format!(
                "{} is {}",
                criterion.column,
                criterion.values.join(" or ")
            )))
        );
    }
    if !file.missing.is_empty() {
        text += &format!(" Read as no answer: {}.", and_list(&file.missing));
    }
    if file.overlap == Overlap::First {
        text += " A row that fit several levels took the first.";
    }
    let accounts: Vec<_> = view
        .findings
        .panels
        .iter()
        .filter(|panel| panel.series.source == source)
        .filter_map(|panel| Some((view.instrument(&panel.series), panel.row_count.as_ref()?)))
        .collect();
    if let Some((_, rows)) = accounts.first() {
        let scored = accounts.iter().map(|(instrument, rows)| {
            format!(
                "{} on {} ({} incomplete)",
                count(rows.scored),
                instrument.name,
                count(rows.incomplete)
            )
        });
        text += &format!(
            " Of {}, {} were filtered out, {} were in no group and {} in several. Scored: {}.",
            counted(rows.read, "row"),
            count(rows.filtered_out),
            count(rows.no_group),
            count(rows.several_groups),
            and_list(scored)
        );
    }
    text
}

fn instrument(instrument: &Instrument) -> [Passage; 2] {
    let Instrument {
        name,
        items,
        options,
        ..
    } = instrument;
    let credit = instrument
        .credit
        .as_ref()
        .map_or(String::new(), |credit| format!(", after {credit},"));
    let recoded = options
        .iter()
        .any(|option| option.points != f64::from(option.code));
    let recoding = if recoded {
        format!(
            ", recoded ({})",
            options
                .iter()
                .map(|option| format!("{} as {}", option.code, option.points))
                .collect::<Vec<_>>()
                .join(", ")
        )
    } else {
        String::new()
    };
    let (low, high) = instrument.range();
    let mut text = format!(
        "{name}{credit} has {}, {} of them reversed (*). The score is their {}{recoding}, from {low} to {high}{}.",
        counted(items.len() as u64, "item"),
        match items.iter().filter(|item| item.reverse).count() {
            0 => "none".to_owned(),
            reversed => reversed.to_string(),
        },
        if instrument.scoring == Scoring::Mean {
            "mean"
        } else {
            "sum"
        },
        instrument
            .higher
            .as_ref()
            .map_or(String::new(), |higher| format!("; higher means {higher}")),
    );
    if instrument.min_items < items.len() {
        text += &format!(
            " A file's row needs {} of the items, and a partial score is prorated.",
            instrument.min_items
        );
    }
    let with = |wording| items.iter().filter(|item| item.wording == wording).count();
    if with(None) < items.len() {
        let supplied = if with(None) > 0 {
            format!(", {} supplied by the study", with(None))
        } else {
            String::new()
        };
        text += &format!(
            " Wording: {} quoted, {} adapted{supplied}.",
            with(Some(Wording::Quoted)),
            with(Some(Wording::Adapted))
        );
    }
    let scale = options
        .iter()
        .map(|option| format!("{} = {}", option.code, option.label))
        .collect::<Vec<_>>()
        .join(", ");
    let lines = items.iter().map(|item| {
        let origin = match item.wording {
            _ if item.stand_in => " [stand-in]",
            Some(Wording::Quoted) => " [quoted]",
            Some(Wording::Adapted) => " [adapted]",
            None => "",
        };
        format!(
            "\n{}{}: {}{origin}",
            item.id,
            if item.reverse { "*" } else { "" },
            item.text
        )
    });
    [
        Passage::Paragraph(text),
        Passage::Verbatim(scale + &lines.collect::<String>()),
    ]
}

fn describe(condition: &Condition) -> String {
    let mut parts = vec![format!("the template {}", condition.template.name)];
    parts.extend(
        condition
            .temperature
            .map(|temperature| format!("temperature {temperature}")),
    );
    parts.extend((!condition.opening.is_empty()).then(|| {
        format!(
            "{} before the questionnaire",
            counted(condition.opening.len() as u64, "message")
        )
    }));
    parts.extend(
        (condition.method == Method::Distribution)
            .then(|| "stated shares in place of one answer".to_owned()),
    );
    parts.extend(
        condition
            .reverse_options
            .then(|| "the options in reverse order".to_owned()),
    );
    format!("Condition {} used {}.", condition.name, and_list(parts))
}

fn analysis(view: &View) -> String {
    let mut text = "Means have t intervals, and differences Welch intervals. Where there are rows, groups were compared by two-sided Mann–Whitney tests (normal approximation, with tie and continuity corrections, unweighted), Bonferroni-adjusted over the pairs of groups.".to_owned();
    let has_design = |origin: &Origin| matches!(origin, Origin::File(file) if file.weight.is_some() || file.strata.is_some() || file.cluster.is_some());
    if view
        .study
        .sources
        .iter()
        .any(|source| has_design(&source.origin))
    {
        text += " Under a survey design, standard errors and covariances are by Taylor linearisation, with clusters drawn with replacement within strata and groups as domains.";
    }
    if view
        .findings
        .panels
        .iter()
        .any(|panel| !panel.alignment.is_empty())
    {
        text += " Bias is the model's mean less the human mean, and standardized bias divides it by the score's range. A gap's error is the model's difference between two groups less the human difference.";
    }
    text + &format!(
        " Verdicts rest on a margin of {} of the score's range: a difference is negligible when its 90% interval lies within the margin, and material when it exceeds the margin and its 95% interval excludes 0. The analysis used surveygap {}.",
        percent(view.study.margin),
        env!("CARGO_PKG_VERSION")
    )
}
