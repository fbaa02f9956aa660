//! From a file's records to what the ledger stores, whichever format each is in.

use super::line::Line;
use super::split::Batch;
use super::{responses, study};
use crate::segment::Entry;
use crate::store::{hash, to_json};
use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;
use routescope_engine::Outline;
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::{Detail, Origin, Recorder, RoutingOptions};
use serde_json::{Map, Value};
use std::path::Path;

const NOT_ROUTING: &str =
    "it is neither a response of vLLM or SGLang, nor a record or the totals of the study";

/// Reads the records of one file.
pub struct Reader<'a> {
    pub file: &'a str,
    pub outline: &'a Outline,
    pub options: &'a RoutingOptions,
}

/// One passage of a file, or the totals of one corpus.
pub struct Found {
    pub corpus: String,
    /// Such as `line 7`.
    pub record: String,
    pub arrival: Result<Arrival>,
}

/// A record that met the invariants.
pub struct Arrival {
    /// A hash of the origin and the numbers.
    pub key: String,
    /// What a corpus has at most one record of. By default that is the key.
    pub identity: Option<String>,
    pub origin: Origin,
    pub tokens: u32,
    pub entry: Entry,
    pub labels: Map<String, Value>,
    /// An array that was rejected from it, and why.
    pub bad_array: Option<(&'static str, String)>,
    pub notes: Vec<String>,
}

/// By the first record that is of any known format.
pub fn is_of_study(batch: &Batch) -> Result<bool> {
    let mut fault = None;
    for (place, bytes) in batch.records() {
        match Line::with(bytes, |line| (study::is_of_study(line), responses::is_response(line))) {
            Ok((false, false)) => _ = fault.get_or_insert(format!("{place}: {NOT_ROUTING}")),
            Ok((is_of_study, _)) => return Ok(is_of_study),
            Err(error) => _ = fault.get_or_insert(format!("{place}: {error}")),
        }
    }
    bail!(fault.unwrap_or_default())
}

impl Reader<'_> {
    /// Each comes with a digest of its bytes in the file.
    pub fn read(&self, batch: &Batch) -> Vec<(Found, String)> {
        let read = |(place, bytes): (&str, &[u8])| {
            let found =
                Line::with(bytes, |line| match (study::is_of_study(line), responses::is_response(line)) {
                    (_, true) => Ok(responses::read(self, line, place)),
                    (true, _) => Ok(study::read(self, line, place)),
                    _ => Err(anyhow!(NOT_ROUTING)),
                });
            let whole =
                |error| vec![Found { corpus: self.corpus(), record: place.into(), arrival: Err(error) }];
            let digest = hash(bytes.trim_ascii());
            let found = found.flatten().unwrap_or_else(whole).into_iter().enumerate();
            Vec::from_iter(found.map(|(index, found)| (found, format!("{digest} {index}"))))
        };
        batch.records().into_par_iter().flat_map_iter(read).collect()
    }

    pub fn geometry(&self) -> &Geometry {
        &self.outline.info.geometry
    }

    pub fn corpus(&self) -> String {
        let stem = || {
            Path::new(self.file).file_stem().unwrap_or_default().to_string_lossy().chars().take(90).collect()
        };
        self.options.corpus.clone().unwrap_or_else(stem)
    }

    /// For a record that has no words to be known by.
    pub fn title(&self, record: &str) -> String {
        format!("{}, {record}", self.file)
    }

    pub fn origin(&self, recorder: Recorder, detail: Detail, missing_layers: &[u16]) -> Origin {
        Origin {
            model: self.outline.info.name.clone(),
            recorder,
            detail,
            missing_layers: missing_layers.into(),
        }
    }
}

impl Arrival {
    pub fn new(key: String, origin: Origin, tokens: u32, entry: Entry) -> Self {
        Self {
            key,
            identity: None,
            origin,
            tokens,
            entry,
            labels: Map::new(),
            bad_array: None,
            notes: Vec::new(),
        }
    }

    pub fn key(origin: &Origin, content: [&[u8]; 2]) -> String {
        hash([to_json(origin), hash(content[0]), hash(content[1])].concat())
    }
}
