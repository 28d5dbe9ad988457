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

/// What the requests after a mark, `?1` and `?2`, come to.
const BILL_SINCE: &str = "SELECT
    certain, unmetered + total(ceiling), count(nullif(draws, '[]'))
    FROM (SELECT total(cost) AS certain, total(possible_cost) AS unmetered FROM requests WHERE id > ?1)
    LEFT JOIN journal ON id > ?2";

/// The same for the cells in the JSON list `?1`, each from when a run of it last finished to the mark
/// `?2` and `?3`.
const BILL_UNFINISHED: &str = "WITH marks AS (
        SELECT value AS cell, coalesce(request, 0) AS request, coalesce(entry, 0) AS entry
        FROM json_each(?1) LEFT JOIN finished ON cell = value
    )
    SELECT certain, unmetered + lost_cost, lost FROM (
        SELECT total(cost) AS certain, total(possible_cost) AS unmetered
        FROM marks JOIN requests USING (cell) WHERE id > request AND id <= ?2
    ), (
        SELECT total(ceiling) AS lost_cost, count(nullif(draws, '[]')) AS lost
        FROM marks JOIN journal USING (cell) WHERE id > entry AND id <= ?3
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
        self.with(|db| db.query_row(BILL_SINCE, [mark.request, mark.entry], bill))
    }

    /// What has been spent on these cells from when a run of them last finished up to a mark.
    pub fn unfinished_bill(&self, cells: &[i64], until: Mark) -> Result<Bill> {
        let values = params![to_json(&cells), until.request, until.entry];
        self.with(|db| db.query_row(BILL_UNFINISHED, values, bill))
    }

    /// Records that a run of these cells has finished, so that the next run's cap starts afresh.
    pub fn finish_run(&self, cells: &[i64]) -> Result<()> {
        self.transact(|db| {
            let Mark { request, entry } = mark(db)?;
            for cell in cells {
                write_row(db, "REPLACE INTO finished", params![cell, request, entry])?;
            }
            Ok(())
        })
    }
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
    db.prepare_cached(query)?.query_row([], |row| {
        Ok(Mark {
            request: row.get(0)?,
            entry: row.get(1)?,
        })
    })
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
