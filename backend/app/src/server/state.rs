//! What all requests share, and their connections to the lab.

use crate::worker::WorkerHandle;
use anyhow::Result;
use routescope_lab::Lab;
use routescope_lab::publish::Audience;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub struct State {
    /// Absolute.
    pub lab_folder: PathBuf,
    /// The model that the worker runs, and the one that is shown unless a request names another.
    pub model_name: String,
    pub browsed: String,
    pub mode: Mode,
}

pub enum Mode {
    Working(WorkerHandle),
    ReadOnly,
    /// With restricted connections that are free. Making one reads every public report.
    Public(Mutex<Vec<Lab>>),
}

impl State {
    pub fn worker(&self) -> Option<&WorkerHandle> {
        if let Mode::Working(worker) = &self.mode { Some(worker) } else { None }
    }

    pub fn with_lab<T>(&self, work: impl FnOnce(&Lab) -> Result<T>) -> Result<T> {
        let free = match &self.mode {
            Mode::Working(_) => return work(&Lab::open(&self.lab_folder)?),
            Mode::ReadOnly => return work(&Lab::open_read_only(&self.lab_folder)?),
            Mode::Public(free) => || free.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let kept = free().pop();
        let lab = match kept {
            Some(lab) if lab.resume()? => lab,
            _ => Lab::open_for(&self.lab_folder, Audience::Public)?,
        };
        let outcome = work(&lab);
        lab.suspend()?;
        free().push(lab);
        outcome
    }
}
