//! The experts that fire on the same tokens as one.

use crate::kept::Basis;
use crate::members::Member;
use crate::models::StoredModel;
use crate::segment::slots_of;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::CorpusId;
use routescope_shared::filter::Filter;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use std::sync::Arc;

const SIMILAR: usize = 10;
/// Correlations need every layer, so they come from about this many tokens, spread over the corpus.
const SAMPLE_TOKENS: usize = 32_768;
const SAMPLE_PASSAGES: usize = 128;

/// The routing of some tokens. It is the same for every expert.
pub(super) struct Sample {
    pub tokens: usize,
    /// For each row `[tokens, top_k]`, or nothing if it was not captured.
    rows: Vec<Vec<u16>>,
    /// For each cell.
    firings: Vec<u32>,
}

impl Lab {
    pub(super) fn routing_sample(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
    ) -> Result<Arc<Sample>> {
        self.kept(Basis::Captures(corpus), &format!("routing sample {} {filter:?}", model.id), || {
            let (members, geometry) = (self.members(corpus, model, filter)?, &model.info.geometry);
            let chosen = members.sample(members.all.len().div_ceil(SAMPLE_PASSAGES));
            let each = SAMPLE_TOKENS / chosen.len().max(1);
            // For each member: its tokens, and their rows.
            let parts = self.by_segment(&chosen, |segment, run| {
                let read = |member: &Member| {
                    let range = segment.range_of(member.position)?;
                    let range = range.start + 1..range.end.min(range.start + 1 + each);
                    let rows = (0..geometry.rows()).map(|row| segment.experts(row, range.clone()));
                    Ok((range.len(), rows.collect::<Result<Vec<_>>>()?))
                };
                run.iter().map(read).collect::<Result<Vec<_>>>()
            })?;
            let parts = parts.iter().flatten();
            let joined = |row: usize| Vec::from_iter(parts.clone().map(|own| &own.1[row][..])).concat();
            let (rows, mut firings) =
                (Vec::from_iter((0..geometry.rows()).map(joined)), vec![0; geometry.cells()]);
            for (ids, firings) in rows.iter().zip(firings.chunks_mut(geometry.experts)) {
                ids.iter().for_each(|&id| firings[usize::from(id)] += 1);
            }
            let bytes = rows.iter().map(|row| size_of_val(&row[..])).sum();
            Ok((Sample { tokens: parts.map(|own| own.0).sum(), rows, firings }, bytes))
        })
    }
}

impl Sample {
    /// Each with its correlation (phi) with the cell `own`.
    pub fn similar(&self, own: usize, geometry: &Geometry) -> Vec<(ExpertId, f32)> {
        let (top_k, mut together) = (geometry.top_k(), vec![0u32; geometry.cells()]);
        let slots = slots_of(&self.rows[own / geometry.experts], (own % geometry.experts) as u16);
        let starts = Vec::from_iter(slots.map(|slot| slot / top_k * top_k));
        for (ids, counts) in self.rows.iter().zip(together.chunks_mut(geometry.experts)) {
            for chosen in starts.iter().filter_map(|&start| ids.get(start..start + top_k)) {
                chosen.iter().for_each(|&id| counts[usize::from(id)] += 1);
            }
        }
        let share = |count: u32| f64::from(count) / self.tokens as f64;
        let own_rate = share(self.firings[own]);
        let phi = |cell: usize| {
            let (both, rate) = (share(together[cell]), share(self.firings[cell]));
            ((both - own_rate * rate) / (own_rate * (1.0 - own_rate) * rate * (1.0 - rate)).sqrt()) as f32
        };
        let others = (0..geometry.cells())
            .filter(|&cell| cell != own)
            .map(|cell| (geometry.expert_at(cell), phi(cell)));
        let mut similar: Vec<_> = others.filter(|(_, phi)| phi.is_finite()).collect();
        similar.sort_by(|a, b| b.1.total_cmp(&a.1));
        similar.truncate(SIMILAR);
        similar
    }
}
