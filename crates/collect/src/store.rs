//! `replies.db`: the study, and every reply that was ever collected for it.

mod batches;
mod replies;

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use study::{Cell, Failure, Study};

pub(crate) use batches::Batch;
pub use replies::{History, Spending, StoredReply};

const FILE: &str = "replies.db";
/// "SGAP", so that another program's database is never taken for ours.
const APPLICATION_ID: i32 = 0x5347_4150;
/// A change to the schema, or to the JSON of [`Study`] or of the aggregates, raises this and adds a migration.
const FORMAT: i32 = 1;
/// Sending stops with this much disk left, which is room for the replies in flight.
const DISK_RESERVE: u64 = 16 << 20;

/// Why the store cannot be used. The message gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// It is missing, in use, damaged or from a later release.
    #[error("{0}")]
    Unusable(String),
    /// The disk is full or failing.
    #[error("{0}")]
    Disk(String),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Stopped(error.to_string())
    }
}

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A cell's source, condition, instrument and group, as the tables name them.
pub type CellName = [String; 4];

/// A results folder's database.
#[derive(Debug)]
pub struct Store {
    connection: Mutex<Connection>,
    folder: PathBuf,
    /// Held by whoever writes to the folder. The system frees it when the process dies.
    lock: Option<File>,
}

impl Store {
    /// Whether the folder has a store.
    pub fn exists(folder: &Path) -> bool {
        folder
            .join(FILE)
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    }

    /// Opens the folder's store to collect into, creating both if need be, and locks the folder.
    pub fn create(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(|cause| unwritable(folder, &cause))?;
        let store = Self::connect(folder, Some(lock(folder)?), OpenFlags::default())?;
        let is_new = store.check_format()?;
        store.with(|db| {
            // FULL, since a reply that is paid for must outlast a power cut too.
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST")?;
            if is_new {
                let schema = include_str!("store/schema.sql");
                db.execute_batch(&format!("BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"))?;
            }
            Ok(())
        })?;
        Ok(store)
    }

