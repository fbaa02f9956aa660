//! The models that a lab has seen.

use crate::store::{Lab, json_column, to_json};
use anyhow::Result;
use routescope_engine::{BeginningOfText, Model, Precision, Report, Settings, is_hub_id};
use routescope_shared::api::{Manifest, ModelInfo};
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
            "INSERT INTO models (name, revision, info, last_used)
             VALUES (?, ?, ?, (SELECT coalesce(max(last_used), 0) + 1 FROM models))
             ON CONFLICT DO UPDATE SET info = excluded.info, last_used = excluded.last_used
             RETURNING id",
            params![info.name, info.revision, to_json(info)],
            |row| row.get(0),
        )?;
        Ok(StoredModel { id, info: info.clone() })
    }

    /// The model last used, among those with this name if one is given.
    pub fn latest_model(&self, name: Option<&str>) -> Result<Option<StoredModel>> {
        let sql = "SELECT id, info FROM models WHERE ?1 IS NULL OR name = ?1 ORDER BY last_used DESC LIMIT 1";
        Ok(self
            .select(sql, [name], |row| Ok(StoredModel { id: row.get(0)?, info: json_column(row, 1)? }))?
            .pop())
    }
}
