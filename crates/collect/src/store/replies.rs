//! Writing replies, and reading them back.

use std::ops::RangeInclusive;

use rusqlite::{Connection, Row, params};
use study::{Exchange, Finish, Reply, Usage};

use super::integrity::write_row;
use super::journal::{self, Mark};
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
    total(cost IS NULL AND possible_cost IS NULL), count(*) - count(input_tokens) FROM requests";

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

/// A response as it came, with the item order that it answers.
pub struct StoredResponse {
    pub order: Vec<usize>,
    pub received: String,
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

    /// Requests whose cost is unknown.
    pub unpriced: u64,
    /// Requests whose tokens are unknown.
    pub unmetered: u64,
}

impl Store {
    /// Stores the exchanges in one commit, and returns how many replies that added. An exchange that
    /// is already stored, as when a batch's results are read again, is passed over.
    pub fn add(&self, exchanges: &[Exchange]) -> Result<u64> {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut proposal = self.proposal();
        let adopted = proposal.take_if(|proposal| {
            exchanges
                .iter()
                .any(|exchange| proposal.has_cell(exchange.cell))
        });
        self.transact(|db| {
            if let Some(proposal) = adopted {
                proposal.write(db)?;
            }
            let mut added = 0;
            for (id, exchange) in (journal::mark(db)?.request + 1..).zip(exchanges) {
                if let Some(entry) = exchange.journal_entry {
                    journal::remove_entry(db, entry)?;
                }
                added += add_exchange(db, id, &time, exchange)?;
            }
            Ok(added)
        })
    }

    /// The responses to a cell's latest requests.
    pub(crate) fn latest_responses(&self, cell: i64, limit: usize) -> Result<Vec<StoredResponse>> {
        let query = "SELECT item_order, received FROM (
                SELECT request, item_order FROM replies WHERE cell = ?
                GROUP BY request ORDER BY request DESC LIMIT ?
            ) JOIN bodies USING (request)";
        let response = |row: &Row| {
            Ok(StoredResponse {
                order: from_json(row, 0)?,
                received: String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?).into_owned(),
            })
        };
        self.with(|db| {
            db.prepare_cached(query)?
                .query_map([cell, limit as i64], response)?
                .collect()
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
        let query = "SELECT draw, item_order, text, finish, valid_share FROM replies
            WHERE cell = ? AND draw BETWEEN ? AND ? ORDER BY draw";
        self.with(|db| {
            let mut query = db.prepare_cached(query)?;
            let mut rows = query.query(params![cell, range.start(), range.end()])?;
            let mut replies = Vec::new();
            while let Some(row) = rows.next()?
                && row.get::<_, u32>(0)? == range.start() + replies.len() as u32
            {
                replies.push(stored_reply(row)?);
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

    /// What the requests after a mark took, for one cell or for all.
    pub fn spending(&self, cell: Option<i64>, after: Mark) -> Result<Spending> {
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
                .query_row(params![cell, after.request], |row| {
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

                        unpriced: count(5)?,
                        unmetered: count(6)?,
                    })
                })
        })
    }
}

fn stored_reply(row: &Row) -> rusqlite::Result<StoredReply> {
    let name = row.get_ref(3)?.as_str()?;
    let Some(&(finish, _)) = FINISHES.iter().find(|(_, known)| *known == name) else {
        return Err(rusqlite::Error::InvalidQuery);
    };
    Ok(StoredReply {
        draw: row.get(0)?,
        order: from_json(row, 1)?,
        reply: Reply {
            text: row.get(2)?,
            finish,
            valid_share: row.get(4)?,
        },
    })
}

/// Stores the exchange as the request `id`, and returns how many replies that added.
fn add_exchange(
    db: &Connection,
    id: i64,
    time: &str,
    exchange: &Exchange,
) -> rusqlite::Result<u64> {
    let Exchange {
        cell,
        usage,
        replies,
        ..
    } = exchange;
    let Some((first, _)) = replies.first() else {
        return Ok(0);
    };
    let mut is_stored = db.prepare_cached("SELECT 1 FROM replies WHERE cell = ? AND draw = ?")?;
    if is_stored.exists(params![cell, first])? {
        return Ok(0);
    }
    let request = params![
        id,
        cell,
        time,
        replies.len() as i64,
        exchange.version,
        exchange.temperature,
        usage.map(|usage| usage.input as i64),
        usage.map(|usage| usage.cached as i64),
        usage.map(|usage| usage.output as i64),
        exchange.cost,
        exchange.request_id,
        (exchange.possible_cost > 0.0).then_some(exchange.possible_cost),
    ];
    write_row(db, "INSERT INTO requests", request)?;
    let bodies = params![id, exchange.sent, exchange.received];
    write_row(db, "INSERT INTO bodies", bodies)?;

    let order = to_json(&exchange.order);
    let mut added = 0;
    for (draw, reply) in replies {
        let finish = FINISHES.iter().find(|(finish, _)| *finish == reply.finish);
        let finish = finish.map(|(_, name)| name);
        let values = params![cell, draw, id, order, reply.text, finish, reply.valid_share];
        added += write_row(db, "INSERT OR IGNORE INTO replies", values)?;
    }
    Ok(added as u64)
}
