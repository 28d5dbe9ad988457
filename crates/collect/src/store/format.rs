//! The store's formats, and the way from each released one to the present one.

use rusqlite::{Connection, Result};

use super::integrity::{VITAL_TABLES, seal};

/// "SGAP", so that another program's database is never taken for ours.
const APPLICATION_ID: i32 = 0x5347_4150;
/// A change to the schema, or to the JSON of a study or of the aggregates, adds a migration.
/// The first leads from format 1 to format 2.
const MIGRATIONS: [&str; 1] = [include_str!("1-to-2.sql")];
pub const CURRENT: i32 = MIGRATIONS.len() as i32 + 1;

/// What a database turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Empty,
    Current,
    Earlier(i32),
    Later(i32),
    /// Ours, with a number that no format has.
    Impossible(i32),
    Foreign,
}

pub fn of(db: &Connection) -> Result<Format> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    let header: (i32, i32, i64) = db.query_row(query, [], |row| row.try_into())?;
    Ok(match header {
        (0, 0, 0) => Format::Empty,
        (APPLICATION_ID, CURRENT, _) => Format::Current,
        (APPLICATION_ID, format @ 1..CURRENT, _) => Format::Earlier(format),
        (APPLICATION_ID, format @ CURRENT.., _) => Format::Later(format),
        (APPLICATION_ID, format, _) => Format::Impossible(format),
        _ => Format::Foreign,
    })
}

pub fn create(db: &Connection) -> Result<()> {
    db.execute_batch(include_str!("schema.sql"))?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    finish(db)
}

pub fn migrate(db: &Connection, from: i32) -> Result<()> {
    for migration in &MIGRATIONS[from as usize - 1..] {
        db.execute_batch(migration)?;
    }
    finish(db)
}

fn finish(db: &Connection) -> Result<()> {
    for table in VITAL_TABLES {
        seal(db, table)?;
    }
    db.pragma_update(None, "user_version", CURRENT)
}
