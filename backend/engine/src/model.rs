//! An opened checkpoint, ready to run on one backend.

use crate::architecture::Architecture;
use crate::chat::{self, Dialogue};
use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::source::{Source, canonical_name};
use crate::tokenizer::{BeginningOfText, Tokenized, Tokenizer};
use crate::weights::{Loader, Weights};
use crate::{ENGINE_VERSION, Report, families};
use anyhow::{Result, bail, ensure};
use routescope_kernels::{Backend, Precision};
use routescope_shared::api::{Manifest, ModelInfo};
use routescope_shared::edits::Edits;
use routescope_shared::format::grouped;
use routescope_shared::job::{Phase, Progress};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The longest passage, unless the model's own context is shorter.
pub const MAX_TOKENS: usize = 32_768;

#[derive(Clone, Debug)]
pub struct Settings {
    pub backend: Backend,
    pub precision: Precision,
    pub beginning_of_text: BeginningOfText,
}

pub struct Model {
    pub info: ModelInfo,
    pub(crate) settings: Settings,
    pub(crate) architecture: Architecture,
    pub(crate) weights: Weights,
    pub(crate) tokenizer: Tokenizer,
    /// Where the files that are read later come from: the folder, or the hub id at its commit.
    pub(crate) pinned_name: String,
    pub(crate) dialogue: OnceLock<Dialogue>,
    /// How long [`Self::load`] took.
    loading_time: OnceLock<Duration>,
}

impl Model {
    /// Opens a folder, or a hub id with an optional `@revision`. The config is checked before any
    /// weights are downloaded.
    pub fn open(name: &str, settings: &Settings, report: Report) -> Result<Self> {
        let mut source = Source::new(name)?;
        let config = Config::read(&source.first_of(&["config.json"], report)?)?;
        let family: String = config.required("model_type")?;
        let architecture = families::architecture(&family, &config)?;
        let tokenizer_file = source.first_of(&["tokenizer.json"], report)?;
        let tokenizer =
            Tokenizer::read(&tokenizer_file, settings.beginning_of_text, config.optional("bos_token_id")?)?;
        let checkpoint = Checkpoint::open(&mut source, report)?;
        let loader =
            Loader { checkpoint: &checkpoint, backend: &settings.backend, precision: settings.precision };
        let weights = Weights::find(&loader, &architecture)?;
        source.count_in_revision(&chat::FILES);
        let is_dense = architecture.geometry.routed_layers.is_empty();
        let info = ModelInfo {
            name: canonical_name(name),
            revision: source.revision()?,
            family,
            geometry: architecture.geometry.clone(),
            width: architecture.width,
            neurons: if is_dense { architecture.mlp_width } else { 0 },
            vocabulary: architecture.vocabulary,
            max_tokens: architecture.context_tokens.min(MAX_TOKENS),
        };
        Ok(Self {
            info,
            settings: settings.clone(),
            architecture,
            weights,
            tokenizer,
            pinned_name: source.pinned_name(),
            dialogue: OnceLock::new(),
            loading_time: OnceLock::new(),
        })
    }

    /// Makes every weight resident now instead of on first use.
    pub fn load(&self, report: Report) -> Result<()> {
        if self.loading_time.get().is_some() {
            return Ok(());
        }
        let (total, started) = (self.weights.layers.len() as u64, Instant::now());
        for (done, layer) in (0..).zip(&self.weights.layers) {
            report(Progress { phase: Phase::Loading, done, total })?;
            layer.load()?;
        }
        self.weights.head.get()?;
        _ = self.loading_time.set(started.elapsed());
        Ok(())
    }

    /// Zero until the model is loaded.
    pub fn loading_time(&self) -> Duration {
        self.loading_time.get().copied().unwrap_or_default()
    }

    /// Refuses a text that the model cannot take whole.
    pub fn tokenize(&self, text: &str) -> Result<Tokenized> {
        let tokenized = self.tokenizer.tokenize(text)?;
        self.check(&tokenized.ids)?;
        Ok(tokenized)
    }

    /// A token's text by itself. A part of a character comes out as U+FFFD.
    pub fn spelling(&self, id: u32) -> String {
        self.tokenizer.spelling(id)
    }

    /// Control tokens are spelled out.
    pub fn decode(&self, tokens: &[u32]) -> String {
        self.tokenizer.decode(tokens)
    }

    pub(crate) fn check(&self, tokens: &[u32]) -> Result<()> {
        let (count, limit) = (tokens.len() as u64, self.info.max_tokens as u64);
        ensure!(count > 0, "the passage has no tokens");
        ensure!(
            count <= limit,
            "the passage has {} tokens, and the limit is {}",
            grouped(count),
            grouped(limit)
        );
        match tokens.iter().find(|&&id| id as usize >= self.architecture.vocabulary) {
            Some(id) => bail!("the tokenizer gives the token {id}, which the model has no embedding for"),
            None => Ok(()),
        }
    }

    pub fn manifest(&self, edits: &Edits) -> Manifest {
        Manifest {
            model: self.info.name.clone(),
            revision: self.info.revision.clone(),
            edits: edits.clone(),
            beginning_of_text: self.tokenizer.beginning,
            precision: self.settings.precision.name().into(),
            device: self.settings.backend.describe(self.settings.precision),
            engine_version: ENGINE_VERSION,
        }
    }

    /// How many tokens to put in one wave.
    pub fn wave_tokens(&self) -> usize {
        // `rows` counts the residual-wide f32 rows that a token has alive at a layer's peak.
        let (budget_bytes, rows): (usize, usize) = match self.settings.backend {
            // A CPU gains nothing from more, and a short layer lets other work go ahead sooner.
            Backend::Cpu(_) => (160 << 20, 10),
            Backend::Generic(_) => (4 << 30, 10 + 3 * self.info.geometry.top_k()),
        };
        (budget_bytes / (rows * self.architecture.width * size_of::<f32>())).clamp(1024, 32_768)
    }

    /// How many tokens, of so much work each, to take before the caller hears of it again.
    pub(crate) fn step_rows(&self, work: usize) -> usize {
        // About 50 ms on two cores. Fewer rows than the least would wait for memory.
        const STEP_WORK: usize = 16 << 30;
        match self.settings.backend {
            Backend::Cpu(_) => (STEP_WORK / work).clamp(48, self.wave_tokens()),
            Backend::Generic(_) => self.wave_tokens(),
        }
    }

    /// The multiplications for one token in a layer, after `context` others. Attention's are in f32,
    /// and count double.
    pub(crate) fn layer_work(&self, context: usize) -> usize {
        let model = &self.architecture;
        let projections = 2 * (model.heads + model.key_heads) * model.head_width;
        let weights = model.width * (projections + 3 * model.mlp_width * model.geometry.top_k().max(1));
        weights + 4 * context * model.heads * model.head_width
    }

    pub(crate) fn head_work(&self) -> usize {
        self.info.width * self.info.vocabulary
    }
}
