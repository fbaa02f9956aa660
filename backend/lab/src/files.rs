//! The lab's tensor files. Each is named by the hash of its contents, so the name is also its checksum.

use crate::PendingFile;
use crate::store::{Lab, hash};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::{fs, io};
use xxhash_rust::xxh3::Xxh3;

pub(crate) const SEGMENTS: &str = "segments";
pub(crate) const LENSES: &str = "lenses";

impl Lab {
    /// Returns its name in that folder. It is whole on disk before the database can name it.
    pub(crate) fn store_file(&self, folder: &str, ending: &str, bytes: &[u8]) -> Result<String> {
        let name = format!("{}.{ending}", hash(bytes));
        PendingFile::new(&self.folder().join(folder).join(&name))?.write(bytes)?;
        Ok(name)
    }

    /// Those that the database names, from the lab's folder.
    pub(crate) fn named_files(&self) -> Result<BTreeSet<String>> {
        let sql = format!(
            "SELECT '{SEGMENTS}/' || file FROM segments UNION SELECT '{LENSES}/' || file FROM readouts
             UNION SELECT '{LENSES}/' || file FROM lenses"
        );
        Ok(self.select(&sql, [], |row| row.get(0))?.into_iter().collect())
    }
}

/// Reads the whole file.
pub(crate) fn verify(path: &Path) -> Result<()> {
    let read = || -> io::Result<String> {
        let (mut file, mut hasher) = (BufReader::with_capacity(1 << 18, fs::File::open(path)?), Xxh3::new());
        while let block @ [_, ..] = file.fill_buf()? {
            let length = block.len();
            hasher.update(block);
            file.consume(length);
        }
        Ok(format!("{:032x}", hasher.digest128()))
    };
    let found = read().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(path.file_stem() == Some(found.as_ref()), damaged(path));
    Ok(())
}

pub(crate) fn damaged(path: &Path) -> String {
    format!("{} is damaged; `routescope check --repair` sets it aside", path.display())
}

/// Into a lab, whole or not at all.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    PendingFile::new(to)?.copy(from)?;
    verify(to).or_else(|error| {
        fs::remove_file(to)?;
        verify(from).and(Err(error))
    })
}
