//! The captured passages that a filter keeps, and where their captures are.

use crate::kept::Basis;
use crate::models::StoredModel;
use crate::roster::Listed;
use crate::segment::Segment;
use crate::store::Lab;
use anyhow::Result;
use rayon::prelude::*;
use routescope_shared::api::{CorpusId, Labels, PassageId};
use routescope_shared::filter::{Facet, Filter, facets};
use routescope_shared::splits::Split;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, TryLockError};

#[derive(Clone)]
pub(crate) struct Member {
    pub passage: Listed,
    pub file: Arc<str>,
    pub position: usize,
}

/// The segment and the position of each passage's newest capture.
type Places = HashMap<PassageId, (Arc<str>, usize)>;

pub(crate) struct Members {
    /// In the order of their storage.
    pub all: Vec<Member>,
    sorted: OnceLock<Sorted>,
}

/// Members by their labels. Each is its place in [`Members::all`].
pub(crate) struct Sorted {
    pub facets: Vec<Facet>,
    pub splits: Vec<Split>,
    /// Those that agree on every facet, in the corpus's order. Storage has no bearing on either order.
    pub kinds: Vec<Vec<usize>>,
}

impl Members {
    /// Places in `all`.
    pub fn in_order(&self) -> Vec<usize> {
        let mut places = Vec::from_iter(0..self.all.len());
        places.sort_unstable_by_key(|&place| self.all[place].passage.id);
        places
    }

    /// Places, kind by kind. So a stride through them takes its share of each.
    pub fn by_kind(&self) -> impl Iterator<Item = usize> {
        self.sorted().kinds.iter().flatten().copied()
    }

    /// Every `stride`th member, in the order of their storage.
    pub fn sample(&self, stride: usize) -> Vec<Member> {
        let mut places = Vec::from_iter(self.by_kind().step_by(stride.max(1)));
        places.sort_unstable();
        places.into_iter().map(|place| self.all[place].clone()).collect()
    }

    pub fn labels(&self, place: usize) -> &Labels {
        &self.all[place].passage.labels
    }

    pub fn sorted(&self) -> &Sorted {
        self.sorted.get_or_init(|| {
            let places = self.in_order();
            let facets = facets(places.iter().map(|&place| self.labels(place)));
            let splits = Split::each(&facets, &Vec::from_fn(places.len(), |place| self.labels(place)));
            // For each member and split: the number of its set, from 1.
            let mut numbers = vec![vec![0; splits.len()]; places.len()];
            for (index, split) in splits.iter().enumerate() {
                for (number, (_, set)) in (1..).zip(&split.sets) {
                    set.iter().for_each(|&place| numbers[place][index] = number);
                }
            }
            let mut kinds: BTreeMap<&[u32], Vec<usize>> = BTreeMap::new();
            places.into_iter().for_each(|place| kinds.entry(&numbers[place]).or_default().push(place));
            Sorted { facets, splits, kinds: kinds.into_values().collect() }
        })
    }
}

impl Member {
    pub fn positions(members: &[Self]) -> Vec<usize> {
        members.iter().map(|member| member.position).collect()
    }
}

impl Lab {
    pub(crate) fn members(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
    ) -> Result<Arc<Members>> {
        self.kept(Basis::Captures(corpus), &format!("members {} {filter:?}", model.id), || {
            let places = self.places(corpus, model)?;
            let member = |passage: Listed| {
                let (file, position) = places.get(&passage.id)?.clone();
                Some(Member { passage, file, position })
            };
            let mut all = Vec::from_iter(self.listed(corpus, filter)?.into_iter().filter_map(member));
            all.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
            // As much again once they are sorted.
            let bytes = 2 * size_of_val(&all[..]);
            Ok((Members { all, sorted: OnceLock::new() }, bytes))
        })
    }

    fn places(&self, corpus: CorpusId, model: &StoredModel) -> Result<Arc<Places>> {
        self.kept(Basis::Captures(corpus), &format!("places {}", model.id), || {
            // SQLite takes the other columns from the row that has the maximum.
            let sql = "SELECT passages.id, file, position, max(shown.id) FROM passages CROSS JOIN shown USING (text_hash)
                 WHERE corpus = ? AND model = ? GROUP BY text_hash, is_public, passages.id";
            let places = self.select(sql, (corpus, model.id), |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
            let bytes = 4 * size_of_val(&places[..]);
            Ok((HashMap::from_iter(places), bytes))
        })
    }

    pub(crate) fn segment_of(&self, member: &Member) -> Result<Segment> {
        Segment::open(&self.segment_path(&member.file))
    }

    /// Runs `read` on each run of members that share a segment, in parallel.
    pub(crate) fn by_segment<'a, T: Send>(
        &self,
        members: &'a [Member],
        read: impl Fn(&Segment, &'a [Member]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // In the global pool a page would wait for the model's matrix products.
        static READERS: LazyLock<Mutex<rayon::ThreadPool>> =
            LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started").into());
        let folder = self.segment_path("");
        let is_beside = |a: &Member, b: &Member| a.file == b.file;
        let read = |run: &'a [Member]| read(&Segment::open(&folder.join(&*run[0].file))?, run);
        let readers = match READERS.try_lock() {
            Ok(readers) => readers,
            Err(TryLockError::Poisoned(error)) => error.into_inner(),
            // A pool is not fair among callers: one could wait for many who came later.
            Err(TryLockError::WouldBlock) => return members.chunk_by(is_beside).map(read).collect(),
        };
        readers.install(|| members.par_chunk_by(is_beside).map(read).collect())
    }
}
