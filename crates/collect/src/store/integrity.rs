//! Finding damage. SQLite can check how its file is built, but not the values in it, so every row
//! ends with a checksum of its other values.

use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, ToSql};

/// The tables on which figures and money rest: all but `bodies`.
pub const VITAL_TABLES: [&str; 11] = [
    "study",
    "folder",
    "cells",
    "study_cells",
    "aggregates",
    "requests",
    "replies",
    "journal",
    "runs",
    "batches",
    "batch_lines",
];

/// SQLite's complaints about the file, and about the indexes that decide which rows are read.
/// That of `requests` serves only totals of tokens, and would take the longest.
const COMPLAINTS: &str = "SELECT quick_check FROM pragma_quick_check WHERE quick_check != 'ok'
    UNION ALL
    SELECT integrity_check FROM sqlite_schema, pragma_integrity_check(tbl_name)
    WHERE type = 'index' AND tbl_name != 'requests' AND integrity_check != 'ok'";

/// Gives the connection the SQL function `checksum`: the CRC-32 of its arguments, each with its
/// type. Stores hold it, so it must never change.
pub fn prepare(db: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("checksum", -1, flags, |values| {
        let mut bytes = Vec::with_capacity(512);
        for index in 0..values.len() {
            encode(values.get_raw(index), &mut bytes);
        }
        Ok(crc32fast::hash(&bytes))
    })
}

fn encode(value: ValueRef, bytes: &mut Vec<u8>) {
    let (tag, word, content): (u8, u64, &[u8]) = match value {
        ValueRef::Null => (0, 0, &[]),
        ValueRef::Integer(number) => (1, number as u64, &[]),
        // SQLite stores -0 as 0.
        ValueRef::Real(number) => (2, (number + 0.0).to_bits(), &[]),
        ValueRef::Text(text) => (3, text.len() as u64, text),
        ValueRef::Blob(blob) => (4, blob.len() as u64, blob),
    };
    bytes.push(tag);
    bytes.extend_from_slice(&word.to_le_bytes());
    bytes.extend_from_slice(content);
}

/// Writes these values and their checksum as a row. `insert` is such as `INSERT INTO replies`.
pub fn write_row(db: &Connection, insert: &str, values: &[&dyn ToSql]) -> Result<usize> {
    // Enough for the widest table.
    let all = "?01,?02,?03,?04,?05,?06,?07,?08,?09,?10,?11,?12";
    let places = &all[..4 * values.len() - 1];
    let statement = format!("{insert} VALUES ({places}, checksum({places}))");
    db.prepare_cached(&statement)?.execute(values)
}

/// Gives a checksum to the table's rows that a statement has left without one.
pub fn seal(db: &Connection, table: &str) -> Result<()> {
    let columns = columns(db, table)?.join(", ");
    let update =
        format!("UPDATE {table} SET checksum = checksum({columns}) WHERE checksum IS NULL");
    db.execute_batch(&update)
}

/// What is wrong with the way in which the file is built, if anything is.
pub fn structural_damage(db: &Connection) -> Result<Option<String>> {
    let complaint: Option<String> = db.query_row(COMPLAINTS, [], |row| row.get(0)).optional()?;
    Ok(complaint.map(|lines| lines.lines().last().unwrap_or_default().to_owned()))
}

/// The first row of the table whose values are not those that were written, if there is one.
pub fn changed_row(db: &Connection, table: &str) -> Result<Option<String>> {
    let columns = columns(db, table)?;
    let key_length = if table == "replies" { 2 } else { 1 };
    let key = columns.iter().take(key_length);
    let key: Vec<String> = key
        .map(|column| format!("'{column} = ' || quote({column})"))
        .collect();
    // A migration leaves the bodies as they are, without a checksum.
    let differs = if table == "bodies" { "!=" } else { "IS NOT" };
    let query = format!(
        "SELECT CAST({} AS BLOB) FROM {table} WHERE checksum {differs} checksum({}) LIMIT 1",
        key.join(" || ' and ' || "),
        columns.join(", ")
    );
    let key: Option<Vec<u8>> = db.query_row(&query, [], |row| row.get(0)).optional()?;
    Ok(key.map(|key| {
        let key = String::from_utf8_lossy(&key);
        format!("in the table `{table}`, the row with {key:.80} is not as it was written")
    }))
}

/// A table's columns, but for its checksum. They go into SQL, so odd names count as damage.
fn columns(db: &Connection, table: &str) -> Result<Vec<String>> {
    let query = "SELECT name FROM pragma_table_info(?) WHERE name != 'checksum' ORDER BY cid";
    let mut query = db.prepare_cached(query)?;
    let names: Vec<String> = query
        .query_map([table], |row| row.get(0))?
        .collect::<Result<_>>()?;
    let is_plain = |name: &String| {
        name.bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    if names.is_empty() || !names.iter().all(is_plain) {
        return Err(rusqlite::Error::InvalidColumnName(format!(
            "those of `{table}`"
        )));
    }
    Ok(names)
}
