//! Many edited runs of the same passages. One unedited wave is the trunk, and each arm computes
//! only the tokens that its edits have reached: those routed to an edited expert, and after the next
//! mixer those that follow them in their passage.

use crate::wave::Trace;
use crate::{Model, Pause, Wave};
use anyhow::Result;
use candle_core::Tensor;
use routescope_kernels::{Positions, Shift, rows_of};
use routescope_shared::edits::Edits;
use routescope_shared::ids::ExpertId;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Arm {
    pub edits: Edits,
    /// Computes every token that the edits would reach, and does not apply them.
    pub is_sham: bool,
    /// Also compares the whole prediction with the trunk's, at the cost of two more heads.
    pub measures_shift: bool,
}

/// What an arm changed in one passage. Every other position predicts as it does without edits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reached {
    /// Ascending, and without the passage's last.
    pub positions: Vec<usize>,
    /// For each position, the loss on the next token, in nats.
    pub nll: Vec<f32>,
    /// Likewise, if the arm measures them.
    pub shifts: Vec<Shift>,
}

/// The rows in which an arm differs from the trunk.
struct Branch<'a> {
    model: &'a Model,
    arm: &'a Arm,
    /// Among the trunk's, ascending.
    rows: Vec<usize>,
    /// `[rows, streams * width]`; `None` without rows.
    residual: Option<Tensor>,
}

impl Model {
    /// Returns `[arms, passages]`. Every arm's residual is held at once. `pause` hears the share of
    /// the work that is done, between any two layers of any arm.
    pub fn run_arms(&self, passages: &[&[u32]], arms: &[&Arm], pause: Pause) -> Result<Vec<Vec<Reached>>> {
        arms.iter().try_for_each(|arm| arm.edits.check(&self.info.geometry))?;
        let mut trunk = Wave::unedited(self, passages)?;
        let _memory = self.hold(trunk.tokens.len(), arms.len() * trunk.tokens.len());
        let mut branches: Vec<_> =
            arms.iter().map(|arm| Branch { model: self, arm, rows: Vec::new(), residual: None }).collect();
        let layers = self.info.geometry.layers;
        let steps: usize =
            layers + arms.iter().map(|arm| layers + 1 - arm.first_layer(layers)).sum::<usize>();
        let mut done = 0;
        let mut advance = || {
            done += 1;
            pause(done as f64 / steps as f64)
        };
        while let Some(trace) = trunk.traced_step()? {
            advance()?;
            for branch in branches.iter_mut().filter(|branch| branch.arm.first_layer(layers) <= trace.layer) {
                branch.step(&trace, &trunk)?;
                advance()?;
            }
        }
        branches.into_iter().map(|branch| advance().and_then(|()| branch.finish(&trunk))).collect()
    }
}

impl Arm {
    /// `layers` if it has no edit.
    pub fn first_layer(&self, layers: usize) -> usize {
        self.edits.knockout.union(&self.edits.mask).next().map_or(layers, |id| id.layer.into())
    }
}

impl Branch<'_> {
    fn step(&mut self, trace: &Trace, trunk: &Wave) -> Result<()> {
        self.mix(trace, &trunk.positions)?;
        // Neither edit changes a token that the router would not have sent to its expert.
        let (edits, layer) = (&self.arm.edits, trace.layer as u16);
        let is_edited = |&expert: &u16| {
            [&edits.knockout, &edits.mask].iter().any(|ids| ids.contains(&ExpertId { layer, expert }))
        };
        let choices = trace.experts.chunks(self.model.info.geometry.top_k().max(1)).enumerate();
        let routed = choices.filter(|(_, experts)| experts.iter().any(is_edited)).map(|(row, _)| row);
        self.adopt(routed, &trace.mixed)?;

        let Some(residual) = &mut self.residual else { return Ok(()) };
        let applied = if self.arm.is_sham { &Edits::default() } else { edits };
        let tokens = Vec::from_iter(self.rows.iter().map(|&row| trunk.tokens[row]));
        *residual =
            self.model.feed_forward(trace.layer, residual, &tokens, &[(0..self.rows.len(), applied)])?.0;
        Ok(())
    }

    /// In each passage that has a row, the tokens before the first are as the trunk projected them.
    fn mix(&mut self, trace: &Trace, trunk: &Positions) -> Result<()> {
        let first_in = |sequence: &std::ops::Range<usize>| {
            let first = *self.rows.get(self.rows.partition_point(|&row| row < sequence.start))?;
            (first < sequence.end).then_some((sequence.start..first, first..sequence.end))
        };
        let parts: Vec<_> = trunk.sequences.iter().filter_map(first_in).collect();
        self.adopt(parts.iter().flat_map(|(_, suffix)| suffix.clone()), &trace.input)?;
        let Some(residual) = &mut self.residual else { return Ok(()) };

        let (own, rejoin) = self.model.project(trace.layer, residual)?;
        let (mut positions, mut pieces, mut own_rows) = (Positions::default(), Vec::new(), 0);
        for (prefix, suffix) in parts {
            if !prefix.is_empty() {
                pieces.push(trace.projected.narrow(0, prefix.start, prefix.len())?);
            }
            pieces.push(own.narrow(0, own_rows, suffix.len())?);
            positions.push(prefix.len() + suffix.len(), prefix.len());
            own_rows += suffix.len();
        }
        *residual = self.model.mix(trace.layer, rejoin, &Tensor::cat(&pieces, 0)?, &positions, &mut [])?;
        Ok(())
    }

    /// Takes over the trunk's values for those of `wanted` that the branch lacks.
    fn adopt(&mut self, wanted: impl Iterator<Item = usize>, trunk: &Tensor) -> Result<()> {
        let added: Vec<usize> = wanted.filter(|row| self.rows.binary_search(row).is_err()).collect();
        if added.is_empty() {
            return Ok(());
        }
        let parts: Vec<Tensor> =
            self.residual.take().into_iter().chain([rows_of(trunk, added.clone())?]).collect();
        self.rows.extend(added);
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        order.sort_by_key(|&place| self.rows[place]);
        self.rows.sort();
        self.residual = Some(rows_of(&Tensor::cat(&parts, 0)?, order)?);
        Ok(())
    }

    fn finish(self, trunk: &Wave) -> Result<Vec<Reached>> {
        let (model, sequences) = (self.model, &trunk.positions.sequences);
        let mut reached = vec![Reached::default(); sequences.len()];
        let Some(residual) = &self.residual else { return Ok(reached) };
        let targets = trunk.targets();
        let nll = model.losses(residual, &Vec::from_iter(self.rows.iter().map(|&row| targets[row])))?;
        let shifts = match self.arm.measures_shift {
            true => model.shifts(&rows_of(&trunk.residual, self.rows.clone())?, residual)?,
            false => Vec::new(),
        };
        for (place, &row) in self.rows.iter().enumerate() {
            let passage = sequences.partition_point(|sequence| sequence.end <= row);
            if row + 1 < sequences[passage].end {
                reached[passage].positions.push(row - sequences[passage].start);
                reached[passage].nll.push(nll[place]);
                reached[passage].shifts.extend(shifts.get(place));
            }
        }
        Ok(reached)
    }
}
