//! An opened checkpoint, ready to run on one backend.

use crate::architecture::Architecture;
use crate::chat::{self, Dialogue};
use crate::checkpoint::{Checkpoint, Index};
use crate::feed_forward::FeedForward;
use crate::loader::Loader;
use crate::memory::{Plan, Sizes, byte_size};
use crate::source::{Source, canonical_name};
use crate::tokenizer::{BeginningOfText, Tokenized, Tokenizer};
use crate::weights::Weights;
use crate::{ENGINE_VERSION, Needs, Report, families};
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
    /// The most memory to use on the backend's device; `None` for what is free. It changes no result.
    pub memory_bytes: Option<usize>,
}

impl Settings {
    pub(crate) fn memory_limit(&self, sizes: &Sizes) -> Result<usize> {
        self.memory_bytes.map_or_else(|| sizes.default_limit(&self.backend), Ok)
    }
}

pub struct Model {
    pub info: ModelInfo,
    pub(crate) settings: Settings,
    pub(crate) architecture: Architecture,
    pub(crate) weights: Weights,
    pub(crate) sizes: Sizes,
    pub(crate) plan: Plan,
    pub(crate) tokenizer: Tokenizer,
    /// Where the files that are read later come from: the folder, or the hub id at its commit.
    pub(crate) pinned_name: String,
    pub(crate) dialogue: OnceLock<Dialogue>,
    /// How long [`Self::load`] took.
    loading_time: OnceLock<Duration>,
}

impl Model {
    /// Opens a folder, or a hub id with an optional `@revision`. The config, the memory and the disk are
    /// checked before any weights are downloaded.
    pub fn open(name: &str, settings: &Settings, report: Report) -> Result<Self> {
        let mut source = Source::new(name)?;
        let config = source.config(report)?;
        // This builds the model on an assumed checkpoint, and so refuses a bad config before more is fetched.
        let mut needs = Needs::from_config(name, &config, settings)?;
        let tokenizer_file = source.first_of(&["tokenizer.json"], report)?;
        let configured_beginning = config.text_part()?.token_ids("bos_token_id").first().copied();
        let tokenizer = Tokenizer::read(&tokenizer_file, settings.beginning_of_text, configured_beginning)?;
        let index = Index::fetch(&source, report)?;
        needs.count_files(&source, index.as_ref());
        needs.check_download()?;
        let checkpoint = Checkpoint::open(&mut source, index, report)?;

        let loader = Loader::new(&checkpoint, &settings.backend, settings.precision);
        let (architecture, weights) = families::build(&needs.family, &config, &loader)?;
        let sizes = Sizes::of(&architecture, &weights, &settings.backend);
        let plan = sizes.plan(settings.memory_limit(&sizes)?, &architecture, &settings.backend)?;
        weights.residency.set_budget(plan.limit_bytes - sizes.fixed_bytes, sizes.stage_bytes);

        source.count_in_revision(&chat::FILES);
        let neurons = match &weights.layers[0].feed_forward {
            FeedForward::Dense(dense) if architecture.geometry.routed_layers.is_empty() => dense.neurons,
            _ => 0,
        };
        let info = ModelInfo {
            name: canonical_name(name),
            revision: source.revision(report)?,
            family: needs.family,
            geometry: architecture.geometry.clone(),
            width: architecture.width,
            neurons,
            vocabulary: architecture.vocabulary,
            max_tokens: architecture.context_tokens.min(MAX_TOKENS),
        };
        Ok(Self {
            info,
            settings: settings.clone(),
            architecture,
            weights,
            sizes,
            plan,
            tokenizer,
            pinned_name: source.pinned_name(),
            dialogue: OnceLock::new(),
            loading_time: OnceLock::new(),
        })
    }

    /// Makes every weight resident now instead of on first use, unless the model is streamed.
    pub fn load(&self, report: Report) -> Result<()> {
        if self.is_streamed() || self.loading_time.get().is_some() {
            return Ok(());
        }
        let (total, started) = (self.weights.layers.len() as u64, Instant::now());
        for done in 0..=total {
            report(Progress { phase: Phase::Loading, done, total })?;
            self.weights.residency.load_stage(done as usize)?;
        }
        _ = self.loading_time.set(started.elapsed());
        Ok(())
    }

    /// Whether its weights do not all fit the memory limit, so that each wave reads them again.
    pub fn is_streamed(&self) -> bool {
        self.plan.is_streamed
    }

    /// Of the weights loaded so far, each as often as it was.
    pub fn loaded_bytes(&self) -> usize {
        self.weights.residency.read_bytes()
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
        ensure!(
            tokens.len() <= self.plan.longest_tokens,
            "the passage has {} tokens, and {} fit the memory limit of {}",
            grouped(count),
            grouped(self.plan.longest_tokens as u64),
            byte_size(self.plan.limit_bytes)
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
}
