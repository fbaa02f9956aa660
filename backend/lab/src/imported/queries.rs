//! What the lab knows of its imported corpora.

use crate::models::StoredModel;
use crate::store::{Lab, json_column};
use anyhow::{Context, Result, bail};
use routescope_shared::api::{CorpusId, PassageId};
use routescope_shared::corpus::MOST_REJECTED;
use routescope_shared::imported::{Origin, Rejected};

impl Lab {
    /// `None` for a corpus of text.
    pub fn origin(&self, corpus: CorpusId) -> Result<Option<Origin>> {
        let sql = "SELECT origin FROM corpora WHERE id = ? AND origin IS NOT NULL";
        Ok(self.select(sql, [corpus], |row| json_column(row, 0))?.pop())
    }

    /// The origin of the corpus of this name and the model to read it with, if it was imported.
    pub fn imported(&self, name: &str) -> Result<Option<(Origin, StoredModel)>> {
        let Some(origin) = self.corpus_named(name)?.map(|id| self.origin(id)).transpose()?.flatten() else {
            return Ok(None);
        };
        let model = self.model_of_imports(&origin.model)?;
        Ok(Some((origin, model)))
    }

    /// So that what the engine makes is never mixed with an import.
    pub fn refuse_imported(&self, corpus: CorpusId) -> Result<()> {
        match self.origin(corpus)? {
            Some(origin) => bail!(
                "the corpus {} holds imported {origin}, and this needs one of text for the model to run",
                self.corpus_name(corpus)?
            ),
            None => Ok(()),
        }
    }

    /// The key of an imported passage's capture.
    pub(crate) fn imported_key(&self, passage: PassageId) -> Result<String> {
        let mut keys =
            self.select("SELECT text_hash FROM passages WHERE id = ?", [passage], |row| row.get(0))?;
        keys.pop().with_context(|| format!("this lab has no passage {passage}"))
    }

    pub(crate) fn import_rejections(&self, corpus: CorpusId) -> Result<Vec<Rejected>> {
        let sql = "SELECT record FROM import_rejections WHERE corpus = ? ORDER BY rowid LIMIT ?";
        self.select(sql, (corpus, MOST_REJECTED), |row| json_column(row, 0))
    }
}
