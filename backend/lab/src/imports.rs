//! Storing what the readers made of documents, with the record of what they changed.

use crate::corpora::Added;
use crate::store::{Lab, hash, to_json};
use anyhow::{Result, ensure};
use routescope_corpus::{Import, Passage, Reference, gutenberg, kjv, labels_as_text, recipe, scripture};
use routescope_engine::Report;
use routescope_shared::api::PassageId;
use routescope_shared::corpus::{ImportRecord, PASTED_CORPUS, Preview};
use routescope_shared::format::shortened;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::text::TextCounts;

/// The corpus that looked-up references go to.
const SCRIPTURE_CORPUS: &str = "scripture";
const SAMPLES: usize = 4;
const SAMPLE_CHARACTERS: usize = 1_500;

pub fn record(import: &Import) -> ImportRecord {
    ImportRecord {
        source: import.source.clone(),
        format: import.format,
        passages: import.passages.len() as u64,
        counts: import.passages.iter().map(|passage| TextCounts::of(&passage.text)).sum(),
        changes: import.changes.clone(),
    }
}

/// The samples are spread evenly over the passages.
pub fn preview(imports: &[Import]) -> Preview {
    let passages: Vec<&Passage> = imports.iter().flat_map(|import| &import.passages).collect();
    let sample =
        |passage: &&Passage| (labels_as_text(&passage.labels), shortened(&passage.text, SAMPLE_CHARACTERS));
    let samples = passages.iter().step_by(passages.len().div_ceil(SAMPLES).max(1)).map(sample).collect();
    Preview { records: imports.iter().map(record).collect(), samples }
}

/// Downloads and samples the books of a recipe.
pub fn follow_recipe(recipe: &str, report: Report) -> Result<Vec<Import>> {
    recipe::build(recipe, &gutenberg::mirror(), |done, total| {
        report(Progress { phase: Phase::Fetching, done, total })
    })
}

impl Lab {
    /// All or nothing. Only a recipe's books start out public.
    pub fn add_imports(&self, name: &str, imports: &[Import], is_public: bool) -> Result<Added> {
        let passages: Vec<Passage> = imports.iter().flat_map(|import| import.passages.clone()).collect();
        let transaction = self.begin()?;
        let added = self.insert_passages(name, &passages, is_public)?;
        let sql = "INSERT OR IGNORE INTO imports (corpus, record) VALUES (?, ?)";
        for import in imports {
            self.db.prepare_cached(sql)?.execute((added.corpus, to_json(&record(import))))?;
        }
        transaction.commit()?;
        Ok(added)
    }

    /// The KJV's passage for a reference, and that of a user's own version if a name and text are given.
    pub fn look_up(
        &self,
        reference: &str,
        own: Option<(String, String)>,
    ) -> Result<(PassageId, Option<PassageId>)> {
        let reference: Reference = reference.parse()?;
        let own =
            own.map(|(version, text)| scripture::version_of(&reference, &version, &text)).transpose()?;
        let passage = kjv::passage(&reference)?;
        ensure!(
            own.as_ref().is_none_or(|own| own.text != passage.text),
            "that is the King James text itself"
        );
        let sql = "SELECT id FROM passages WHERE text_hash = ? AND labels ->> 'ref' = ? ORDER BY id LIMIT 1";
        let stored = self.select(sql, (hash(&passage.text), passage.label("ref")), |row| row.get(0))?.pop();
        let add =
            |corpus, passage| Ok::<_, anyhow::Error>(self.add_passages(corpus, &[passage])?.passages[0]);
        let id = stored.map_or_else(|| add(SCRIPTURE_CORPUS, passage), Ok)?;
        Ok((id, own.map(|own| add(PASTED_CORPUS, own)).transpose()?))
    }
}
