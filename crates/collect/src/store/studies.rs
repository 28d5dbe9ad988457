//! The study that a folder reports on, and how another takes its place.
//!
//! A run proposes its study. The proposal is adopted with the first reply to it, or when the run
//! finishes, so that a run which brings nothing leaves the earlier results standing.

use std::collections::{BTreeMap, HashMap};
use std::sync::MutexGuard;

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use study::{Cell, Study};

use super::integrity::{seal, write_row};
use super::{Result, Store, from_json, no_results, to_json};

/// A cell's source, condition, instrument and group, as the tables name them.
pub type CellName = [String; 4];

/// All that a folder keeps of a study, besides its replies.
#[derive(Debug)]
pub struct Proposal {
    json: String,
    cells: HashMap<CellName, i64>,
    aggregates: BTreeMap<String, String>,
    origin: Option<String>,
}

impl Proposal {
    /// `cells` are the ids of the study's live cells, `aggregates` stand for its files, by source,
    /// and `origin` names the file that it came from.
    pub fn new<T: Serialize>(
        study: &Study,
        cells: HashMap<CellName, i64>,
        aggregates: &HashMap<String, T>,
        origin: Option<String>,
    ) -> Self {
        let aggregates = aggregates
            .iter()
            .map(|(source, kept)| (source.clone(), to_json(kept)));
        Self {
            json: to_json(study),
            cells,
            aggregates: aggregates.collect(),
            origin,
        }
    }

    pub(super) fn has_cell(&self, id: i64) -> bool {
        self.cells.values().any(|cell| *cell == id)
    }

    fn has_results_of(&self, other: &Self) -> bool {
        self.json == other.json && self.cells == other.cells && self.aggregates == other.aggregates
    }

    fn stored(db: &Connection) -> rusqlite::Result<Option<Self>> {
        let json = db.query_row("SELECT json FROM study", [], |row| row.get(0));
        let Some(json) = json.optional()? else {
            return Ok(None);
        };
        let mut query = db.prepare("SELECT source, json FROM aggregates")?;
        let aggregates = query.query_map([], |row| row.try_into())?;
        Ok(Some(Self {
            json,
            cells: study_cells(db)?,
            aggregates: aggregates.collect::<Result<_, _>>()?,
            origin: None,
        }))
    }

    pub(super) fn write(&self, db: &Connection) -> rusqlite::Result<()> {
        write_row(db, "REPLACE INTO study", params![1, self.json])?;
        db.execute_batch("DELETE FROM study_cells; DELETE FROM aggregates")?;
        for (source, json) in &self.aggregates {
            write_row(db, "INSERT INTO aggregates", params![source, json])?;
        }
        for ([source, condition, instrument, group], id) in &self.cells {
            let values = params![source, condition, instrument, group, id];
            write_row(db, "INSERT INTO study_cells", values)?;
        }
        db.execute(
            "UPDATE folder SET origin = ?, outdated = 0, checksum = NULL",
            [&self.origin],
        )?;
        seal(db, "folder")
    }
}

impl Store {
    /// The cell under which replies that were asked this way are stored, if there is one.
    pub fn find_cell(&self, identity: &str, cell: &Cell) -> Result<Option<i64>> {
        self.with(|db| find_cell(db, identity, &cell.fingerprint()))
    }

    /// The id of each cell, given with its respondent's identity. New ones are added.
    pub fn add_cells<'a>(
        &self,
        cells: impl Iterator<Item = (String, Cell<'a>)>,
    ) -> Result<Vec<i64>> {
        self.transact(|db| {
            let insert = "INSERT OR IGNORE INTO cells (identity, fingerprint) VALUES (?, ?)";
            let mut ids = Vec::new();
            for (identity, cell) in cells {
                let fingerprint = cell.fingerprint();
                db.prepare_cached(insert)?
                    .execute([&identity, &fingerprint])?;
                let id = find_cell(db, &identity, &fingerprint)?;
                ids.push(id.ok_or(rusqlite::Error::QueryReturnedNoRows)?);
            }
            seal(db, "cells")?;
            Ok(ids)
        })
    }