    /// Opens an existing store to read. `exclusive` locks the folder, for whoever writes beside it.
    pub fn open(folder: &Path, exclusive: bool) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(no_results(folder));
        }
        let lock = exclusive.then(|| lock(folder)).transpose()?;
        // Read-write where the file allows it, so that SQLite can recover from a crash.
        let store = Self::connect(
            folder,
            lock,
            OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE,
        )?;
        if store.check_format()? {
            Err(no_results(folder))
        } else {
            Ok(store)
        }
    }

    fn connect(folder: &Path, lock: Option<File>, flags: OpenFlags) -> Result<Self> {
        let connection =
            Connection::open_with_flags(folder.join(FILE), flags - OpenFlags::SQLITE_OPEN_URI);
        Ok(Self {
            connection: Mutex::new(connection.map_err(|cause| explain(folder, &cause))?),
            folder: folder.to_owned(),
            lock,
        })
    }

    /// Returns whether the database is still empty.
    fn check_format(&self) -> Result<bool> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let path = self.folder.join(FILE);
        match self.with(|db| db.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row)))? {
            (0, 0, 0) => Ok(true),
            (APPLICATION_ID, FORMAT, _) => Ok(false),
            (APPLICATION_ID, format, _) => Err(StoreError::Unusable(format!(
                "{} has format {format}, and this release reads format {FORMAT}; upgrade surveygap",
                path.display()
            ))),
            _ => Err(StoreError::Unusable(format!(
                "{} is another program's database; choose another folder",
                path.display()
            ))),
        }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(
            &mut self
                .connection
                .lock()
                .expect("no holder of the lock panics"),
        )
        .map_err(|cause| explain(&self.folder, &cause))
    }

    /// The cell under which replies that were asked this way are stored, if there is one.
    pub fn find_cell(&self, identity: &str, cell: &Cell) -> Result<Option<i64>> {
        self.with(|db| find_cell(db, identity, &cell.fingerprint()))
    }

    /// Makes this the folder's study. `cells` are its live cells, each with its source's name and its
    /// respondent's identity; their ids are returned. `aggregates` stand for its files, by source.
    /// Earlier studies' replies stay.
    pub fn set_study<T: Serialize>(
        &self,
        study: &Study,
        cells: &[(&str, String, Cell)],
        aggregates: &HashMap<String, T>,
    ) -> Result<Vec<i64>> {
        self.with(|db| {
            let db = db.transaction()?;
            db.execute("REPLACE INTO study VALUES (1, ?)", [to_json(study)])?;
            db.execute_batch("DELETE FROM study_cells; DELETE FROM aggregates")?;
            for (source, aggregates) in aggregates {
                db.execute(
                    "INSERT INTO aggregates VALUES (?, ?)",
                    [source, &to_json(aggregates)],
                )?;
            }
            let mut ids = Vec::new();
            for (source, identity, cell) in cells {
                let fingerprint = cell.fingerprint();
                db.prepare_cached(
                    "INSERT OR IGNORE INTO cells (identity, fingerprint) VALUES (?, ?)",
                )?
                .execute([identity, &fingerprint])?;
                let id = find_cell(&db, identity, &fingerprint)?
                    .ok_or(rusqlite::Error::QueryReturnedNoRows)?;
                db.prepare_cached("INSERT INTO study_cells VALUES (?, ?, ?, ?, ?)")?
                    .execute(params![
                        source,
                        cell.condition.name,
                        cell.instrument.id,
                        cell.group.name,
                        id
                    ])?;
                ids.push(id);
            }
            db.commit().map(|()| ids)
        })
    }

    /// The folder's study, and the id of each of its live cells.
    pub fn study(&self) -> Result<(Study, HashMap<CellName, i64>)> {
        let study = self.with(|db| {
            db.query_row("SELECT json FROM study", [], |row| from_json(row, 0))
                .optional()
        })?;
        let cell = |row: &Row| {
            Ok((
                [row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?],
                row.get(4)?,
            ))
        };
        let cells = self.with(|db| {
            db.prepare("SELECT * FROM study_cells")?
                .query_map([], cell)?
                .collect()
        })?;
        Ok((study.ok_or_else(|| no_results(&self.folder))?, cells))
    }

    /// What stands for the study's files, by source.
    pub fn aggregates<T: DeserializeOwned>(&self) -> Result<HashMap<String, T>> {
        self.with(|db| {
            db.prepare("SELECT source, json FROM aggregates")?
                .query_map([], |row| Ok((row.get(0)?, from_json(row, 1)?)))?
                .collect()
        })
    }

    /// The identity and the fingerprint under which a cell is stored.
    pub fn cell_key(&self, cell: i64) -> Result<(String, String)> {
        self.with(|db| {
            db.prepare_cached("SELECT identity, fingerprint FROM cells WHERE id = ?")?
                .query_row([cell], |row| row.try_into())
        })
    }

    /// Writes a store into another folder, without what earlier studies left here.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        self.with(|db| db.execute("VACUUM INTO ?", [folder.join(FILE).to_string_lossy()]))?;
        Self::open(folder, false)?.with(|db| db.execute_batch(include_str!("store/prune.sql")))
    }

    /// Fails when the disk is nearly full, while there is still room for what is in flight.
    pub(crate) fn check_space(&self) -> Result<()> {
        match fs4::available_space(&self.folder) {
            Ok(free) if free < DISK_RESERVE => Err(StoreError::Disk(format!(
                "the disk under {} is nearly full, so nothing more is sent. Free some space.",
                self.folder.display()
            ))),
            _ => Ok(()),
        }
    }
}

impl Drop for Store {
    /// Leaves one plain file, which opens from a copy or a read-only disk too.
    fn drop(&mut self) {
        let is_ours = matches!(self.check_format(), Ok(false));
        if self.lock.is_some() && is_ours {
            let _ = self.with(|db| {
                db.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            });
        }
    }
}

fn find_cell(db: &Connection, identity: &str, fingerprint: &str) -> rusqlite::Result<Option<i64>> {
    db.prepare_cached("SELECT id FROM cells WHERE identity = ? AND fingerprint = ?")?
        .query_row([identity, fingerprint], |row| row.get(0))
        .optional()
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(folder.join(".lock"))
        .map_err(|cause| unwritable(folder, &cause))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::Unusable(format!(
            "another surveygap is working in {}; wait for it, or choose another folder with --out",
            folder.display()
        ))),
        Err(TryLockError::Error(cause)) => Err(unwritable(folder, &cause)),
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|cause| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into())
    })
}

fn no_results(folder: &Path) -> StoreError {
    StoreError::Unusable(format!(
        "{} holds no results; give the folder that `surveygap run` wrote, with its {FILE}",
        folder.display()
    ))
}

fn unwritable(folder: &Path, cause: &std::io::Error) -> StoreError {
    StoreError::Unusable(format!(
        "cannot write to {}: {cause}. Choose another folder.",
        folder.display()
    ))
}

fn explain(folder: &Path, cause: &rusqlite::Error) -> StoreError {
    let path = folder.join(FILE);
    let path = path.display();
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => StoreError::Disk(format!(
            "cannot write {path} ({cause}), so nothing more is sent. Free some space on the disk."
        )),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            StoreError::Unusable(format!("another program holds {path}; close it"))
        }
        _ => StoreError::Unusable(format!(
            "cannot use {path}: {cause}. Restore it from a copy, or choose another folder."
        )),
    }
}
