//! The journal of batches that are not yet collected.

use std::collections::HashMap;

use rusqlite::{Row, params};

use super::{Result, Store, from_json, to_json};
use crate::hosted::Request;

/// A batch, with all that it takes to file its replies even after the study has changed.
#[derive(Debug)]
pub struct Batch {
    /// Our own random name for it.
    pub token: String,
    pub submitted: Option<i64>,
    pub remote: Option<String>,
    pub lines: Vec<Request>,
}

impl Batch {
    /// Each line's `custom_id` and body.
    pub fn named_lines(&self) -> impl Iterator<Item = (String, &str)> {
        self.lines
            .iter()
            .enumerate()
            .map(|(index, line)| (format!("{}-{index}", self.token), line.body.as_str()))
    }

    pub fn line_named(&self, name: &str) -> Option<usize> {
        name.strip_prefix(&self.token)?
            .strip_prefix('-')?
            .parse()
            .ok()
            .filter(|index| *index < self.lines.len())
    }
}

impl Store {
    pub(crate) fn add_batch(&self, owner: &str, lines: Vec<Request>) -> Result<Batch> {
        self.with(|db| {
            let db = db.transaction()?;
            let insert = "INSERT INTO batches (token, owner) VALUES (lower(hex(randomblob(12))), ?) RETURNING token";
            let token: String = db.query_row(insert, [owner], |row| row.get(0))?;
            for (index, line) in (0..).zip(&lines) {
                db.prepare_cached("INSERT INTO batch_lines VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(params![
                    token,
                    index,
                    line.cell,
                    to_json(&line.draws),
                    to_json(&line.order),
                    line.body,
                    line.temperature
                ])?;
            }
            db.commit().map(|()| Batch { token, submitted: None, remote: None, lines })
        })
    }

    pub(crate) fn update_batch(&self, batch: &Batch) -> Result<()> {
        let update = "UPDATE batches SET submitted = ?, remote = ? WHERE token = ?";
        self.with(|db| {
            db.execute(update, params![batch.submitted, batch.remote, batch.token])
                .map(drop)
        })
    }

    pub(crate) fn close_batch(&self, batch: &Batch) -> Result<()> {
        self.with(|db| {
            db.execute("DELETE FROM batches WHERE token = ?", [&batch.token])
                .map(drop)
        })
    }

    pub(crate) fn open_batches(&self, owner: &str) -> Result<Vec<Batch>> {
        self.with(|db| {
            let line = |row: &Row| {
                Ok(Request {
                    cell: row.get(0)?,
                    draws: from_json(row, 1)?,
                    order: from_json(row, 2)?,
                    body: row.get(3)?,
                    temperature: row.get(4)?,
                })
            };
            let mut lines = db.prepare_cached(
                "SELECT cell, draws, item_order, sent, temperature FROM batch_lines WHERE batch = ? ORDER BY line",
            )?;
            let batch = |row: &Row| {
                let token: String = row.get(0)?;
                let lines = lines.query_map([&token], line)?.collect::<Result<_, _>>()?;
                Ok(Batch { token, submitted: row.get(1)?, remote: row.get(2)?, lines })
            };
            db.prepare_cached("SELECT token, submitted, remote FROM batches WHERE owner = ?")?
                .query_map([owner], batch)?
                .collect()
        })
    }

    /// The models, with their addresses, that have a submitted batch still to collect.
    pub fn batch_owners(&self) -> Result<Vec<String>> {
        self.with(|db| {
            db.prepare("SELECT DISTINCT owner FROM batches WHERE submitted NOT NULL")?
                .query_map([], |row| row.get(0))?
                .collect()
        })
    }

    /// By cell, the draws that are waiting in a batch which the provider has confirmed.
    pub fn batched_draws(&self) -> Result<HashMap<i64, Vec<u32>>> {
        self.with(|db| {
            let mut query =
                db.prepare("SELECT cell, draws FROM batch_lines JOIN batches ON token = batch WHERE remote NOT NULL")?;
            let mut draws = HashMap::<i64, Vec<u32>>::new();
            for line in query.query_map([], |row| Ok((row.get(0)?, from_json::<Vec<u32>>(row, 1)?)))? {
                let (cell, line) = line?;
                draws.entry(cell).or_default().extend(line);
            }
            Ok(draws)
        })
    }
}
