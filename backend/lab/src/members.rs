//! Sets of captured passages, and the totals over them.

use crate::models::StoredModel;
use crate::segment::Segment;
use crate::store::{Lab, labels_column};
use anyhow::{Error, Result, ensure};
use rayon::prelude::*;
use routescope_shared::api::{CorpusId, Labels, PassageId};
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::divergence::{Divergence, Units};
use routescope_shared::filter::Filter;
use routescope_shared::geometry::Geometry;
use routescope_shared::sums::Sums;
use routescope_shared::text::{TextCounts, TokenClass};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A captured passage, and where its capture is.
#[derive(Clone)]
pub(crate) struct Member {
    pub id: PassageId,
    pub title: String,
    pub labels: Labels,
    counts: TextCounts,
    pub file: String,
    pub position: usize,
}

impl Lab {
    /// In the order of their storage.
    pub(crate) fn members(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
    ) -> Result<Vec<Member>> {
        let sql = "SELECT passages.id, title, labels, characters, digits, newlines, file, position, iif(?3, text, '')
             FROM passages CROSS JOIN shown ON shown.model = ?1 AND shown.id =
                 (SELECT max(id) FROM shown WHERE model = ?1 AND shown.text_hash = passages.text_hash)
             WHERE corpus = ?2";
        let rows = self.select(sql, (model.id, corpus, !filter.search.is_empty()), |row| {
            let counts = TextCounts { characters: row.get(3)?, digits: row.get(4)?, newlines: row.get(5)? };
            let (id, title, labels) = (row.get(0)?, row.get(1)?, labels_column(row, 2)?);
            let member = Member { id, title, labels, counts, file: row.get(6)?, position: row.get(7)? };
            Ok(filter.keeps(&member.title, &member.labels, row.get_ref(8)?.as_str()?).then_some(member))
        })?;
        let mut members: Vec<Member> = rows.into_iter().flatten().collect();
        members.sort_by(|a, b| (&a.file, a.position, a.id).cmp(&(&b.file, b.position, b.id)));
        Ok(members)
    }

    /// Runs `read` on the members of each segment, in parallel.
    pub(crate) fn by_segment<'a, T: Send>(
        &self,
        members: &'a [Member],
        read: impl Fn(&Segment, &'a [Member]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // In the global pool a page would wait for the model's matrix products.
        static READERS: LazyLock<rayon::ThreadPool> =
            LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started"));
        let folder = self.segment_path("");
        let runs = members.par_chunk_by(|a, b| a.file == b.file);
        READERS.install(|| {
            runs.map(|members| read(&Segment::open(&folder.join(&members[0].file))?, members)).collect()
        })
    }

    pub fn corpus_totals(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
        classes: &[TokenClass],
    ) -> Result<CorpusTotals> {
        self.check_classes(corpus, classes)?;
        self.totals_of(&self.members(corpus, model, filter)?, &model.info.geometry, classes)
    }

    pub(crate) fn totals_of(
        &self,
        members: &[Member],
        geometry: &Geometry,
        classes: &[TokenClass],
    ) -> Result<CorpusTotals> {
        let parts =
            self.by_segment(members, |segment, members| segment.sums(&Member::positions(members), classes))?;
        let mut sums = Sums::zero(geometry);
        parts.iter().for_each(|part| sums.add(part));
        Ok(CorpusTotals {
            passages: members.len() as u64,
            counts: members.iter().map(|member| member.counts).sum(),
            sums,
        })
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
            sets.each_ref().map(|set| BTreeMap::from_iter(set.iter().map(|own| (own.id, &own.labels))));
        let labels = in_order.each_ref().map(|set| set.values().copied().collect());
        let mut units = Units::new(&labels, "passage", geometry).map_err(Error::msg)?;
        for (set, members) in sets.iter().enumerate() {
            let places = in_order[set].keys().enumerate().map(|(index, &id)| (id, units.place(set, index)));
            let place_of: BTreeMap<PassageId, usize> = places.collect();
            let parts = self.by_segment(members, |segment, members| {
                let runs = members.chunk_by(|a, b| place_of[&a.id] == place_of[&b.id]);
                runs.map(|run| {
                    Ok((place_of[&run[0].id], segment.firings(&Member::positions(run), classes)?.0))
                })
                .collect::<Result<Vec<_>>>()
            })?;
            parts.into_iter().flatten().for_each(|(place, firings)| units.add(place, firings));
        }
        units
            .compare(geometry, self.origin(corpus)?.as_ref(), sets.map(|set| set.len() as u64))
            .map_err(Error::msg)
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

impl Member {
    pub fn positions(members: &[Self]) -> Vec<usize> {
        members.iter().map(|member| member.position).collect()
    }
}
