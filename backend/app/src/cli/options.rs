//! The options that every command takes.

use super::metered;
use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use routescope_engine::{BeginningOfText, DeviceChoice, Model, Precision, Settings, canonical_name};
use routescope_lab::{Lab, reopen};
use routescope_shared::api::Manifest;
use serde_json::Value;
use std::{io::Write, path::PathBuf};

const DEFAULT_MODEL: &str = "ibm-granite/granite-3.1-1b-a400m-instruct";

/// A command's result, for people and for scripts.
pub type Output = (String, Value);

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// The lab's folder
    #[arg(long, global = true, value_name = "DIR", env = "ROUTESCOPE_LAB", default_value = "lab")]
    pub lab: PathBuf,
    /// A hub id, with an optional @revision, or a folder [default: Granite 3.1 1B-A400M; for
    /// `serve` and `group`, the model that the lab last used; for `specimens`, the newest catalog's, or
    /// SmolLM2-135M-Instruct]
    #[arg(long, global = true, value_name = "HUB_ID|DIR")]
    pub model: Option<String>,
    #[arg(long, global = true, default_value = "auto")]
    device: DeviceOption,
    /// [default: fast]
    #[arg(long, global = true)]
    precision: Option<PrecisionOption>,
    /// The most memory for a model, such as 8GB; on a GPU, of its own memory. A larger model streams its
    /// layers from disk, with the same results [default: nine tenths of what is free]
    #[arg(long, global = true, value_name = "SIZE", env = "ROUTESCOPE_MEMORY")]
    memory: Option<ByteSize>,
    /// Whether passages start with the beginning-of-text token
    #[arg(long, global = true, default_value = "tokenizer")]
    bos: BosOption,
    /// Print the result as JSON on the last line of standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum DeviceOption {
    /// A GPU if this build has CUDA and one is present
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PrecisionOption {
    /// 16-bit operands in the large matrix products
    Fast,
    /// f32 throughout
    Exact,
}

#[derive(Clone, Copy, ValueEnum)]
enum BosOption {
    /// If the model's tokenizer.json adds one
    Tokenizer,
    Always,
    Never,
}

impl Options {
    pub fn settings(&self) -> Result<Settings> {
        let device = match self.device {
            DeviceOption::Auto => DeviceChoice::Auto,
            DeviceOption::Cpu => DeviceChoice::Cpu,
            DeviceOption::Cuda => DeviceChoice::Cuda,
        };
        let precision = match self.precision.unwrap_or(PrecisionOption::Fast) {
            PrecisionOption::Fast => Precision::Fast,
            PrecisionOption::Exact => Precision::Exact,
        };
        let beginning_of_text = match self.bos {
            BosOption::Tokenizer => BeginningOfText::Tokenizer,
            BosOption::Always => BeginningOfText::Always,
            BosOption::Never => BeginningOfText::Never,
        };
        let memory_bytes = self.memory.map(|size| size.0 as usize);
        Ok(Settings { backend: device.backend()?, precision, beginning_of_text, memory_bytes })
    }

    pub fn on_cpu(&self) -> Self {
        Self { device: DeviceOption::Cpu, memory: None, ..self.clone() }
    }

    /// Those that say how to run a model, and not which, as arguments.
    pub fn of_machine(&self) -> Vec<String> {
        let device = self.device.to_possible_value().map(|own| format!("--device={}", own.get_name()));
        device.into_iter().chain(self.memory.map(|size| format!("--memory={}", size.0))).collect()
    }

    pub fn open_model(&self) -> Result<Model> {
        self.open_model_or(DEFAULT_MODEL)
    }

    pub fn open_model_or(&self, default: &str) -> Result<Model> {
        let (name, settings) = (self.model.as_deref().unwrap_or(default), self.settings()?);
        metered(|report| Model::open(name, &settings, report))
    }

    /// As a manifest says, except for a model or a precision that was given.
    pub fn open_model_of(&self, manifest: &Manifest) -> Result<Model> {
        let (mut wanted, settings) = (manifest.clone(), self.settings()?);
        if let Some(model) = self.model.as_ref().filter(|own| canonical_name(own) != manifest.model) {
            (wanted.model, wanted.revision) = (model.clone(), String::new());
        }
        if self.precision.is_some() {
            wanted.precision = settings.precision.name().into();
        }
        metered(|report| reopen(&wanted, &settings, report))
    }

    /// Whether no other precision was asked for.
    pub fn allows_precision(&self, manifest: &Manifest) -> bool {
        self.precision.is_none_or(|own| PrecisionOption::from_str(&manifest.precision, true) == Ok(own))
    }

    /// The model to browse: the one asked for, else the one that the lab last used, else the default.
    pub fn browsed_model(&self, lab: &Lab) -> Result<String> {
        Ok(match &self.model {
            Some(name) => canonical_name(name),
            None => lab.latest_model(None)?.map_or(DEFAULT_MODEL.into(), |model| model.info.name),
        })
    }

    /// For commands that add nothing, where a mistyped folder should not become a lab.
    pub fn existing_lab(&self) -> Result<Lab> {
        ensure!(Lab::exists(&self.lab), "there is no lab in {}", self.lab.display());
        Lab::open(&self.lab)
    }

    /// Prints what people should see before the work, and scripts get with the result.
    pub fn print_text(&self, text: &str) -> Result<()> {
        Ok(write!(std::io::stdout(), "{}", if self.json { "" } else { text })?)
    }

    /// Prints a command's result, for people or for scripts.
    pub fn print(&self, text: &str, json: &Value) -> Result<()> {
        let result = if self.json { json.to_string() } else { text.into() };
        Ok(writeln!(std::io::stdout(), "{result}")?)
    }

    /// As [`Self::print`], with `if_empty` in place of a list that has nothing.
    pub fn print_list(&self, list: &str, if_empty: &str, json: &Value) -> Result<()> {
        self.print(if list.is_empty() { if_empty } else { list }, json)
    }
}
