//! Gated MLPs, alone and as routed experts.

use crate::{Backend, Matrix, cpu, generic};
use candle_core::{Result, Tensor};
use std::ops::Range;

/// `down(silu(min(gate(x), limit)) * clamp(up(x), -limit, limit))`.
///
/// In a *bank* of experts, each matrix has the rows of one expert after those of another.
pub struct GatedMlp {
    /// The rows of `gate`, then those of `up`.
    pub gate_up: Matrix,
    pub down: Matrix,
    /// Infinite for most families.
    pub limit: f32,
}

/// Which experts each token goes to.
pub struct Assignment<'a> {
    pub top_k: usize,
    /// `[tokens, top_k]`, ascending along the last axis.
    pub experts: &'a [u16],
    /// What each slot's output is multiplied by.
    pub weights: &'a [f32],
    /// From [`Backend::bank_size`]. The last bank may have fewer experts.
    pub bank_size: usize,
    /// One that no token uses may be `None`.
    pub banks: &'a [Option<&'a GatedMlp>],
}

impl Assignment<'_> {
    /// For each bank that `tokens` use, in order: its weights, and the slots of each of its experts.
    pub(crate) fn by_bank(&self, tokens: Range<usize>) -> Vec<(&GatedMlp, Vec<Vec<usize>>)> {
        let mut slots = vec![vec![Vec::new(); self.bank_size]; self.banks.len()];
        for slot in tokens.start * self.top_k..tokens.end * self.top_k {
            let expert = usize::from(self.experts[slot]);
            slots[expert / self.bank_size][expert % self.bank_size].push(slot);
        }
        let used = self.banks.iter().zip(slots).filter(|(_, slots)| slots.iter().any(|own| !own.is_empty()));
        used.map(|(bank, slots)| (bank.expect("a bank with tokens is loaded"), slots)).collect()
    }
}

impl Backend {
    /// How many experts, of so many parameters each, are held and multiplied together.
    pub fn bank_size(&self, parameters: usize) -> usize {
        /// Bounds what is widened at once, and keeps a bank within candle's 32-bit element counts.
        const BANK_PARAMETERS: usize = 1 << 29;
        match self {
            Self::Cpu(_) => 1,
            Self::Generic(_) => (BANK_PARAMETERS / parameters).clamp(1, 64),
        }
    }

    /// The input of the MLP's `down`.
    pub fn mlp_activations(&self, x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::mlp_activations(x, mlp),
            Self::Generic(_) => generic::mlp_activations(x, mlp),
        }
    }

    pub fn gated_mlp(&self, x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::gated_mlp(x, mlp),
            Self::Generic(_) => self.linear(&generic::mlp_activations(x, mlp)?, &mlp.down),
        }
    }

    /// Each token's weighted sum of its experts, and the L2 norm of each slot's unweighted output.
    pub fn experts(&self, x: &Tensor, assignment: &Assignment) -> Result<(Tensor, Vec<f32>)> {
        match self {
            Self::Cpu(_) => cpu::experts(x, assignment),
            Self::Generic(_) => generic::experts(x, assignment),
        }
    }
}
