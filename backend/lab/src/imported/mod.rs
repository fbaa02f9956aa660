//! Imports routing that other programs recorded, without the model's weights. docs/imports.md has the formats.

mod arrays;
mod checks;
mod line;
mod responses;
mod split;
mod store;
mod study;

pub(crate) use checks::{Choices, Counts};

use crate::segment::Entry;
use crate::store::{Lab, hash, to_json};
use crate::study_model;
use anyhow::{Context, Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use line::Line;
use rayon::prelude::*;
use routescope_engine::{Outline, Report, Speller, canonical_name};
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::{Detail, Origin, Receipt, Recorder, RoutingOptions, STUDY_MODEL};
use routescope_shared::job::{Phase, Progress};
use serde_json::{Map, Value};
use split::{Batch, Splitter};
use std::io::Read;
use std::path::Path;
use store::Ledger;

/// Of the input. A batch becomes a segment, and is stored whole or not at all.
const BATCH_BYTES: usize = 32 << 20;
const NOT_ROUTING: &str =
    "it is neither a response of vLLM or SGLang, nor a record or the totals of the study";

pub struct Input<'a> {
    /// A file's name, without its folder.
    pub name: String,
    /// For progress; 0 if it is not known.
    pub bytes: u64,
    pub reader: Box<dyn Read + Send + 'a>,
}

/// What is stored stays if a later part fails, and is skipped when it comes again. `tokenizer` is a
/// `tokenizer.json` in place of the model's.
pub fn import(
    lab: &Lab,
    inputs: Vec<Input>,
    options: &RoutingOptions,
    tokenizer: Option<&Path>,
    report: Report,
) -> Result<Receipt> {
    let (mut ledger, mut outlines) = (Ledger::new(lab), [None, None]);
    let (mut done, total) = (0, inputs.iter().map(|input| input.bytes).sum());
    for Input { name, reader, .. } in inputs {
        let failed = || format!("cannot import {name}");
        let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let mut splitter = Splitter::new(reader, BATCH_BYTES);
        let first =
            splitter.next_batch().and_then(|batch| batch.context("it is empty")).with_context(failed)?;
        let is_of_study = is_of_study(&first).with_context(failed)?;
        let outline = match &mut outlines[usize::from(is_of_study)] {
            Some(outline) => outline,
            unread => unread.insert(outline(options, tokenizer, is_of_study, report).with_context(failed)?),
        };
        if options.model.is_none() {
            ledger.note(format!(
                "The files do not name their model, and were read as of the study's, {STUDY_MODEL}."
            ));
        }
        let reader = Reader { file: &name, outline, options };
        let (mut batch, mut found) = (Some(first), Vec::new());
        // While one batch is stored, the next is parsed and the one after it read.
        while batch.is_some() || !found.is_empty() {
            report(Progress { phase: Phase::Importing, done: done.min(total), total })?;
            let (mut next, mut parsed) = (Ok(None), Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = splitter.next_batch());
                scope.spawn(|_| parsed = batch.iter().flat_map(|batch| reader.read(batch)).collect());
                ledger.store(&name, &outline.info, found)
            })
            .with_context(failed)?;
            done += batch.map_or(0, |batch| batch.bytes() as u64);
            (batch, found) = (next.with_context(failed)?, parsed);
        }
    }
    ledger.close()
}

/// By the first record that is of any known format.
fn is_of_study(batch: &Batch) -> Result<bool> {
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

fn outline(
    options: &RoutingOptions,
    tokenizer: Option<&Path>,
    is_of_study: bool,
    report: Report,
) -> Result<Outline> {
    let name = match options.model.as_deref().map(str::trim) {
        Some(name) if canonical_name(name).eq_ignore_ascii_case(STUDY_MODEL) => STUDY_MODEL,
        Some(name) => name,
        None if is_of_study && options.shape.is_none() => STUDY_MODEL,
        None => bail!("it needs the model that recorded it (--model)"),
    };
    let mut outline = match options.shape {
        Some(shape) => Outline::of_shape(name, shape)?,
        None if is_of_study && study_model::is_its_hub_id(name) => study_model::outline(name)?,
        None => Outline::read(name, !is_of_study && tokenizer.is_none(), report)?,
    };
    if let Some(path) = tokenizer {
        outline.speller = Some(Speller::read(path)?);
    }
    Ok(outline)
}

/// Reads the records of one file.
struct Reader<'a> {
    file: &'a str,
    outline: &'a Outline,
    options: &'a RoutingOptions,
}

/// One passage of a file, or the totals of one corpus.
struct Found {
    corpus: String,
    /// Such as `line 7`.
    record: String,
    arrival: Result<Arrival>,
}

/// A record that met the invariants.
struct Arrival {
    /// A hash of the origin and the numbers.
    key: String,
    /// What a corpus has at most one record of. By default that is the key.
    identity: Option<String>,
    origin: Origin,
    tokens: u32,
    entry: Entry,
    labels: Map<String, Value>,
    /// An array that was rejected from it, and why.
    bad_array: Option<(&'static str, String)>,
    notes: Vec<String>,
}

impl Reader<'_> {
    /// Each comes with a digest of its bytes in the file.
    fn read(&self, batch: &Batch) -> Vec<(Found, String)> {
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

    fn geometry(&self) -> &Geometry {
        &self.outline.info.geometry
    }

    fn corpus(&self) -> String {
        let stem = || {
            Path::new(self.file).file_stem().unwrap_or_default().to_string_lossy().chars().take(90).collect()
        };
        self.options.corpus.clone().unwrap_or_else(stem)
    }

    /// For a record that has no words to be known by.
    fn title(&self, record: &str) -> String {
        format!("{}, {record}", self.file)
    }

    fn origin(&self, recorder: Recorder, detail: Detail, missing_layers: &[u16]) -> Origin {
        Origin {
            model: self.outline.info.name.clone(),
            recorder,
            detail,
            missing_layers: missing_layers.into(),
        }
    }
}

impl Arrival {
    fn new(key: String, origin: Origin, tokens: u32, entry: Entry) -> Self {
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

    fn key(origin: &Origin, content: [&[u8]; 2]) -> String {
        hash([to_json(origin), hash(content[0]), hash(content[1])].concat())
    }
}

#[cfg(test)]
mod tests;
