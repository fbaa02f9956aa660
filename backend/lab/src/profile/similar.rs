//! The experts that fire on the same tokens as one.

use super::Subject;
use anyhow::Result;
use routescope_shared::ids::ExpertId;

const SIMILAR: usize = 10;
/// Correlations need every layer, so they come from about this many tokens, spread over the corpus.
const SAMPLE_TOKENS: usize = 32_768;
const SAMPLE_PASSAGES: usize = 128;

impl Subject<'_> {
    /// Each with its correlation (phi), and the number of tokens that were read.
    pub(super) fn similar(&self) -> Result<(Vec<(ExpertId, f32)>, u64)> {
        let (geometry, own) = (self.geometry, self.cell);
        let sample = self.sample(self.members.all.len().div_ceil(SAMPLE_PASSAGES));
        let (each, top_k) = (SAMPLE_TOKENS / sample.len().max(1), geometry.top_k());
        // For each cell: its firings on tokens without and with the expert's own.
        let parts = self.lab.by_segment(&sample, |segment, members| {
            let (mut counts, mut tokens) = (vec![[0u32; 2]; geometry.cells()], 0);
            for member in members {
                let range = segment.range_of(member.position)?;
                let range = range.start + 1..range.end.min(range.start + 1 + each);
                let own_row = segment.experts(own / geometry.experts, range.clone())?;
                let fired: Vec<bool> = own_row
                    .chunks(top_k)
                    .map(|ids| ids.contains(&((own % geometry.experts) as u16)))
                    .collect();
                for (row, counts) in counts.chunks_mut(geometry.experts).enumerate() {
                    for (ids, &fired) in segment.experts(row, range.clone())?.chunks(top_k).zip(&fired) {
                        ids.iter().for_each(|&id| counts[usize::from(id)][usize::from(fired)] += 1);
                    }
                }
                tokens += range.len() as u64;
            }
            Ok((counts, tokens))
        })?;
        let (mut counts, mut tokens) = (vec![[0u32; 2]; geometry.cells()], 0);
        for (part, part_tokens) in parts {
            counts.as_flattened_mut().iter_mut().zip(part.as_flattened()).for_each(|(all, own)| *all += own);
            tokens += part_tokens;
        }
        let share = |cell: usize, with: usize| f64::from(counts[cell][with]) / tokens as f64;
        let own_rate = share(own, 1);
        let phi = |cell: usize| {
            let (both, rate) = (share(cell, 1), share(cell, 0) + share(cell, 1));
            ((both - own_rate * rate) / (own_rate * (1.0 - own_rate) * rate * (1.0 - rate)).sqrt()) as f32
        };
        let others = (0..geometry.cells())
            .filter(|&cell| cell != own)
            .map(|cell| (geometry.expert_at(cell), phi(cell)));
        let mut similar: Vec<_> = others.filter(|(_, phi)| phi.is_finite()).collect();
        similar.sort_by(|a, b| b.1.total_cmp(&a.1));
        similar.truncate(SIMILAR);
        Ok((similar, tokens))
    }
}
