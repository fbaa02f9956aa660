//! A wave: many sequences, end to end without padding, go through one layer at a time.

use crate::model::Model;
use crate::residency::Hold;
use anyhow::{Result, ensure};
use candle_core::Tensor;
use rayon::prelude::*;
use routescope_kernels::Positions;
use routescope_shared::capture::{Record, Routing};
use routescope_shared::edits::Edits;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Sequence {
    pub tokens: Vec<u32>,
    pub edits: Edits,
}

/// A run that is suspended between two layers. A clone is a fork that shares the work so far.
#[derive(Clone)]
pub struct Wave<'a> {
    model: &'a Model,
    sequences: Vec<Sequence>,
    pub(crate) positions: Positions,
    /// Those of all the sequences.
    pub(crate) tokens: Vec<u32>,
    /// `[tokens, streams * width]`: the input of the next layer.
    pub(crate) residual: Tensor,
    next_layer: usize,
    /// For each routed layer so far, its decisions on all the wave's tokens.
    decisions: Vec<Routing>,
    _memory: Arc<Hold>,
}

/// What one layer computed on its way, with a row for each of the wave's tokens.
pub(crate) struct Trace {
    pub layer: usize,
    pub input: Tensor,
    pub projected: Tensor,
    /// The residual between the mixer and the feed-forward block.
    pub mixed: Tensor,
    /// `[tokens, top_k]`; empty in a dense layer.
    pub experts: Vec<u16>,
}

impl<'a> Wave<'a> {
    pub fn new(model: &'a Model, sequences: Vec<Sequence>) -> Result<Self> {
        ensure!(!sequences.is_empty(), "a wave needs a sequence");
        for sequence in &sequences {
            model.check(&sequence.tokens)?;
            sequence.edits.check(&model.info.geometry)?;
        }
        let tokens: Vec<u32> = sequences.iter().flat_map(|sequence| &sequence.tokens).copied().collect();
        let positions = Positions::new(sequences.iter().map(|sequence| sequence.tokens.len()));
        let (_memory, residual) = (Arc::new(model.hold(tokens.len(), 0)), model.embed(&tokens)?);
        Ok(Self {
            model,
            sequences,
            positions,
            tokens,
            residual,
            next_layer: 0,
            decisions: Vec::new(),
            _memory,
        })
    }

    /// A wave of the model as it is.
    pub(crate) fn unedited(model: &'a Model, passages: &[&[u32]]) -> Result<Self> {
        let sequence = |tokens: &&[u32]| Sequence { tokens: tokens.to_vec(), edits: Edits::default() };
        Self::new(model, passages.iter().map(sequence).collect())
    }

    pub fn next_layer(&self) -> usize {
        self.next_layer
    }

    /// Runs one layer, if one is left, and says whether it did.
    pub fn step(&mut self) -> Result<bool> {
        Ok(self.traced_step()?.is_some())
    }

    pub(crate) fn traced_step(&mut self) -> Result<Option<Trace>> {
        let (model, layer) = (self.model, self.next_layer);
        if layer == model.info.geometry.layers {
            return Ok(None);
        }
        model.enter(layer, self.tokens.len());
        let (projected, rejoin) = model.project(layer, &self.residual)?;
        let mixed = model.mix(layer, rejoin, &projected, &self.positions, &mut [])?;
        let edits = self.sequences.iter().map(|sequence| &sequence.edits);
        let edits: Vec<_> = self.positions.sequences.iter().cloned().zip(edits).collect();
        let (output, decisions) = model.feed_forward(layer, &mixed, &self.tokens, &edits)?;
        let experts = decisions.as_ref().map_or_default(|decisions| decisions.experts.clone());
        self.decisions.extend(decisions);
        self.next_layer += 1;
        Ok(Some(Trace {
            layer,
            input: std::mem::replace(&mut self.residual, output),
            projected,
            mixed,
            experts,
        }))
    }

    /// Runs the remaining layers and the head. The records are in the order of the sequences.
    pub fn finish(mut self) -> Result<Vec<Record>> {
        while self.step()? {}
        let nll = self.model.losses(&self.residual, &self.targets())?;
        let record = |(sequence, range): (&Sequence, &Range<usize>)| Record {
            tokens: sequence.tokens.clone(),
            nll: nll[range.start..range.end - 1].to_vec(),
            routing: self.routing_of(range.clone()),
        };
        Ok(self.sequences.par_iter().zip(&self.positions.sequences).map(record).collect())
    }

    /// The token after each of the wave's. A sequence's last gets a stand-in, whose loss means nothing.
    pub(crate) fn targets(&self) -> Vec<u32> {
        self.sequences.iter().flat_map(|sequence| sequence.tokens[1..].iter().copied().chain([0])).collect()
    }

    /// Turns the layer-by-layer decisions on some tokens into token-by-token order.
    fn routing_of(&self, tokens: Range<usize>) -> Routing {
        let top_k = self.model.info.geometry.top_k();
        let mut routing = Routing::default();
        for token in tokens {
            let slots = token * top_k..(token + 1) * top_k;
            for layer in &self.decisions {
                routing.experts.extend(&layer.experts[slots.clone()]);
                routing.gates.extend(&layer.gates[slots.clone()]);
                routing.norms.extend(&layer.norms[slots.clone()]);
                routing.margins.push(layer.margins[token]);
            }
        }
        routing
    }
}
