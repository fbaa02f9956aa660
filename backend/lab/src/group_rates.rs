//! A group's firings in every corpus of a model.

use crate::members::Member;
use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::filter::{Filter, facets, folded, label_in};
use routescope_shared::group_rates::{GroupRates, SetRates};
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::Activity;
use routescope_shared::text::TokenClass;
use std::collections::BTreeMap;

impl Lab {
    /// Over all classes of token. A corpus whose passages have the label `by` is split by its values.
    pub fn group_rates(&self, model: &StoredModel, experts: &[ExpertId], by: &str) -> Result<GroupRates> {
        let cells =
            experts.iter().map(|&id| model.info.geometry.cell_of(id)).collect::<Result<Vec<_>, _>>()?;
        let mut rates = GroupRates { sets: Vec::new(), labels: Vec::new() };
        for corpus in self.corpora(Some(model))?.into_iter().filter(|corpus| corpus.captured > 0) {
            let members = self.members(corpus.id, model, &Filter::default())?;
            let mut facets = facets(members.iter().map(|member| &member.labels));
            facets.retain(|facet| facet.values.len() > 1);
            rates.labels.extend(facets.iter().map(|facet| folded(&facet.key)));
            let values =
                facets.iter().find(|facet| folded(&facet.key) == folded(by)).map(|facet| &facet.values);

            let mut sets: BTreeMap<Option<String>, SetRates> = BTreeMap::new();
            for (member, (tokens, own)) in members.iter().zip(self.activities(&members, &cells)?) {
                let value = values.and(label_in(&member.labels, by));
                let set = sets.entry(value.clone()).or_insert_with(|| {
                    let spelled = values.map(|all| all.keys().find(|own| Some(folded(own)) == value));
                    SetRates {
                        corpus: corpus.id,
                        name: match spelled {
                            None => corpus.name.clone(),
                            Some(Some(value)) => format!("{}: {value}", corpus.name),
                            Some(None) => format!("{}: no {by}", corpus.name),
                        },
                        imported: corpus.imported.clone(),
                        tokens: 0,
                        members: vec![Activity::default(); cells.len()],
                    }
                });
                set.tokens += u64::from(tokens);
                set.members
                    .iter_mut()
                    .zip(own)
                    .for_each(|(total, own)| *total = [*total, own].into_iter().sum());
            }
            rates.sets.extend(sets.into_values());
        }
        rates.labels.sort();
        rates.labels.dedup();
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
