//! `replies.db`: the study, and every reply that was ever collected for it.

mod batches;
mod format;
mod integrity;
mod journal;
mod replies;
mod studies;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
use study::Failure;

pub use batches::Batch;
use format::Format;
pub use journal::{Account, Bill, Mark};
pub use replies::{History, Spending, StoredReply};
pub use studies::{CellName, Proposal};

const FILE: &str = "replies.db";
/// FULL, since a reply that is paid for must outlast a power cut too. Pages of twice the usual size
/// halve the system calls that storing the bodies takes.
const WRITING: &str =
    "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST";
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

/// A results folder's database.
#[derive(Debug)]
pub struct Store {
    connection: Mutex<Connection>,
    folder: PathBuf,
    /// Held by whoever writes to the folder. The system frees it when the process dies.
    lock: Option<File>,
    /// A run's study, until it is adopted.
    proposal: Mutex<Option<Proposal>>,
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
        let format = store.checked_format()?;
        store.with(|db| db.execute_batch(WRITING))?;
        store.bring_up_to_date(format)?;
        Ok(store)
    }

    /// Opens an existing store to read. `exclusive` locks the folder, for whoever writes beside it.
    pub fn open(folder: &Path, exclusive: bool) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(no_results(folder));
        }
        let lock = exclusive.then(|| lock(folder)).transpose()?;
        // Read-write where the file allows it, so that SQLite can recover from a crash.
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
        let store = Self::connect(folder, lock, flags)?;
        let format = store.checked_format()?;
        match format {
            Format::Empty => return Err(no_results(folder)),
            // Reading changes nothing, so it is a temporary copy that is migrated.
            Format::Earlier(_) => store.with(switch_to_copy)?,
            _ => {}
        }
        store.bring_up_to_date(format)?;
        Ok(store)
    }

    /// A store that lives as long as this value, and whose requests have the same seeds each time.
    #[cfg(test)]
    pub(crate) fn in_memory(salt: i64) -> Self {
        let flags = OpenFlags::default() | OpenFlags::SQLITE_OPEN_MEMORY;
        let store = Self::connect(Path::new("."), None, flags).unwrap();
        store.bring_up_to_date(Format::Empty).unwrap();
        store
            .with(|db| db.execute("UPDATE folder SET salt = ?", [salt]))
            .unwrap();
        store
    }

    fn connect(folder: &Path, lock: Option<File>, flags: OpenFlags) -> Result<Self> {
        let flags = flags - OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(folder.join(FILE), flags);
        let store = Self {
            connection: Mutex::new(connection.map_err(|cause| explain(folder, &cause))?),
            folder: folder.to_owned(),
            lock,
            proposal: Mutex::default(),
        };
        store.with(|db| set_up(db))?;
        Ok(store)
    }

    /// Its format, if this release can use it and it is undamaged.
    fn checked_format(&self) -> Result<Format> {
        let path = self.folder.join(FILE);
        let path = path.display();
        let format = self.with(|db| format::of(db))?;
        match format {
            Format::Empty | Format::Earlier(_) | Format::Current => {}
            Format::Later(number) => {
                return Err(StoreError::Unusable(format!(
                    "{path} has format {number}, and this release reads up to format {}; upgrade surveygap",
                    format::CURRENT
                )));
            }
            Format::Impossible(number) => {
                return Err(damaged(&self.folder, &format!("it names format {number}")));
            }
            Format::Foreign => {
                return Err(StoreError::Unusable(format!(
                    "{path} is another program's database; choose another folder"
                )));
            }
        }
        self.refuse_if(integrity::structural_damage)?;
        if format == Format::Current {
            for table in integrity::VITAL_TABLES {
                self.refuse_if(|db| integrity::changed_row(db, table))?;
            }
        }
        Ok(format)
    }

    fn refuse_if(
        &self,
        find_damage: impl Fn(&Connection) -> rusqlite::Result<Option<String>>,
    ) -> Result<()> {
        match self.with(|db| find_damage(db))? {
            Some(damage) => Err(damaged(&self.folder, &damage)),
            None => Ok(()),
        }
    }

    fn bring_up_to_date(&self, format: Format) -> Result<()> {
        match format {
            Format::Empty => self.transact(format::create),
            Format::Earlier(number) => self.transact(|db| format::migrate(db, number)),
            _ => Ok(()),
        }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self
            .connection
            .lock()
            .expect("no holder of the lock panics");
        work(&mut connection).map_err(|cause| explain(&self.folder, &cause))
    }

    /// Does the work in one commit, or not at all.
    fn transact<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|db| {
            let transaction = db.transaction()?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    /// Writes a store into another folder, without what earlier studies left here.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        self.refuse_if(|db| integrity::changed_row(db, "bodies"))?;
        self.with(|db| db.execute("VACUUM INTO ?", [folder.join(FILE).to_string_lossy()]))?;
        let copy = Self::connect(folder, None, OpenFlags::default())?;
        copy.with(|db| db.execute_batch(include_str!("store/prune.sql")))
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
        let is_ours = matches!(self.with(|db| format::of(db)), Ok(Format::Current));
        if self.lock.is_some() && is_ours {
            let _ = self.with(|db| {
                db.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            });
        }
    }
}

fn set_up(db: &Connection) -> rusqlite::Result<()> {
    db.set_prepared_statement_cache_capacity(32);
    integrity::prepare(db)
}

fn switch_to_copy(db: &mut Connection) -> rusqlite::Result<()> {
    // An empty name gives a file that SQLite deletes when it is closed.
    let mut copy = Connection::open("")?;
    Backup::new(db, &mut copy)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
    set_up(&copy)?;
    *db = copy;
    Ok(())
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

fn damaged(folder: &Path, how: &str) -> StoreError {
    StoreError::Unusable(format!(
        "cannot use {}, because it is damaged: {how}. Restore it from a copy, or choose another folder.",
        folder.join(FILE).display()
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
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            StoreError::Unusable(format!(
                "cannot use {path}: {cause}. Check its permissions, or choose another folder."
            ))
        }
        _ => match cause {
            // Its own text would repeat the whole statement.
            rusqlite::Error::SqlInputError { msg, .. } => damaged(folder, msg),
            _ => damaged(folder, &cause.to_string()),
        },
    }
}
