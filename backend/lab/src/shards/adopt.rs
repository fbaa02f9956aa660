//! Copies a job's inputs and results from other labs. What is there already stays as it is.

use super::{Job, Shard, Share};
use crate::experiments;
use crate::files::{copy, verify};
use crate::models::StoredModel;
use crate::store::{Lab, hash, json_column, to_json};
use anyhow::{Context, Result, bail, ensure};
use routescope_corpus::Passage;
use routescope_shared::api::Manifest;
use routescope_shared::specimens::{CatalogId, Specimen};
use rusqlite::types::Value;
use rusqlite::{Params, params_from_iter};
use std::collections::BTreeMap;

/// Specimens in one transaction.
const BATCH: usize = 10_000;

/// What a whole job runs on, as the adopting lab knows it.
pub(super) enum Scope {
    Texts(Box<StoredModel>, Vec<Passage>),
    Specimens(CatalogId, Vec<Specimen>),
}

impl Lab {
    /// From each lab, the share of its shard. Also returns how many captures, arms' losses or scans were new.
    pub(super) fn adopt(&self, job: &Job, sources: &[(&Lab, Shard)]) -> Result<(Scope, usize)> {
        let (first, mut new) = (sources[0].0, 0);
        self.adopt_inputs(job, first)?;
        let scope = match &job.settings {
            Share::Capture(corpus) => {
                let (model, passages) = (self.adopt_model(job, first)?, self.passages_named(corpus)?);
                for &(source, shard) in sources {
                    new += self.adopt_captures(source, &model, &job.model, shard.of_passages(&passages))?;
                }
                Scope::Texts(model.into(), passages)
            }
            Share::Ablation(experiment) => {
                let (model, mut texts) = (self.adopt_model(job, first)?, Vec::new());
                // Which copies the positive control needs is known once the passages are there.
                for _ in 0..2 {
                    texts = experiments::ablated_texts(self, &model, &job.model, experiment)?;
                    new += self.adopt_captures(first, &model, &job.model, &texts)?;
                }
                for &(source, _) in sources {
                    new += self.adopt_series(source, &texts)?;
                }
                Scope::Texts(model.into(), texts)
            }
            Share::Scan(key, work) => {
                let (id, specimens) = self.specimens_of(key, work)?;
                for &(source, shard) in sources {
                    new += self.adopt_scans(source, key, id, shard.of_specimens(&specimens))?;
                }
                Scope::Specimens(id, specimens)
            }
        };
        Ok((scope, new))
    }

    fn adopt_inputs(&self, job: &Job, source: &Lab) -> Result<()> {
        let what = match &job.settings {
            Share::Capture(corpus) => format!("corpus {corpus}"),
            Share::Ablation(experiment) => format!("corpus {}", experiment.corpus),
            Share::Scan(..) => "catalog of that model and reference".into(),
        };
        let is_same =
            |lab: &Lab| Ok::<_, anyhow::Error>(lab.inputs_of(&job.settings)?.map(|own| own == job.inputs));
        ensure!(
            is_same(source)? == Some(true),
            "the {what} in {} has changed since its shard ran",
            source.folder().display()
        );
        match (is_same(self)?, &job.settings) {
            (Some(true), _) => {}
            (Some(false), _) => {
                bail!("this lab's {what} is not the one that the shards used; merge them into another lab")
            }
            (None, Share::Capture(corpus)) => {
                _ = self.add_passages(corpus, &source.passages_named(corpus)?)?
            }
            (None, Share::Ablation(own)) => {
                _ = self.add_passages(&own.corpus, &source.passages_named(&own.corpus)?)?
            }
            (None, Share::Scan(key, _)) => {
                let id = source.catalog_with_key(key)?.context("the catalog was deleted meanwhile")?;
                self.add_catalog(key, &source.catalog(id)?, &source.recipe(id)?, &source.vocabulary(id)?)?;
            }
        }
        Ok(())
    }

    fn adopt_model(&self, job: &Job, source: &Lab) -> Result<StoredModel> {
        let sql = "SELECT info FROM models WHERE name = ? AND revision = ?";
        let mut found =
            source.select(sql, [&job.model.model, &job.model.revision], |row| json_column(row, 0))?;
        self.use_model(&found.pop().context("a shard's lab lacks its model")?)
    }

