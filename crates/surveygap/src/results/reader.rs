//! A live cell's stored replies, as a sample.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use collect::{CellName, Mark, Store, StoredReply, Tracker};
use report::ReplyRow;
use samples::{ReplyTally, Sample, Version};
use study::{Cell, Provider, Source, Study};

use super::{cell_name, stop_rule};
use crate::Error;

pub fn damaged(folder: &Path) -> Error {
    Error::Input(format!(
        "the replies.db in {} lacks part of its study; run the study into this folder again",
        folder.display()
    ))
}

/// Reads live cells from the store.
pub struct Reader<'a> {
    pub store: &'a Store,
    pub study: &'a Study,
    pub cells: &'a HashMap<CellName, i64>,
    /// By cell, the draws of each lost request.
    pub losses: &'a HashMap<i64, Vec<Vec<u32>>>,
    pub folder: &'a Path,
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

    /// Whether a cache could explain a cell's identical replies. At temperature 0 the model explains
    /// them, and so it does where replies to one request agree, which no cache can arrange.
    fn may_be_cached(&self, id: i64, cell: &Cell) -> Result<bool, Error> {
        if cell.model.provider == Provider::Local || cell.temperature() == 0.0 {
            return Ok(false);
        }
        let spending = self.store.spending(Some(id), Mark::default())?;
        Ok(spending.replies < 2 * spending.requests)
    }

    /// The cell's id, and the tally of its fair replies up to draw `limit`.
    pub fn tally<'c>(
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

    pub fn sample(
        &self,
        source: &Source,
        cell: Cell,
        visit: &mut dyn FnMut(&ReplyRow),
    ) -> Result<Sample, Error> {
        let Self { store, study, .. } = *self;
        let (id, tally) = self.tally(source, cell, study.replies, visit)?;

        let mut sample = tally.sample(self.may_be_cached(id, &cell)?);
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
