//! The quick scan: how steerings shift the predictions on a fixed text. Each specimen starts from the
//! reference's output of its first steered layer.

use crate::decoder::in_pool;
use crate::reference::{Reference, Stretch};
use crate::{Model, Pause, Steering};
use anyhow::{Result, ensure};
use candle_core::Tensor;
use rayon::prelude::*;
use routescope_kernels::{Past, Positions, Summary, blocks, highest, rows_of};
use routescope_shared::edits::Edits;
use routescope_shared::specimens::LENS_TOKENS;
use std::ops::Range;

/// Specimens whose lenses are one product with the head.
const LENS_BATCH: usize = 48;

/// Means over the scored positions. All but `agreement` and `shift` are in nats.
#[derive(Clone, Debug, PartialEq)]
pub struct Scanned {
    /// From the unsteered prediction to the steered one.
    pub kl: f32,
    /// The share of positions whose likeliest token stays.
    pub agreement: f32,
    pub delta_nll: f32,
    /// Of the steered prediction.
    pub entropy: f32,
    /// Token id and mean change in log-probability, the most extreme first.
    pub boosted: [(u32, f32); LENS_TOKENS],
    pub suppressed: [(u32, f32); LENS_TOKENS],
    /// `[width]`: the change in the final normed state. The lens is the head applied to this, up to
    /// a constant.
    pub shift: Vec<f32>,
}

/// A specimen that still lacks its lens.
struct Measured {
    scanned: Scanned,
    /// The mean change in the logits' log-sum-exp: the lens's constant.
    normaliser_change: f32,
}

struct Scan<'a> {
    model: &'a Model,
    reference: &'a Reference,
    pause: Pause<'a>,
    /// In multiplications: for one token in one layer, so far, and in all.
    token_work: usize,
    done: f64,
    total: f64,
}

/// One stretch of the reference, once for each specimen of a batch.
struct Copies {
    sequences: Vec<Range<usize>>,
    /// `[specimens * tokens, width]`.
    residual: Tensor,
}

impl Model {
    /// One result a steering, in order; `None` if any of its numbers is not finite.
    pub fn scan(
        &self,
        reference: &Reference,
        steerings: &[Steering],
        pause: Pause,
    ) -> Result<Vec<Option<Scanned>>> {
        ensure!(
            reference.manifest == self.manifest(&Edits::default()),
            "the reference was made with another model, device or precision"
        );
        steerings.iter().try_for_each(|steering| self.check_steering(steering))?;
        let layers = self.info.geometry.layers;
        let first_layer = |index: usize| steerings[index].first_layer().unwrap_or(layers - 1);
        let mut order: Vec<(usize, usize)> =
            (0..steerings.len()).map(|index| (first_layer(index), index)).collect();
        order.sort();

        let stretches = reference.opening.iter().chain([&reference.body]);
        let tokens: usize = stretches.flat_map(|stretch| &stretch.lengths).sum();
        let token_work = self.layer_work(reference.longest);
        let (layer_work, head_work) = (tokens * token_work, reference.positions() * self.head_work());
        let work = order.iter().map(|(first, _)| ((layers - 1 - first) * layer_work + head_work) as f64);
        let mut scan = Scan { model: self, reference, pause, token_work, done: 0.0, total: work.sum() };
        // A specimen has a past for each text, in one layer at a time.
        let past_bytes =
            self.past_bytes(reference.longest).max().unwrap_or(0) * (1 + reference.body.lengths.len());
        let batch_size =
            (self.pass_rows(token_work) / tokens).min(self.plan.held_bytes / past_bytes).clamp(1, LENS_BATCH);
        let _memory = self.hold_with_pasts(batch_size * tokens, batch_size * past_bytes);

        let mut results = vec![None; steerings.len()];
        for specimens in order.chunks(LENS_BATCH) {
            let mut measured = Vec::new();
            for batch in specimens.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(batch_size)) {
                let steerings: Vec<_> = batch.iter().map(|&(_, index)| &steerings[index]).collect();
                for output in scan.last_outputs(batch[0].0, &steerings)?.chunk(batch.len(), 0)? {
                    measured.push(scan.measure(&output)?);
                }
            }
            for (&(_, index), scanned) in specimens.iter().zip(self.add_lenses(measured)?) {
                results[index] = scanned;
            }
        }
        Ok(results)
    }

    fn add_lenses(&self, measured: Vec<Measured>) -> Result<Vec<Option<Scanned>>> {
        let (backend, scale) = (&self.settings.backend, self.architecture.scales.logits);
        let shifts: Vec<f32> =
            measured.iter().flat_map(|specimen| &specimen.scanned.shift).copied().collect();
        let shifts = Tensor::from_vec(shifts, (measured.len(), self.info.width), backend.device())?;
        let logit_changes = backend.linear(&shifts, &*self.weights.head.get()?)?.to_vec2::<f32>()?;
        let complete =
            |(Measured { mut scanned, normaliser_change }, logit_changes): (Measured, Vec<f32>)| {
                let changes = logit_changes.iter().map(|change| change * scale - normaliser_change);
                scanned.boosted = highest(changes.clone());
                scanned.suppressed =
                    highest(changes.clone().map(|change| -change)).map(|(id, fall)| (id, -fall));
                let mut numbers = changes.chain([scanned.kl, scanned.delta_nll, scanned.entropy]);
                numbers.all(f32::is_finite).then_some(scanned)
            };
        Ok(measured.into_par_iter().zip(logit_changes).map(complete).collect())
    }
}

