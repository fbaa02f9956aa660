//! A model's weights. Finding them checks that every tensor is there with its shape, and reads only
//! the small ones.

use crate::architecture::Architecture;
use crate::feed_forward::FeedForward;
use crate::junction::Junction;
use crate::loader::Loader;
use crate::mixers::Mixer;
use crate::residency::{Lazy, Residency};
use crate::stored::Stored;
use anyhow::Result;
use routescope_kernels::Matrix;
use std::sync::Arc;

pub struct Weights {
    /// Rows are read as tokens need them.
    pub embedding: Stored,
    pub layers: Vec<Layer>,
    pub before_head: Junction,
    pub head: Lazy<Matrix>,
    pub stored_head: Stored,
    pub residency: Arc<Residency>,
}

pub struct Layer {
    pub before_mixer: Junction,
    pub mixer: Box<dyn Mixer>,
    pub before_feed_forward: Junction,
    pub feed_forward: FeedForward,
}

impl Weights {
    /// Under the names that transformers gives most families. `branches` gets each layer's loader.
    pub fn find(
        root: &Loader,
        model: &Architecture,
        branches: impl Fn(&Loader) -> Result<(Box<dyn Mixer>, FeedForward)>,
    ) -> Result<Self> {
        let body =
            root.under(if root.has("model.language_model.") { "model.language_model." } else { "model." });
        let table = |loader: &Loader, name| loader.linear(name, model.vocabulary, model.width);
        let embedding = table(&body, "embed_tokens")?;
        // transformers, too, prefers a stored head to tying.
        let head = if model.tied_head && !root.has("lm_head.") {
            embedding.clone()
        } else {
            table(root, "lm_head")?
        };
        let layer = |loader: &Loader| {
            let (mixer, feed_forward) = branches(loader)?;
            Ok(Layer {
                before_mixer: Junction::new(loader, model, "input_layernorm")?,
                mixer,
                before_feed_forward: Junction::new(loader, model, "post_attention_layernorm")?,
                feed_forward,
            })
        };
        Self::assemble(&body, model, embedding, layer, |loader| Junction::new(loader, model, "norm"), head)
    }

    pub fn assemble(
        body: &Loader,
        model: &Architecture,
        embedding: Stored,
        layer: impl Fn(&Loader) -> Result<Layer>,
        before_head: impl Fn(&Loader) -> Result<Junction>,
        head: Stored,
    ) -> Result<Self> {
        let layer = |index| layer(&body.for_stage(index).under(&format!("layers.{index}.")));
        let last = body.for_stage(model.geometry.layers);
        Ok(Self {
            embedding,
            layers: (0..model.geometry.layers).map(layer).collect::<Result<_>>()?,
            before_head: before_head(&last)?,
            head: last.matrix(vec![head.clone()])?,
            stored_head: head,
            residency: body.residency.clone(),
        })
    }
}
