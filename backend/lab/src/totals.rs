//! What follows from captures' totals, without their tokens: sums, divergence and a group's rates.

use crate::members::Member;
use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::{Error, Result, ensure};
use routescope_shared::api::{CorpusId, PassageId};
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::divergence::{Divergence, Units};
use routescope_shared::filter::Filter;
use routescope_shared::geometry::Geometry;
use routescope_shared::group_rates::GroupRates;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::{Activity, Sums};
use routescope_shared::text::TokenClass;
use std::collections::HashMap;

impl Lab {
    pub fn corpus_totals(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
        classes: &[TokenClass],
    ) -> Result<CorpusTotals> {
        self.check_classes(corpus, classes)?;
        self.totals_of(&self.members(corpus, model, filter)?.all, &model.info.geometry, classes)
    }

    pub(crate) fn totals_of(
        &self,
        members: &[Member],
        geometry: &Geometry,
        classes: &[TokenClass],
    ) -> Result<CorpusTotals> {
        /// Segments whose sums are held at once.
        const BATCH: usize = 64;
        let (mut sums, mut rest) = (Sums::zero(geometry), members);
        while !rest.is_empty() {
            let length = rest.chunk_by(|a, b| a.file == b.file).take(BATCH).map(<[_]>::len).sum();
            let batch = rest.split_off(..length).expect("the runs are part of the rest");
            let parts =
                self.by_segment(batch, |segment, run| segment.sums(&Member::positions(run), classes))?;
            parts.iter().for_each(|part| sums.add(part));
        }
        let counts = members.iter().map(|member| member.passage.counts).sum();
        Ok(CorpusTotals { passages: members.len() as u64, counts, sums })
    }

    pub fn divergence(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        sets: [Filter; 2],
        classes: &[TokenClass],
    ) -> Result<Divergence> {
        let geometry = &model.info.geometry;
        self.check_classes(corpus, classes)?;
        let sets = [self.members(corpus, model, &sets[0])?, self.members(corpus, model, &sets[1])?];
        let in_order =
            sets.each_ref().map(|set| Vec::from_iter(set.in_order().iter().map(|&at| &set.all[at].passage)));
        let labels = in_order.each_ref().map(|set| set.iter().map(|passage| &*passage.labels).collect());
        let mut units = Units::new(&labels, "passage", geometry).map_err(Error::msg)?;
        for (set, members) in sets.iter().enumerate() {
            let places =
                in_order[set].iter().enumerate().map(|(index, own)| (own.id, units.place(set, index)));
            let places: HashMap<PassageId, usize> = places.collect();
            let unit = |member: &Member| places[&member.passage.id];
            let parts = self.by_segment(&members.all, |segment, members| {
                let runs = members.chunk_by(|a, b| unit(a) == unit(b));
                runs.map(|run| Ok((unit(&run[0]), segment.firings(&Member::positions(run), classes)?.0)))
                    .collect::<Result<Vec<_>>>()
            })?;
            parts.into_iter().flatten().for_each(|(place, firings)| units.add(place, firings));
        }
        let passages = sets.each_ref().map(|set| set.all.len() as u64);
        units.compare(geometry, self.origin(corpus)?.as_ref(), passages).map_err(Error::msg)
    }

    /// In every corpus of the model, over all classes of token. A corpus whose passages have the label `by` is
    /// split by its values.
    pub fn group_rates(&self, model: &StoredModel, experts: &[ExpertId], by: &str) -> Result<GroupRates> {
        let cells =
            experts.iter().map(|&id| model.info.geometry.cell_of(id)).collect::<Result<Vec<_>, _>>()?;
        let mut rates = GroupRates::default();
        for corpus in self.corpora(Some(model))?.into_iter().filter(|corpus| corpus.captured > 0) {
            let members = self.members(corpus.id, model, &Filter::default())?;
            // For each member: its tokens, and what each expert did on them.
            let parts = self.by_segment(&members.all, |segment, run| {
                let (positions, mut activities) = (Member::positions(run), vec![Vec::new(); run.len()]);
                for &cell in &cells {
                    let column = segment.activities(&positions, cell)?;
                    activities.iter_mut().zip(column).for_each(|(all, own)| all.push(own.into_iter().sum()));
                }
                let tokens = segment.class_tokens(&positions)?.into_iter().map(|own| own.iter().sum::<u32>());
                Ok(Vec::from_iter(tokens.zip(activities)))
            })?;
            let each: Vec<(u32, Vec<Activity>)> = parts.into_iter().flatten().collect();
            rates.add_corpus(&corpus, &members.sorted().splits, by, &each);
        }
        Ok(rates)
    }

    fn check_classes(&self, corpus: CorpusId, classes: &[TokenClass]) -> Result<()> {
        let has_classes = self.origin(corpus)?.is_none_or(|origin| origin.has_text());
        ensure!(
            has_classes || classes == TokenClass::ALL,
            "this corpus was imported without text, so it has no token classes"
        );
        Ok(())
    }
}
