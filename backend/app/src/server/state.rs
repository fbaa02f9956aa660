//! What all requests share, and their connections to the lab.

use crate::worker::WorkerHandle;
use anyhow::Result;
use routescope_lab::Lab;
use routescope_lab::kept::{Kept, locked};
use routescope_lab::publish::Audience;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub struct State {
    /// Absolute.
    pub lab_folder: PathBuf,
    /// The model that the worker runs, and the one that is shown unless a request names another.
    pub model_name: String,
    pub browsed: String,
    pub mode: Mode,
    kept: Arc<Kept>,
    /// Connections that no request is using.
    free: Mutex<Vec<Lab>>,
}

pub enum Mode {
    Working(WorkerHandle),
    ReadOnly,
    Public,
}

impl State {
    pub fn new(lab_folder: &Path, [model_name, browsed]: [String; 2], mode: Mode) -> Result<Self> {
        Ok(Self {
            lab_folder: lab_folder.canonicalize()?,
            model_name,
            browsed,
            mode,
            kept: Arc::default(),
            free: Mutex::default(),
        })
    }

    pub fn worker(&self) -> Option<&WorkerHandle> {
        if let Mode::Working(worker) = &self.mode { Some(worker) } else { None }
    }

    pub fn with_lab<T>(&self, work: impl FnOnce(&Lab) -> Result<T>) -> Result<T> {
        let (free, is_public) = (locked(&self.free).pop(), matches!(self.mode, Mode::Public));
        let lab = match (free, &self.mode) {
            (Some(lab), _) if !is_public || lab.resume()? => lab,
            (_, Mode::Working(_)) => Lab::open(&self.lab_folder)?,
            (_, Mode::ReadOnly) => Lab::open_read_only(&self.lab_folder)?,
            (_, Mode::Public) => Lab::open_for(&self.lab_folder, Audience::Public)?,
        }
        .sharing(&self.kept);
        let outcome = work(&lab);
        if is_public {
            lab.suspend()?;
        }
        locked(&self.free).push(lab);
        outcome
    }
}
