//! The parts of DeepSeek-V4's attention, in which all heads read one vector that is both key and value.
//! A token sees the vectors of a window of recent tokens, and *entries* that each stand for a group of
//! earlier ones.

use crate::{Backend, Precision, cpu, generic};
use candle_core::{Result, Tensor};

/// Rotary positions on the last channels of each head, in adjacent pairs.
pub struct Turn<'a> {
    pub head_width: usize,
    /// `[positions, pairs]`.
    pub cos: &'a Tensor,
    pub sin: &'a Tensor,
    /// Of each row.
    pub positions: &'a [u32],
    pub is_reversed: bool,
}

/// How a group of tokens becomes an entry: for each channel, a mean weighted by a softmax of its gates.
pub struct Pooling {
    /// `[tokens in a group, channels]`, added to the gates.
    pub offsets: Tensor,
    /// Whether an entry is half as wide, and pools the first half of the previous group's channels
    /// with the second half of its own.
    pub overlaps: bool,
}

/// The entries that some consecutive tokens of one sequence may see.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    /// `[entries, width]`, from the sequence's start. A token sees the groups that are complete at it.
    pub vectors: &'a Tensor,
    pub group_tokens: usize,
    /// The first token's position.
    pub first_position: usize,
}

impl Entries<'_> {
    pub(crate) fn visible_to(&self, row: usize) -> usize {
        (self.first_position + row + 1) / self.group_tokens
    }
}

pub struct Latent<'a> {
    /// `[tokens, head_width]`, ending with the queries' own tokens.
    pub recent: &'a Tensor,
    /// Tokens seen, the query's own among them.
    pub window: usize,
    pub entries: Option<Entries<'a>>,
    /// From [`Backend::choose_entries`]; without it, every visible entry is read.
    pub chosen: Option<&'a Tensor>,
    /// `[heads]`: a score that takes its share of each softmax and adds nothing.
    pub sinks: &'a Tensor,
}

impl Backend {
    pub fn turn(&self, x: &Tensor, turn: &Turn) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::turn(x, turn),
            Self::Generic(_) => generic::turn(x, turn),
        }
    }

    /// From whole groups of `[tokens, values + gates]` to one row for each.
    pub fn pool(&self, x: &Tensor, pooling: &Pooling) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::pool(x, pooling),
            Self::Generic(_) => generic::pool(x, pooling),
        }
    }

    /// `[tokens, entries]`, 1 for each token's `count` best visible keys and 0 for other visible ones. A
    /// key's score is the sum over the heads of `weight * relu(query . key)`.
    pub fn choose_entries(
        &self,
        queries: &Tensor,
        weights: &Tensor,
        keys: Entries,
        count: usize,
    ) -> Result<Tensor> {
        match self {
            Self::Cpu(isa) => {
                cpu::choose_entries(queries, weights, keys, count, isa.kernel(Precision::Exact))
            }
            Self::Generic(_) => generic::choose_entries(queries, weights, keys, count),
        }
    }

    /// For consecutive tokens of one sequence, from `[tokens, heads * head_width]` to the same shape.
    pub fn latent_attention(&self, queries: &Tensor, latent: &Latent) -> Result<Tensor> {
        match self {
            Self::Cpu(isa) => cpu::latent_attention(queries, latent, isa.kernel(Precision::Exact)),
            Self::Generic(_) => generic::latent_attention(queries, latent),
        }
    }
}
