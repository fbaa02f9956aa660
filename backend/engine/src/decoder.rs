//! The parts of one decoder layer. Activations are `[tokens, width]`, with sequences end to end.

use crate::checkpoint::Stored;
use crate::model::Model;
use crate::weights::{FeedForward, Lazy};
use anyhow::Result;
use candle_core::{DType, Tensor};
use rayon::prelude::*;
use routescope_kernels::{Assignment, Attention, GatedMlp, Matrix, Past, Shift, Summary};
use routescope_shared::capture::Routing;
use routescope_shared::edits::Edits;
use routescope_shared::ids::ExpertId;
use routescope_shared::routing::Selection;
use std::ops::Range;

/// Where some sequences lie among the rows of a tensor, and the rotary tables for the longest.
#[derive(Clone)]
pub(crate) struct Positions {
    pub sequences: Vec<Range<usize>>,
    /// For each sequence, how many of its first tokens are attended to and get no output themselves.
    pub settled: Vec<usize>,
    pub cos: Tensor,
    pub sin: Tensor,
}

impl Positions {
    /// Sequences of these lengths, none of them settled.
    pub fn new(lengths: impl IntoIterator<Item = usize>, (cos, sin): (Tensor, Tensor)) -> Self {
        let sequences = end_to_end(lengths);
        Self { settled: vec![0; sequences.len()], sequences, cos, sin }
    }
}

/// Ranges of rows that cover a tensor in order, each with its edits.
type EditedRows<'a> = [(Range<usize>, &'a Edits)];

impl Model {
    /// The first layer's input.
    pub(crate) fn embed(&self, tokens: &[u32]) -> Result<Tensor> {
        let rows: Vec<Stored> =
            tokens.iter().map(|&id| self.weights.embedding.block(id as usize, 1)).collect();
        let embedded =
            Stored::read(&rows)?.to_device(self.settings.backend.device())?.to_dtype(DType::F32)?;
        Ok((embedded * f64::from(self.architecture.scales.embedding))?)
    }

    /// An unedited layer's output for tokens that follow their sequences' pasts, and are added to them.
    pub(crate) fn continue_layer(
        &self,
        layer: usize,
        residual: &Tensor,
        positions: &Positions,
        pasts: &mut [&mut Past],
    ) -> Result<Tensor> {
        let attended =
            self.attend_after(layer, residual, &self.project(layer, residual)?, positions, pasts)?;
        Ok(self.feed_forward(layer, &attended, &[(0..attended.dim(0)?, &Edits::default())])?.0)
    }

    /// The queries, keys and values of a layer's input.
    pub(crate) fn project(&self, layer: usize, residual: &Tensor) -> Result<Tensor> {
        let (backend, layer) = (&self.settings.backend, &self.weights.layers[layer]);
        let x = backend.rms_norm(residual, &layer.attention_norm, self.architecture.norm_epsilon)?;
        Ok(backend.linear(&x, layer.qkv.get()?)?)
    }

    /// The residual after attention. `residual` lacks the settled tokens, and `qkv` has them.
    pub(crate) fn attend(
        &self,
        layer: usize,
        residual: &Tensor,
        qkv: &Tensor,
        positions: &Positions,
    ) -> Result<Tensor> {
        let mut pasts = vec![Past::default(); positions.sequences.len()];
        self.attend_after(layer, residual, qkv, positions, &mut Vec::from_iter(&mut pasts))
    }

    fn attend_after(
        &self,
        layer: usize,
        residual: &Tensor,
        qkv: &Tensor,
        Positions { sequences, settled, cos, sin }: &Positions,
        pasts: &mut [&mut Past],
    ) -> Result<Tensor> {
        let (backend, model) = (&self.settings.backend, &self.architecture);
        let attention = Attention {
            heads: model.heads,
            key_heads: model.key_heads,
            head_width: model.head_width,
            scale: model.scales.attention,
            cos,
            sin,
            sequences,
            settled,
        };
        let mixed = backend.attention(qkv, &attention, pasts)?;
        let branch = backend.linear(&mixed, self.weights.layers[layer].attention_output.get()?)?;
        Ok(backend.add_scaled(residual, &branch, model.scales.branch)?)
    }

    pub(crate) fn feed_forward_input(&self, layer: usize, residual: &Tensor) -> Result<Tensor> {
        let weight = &self.weights.layers[layer].feed_forward_norm;
        Ok(self.settings.backend.rms_norm(residual, weight, self.architecture.norm_epsilon)?)
    }

    /// The layer's output, and its router's decisions if it has one.
    pub(crate) fn feed_forward(
        &self,
        layer: usize,
        residual: &Tensor,
        edits: &EditedRows,
    ) -> Result<(Tensor, Option<Routing>)> {
        let (backend, weights) = (&self.settings.backend, &self.weights.layers[layer]);
        let x = self.feed_forward_input(layer, residual)?;
        let (branch, decisions) = match &weights.feed_forward {
            FeedForward::Dense(dense) => (backend.gated_mlp(&x, dense.mlp.get()?)?, None),
            FeedForward::Routed { router, experts } => {
                let mut decisions = self.route(layer as u16, &x, router.get()?, edits)?;
                let mixed = self.mix_experts(layer as u16, &x, experts, &mut decisions, edits)?;
                (mixed, Some(decisions))
            }
        };
        Ok((backend.add_scaled(residual, &branch, self.architecture.scales.branch)?, decisions))
    }

