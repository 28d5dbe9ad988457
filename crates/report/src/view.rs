//! Findings as a reader meets them: with short names, and the most important first.

use analysis::{Findings, PanelFindings, Series};
use study::{Instrument, Origin, Source, Study};

/// More than this many subjects are in the tables alone, which keeps the page a size that opens.
const MAX_FEATURED: usize = 12;

/// Findings, with the names that readers see.
pub struct View<'a> {
    /// The findings.
    pub findings: &'a Findings,
    /// Their study.
    pub study: &'a Study,
    labels: Vec<String>,
}

impl<'a> View<'a> {
    /// A view of the findings.
    pub fn new(findings: &'a Findings) -> Self {
        let sources = &findings.study.sources;
        let short = |source: &Source| match source.live() {
            _ if source.is_human() => "Humans".to_owned(),
            Some(model)
                if source.name.contains('/')
                    && (source.name == model.id() || source.name.starts_with("local/")) =>
            {
                source
                    .name
                    .trim_end_matches('/')
                    .rsplit('/')
                    .next()
                    .unwrap_or_default()
                    .to_owned()
            }
            _ => source.name.clone(),
        };
        let is_unique = |source: &Source| {
            sources
                .iter()
                .filter(|other| short(other) == short(source))
                .count()
                == 1
        };
        let labels = sources
            .iter()
            .map(|source| {
                if is_unique(source) {
                    short(source)
                } else {
                    source.name.clone()
                }
            })
            .collect();
        Self {
            findings,
            study: &findings.study,
            labels,
        }
    }

    /// A source's short name.
    pub fn source(&self, source: usize) -> &str {
        &self.labels[source]
    }

    /// A series' source, with its condition unless that is `main`.
    pub fn subject(&self, series: &Series) -> String {
        match series.condition {
            0 => self.source(series.source).to_owned(),
            condition => format!(
                "{} ({})",
                self.source(series.source),
                self.study.conditions[condition].name
            ),
        }
    }

    /// A series' instrument.
    pub fn instrument(&self, series: &Series) -> &'a Instrument {
        &self.study.instruments[series.instrument]
    }

    /// Whether a series is the humans'.
    pub fn is_human(&self, series: &Series) -> bool {
        self.study.sources[series.source].is_human()
    }

    /// The panels of each source under each condition.
    pub fn subjects(&self) -> impl Iterator<Item = &'a [PanelFindings]> + use<'a> {
        self.findings.panels.chunk_by(|a, b| {
            (a.series.source, a.series.condition) == (b.series.source, b.series.condition)
        })
    }

    /// The subjects that get sentences and figures: those under `main` and under the study's own
    /// conditions, and the humans. Also says whether there were too many to feature them all.
    pub fn featured(&self) -> (Vec<&'a [PanelFindings]>, bool) {
        let mut subjects: Vec<_> = self
            .subjects()
            .filter(|panels| !self.study.conditions[panels[0].series.condition].added)
            .collect();
        let too_many = subjects.len() > MAX_FEATURED;
        subjects.sort_by_key(|panels| {
            (
                !self.is_human(&panels[0].series),
                panels[0].series.condition,
            )
        });
        subjects.truncate(MAX_FEATURED);
        subjects.sort_by_key(|panels| (panels[0].series.source, panels[0].series.condition));
        (subjects, too_many)
    }

    /// What kind of source it is, in a few words.
    pub fn kind(&self, source: usize) -> String {
        match &self.study.sources[source].origin {
            Origin::Live(_) => "asked for this study".to_owned(),
            Origin::File(file) => format!("from {}", file.name),
            Origin::Summary(summary) => summary.name.clone(),
        }
    }

    /// The draws of a source's cells.
    pub fn draws(&self, source: usize) -> impl Iterator<Item = &'a samples::Draws> + use<'a> {
        let panels = self
            .findings
            .panels
            .iter()
            .filter(move |panel| panel.series.source == source);
        panels
            .flat_map(|panel| &panel.series.panel.samples)
            .filter_map(|sample| sample.draws.as_deref())
    }
}
