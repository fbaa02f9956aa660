//! The models that a lab has seen.

use crate::store::{Lab, json_column, to_json};
use crate::study_model;
use anyhow::{Context, Result};
use routescope_engine::{BeginningOfText, Model, Precision, Report, Settings, is_hub_id};
use routescope_shared::api::{Manifest, ModelInfo};
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::{IMPORTED, layer_list};
use rusqlite::params;
use serde::{Deserialize, Serialize};

/// One revision of a model. Captures and groups belong to one.
#[derive(Clone, Debug)]
pub struct StoredModel {
    pub(crate) id: i64,
    pub info: ModelInfo,
}

/// Opens the model of a manifest on the device and in the memory of `machine`.
/// If a hub model has moved on, the recorded commit is fetched.
pub fn reopen(manifest: &Manifest, machine: &Settings, report: Report) -> Result<Model> {
    let Manifest { model, revision, .. } = manifest;
    let settings = Settings {
        precision: if manifest.precision == Precision::Exact.name() {
            Precision::Exact
        } else {
            Precision::Fast
        },
        beginning_of_text: manifest
            .beginning_of_text
            .map_or(BeginningOfText::Never, |_| BeginningOfText::Always),
        ..machine.clone()
    };
    let opened = Model::open(model, &settings, report)?;
    match model.split('@').next().filter(|id| is_hub_id(id) && !revision.is_empty()) {
        Some(id) if opened.info.revision != *revision => {
            Model::open(&format!("{id}@{revision}"), &settings, report)
        }
        _ => Ok(opened),
    }
}

/// How a model last ran, from which the cost of further work is estimated.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pace {
    pub manifest: Manifest,
    pub bytes_per_token: f64,
    pub tokens_per_second: f64,
    /// The share of the time that the output head takes.
    pub head_share: f64,
}

impl Pace {
    /// For a model that has not run.
    pub const USUAL_BYTES_PER_TOKEN: f64 = 3.7;
    pub const USUAL_HEAD_SHARE: f64 = 0.1;
}

impl Lab {
    pub(crate) fn pace(&self, model: &StoredModel) -> Result<Option<Pace>> {
        let sql = "SELECT pace FROM models WHERE id = ? AND pace IS NOT NULL";
        Ok(self.select(sql, [model.id], |row| json_column(row, 0))?.pop())
    }

    /// A small wave is slower than most, so it only stands in until there is a large one.
    pub(crate) fn record_pace(&self, model: &StoredModel, pace: &Pace, tokens: usize) -> Result<()> {
        const LARGE_TOKENS: usize = 1000;
        let sql = "UPDATE models SET pace = ? WHERE id = ? AND (? OR pace IS NULL)";
        self.db.execute(sql, (to_json(pace), model.id, tokens >= LARGE_TOKENS))?;
        Ok(())
    }

    /// Records that a model is in use.
    pub fn use_model(&self, info: &ModelInfo) -> Result<StoredModel> {
        let id = self.db.query_row(
            "INSERT INTO models (name, revision, info, shape, is_of_study, last_used)
             VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(last_used), 0) + 1 FROM models))
             ON CONFLICT DO UPDATE SET (info, shape, is_of_study, last_used) =
                 (excluded.info, excluded.shape, excluded.is_of_study, excluded.last_used)
             RETURNING id",
            params![
                info.name,
                info.revision,
                to_json(info),
                shape_of(&info.geometry),
                study_model::recognises(info)
            ],
            |row| row.get(0),
        )?;
        Ok(StoredModel { id, info: info.clone() })
    }

    /// The model last used. Among those with a given name, one that has run goes before one that was imported.
    pub fn latest_model(&self, name: Option<&str>) -> Result<Option<StoredModel>> {
        self.last_used("?1 IS NULL OR name = ?1", name)
    }

    /// The last used of those that have run.
    pub fn latest_run_model(&self) -> Result<Option<StoredModel>> {
        self.last_used("revision != ?2", None)
    }

    /// As `latest_model`, among those that show what was imported under this name.
    pub(crate) fn model_of_imports(&self, name: &str) -> Result<StoredModel> {
        let shows =
            "id IN (SELECT model FROM owners JOIN models ON id = owner WHERE name = ?1 AND revision = ?2)";
        self.last_used(shows, Some(name))?.with_context(|| format!("this lab has no imports of {name}"))
    }

    /// In `condition`, `?1` is the name and `?2` the revision of imports.
    fn last_used(&self, condition: &str, name: Option<&str>) -> Result<Option<StoredModel>> {
        let sql = format!(
            "SELECT id, info FROM models WHERE {condition}
             ORDER BY ?1 IS NOT NULL AND revision = ?2, last_used DESC LIMIT 1"
        );
        Ok(self
            .select(&sql, (name, IMPORTED), |row| {
                Ok(StoredModel { id: row.get(0)?, info: json_column(row, 1)? })
            })?
            .pop())
    }

    /// Of the models with captures or imports.
    pub fn model_names(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name FROM models WHERE id IN (SELECT model FROM segments) ORDER BY name";
        self.select(sql, [], |row| row.get(0))
    }

    /// Whether the lab knows this model from imports alone. Its weights may be far away, and huge.
    pub fn has_only_imported(&self, name: &str) -> Result<bool> {
        Ok(self.latest_model(Some(name))?.is_some_and(|model| model.info.is_imported()))
    }
}

/// What stored routing depends on.
pub(crate) fn shape_of(geometry: &Geometry) -> String {
    format!("{} of {} experts in {}", geometry.top_k(), geometry.experts, layer_list(&geometry.routed_layers))
}