    /// Proposes a study. It is adopted at once if the folder has no other.
    pub fn propose(&self, proposal: Proposal) -> Result<()> {
        let mut waiting = self.proposal();
        *waiting = self.transact(|db| match Proposal::stored(db)? {
            Some(stored) if !stored.has_results_of(&proposal) => {
                db.execute_batch("UPDATE folder SET outdated = 1, checksum = NULL")?;
                seal(db, "folder").map(|()| Some(proposal))
            }
            _ => proposal.write(db).map(|()| None),
        })?;
        Ok(())
    }

    /// Makes the proposed study the folder's, if it is not yet. Earlier studies' replies stay.
    pub fn adopt(&self) -> Result<()> {
        match self.proposal().take() {
            Some(proposal) => self.transact(|db| proposal.write(db)),
            None => Ok(()),
        }
    }

    /// Whether a run of a changed study has begun since the folder's results, and brought no reply.
    pub fn is_outdated(&self) -> Result<bool> {
        self.with(|db| db.query_row("SELECT outdated FROM folder", [], |row| row.get(0)))
    }

    /// What names the file that the folder's study came from, if it came from one.
    pub fn origin(&self) -> Result<Option<String>> {
        self.with(|db| db.query_row("SELECT origin FROM folder", [], |row| row.get(0)))
    }

    /// The folder's own random number.
    pub(crate) fn salt(&self) -> Result<i64> {
        self.with(|db| db.query_row("SELECT salt FROM folder", [], |row| row.get(0)))
    }

    /// Whether the folder has a study yet.
    pub fn has_study(&self) -> Result<bool> {
        self.with(|db| db.prepare("SELECT 1 FROM study")?.exists([]))
    }

    /// The folder's study, and the id of each of its live cells.
    pub fn study(&self) -> Result<(Study, HashMap<CellName, i64>)> {
        let query = "SELECT json FROM study";
        let study = self.with(|db| db.query_row(query, [], |row| from_json(row, 0)).optional())?;
        let study = study.ok_or_else(|| no_results(&self.folder))?;
        Ok((study, self.with(|db| study_cells(db))?))
    }

    /// What stands for the study's files, by source.
    pub fn aggregates<T: DeserializeOwned>(&self) -> Result<HashMap<String, T>> {
        self.with(|db| {
            let mut query = db.prepare("SELECT source, json FROM aggregates")?;
            query
                .query_map([], |row| Ok((row.get(0)?, from_json(row, 1)?)))?
                .collect()
        })
    }

    /// The identity and the fingerprint under which a cell is stored.
    pub fn cell_key(&self, cell: i64) -> Result<(String, String)> {
        self.with(|db| {
            let mut query =
                db.prepare_cached("SELECT identity, fingerprint FROM cells WHERE id = ?")?;
            query.query_row([cell], |row| row.try_into())
        })
    }

    pub(super) fn proposal(&self) -> MutexGuard<'_, Option<Proposal>> {
        self.proposal.lock().expect("no holder of the lock panics")
    }
}

fn study_cells(db: &Connection) -> rusqlite::Result<HashMap<CellName, i64>> {
    let cell = |row: &Row| {
        let name = [row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?];
        Ok((name, row.get(4)?))
    };
    db.prepare("SELECT * FROM study_cells")?
        .query_map([], cell)?
        .collect()
}

fn find_cell(db: &Connection, identity: &str, fingerprint: &str) -> rusqlite::Result<Option<i64>> {
    let mut query =
        db.prepare_cached("SELECT id FROM cells WHERE identity = ? AND fingerprint = ?")?;
    query
        .query_row([identity, fingerprint], |row| row.get(0))
        .optional()
}
