//! A corpus's passages as filters see them, held in memory.

use crate::kept::Basis;
use crate::store::{Lab, labels_column};
use anyhow::Result;
use routescope_shared::api::{CorpusId, Labels, PassageId};
use routescope_shared::filter::{Facet, Filter, facets, searchable};
use routescope_shared::text::TextCounts;
use std::collections::HashMap;
use std::sync::Arc;

/// Of a map of a few labels, besides their text.
const LABELS_BYTES: usize = 600;

#[derive(Clone)]
pub(crate) struct Listed {
    pub id: PassageId,
    pub labels: Arc<Labels>,
    pub counts: TextCounts,
}

impl Lab {
    /// In the corpus's order.
    pub(crate) fn matching(&self, corpus: CorpusId, filter: &Filter) -> Result<Vec<PassageId>> {
        Ok(self.listed(corpus, filter)?.iter().map(|passage| passage.id).collect())
    }

    /// In the corpus's order.
    pub(crate) fn listed(&self, corpus: CorpusId, filter: &Filter) -> Result<Vec<Listed>> {
        let found = (!filter.search.is_empty()).then(|| self.found(corpus, filter)).transpose()?;
        let is_found = |id| found.as_ref().is_none_or(|found| found.binary_search(id).is_ok());
        let roster = self.roster(corpus)?;
        Ok(roster.iter().filter(|own| is_found(&own.id) && filter.has_labels(&own.labels)).cloned().collect())
    }

    pub(crate) fn facets(&self, corpus: CorpusId) -> Result<Arc<Vec<Facet>>> {
        self.kept(Basis::Passages(corpus), "facets", || {
            Ok((facets(self.roster(corpus)?.iter().map(|passage| &*passage.labels)), 0))
        })
    }

    fn roster(&self, corpus: CorpusId) -> Result<Arc<Vec<Listed>>> {
        self.kept(Basis::Passages(corpus), "roster", || {
            let mut by_json: HashMap<String, Arc<Labels>> = HashMap::new();
            let sql =
                "SELECT id, labels, characters, digits, newlines FROM passages WHERE corpus = ? ORDER BY id";
            let roster = self.select(sql, [corpus], |row| {
                let json = row.get_ref(1)?.as_str()?;
                if !by_json.contains_key(json) {
                    by_json.insert(json.into(), labels_column(row, 1)?.into());
                }
                let counts =
                    TextCounts { characters: row.get(2)?, digits: row.get(3)?, newlines: row.get(4)? };
                Ok(Listed { id: row.get(0)?, labels: by_json[json].clone(), counts })
            })?;
            let labels: usize = by_json.keys().map(|json| json.len() + LABELS_BYTES).sum();
            let bytes = size_of_val(&roster[..]) + labels;
            Ok((roster, bytes))
        })
    }

    /// Those that have the filter's words, ascending.
    fn found(&self, corpus: CorpusId, filter: &Filter) -> Result<Vec<PassageId>> {
        let texts = self.kept(Basis::Passages(corpus), "searchable", || {
            let sql = "SELECT id, title, labels, text FROM passages WHERE corpus = ?";
            let mut texts: Vec<(PassageId, String)> = self.select(sql, [corpus], |row| {
                let (title, text) = (row.get_ref(1)?.as_str()?, row.get_ref(3)?.as_str()?);
                Ok((row.get(0)?, searchable(title, &labels_column(row, 2)?, text)))
            })?;
            texts.sort_unstable_by_key(|own| own.0);
            let bytes = texts.iter().map(|own| own.1.len()).sum();
            Ok((texts, bytes))
        })?;
        let has_words = filter.word_test();
        Ok(texts.iter().filter(|own| has_words(&own.1)).map(|own| own.0).collect())
    }
}
