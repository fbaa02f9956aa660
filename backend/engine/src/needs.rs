//! What a model needs of this machine, from its config and before any weights are downloaded.

use crate::checkpoint::{Checkpoint, INDEX_FILE, SINGLE_FILE, shards};
use crate::config::Config;
use crate::loader::Loader;
use crate::memory::{Sizes, byte_size, check_limit};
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Resident,
    Streamed,
    LacksMemory,
    LacksDisk,
}

impl Needs {
    /// Reads only `config.json` and the list of the shards.
    pub fn of(name: &str, settings: &Settings, report: Report) -> Result<Self> {
        let mut source = Source::new(name)?;
        let config = Config::read(&source.first_of(&["config.json"], report)?)?;
        let mut needs = Self::from_config(name, &config, settings)?;
        needs.count_files(&source, report)?;
        Ok(needs)
    }

    /// Needs no network.
    pub fn of_known_models(settings: &Settings) -> Result<Vec<Self>> {
        let known: Vec<(String, serde_json::Value)> = serde_json::from_str(KNOWN)?;
        let needs = |(name, values): (String, serde_json::Value)| {
            let (config, source) = (Config::default().with_defaults(values), Source::new(&name)?);
            let mut needs = Self::from_config(&name, &config, settings)?;
            needs.disk_bytes = config.optional("total_size")?.unwrap_or(needs.disk_bytes);
            needs.count_present(&source)?;
            Ok(needs)
        };
        known.into_iter().map(needs).collect()
    }

    /// Also refuses whatever is wrong with the config.
    pub(crate) fn from_config(name: &str, config: &Config, settings: &Settings) -> Result<Self> {
        let (family, checkpoint): (String, _) =
            (config.required("model_type")?, Checkpoint::assumed(&config.text_part()?)?);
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
        })
    }

    /// An index knows the size of its shards, where a config only gives that of the tensors that are run.
    pub(crate) fn count_files(&mut self, source: &Source, report: Report) -> Result<()> {
        if source.present(SINGLE_FILE).is_none()
            && let [Some(index)] = source.any_of([INDEX_FILE], report)?
        {
            let metadata = Config::read(&index)?.section("metadata")?.unwrap_or_default();
            self.disk_bytes =
                metadata.optional::<f64>("total_size")?.map_or(self.disk_bytes, |size| size as usize);
        }
        self.count_present(source)
    }

    fn count_present(&mut self, source: &Source) -> Result<()> {
        let files = match source.present(INDEX_FILE).filter(|_| source.present(SINGLE_FILE).is_none()) {
            Some(index) => shards(&index)?,
            None => [SINGLE_FILE.into()].into(),
        };
        let sizes: Vec<usize> = files
            .iter()
            .filter_map(|file| Some(source.present(file)?.metadata().ok()?.len() as usize))
            .collect();
        if sizes.len() == files.len() {
            self.disk_bytes = sizes.iter().sum();
        }
        self.free_disk_bytes = source.free_cache_bytes();
        self.download_bytes =
            self.free_disk_bytes.map_or(0, |_| self.disk_bytes.saturating_sub(sizes.iter().sum()));
        Ok(())
    }

    pub fn fit(&self) -> Fit {
        match self.limit_bytes {
            limit if limit < self.streamed_bytes => Fit::LacksMemory,
            _ if self.free_disk_bytes.is_some_and(|free| free < self.download_bytes) => Fit::LacksDisk,
            limit if limit < self.resident_bytes => Fit::Streamed,
            _ => Fit::Resident,
        }
    }

    /// Refuses a download that would be in vain.
    pub(crate) fn check_download(&self) -> Result<()> {
        if self.download_bytes > 0 {
            check_limit(self.limit_bytes, self.streamed_bytes)?;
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
