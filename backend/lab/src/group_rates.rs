//! A group's firings in every corpus of a model.

use crate::members::Member;
use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::filter::{Filter, facets};
use routescope_shared::group_rates::GroupRates;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::Activity;
use routescope_shared::text::TokenClass;

impl Lab {
    /// Over all classes of token. A corpus whose passages have the label `by` is split by its values.
    pub fn group_rates(&self, model: &StoredModel, experts: &[ExpertId], by: &str) -> Result<GroupRates> {
        let cells =
            experts.iter().map(|&id| model.info.geometry.cell_of(id)).collect::<Result<Vec<_>, _>>()?;
        let mut rates = GroupRates::default();
        for corpus in self.corpora(Some(model))?.into_iter().filter(|corpus| corpus.captured > 0) {
            let members = self.members(corpus.id, model, &Filter::default())?;
            let labels = members.iter().map(|member| &member.labels);
            rates.add_corpus(
                &corpus,
                &facets(labels.clone()),
                by,
                labels.zip(self.activities(&members, &cells)?).collect(),
            );
        }
        Ok(rates)
    }

    /// For each member, from its totals: its tokens, and what each of these cells did on them.
    pub(crate) fn activities(
        &self,
        members: &[Member],
        cells: &[usize],
    ) -> Result<Vec<(u32, Vec<Activity>)>> {
        let parts = self.by_segment(members, |segment, members| {
            segment.activities(&Member::positions(members), cells, &TokenClass::ALL)
        })?;
        Ok(parts.concat())
    }
}
