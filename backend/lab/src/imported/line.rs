//! One JSON object of a file, with the keys that any of the formats has.

use super::arrays::Array;
use super::checks::Finite;
use anyhow::{Result, anyhow, ensure};
use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Line<'a> {
    pub observation: Option<Observation>,
    pub choices: Option<Vec<Part<'a>>>,
    pub prompt_routed_experts: Option<Array<'a>>,
    pub meta_info: Option<Part<'a>>,
    pub sglext: Option<Part<'a>>,
    pub usage: Option<Part<'a>>,
    /// A log may wrap a response, and a batch job's output wraps it twice.
    #[serde(alias = "body")]
    pub response: Option<Box<Line<'a>>>,
    #[serde(flatten)]
    pub own: Part<'a>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A choice of a response, or another object that may hold its ids or their numbers.
#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Part<'a> {
    pub routed_experts: Option<Array<'a>>,
    pub meta_info: Option<Box<Part<'a>>>,
    #[serde(alias = "input_ids")]
    pub prompt_token_ids: Option<Vec<u32>>,
    #[serde(alias = "response_token_ids")]
    pub token_ids: Option<Vec<u32>>,
    /// A list of ids, or one for each choice.
    pub output_ids: Option<Value>,
    pub prompt_tokens: Option<u32>,
    pub completion_tokens: Option<u32>,
}

#[derive(Deserialize)]
pub struct Observation {
    pub layers: BTreeMap<u16, ObservedLayer>,
}

/// Its `gate_weights` are not the applied weights, so they are not read.
#[derive(Deserialize)]
pub struct ObservedLayer {
    pub expert_frequencies: Vec<Finite>,
    pub reap_score: Option<Vec<Finite>>,
}

impl Line<'_> {
    /// Python writes NaN and Infinity bare, which is not JSON. They are read as null.
    pub fn with<T>(bytes: &[u8], read: impl FnOnce(&Line) -> T) -> Result<T> {
        static NOT_FINITE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|-?(?:NaN|Infinity)"#).expect("the pattern is valid")
        });
        ensure!(bytes.starts_with(b"{"), "it is not a JSON object");
        if let Ok(line) = serde_json::from_slice(bytes) {
            return Ok(read(&line));
        }
        let mended = NOT_FINITE.replace_all(bytes, |found: &Captures| {
            if found[0][0] == b'"' { found[0].to_vec() } else { b"null".into() }
        });
        let line = serde_json::from_slice(&mended).map_err(|error| {
            // Its line and column count from the record's start, not the file's.
            let reason = error.to_string();
            let reason = reason.rsplit_once(" at line ").map_or(&*reason, |parts| parts.0);
            anyhow!("it is not a whole record ({})", routescope_shared::format::shortened(reason, 160))
        })?;
        Ok(read(&line))
    }

    /// The keys with one plain value, but for these.
    pub fn labels(&self, left_out: &[&str]) -> Map<String, Value> {
        let is_label = |(key, value): &(&String, &Value)| {
            (value.is_string() || value.is_number() || value.is_boolean())
                && !left_out.contains(&key.as_str())
        };
        // pandas writes 12 as 12.0, and a record must be known again by its index.
        let plain = |value: &Value| match value.as_f64() {
            Some(number) if value.is_f64() && number as i64 as f64 == number => (number as i64).into(),
            _ => value.clone(),
        };
        self.rest.iter().filter(is_label).map(|(key, value)| (key.clone(), plain(value))).collect()
    }
}
