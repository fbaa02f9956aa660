//! The captured passages that a filter keeps, and where their captures are.

use crate::kept::Basis;
use crate::models::StoredModel;
use crate::roster::Listed;
use crate::segment::Segment;
use crate::store::Lab;
use anyhow::Result;
use rayon::prelude::*;
use routescope_shared::api::{CorpusId, Labels, PassageId};
use routescope_shared::filter::{Facet, Filter, facets, label_in};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, OnceLock};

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
    kinds: OnceLock<Kinds>,
}

/// Members that agree on every facet are of one kind, so any one's labels can stand for the others'.
pub(crate) struct Kinds {
    pub facets: Vec<Facet>,
    /// Each kind's places in [`Members::all`], in the corpus's order. Storage has no bearing on either order.
    pub places: Vec<Vec<usize>>,
}

impl Members {
    /// Places in `all`.
    pub fn in_order(&self) -> Vec<usize> {
        let mut places = Vec::from_iter(0..self.all.len());
        places.sort_unstable_by_key(|&place| self.all[place].passage.id);
        places
    }

    pub fn labels(&self, place: usize) -> &Labels {
        &self.all[place].passage.labels
    }

    pub fn kinds(&self) -> &Kinds {
        self.kinds.get_or_init(|| {
            let places = self.in_order();
            let facets = facets(places.iter().map(|&place| self.labels(place)));
            let mut kinds: BTreeMap<Vec<Option<String>>, Vec<usize>> = BTreeMap::new();
            for place in places {
                let values = facets.iter().map(|facet| label_in(self.labels(place), &facet.key));
                kinds.entry(values.collect()).or_default().push(place);
            }
            Kinds { facets, places: kinds.into_values().collect() }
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
            let bytes = size_of_val(&all[..]);
            Ok((Members { all, kinds: OnceLock::new() }, bytes))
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
        static READERS: LazyLock<rayon::ThreadPool> =
            LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started"));
        let folder = self.segment_path("");
        let runs = members.par_chunk_by(|a, b| a.file == b.file);
        READERS.install(|| {
            runs.map(|members| read(&Segment::open(&folder.join(&*members[0].file))?, members)).collect()
        })
    }
}
