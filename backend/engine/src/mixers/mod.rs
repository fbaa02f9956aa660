//! A layer's first branch, through which a token reads those before it.

mod attention;
mod compressed;
mod delta_net;

pub use attention::{HeadNorms, Heads};
pub use compressed::{Compression, LatentHeads};
pub use delta_net::DeltaHeads;

use anyhow::Result;
use candle_core::Tensor;
use routescope_kernels::{Backend, Pasts, Positions};

/// In two halves, so that an edited run can take the first from the unedited one for the tokens that
/// its edits have not reached.
pub trait Mixer: Send + Sync {
    /// From `[tokens, width]` to `[tokens, projected_width]`, each token by itself.
    fn project(&self, backend: &Backend, x: &Tensor) -> Result<Tensor>;

    /// From there to `[unsettled tokens, width]`.
    fn mix(&self, backend: &Backend, projected: &Tensor, at: &Positions, pasts: Pasts) -> Result<Tensor>;

    fn projected_width(&self) -> usize;

    /// The f32 values in the past of so many tokens.
    fn past_values(&self, tokens: usize) -> usize;
}

/// The most tokens that any of the sequences has, with its past.
fn longest(at: &Positions, pasts: Pasts) -> usize {
    let earlier = pasts.iter().map(|past| past.tokens).chain(std::iter::repeat(0));
    at.sequences.iter().zip(earlier).map(|(rows, earlier)| earlier + rows.len()).max().unwrap_or(0)
}
