//! A layer's second branch: one MLP, or a router and its experts.

use crate::architecture::Architecture;
use crate::loader::{Loader, StoredMlp};
use crate::residency::{Lazy, Role};
use crate::stored::Stored;
use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;
use routescope_kernels::{Assignment, Backend, GatedMlp, Matrix};
use routescope_shared::capture::Routing;
use routescope_shared::edits::Edits;
use routescope_shared::ids::ExpertId;
use routescope_shared::routing::{RoutingRule, Selection};
use std::ops::Range;
use std::sync::Arc;

/// The names of an MLP's gate, up and down weights.
pub const PROJECTIONS: [&str; 3] = ["gate_proj", "up_proj", "down_proj"];
pub const NUMBERED: [&str; 3] = ["w1", "w3", "w2"];

/// Ranges of rows that cover a tensor in order, each with its edits.
pub type EditedRows<'a> = [(Range<usize>, &'a Edits)];

pub enum FeedForward {
    Dense(Dense),
    Routed(Routed),
}

pub struct Dense {
    pub neurons: usize,
    pub mlp: Lazy<GatedMlp>,
    /// `[width, neurons]`. Only steering reads it.
    pub stored_down: Lazy<Tensor>,
}

pub struct Routed {
    layer: u16,
    rule: RoutingRule,
    experts: usize,
    router: Lazy<Matrix>,
    pub choice: Choice,
    bank_size: usize,
    banks: Vec<Lazy<GatedMlp>>,
    /// Runs on every token, and is no part of a capture.
    shared: Option<Lazy<GatedMlp>>,
    /// One row, whose sigmoid scales the shared expert.
    pub shared_gate: Option<Lazy<Matrix>>,
}

/// How a token's experts are chosen. Their weights always come from the router's scores.
pub enum Choice {
    Plain,
    Biased(Vec<f32>),
    /// `[vocabulary, top_k]`.
    Hashed(Vec<u16>),
}

impl FeedForward {
    /// Under `mlp.`.
    pub fn dense(layer: &Loader, model: &Architecture, neurons: usize) -> Result<Self> {
        let stored = layer.under("mlp.").stored_mlp(PROJECTIONS, model.width, neurons)?;
        let stored_down = layer.unpacked(stored.down.clone());
        Ok(Self::Dense(Dense {
            neurons,
            mlp: layer.mlp(&[stored], Role::Common, model.activation_limit)?,
            stored_down,
        }))
    }

    /// The branch's output, and its router's decisions if it has one. `tokens` has each row's id.
    pub fn run(
        &self,
        backend: &Backend,
        x: &Tensor,
        tokens: &[u32],
        edits: &EditedRows,
    ) -> Result<(Tensor, Option<Routing>)> {
        let routed = match self {
            Self::Dense(dense) => return Ok((backend.gated_mlp(x, &*dense.mlp.get()?)?, None)),
            Self::Routed(routed) => routed,
        };
        let mut decisions = routed.route(backend, x, tokens, edits)?;
        let mut total = routed.mix_experts(backend, x, &mut decisions, edits)?;
        if let Some(shared) = &routed.shared {
            let shared = backend.gated_mlp(x, &*shared.get()?)?;
            total = match &routed.shared_gate {
                Some(gate) => backend.add_gated(&total, &shared, &backend.linear(x, &*gate.get()?)?)?,
                None => backend.add_scaled(&total, &shared, 1.0)?,
            };
        }
        Ok((total, Some(decisions)))
    }
}

impl Routed {
    /// From `gate` and `experts.` in the block. transformers 5 fuses the experts, and saves them either way.
    pub fn find(block: &Loader, model: &Architecture, neurons: usize, names: [&str; 3]) -> Result<Self> {
        let count = model.geometry.experts;
        let expert =
            |index| block.under(&format!("experts.{index}.")).stored_mlp(names, model.width, neurons);
        let experts = match block.has("experts.gate_up_proj") {
            true => fused_experts(block, model, neurons, ["experts.gate_up_proj", "experts.down_proj"])?,
            false => (0..count).map(expert).collect::<Result<_>>()?,
        };
        Self::new(block, model, block.tensor("gate.weight", &[count, model.width])?, &experts)
    }

