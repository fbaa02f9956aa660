//! Named lists of passages.

use crate::kept::Basis;
use crate::models::StoredModel;
use crate::store::{Lab, checked_name, hash, json_column, to_json};
use anyhow::{Context, Result, ensure};
use routescope_corpus::{Passage, documents};
use routescope_shared::api::{CorpusId, PassageId};
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::import::ImportOptions;
use routescope_shared::relay::relay;
use routescope_shared::text::TextCounts;
use routescope_shared::variant::Variant;
use rusqlite::Row;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Whether the model `?1` has a capture of the row of `passages`.
pub(crate) const IS_CAPTURED: &str =
    "EXISTS (SELECT 1 FROM shown WHERE model = ?1 AND shown.text_hash = passages.text_hash)";

/// A corpus's first passage; how many it has, captured, public and rejected; and any imported tokens.
type Counts = (PassageId, u64, u64, u64, u64, u64);

pub struct Added {
    pub corpus: CorpusId,
    /// For each passage given.
    pub passages: Vec<PassageId>,
    /// How many of them the corpus lacked.
    pub new: usize,
}

impl Lab {
    /// Appends to a corpus, making it if need be. A passage that it already had, with the same
    /// labels, is not added again.
    pub fn add_passages(&self, name: &str, passages: &[Passage]) -> Result<Added> {
        self.add_marked(name, passages, false)
    }

    pub(crate) fn add_marked(&self, name: &str, passages: &[Passage], is_public: bool) -> Result<Added> {
        let transaction = self.begin()?;
        let added = self.insert_passages(name, passages, is_public)?;
        transaction.commit()?;
        Ok(added)
    }

