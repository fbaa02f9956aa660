//! An expert's strongest firings and a sample of all, in their text. Both are exact under any filter.

use super::{Firing, Subject, firings};
use crate::files::damaged;
use crate::members::Member;
use anyhow::{Context as _, Result};
use routescope_shared::profile::Context;

const CONTEXTS: usize = 10;

impl Subject<'_> {
    /// At most one from a passage. Segments are read from the highest peak down, until none can add any.
    pub(super) fn strongest(&self) -> Result<Vec<Context>> {
        let mut segments = self.peaks.clone();
        segments.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut best: Vec<(&Member, Firing)> = Vec::new();
        for (places, peak) in segments {
            if best.get(CONTEXTS - 1).is_some_and(|(_, (_, weakest))| *weakest >= peak) {
                break;
            }
            let segment = self.lab.segment_of(&self.members.all[places.start])?;
            for place in places.filter(|&place| self.activities[place].firings > 0) {
                let member = &self.members.all[place];
                let all = firings(&segment, segment.range_of(member.position)?, self.geometry, self.cell)?;
                best.extend(
                    all.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|firing| (member, firing)),
                );
            }
            best.sort_by(|(a, (_, first)), (b, (_, second))| {
                second.total_cmp(first).then(a.passage.id.cmp(&b.passage.id))
            });
            best.truncate(CONTEXTS);
        }
        let context = |(member, firing)| self.context(member, |_| Some(firing));
        best.into_iter().map(context).collect()
    }

    /// Drawn uniformly from all firings. The totals tell which passage has the nth.
    pub(super) fn sampled(&self, seed: u64) -> Result<Vec<Context>> {
        let mut total = 0;
        let ends = Vec::from_iter(self.members.by_kind().map(|place| {
            total += u64::from(self.activities[place].firings);
            (total, place)
        }));
        let (mut rng, mut ranks) = (fastrand::Rng::with_seed(seed), Vec::new());
        while (ranks.len() as u64) < total.min(CONTEXTS as u64) {
            let rank = rng.u64(..total);
            ranks.extend((!ranks.contains(&rank)).then_some(rank));
        }
        let context = |rank: u64| {
            let (end, place) = ends[ends.partition_point(|own| own.0 <= rank)];
            self.context(&self.members.all[place], |all| {
                all.iter().nth_back((end - 1 - rank) as usize).copied()
            })
        };
        ranks.into_iter().map(context).collect()
    }

    /// Around the one that `choose` takes from the member's firings.
    fn context(&self, member: &Member, choose: impl Fn(&[Firing]) -> Option<Firing>) -> Result<Context> {
        let segment = self.lab.segment_of(member)?;
        let all = firings(&segment, segment.range_of(member.position)?, self.geometry, self.cell)?;
        let chosen = choose(&all).with_context(|| damaged(&self.lab.segment_path(&member.file)))?;
        let (passage, spans) = self.text_and_spans(member)?;
        Ok(Context::around((member.passage.id, passage.title()), (&passage.text, &spans), &all, chosen))
    }
}
