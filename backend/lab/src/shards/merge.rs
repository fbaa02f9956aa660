//! Joins a job's shards, if they are all there and all of that one job.

use super::adopt::Scope;
use super::{Job, Shard, Share, Started};
use crate::captures::Shelf;
use crate::experiments;
use crate::models::StoredModel;
use crate::store::{Lab, hash, to_json};
use anyhow::{Context, Result, bail, ensure};
use routescope_corpus::Passage;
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
        let sources = finished_shards(labs.iter().chain([self]), &job, count)?;
        let (scope, new) = self.adopt(&job, &sources)?;
        let (failed, report) = match scope {
            Scope::Specimens(id, specimens) => (self.unscanned(id, &specimens)?.len(), None),
            Scope::Texts(model, texts) => {
                let failed = self.count_rejected(&model, &job.model, &texts)?;
                let report = match &job.settings {
                    Share::Ablation(experiment) => {
                        Some(experiments::conclude_ablation(self, *model, job.model.clone(), experiment)?)
                    }
                    _ => None,
                };
                (failed, report)
            }
        };
        Ok(Merged { shards: count, new, failed, report })
    }

    /// Each text must have a capture or a rejection.
    fn count_rejected(&self, model: &StoredModel, manifest: &Manifest, texts: &[Passage]) -> Result<usize> {
        let (shelf, mut rejected) = (Shelf::new(self, model, manifest), 0);
        let mut rejection =
            self.db.prepare("SELECT 1 FROM rejections WHERE text_hash = ? AND manifest = ?")?;
        for passage in texts {
            if !shelf.has(&passage.text)? {
                ensure!(
                    rejection.exists([hash(&passage.text), to_json(manifest)])?,
                    "a shard has lost the capture of {:?}; run it again",
                    passage.title()
                );
                rejected += 1;
            }
        }
        Ok(rejected)
    }
}

/// Every shard of the job in order, each with the last of the labs in which it has ended.
fn finished_shards<'a>(
    labs: impl Iterator<Item = &'a Lab>,
    job: &Job,
    count: u32,
) -> Result<Vec<(&'a Lab, Shard)>> {
    let mut done = BTreeMap::new();
    for lab in labs {
        for started in lab.shards()? {
            if started.is_done && started.job == *job && started.shard.count == count {
                done.insert(started.shard.number, (lab, started.shard));
            }
        }
    }
    let missing = (1..=count).filter(|number| !done.contains_key(number));
    match Vec::from_iter(missing.map(|number| number.to_string())).as_slice() {
        [] => Ok(done.into_values().collect()),
        [only] => bail!("of {count}, shard {only} is missing or unfinished"),
        all => bail!("of {count}, shards {} are missing or unfinished", shortened(&all.join(", "), 300)),
    }
}

/// With its number of shards.
fn agreed_job(labs: &[Lab]) -> Result<(Job, u32)> {
    let mut latest: Vec<(&Path, Started)> = Vec::new();
    for lab in labs {
        latest.extend(latest_shards(lab)?.into_iter().map(|started| (lab.folder(), started)));
    }
    // One that is unfinished may not know its device yet.
    latest.sort_by_key(|(_, started)| !started.is_done);
    let describe = |Started { job, shard, .. }: &Started| {
        json!({
            "number of shards": shard.count,
            "model": job.model_without_device(),
            "settings": job.settings,
            "corpus or catalog": job.inputs,
        })
    };
    let (folder, first) = &latest[0];
    for (other_folder, other) in &latest[1..] {
        let [device, other_device] = [first, other].map(|own| json!(own.job.model.device));
        let of_device = difference("device", &device, &other_device).filter(|_| other.is_done);
        if let Some(difference) = difference("", &describe(first), &describe(other)).or(of_device) {
            bail!(
                "the shards in {} and {} differ in their {difference}",
                folder.display(),
                other_folder.display()
            );
        }
    }
    Ok((first.job.clone(), first.shard.count))
}

/// The last start of each shard of the lab's latest job. A lab may have run several, and one of them on
/// another model.
fn latest_shards(lab: &Lab) -> Result<Vec<Started>> {
    let (shards, mut numbers) = (lab.shards()?, BTreeSet::new());
    let latest = shards.first().with_context(|| format!("no shard has run in {}", lab.folder().display()))?;
    let (settings, count) = (latest.job.settings.clone(), latest.shard.count);
    let kin = shards.into_iter().take_while(|own| own.job.settings == settings && own.shard.count == count);
    Ok(kin.filter(|own| numbers.insert(own.shard.number)).collect())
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
