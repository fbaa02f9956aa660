//! The options that every command takes.

use crate::terminal::Meter;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use routescope_engine::{
    BeginningOfText, DeviceChoice, Model, Precision, Settings, canonical_name, is_hub_id,
};
use routescope_lab::Lab;
use routescope_shared::api::Manifest;
use std::{io::Write, path::PathBuf};

const DEFAULT_MODEL: &str = "ibm-granite/granite-3.1-1b-a400m-instruct";

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// The lab's folder
    #[arg(long, global = true, value_name = "DIR", env = "ROUTESCOPE_LAB", default_value = "lab")]
    pub lab: PathBuf,
    /// A hub id, with an optional @revision, or a folder [default: Granite 3.1 1B-A400M; for
    /// `serve` and `group`, the model that the lab last used]
    #[arg(long, global = true, value_name = "HUB_ID|DIR")]
    pub model: Option<String>,
    #[arg(long, global = true, default_value = "auto")]
    device: DeviceOption,
    /// [default: fast]
    #[arg(long, global = true)]
    precision: Option<PrecisionOption>,
    /// Whether passages start with the beginning-of-text token [default: tokenizer]
    #[arg(long, global = true)]
    bos: Option<BosOption>,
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

#[derive(Clone, Copy, ValueEnum)]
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
        let beginning_of_text = match self.bos.unwrap_or(BosOption::Tokenizer) {
            BosOption::Tokenizer => BeginningOfText::Tokenizer,
            BosOption::Always => BeginningOfText::Always,
            BosOption::Never => BeginningOfText::Never,
        };
        Ok(Settings { backend: device.backend()?, precision, beginning_of_text })
    }

    pub fn open_model(&self) -> Result<Model> {
        let (name, mut meter) = (self.model.as_deref().unwrap_or(DEFAULT_MODEL), Meter::default());
        Model::open(name, &self.settings()?, &mut |progress| meter.show(progress))
    }

    /// As a manifest says, except where an option was given.
    pub fn open_model_of(&self, manifest: &Manifest) -> Result<Model> {
        let Manifest { model, revision, .. } = manifest;
        let bos = if manifest.beginning_of_text.is_some() { BosOption::Always } else { BosOption::Never };
        let recorded = Self {
            model: self.model.clone().or(Some(model.clone())),
            precision: self.precision.or(PrecisionOption::from_str(&manifest.precision, true).ok()),
            bos: self.bos.or(Some(bos)),
            ..self.clone()
        };
        let opened = recorded.open_model()?;
        match model.split('@').next().filter(|id| self.model.is_none() && is_hub_id(id)) {
            Some(id) if opened.info.revision != *revision => {
                Self { model: Some(format!("{id}@{revision}")), ..recorded }.open_model()
            }
            _ => Ok(opened),
        }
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

    /// Prints a command's result, for people or for scripts.
    pub fn print(&self, text: &str, json: &serde_json::Value) -> Result<()> {
        let result = if self.json { json.to_string() } else { text.into() };
        Ok(writeln!(std::io::stdout(), "{result}")?)
    }
}
