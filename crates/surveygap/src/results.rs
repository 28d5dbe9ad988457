//! A results folder, analysed. Everything here comes from its store alone.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use analysis::{Datum, Findings, Series, Test};
use collect::{BLOCK, CellName, Mark, StopRule, Store, StoredReply, Tracker};
use report::{ReplyRow, ReplyTables};
use samples::{FileSamples, Panel, ReplyTally, Sample, Version};
use study::{Cell, Origin, Provider, Source, Study, suggestion};

use crate::Error;
use crate::exports::stale;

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
        stale::remove(folder, &results.findings)?;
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

fn damaged(folder: &Path) -> Error {
    Error::Input(format!(
        "the replies.db in {} lacks part of its study; run the study into this folder again",
        folder.display()
    ))
}

/// Reads live cells from the store.
struct Reader<'a> {
    store: &'a Store,
    study: &'a Study,
    cells: &'a HashMap<CellName, i64>,
    /// By cell, the draws of each lost request.
    losses: &'a HashMap<i64, Vec<Vec<u32>>>,
    folder: &'a Path,
}

/// Whether it lists each of so many items once. A store of format 1 has no checksums to vouch for that.
fn is_order(order: &[usize], items: usize) -> bool {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..items)
}

impl Reader<'_> {
    /// The draws of each of a cell's lost requests.
    fn lost(&self, cell: i64) -> &[Vec<u32>] {
        self.losses.get(&cell).map_or(&[], Vec::as_slice)
    }

    /// Whether a cache could explain a cell whose replies only repeat themselves. At temperature 0 the
    /// model explains it, and so it does where replies to one request agree, which no cache can arrange.
    fn may_be_cached(&self, id: i64, cell: &Cell) -> Result<bool, Error> {
        if cell.model.provider == Provider::Local || cell.temperature() == 0.0 {
            return Ok(false);
        }
        let spending = self.store.spending(Some(id), Mark::default())?;
        Ok(spending.replies < 2 * spending.requests)
    }

    /// The cell's id, and the tally of its fair replies up to draw `limit`.
    fn tally<'c>(
        &self,
        source: &Source,
        cell: Cell<'c>,
        limit: u32,
        visit: &mut dyn FnMut(&ReplyRow),
    ) -> Result<(i64, ReplyTally<'c>), Error> {
        let name = cell_name(source, &cell);
        let id = *self.cells.get(&name).ok_or_else(|| damaged(self.folder))?;
        let replies = self.store.fair_replies(id, 1..=limit)?;
        let mut tally = ReplyTally::new(cell, replies.len());
        let lost: HashSet<&u32> = self.lost(id).iter().flatten().collect();
        for StoredReply { draw, order, reply } in &replies {
            if !is_order(order, cell.instrument.items.len()) {
                return Err(Error::Input(format!(
                    "the replies.db in {} is damaged: draw {draw} of cell {id} has no valid item order. Restore it from a copy.",
                    self.folder.display()
                )));
            }
            let (reading, score) = tally.add(reply, order);
            if lost.contains(draw) {
                tally.note_asked_again(score);
            }
            visit(&ReplyRow {
                source: &source.name,
                cell: &cell,
                draw: *draw,
                order,
                text: &reply.text,
                reading: &reading,
                score,
            });
        }
        Ok((id, tally))
    }

    fn sample(
        &self,
        source: &Source,
        cell: Cell,
        visit: &mut dyn FnMut(&ReplyRow),
    ) -> Result<Sample, Error> {
        let Self { store, study, .. } = *self;
        let (id, tally) = self.tally(source, cell, study.replies, visit)?;
        let may_be_cached = tally.only_repeats_itself() && self.may_be_cached(id, &cell)?;
        let mut sample = tally.sample(may_be_cached);
        let Some(draws) = &mut sample.draws else {
            return Ok(sample);
        };
        let is_in_study = |lost: &&Vec<u32>| lost.iter().any(|draw| *draw <= study.replies);
        draws.lost = self.lost(id).iter().filter(is_in_study).count() as u64;
        let fair = draws.count() as u32;
        if fair < study.replies {
            draws.missing = Tracker::new(id, cell, stop_rule(study).as_deref())
                .missing(store, study.replies)?
                .0;
            draws.held_back = store.draws(id, fair + 1..=study.replies)?.len() as u32;
        }
        let version = |collect::History {
                           version,
                           temperature,
                           replies,
                           first,
                           last,
                       }| Version {
            name: version,
            temperature,
            replies,
            first,
            last,
        };
        draws.versions = store.history(id, fair)?.into_iter().map(version).collect();
        // The embedded model repeats itself for the same seed. Any other's replies are the same only as copies.
        let time = draws
            .versions
            .first()
            .filter(|_| cell.model.provider != Provider::Local)
            .map_or("", |version| &version.first);
        let (identity, fingerprint) = store.cell_key(id)?;
        draws.signature = study::digest(&[&identity, &fingerprint, time]);
        Ok(sample)
    }
}
