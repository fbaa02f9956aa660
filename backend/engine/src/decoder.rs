//! The steps of a forward pass. The residual is `[tokens, streams * width]`, with sequences end to end.

use crate::feed_forward::EditedRows;
use crate::junction::Rejoin;
use crate::model::Model;
use crate::stored::Stack;
use anyhow::Result;
use candle_core::{DType, Tensor};
use routescope_kernels::{Pasts, Positions, Shift, Summary};
use routescope_shared::capture::Routing;
use routescope_shared::edits::Edits;

impl Model {
    /// The first layer's input.
    pub(crate) fn embed(&self, tokens: &[u32]) -> Result<Tensor> {
        let rows =
            Stack::new(tokens.iter().map(|&id| self.weights.embedding.block(id as usize, 1)).collect())?;
        let embedded = rows.read()?.to_device(self.settings.backend.device())?.to_dtype(DType::F32)?;
        let scaled = (embedded * f64::from(self.architecture.scales.embedding))?;
        Ok(Tensor::cat(&vec![scaled; self.architecture.streams], 1)?)
    }

    /// Says that so many tokens are about to go through a layer, so that its weights and the next are read.
    pub(crate) fn enter(&self, layer: usize, tokens: usize) {
        let geometry = &self.info.geometry;
        self.weights.residency.enter(layer, tokens * geometry.top_k() >= 2 * geometry.experts);
    }

    /// An unedited layer's output for tokens that follow their sequences' pasts, and are added to them.
    pub(crate) fn continue_layer(
        &self,
        layer: usize,
        residual: &Tensor,
        tokens: &[u32],
        positions: &Positions,
        pasts: Pasts,
    ) -> Result<Tensor> {
        let rows = residual.dim(0)?;
        self.enter(layer, rows);
        let mixed = {
            let (projected, rejoin) = self.project(layer, residual)?;
            self.mix(layer, rejoin, &projected, positions, pasts)?
        };
        Ok(self.feed_forward(layer, &mixed, tokens, &[(0..rows, &Edits::default())])?.0)
    }

    /// What the layer's mixer needs of each token, such as its query, key and value.
    pub(crate) fn project(&self, layer: usize, residual: &Tensor) -> Result<(Tensor, Rejoin<'_>)> {
        let (backend, layer) = (&self.settings.backend, &self.weights.layers[layer]);
        let (x, rejoin) = layer.before_mixer.read(backend, residual)?;
        Ok((layer.mixer.project(backend, &x)?, rejoin))
    }

    /// The residual after the mixer. `rejoin` lacks the settled tokens, and `projected` has them.
    pub(crate) fn mix(
        &self,
        layer: usize,
        rejoin: Rejoin,
        projected: &Tensor,
        positions: &Positions,
        pasts: Pasts,
    ) -> Result<Tensor> {
        let (backend, layer) = (&self.settings.backend, &self.weights.layers[layer]);
        rejoin.write(backend, &layer.mixer.mix(backend, projected, positions, pasts)?)
    }

    /// The layer's output, and its router's decisions if it has one. Only hashed layers read `tokens`.
    pub(crate) fn feed_forward(
        &self,
        layer: usize,
        residual: &Tensor,
        tokens: &[u32],
        edits: &EditedRows,
    ) -> Result<(Tensor, Option<Routing>)> {
        let (backend, layer) = (&self.settings.backend, &self.weights.layers[layer]);
        let (x, rejoin) = layer.before_feed_forward.read(backend, residual)?;
        let (branch, decisions) = layer.feed_forward.run(backend, &x, tokens, edits)?;
        Ok((rejoin.write(backend, &branch)?, decisions))
    }

    /// What the head reads.
    pub(crate) fn final_norm(&self, residual: &Tensor) -> Result<Tensor> {
        Ok(self.weights.before_head.read(&self.settings.backend, residual)?.0)
    }

    /// Each row's loss on its target, in nats.
    pub(crate) fn losses(&self, residual: &Tensor, targets: &[u32]) -> Result<Vec<f32>> {
        let (x, scale) = (self.final_norm(residual)?, self.architecture.scales.logits);
        Ok(self.settings.backend.nll(&x, &*self.weights.head.get()?, scale, targets)?)
    }

    /// Each row's prediction, from the output of the final norm.
    pub(crate) fn summaries(&self, x: &Tensor, targets: &[u32]) -> Result<Vec<Summary>> {
        let (head, scale) = (self.weights.head.get()?, self.architecture.scales.logits);
        Ok(self.settings.backend.summaries(x, &head, scale, targets)?)
    }

    /// How each row's prediction differs between two of the last layer's outputs.
    pub(crate) fn shifts(&self, before: &Tensor, after: &Tensor) -> Result<Vec<Shift>> {
        let (before, after) = (self.final_norm(before)?, self.final_norm(after)?);
        let (head, scale) = (self.weights.head.get()?, self.architecture.scales.logits);
        Ok(self.settings.backend.shifts(&before, &after, &head, scale)?)
    }
}

/// Runs a series of short operations on one of rayon's threads. From any other, each of them would
/// have to wake the pool and then wait to be woken.
pub(crate) fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}
