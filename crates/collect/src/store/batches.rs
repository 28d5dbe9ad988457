//! The batches that are not yet collected.

use rusqlite::{Connection, Row, params};

use super::integrity::{seal, write_row};
use super::journal::add_entries;
use super::{Result, Store, from_json, to_json};
use crate::request::{JournalEntry, Request};

/// A batch, with all that it takes to file its replies even after the study has changed.
#[derive(Debug)]
pub struct Batch {
    /// Our own random name for it.
    pub(crate) token: String,
    /// The model and its address.
    pub owner: String,
    /// When it may have reached the provider, in seconds since 1970.
    pub(crate) submitted: Option<i64>,
    /// The provider's id for it, once that is known.
    pub(crate) remote: Option<String>,
    pub(crate) lines: Vec<Request>,
    /// Whether an earlier run left it open.
    pub(crate) is_inherited: bool,
}

impl Batch {
    /// The most that it can cost, in US dollars.
    pub fn ceiling(&self) -> f64 {
        self.lines.iter().map(|line| line.ceiling).sum()
    }

    /// Whether the provider has it, or may have.
    pub fn is_submitted(&self) -> bool {
        self.submitted.is_some()
    }

    /// The cell and the draws of each line.
    pub fn draws(&self) -> impl Iterator<Item = (i64, &[u32])> {
        self.lines
            .iter()
            .map(|line| (line.cell, line.draws.as_slice()))
    }

    /// A line's `custom_id`.
    pub(crate) fn line_name(&self, index: usize) -> String {
        format!("{}-{index}", self.token)
    }

    pub(crate) fn line_named(&self, name: &str) -> Option<usize> {
        let index = name
            .strip_prefix(&self.token)?
            .strip_prefix('-')?
            .parse()
            .ok()?;
        (index < self.lines.len()).then_some(index)
    }
}

impl Store {
    pub(crate) fn add_batch(&self, owner: &str, lines: Vec<Request>) -> Result<Batch> {
        let token = self.transact(|db| {
            let insert = "INSERT INTO batches (token, owner) VALUES (lower(hex(randomblob(12))), ?) RETURNING token";
            let token: String = db.query_row(insert, [owner], |row| row.get(0))?;
            seal(db, "batches")?;
            for (index, line) in (0_i64..).zip(&lines) {
                let draws = to_json(&line.draws);
                let order = to_json(&line.order);
                let values = params![token, index, line.cell, draws, order, line.body, line.temperature, line.ceiling];
                write_row(db, "INSERT INTO batch_lines", values)?;
            }
            Ok(token)
        })?;
        Ok(Batch {
            token,
            owner: owner.to_owned(),
            submitted: None,
            remote: None,
            lines,
            is_inherited: false,
        })
    }

    pub(crate) fn update_batch(&self, batch: &Batch) -> Result<()> {
        self.transact(|db| {
            let update =
                "UPDATE batches SET submitted = ?, remote = ?, checksum = NULL WHERE token = ?";
            db.execute(update, params![batch.submitted, batch.remote, batch.token])?;
            seal(db, "batches")
        })
    }

    /// Forgets the batch, and keeps what is in doubt of it in the journal.
    pub(crate) fn close_batch(&self, batch: &Batch, in_doubt: &[JournalEntry]) -> Result<()> {
        self.transact(|db| {
            add_entries(db, in_doubt)?;
            db.execute("DELETE FROM batches WHERE token = ?", [&batch.token])
                .map(drop)
        })
    }

    /// Every model's batches that are not collected yet.
    pub fn open_batches(&self) -> Result<Vec<Batch>> {
        self.with(|db| {
            let mut query = db.prepare("SELECT token, owner, submitted, remote FROM batches")?;
            query.query_map([], |row| batch(db, row))?.collect()
        })
    }
}

fn batch(db: &Connection, row: &Row) -> rusqlite::Result<Batch> {
    let token: String = row.get(0)?;
    let mut query = db.prepare_cached(
        "SELECT cell, draws, item_order, sent, temperature, coalesce(ceiling, 0.0)
        FROM batch_lines WHERE batch = ? ORDER BY line",
    )?;
    let lines = query.query_map([&token], line)?.collect::<Result<_, _>>()?;
    Ok(Batch {
        token,
        owner: row.get(1)?,
        submitted: row.get(2)?,
        remote: row.get(3)?,
        lines,
        is_inherited: true,
    })
}

fn line(row: &Row) -> rusqlite::Result<Request> {
    Ok(Request {
        cell: row.get(0)?,
        draws: from_json(row, 1)?,
        order: from_json(row, 2)?,
        body: row.get(3)?,
        temperature: row.get(4)?,
        ceiling: row.get(5)?,
    })
}
