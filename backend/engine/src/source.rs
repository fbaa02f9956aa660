//! Where a model's files are: a folder or the hub.

use crate::config::Config;
use crate::hub::Hub;
use crate::{Report, revision};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The name under which a lab knows a model: a folder's absolute path, or the hub id as given.
pub fn canonical_name(name: &str) -> String {
    let folder = Path::new(name).canonicalize().ok().filter(|path| path.is_dir());
    folder.map_or_else(|| name.into(), |path| path.to_string_lossy().into())
}

/// A folder wins over a hub id that is spelled the same.
pub fn is_hub_id(name: &str) -> bool {
    !Path::new(name).is_dir() && crate::hub::parse_name(name).is_some()
}

pub struct Source {
    name: String,
    /// `None` for a folder.
    hub: Option<Hub>,
    /// Every file handed out so far.
    used: Vec<PathBuf>,
}

impl Source {
    pub fn new(name: &str) -> Result<Self> {
        let hub = if Path::new(name).is_dir() { None } else { Some(Hub::new(name)?) };
        Ok(Self { name: name.into(), hub, used: Vec::new() })
    }

    pub fn config(&mut self, report: Report) -> Result<Config> {
        Config::read(&self.first_of(&["config.json"], report)?)
    }

    /// The local path of the first of these files that the model has.
    pub fn first_of(&mut self, files: &[&str], report: Report) -> Result<PathBuf> {
        let path = match &mut self.hub {
            Some(hub) => hub.first_of(files, report)?,
            None => files.iter().find_map(|file| in_folder(&self.name, file)),
        };
        // The hub answers alike for a missing model, revision and file.
        let doubt = if self.hub.is_some() && self.used.is_empty() { "does not exist, or " } else { "" };
        let path =
            path.with_context(|| format!("the model {} {doubt}has no {}", self.name, files.join(" or ")))?;
        self.used.push(path.clone());
        Ok(path)
    }

    /// The local path of each of these files that the model has.
    pub fn any_of<const N: usize>(&self, files: [&str; N], report: Report) -> Result<[Option<PathBuf>; N]> {
        match &self.hub {
            Some(hub) => hub.any_of(files, report),
            None => Ok(files.map(|file| in_folder(&self.name, file))),
        }
    }

    /// A file that needs no download.
    pub fn present(&self, file: &str) -> Option<PathBuf> {
        self.hub.as_ref().map_or_else(|| in_folder(&self.name, file), |hub| hub.cached(file))
    }

    /// `None` for a folder, or if the system does not say.
    pub fn free_cache_bytes(&self) -> Option<usize> {
        let disk =
            self.hub.as_ref()?.cache.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
        Some((disk.f_bavail * disk.f_frsize) as usize)
    }

    /// For files that are read later, if at all. A hub's commit covers them already.
    pub fn count_in_revision(&mut self, files: &[&str]) {
        if self.hub.is_none() {
            self.used.extend(files.iter().filter_map(|file| in_folder(&self.name, file)));
        }
    }

    /// A name that keeps meaning these files.
    pub fn pinned_name(&self) -> String {
        self.hub.as_ref().map_or_else(|| canonical_name(&self.name), Hub::pinned_name)
    }

    /// The hub's commit, or a hash of every byte used from the folder.
    pub fn revision(&self, report: Report) -> Result<String> {
        self.hub
            .as_ref()
            .map_or_else(|| revision::of_files(&self.used, report), |hub| Ok(hub.revision.clone()))
    }
}

fn in_folder(folder: &str, file: &str) -> Option<PathBuf> {
    Some(Path::new(folder).join(file)).filter(|path| path.is_file())
}
