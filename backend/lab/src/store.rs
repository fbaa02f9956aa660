//! The lab's folder and its database.

use crate::files::{LENSES, SEGMENTS};
use crate::kept::Kept;
use crate::publish::Choice;
use crate::server_lock::refuse_remote_server;
use anyhow::{Context, Result, bail, ensure};
use routescope_corpus::labels_as_text;
use routescope_shared::api::Labels;
use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, Params, Row, Transaction, TransactionBehavior};
use rustix::fs::Access;
use serde::{Serialize, de::DeserializeOwned};
use std::path::{Path, PathBuf};
use std::{fs, sync::Arc, time::Duration};

pub(crate) const DATABASE: &str = "lab.sqlite";
/// Of the database and the segment files together.
const FORMAT_VERSION: u32 = 1;
/// "RSCP", in SQLite's header.
const APPLICATION_ID: u32 = 0x5253_4350;
const BUSY_PATIENCE: Duration = Duration::from_secs(30);

/// One connection to a lab. Threads and processes each open their own.
pub struct Lab {
    folder: PathBuf,
    pub(crate) db: Connection,
    /// All that it can read, if it is restricted.
    pub(crate) choice: Option<Choice>,
    pub(crate) kept: Arc<Kept>,
}

impl Lab {
    /// Opens the lab in `folder`, or makes an empty one there.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::connect(folder).with_context(|| format!("cannot open the lab {}", folder.display()))
    }

    /// Writes nothing but SQLite's own side files, and those only where it can.
    pub fn open_read_only(folder: &Path) -> Result<Self> {
        ensure!(Self::exists(folder), "there is no lab in {}", folder.display());
        let connect = || {
            refuse_remote_server(folder)?;
            // A log needs side files. Where none can be made and none are there, nothing else is writing.
            let is_frozen = rustix::fs::access(folder, Access::WRITE_OK).is_err()
                && !folder.join("lab.sqlite-wal").exists();
            let path = folder
                .canonicalize()?
                .join(DATABASE)
                .to_string_lossy()
                .replace('%', "%25")
                .replace('?', "%3f");
            let uri = format!("file:{}?immutable={}", path.replace('#', "%23"), u8::from(is_frozen));
            let db = Connection::open_with_flags(
                uri,
                OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
            )?;
            let lab = Self::over(folder, db)?;
            ensure!(!lab.is_blank()?, "it is empty");
            Ok(lab)
        };
        connect().with_context(|| format!("cannot open the lab {}", folder.display()))
    }

    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).is_file()
    }

    fn over(folder: &Path, db: Connection) -> Result<Self> {
        db.busy_timeout(BUSY_PATIENCE)?;
        db.set_prepared_statement_cache_capacity(64);
        Ok(Self { folder: folder.into(), db, choice: None, kept: Arc::default() })
    }

    fn connect(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        refuse_remote_server(folder)?;
        let lab = Self::over(folder, Connection::open(folder.join(DATABASE))?)?;
        if lab.is_blank()? {
            // SQLite does not wait for others when it changes the journal mode, so makers take turns.
            let turn = fs::File::open(folder)?;
            turn.lock()?;
            if lab.is_blank()? {
                lab.create()?;
            }
        }
        lab.db.pragma_update(None, "foreign_keys", true)?;
        // Deleted text is overwritten, and not just marked free.
        lab.db.pragma_update(None, "secure_delete", true)?;
        // A statement that sets off a trigger keeps a journal, which would go to a file for every row.
        lab.db.pragma_update(None, "temp_store", "memory")?;
        Ok(lab)
    }

    /// Whether the database is new. Fails if it is anything but a lab that this release reads.
    fn is_blank(&self) -> Result<bool> {
        let (application, version, tables): (u32, u32, u32) = self.db.query_row(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| row.try_into(),
        )?;
        match (application, tables) {
            (0, 0) => return Ok(true),
            (APPLICATION_ID, _) => {}
            _ => bail!("its lab.sqlite belongs to another program"),
        }
        ensure!(
            version == FORMAT_VERSION,
            "it has format version {version}, and this release reads version {FORMAT_VERSION}"
        );
        Ok(false)
    }

    fn create(&self) -> Result<()> {
        fs::create_dir_all(self.segment_path(""))?;
        fs::create_dir_all(self.lens_path(""))?;
        self.db.pragma_update(None, "journal_mode", "wal")?;
        let transaction = self.db.unchecked_transaction()?;
        self.db.execute_batch(include_str!("schema.sql"))?;
        self.db.pragma_update(None, "application_id", APPLICATION_ID)?;
        self.db.pragma_update(None, "user_version", FORMAT_VERSION)?;
        Ok(transaction.commit()?)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn segment_path(&self, file: &str) -> PathBuf {
        self.folder.join(SEGMENTS).join(file)
    }

    pub(crate) fn lens_path(&self, file: &str) -> PathBuf {
        self.folder.join(LENSES).join(file)
    }

    /// Grows with every transaction, so that pages know when to read again.
    pub fn revision(&self) -> Result<u64> {
        Ok(self.db.prepare_cached("SELECT number FROM revision")?.query_row([], |row| row.get(0))?)
    }

    /// Takes the write lock at once, so that what the transaction reads stays true.
    pub(crate) fn begin(&self) -> Result<Transaction<'_>> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        self.db.execute("UPDATE revision SET number = number + 1", [])?;
        Ok(transaction)
    }

    pub(crate) fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }
}

/// Whether that is why a file or the database could not be written.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    use rusqlite::ffi::{SQLITE_FULL, SQLITE_IOERR_SHMSIZE};
    use std::io::{Error, ErrorKind};
    error.chain().any(|cause| {
        match (cause.downcast_ref::<Error>(), cause.downcast_ref::<rusqlite::ffi::Error>()) {
            (Some(own), _) => [ErrorKind::StorageFull, ErrorKind::QuotaExceeded].contains(&own.kind()),
            (_, own) => {
                own.is_some_and(|own| [SQLITE_FULL, SQLITE_IOERR_SHMSIZE].contains(&own.extended_code.get()))
            }
        }
    })
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have text keys")
}

pub(crate) fn json_column<T: DeserializeOwned>(row: &Row, index: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

pub(crate) fn labels_column(row: &Row, index: usize) -> rusqlite::Result<Labels> {
    Ok(labels_as_text(&json_column(row, index)?))
}

pub(crate) fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes.as_ref()))
}

/// Checks and trims the name of a corpus, a group or a label.
pub(crate) fn checked_name(name: &str) -> Result<&str> {
    const MAX_CHARACTERS: usize = 100;
    let name = name.trim();
    let fits = (1..=MAX_CHARACTERS).contains(&name.chars().count()) && !name.contains(char::is_control);
    ensure!(fits, "a name needs 1 to {MAX_CHARACTERS} characters on one line");
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_lab_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        Lab::open(folder.path()).unwrap().db.pragma_update(None, "user_version", 2).unwrap();
        let before = fs::read(folder.path().join("lab.sqlite")).unwrap();
        let error = Lab::open(folder.path()).err().unwrap();
        assert!(format!("{error:#}").ends_with("it has format version 2, and this release reads version 1"));
        assert_eq!(fs::read(folder.path().join("lab.sqlite")).unwrap(), before);
    }

    #[test]
    fn many_can_make_one_lab_at_once() {
        for _ in 0..10 {
            let folder = tempfile::tempdir().unwrap();
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| {
                        assert!(Lab::open(folder.path()).unwrap().corpora(None).unwrap().is_empty())
                    });
                }
            });
        }
    }
}
