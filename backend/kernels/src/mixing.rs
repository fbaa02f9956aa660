//! The operations through which a token reads those before it: attention and the gated delta net.

use crate::{Backend, Precision, cpu, generic};
use candle_core::{Result, Tensor, bail};
use std::ops::Range;

/// Where some sequences lie among the rows of a tensor.
#[derive(Clone, Default)]
pub struct Positions {
    /// The rows of each sequence. Together they cover the tensor, in order.
    pub sequences: Vec<Range<usize>>,
    /// For each sequence, how many of its first tokens are read by later ones but get no output.
    pub settled: Vec<usize>,
}

impl Positions {
    /// Sequences of these lengths, end to end, none of them settled.
    pub fn new(lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut positions = Self::default();
        lengths.into_iter().for_each(|length| positions.push(length, 0));
        positions
    }

    pub fn push(&mut self, length: usize, settled: usize) {
        let start = self.sequences.last().map_or(0, |last| last.end);
        self.sequences.push(start..start + length);
        self.settled.push(settled);
    }

    /// For each sequence, the rows that get an output.
    pub fn unsettled(&self) -> impl Iterator<Item = Range<usize>> {
        self.sequences.iter().zip(&self.settled).map(|(rows, settled)| rows.start + settled..rows.end)
    }
}

/// What one layer keeps of a sequence's tokens so far. A clone continues by itself.
#[derive(Clone, Default)]
pub struct Past {
    pub tokens: usize,
    /// The keys and values of attention on a CPU, by key head.
    pub(crate) packed: Vec<cpu::Memory>,
    /// The delta net on a CPU, by key head.
    pub(crate) recurrent: Vec<cpu::Recurrent>,
    /// Otherwise, what the operation that fills it says.
    pub tensors: Vec<Tensor>,
}

impl Past {
    /// Its memory grows in steps of at most this many tokens: the widest kernel's panel.
    pub const GROWTH_TOKENS: usize = 64;
}

/// Either one for each sequence, which follows it and is added to it, or none at all.
pub type Pasts<'a, 'b> = &'a mut [&'b mut Past];

/// Causal attention with grouped keys and rotary positions.
pub struct Attention<'a> {
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    /// Multiplies each query-key product.
    pub scale: f32,
    /// `[positions, pairs]`. Channel `j` turns with channel `j + pairs`, and the rest stay.
    pub cos: &'a Tensor,
    pub sin: &'a Tensor,
    /// Whether the values are followed by a gate for each output, which is multiplied by its sigmoid.
    pub is_gated: bool,
}

impl Attention<'_> {
    pub fn width_of(heads: usize, key_heads: usize, head_width: usize, is_gated: bool) -> usize {
        ((1 + usize::from(is_gated)) * heads + 2 * key_heads) * head_width
    }

    pub(crate) fn input_width(&self) -> usize {
        Self::width_of(self.heads, self.key_heads, self.head_width, self.is_gated)
    }
}

/// A recurrence in which each value head keeps a `[key_width, value_width]` state.
pub struct DeltaNet {
    pub key_heads: usize,
    pub value_heads: usize,
    pub key_width: usize,
    pub value_width: usize,
    /// `[taps, channels]`, over the queries, keys and values. The last tap is the token's own.
    pub convolution: Tensor,
    /// `[value_heads]`: the state is multiplied by `exp(decay_rate * softplus(a + decay_bias))`.
    pub decay_rate: Tensor,
    pub decay_bias: Tensor,
    /// `[value_width]`, for the norm of each head's output.
    pub norm: Tensor,
    pub norm_epsilon: f32,
}

impl DeltaNet {
    /// Under the root that brings queries and keys to unit length.
    pub(crate) const UNIT_EPSILON: f32 = 1e-6;

    pub fn input_width(&self) -> usize {
        self.columns().a.end
    }

    pub(crate) fn columns(&self) -> DeltaColumns {
        let (keys, values) = (self.key_heads * self.key_width, self.value_heads * self.value_width);
        let mut end = 0;
        let mut next = |width: usize| {
            end += width;
            end - width..end
        };
        DeltaColumns {
            queries: next(keys),
            keys: next(keys),
            values: next(values),
            gates: next(values),
            b: next(self.value_heads),
            a: next(self.value_heads),
        }
    }
}

/// The parts of a row of a delta net's input, in order. The first three go through the convolution.
pub(crate) struct DeltaColumns {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
    pub values: Range<usize>,
    /// Of the outputs.
    pub gates: Range<usize>,
    /// For each value head: `b` sets how strongly a token writes to the state, and `a` how that decays.
    pub b: Range<usize>,
    pub a: Range<usize>,
}

impl Backend {
    /// From `[tokens, queries + keys + values + gates]`, before rotation, to `[unsettled tokens, heads *
    /// head_width]`. Memory grows linearly with a sequence's length.
    pub fn attention(&self, x: &Tensor, shape: &Attention, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        check(x, shape.input_width(), at, pasts)?;
        match self {
            Self::Cpu(isa) => cpu::attention(x, shape, at, pasts, isa.kernel(Precision::Exact)),
            Self::Generic(_) => generic::attention(x, shape, at, pasts),
        }
    }

    /// From `[tokens, queries + keys + values + gates + b + a]`, before the convolution, to the normed
    /// and gated `[unsettled tokens, value_heads * value_width]`.
    pub fn delta_net(&self, x: &Tensor, net: &DeltaNet, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        check(x, net.input_width(), at, pasts)?;
        match self {
            Self::Cpu(_) => cpu::delta_net(x, net, at, pasts),
            Self::Generic(_) => generic::delta_net(x, net, at, pasts),
        }
    }
}

fn check(x: &Tensor, width: usize, at: &Positions, pasts: Pasts) -> Result<()> {
    assert!(pasts.is_empty() || pasts.len() == at.sequences.len());
    if x.dim(1)? != width {
        bail!("{:?} does not hold the stated heads", x.shape());
    }
    Ok(())
}
