//! Writing replies, and reading them back.

use std::ops::RangeInclusive;

use rusqlite::{OptionalExtension, Row, params};
use study::{Exchange, Finish, Reply, Usage};

use super::{Result, Store, from_json, to_json};

const FINISHES: [(Finish, &str); 7] = [
    (Finish::Stop, "stop"),
    (Finish::Length, "length"),
    (Finish::Refusal, "refusal"),
    (Finish::Filter, "filter"),
    (Finish::Malformed, "malformed"),
    (Finish::Looped, "looped"),
    (Finish::OnlyReasoning, "reasoning"),
];
const SPENDING: &str =
    "SELECT count(*), total(replies), total(input_tokens), total(cached_tokens), total(output_tokens),
    total(cost), count(*) - count(cost), count(*) - count(input_tokens) FROM requests";

/// A reply from the store.
#[derive(Clone, Debug)]
pub struct StoredReply {
    /// Its draw's number.
    pub draw: u32,
    /// The item shown at each position.
    pub order: Vec<usize>,
    /// What the model said.
    pub reply: Reply,
}

/// Replies of one cell that came from one model version at one temperature.
#[derive(Clone, Debug, PartialEq)]
pub struct History {
    /// The version that answered, if the provider said.
    pub version: Option<String>,
    /// The temperature, if one was sent.
    pub temperature: Option<f64>,
    /// How many replies.
    pub replies: u64,
    /// When the first was stored, in UTC.
    pub first: String,
    /// When the last was stored, in UTC.
    pub last: String,
}

/// What some requests took.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spending {
    /// Requests that brought replies.
    pub requests: u64,
    /// Their replies.
    pub replies: u64,
    /// Their tokens.
    pub usage: Usage,
    /// US dollars, over those whose cost is known.
    pub cost: f64,
    /// Requests whose cost is unknown.
    pub unpriced: u64,
    /// Requests whose tokens are unknown.
    pub unmetered: u64,
}

impl std::ops::AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.replies += other.replies;
        self.usage += other.usage;
        self.cost += other.cost;
        self.unpriced += other.unpriced;
        self.unmetered += other.unmetered;
    }
}