    pub fn new(block: &Loader, model: &Architecture, router: Stored, experts: &[StoredMlp]) -> Result<Self> {
        let bank_size = block.backend.bank_size(3 * model.width * experts[0].down.columns);
        Ok(Self {
            layer: block.stage as u16,
            rule: model.geometry.rule.expect("a model with a router has a rule"),
            experts: experts.len(),
            router: block.exact_matrix(router)?,
            choice: Choice::Plain,
            bank_size,
            banks: experts
                .chunks(bank_size)
                .map(|bank| block.mlp(bank, Role::Expert, model.activation_limit))
                .collect::<Result<_>>()?,
            shared: None,
            shared_gate: None,
        })
    }

    /// `expert` is the loader of its tensors.
    pub fn add_shared(
        &mut self,
        expert: &Loader,
        model: &Architecture,
        neurons: usize,
        names: [&str; 3],
    ) -> Result<()> {
        let stored = expert.stored_mlp(names, model.width, neurons)?;
        self.shared = Some(expert.mlp(&[stored], Role::Common, model.activation_limit)?);
        Ok(())
    }

    /// The norms are left empty.
    fn route(&self, backend: &Backend, x: &Tensor, tokens: &[u32], edits: &EditedRows) -> Result<Routing> {
        let logits: Vec<f32> = backend.linear(x, &*self.router.get()?)?.flatten_all()?.to_vec1()?;
        let (rule, top_k) = (self.rule, self.rule.top_k);
        let slots = logits.len() / self.experts * top_k;
        let masks: Vec<_> = edits.iter().map(|(_, edits)| edits.masked_in(self.layer)).collect();
        let (mut experts, mut gates) = (vec![0; slots], vec![0.0; slots]);
        let margins = (logits.par_chunks(self.experts).enumerate())
            .zip(experts.par_chunks_mut(top_k).zip(gates.par_chunks_mut(top_k)))
            .map(|((row, logits), (experts, gates))| {
                let masked = &masks[edits.partition_point(|(rows, _)| rows.end <= row)];
                match &self.choice {
                    Choice::Plain => rule.route(logits, Selection { bias: None, masked }, experts, gates),
                    Choice::Biased(bias) => {
                        rule.route(logits, Selection { bias: Some(bias), masked }, experts, gates)
                    }
                    Choice::Hashed(table) => {
                        experts.copy_from_slice(&table[tokens[row] as usize * top_k..][..top_k]);
                        rule.weigh(&rule.scores(logits), experts, gates);
                        0.0
                    }
                }
            })
            .collect();
        Ok(Routing { experts, gates, norms: Vec::new(), margins })
    }

    /// Fills in the norms of `decisions`. A knocked-out expert still runs, so that it has one.
    fn mix_experts(
        &self,
        backend: &Backend,
        x: &Tensor,
        decisions: &mut Routing,
        edits: &EditedRows,
    ) -> Result<Tensor> {
        let mut is_used = vec![false; self.banks.len()];
        decisions.experts.iter().for_each(|&expert| is_used[usize::from(expert) / self.bank_size] = true);
        let loaded: Vec<Option<Arc<GatedMlp>>> = (self.banks.par_iter().zip(is_used))
            .map(|(bank, used)| used.then(|| bank.get()).transpose())
            .collect::<Result<_>>()?;

        let (top_k, mut weights) = (self.rule.top_k, decisions.gates.clone());
        for (rows, edits) in edits {
            let slots = rows.start * top_k..rows.end * top_k;
            for (weight, &expert) in weights[slots.clone()].iter_mut().zip(&decisions.experts[slots]) {
                if edits.knockout.contains(&ExpertId { layer: self.layer, expert }) {
                    *weight = 0.0;
                }
            }
        }
        let banks = &Vec::from_iter(loaded.iter().map(Option::as_deref));
        let assignment = Assignment {
            top_k,
            experts: &decisions.experts,
            weights: &weights,
            bank_size: self.bank_size,
            banks,
        };
        let (mixed, norms) = backend.experts(x, &assignment)?;
        decisions.norms = norms;
        Ok(mixed)
    }
}

/// All the experts in two tensors, the gates before the ups in the first.
pub fn fused_experts(
    block: &Loader,
    model: &Architecture,
    neurons: usize,
    names: [&str; 2],
) -> Result<Vec<StoredMlp>> {
    let (count, width) = (model.geometry.experts, model.width);
    let gate_up = block.tensor(names[0], &[count, 2 * neurons, width])?;
    let down = block.tensor(names[1], &[count, width, neurons])?;
    let expert = |index| StoredMlp {
        gate_up: vec![gate_up.block(index, 2 * neurons)],
        down: down.block(index, width),
    };
    Ok((0..count).map(expert).collect())
}
