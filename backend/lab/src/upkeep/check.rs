//! Reads all that a lab holds.

use crate::files::{LENSES, SEGMENTS, verify};
use crate::store::Lab;
use anyhow::Result;
use rayon::prelude::*;
use routescope_engine::Report;
use routescope_shared::job::{Phase, Progress};
use serde::Serialize;
use std::{fs, time::Duration};

/// A file that is younger may be about to be named by a job that is running.
const STRAY_AGE: Duration = Duration::from_secs(3600);
/// Files that are read at once.
const BATCH: usize = 32;

#[derive(Default, Serialize)]
pub struct Checked {
    pub files: u64,
    pub bytes: u64,
    /// Paths from the lab's folder: of files that are missing or differ from what was written,
    pub damaged: Vec<String>,
    /// and of those that a stopped run left, and nothing uses.
    pub strays: Vec<String>,
    /// In the database, as clauses.
    pub faults: Vec<String>,
}

impl Lab {
    pub fn check(&self, report: Report) -> Result<Checked> {
        let mut checked = Checked { faults: self.database_faults(), ..Checked::default() };
        let (folder, Ok(named)) = (self.folder(), self.named_files()) else { return Ok(checked) };
        let size = |file: &String| folder.join(file).metadata().map_or(0, |own| own.len());
        let total = named.iter().map(size).sum();
        for batch in Vec::from_iter(&named).chunks(BATCH) {
            report(Progress { phase: Phase::Checking, done: checked.bytes, total })?;
            checked.damaged.par_extend(
                batch.par_iter().filter(|file| verify(&folder.join(file)).is_err()).map(|&own| own.clone()),
            );
            checked.bytes += batch.iter().copied().map(size).sum::<u64>();
        }
        // Others may have deleted and added meanwhile.
        let named = self.named_files()?;
        checked.files = named.len() as u64;
        checked.damaged.retain(|file| named.contains(file));
        for kind in [SEGMENTS, LENSES] {
            for entry in folder.join(kind).read_dir().into_iter().flatten().flatten() {
                let file = format!("{kind}/{}", entry.file_name().display());
                let age =
                    entry.metadata().and_then(|own| own.modified()).ok().and_then(|time| time.elapsed().ok());
                checked.strays.extend((!named.contains(&file) && age > Some(STRAY_AGE)).then_some(file));
            }
        }
        Ok(checked)
    }

    /// Forgets the damaged files, so that running or importing again makes them anew. They and the strays move to `damaged/`.
    pub fn repair(&self, checked: &Checked) -> Result<()> {
        let transaction = self.begin()?;
        let captures = "FROM captures WHERE segment IN (SELECT id FROM segments WHERE file = ?1)";
        for (_, file) in checked.damaged.iter().filter_map(|own| own.split_once('/')) {
            for sql in [
                &format!("DELETE FROM readouts WHERE file = ?1 OR capture IN (SELECT key {captures})"),
                &format!("DELETE {captures}"),
                "DELETE FROM segments WHERE file = ?1",
                "DELETE FROM lenses WHERE file = ?1",
            ] {
                self.db.execute(sql, [file])?;
            }
        }
        transaction.commit()?;
        let paths =
            checked.damaged.iter().chain(&checked.strays).map(|file| (self.folder().join(file), file));
        for (path, file) in paths.filter(|own| own.0.exists()) {
            fs::create_dir_all(self.folder().join("damaged"))?;
            fs::rename(path, self.folder().join("damaged").join(file.replace('/', "-")))?;
        }
        Ok(())
    }

    pub(super) fn database_faults(&self) -> Vec<String> {
        let of_sqlite = "SELECT integrity_check FROM pragma_integrity_check(5) WHERE integrity_check != 'ok'
             UNION SELECT 'a row of ' || \"table\" || ' has lost its row of ' || parent FROM pragma_foreign_key_check";
        let read_records = || {
            self.reports()?.iter().try_for_each(|own| self.report(own.id).map(drop))?;
            self.catalogs()?.iter().try_for_each(|own| self.catalog(own.0).map(drop))?;
            self.decks()?.iter().try_for_each(|own| self.deck(own.0).map(drop))?;
            self.claims().and(self.story()).map(|_| Vec::new())
        };
        let faults = self
            .select(of_sqlite, [], |row| row.get(0))
            .and_then(|own| if own.is_empty() { read_records() } else { Ok(own) });
        faults.unwrap_or_else(|error| vec![error.to_string()])
    }
}
