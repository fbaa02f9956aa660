//! The folder that a site goes to. The new one is made beside it, and the two change places in one step.

use super::{Files, Form};
use crate::store::Lab;
use anyhow::{Context, Result, bail, ensure};
use routescope_shared::claim::ClaimId;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const MARKER: &str = "routescope.json";
/// Whatever else is at the top of a site, such as `.git` or `CNAME`, is its owner's and is kept.
const OURS: [&str; 7] = ["index.html", "app.css", "app.js", "site.js", "data", "files", MARKER];

#[derive(Serialize, Deserialize)]
struct Marker {
    made_by: String,
    /// Each retracted claim's wording.
    retractions: BTreeMap<ClaimId, String>,
}

impl Marker {
    fn new(lab: &Lab, form: Form) -> Result<Self> {
        let (made_by, claims) = match form {
            Form::Hosted => ("routescope publish", lab.stored_claims()?),
            Form::Offline => ("routescope deck export", Vec::new()),
        };
        let retracted = claims.into_iter().filter(|(_, claim)| claim.is_retracted());
        Ok(Self {
            made_by: made_by.into(),
            retractions: retracted.map(|(id, claim)| (id, claim.now().statement.clone())).collect(),
        })
    }

    /// Refuses to replace a folder that the same command did not make, or to drop one of its retractions.
    fn check_earlier(&self, folder: &Path, shown: &impl Display) -> Result<()> {
        let earlier =
            fs::read(folder.join(MARKER)).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let Some(earlier) = earlier.filter(|own| own.made_by == self.made_by) else {
            bail!("{shown} is not empty and `{}` did not make it; name a new folder", self.made_by)
        };
        for (id, statement) in &earlier.retractions {
            ensure!(
                self.retractions.get(id) == Some(statement),
                "the site in {shown} has the retraction of claim {id}, and this lab does not; publish from the \
                 lab that has it"
            );
        }
        Ok(())
    }
}

pub struct Destination {
    path: PathBuf,
    staging: PathBuf,
    marker: Marker,
    pub files: Files,
    /// On the parent, so that two runs take turns.
    _lock: File,
}

impl Destination {
    /// Refuses a folder that holds anything but an earlier output of the same form. `lab` is restricted.
    pub fn new(lab: &Lab, path: &Path, form: Form) -> Result<Self> {
        let (shown, path) = (path.display(), resolved(path)?);
        let (parent, name) =
            path.parent().zip(path.file_name()).context("the root folder cannot be replaced")?;
        ensure!(
            !lab.folder().canonicalize()?.starts_with(&path),
            "that folder holds the lab, which would go out with the site"
        );
        let lock = File::open(parent)?;
        lock.lock()?;

        let staging = parent.join(format!(".{}.routescope-new", name.display()));
        let marker = Marker::new(lab, form)?;
        // An earlier run was killed in the middle of an exchange that took two steps.
        let aside = aside(&staging);
        if aside.exists() && !path.exists() {
            fs::rename(&aside, &path)?;
        }
        if path.exists()
            && path.read_dir().with_context(|| format!("cannot write to {shown}"))?.next().is_some()
        {
            marker.check_earlier(&path, &shown)?;
        }
        [&staging, &aside].into_iter().try_for_each(|left| retire(left, &path))?;
        fs::create_dir(&staging).with_context(|| format!("cannot write beside {shown}"))?;
        Ok(Self { files: Files::new(&staging, form), path, staging, marker, _lock: lock })
    }

    pub fn replace(&self) -> Result<()> {
        let Self { path, staging, .. } = self;
        self.files.plain(MARKER, &serde_json::to_vec_pretty(&self.marker)?)?;
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(staging)?)?;
        let exchange = || match renameat_with(CWD, staging, CWD, path, RenameFlags::EXCHANGE) {
            Ok(()) => retire(staging, path),
            Err(_) if !path.exists() => Ok(fs::rename(staging, path)?),
            // Network file systems have no exchange.
            Err(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) => {
                fs::rename(path, aside(staging))?;
                fs::rename(staging, path)?;
                retire(&aside(staging), path)
            }
            Err(error) => Err(error.into()),
        };
        exchange().with_context(|| format!("cannot replace {}", path.display()))
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        _ = retire(&self.staging, &self.path);
    }
}

/// Absolute and without links. It need not exist, and its parent is made.
fn resolved(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let parent = absolute.parent().context("the root folder cannot be replaced")?;
    fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
    match path.canonicalize() {
        Ok(existing) => Ok(existing),
        Err(_) => Ok(parent.canonicalize()?.join(path.file_name().context("that names no folder")?)),
    }
}

/// Where the old site waits during an exchange in two steps.
fn aside(staging: &Path) -> PathBuf {
    staging.with_extension("routescope-old")
}

/// Removes a site that is old or unfinished, and hands its owner's files on to the one that stays.
fn retire(old: &Path, site: &Path) -> Result<()> {
    if !old.exists() {
        return Ok(());
    }
    for entry in old.read_dir()? {
        let name = entry?.file_name();
        if !OURS.iter().any(|own| name == *own) {
            ensure!(
                !site.join(&name).exists(),
                "{} is in both {} and {}",
                name.display(),
                old.display(),
                site.display()
            );
            fs::rename(old.join(&name), site.join(&name))?;
        }
    }
    Ok(fs::remove_dir_all(old)?)
}
