//! A copy of a lab as it was at one moment.

use crate::files::{LENSES, SEGMENTS, copy};
use crate::store::{DATABASE, Lab};
use anyhow::{Context, Result, bail, ensure};
use routescope_engine::Report;
use routescope_shared::job::{Phase, Progress};
use std::{fs, path::Path};

impl Lab {
    /// To a folder that is new or empty, which is itself a lab once it appears. Others can go on working. Returns its bytes.
    pub fn back_up(&self, folder: &Path, report: Report) -> Result<u64> {
        let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_free, "{} is not empty; name a new folder", folder.display());
        let parent = std::path::absolute(folder)?.parent().context("that names no folder")?.to_owned();
        fs::create_dir_all(&parent)?;
        let staging = tempfile::Builder::new().prefix(".routescope-backup-").tempdir_in(&parent)?;
        [SEGMENTS, LENSES].iter().try_for_each(|kind| fs::create_dir(staging.path().join(kind)))?;
        let bytes = loop {
            if let Some(bytes) = self.copy_into(staging.path(), report)? {
                break bytes;
            }
        };
        fs::set_permissions(staging.path(), self.folder().metadata()?.permissions())?;
        fs::rename(staging.path(), folder).with_context(|| format!("cannot write {}", folder.display()))?;
        fs::File::open(parent)?.sync_all()?;
        Ok(bytes)
    }

    /// Files never change, so the database's moment is the lab's. `None` if one that it named has been deleted since.
    fn copy_into(&self, folder: &Path, report: Report) -> Result<Option<u64>> {
        let database = folder.join(DATABASE);
        _ = fs::remove_file(&database);
        self.db
            .execute("VACUUM INTO ?", [database.to_str().context("that path is not UTF-8")?])
            .context("cannot copy the database")?;
        let copied = Lab::open(folder)?;
        copied.db.pragma_update(None, "journal_mode", "wal")?;
        if let Some(fault) = copied.database_faults().pop() {
            bail!("the lab's database is damaged: {fault}");
        }
        let named = copied.named_files()?;
        drop(copied);
        fs::File::open(&database)?.sync_all()?;
        let size = |file: &String| self.folder().join(file).metadata().map_or(0, |own| own.len());
        let (total, mut done) = (named.iter().map(size).sum(), 0);
        for file in &named {
            report(Progress { phase: Phase::Copying, done, total })?;
            let (from, to) = (self.folder().join(file), folder.join(file));
            match if to.exists() { Ok(()) } else { copy(&from, &to) } {
                Err(_) if !self.named_files()?.contains(file) => return Ok(None),
                outcome => outcome?,
            }
            done += size(file);
        }
        Ok(Some(done + database.metadata()?.len()))
    }
}
