//! Capturing passages: tokenize, run in waves, check, and store each wave as it ends.

use crate::captures::Shelf;
use crate::models::Pace;
use crate::segment::Entry;
use crate::store::Lab;
use crate::waves::cuts;
use anyhow::{Result, bail};
use rayon::prelude::*;
use routescope_corpus::Passage;
use routescope_engine::{Model, Report, Sequence, Tokenized, Wave};
use routescope_shared::capture::Capture;
use routescope_shared::edits::Edits;
use routescope_shared::format::counted;
use routescope_shared::job::{Phase, Progress};
use std::collections::HashSet;
use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Skips what is stored, so that an interrupted run goes on where it stopped.
    Resume,
    /// Runs every passage.
    Fresh,
    /// Runs every passage and returns its capture unrounded. Any rejection is an error.
    Collect,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// The passages that ran and were accepted.
    pub passages: usize,
    /// The tokens that ran.
    pub tokens: usize,
    /// Leaves out the loading of weights.
    pub elapsed: Duration,
    /// The passages that were stored already.
    pub reused: usize,
    pub rejections: Vec<Rejection>,
    /// In order, under [`Mode::Collect`].
    pub captures: Vec<Capture>,
}

#[derive(Debug)]
pub struct Rejection {
    pub title: String,
    pub reason: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} was rejected: {}", self.title, self.reason)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passages = |count: usize| counted(count as u64, "passage");
        let (tokens, seconds) = (counted(self.tokens as u64, "token"), self.elapsed.as_secs_f64());
        write!(f, "Captured {} ({tokens}) in {seconds:.1} s", passages(self.passages))?;
        if self.reused > 0 {
            write!(f, "; {} stored already", passages(self.reused))?;
        }
        if !self.rejections.is_empty() {
            write!(f, "; {} rejected", passages(self.rejections.len()))?;
        }
        f.write_str(".")
    }
}

/// `report` is called between every two layers.
pub fn capture(
    lab: &Lab,
    model: &Model,
    passages: &[Passage],
    edits: &Edits,
    mode: Mode,
    report: Report,
) -> Result<Outcome> {
    edits.check(&model.info.geometry)?;
    let started = Instant::now();
    let stored_model = lab.use_model(&model.info)?;
    let shelf = Shelf::new(lab, &stored_model, &model.manifest(edits));
    let mut run = Run { shelf, model, edits, mode, outcome: Outcome::default() };
    let pending = run.plan(passages)?;

    let loading = Instant::now();
    if !pending.is_empty() {
        model.load(report)?;
    }
    let loading = loading.elapsed();

    let total: usize = pending.iter().map(Pending::tokens).sum();
    for cut in cuts(pending.iter().map(Pending::tokens), model.wave_tokens()) {
        run.run_wave(&pending[cut.passages], total, report)?;
    }
    Ok(Outcome { elapsed: started.elapsed() - loading, ..run.outcome })
}

struct Pending<'a> {
    passage: &'a Passage,
    tokenized: Tokenized,
    /// False if the lab has this capture, or an earlier passage of the run has the same text.
    is_new: bool,
}

impl Pending<'_> {
    fn tokens(&self) -> usize {
        self.tokenized.ids.len()
    }
}

struct Run<'a> {
    shelf: Shelf<'a>,
    model: &'a Model,
    edits: &'a Edits,
    mode: Mode,
    outcome: Outcome,
}

impl Run<'_> {
    /// The passages to run. Those that the model cannot take are rejected before any work.
    fn plan<'p>(&mut self, passages: &'p [Passage]) -> Result<Vec<Pending<'p>>> {
        let (mut seen, mut wanted) = (HashSet::new(), Vec::new());
        for passage in passages {
            let is_stored = self.shelf.has(&passage.text)?;
            if is_stored && self.mode == Mode::Resume {
                self.outcome.reused += 1;
            } else {
                wanted.push((passage, !is_stored && seen.insert(&passage.text)));
            }
        }
        let model = self.model;
        let tokenized: Vec<_> = wanted.par_iter().map(|(passage, _)| model.tokenize(&passage.text)).collect();
        let mut pending = Vec::new();
        for ((passage, is_new), tokenized) in wanted.into_iter().zip(tokenized) {
            match tokenized {
                Ok(tokenized) => pending.push(Pending { passage, tokenized, is_new }),
                Err(error) => self.reject(passage, error.to_string())?,
            }
        }
        Ok(pending)
    }

    fn run_wave(&mut self, members: &[Pending], total: usize, report: Report) -> Result<()> {
        let geometry = &self.model.info.geometry;
        let tokens: usize = members.iter().map(Pending::tokens).sum();
        let sequence =
            |member: &Pending| Sequence { tokens: member.tokenized.ids.clone(), edits: self.edits.clone() };
        let mut wave = Wave::new(self.model, members.iter().map(sequence).collect())?;
        let mut in_layers = Duration::ZERO;
        loop {
            // The head counts as one more layer.
            let done = self.outcome.tokens + tokens * wave.next_layer() / (geometry.layers + 1);
            report(Progress { phase: Phase::Capturing, done: done as u64, total: total as u64 })?;
            let started = Instant::now();
            if !wave.step()? {
                break;
            }
            in_layers += started.elapsed();
        }
        self.outcome.tokens += tokens;

        let started = Instant::now();
        let records = wave.finish()?;
        let (in_head, bytes) =
            (started.elapsed(), members.iter().map(|own| own.passage.text.len()).sum::<usize>());
        let pace = Pace {
            manifest: self.model.manifest(&Edits::default()),
            bytes_per_token: bytes as f64 / tokens as f64,
            tokens_per_second: tokens as f64 / (in_layers + in_head).as_secs_f64(),
            head_share: in_head.div_duration_f64(in_layers + in_head),
        };
        self.shelf.lab.record_pace(self.shelf.model, &pace, tokens)?;

        let checked: Vec<_> = records.into_par_iter().map(|record| Capture::new(record, geometry)).collect();
        let mut accepted = Vec::new();
        for (member, checked) in members.iter().zip(checked) {
            match checked {
                Ok(capture) => accepted.push((member, capture)),
                Err(violation) => self.reject(member.passage, violation.to_string())?,
            }
        }
        let entries: Vec<Entry> = (accepted.par_iter().filter(|(member, _)| member.is_new))
            .map(|(member, capture)| {
                Entry::new(&member.passage.text, &member.tokenized.offsets, capture, geometry)
            })
            .collect();
        self.shelf.commit(&entries)?;
        self.outcome.passages += accepted.len();
        if self.mode == Mode::Collect {
            self.outcome.captures.extend(accepted.into_iter().map(|(_, capture)| capture));
        }
        Ok(())
    }

    fn reject(&mut self, passage: &Passage, reason: String) -> Result<()> {
        self.shelf.reject(&passage.text, &reason)?;
        let rejection = Rejection { title: passage.title(), reason };
        if self.mode == Mode::Collect {
            bail!("{rejection}");
        }
        self.outcome.rejections.push(rejection);
        Ok(())
    }
}
