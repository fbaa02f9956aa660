//! Long work, as pages start and follow it.

use crate::api::CorpusId;
use crate::experiment::{Experiment, Study};
use crate::lens::Readout;
use crate::specimens::{CatalogId, Work};
use crate::variant::Variant;
use serde::{Deserialize, Serialize};

pub type JobId = i64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub task: Task,
    pub title: String,
    pub state: JobState,
    pub progress: Progress,
    /// The outcome, or the reason for a failure.
    pub message: String,
    /// The texts that it streams.
    pub output: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    CapturePassage(Variant),
    Read(Variant, Readout),
    CaptureCorpus(CorpusId),
    /// Captures the starter corpora and computes their groups.
    Starter,
    /// Downloads the books of the study recipe into the corpus of this name.
    BuildCorpus(String),
    Experiment(Box<Experiment>),
    Study(Study),
    /// Makes a catalog of the served model if it is dense, and else of a small one, and fills it a little.
    StartCatalog,
    Specimens(CatalogId, Work),
}

impl Task {
    /// A task goes ahead of a running one of lower priority, between two of its layers.
    pub fn priority(&self) -> u8 {
        match self {
            Self::CapturePassage(_) | Self::Specimens(_, Work::Play(..)) => 4,
            Self::Read(..) | Self::Specimens(_, Work::Examine(_) | Work::Scan(_)) => 3,
            Self::Specimens(_, Work::Pick(_)) => 2,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

impl JobState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Waiting,
    Downloading,
    Hashing,
    Loading,
    Capturing,
    Reading,
    Fetching,
    Ablating,
    Probing,
    Calibrating,
    Scanning,
    Generating,
    Listening,
    Importing,
    Relating,
    WritingPassages,
    WritingSpecimens,
    Checking,
    Copying,
}

impl Phase {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "Waiting",
            Self::Downloading => "Downloading the model",
            Self::Hashing => "Hashing the model's files",
            Self::Loading => "Loading the model",
            Self::Capturing => "Capturing",
            Self::Reading => "Reading the layers",
            Self::Fetching => "Fetching books",
            Self::Ablating => "Running the arms",
            Self::Probing => "Running the lens",
            Self::Calibrating => "Choosing the dose",
            Self::Scanning => "Scanning",
            Self::Generating => "Generating",
            Self::Listening => "Reading the lab's passages",
            Self::Importing => "Importing",
            Self::Relating => "Finding neighbours",
            Self::WritingPassages => "Writing passages",
            Self::WritingSpecimens => "Writing specimens",
            Self::Checking => "Checking",
            Self::Copying => "Copying",
        }
    }

    /// What its progress counts.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Downloading | Self::Hashing | Self::Importing | Self::Checking | Self::Copying => "byte",
            Self::Waiting | Self::Loading | Self::Reading => "layer",
            Self::Capturing | Self::Ablating | Self::Probing | Self::Generating | Self::Listening => "token",
            Self::Calibrating | Self::Scanning | Self::WritingSpecimens => "specimen",
            Self::Relating => "pair",
            Self::WritingPassages => "passage",
            Self::Fetching => "book",
        }
    }
}
