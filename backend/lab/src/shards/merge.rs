//! Joins a job's shards, if they are all there and all of that one job.

use super::{Job, Shard, Share};
use crate::captures::Shelf;
use crate::experiments;
use crate::store::{Lab, hash, to_json};
use anyhow::{Context, Result, bail, ensure};
use routescope_shared::api::Manifest;
use routescope_shared::format::shortened;
use routescope_shared::report::ReportId;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct Merged {
    pub shards: u32,
    /// Captures, arms' losses on a passage, or scans that the lab lacked.
    pub new: usize,
    /// Passages that were rejected, or specimens that gave no finite result.
    pub failed: usize,
    pub report: Option<ReportId>,
}

impl Lab {
    /// Each of the folders gives its latest job, and without any this lab does. Nothing changes if they are refused.
    pub fn merge(&self, folders: &[PathBuf]) -> Result<Merged> {
        let folders = if folders.is_empty() { &[self.folder().into()] } else { folders };
        let labs = folders.iter().map(|own| Lab::open_read_only(own)).collect::<Result<Vec<_>>>()?;
        let (job, count) = agreed_job(&labs)?;
        let mut done = BTreeMap::new();
        for lab in labs.iter().chain([self]) {
            let own = lab.shards()?.into_iter().filter(|own| own.0 == job && own.1.count == count && own.2);
            done.extend(own.map(|(_, shard, _)| (shard.number, (lab, shard))));
        }
        let missing = Vec::from_iter(
            (1..=count).filter(|number| !done.contains_key(number)).map(|own| own.to_string()),
        );
        let verb = if missing.len() == 1 { "shard {} is" } else { "shards {} are" };
        ensure!(
            missing.is_empty(),
            "of {count}, {} missing or unfinished",
            verb.replace("{}", &shortened(&missing.join(", "), 300))
        );

        let sources: Vec<(&Lab, Shard)> = done.into_values().collect();
        let new = self.adopt(&job, &sources)?;
        let (texts, model) = match &job.settings {
            Share::Capture(corpus) => (self.passages_named(corpus)?, self.adopt_model(&job, self)?),
            Share::Ablation(experiment) => {
                let model = self.adopt_model(&job, self)?;
                (experiments::ablated_texts(self, &model, &job.model, experiment)?, model)
            }
            Share::Scan(key, work) => {
                let (id, specimens) = self.specimens_of(key, work)?;
                let failed = self.with_index(id, |_, index| {
                    Ok(specimens.iter().filter(|&&own| index.place(own).is_none()).count())
                })?;
                return Ok(Merged { shards: count, new, failed, report: None });
            }
        };
        let (shelf, mut failed) = (Shelf::new(self, &model, &job.model), 0);
        for passage in texts.iter().filter(|own| !shelf.has(&own.text).unwrap_or(false)) {
            let mut rejection =
                self.db.prepare_cached("SELECT 1 FROM rejections WHERE text_hash = ? AND manifest = ?")?;
            ensure!(
                rejection.exists([hash(&passage.text), to_json(&job.model)])?,
                "a shard has lost the capture of {:?}; run it again",
                passage.title()
            );
            failed += 1;
        }
        let report = match &job.settings {
            Share::Ablation(experiment) => {
                Some(experiments::conclude_ablation(self, model, job.model.clone(), experiment)?)
            }
            _ => None,
        };
        Ok(Merged { shards: count, new, failed, report })
    }
}

/// With its number of shards.
fn agreed_job(labs: &[Lab]) -> Result<(Job, u32)> {
    // Each with whether it is unfinished, and then may not know its device yet.
    let mut latest: Vec<(bool, &Path, Job, u32)> = Vec::new();
    for lab in labs {
        let (shards, mut numbers) = (lab.shards()?, BTreeSet::new());
        let (job, shard, _) =
            shards.first().with_context(|| format!("no shard has run in {}", lab.folder().display()))?;
        // A lab may have run several shards, and one of them on another model.
        let kin =
            shards.iter().take_while(|own| own.0.settings == job.settings && own.1.count == shard.count);
        latest.extend(
            kin.filter(|own| numbers.insert(own.1.number))
                .map(|own| (!own.2, lab.folder(), own.0.clone(), shard.count)),
        );
    }
    latest.sort_by_key(|own| own.0);
    let describe = |job: &Job, count: u32| {
        let model = Manifest { device: String::new(), ..job.model.clone() };
        json!({ "number of shards": count, "model": model, "settings": job.settings, "corpus or catalog": job.inputs })
    };
    let (_, folder, job, count) = latest[0].clone();
    for (is_open, other_folder, other, other_count) in &latest[1..] {
        let of_device = || {
            difference("device", &json!(job.model.device), &json!(other.model.device)).filter(|_| !is_open)
        };
        if let Some(difference) =
            difference("", &describe(&job, count), &describe(other, *other_count)).or_else(of_device)
        {
            bail!(
                "the shards in {} and {} differ in their {difference}",
                folder.display(),
                other_folder.display()
            );
        }
    }
    Ok((job, count))
}

/// The first, with the innermost name that it has.
fn difference(name: &str, one: &Value, other: &Value) -> Option<String> {
    match (one, other) {
        _ if one == other => None,
        (Value::Object(one), Value::Object(other)) if one.keys().eq(other.keys()) => {
            one.iter().find_map(|(key, own)| difference(key, own, &other[key]))
        }
        _ => Some(format!(
            "{}: {} and {}",
            name.replace('_', " "),
            shortened(&one.to_string(), 120),
            shortened(&other.to_string(), 120)
        )),
    }
}