    /// What the head reads.
    pub(crate) fn final_norm(&self, residual: &Tensor) -> Result<Tensor> {
        let epsilon = self.architecture.norm_epsilon;
        Ok(self.settings.backend.rms_norm(residual, &self.weights.final_norm, epsilon)?)
    }

    /// Each row's loss on its target, in nats.
    pub(crate) fn losses(&self, residual: &Tensor, targets: &[u32]) -> Result<Vec<f32>> {
        let (x, scale) = (self.final_norm(residual)?, self.architecture.scales.logits);
        Ok(self.settings.backend.nll(&x, self.weights.head.get()?, scale, targets)?)
    }

    /// Each row's prediction, from the output of the final norm.
    pub(crate) fn summaries(&self, x: &Tensor, targets: &[u32]) -> Result<Vec<Summary>> {
        let (head, scale) = (self.weights.head.get()?, self.architecture.scales.logits);
        Ok(self.settings.backend.summaries(x, head, scale, targets)?)
    }

    /// How each row's prediction differs between two of the last layer's outputs.
    pub(crate) fn shifts(&self, before: &Tensor, after: &Tensor) -> Result<Vec<Shift>> {
        let (before, after) = (self.final_norm(before)?, self.final_norm(after)?);
        let (head, scale) = (self.weights.head.get()?, self.architecture.scales.logits);
        Ok(self.settings.backend.shifts(&before, &after, head, scale)?)
    }

    /// The norms are left empty.
    fn route(&self, layer: u16, x: &Tensor, router: &Matrix, edits: &EditedRows) -> Result<Routing> {
        let logits: Vec<f32> = self.settings.backend.linear(x, router)?.flatten_all()?.to_vec1()?;
        let geometry = &self.info.geometry;
        let rule = geometry.rule.expect("a model with a router has a rule");
        let slots = logits.len() / geometry.experts * rule.top_k;
        let masks: Vec<_> = edits.iter().map(|(_, edits)| edits.masked_in(layer)).collect();
        let (mut experts, mut gates) = (vec![0; slots], vec![0.0; slots]);
        let margins = (logits.par_chunks(geometry.experts).enumerate())
            .zip(experts.par_chunks_mut(rule.top_k).zip(gates.par_chunks_mut(rule.top_k)))
            .map(|((token, logits), (experts, gates))| {
                let masked = &masks[edits.partition_point(|(rows, _)| rows.end <= token)];
                rule.route(logits, Selection { bias: None, masked }, experts, gates)
            })
            .collect();
        Ok(Routing { experts, gates, norms: Vec::new(), margins })
    }

    /// Fills in the norms of `decisions`. A knocked-out expert still runs, so that it has one.
    fn mix_experts(
        &self,
        layer: u16,
        x: &Tensor,
        experts: &[Lazy<GatedMlp>],
        decisions: &mut Routing,
        edits: &EditedRows,
    ) -> Result<Tensor> {
        let mut is_used = vec![false; experts.len()];
        decisions.experts.iter().for_each(|&expert| is_used[usize::from(expert)] = true);
        let mlps: Vec<Option<&GatedMlp>> = experts
            .par_iter()
            .zip(is_used)
            .map(|(expert, used)| used.then(|| expert.get()).transpose())
            .collect::<Result<_>>()?;

        let (top_k, mut weights) = (self.info.geometry.top_k(), decisions.gates.clone());
        for (rows, edits) in edits {
            let slots = rows.start * top_k..rows.end * top_k;
            for (weight, &expert) in weights[slots.clone()].iter_mut().zip(&decisions.experts[slots]) {
                if edits.knockout.contains(&ExpertId { layer, expert }) {
                    *weight = 0.0;
                }
            }
        }
        let assignment = Assignment { top_k, experts: &decisions.experts, weights: &weights, mlps: &mlps };
        let (mixed, norms) = self.settings.backend.experts(x, &assignment)?;
        decisions.norms = norms;
        Ok(mixed)
    }
}

/// The rows of sequences of these lengths.
pub(crate) fn end_to_end(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let rows = |length| {
        end += length;
        end - length..end
    };
    lengths.into_iter().map(rows).collect()
}

pub(crate) fn rows_of(tensor: &Tensor, rows: &[usize]) -> Result<Tensor> {
    Ok(tensor.index_select(&Tensor::from_iter(rows.iter().map(|&row| row as u32), tensor.device())?, 0)?)
}

/// Runs a series of short operations on one of rayon's threads. From any other, each of them would
/// have to wake the pool and then wait to be woken.
pub(crate) fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}
