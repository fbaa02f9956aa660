//! Finding passages: by filter, by label, and by reference.

use crate::corpora::IS_CAPTURED;
use crate::models::StoredModel;
use crate::store::{Lab, json_column, labels_column, to_json};
use anyhow::Result;
use routescope_shared::api::{CorpusId, PassageId};
use routescope_shared::corpus::{CorpusDetails, LISTED, Listing, Parallel, PassageSummary};
use routescope_shared::filter::Filter;
use routescope_shared::text::TextCounts;

impl Lab {
    pub fn corpus_details(&self, corpus: CorpusId) -> Result<CorpusDetails> {
        let imports =
            self.select("SELECT record FROM imports WHERE corpus = ? ORDER BY id", [corpus], |row| {
                json_column(row, 0)
            })?;
        Ok(CorpusDetails {
            facets: self.facets(corpus)?.to_vec(),
            imports,
            rejected: self.import_rejections(corpus)?,
        })
    }

    pub fn listing(
        &self,
        corpus: CorpusId,
        model: Option<&StoredModel>,
        filter: &Filter,
        skip: usize,
    ) -> Result<Listing> {
        let ids = self.matching(corpus, filter)?;
        let page = Vec::from_iter(ids.iter().skip(skip).take(LISTED).copied());
        Ok(Listing { total: ids.len() as u64, passages: self.summaries(&page, model)? })
    }

    pub(crate) fn summaries(
        &self,
        ids: &[PassageId],
        model: Option<&StoredModel>,
    ) -> Result<Vec<PassageSummary>> {
        let sql = format!(
            "SELECT passages.id, title, labels, substr(text, 1, 240), characters, digits, newlines, {IS_CAPTURED}, is_public, tokens
             FROM json_each(?2) CROSS JOIN passages ON passages.id = value"
        );
        self.select(&sql, (model.map(|model| model.id), to_json(&ids)), |row| {
            Ok(PassageSummary {
                id: row.get(0)?,
                title: row.get(1)?,
                labels: labels_column(row, 2)?,
                opening: row.get(3)?,
                counts: TextCounts { characters: row.get(4)?, digits: row.get(5)?, newlines: row.get(6)? },
                captured: row.get(7)?,
                is_public: row.get(8)?,
                imported_tokens: row.get(9)?,
            })
        })
    }

    /// The references of which the lab has two different texts or more, in order of arrival.
    pub fn parallels(&self) -> Result<Vec<Parallel>> {
        let sql = "WITH versions AS (
                 SELECT min(id) AS id, labels ->> 'ref' AS ref, CAST(labels ->> 'version' AS TEXT) AS version FROM passages
                 WHERE json_type(labels, '$.ref') = 'text' AND version IS NOT NULL AND identity IS NULL
                 GROUP BY ref, text_hash
             )
             SELECT ref, json_group_array(json_array(id, version) ORDER BY id) FROM versions
             GROUP BY ref HAVING count(*) > 1 ORDER BY min(id)";
        self.select(sql, [], |row| Ok(Parallel { reference: row.get(0)?, versions: json_column(row, 1)? }))
    }
}
