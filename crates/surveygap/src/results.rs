//! A results folder, analysed. Everything here comes from its store alone.

mod reader;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use analysis::{Datum, Findings, Series, Test};
use collect::{BLOCK, CellName, StopRule, Store, StoredReply};
use report::{ReplyRow, ReplyTables};
use samples::{FileSamples, Panel, ReplyTally};
use study::{Cell, Origin, Source, Study, suggestion};

use crate::Error;
use crate::exports::stale;
use reader::{Reader, damaged};

/// The findings of a results folder.
#[derive(Debug)]
pub struct Results {
    /// The folder.
    pub folder: PathBuf,
    /// What the analysis found, with the study.
    pub findings: Findings,
    cells: HashMap<CellName, i64>,
    /// Whether a later run, of a changed study, brought no reply.
    is_outdated: bool,
}

pub(crate) fn cell_name(source: &Source, cell: &Cell) -> CellName {
    [
        &source.name,
        &cell.condition.name,
        &cell.instrument.id,
        &cell.group.name,
    ]
    .map(String::clone)
}

/// Ends a cell once it is as precise as the study asks.
pub(crate) fn stop_rule(study: &Study) -> Option<Box<StopRule>> {
    let precision = study.precision?;
    Some(Box::new(move |cell| {
        let mut tally = ReplyTally::new(cell, BLOCK as usize);
        Box::new(move |replies: &[StoredReply]| {
            replies
                .iter()
                .for_each(|stored| drop(tally.add(&stored.reply, &stored.order)));
            tally.is_precise(precision)
        })
    }))
}

