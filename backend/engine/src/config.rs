//! Typed reads from a model's JSON files, with errors that name the file and the key.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::path::Path;

#[derive(Default)]
pub struct Config {
    file: String,
    values: Map<String, Value>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&std::fs::read(path)?)?);
        let values = read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { file: path.file_name().unwrap_or_default().to_string_lossy().into(), values })
    }

    /// A null counts as absent.
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.values.get(key).unwrap_or(&Value::Null);
        serde::Deserialize::deserialize(value)
            .with_context(|| format!("{} has a bad value for {key}", self.file))
    }

    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.with_context(|| format!("{} lacks {key}", self.file))
    }

    /// A number above zero. Without a `default` the key is required.
    pub fn positive<T: DeserializeOwned + Default + PartialOrd>(
        &self,
        key: &str,
        default: Option<T>,
    ) -> Result<T> {
        let value = self.optional(key)?.or(default).with_context(|| format!("{} lacks {key}", self.file))?;
        ensure!(value > T::default(), "{} must give a positive number for {key}", self.file);
        Ok(value)
    }

    /// One id or a list. Anything else, such as the -1 that some files have for none, is left out.
    pub fn token_ids(&self, key: &str) -> Vec<u32> {
        let value = self.values.get(key).unwrap_or(&Value::Null);
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        values.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect()
    }

    /// The object under `key`.
    pub fn section(&self, key: &str) -> Result<Option<Self>> {
        Ok(self.optional(key)?.map(|values| Self { file: format!("{} ({key})", self.file), values }))
    }

    /// Refuses a key that changes the arithmetic, unless it is absent or has an implemented value.
    pub fn allow_only(&self, key: &str, implemented: &[Value]) -> Result<()> {
        if let Some(value) = self.optional::<Value>(key)? {
            let shown = if value.is_object() { String::new() } else { format!(" to {value}") };
            ensure!(
                implemented.contains(&value),
                "{} sets {key}{shown}, which is not implemented",
                self.file
            );
        }
        Ok(())
    }
}
