//! The unsteered run that every specimen of a scan starts from and is compared with.

use crate::residency::Hold;
use crate::steering::norm;
use crate::{Model, Wave};
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_kernels::{Positions, Summary, blocks, rows_of};
use routescope_shared::api::Manifest;
use routescope_shared::edits::Edits;
use routescope_shared::format::grouped;
use std::ops::Range;

/// In all the texts together. Every layer's output is kept for each.
pub const MAX_REFERENCE_TOKENS: usize = 8192;
/// Rows of the head whose probabilities are held at once.
const HEAD_ROWS: usize = 2048;

#[derive(Clone, Debug)]
pub struct ReferenceText {
    pub tokens: Vec<u32>,
    /// The first position whose prediction is scored: 0 for a plain passage, and the prompt's length
    /// minus 1 for an answer.
    pub first_scored: usize,
}

/// What all specimens share.
pub struct Reference {
    /// Of the model that it belongs to.
    pub(crate) manifest: Manifest,
    median_norms: Vec<f32>,
    /// The unscored tokens that all texts start with, such as a system prompt, if there are any.
    pub(crate) opening: Option<Stretch>,
    /// The rest of each text that has a scored position, without its last token.
    pub(crate) body: Stretch,
    /// The scored rows of the body, and the token that follows each.
    pub(crate) scored: Vec<usize>,
    pub(crate) targets: Vec<u32>,
    pub(crate) baseline: Baseline,
    /// The tokens of the longest text.
    pub(crate) longest: usize,
    _memory: Hold,
}

/// Sequences end to end.
pub(crate) struct Stretch {
    pub lengths: Vec<usize>,
    /// For each layer, `[tokens, width]`.
    pub outputs: Vec<Tensor>,
}

/// The unsteered predictions at the scored positions.
pub(crate) struct Baseline {
    pub summaries: Vec<Summary>,
    /// `[positions, width]`: the head's input, rounded as the head takes it.
    pub states: Tensor,
    /// `[positions, width]`: the mean of the head's rows under each prediction.
    pub expected_rows: Tensor,
}

impl Reference {
    /// For each layer, the median norm of its output over all tokens but each text's first, which is
    /// an attention sink with an outsized norm.
    pub fn median_norms(&self) -> &[f32] {
        &self.median_norms
    }

    /// How many predictions are scored.
    pub fn positions(&self) -> usize {
        self.targets.len()
    }
}

impl ReferenceText {
    fn scored(&self) -> Range<usize> {
        self.first_scored..self.tokens.len().saturating_sub(1)
    }
}

impl Model {
    pub fn reference(&self, texts: &[ReferenceText]) -> Result<Reference> {
        self.check_one_stream("a scan")?;
        let tokens: usize = texts.iter().map(|text| text.tokens.len()).sum();
        ensure!(
            tokens <= MAX_REFERENCE_TOKENS,
            "the reference has {} tokens, and the limit is {}",
            grouped(tokens as u64),
            grouped(MAX_REFERENCE_TOKENS as u64)
        );
        let is_scored = |text: &ReferenceText| !text.scored().is_empty();
        ensure!(texts.iter().any(is_scored), "the reference has no token to predict");
        let _memory = self.hold(0, (self.info.geometry.layers + 2) * tokens);
        let mut wave = Wave::unedited(self, &Vec::from_iter(texts.iter().map(|text| &text.tokens[..])))?;
        let sequences = wave.positions.sequences.clone();
        let starts = sequences.iter().map(|rows| rows.start);
        let (texts, starts): (Vec<_>, Vec<_>) =
            texts.iter().zip(starts).filter(|(text, _)| is_scored(text)).unzip();

        let shared = opening_length(&texts);
        let mut opening = (shared > 0).then(|| Stretch { lengths: vec![shared], outputs: Vec::new() });
        let lengths = texts.iter().map(|text| text.scored().end - shared).collect();
        let mut body = Stretch { lengths, outputs: Vec::new() };
        let (mut body_rows, mut scored, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        for ((text, start), rows) in
            texts.iter().zip(&starts).zip(Positions::new(body.lengths.clone()).sequences)
        {
            body_rows.extend(start + shared..start + text.scored().end);
            scored.extend(rows.end - text.scored().len()..rows.end);
            targets.extend(&text.tokens[text.first_scored + 1..]);
        }

        let mut median_norms = Vec::new();
        while wave.step()? {
            median_norms.push(median_norm(&wave.residual, &sequences)?);
            body.outputs.push(rows_of(&wave.residual, body_rows.iter().copied())?);
            if let Some(opening) = &mut opening {
                opening.outputs.push(rows_of(&wave.residual, starts[0]..starts[0] + shared)?);
            }
        }
        let baseline = self
            .baseline(&rows_of(&body.outputs[median_norms.len() - 1], scored.iter().copied())?, &targets)?;
        let mut numbers = baseline.summaries.iter().map(Summary::nll).chain(median_norms.iter().copied());
        ensure!(numbers.all(f32::is_finite), "the unsteered model is not finite on the reference");
        Ok(Reference {
            manifest: self.manifest(&Edits::default()),
            median_norms,
            opening,
            body,
            scored,
            targets,
            baseline,
            longest: sequences.iter().map(Range::len).max().unwrap_or(0),
            _memory,
        })
    }

    /// From the last layer's output at the scored positions.
    fn baseline(&self, output: &Tensor, targets: &[u32]) -> Result<Baseline> {
        let (backend, precision) = (&self.settings.backend, self.settings.precision);
        let x = self.final_norm(output)?;
        let (summaries, states) = (self.summaries(&x, targets)?, backend.rounded(&x, precision)?);
        let mut expected_rows = x.zeros_like()?;
        for ids in blocks(0..self.info.vocabulary, HEAD_ROWS, 1) {
            let rows = backend.rounded(&self.weights.stored_head.part(ids).read()?, precision)?;
            let part = backend.expected_rows(&states, &summaries, &rows)?;
            expected_rows = backend.add_scaled(&expected_rows, &part, 1.0)?;
        }
        Ok(Baseline { summaries, states, expected_rows })
    }
}

fn opening_length(texts: &[&ReferenceText]) -> usize {
    let [first, others @ ..] = texts else { return 0 };
    let shared_with = |other: &&ReferenceText| {
        let unscored = &other.tokens[..other.first_scored.min(first.first_scored)];
        unscored.iter().zip(&first.tokens).take_while(|(a, b)| a == b).count()
    };
    others.iter().map(shared_with).min().unwrap_or(0)
}

/// Of an even count, the mean of the two in the middle.
fn median_norm(output: &Tensor, sequences: &[Range<usize>]) -> Result<f32> {
    let rows = output.to_vec2::<f32>()?;
    let later_rows = sequences.iter().flat_map(|sequence| &rows[sequence.start + 1..sequence.end]);
    let mut norms: Vec<f64> = later_rows.map(|row| norm(row)).collect();
    norms.sort_by(f64::total_cmp);
    Ok(norms[(norms.len() - 1) / 2].midpoint(norms[norms.len() / 2]) as f32)
}