    /// Within the caller's transaction. A passage that the corpus had keeps its own mark.
    pub(crate) fn insert_passages(&self, name: &str, passages: &[Passage], is_public: bool) -> Result<Added> {
        let name = checked_name(name)?;
        ensure!(!passages.is_empty(), "there is no passage to add");
        let corpus = match self.corpus_named(name)? {
            Some(corpus) => corpus,
            None => self.db.prepare("INSERT INTO corpora (name) VALUES (?)")?.insert([name])?,
        };
        self.refuse_imported(corpus)?;
        let sql = "SELECT text_hash, labels, id FROM passages WHERE corpus = ?";
        let known = self.select(sql, [corpus], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
        let known: HashMap<(String, String), PassageId> = known.into_iter().collect();
        let mut added = Added { corpus, passages: Vec::new(), new: 0 };
        for passage in passages {
            let identity = (hash(&passage.text), to_json(&passage.labels));
            if let Some(&id) = known.get(&identity) {
                added.passages.push(id);
                continue;
            }
            added.passages.push(self.insert_passage(corpus, passage, &identity.0, is_public)?);
            added.new += 1;
        }
        self.recheck_reports(name)?;
        Ok(added)
    }

    pub(crate) fn insert_passage(
        &self,
        corpus: CorpusId,
        passage: &Passage,
        text_hash: &str,
        is_public: bool,
    ) -> Result<PassageId> {
        let mut insert = self.db.prepare_cached(
            "INSERT INTO passages (corpus, text_hash, is_public, title, labels, characters, digits, newlines, text)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let (TextCounts { characters, digits, newlines }, labels) =
            (TextCounts::of(&passage.text), to_json(&passage.labels));
        Ok(insert.insert((
            corpus,
            text_hash,
            is_public,
            passage.title(),
            labels,
            characters,
            digits,
            newlines,
            &passage.text,
        ))?)
    }

    /// Finds a stored corpus, or else stores a file as a corpus named after it.
    pub fn find_or_import(&self, name_or_path: &str) -> Result<CorpusId> {
        if let Some(corpus) = self.corpus_named(name_or_path)? {
            return Ok(corpus);
        }
        let path = Path::new(name_or_path);
        ensure!(path.is_file(), "there is no file or corpus named {name_or_path}");
        let imports = [routescope_corpus::read(&documents(path)?.found[0], &ImportOptions::default())?];
        let stem: String = path.file_stem().unwrap_or_default().to_string_lossy().chars().take(90).collect();
        // The file may have changed since it was last stored, and an older version keeps its name.
        for version in 1.. {
            let name = if version == 1 { stem.clone() } else { format!("{stem}-{version}") };
            match self.corpus_named(&name)? {
                Some(corpus) if self.passages(corpus)? == imports[0].passages => return Ok(corpus),
                Some(_) => {}
                None => return Ok(self.add_imports(&name, &imports, false)?.corpus),
            }
        }
        unreachable!("the versions have no end")
    }

    pub fn corpus_named(&self, name: &str) -> Result<Option<CorpusId>> {
        Ok(self.select("SELECT id FROM corpora WHERE name = ?", [name.trim()], |row| row.get(0))?.pop())
    }

    pub fn existing_corpus(&self, name: &str) -> Result<CorpusId> {
        self.corpus_named(name)?.with_context(|| format!("this lab has no corpus named {name}"))
    }

    pub fn corpus_name(&self, corpus: CorpusId) -> Result<String> {
        let mut names = self.select("SELECT name FROM corpora WHERE id = ?", [corpus], |row| row.get(0))?;
        names.pop().with_context(|| format!("this lab has no corpus {corpus}"))
    }

    pub fn corpora(&self, model: Option<&StoredModel>) -> Result<Vec<CorpusSummary>> {
        const REJECTED: &str = "SELECT count(*) FROM import_rejections WHERE corpus = corpora.id";
        let sql = format!(
            "SELECT id, name, ({REJECTED} AND NOT is_array), ({REJECTED} AND is_array), coalesce(origin, 'null')
             FROM corpora ORDER BY id"
        );
        let rows =
            self.select(&sql, [], |row| Ok((<(_, _, u64, _)>::try_from(row)?, json_column(row, 4)?)))?;
        let mut corpora = Vec::new();
        for ((id, name, rejected_records, rejected_arrays), imported) in rows {
            let Some((first_passage, passages, captured, public, rejected, imported_tokens)) =
                *self.counts(id, model.map(|model| model.id))?
            else {
                continue;
            };
            corpora.push(CorpusSummary {
                id,
                name,
                first_passage,
                passages,
                captured,
                public,
                rejected: rejected + rejected_records,
                imported,
                rejected_arrays,
                imported_tokens,
            });
        }
        Ok(corpora)
    }

    /// `None` for a corpus without passages.
    fn counts(&self, corpus: CorpusId, model: Option<i64>) -> Result<Arc<Option<Counts>>> {
        self.kept(Basis::Captures(corpus), &format!("counts {model:?}"), || {
            let sql = format!(
                "WITH marked AS MATERIALIZED
                     (SELECT id, text_hash, tokens, is_public, {IS_CAPTURED} AS captured FROM passages WHERE corpus = ?2)
                 SELECT min(id), count(*), sum(captured), sum(is_public), sum(NOT captured AND EXISTS
                     (SELECT 1 FROM rejections WHERE model = ?1 AND rejections.text_hash = marked.text_hash)),
                     coalesce(sum(tokens), 0)
                 FROM marked HAVING count(*) > 0"
            );
            Ok((self.select(&sql, (model, corpus), |row| row.try_into())?.pop(), 0))
        })
    }

    /// The passages for the model to run.
    pub fn texts(&self, corpus: CorpusId) -> Result<Vec<Passage>> {
        self.refuse_imported(corpus)?;
        self.passages(corpus)
    }

    pub fn passages(&self, corpus: CorpusId) -> Result<Vec<Passage>> {
        Ok(self.passages_with_ids(corpus)?.into_iter().map(|(_, passage)| passage).collect())
    }

    pub(crate) fn passages_with_ids(&self, corpus: CorpusId) -> Result<Vec<(PassageId, Passage)>> {
        let sql = "SELECT text, labels, id FROM passages WHERE corpus = ? ORDER BY id";
        self.select(sql, [corpus], |row| Ok((row.get(2)?, read_passage(row)?)))
    }

    pub fn passage(&self, id: PassageId) -> Result<(Passage, CorpusId)> {
        let sql = "SELECT text, labels, corpus FROM passages WHERE id = ?";
        let mut found = self.select(sql, [id], |row| Ok((read_passage(row)?, row.get(2)?)))?;
        found.pop().with_context(|| format!("this lab has no passage {id}"))
    }

    /// The variant's text, with the stored passage's labels.
    pub(crate) fn variant(&self, variant: &Variant) -> Result<(Passage, CorpusId)> {
        let (passage, corpus) = self.passage(variant.passage)?;
        if self.origin(corpus)?.is_some() {
            let is_plain = *variant == variant.passage.into();
            ensure!(
                is_plain,
                "this passage's routing was imported, and a changed one would need a run of the model"
            );
            return Ok((passage, corpus));
        }
        let (text, verses) = relay(&passage.text, &passage.verses(), variant.layout, variant.numbers);
        let title = passage.title();
        let mut relaid = Passage::with_verses(&text, &verses, passage.labels)?;
        relaid.labels.entry("title").or_insert(title.into());
        Ok((relaid, corpus))
    }
}

fn read_passage(row: &Row) -> rusqlite::Result<Passage> {
    Ok(Passage { text: row.get(0)?, labels: json_column(row, 1)? })
}
