//! Sets of captured passages, and the totals over them.

use crate::models::StoredModel;
use crate::segment::Segment;
use crate::store::{Lab, labels_column};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use routescope_shared::api::{CorpusId, Labels, PassageId};
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::divergence::{Divergence, against_shuffles};
use routescope_shared::filter::{Filter, label_in};
use routescope_shared::sums::Sums;
use routescope_shared::text::{TextCounts, TokenClass};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// With fewer works than this in a set, there are too few ways to shuffle them.
const LEAST_WORKS: usize = 5;
/// Beyond this many in a set, neighbouring units are shuffled together.
const MOST_UNITS: usize = 100;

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
        let (members, geometry) = (self.members(corpus, model, filter)?, &model.info.geometry);
        let parts =
            self.by_segment(&members, |segment, members| segment.sums(&Member::positions(members), classes))?;
        let mut sums = Sums::zero(geometry);
        parts.iter().for_each(|part| sums.add(part));
        Ok(CorpusTotals {
            passages: members.len() as u64,
            counts: members.iter().map(|member| member.counts).sum(),
            sums,
        })
    }

    /// Passages of one work resemble each other, so whole works are shuffled where there are enough.
    pub fn divergence(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        sets: [Filter; 2],
        classes: &[TokenClass],
    ) -> Result<Divergence> {
        let geometry = &model.info.geometry;
        ensure!(geometry.rule.is_some(), "this model is dense and has no routing");
        self.check_classes(corpus, classes)?;
        let sets = [self.members(corpus, model, &sets[0])?, self.members(corpus, model, &sets[1])?];
        ensure!(sets.iter().all(|set| !set.is_empty()), "each of the two sets needs a captured passage");
        let works = sets.each_ref().map(|set| by_work(set));
        let (unit, units) = match works {
            [Some(first), Some(second)] => ("work", [first, second]),
            _ => ("passage", sets.each_ref().map(|set| by_passage(set))),
        };
        let pool = units.iter().map(|units| units.len().div_ceil(MOST_UNITS)).max().unwrap_or(1);

        let mut firings: Vec<Vec<u32>> = Vec::new();
        for (set, units) in sets.iter().zip(&units) {
            let first = firings.len();
            firings.resize(first + units.len().div_ceil(pool), vec![0; geometry.cells()]);
            let places = units
                .iter()
                .enumerate()
                .flat_map(|(index, ids)| ids.iter().map(move |&id| (id, first + index / pool)));
            let place_of: BTreeMap<PassageId, usize> = places.collect();
            let parts = self.by_segment(set, |segment, members| {
                let runs = members.chunk_by(|a, b| place_of[&a.id] == place_of[&b.id]);
                runs.map(|run| {
                    Ok((place_of[&run[0].id], segment.firings(&Member::positions(run), classes)?.0))
                })
                .collect::<Result<Vec<_>>>()
            })?;
            for (place, part) in parts.into_iter().flatten() {
                firings[place].iter_mut().zip(part).for_each(|(total, count)| *total += count);
            }
        }
        let counts = units.map(|units| units.len().div_ceil(pool));
        let has_tokens = |units: &[Vec<u32>]| units.iter().flatten().any(|&count| count > 0);
        ensure!(
            has_tokens(&firings[..counts[0]]) && has_tokens(&firings[counts[0]..]),
            "one of the sets has no tokens of this kind"
        );
        let (observed, band) = against_shuffles(&firings, counts[0], geometry.experts);
        let missing = self.origin(corpus)?.map(|origin| origin.missing_layers).unwrap_or_default();
        let rows = geometry.routed_layers.iter().copied().zip(observed.into_iter().zip(band));
        let (layers, (observed, band)) = rows.filter(|(layer, _)| !missing.contains(layer)).unzip();
        Ok(Divergence {
            observed,
            band,
            layers,
            passages: sets.map(|set| set.len() as u64),
            unit: if pool > 1 { format!("{pool}-{unit} block") } else { unit.into() },
            units: counts.map(|count| count as u64),
        })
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

fn by_work(members: &[Member]) -> Option<Vec<Vec<PassageId>>> {
    let mut works: BTreeMap<String, Vec<PassageId>> = BTreeMap::new();
    for member in members {
        works.entry(label_in(&member.labels, "work")?).or_default().push(member.id);
    }
    (works.len() >= LEAST_WORKS).then(|| works.into_values().collect())
}

/// In the corpus's order.
fn by_passage(members: &[Member]) -> Vec<Vec<PassageId>> {
    let mut units: Vec<Vec<PassageId>> = members.iter().map(|member| vec![member.id]).collect();
    units.sort();
    units
}
