//! Files that appear whole or not at all.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct PendingFile {
    path: PathBuf,
    temporary: tempfile::NamedTempFile,
}

impl PendingFile {
    /// Fails now if the file could not be written later.
    pub fn new(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let absolute = std::path::absolute(path)?;
        let folder = absolute.parent().filter(|folder| folder.is_dir());
        let folder =
            folder.with_context(|| format!("cannot write {}: its folder does not exist", path.display()))?;
        // The umask then applies, as to any other file.
        let temporary =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder);
        let temporary = temporary.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: absolute, temporary })
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        self.fill(|file| file.write_all(bytes))
    }

    pub fn copy(self, from: &Path) -> Result<()> {
        let mut source = fs::File::open(from).with_context(|| format!("cannot read {}", from.display()))?;
        self.fill(|file| std::io::copy(&mut source, file).map(drop))
    }

    fn fill(mut self, write: impl FnOnce(&mut fs::File) -> std::io::Result<()>) -> Result<()> {
        let write = || -> std::io::Result<()> {
            write(self.temporary.as_file_mut())?;
            self.temporary.as_file().sync_all()?;
            self.temporary.persist(&self.path)?;
            self.path.parent().map_or(Ok(()), |folder| fs::File::open(folder)?.sync_all())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
