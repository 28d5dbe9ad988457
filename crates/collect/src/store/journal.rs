//! The journal of requests that have no stored reply, and the bill that follows from the store.

use std::collections::HashMap;

use rusqlite::{Connection, params};

use super::integrity::write_row;
use super::{Result, Store, from_json, to_json};
use crate::request::JournalEntry;

/// A moment in a store's life, from which spending can be counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub(super) request: i64,
    entry: i64,
}

/// US dollars, without the batches that are still open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bill {
    /// What the providers' own counts of tokens come to.
    pub certain: f64,
    /// The most that may have been billed besides.
    pub possible: f64,
    /// Requests whose replies were lost after they were sent.
    pub lost_requests: u64,
}

/// A run with all its resumes: every attempt to get the same number of draws for the same cells.
/// Another run in between, such as a pilot, does not end it.
#[derive(Clone, Debug)]
pub struct Account {
    key: String,
    cells: Vec<i64>,
    began: Mark,
}

/// What came after the mark `?1` and `?2`, for the cells in the JSON list `?3`, or for all.
const BILL: &str = "WITH chosen AS (
        SELECT id AS cell FROM cells WHERE ?3 IS NULL OR id IN (SELECT value FROM json_each(?3))
    )
    SELECT certain, unmetered + lost_cost, lost FROM (
        SELECT total(cost) AS certain, total(possible_cost) AS unmetered
        FROM requests WHERE id > ?1 AND +cell IN chosen
    ), (
        SELECT total(ceiling) AS lost_cost, count(nullif(draws, '[]')) AS lost
        FROM journal WHERE id > ?2 AND cell IN chosen
    )";

impl Store {
    /// Adds some entries and removes others, in one commit. Returns the ids of the new ones.
    pub(crate) fn update_journal(
        &self,
        added: &[JournalEntry],
        removed: &[i64],
    ) -> Result<Vec<i64>> {
        if added.is_empty() && removed.is_empty() {
            return Ok(Vec::new());
        }
        self.transact(|db| {
            let ids = add_entries(db, added)?;
            for id in removed {
                remove_entry(db, *id)?;
            }
            Ok(ids)
        })
    }

    /// By cell, the draws of each request that was lost after it was sent.
    pub fn losses(&self) -> Result<HashMap<i64, Vec<Vec<u32>>>> {
        self.with(|db| {
            let mut query = db.prepare("SELECT cell, draws FROM journal WHERE draws != '[]'")?;
            let mut rows = query.query([])?;
            let mut losses = HashMap::<i64, Vec<_>>::new();
            while let Some(row) = rows.next()? {
                losses
                    .entry(row.get(0)?)
                    .or_default()
                    .push(from_json(row, 1)?);
            }
            Ok(losses)
        })
    }

    /// The present moment.
    pub fn mark(&self) -> Result<Mark> {
        self.with(|db| mark(db))
    }

    /// What has been spent since a mark.
    pub fn bill_since(&self, mark: Mark) -> Result<Bill> {
        let values = params![mark.request, mark.entry, None::<String>];
        self.with(|db| db.query_row(BILL, values, bill))
    }

    /// The account of the run that wants so many draws of each of these cells. It is opened now,
    /// unless an earlier attempt left it open.
    pub fn open_account(&self, cells: &[i64], draws: u32) -> Result<Account> {
        let mut cells = cells.to_vec();
        cells.sort_unstable();
        let key = study::digest(&[&to_json(&cells), &draws.to_string()]);
        let began = self.transact(|db| {
            let now = mark(db)?;
            write_row(
                db,
                "INSERT OR IGNORE INTO runs",
                params![key, now.request, now.entry],
            )?;
            db.query_row(
                "SELECT request, entry FROM runs WHERE key = ?",
                [&key],
                mark_in,
            )
        })?;
        Ok(Account { key, cells, began })
    }

    /// What has been spent on a run's cells since it first began.
    pub fn bill_of(&self, account: &Account) -> Result<Bill> {
        let Account { cells, began, .. } = account;
        let values = params![began.request, began.entry, to_json(cells)];
        self.with(|db| db.query_row(BILL, values, bill))
    }

    /// Records that the run has finished.
    pub fn close_account(&self, account: &Account) -> Result<()> {
        self.with(|db| {
            db.execute("DELETE FROM runs WHERE key = ?", [&account.key])
                .map(drop)
        })
    }
}

fn mark_in(row: &rusqlite::Row) -> rusqlite::Result<Mark> {
    Ok(Mark {
        request: row.get(0)?,
        entry: row.get(1)?,
    })
}

fn bill(row: &rusqlite::Row) -> rusqlite::Result<Bill> {
    Ok(Bill {
        certain: row.get(0)?,
        possible: row.get(1)?,
        lost_requests: row.get::<_, u32>(2)?.into(),
    })
}

pub(super) fn mark(db: &Connection) -> rusqlite::Result<Mark> {
    let query =
        "SELECT (SELECT coalesce(max(id), 0) FROM requests), coalesce(max(id), 0) FROM journal";
    db.prepare_cached(query)?.query_row([], mark_in)
}

pub(super) fn add_entries(db: &Connection, entries: &[JournalEntry]) -> rusqlite::Result<Vec<i64>> {
    let mut ids = Vec::new();
    for (id, entry) in (mark(db)?.entry + 1..).zip(entries) {
        let values = params![id, entry.cell, to_json(&entry.draws), entry.ceiling];
        write_row(db, "INSERT INTO journal", values)?;
        ids.push(id);
    }
    Ok(ids)
}

pub(super) fn remove_entry(db: &Connection, id: i64) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM journal WHERE id = ?")?
        .execute([id])
        .map(drop)
}
