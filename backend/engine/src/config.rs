//! Typed reads from a model's JSON files, with errors that name the file and the key.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::path::Path;

/// No dimension of a real model comes near this, and sums and products of a few stay within a `usize`.
const MAX_SIZE: usize = 1 << 20;

#[derive(Clone, Default)]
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

    /// A dimension or a count.
    pub fn size(&self, key: &str) -> Result<usize> {
        self.checked_size(key, None)
    }

    pub fn size_or(&self, key: &str, default: usize) -> Result<usize> {
        self.checked_size(key, Some(default))
    }

    fn checked_size(&self, key: &str, default: Option<usize>) -> Result<usize> {
        let size = self.positive(key, default)?;
        ensure!(size <= MAX_SIZE, "{} gives {size} for {key}, and the limit is {MAX_SIZE}", self.file);
        Ok(size)
    }

    /// A list with at least one value for each layer.
    pub fn by_layer<T: DeserializeOwned>(&self, key: &str, layers: usize) -> Result<Option<Vec<T>>> {
        let Some(mut values) = self.optional::<Vec<T>>(key)? else { return Ok(None) };
        ensure!(values.len() >= layers, "{} has {} {key} for {layers} layers", self.file, values.len());
        values.truncate(layers);
        Ok(Some(values))
    }

    /// The first of these spellings that has a value; failing all, the first.
    pub fn first_key<'a>(&self, keys: &[&'a str]) -> &'a str {
        keys.iter()
            .find(|key| self.values.get(**key).is_some_and(|value| !value.is_null()))
            .unwrap_or(&keys[0])
    }

    /// With the values of `other` for the keys that this one lacks.
    pub fn or(mut self, other: &Self) -> Self {
        if self.values.is_empty() {
            self.file.clone_from(&other.file);
        }
        self.values.retain(|_, value| !value.is_null());
        other
            .values
            .iter()
            .for_each(|(key, value)| _ = self.values.entry(key).or_insert_with(|| value.clone()));
        self
    }

    /// `defaults` is an object: what transformers assumes for a family.
    pub fn with_defaults(&self, defaults: Value) -> Self {
        let Value::Object(values) = defaults else { panic!("defaults are an object") };
        self.clone().or(&Self { file: self.file.clone(), values })
    }

    /// A multimodal model nests most keys of its language model.
    pub fn text_part(&self) -> Result<Self> {
        Ok(self.section("text_config")?.unwrap_or_default().or(self))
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
