//! What a model needs of this machine, from its config and before any weights are downloaded.

use crate::checkpoint::{Checkpoint, Index, SINGLE_FILE};
use crate::config::Config;
use crate::loader::Loader;
use crate::memory::{Fit, Sizes, byte_size};
use crate::source::Source;
use crate::{Report, Settings, families};
use anyhow::{Result, ensure};
use routescope_shared::geometry::Geometry;
use serde::Serialize;

/// The dimensions of well-known releases, by hub id. `total_size` is given where the files hold more
/// than is run, such as a vision tower.
const KNOWN: &str = include_str!("../known_models.json");

#[derive(Clone, Debug, Serialize)]
pub struct Needs {
    pub name: String,
    pub family: String,
    pub geometry: Geometry,
    /// Of the checkpoint's files.
    pub disk_bytes: usize,
    /// What of those is not here yet.
    pub download_bytes: usize,
    /// Where downloads go; `None` for a folder.
    pub free_disk_bytes: Option<usize>,
    /// The memory in which every weight stays loaded, and the least in which the model runs.
    pub resident_bytes: usize,
    pub streamed_bytes: usize,
    pub limit_bytes: usize,
    #[serde(skip)]
    sizes: Sizes,
}

impl Needs {
    /// Reads only `config.json` and the list of the shards.
    pub fn of(name: &str, settings: &Settings, report: Report) -> Result<Self> {
        let mut source = Source::new(name)?;
        let config = source.config(report)?;
        let mut needs = Self::from_config(name, &config, settings)?;
        needs.count_files(&source, Index::fetch(&source, report)?.as_ref());
        Ok(needs)
    }

    /// Needs no network.
    pub fn of_known_models(settings: &Settings) -> Result<Vec<Self>> {
        let known: Vec<(String, serde_json::Value)> = serde_json::from_str(KNOWN)?;
        let needs = |(name, values): (String, serde_json::Value)| {
            let (config, source) = (Config::default().with_defaults(values), Source::new(&name)?);
            let mut needs = Self::from_config(&name, &config, settings)?;
            needs.disk_bytes = config.optional("total_size")?.unwrap_or(needs.disk_bytes);
            needs.count_present(&source, Index::present(&source)?.as_ref());
            Ok(needs)
        };
        known.into_iter().map(needs).collect()
    }

    /// Also refuses whatever is wrong with the config.
    pub(crate) fn from_config(name: &str, config: &Config, settings: &Settings) -> Result<Self> {
        let family: String = config.required("model_type")?;
        let checkpoint = Checkpoint::assumed(&config.text_part()?)?;
        let loader = Loader::new(&checkpoint, &settings.backend, settings.precision);
        let (model, weights) = families::build(&family, config, &loader)?;
        let sizes = Sizes::of(&model, &weights, &settings.backend);
        Ok(Self {
            name: name.into(),
            family,
            geometry: model.geometry,
            disk_bytes: checkpoint.found_bytes.get(),
            download_bytes: 0,
            free_disk_bytes: None,
            resident_bytes: sizes.resident_bytes(),
            streamed_bytes: sizes.streamed_bytes(),
            limit_bytes: settings.memory_limit(&sizes)?,
            sizes,
        })
    }

    /// An index knows the size of its shards, where a config only gives that of the tensors that are run.
    pub(crate) fn count_files(&mut self, source: &Source, index: Option<&Index>) {
        self.disk_bytes = index.and_then(|index| index.stated_bytes).unwrap_or(self.disk_bytes);
        self.count_present(source, index);
    }

    /// Once every file is here, their lengths replace the estimate.
    fn count_present(&mut self, source: &Source, index: Option<&Index>) {
        let length = |file: &str| Some(source.present(file)?.metadata().ok()?.len() as usize);
        let lengths: Vec<Option<usize>> = match index {
            Some(index) => index.shards.iter().map(|shard| length(shard)).collect(),
            None => vec![length(SINGLE_FILE)],
        };
        let present_bytes = lengths.iter().flatten().sum();
        if lengths.iter().all(Option::is_some) {
            self.disk_bytes = present_bytes;
        }
        self.free_disk_bytes = source.free_cache_bytes();
        self.download_bytes =
            self.free_disk_bytes.map_or(0, |_| self.disk_bytes.saturating_sub(present_bytes));
    }

    pub fn fit(&self) -> Fit {
        let lacks_disk = self.free_disk_bytes.is_some_and(|free| free < self.download_bytes);
        match self.sizes.fit(self.limit_bytes) {
            Fit::Resident | Fit::Streamed if lacks_disk => Fit::LacksDisk,
            fit => fit,
        }
    }

    /// Refuses a download that would be in vain.
    pub(crate) fn check_download(&self) -> Result<()> {
        if self.download_bytes > 0 {
            self.sizes.check_limit(self.limit_bytes)?;
        }
        ensure!(
            self.fit() != Fit::LacksDisk,
            "{} needs a download of {}, and the hub's cache has {} free; HF_HOME moves it",
            self.name,
            byte_size(self.download_bytes),
            byte_size(self.free_disk_bytes.unwrap_or(0))
        );
        Ok(())
    }
}
