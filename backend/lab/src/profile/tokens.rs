//! The tokens on which an expert fires most.

use super::{Subject, firings};
use crate::members::Member;
use anyhow::Result;
use routescope_shared::sums::Activity;
use routescope_shared::text::spelling;

const TOP_TOKENS: usize = 15;
/// A larger id is of no model, and must not decide how much memory a count takes.
const MOST_VOCABULARY: usize = 1 << 21;
/// A corpus is sampled as far as leaves both of these, so every firing of a rare expert counts.
const ENOUGH_TOKENS: u32 = 1 << 18;
const ENOUGH_FIRINGS: u32 = 1 << 14;

impl Subject<'_> {
    /// With the number of tokens that were counted.
    pub(super) fn top_tokens(&self) -> Result<(Vec<(String, Activity)>, u64)> {
        let (all, geometry, cell) =
            (self.activities.iter().copied().sum::<Activity>(), self.geometry, self.cell);
        let sample =
            self.members.sample((all.tokens / ENOUGH_TOKENS).min(all.firings / ENOUGH_FIRINGS) as usize);
        let scanned = self.lab.by_segment(&sample, |segment, run| {
            let scan = run.iter().map(|member| {
                let tokens = segment.range_of(member.position)?;
                Ok((member, segment.token_ids(tokens.clone())?, firings(segment, tokens, geometry, cell)?))
            });
            scan.collect::<Result<Vec<_>>>()
        })?;
        let mut scanned = Vec::from_iter(scanned.into_iter().flatten());
        scanned.sort_by_key(|own| own.0.passage.id);

        let largest = scanned.iter().flat_map(|own| &own.1).max();
        let vocabulary = largest.map_or(0, |&id| id as usize + 1).min(MOST_VOCABULARY);
        let (mut by_id, has_reap) = (vec![Activity::default(); vocabulary], all.bare_tokens == 0);
        // Each id that it fired on, with a place where it did.
        let mut examples: Vec<(usize, &Member, usize)> = Vec::new();
        for (member, ids, firings) in &scanned {
            let counted = ids[1..].iter().map(|&id| id as usize).filter(|&id| id < vocabulary);
            counted.for_each(|id| by_id[id].add_token(has_reap));
            for &(token, reap) in firings {
                let id = ids[token] as usize;
                let Some(activity) = by_id.get_mut(id) else { continue };
                examples.extend((activity.firings == 0).then_some((id, *member, token)));
                activity.add_firing(has_reap.then_some(reap));
            }
        }
        // By count alone, every expert's top tokens would be the language's.
        let rate = by_id.iter().copied().sum::<Activity>().firing_rate().unwrap_or(0.0);
        let excess = |id: usize| f64::from(by_id[id].firings) - rate * f64::from(by_id[id].tokens);
        examples.sort_by(|a, b| excess(b.0).total_cmp(&excess(a.0)).then(a.0.cmp(&b.0)));
        let spelled = |&(id, member, token): &(usize, &Member, usize)| {
            let (passage, spans) = self.text_and_spans(member)?;
            Ok((spelling(&passage.text, spans[token]).into(), by_id[id]))
        };
        let top = examples.iter().take(TOP_TOKENS).map(spelled).collect::<Result<_>>()?;
        Ok((top, scanned.iter().map(|own| own.1.len() as u64 - 1).sum()))
    }
}
