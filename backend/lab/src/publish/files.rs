//! Writes a site's files into a folder, from any number of threads.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use routescope_shared::{site, wire};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io::Write};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// For a static host, which may not compress anything.
    Hosted,
    /// For a page that is opened from a disk, and may load scripts but fetch nothing.
    Offline,
}

pub struct Files {
    folder: PathBuf,
    pub form: Form,
    written: Mutex<Written>,
}

#[derive(Clone, Default)]
pub struct Written {
    pub names: BTreeSet<String>,
    pub bytes: u64,
    /// Of every name and its contents, in any order.
    pub edition: u64,
    listed: BTreeSet<u64>,
}

impl Files {
    pub fn new(folder: &Path, form: Form) -> Self {
        Self { folder: folder.into(), form, written: Mutex::default() }
    }

    pub fn written(&self) -> Written {
        self.with_written(|written| written.clone())
    }

    /// `name` is relative, with forward slashes. A name that comes again has the same contents.
    pub fn plain(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (path, hash) = (self.folder.join(name), xxh3_64_with_seed(bytes, xxh3_64(name.as_bytes())));
        if !self.with_written(|written| written.names.insert(name.into())) {
            return Ok(());
        }
        self.with_written(|own| {
            (own.bytes, own.edition) = (own.bytes + bytes.len() as u64, own.edition ^ hash)
        });
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.folder)).and_then(|()| fs::write(&path, bytes))
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gzipped bytes, as `static/site.js` loads them. Not `.gz`, which some hosts would unpack on the way.
    pub fn packed(&self, name: &str, gzipped: &[u8]) -> Result<()> {
        match self.form {
            Form::Hosted => self.plain(&format!("data/{name}.bin"), gzipped),
            Form::Offline => {
                let script =
                    format!("document.currentScript.packed = \"{}\";\n", BASE64_STANDARD.encode(gzipped));
                self.plain(&format!("data/{name}.js"), script.as_bytes())
            }
        }
    }

    /// What the API would say, in a file that the site's contents list.
    pub(super) fn answer(&self, model: &str, path: &str, message: &impl Serialize) -> Result<()> {
        self.with_written(|written| written.listed.insert(site::key(model, path)));
        self.unlisted(model, path, message)
    }

    pub(super) fn unlisted(&self, model: &str, path: &str, message: &impl Serialize) -> Result<()> {
        // Most of a site is numbers, on which more effort gains little.
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
        packer.write_all(&wire::encode(message))?;
        self.packed(&site::file_name(site::key(model, path)), &packer.finish()?)
    }

    pub(super) fn listed(&self) -> Vec<u64> {
        self.with_written(|written| written.listed.iter().copied().collect())
    }

    /// Everything that was written, inside a folder of this name.
    pub fn zipped(&self, name: &str) -> Result<Vec<u8>> {
        let read = |file: String| Ok((format!("{name}/{file}"), fs::read(self.folder.join(&file))?));
        crate::export::zipped(&self.written().names.into_iter().map(read).collect::<Result<Vec<_>>>()?)
    }

    fn with_written<T>(&self, change: impl FnOnce(&mut Written) -> T) -> T {
        change(&mut self.written.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
