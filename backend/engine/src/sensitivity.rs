//! How much a nudge between two layers matters to the output.

use crate::{Model, Report, Wave};
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::lens::{NUDGE, NUDGED_TOKENS, NUDGES};

impl Model {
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
                means.push(self.mean_divergence(&plain, alike)?);
            }
        }
        ensure!(means.iter().all(|mean| mean.is_finite()), "the sensitivity is not finite");
        Ok(means)
    }

    /// Over the forks and their tokens, but for the first, which is not nudged. All have run every layer.
    fn mean_divergence(&self, plain: &Wave, forks: &[Wave]) -> Result<f32> {
        let mut divergences = Vec::new();
        for fork in forks {
            divergences
                .extend(self.shifts(&plain.residual, &fork.residual)?[1..].iter().map(|shift| shift.kl));
        }
        Ok(divergences.iter().sum::<f32>() / divergences.len() as f32)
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