impl Store {
    /// Stores the exchanges in one commit, and returns how many replies that added. An exchange that
    /// is already stored, as when a batch's results are read again, is passed over.
    pub fn add(&self, exchanges: &[Exchange]) -> Result<u64> {
        let time = format!("{:.3}", jiff::Timestamp::now());
        self.with(|db| {
            let (db, mut added) = (db.transaction()?, 0);
            for exchange in exchanges {
                let Exchange {
                    cell,
                    usage,
                    replies,
                    ..
                } = exchange;
                let Some((first, _)) = replies.first() else {
                    continue;
                };
                if db
                    .prepare_cached("SELECT 1 FROM replies WHERE cell = ? AND draw = ?")?
                    .exists(params![cell, first])?
                {
                    continue;
                }
                let tokens = |count: fn(Usage) -> u64| {
                    usage.map(|usage| count(usage).min(u32::MAX.into()) as i64)
                };
                let request = db
                    .prepare_cached(
                        "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    )?
                    .insert(params![
                        cell,
                        time,
                        replies.len() as i64,
                        exchange.version,
                        exchange.temperature,
                        tokens(|usage| usage.input),
                        tokens(|usage| usage.cached),
                        tokens(|usage| usage.output),
                        exchange.cost,
                        exchange.request_id,
                    ])?;
                db.prepare_cached("INSERT INTO bodies VALUES (?, ?, ?)")?
                    .execute(params![request, exchange.sent, exchange.received])?;
                let (mut insert, order) = (
                    db.prepare_cached(
                        "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)",
                    )?,
                    to_json(&exchange.order),
                );
                for (draw, reply) in replies {
                    let finish = FINISHES
                        .iter()
                        .find(|(finish, _)| *finish == reply.finish)
                        .map(|(_, name)| name);
                    added += insert.execute(params![
                        cell,
                        draw,
                        request,
                        order,
                        reply.text,
                        finish,
                        reply.valid_share
                    ])? as u64;
                }
            }
            db.commit().map(|()| added)
        })
    }

    /// The numbers of a cell's stored draws in a range, rising.
    pub fn draws(&self, cell: i64, range: RangeInclusive<u32>) -> Result<Vec<u32>> {
        let query =
            "SELECT draw FROM replies WHERE cell = ? AND draw BETWEEN ? AND ? ORDER BY draw";
        self.with(|db| {
            db.prepare_cached(query)?
                .query_map(params![cell, range.start(), range.end()], |row| row.get(0))?
                .collect()
        })
    }

    /// A cell's replies in a range of draws, up to the first gap.
    ///
    /// Replies past a gap are not a fair sample: those that share a request share an item order.
    pub fn fair_replies(&self, cell: i64, range: RangeInclusive<u32>) -> Result<Vec<StoredReply>> {
        self.with(|db| {
            let mut query = db.prepare_cached("SELECT draw, item_order, text, finish, valid_share FROM replies WHERE cell = ? AND draw BETWEEN ? AND ? ORDER BY draw")?;
            let (mut rows, mut replies) = (query.query(params![cell, range.start(), range.end()])?, Vec::new());
            while let Some(row) = rows.next()?
                && let draw = row.get(0)?
                && draw == replies.len() as u32 + range.start()
            {
                let name = row.get_ref(3)?.as_str()?;
                let (finish, _) = *FINISHES.iter().find(|(_, known)| *known == name).ok_or(rusqlite::Error::InvalidQuery)?;
                replies.push(StoredReply { draw, order: from_json(row, 1)?, reply: Reply { text: row.get(2)?, finish, valid_share: row.get(4)? } });
            }
            Ok(replies)
        })
    }

    /// Who answered a cell's draws up to `limit`, how and when.
    pub fn history(&self, cell: i64, limit: u32) -> Result<Vec<History>> {
        let query = "SELECT version, temperature, count(*), min(time), max(time) FROM replies JOIN requests ON requests.id = request
            WHERE replies.cell = ? AND draw <= ? GROUP BY 1, 2 ORDER BY 4";
        let history = |row: &Row| {
            Ok(History {
                version: row.get(0)?,
                temperature: row.get(1)?,
                replies: row.get::<_, u32>(2)?.into(),
                first: row.get(3)?,
                last: row.get(4)?,
            })
        };
        self.with(|db| {
            db.prepare_cached(query)?
                .query_map(params![cell, limit], history)?
                .collect()
        })
    }

    /// A mark that [`Self::spending`] can count from.
    pub fn latest_request(&self) -> Result<i64> {
        self.with(|db| {
            Ok(db
                .query_row(
                    "SELECT id FROM requests ORDER BY id DESC LIMIT 1",
                    [],
                    |row| row.get(0),
                )
                .optional()?
                .unwrap_or(0))
        })
    }

    /// What the requests after a mark took, for one cell or for all.
    pub fn spending(&self, cell: Option<i64>, after: i64) -> Result<Spending> {
        let query = format!(
            "{SPENDING} WHERE id > ?2 AND {}",
            if cell.is_some() {
                "cell = ?1"
            } else {
                "?1 IS NULL"
            }
        );
        self.with(|db| {
            db.prepare_cached(&query)?
                .query_row(params![cell, after], |row| {
                    let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
                    let usage = Usage {
                        input: count(2)?,
                        cached: count(3)?,
                        output: count(4)?,
                    };
                    Ok(Spending {
                        requests: count(0)?,
                        replies: count(1)?,
                        usage,
                        cost: row.get(5)?,
                        unpriced: count(6)?,
                        unmetered: count(7)?,
                    })
                })
        })
    }
}
