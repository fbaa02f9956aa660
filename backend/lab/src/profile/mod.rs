//! What one expert does in a corpus. Its rates come from the totals, which also tell which few tokens to read.

mod contexts;
mod similar;
#[cfg(test)]
mod tests;
mod tokens;

use crate::members::{Member, Members};
use crate::models::StoredModel;
use crate::segment::Segment;
use crate::store::Lab;
use anyhow::Result;
use routescope_corpus::Passage;
use routescope_shared::api::CorpusId;
use routescope_shared::filter::Filter;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::Detail;
use routescope_shared::profile::{Profile, by_label};
use routescope_shared::sums::{Activity, CLASSES};
use routescope_shared::text::Span;
use std::ops::Range;

/// One expert in some passages.
struct Subject<'a> {
    lab: &'a Lab,
    members: &'a Members,
    geometry: &'a Geometry,
    cell: usize,
    /// For each member, over all classes.
    activities: Vec<Activity>,
    /// For each segment: the places of its members, and a REAP that none of their firings exceeds.
    peaks: Vec<(Range<usize>, f32)>,
}

/// A token's index in its passage, and the expert's REAP there.
type Firing = (usize, f32);

impl Lab {
    /// `seed` draws the sampled contexts.
    pub fn profile(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
        expert: ExpertId,
        seed: u64,
    ) -> Result<Profile> {
        let geometry = &model.info.geometry;
        let (cell, members) = (geometry.cell_of(expert)?, self.members(corpus, model, filter)?);
        let parts = self.by_segment(&members.all, |segment, run| {
            Ok((segment.activities(&Member::positions(run), cell)?, segment.peak(cell)?))
        })?;
        let mut subject = Subject {
            lab: self,
            members: &members,
            geometry,
            cell,
            activities: Vec::new(),
            peaks: Vec::new(),
        };
        let mut by_class = [Activity::default(); CLASSES];
        for (run, peak) in parts {
            let first = subject.activities.len();
            subject.peaks.push((first..first + run.len(), peak));
            for own in run {
                by_class.iter_mut().zip(own).for_each(|(total, own)| *total += own);
                subject.activities.push(own.into_iter().sum());
            }
        }
        let mut profile = Profile {
            by_class,
            by_label: by_label(&members.sorted().splits, &subject.activities),
            ..Profile::empty(expert, members.all.len() as u64, self.origin(corpus)?)
        };

        let detail = match &profile.imported {
            Some(origin) if origin.missing_layers.contains(&expert.layer) => return Ok(profile),
            Some(origin) => origin.detail,
            None => Detail::Text,
        };
        if detail >= Detail::Positions {
            profile.sampled = subject.sampled(seed)?;
            let sample = self.routing_sample(corpus, model, filter)?;
            (profile.similar, profile.similar_tokens) =
                (sample.similar(cell, geometry), sample.tokens as u64);
        }
        if detail > Detail::Positions {
            (profile.top_tokens, profile.ranked_tokens) = subject.top_tokens()?;
        }
        // No imported firing is stronger than another.
        if profile.imported.is_none() {
            profile.strongest = subject.strongest()?;
        }
        Ok(profile)
    }
}

impl Subject<'_> {
    fn text_and_spans(&self, member: &Member) -> Result<(Passage, Vec<Span>)> {
        let (_, spans, _) = self.lab.segment_of(member)?.tokens(member.position)?;
        Ok((self.lab.passage(member.passage.id)?.0, spans))
    }
}

/// In a passage, but for its first token.
fn firings(segment: &Segment, tokens: Range<usize>, geometry: &Geometry, cell: usize) -> Result<Vec<Firing>> {
    let (row, expert) = (cell / geometry.experts, (cell % geometry.experts) as u16);
    let mut firings = segment.reaps(row, expert, tokens)?;
    firings.retain(|&(token, _)| token > 0);
    Ok(firings)
}
