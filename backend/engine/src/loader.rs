//! Turns stored tensors into weights for one backend.

use crate::checkpoint::Checkpoint;
use crate::residency::{Lazy, Part, Residency, Role};
use crate::stored::{Stack, Stored};
use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use routescope_kernels::{Backend, Format, GatedMlp, Matrix, Precision, Source};
use std::sync::Arc;

/// Tensor names are relative to its prefix.
#[derive(Clone)]
pub struct Loader<'a> {
    checkpoint: &'a Checkpoint,
    pub backend: &'a Backend,
    precision: Precision,
    pub residency: Arc<Residency>,
    prefix: String,
    /// The layer that its weights belong to, or the number of layers for the head.
    pub stage: usize,
    /// Added to every norm's weight.
    norm_offset: f64,
    /// What the config says of the linear weights. The headers have the last word.
    format: Option<Format>,
}

/// An MLP in the checkpoint.
pub struct StoredMlp {
    pub gate_up: Vec<Stored>,
    pub down: Stored,
}

impl<'a> Loader<'a> {
    pub fn new(checkpoint: &'a Checkpoint, backend: &'a Backend, precision: Precision) -> Self {
        let (residency, prefix) = Default::default();
        Self { checkpoint, backend, precision, residency, prefix, stage: 0, norm_offset: 0.0, format: None }
    }

    pub fn under(&self, prefix: &str) -> Self {
        Self { prefix: format!("{}{prefix}", self.prefix), ..self.clone() }
    }

    pub fn for_stage(&self, stage: usize) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn with_norms_around_zero(&self) -> Self {
        Self { norm_offset: 1.0, ..self.clone() }
    }

    pub fn quantised(&self, format: Option<Format>) -> Self {
        Self { format, ..self.clone() }
    }

    /// Whether any tensor's name starts so.
    pub fn has(&self, start: &str) -> bool {
        self.checkpoint.has_prefix(&format!("{}{start}", self.prefix))
    }

    /// The first of these spellings that the checkpoint uses; failing all, the first.
    pub fn pick<'n>(&self, starts: &[&'n str]) -> &'n str {
        starts.iter().find(|start| self.has(start)).unwrap_or(&starts[0])
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Stored> {
        self.checkpoint.find(&format!("{}{name}", self.prefix), shape, None)
    }

    /// `NAME.weight`, which may be quantised.
    pub fn linear(&self, name: &str, outputs: usize, inputs: usize) -> Result<Stored> {
        self.checkpoint.find(&format!("{}{name}.weight", self.prefix), &[outputs, inputs], self.format)
    }

    pub fn integers(&self, name: &str, shape: [usize; 2]) -> Result<Vec<i64>> {
        self.checkpoint.integers(&format!("{}{name}", self.prefix), shape)
    }

    /// A small tensor, read now: f32, in host memory.
    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        Ok(self.tensor(name, shape)?.read()?.to_dtype(DType::F32)?.reshape(shape)?)
    }

    /// The same on the device.
    pub fn constant(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        Ok(self.values(name, shape)?.to_device(self.device())?)
    }

    pub fn norm(&self, name: &str, length: usize) -> Result<Tensor> {
        Ok((self.constant(&format!("{name}.weight"), &[length])? + self.norm_offset)?)
    }

    pub fn device(&self) -> &Device {
        self.backend.device()
    }

    /// One matrix from the rows of all `parts`.
    pub fn matrix(&self, parts: Vec<Stored>) -> Result<Lazy<Matrix>> {
        let (stack, backend, precision) = (Stack::new(parts)?, self.backend.clone(), self.precision);
        Ok(self
            .residency
            .add(self.part(Role::Common, &[&stack]), move || Ok(backend.matrix(&stack, precision)?)))
    }

    /// The matrix of one [linear](Self::linear) weight.
    pub fn linear_matrix(&self, name: &str, outputs: usize, inputs: usize) -> Result<Lazy<Matrix>> {
        self.matrix(vec![self.linear(name, outputs, inputs)?])
    }

    /// In f32 at every precision, for a router and its like: rounding would change their choices.
    pub fn exact_matrix(&self, weight: Stored) -> Result<Lazy<Matrix>> {
        Self { precision: Precision::Exact, ..self.clone() }.matrix(vec![weight])
    }

    /// `names` are those of the gate, up and down weights.
    pub fn stored_mlp(&self, names: [&str; 3], width: usize, neurons: usize) -> Result<StoredMlp> {
        let gate_up = vec![self.linear(names[0], neurons, width)?, self.linear(names[1], neurons, width)?];
        Ok(StoredMlp { gate_up, down: self.linear(names[2], width, neurons)? })
    }

    /// One MLP, or a bank of several.
    pub fn mlp(&self, mlps: &[StoredMlp], role: Role, limit: f32) -> Result<Lazy<GatedMlp>> {
        let gate_up = Stack::new(mlps.iter().flat_map(|mlp| mlp.gate_up.clone()).collect())?;
        let down = Stack::new(mlps.iter().map(|mlp| mlp.down.clone()).collect())?;
        let (backend, precision) = (self.backend.clone(), self.precision);
        Ok(self.residency.add(self.part(role, &[&gate_up, &down]), move || {
            Ok(GatedMlp {
                gate_up: backend.matrix(&gate_up, precision)?,
                down: backend.matrix(&down, precision)?,
                limit,
            })
        }))
    }

    /// In host memory, as the checkpoint has it.
    pub fn unpacked(&self, stored: Stored) -> Lazy<Tensor> {
        let bytes = stored.disk_bytes();
        self.residency
            .add(Part { stage: self.stage, role: Role::Extra, bytes, parameters: 0 }, move || stored.read())
    }

    fn part(&self, role: Role, stacks: &[&Stack]) -> Part {
        let bytes = stacks.iter().map(|stack| self.backend.matrix_bytes(*stack, self.precision)).sum();
        let parameters = stacks.iter().map(|stack| stack.shape().0 * stack.shape().1).sum();
        Part { stage: self.stage, role, bytes, parameters }
    }
}
