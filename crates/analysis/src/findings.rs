//! Everything that an analysis finds.

use samples::{Account, Misfit, Panel};
use study::{Instrument, Source, Study};

use crate::table::Row;
use crate::{
    Datum, Name, Table, compare, describe, diagnostics, ranking, robustness, rows, verdict,
};

/// A panel, and its place in the study.
#[derive(Clone, Debug)]
pub struct Series {
    /// The index of its source.
    pub source: usize,
    /// The index of its condition.
    pub condition: usize,
    /// The index of its instrument.
    pub instrument: usize,
    /// Its samples.
    pub panel: Panel,
    /// Where the rows went, if it comes from a file.
    pub account: Option<Account>,
    /// Its items that run against their scale, if it comes from a file.
    pub misfits: Vec<Misfit>,
}

/// What is found about one series. Each list is its part of the table with that row type.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub struct PanelFindings {
    pub series: Series,
    pub summary: Vec<rows::Summary>,
    pub item_shares: Vec<rows::ItemShare>,
    pub item_means: Vec<rows::ItemMean>,
    pub item_order: Option<rows::ItemOrder>,
    pub disparity: Vec<rows::Disparity>,
    pub alignment: Vec<rows::Alignment>,
    pub ordering: Option<rows::Ordering>,
    pub gaps: Vec<rows::Gap>,
    pub answer: rows::Answer,
    pub outcomes: Vec<rows::OutcomeCount>,
    pub response: Vec<rows::Response>,
    pub running_means: Vec<rows::RunningMean>,
    pub row_count: Option<rows::RowCount>,
    pub diagnoses: Vec<rows::Diagnosis>,
    pub robustness: Vec<rows::Robustness>,
}

/// A study's findings.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The study.
    pub study: Study,
    /// By source, then condition, then instrument.
    pub panels: Vec<PanelFindings>,
    /// The models under each condition, best first.
    pub ranking: Vec<rows::Rank>,
}

/// One series, with what it is compared against.
pub(crate) struct Subject<'a> {
    pub study: &'a Study,
    pub series: &'a Series,
    pub instrument: &'a Instrument,
    /// The humans' panel, unless the series is that panel.
    pub humans: Option<&'a Panel>,
    pub groups: &'a [Name],
    pub pairs: &'a [(usize, usize)],
}

impl Subject<'_> {
    /// The margin in the score's units.
    pub fn margin(&self) -> f64 {
        self.study.margin * self.instrument.span()
    }

    pub fn source(&self) -> &Source {
        &self.study.sources[self.series.source]
    }
}

/// Analyses a study's series, which come by source, then condition, then instrument.
pub fn analyse(study: Study, all: Vec<Series>) -> Findings {
    let groups: Vec<Name> = study
        .groups
        .iter()
        .map(|group| group.name.as_str().into())
        .collect();
    let pairs = study.pairs();
    let humans: Vec<Series> = all
        .iter()
        .filter(|series| study.sources[series.source].is_human())
        .cloned()
        .collect();
    let examine = |series: Series| {
        let humans = humans
            .iter()
            .find(|human| human.instrument == series.instrument && human.source != series.source);
        let instrument = &study.instruments[series.instrument];
        let subject = Subject {
            study: &study,
            series: &series,
            instrument,
            humans: humans.map(|human| &human.panel),
            groups: &groups,
            pairs: &pairs,
        };
        let (summary, item_means, response) = (
            describe::summary(&subject),
            describe::item_means(&subject),
            describe::response(&subject),
        );
        let (disparity, alignment, gaps) = (
            compare::disparity(&subject, &item_means),
            compare::alignment(&subject),
            compare::gaps(&subject),
        );
        PanelFindings {
            item_shares: describe::item_shares(&subject),
            item_order: compare::item_order(&subject, &item_means),
            ordering: compare::ordering(&subject),
            answer: verdict::answer(&subject, &disparity, &alignment, &gaps),
            outcomes: describe::outcomes(&subject),
            running_means: describe::running_means(&subject),
            row_count: series.account.map(describe::row_count),
            diagnoses: diagnostics::examine(&subject, &alignment, &response),
            robustness: Vec::new(),
            summary,
            item_means,
            disparity,
            alignment,
            gaps,
            response,
            series,
        }
    };
    let mut panels: Vec<PanelFindings> = all.into_iter().map(examine).collect();
    for of_source in panels.chunk_by_mut(|a, b| a.series.source == b.series.source) {
        diagnostics::across_panels(of_source);
        robustness::fill(&study, of_source);
    }
    Findings {
        ranking: ranking::rank(&study, &panels, &humans),
        study,
        panels,
    }
}

impl Findings {
    /// The findings for a source, a condition and an instrument, each by its index.
    pub fn panel(
        &self,
        source: usize,
        condition: usize,
        instrument: usize,
    ) -> Option<&PanelFindings> {
        let place = |panel: &PanelFindings| {
            (
                panel.series.source,
                panel.series.condition,
                panel.series.instrument,
            )
        };
        self.panels
            .binary_search_by_key(&(source, condition, instrument), place)
            .ok()
            .map(|index| &self.panels[index])
    }

    /// The human findings for an instrument.
    pub fn humans(&self, instrument: usize) -> Option<&PanelFindings> {
        self.panel(
            self.study.sources.iter().position(Source::is_human)?,
            0,
            instrument,
        )
    }

    /// A series' source, condition and instrument, as the tables name them.
    pub fn names(&self, series: &Series) -> [&str; 3] {
        let study = &self.study;
        [
            &study.sources[series.source].name,
            &study.conditions[series.condition].name,
            &study.instruments[series.instrument].id,
        ]
    }

    /// Every table, even one without rows.
    pub fn tables(&self) -> Vec<Table<'_>> {
        let ranks = self.ranking.iter().map(|rank| {
            let names = [
                &self.study.sources[rank.source].name,
                &self.study.conditions[rank.condition].name,
            ];
            names
                .into_iter()
                .map(|name| Datum::Text(name))
                .chain(rank.data())
                .collect()
        });
        vec![
            self.table(|panel| &panel.summary),
            self.table(|panel| std::slice::from_ref(&panel.answer)),
            self.table(|panel| &panel.disparity),
            self.table(|panel| &panel.alignment),
            self.table(|panel| panel.ordering.as_slice()),
            self.table(|panel| &panel.gaps),
            Table {
                name: rows::Rank::TABLE,
                columns: [&["source", "condition"], rows::Rank::COLUMNS].concat(),
                rows: Box::new(ranks),
            },
            self.table(|panel| &panel.robustness),
            self.table(|panel| &panel.diagnoses),
            self.table(|panel| &panel.item_shares),
            self.table(|panel| &panel.item_means),
            self.table(|panel| panel.item_order.as_slice()),
            self.table(|panel| &panel.outcomes),
            self.table(|panel| &panel.response),
            self.table(|panel| &panel.running_means),
            self.table(|panel| panel.row_count.as_slice()),
        ]
    }

    fn table<R: Row + 'static>(&self, rows_of: fn(&PanelFindings) -> &[R]) -> Table<'_> {
        let rows = self.panels.iter().flat_map(move |panel| {
            let names = self.names(&panel.series).map(Datum::Text);
            rows_of(panel)
                .iter()
                .map(move |row| names.into_iter().chain(row.data()).collect())
        });
        Table {
            name: R::TABLE,
            columns: [&["source", "condition", "instrument"], R::COLUMNS].concat(),
            rows: Box::new(rows),
        }
    }
}
