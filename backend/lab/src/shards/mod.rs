//! One job over many machines. A shard does its share in a lab of its own, since SQLite cannot be shared over a
//! network, and notes there what job that was. A merge takes the results of all into one lab.

mod adopt;
mod merge;

pub use merge::Merged;

use crate::experiments;
use crate::run::{Mode, capture};
use crate::specimens::{Steerer, planned};
use crate::store::{Lab, hash, json_column, to_json};
use anyhow::{Context, Result, ensure};
use routescope_corpus::Passage;
use routescope_engine::{Model, Report};
use routescope_shared::api::Manifest;
use routescope_shared::edits::Edits;
use routescope_shared::experiment::Experiment;
use routescope_shared::specimens::{CatalogId, Specimen, Work};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::{fmt, str::FromStr};

pub const MOST_SHARDS: u32 = 10_000;

/// Written `2/8`. It counts from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Share {
    /// Of the corpus of this name.
    Capture(String),
    Ablation(Box<Experiment>),
    /// In the catalog of this key.
    Scan(String, Work),
}

/// All that the shards of one job must agree on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    settings: Share,
    pub model: Manifest,
    /// A hash of the corpus, or of what a catalog's scans are measured against.
    inputs: String,
}

/// A lab's note of a shard that was started in it.
pub struct Started {
    pub job: Job,
    pub shard: Shard,
    is_done: bool,
}

impl Shard {
    /// A run of the items. The shards' runs have about equal weights, and each item is in one.
    pub(crate) fn of<T>(self, items: &[T], weight: impl Fn(&T) -> usize) -> &[T] {
        let (total, mut before) = (items.iter().map(|own| weight(own) as u64 + 1).sum::<u64>(), 0);
        let owners = Vec::from_iter(items.iter().map(|own| {
            let start = before;
            before += weight(own) as u64 + 1;
            (start + before) * u64::from(self.count) / (2 * total)
        }));
        let end = |number: u32| owners.partition_point(|&owner| owner < u64::from(number));
        &items[end(self.number - 1)..end(self.number)]
    }

    fn of_passages(self, passages: &[Passage]) -> &[Passage] {
        self.of(passages, |own| own.text.len())
    }

    fn of_specimens(self, specimens: &[Specimen]) -> &[Specimen] {
        self.of(specimens, |_| 0)
    }
}

impl FromStr for Shard {
    type Err = String;

