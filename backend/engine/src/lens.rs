//! What the model would predict between two layers.

use crate::{LensFile, Model, Pause, Precision, Report, Wave};
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::lens::Prediction;
use std::ops::Range;

impl Model {
    /// Each layer with a prediction for every token: the logit lens, or else the Jacobian lens on
    /// the layers that `fitted` has. The last layer is always read as it is.
    pub fn lens(
        &self,
        tokens: &[u32],
        fitted: Option<LensFile>,
        report: Report,
    ) -> Result<Vec<(u16, Vec<Prediction>)>> {
        self.load(report)?;
        let total = self.info.geometry.layers as u64;
        self.read_layers(Wave::unedited(self, &[tokens])?, fitted, |layer, residual| {
            report(Progress { phase: Phase::Reading, done: layer.into(), total })?;
            let (x, head) = (self.final_norm(residual)?, self.weights.head.get()?);
            let scale = self.architecture.scales.logits;
            let predictions = self.settings.backend.predictions(&x, &head, scale, &tokens[1..])?;
            let is_finite =
                |prediction: &Prediction| (prediction.nll + prediction.top_probabilities[0]).is_finite();
            ensure!(predictions.iter().all(is_finite), "the lens is not finite at layer {layer}");
            Ok(predictions)
        })
    }

    /// For each passage, the logit lens's loss on every token but the first, as `[layers, tokens - 1]`.
    /// `pause` hears the share of the work that is done.
    pub fn lens_losses(&self, passages: &[&[u32]], pause: Pause) -> Result<Vec<Vec<f32>>> {
        let wave = Wave::unedited(self, passages)?;
        let (targets, sequences) = (wave.targets(), wave.positions.sequences.clone());
        let layers = self.read_layers(wave, None, |layer, residual| {
            pause(f64::from(layer) / self.info.geometry.layers as f64)?;
            self.losses(residual, &targets)
        })?;
        let of_passage = |rows: Range<usize>| {
            layers.iter().flat_map(|(_, losses)| &losses[rows.start..rows.end - 1]).copied().collect()
        };
        Ok(sequences.into_iter().map(of_passage).collect())
    }

    /// `read` gets each layer's output, after its fitted matrix if there is one.
    fn read_layers<T>(
        &self,
        mut wave: Wave,
        mut fitted: Option<LensFile>,
        mut read: impl FnMut(u16, &Tensor) -> Result<T>,
    ) -> Result<Vec<(u16, T)>> {
        let (backend, last) = (&self.settings.backend, self.info.geometry.layers as u16 - 1);
        if let Some(fitted) = &fitted {
            self.check_one_stream("a Jacobian lens")?;
            fitted.check(&self.info)?;
        }
        let mut rows = Vec::new();
        for layer in 0..=last {
            wave.step()?;
            let residual = match fitted.as_mut().filter(|_| layer < last) {
                None => wave.residual.clone(),
                Some(fitted) => match fitted.matrix(layer)? {
                    Some(matrix) => {
                        backend.linear(&wave.residual, &backend.matrix(&matrix, Precision::Exact)?)?
                    }
                    None => continue,
                },
            };
            rows.push((layer, read(layer, &residual)?));
        }
        Ok(rows)
    }
}