    /// With their rejections, and from any device, since a lab that sets shards up does not know theirs.
    fn adopt_captures(
        &self,
        source: &Lab,
        model: &StoredModel,
        manifest: &Manifest,
        texts: &[Passage],
    ) -> Result<usize> {
        let is_alike = "json_remove(manifest, '$.device') = json_remove(?2, '$.device')";
        let sql = format!(
            "SELECT file, manifest, edits, captures.key, text_hash, position FROM json_each(?1) CROSS JOIN captures ON text_hash = value
             JOIN segments ON segments.id = segment WHERE {is_alike}"
        );
        let (wanted, mut segments) = ([hashes(texts), to_json(manifest)], BTreeMap::<_, Vec<_>>::new());
        let read = |row: &rusqlite::Row| <(String, String, String, String, String, usize)>::try_from(row);
        for (file, manifest, edits, key, text_hash, position) in source.select(&sql, wanted.clone(), read)? {
            if self.place(&key)?.is_none() {
                segments.entry((file, manifest, edits)).or_default().push((key, text_hash, position));
            }
        }
        let mut new = 0;
        for ((file, manifest, edits), captures) in segments {
            let (from, to) = (source.segment_path(&file), self.segment_path(&file));
            verify(&from)?;
            // Files never change, so two labs can share one.
            std::fs::hard_link(&from, &to).or_else(|_| copy(&from, &to))?;
            std::fs::File::open(self.segment_path(""))?.sync_all()?;
            let transaction = self.begin()?;
            new += self.index_segment((model.id, &manifest, &edits), &file, captures)?;
            transaction.commit()?;
        }
        let select = format!(
            "SELECT {}, text_hash, manifest, reason FROM json_each(?1) CROSS JOIN rejections ON text_hash = value WHERE {is_alike}",
            model.id
        );
        let insert = "INSERT INTO rejections (model, text_hash, manifest, reason) SELECT ?1, ?2, ?3, ?4
             WHERE NOT EXISTS (SELECT 1 FROM rejections WHERE text_hash = ?2 AND manifest = ?3)";
        self.copy_rows(source, (&select, wanted), insert)?;
        Ok(new)
    }

    fn adopt_series(&self, source: &Lab, texts: &[Passage]) -> Result<usize> {
        let select =
            "SELECT series.key, text_hash, floats FROM json_each(?) CROSS JOIN series ON text_hash = value";
        self.copy_rows(source, (select, [hashes(texts)]), "INSERT OR IGNORE INTO series VALUES (?, ?, ?)")
    }

    /// The catalog has this `key` in both labs, and this `id` here.
    fn adopt_scans(&self, source: &Lab, key: &str, id: CatalogId, specimens: &[Specimen]) -> Result<usize> {
        let columns = "name, kl, agreement, delta_nll, entropy, lens, profile";
        let select = format!(
            "SELECT ?3, {columns} FROM json_each(?1) CROSS JOIN specimens
             ON name = value AND catalog = (SELECT id FROM catalogs WHERE catalogs.key = ?2)"
        );
        let insert =
            format!("INSERT OR IGNORE INTO specimens (catalog, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
        let adopt =
            |batch: &[Specimen]| self.copy_rows(source, (&select, (to_json(&batch), key, id)), &insert);
        specimens.chunks(BATCH).map(adopt).sum()
    }

    /// In one transaction. Returns how many were inserted.
    fn copy_rows(
        &self,
        source: &Lab,
        (select, parameters): (&str, impl Params),
        insert: &str,
    ) -> Result<usize> {
        let (transaction, mut select, mut count) = (self.begin()?, source.db.prepare(select)?, 0);
        let (columns, mut insert) = (select.column_count(), self.db.prepare(insert)?);
        let mut rows = select.query(parameters)?;
        while let Some(row) = rows.next()? {
            let values =
                (0..columns).map(|column| row.get::<_, Value>(column)).collect::<Result<Vec<_>, _>>()?;
            count += insert.execute(params_from_iter(values))?;
        }
        transaction.commit()?;
        Ok(count)
    }
}

/// As a JSON list.
fn hashes(texts: &[Passage]) -> String {
    to_json(&Vec::from_iter(texts.iter().map(|own| hash(&own.text))))
}