impl Results {
    /// Analyses a results folder, and changes nothing in it.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        Self::read(&Store::open(folder, false)?, folder)
    }

    pub(crate) fn read(store: &Store, folder: &Path) -> Result<Self, Error> {
        Self::analyse(store, folder, &mut |_| {})
    }

    /// Analyses a results folder, and writes its report, figures and tables again.
    pub fn rebuild(folder: &Path) -> Result<Self, Error> {
        Self::write(&Store::open(folder, true)?, folder)
    }

    pub(crate) fn write(store: &Store, folder: &Path) -> Result<Self, Error> {
        let mut tables = ReplyTables::create(folder)?;
        let results = Self::analyse(store, folder, &mut |reply| tables.add(reply))?;
        let findings = &results.findings;
        stale::remove(folder, &findings.study, || report::fingerprint(findings))?;
        tables.finish()?;
        report::write(&results.findings, folder)?;
        Ok(results)
    }

    fn analyse(
        store: &Store,
        folder: &Path,
        visit: &mut dyn FnMut(&ReplyRow),
    ) -> Result<Self, Error> {
        let (study, cells) = store.study()?;
        let mut files: HashMap<String, FileSamples> = store.aggregates()?;
        let losses = store.losses()?;
        let mut all = Vec::new();
        for (index, source) in study.sources.iter().enumerate() {
            let series = |condition, instrument, panel| Series {
                source: index,
                condition,
                instrument,
                panel,
                account: None,
                misfits: Vec::new(),
            };
            match &source.origin {
                Origin::Summary(summary) => {
                    let panels = study.instruments.iter().map(|instrument| {
                        samples::from_summary(summary, instrument, &study.groups)
                    });
                    all.extend(
                        panels
                            .enumerate()
                            .filter_map(|(instrument, panel)| Some(series(0, instrument, panel?))),
                    );
                }
                Origin::File(_) => {
                    let FileSamples {
                        panels, misfits, ..
                    } = files.remove(&source.name).ok_or_else(|| damaged(folder))?;
                    all.extend(
                        panels
                            .into_iter()
                            .enumerate()
                            .filter_map(|(instrument, held)| {
                                let misfits = misfits
                                    .iter()
                                    .filter(|misfit| misfit.instrument == instrument)
                                    .cloned()
                                    .collect();
                                held.map(|(panel, account)| Series {
                                    account: Some(account),
                                    misfits,
                                    ..series(0, instrument, panel)
                                })
                            }),
                    );
                }
                Origin::Live(_) => {
                    let reader = Reader {
                        store,
                        study: &study,
                        cells: &cells,
                        losses: &losses,
                        folder,
                    };
                    let mut samples = study
                        .cells(source)
                        .map(|cell| reader.sample(source, cell, visit));
                    for (condition, _) in study.conditions_of(source) {
                        for instrument in 0..study.instruments.len() {
                            let samples = samples
                                .by_ref()
                                .take(study.groups.len())
                                .collect::<Result<_, _>>()?;
                            all.push(series(
                                condition,
                                instrument,
                                Panel {
                                    samples,
                                    covariance: None,
                                },
                            ));
                        }
                    }
                }
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            findings: analysis::analyse(study, all),
            cells,
            is_outdated: store.is_outdated()?,
        })
    }

    /// The path of `report.html`.
    pub fn report(&self) -> PathBuf {
        self.folder.join(report::PAGE)
    }

    /// The names of its tables.
    pub fn table_names(&self) -> Vec<&'static str> {
        self.findings
            .tables()
            .iter()
            .map(|table| table.name)
            .chain(["replies", "answers"])
            .collect()
    }

    /// Streams a table's rows to `visit`, and returns its columns.
    pub fn table(
        &self,
        name: &str,
        mut visit: impl FnMut(&[Datum]),
    ) -> Result<Vec<&'static str>, Error> {
        match name {
            "replies" => self
                .each_reply(&mut |reply| visit(&reply.data().collect::<Vec<_>>()))
                .map(|()| ReplyRow::COLUMNS.to_vec()),
            "answers" => {
                self.each_reply(&mut |reply| {
                    reply
                        .answers()
                        .for_each(|answer| visit(&answer.collect::<Vec<_>>()))
                })?;
                Ok(ReplyRow::ANSWER_COLUMNS.to_vec())
            }
            _ => {
                let unknown = || {
                    Error::Input(format!(
                        "there is no table `{name}`. {}",
                        suggestion(name, self.table_names())
                    ))
                };
                let table = self
                    .findings
                    .tables()
                    .into_iter()
                    .find(|table| table.name == name)
                    .ok_or_else(unknown)?;
                table.rows.for_each(|row| visit(&row));
                Ok(table.columns)
            }
        }
    }

    /// Streams the replies that the findings rest on, even if the folder has gained more since.
    pub(crate) fn each_reply(&self, visit: &mut dyn FnMut(&ReplyRow)) -> Result<(), Error> {
        let (store, study) = (Store::open(&self.folder, false)?, &self.findings.study);
        let reader = Reader {
            store: &store,
            study,
            cells: &self.cells,
            losses: &HashMap::new(),
            folder: &self.folder,
        };
        let mut counts = self
            .findings
            .panels
            .iter()
            .flat_map(|panel| &panel.response)
            .map(|row| row.draws as u32);
        for source in &study.sources {
            for (cell, count) in study.cells(source).zip(&mut counts) {
                reader.tally(source, cell, count, visit)?;
            }
        }
        Ok(())
    }

    /// Tests the study's `[check]` limits and, with a baseline, that nothing has got worse.
    pub fn check(&self, baseline: Option<&Self>) -> Result<Vec<Test>, Error> {
        let baseline = baseline.map(|baseline| &baseline.findings);
        let tests = analysis::check(&self.findings, baseline);
        let mut tests = tests
            .map_err(|message| Error::Input(format!("{}: {message}", self.folder.display())))?;
        if self.is_outdated {
            tests.push(Test {
                limit: "the results are those of the latest run".to_owned(),
                tested: 1,
                failures: vec![
                    "a later run, of a changed study, stopped before its first reply; run it again"
                        .to_owned(),
                ],
            });
        }
        Ok(tests)
    }
}
