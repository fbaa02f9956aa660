//! Vectors added to the residual, and the MLP neurons that they come from.

use crate::feed_forward::{Dense, FeedForward};
use crate::{Model, Wave};
use anyhow::{Result, bail, ensure};
use candle_core::{DType, Tensor};
use std::ops::Range;

/// Vectors added to layers' outputs at every position. Empty is the unsteered model.
#[derive(Clone, Debug, Default)]
pub struct Steering(pub Vec<(u16, Vec<f32>)>);

impl Steering {
    /// The first layer whose output changes.
    pub(crate) fn first_layer(&self) -> Option<usize> {
        let effective = self.0.iter().filter(|(_, vector)| vector.iter().any(|&value| value != 0.0));
        effective.map(|&(layer, _)| layer.into()).min()
    }
}

impl Model {
    /// The unit direction in the residual that raising this neuron's `down_proj` input pushes along,
    /// times the scale of the residual branch. It reads that layer's `down_proj`, which
    /// is kept while there is room.
    pub fn neuron_direction(&self, layer: u16, neuron: u32) -> Result<Vec<f32>> {
        let (dense, neurons) = (self.dense(layer.into())?, self.info.neurons);
        ensure!(
            (neuron as usize) < neurons,
            "the model has no neuron {neuron}: a layer has 0 to {}",
            neurons - 1
        );
        let column = dense.stored_down.get()?.narrow(1, neuron as usize, 1)?.squeeze(1)?;
        let column: Vec<f32> = column.to_dtype(DType::F32)?.to_vec1()?;
        let norm = norm(&column);
        ensure!(norm.is_finite(), "the output weights of L{layer}N{neuron} are not finite");
        ensure!(norm > 0.0, "the output weights of L{layer}N{neuron} are all zero, so it has no direction");
        let factor = f64::from(self.architecture.scales.branch) / norm;
        Ok(column.iter().map(|&value| (f64::from(value) * factor) as f32).collect())
    }

    /// Unsteered. `visit` gets each layer with its MLP activations (the `down_proj` input),
    /// `[tokens, neurons]`, the passages end to end.
    pub fn activations(
        &self,
        passages: &[&[u32]],
        visit: &mut dyn FnMut(u16, &[f32]) -> Result<()>,
    ) -> Result<()> {
        self.dense(0)?;
        let mut wave = Wave::unedited(self, passages)?;
        while let Some(trace) = wave.traced_step()? {
            let backend = &self.settings.backend;
            let (x, _) = self.weights.layers[trace.layer].before_feed_forward.read(backend, &trace.mixed)?;
            let activations = backend.mlp_activations(&x, &*self.dense(trace.layer)?.mlp.get()?)?;
            visit(trace.layer as u16, &activations.flatten_all()?.to_vec1()?)?;
        }
        Ok(())
    }

    pub(crate) fn check_steering(&self, steering: &Steering) -> Result<()> {
        for (layer, vector) in &steering.0 {
            self.check_one_stream("steering")?;
            self.check_layer(usize::from(*layer))?;
            let (length, width) = (vector.len(), self.info.width);
            ensure!(length == width, "a steering vector has {length} values, and the residual has {width}");
        }
        Ok(())
    }

    /// A layer's output with each steering applied to its rows.
    pub(crate) fn steer<'a>(
        &self,
        layer: usize,
        output: &Tensor,
        steered_rows: impl Iterator<Item = (Range<usize>, &'a Steering)>,
    ) -> Result<Tensor> {
        let mut additions = Vec::new();
        for (rows, steering) in steered_rows {
            let here = steering.0.iter().filter(|(steered, _)| usize::from(*steered) == layer);
            additions.extend(here.map(|(_, vector)| (rows.clone(), vector.as_slice())));
        }
        Ok(self.settings.backend.add_to_rows(output, &additions)?)
    }

    pub(crate) fn check_one_stream(&self, work: &str) -> Result<()> {
        let (name, streams) = (&self.info.name, self.architecture.streams);
        ensure!(streams == 1, "{work} needs one residual stream, and {name} has {streams}");
        Ok(())
    }

    fn check_layer(&self, layer: usize) -> Result<()> {
        let layers = self.info.geometry.layers;
        ensure!(layer < layers, "the model has no layer {layer}: it has 0 to {}", layers - 1);
        Ok(())
    }

    fn dense(&self, layer: usize) -> Result<&Dense> {
        self.check_layer(layer)?;
        match &self.weights.layers[layer].feed_forward {
            FeedForward::Dense(dense) if self.info.neurons > 0 => Ok(dense),
            _ => bail!("{} routes its tokens to experts, and neurons need a dense model", self.info.name),
        }
    }
}

pub(crate) fn norm(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}