    /// 0 is the same as the last, so that a loop from 0 covers them all too.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').map(|(number, count)| [number, count].map(|own| own.trim().parse::<u32>()));
        match numbers {
            Some([Ok(number), Ok(count @ 1..=MOST_SHARDS)]) if number <= count => {
                Ok(Self { number: if number == 0 { count } else { number }, count })
            }
            _ => Err(format!(
                "it needs the form I/N, such as 2/8, with I up to N and N from 1 to {MOST_SHARDS}"
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl Job {
    pub fn new(lab: &Lab, model: &Model, edits: &Edits, settings: Share) -> Result<Self> {
        edits.check(&model.info.geometry)?;
        Ok(Self {
            inputs: lab.inputs_of(&settings)?.context("its input was deleted meanwhile")?,
            model: model.manifest(edits),
            settings,
        })
    }

    /// A name for it in so many shards, on whichever device.
    pub fn key(&self, count: u32) -> String {
        hash(to_json(&(&self.settings, self.model_without_device(), &self.inputs, count)))[..12].into()
    }

    /// The machine that sets a shard up does not know which device will run it.
    fn model_without_device(&self) -> Manifest {
        Manifest { device: String::new(), ..self.model.clone() }
    }

    /// Goes on where it was. Returns a sentence about the outcome.
    pub fn run(&self, lab: &Lab, model: &Model, shard: Shard, report: Report) -> Result<String> {
        let job = Self::new(lab, model, &self.model.edits, self.settings.clone())?;
        ensure!(
            job.key(shard.count) == self.key(shard.count),
            "the model or the input has changed since this shard was set up"
        );
        lab.note_shard(&job, shard, false)?;
        let outcome = match &job.settings {
            Share::Capture(corpus) => {
                let passages = lab.passages_named(corpus)?;
                let share = shard.of_passages(&passages);
                capture(lab, model, share, &job.model.edits, Mode::Resume, report)?.to_string()
            }
            Share::Ablation(experiment) => experiments::run_shard(lab, model, experiment, shard, report)
                .map(|()| "Its arms are stored.".into())?,
            Share::Scan(key, work) => {
                let (id, specimens) = lab.specimens_of(key, work)?;
                let steerer = Steerer::new(lab, model, id, report)?;
                let swept = steerer.scan_lacking(shard.of_specimens(&specimens), report)?;
                swept.failure().map_or(swept.to_string(), |failure| format!("{swept} {failure}."))
            }
        };
        lab.note_shard(&job, shard, true)?;
        Ok(outcome)
    }

    /// Makes a shard's lab, with all that it needs and whatever `lab` has of its results. Returns whether it has run.
    pub fn set_up(&self, lab: &Lab, folder: &Path, shard: Shard) -> Result<bool> {
        let own = Lab::open(folder)?;
        if own.shards()?.first().is_some_and(|latest| latest.is_done) {
            return Ok(true);
        }
        own.adopt(self, &[(lab, shard)])?;
        own.note_shard(self, shard, false).map(|()| false)
    }
}

impl Lab {
    /// The latest first.
    pub fn shards(&self) -> Result<Vec<Started>> {
        self.select("SELECT job, number, count, is_done FROM shards ORDER BY id DESC", [], |row| {
            let shard = Shard { number: row.get(1)?, count: row.get(2)? };
            Ok(Started { job: json_column(row, 0)?, shard, is_done: row.get(3)? })
        })
    }

    fn note_shard(&self, job: &Job, Shard { number, count }: Shard, is_done: bool) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO shards (job, number, count, is_done) VALUES (?, ?, ?, ?)";
        self.db.execute(sql, (to_json(job), number, count, is_done))?;
        Ok(())
    }

    /// `None` if this lab lacks them.
    fn inputs_of(&self, settings: &Share) -> Result<Option<String>> {
        let corpus = match settings {
            Share::Capture(corpus) => corpus,
            Share::Ablation(experiment) => &experiment.corpus,
            Share::Scan(key, _) => {
                let Some(id) = self.catalog_with_key(key)? else { return Ok(None) };
                let catalog = self.catalog(id)?;
                return Ok(Some(hash(to_json(&(catalog.reference, catalog.median_norms, self.recipe(id)?)))));
            }
        };
        let Some(id) = self.corpus_named(corpus)? else { return Ok(None) };
        let passages = Vec::from_iter(self.texts(id)?.into_iter().map(|own| (own.text, own.labels)));
        Ok(Some(hash(to_json(&passages))))
    }

    fn passages_named(&self, corpus: &str) -> Result<Vec<Passage>> {
        self.texts(self.existing_corpus(corpus)?)
    }

    /// In the order of a single run.
    fn specimens_of(&self, key: &str, work: &Work) -> Result<(CatalogId, Vec<Specimen>)> {
        let id = self.catalog_with_key(key)?.context("the catalog has been deleted")?;
        Ok((id, planned(&self.catalog(id)?, work)))
    }

    /// With the dose written out, since another lab's catalog may be set to another.
    pub fn share_of_scan(&self, id: CatalogId, mut work: Work) -> Result<Share> {
        if let Work::Sweep(sweep) = &mut work {
            sweep.dose.get_or_insert(self.catalog(id)?.settings.dose);
        }
        let key = self.db.query_row("SELECT key FROM catalogs WHERE id = ?", [id], |row| row.get(0))?;
        Ok(Share::Scan(key, work))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_take_every_item_once_and_about_equal_weights() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (items, count) =
                (Vec::from_iter((0..rng.usize(..60)).map(|_| rng.usize(..100))), rng.u32(1..12));
            let shard = |number| format!("{number}/{count}").parse::<Shard>().unwrap();
            let shares = Vec::from_iter((1..=count).map(|number| shard(number).of(&items, |&own| own)));
            assert_eq!((shares.concat(), shard(0)), (items.clone(), shard(count)));
            let weight = |own: &[usize]| own.iter().sum::<usize>() + own.len();
            assert!(shares.iter().all(|own| weight(own).abs_diff(weight(&items) / count as usize) <= 101));
        }
        assert!(["3/2", "0/0", "1", "-1/2", "1/10001"].iter().all(|own| own.parse::<Shard>().is_err()));
    }
}
