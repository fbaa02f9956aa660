//! Readouts between layers: what the model would predict there, and how much a nudge there matters.

use crate::{LensFile, Model, Pause, Precision, Report, Wave};
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::lens::{NUDGE, NUDGED_TOKENS, NUDGES, Prediction};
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

    /// For each layer, the mean KL divergence of the output after seeded random nudges to that layer's.
    pub fn sensitivity(&self, tokens: &[u32], report: Report) -> Result<Vec<f32>> {
        ensure!(tokens.len() > 1, "sensitivity needs a passage of two tokens or more");
        let layers = self.info.geometry.layers as u64;
        let mut progress = Progress {
            phase: Phase::Reading,
            done: 0,
            total: layers + NUDGES as u64 * layers * (layers - 1) / 2,
        };
        self.load(report)?;
        let mut wave = Wave::unedited(self, &[&tokens[..tokens.len().min(NUDGED_TOKENS)]])?;
        let mut advance = |fork: &mut Wave| {
            fork.step()?;
            progress.done += 1;
            report(progress)
        };
        let mut plain = wave.clone();
        (0..layers).try_for_each(|_| advance(&mut plain))?;

        // The forks of several layers go on together, so that a streamed model is read once for all.
        let at_once = (self.held_tokens() / (NUDGES * wave.tokens.len())).clamp(1, layers as usize);
        let _memory = self.hold(0, at_once * NUDGES * wave.tokens.len());
        let (mut rng, mut means) = (fastrand::Rng::with_seed(0), Vec::new());
        for first in (0..layers).step_by(at_once) {
            let mut forks = Vec::new();
            for layer in first..layers {
                forks.iter_mut().try_for_each(&mut advance)?;
                if layer - first < at_once as u64 {
                    wave.step()?;
                    for _ in 0..NUDGES {
                        let mut fork = wave.clone();
                        fork.residual = nudged(&wave.residual, &mut rng)?;
                        forks.push(fork);
                    }
                }
            }
            for alike in forks.chunks(NUDGES) {
                let mut divergences = Vec::new();
                for fork in alike {
                    divergences.extend(
                        self.shifts(&plain.residual, &fork.residual)?[1..].iter().map(|shift| shift.kl),
                    );
                }
                means.push(divergences.iter().sum::<f32>() / divergences.len() as f32);
            }
        }
        ensure!(means.iter().all(|mean| mean.is_finite()), "the sensitivity is not finite");
        Ok(means)
    }
}

/// Moves every token along a random corner of the cube. The first, an attention sink, stays.
fn nudged(residual: &Tensor, rng: &mut fastrand::Rng) -> Result<Tensor> {
    let (tokens, width) = residual.dims2()?;
    let step = |at: usize| {
        if at < width {
            0.0
        } else if rng.bool() {
            NUDGE
        } else {
            -NUDGE
        }
    };
    let steps =
        Tensor::from_iter((0..tokens * width).map(step), residual.device())?.reshape((tokens, width))?;
    Ok((residual + steps.broadcast_mul(&residual.sqr()?.mean_keepdim(1)?.sqrt()?)?)?)
}