impl Scan<'_> {
    /// The last layer's output on the reference's body, for each steering in turn.
    fn last_outputs(&mut self, first_layer: usize, steerings: &[&Steering]) -> Result<Tensor> {
        let (model, reference) = (self.model, self.reference);
        let copy = |stretch| Copies::new(model, stretch, first_layer, steerings);
        let (mut opening, mut body) =
            (reference.opening.as_ref().map(copy).transpose()?, copy(&reference.body)?);
        for layer in first_layer + 1..model.info.geometry.layers {
            let mut pasts = vec![Past::default(); steerings.len()];
            if let Some(opening) = &mut opening {
                self.run_layer(layer, opening, &mut pasts, steerings)?;
            }
            let for_each_text = |past| std::iter::repeat_n(past, reference.body.lengths.len());
            let mut pasts: Vec<Past> = pasts.into_iter().flat_map(for_each_text).collect();
            self.run_layer(layer, &mut body, &mut pasts, steerings)?;
        }
        Ok(body.residual)
    }

    fn run_layer(
        &mut self,
        layer: usize,
        copies: &mut Copies,
        pasts: &mut [Past],
        steerings: &[&Steering],
    ) -> Result<()> {
        let (model, mut outputs) = (self.model, Vec::new());
        for block in blocks(0..copies.residual.dim(0)?, model.step_rows(self.token_work), 1) {
            let overlap =
                |rows: &Range<usize>| rows.end.min(block.end).saturating_sub(rows.start.max(block.start));
            let parts = copies.sequences.iter().map(overlap).zip(&mut *pasts);
            let (lengths, mut pasts): (Vec<_>, Vec<_>) = parts.filter(|(length, _)| *length > 0).unzip();
            let positions = Positions::new(lengths);
            let input = copies.residual.narrow(0, block.start, block.len())?;
            outputs.push(in_pool(|| model.continue_layer(layer, &input, &[], &positions, &mut pasts))?);
            self.advance(block.len() * self.token_work)?;
        }
        copies.residual = Tensor::cat(&outputs, 0)?;
        copies.steer(model, layer, steerings)
    }

    /// From one specimen's last output.
    fn measure(&mut self, output: &Tensor) -> Result<Measured> {
        let Self { model, reference: Reference { scored, targets, baseline, .. }, .. } = *self;
        let backend = &model.settings.backend;
        let (x, mut summaries) = (model.final_norm(&rows_of(output, scored.iter().copied())?)?, Vec::new());
        for block in blocks(0..targets.len(), model.step_rows(model.head_work()), 1) {
            summaries
                .extend(model.summaries(&x.narrow(0, block.start, block.len())?, &targets[block.clone()])?);
            self.advance(block.len() * model.head_work())?;
        }
        let states = backend.rounded(&x, model.settings.precision)?;
        let drift = backend.drift(&baseline.states, &states, &baseline.expected_rows)?;

        let count = targets.len() as f64;
        let mean = |of: fn(&Summary, &Summary) -> f64| {
            baseline.summaries.iter().zip(&summaries).map(|(before, after)| of(before, after)).sum::<f64>()
                / count
        };
        let normaliser_change = mean(|before, after| after.log_sum_exp() - before.log_sum_exp());
        let kl =
            normaliser_change - f64::from(model.architecture.scales.logits) * drift.expected_logit / count;
        let scanned = Scanned {
            // f32 sums leave an error near 1e-7, of either sign. A NaN passes through.
            kl: kl.clamp(0.0, f64::INFINITY) as f32,
            agreement: mean(|before, after| f64::from(before.top == after.top)) as f32,
            delta_nll: mean(|before, after| f64::from(after.nll() - before.nll())) as f32,
            entropy: mean(|_, after| after.entropy().into()) as f32,
            boosted: Default::default(),
            suppressed: Default::default(),
            shift: drift.total.iter().map(|total| total / count as f32).collect(),
        };
        Ok(Measured { scanned, normaliser_change: normaliser_change as f32 })
    }

    fn advance(&mut self, work: usize) -> Result<()> {
        self.done += work as f64;
        (self.pause)((self.done / self.total).min(1.0))
    }
}

impl Copies {
    /// At the steered output of `layer`.
    fn new(model: &Model, stretch: &Stretch, layer: usize, steerings: &[&Steering]) -> Result<Self> {
        let mut copies = Self {
            sequences: Positions::new(stretch.lengths.repeat(steerings.len())).sequences,
            residual: Tensor::cat(&vec![&stretch.outputs[layer]; steerings.len()], 0)?,
        };
        copies.steer(model, layer, steerings)?;
        Ok(copies)
    }

    fn steer(&mut self, model: &Model, layer: usize, steerings: &[&Steering]) -> Result<()> {
        let rows = Positions::new(vec![self.residual.dim(0)? / steerings.len(); steerings.len()]).sequences;
        self.residual =
            model.steer(layer, &self.residual, rows.into_iter().zip(steerings.iter().copied()))?;
        Ok(())
    }
}
