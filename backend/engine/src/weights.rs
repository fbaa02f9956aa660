//! A model's weights. Each matrix is read and packed on first use, and its source is dropped.

use crate::architecture::Architecture;
use crate::checkpoint::{Checkpoint, Stored};
use anyhow::Result;
use candle_core::{DType, Tensor};
use rayon::prelude::*;
use routescope_kernels::{Backend, GatedMlp, Matrix, Precision};
use std::sync::OnceLock;

pub struct Weights {
    /// Rows are read as tokens need them.
    pub embedding: Stored,
    pub layers: Vec<Layer>,
    pub final_norm: Tensor,
    pub head: Lazy<Matrix>,
    pub stored_head: Stored,
}

pub struct Layer {
    pub attention_norm: Tensor,
    /// The rows of the queries, the keys and the values.
    pub qkv: Lazy<Matrix>,
    pub attention_output: Lazy<Matrix>,
    pub feed_forward_norm: Tensor,
    pub feed_forward: FeedForward,
}

pub enum FeedForward {
    Dense(Dense),
    Routed { router: Lazy<Matrix>, experts: Vec<Lazy<GatedMlp>> },
}

pub struct Dense {
    pub mlp: Lazy<GatedMlp>,
    /// `[width, neurons]` in host memory, as the checkpoint has it. Only steering reads it.
    pub stored_down: Lazy<Tensor>,
}

impl Weights {
    /// Checks that every tensor is there with its shape, and reads only the norms.
    pub fn find(loader: &Loader, model: &Architecture) -> Result<Self> {
        const HEAD: &str = "lm_head.weight";
        let table = |name| loader.checkpoint.find("", &[name], &[model.vocabulary, model.width]);
        let embedding = table("model.embed_tokens.weight")?;
        // transformers, too, prefers a stored head to tying.
        let head =
            if model.tied_head && !loader.checkpoint.has(HEAD) { embedding.clone() } else { table(HEAD)? };
        let layer = |index| Layer::find(loader, model, &format!("model.layers.{index}."));
        Ok(Self {
            embedding,
            layers: (0..model.geometry.layers).map(layer).collect::<Result<_>>()?,
            final_norm: loader.vector("model.", "norm.weight", model.width)?,
            head: loader.matrix(vec![head.clone()]),
            stored_head: head,
        })
    }
}

impl Layer {
    fn find(loader: &Loader, model: &Architecture, prefix: &str) -> Result<Self> {
        let (queries, keys) = (model.heads * model.head_width, model.key_heads * model.head_width);
        let projection = |name: &str, shape: [usize; 2]| {
            loader.checkpoint.find(prefix, &[&format!("self_attn.{name}_proj.weight")], &shape)
        };
        let qkv = [("q", queries), ("k", keys), ("v", keys)]
            .map(|(name, rows)| projection(name, [rows, model.width]));
        Ok(Self {
            attention_norm: loader.vector(prefix, "input_layernorm.weight", model.width)?,
            qkv: loader.matrix(qkv.into_iter().collect::<Result<_>>()?),
            attention_output: loader.matrix(vec![projection("o", [model.width, queries])?]),
            feed_forward_norm: loader.vector(prefix, "post_attention_layernorm.weight", model.width)?,
            feed_forward: (model.feed_forward)(loader, model, prefix)?,
        })
    }

    /// Makes the whole layer resident.
    pub fn load(&self) -> Result<()> {
        let (router, mlps) = match &self.feed_forward {
            FeedForward::Dense(dense) => (None, std::slice::from_ref(&dense.mlp)),
            FeedForward::Routed { router, experts } => (Some(router), experts.as_slice()),
        };
        let matrices = [&self.qkv, &self.attention_output].into_par_iter().chain(router);
        let matrices = matrices.map(|matrix| matrix.get().map(drop));
        matrices.chain(mlps.par_iter().map(|mlp| mlp.get().map(drop))).collect()
    }
}

pub struct Lazy<T> {
    resident: OnceLock<T>,
    load: Box<dyn Fn() -> Result<T> + Send + Sync>,
}

impl<T> Lazy<T> {
    fn new(load: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self { resident: OnceLock::new(), load: Box::new(load) }
    }

    pub fn get(&self) -> Result<&T> {
        if let Some(resident) = self.resident.get() {
            return Ok(resident);
        }
        let loaded = (self.load)()?;
        Ok(self.resident.get_or_init(|| loaded))
    }
}

/// Turns stored tensors into weights for one backend.
pub struct Loader<'a> {
    pub checkpoint: &'a Checkpoint,
    pub backend: &'a Backend,
    pub precision: Precision,
}

impl Loader<'_> {
    /// One matrix from the rows of all `parts`.
    pub fn matrix(&self, parts: Vec<Stored>) -> Lazy<Matrix> {
        Lazy::new(self.packer(parts, self.precision))
    }

    /// A router is f32 at every precision: rounding would change which experts it picks.
    pub fn router(&self, weight: Stored) -> Lazy<Matrix> {
        Lazy::new(self.packer(vec![weight], Precision::Exact))
    }

    pub fn mlp(&self, gate_up: Vec<Stored>, down: Stored) -> Lazy<GatedMlp> {
        let (gate_up, down) = (self.packer(gate_up, self.precision), self.packer(vec![down], self.precision));
        Lazy::new(move || Ok(GatedMlp { gate_up: gate_up()?, down: down()? }))
    }

    pub fn dense(&self, gate_up: Vec<Stored>, down: Stored) -> FeedForward {
        let mlp = self.mlp(gate_up, down.clone());
        FeedForward::Dense(Dense {
            mlp,
            stored_down: Lazy::new(move || Stored::read(std::slice::from_ref(&down))),
        })
    }

    fn vector(&self, prefix: &str, name: &str, length: usize) -> Result<Tensor> {
        let stored = Stored::read(&[self.checkpoint.find(prefix, &[name], &[length])?])?;
        Ok(stored.squeeze(0)?.to_dtype(DType::F32)?.to_device(self.backend.device())?)
    }

    fn packer(&self, parts: Vec<Stored>, precision: Precision) -> impl Fn() -> Result<Matrix> + use<> {
        let backend = self.backend.clone();
        move || Ok(backend.matrix(&Stored::read(&parts)?, precision)?)
    }
}
