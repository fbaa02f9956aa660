//! Imports routing that other programs recorded, without the model's weights. docs/imports.md has the formats.

mod arrays;
mod checks;
mod ledger;
mod line;
mod queries;
mod reader;
mod responses;
mod split;
mod study;

pub(crate) use checks::{Choices, Counts};

use crate::store::Lab;
use crate::study_model;
use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use ledger::Ledger;
use reader::{Reader, is_of_study};
use routescope_engine::{Outline, Report, Speller, canonical_name};
use routescope_shared::imported::{Receipt, RoutingOptions, STUDY_MODEL};
use routescope_shared::job::{Phase, Progress};
use split::Splitter;
use std::io::Read;
use std::path::Path;

/// Of the input. A batch becomes a segment, and is stored whole or not at all.
const BATCH_BYTES: usize = 32 << 20;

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
    // The model of responses and that of the study's files, each read when it is first needed.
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
            done += batch.map_or(0, |batch| batch.size() as u64);
            (batch, found) = (next.with_context(failed)?, parsed);
        }
    }
    ledger.close()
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

#[cfg(test)]
mod tests;
