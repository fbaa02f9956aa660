//! `--shard` and `--slurm`, and the commands `shard` and `merge`.

use super::options::{Options, Output};
use super::{metered, report, slurm};
use anyhow::{Context, Result};
use clap::{Args, value_parser};
use routescope_engine::Model;
use routescope_lab::Lab;
use routescope_lab::shards::{Job, MOST_SHARDS, Merged, Shard, Started};
use routescope_shared::format::{counted, grouped};
use serde_json::json;
use std::path::PathBuf;

#[derive(Args, Default)]
#[group(skip)]
pub struct Spread {
    /// Do only share I of N, counting from 1, in a lab of this machine's own. `merge` joins the shares
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Submit it to Slurm as an array of N shards, and a merge into this lab that follows them
    #[arg(long, value_name = "N", conflicts_with = "shard", value_parser = value_parser!(u32).range(1..=i64::from(MOST_SHARDS)))]
    slurm: Option<u32>,
    /// One of sbatch's options, such as --sbatch=--cpus-per-task=8
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

#[derive(Args)]
pub struct Merge {
    /// The shards' labs [default: the shards that ran in this lab]
    #[arg(value_name = "LAB")]
    labs: Vec<PathBuf>,
}

impl Spread {
    pub fn is_asked(&self) -> bool {
        self.shard.is_some() || self.slurm.is_some()
    }

    /// For this machine, which may lack the device that its tasks will have.
    pub fn options(&self, options: &Options) -> Options {
        if self.slurm.is_some() { options.on_cpu() } else { options.clone() }
    }

    pub fn run(&self, options: &Options, lab: &Lab, model: &Model, job: &Job) -> Result<Output> {
        match (self.slurm, self.shard) {
            (Some(count), _) => slurm::submit(options, lab, job, count, &self.sbatch),
            (_, shard) => run_shard(lab, model, job, shard.context("no shard was named")?),
        }
    }
}

fn run_shard(lab: &Lab, model: &Model, job: &Job, shard: Shard) -> Result<Output> {
    let outcome = metered(|report| job.run(lab, model, shard, report))?;
    Ok((format!("Shard {shard} is done. {outcome}"), json!({ "shard": shard.number, "shards": shard.count })))
}

/// `routescope shard`.
pub fn resume(options: &Options) -> Result<()> {
    let lab = options.existing_lab()?;
    let Started { job, shard, .. } =
        lab.shards()?.into_iter().next().context("no shard was started in this lab")?;
    let (text, json) = run_shard(&lab, &options.open_model_of(&job.model)?, &job, shard)?;
    options.print(&text, &json)
}

impl Merge {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = if self.labs.is_empty() { options.existing_lab()? } else { Lab::open(&options.lab)? };
        let Merged { shards, new, failed, report } = lab.merge(&self.labs)?;
        let mut text = format!(
            "Merged {}, with {}.",
            counted(shards.into(), "shard"),
            counted(new as u64, "new result")
        );
        if failed > 0 {
            text += &format!(" Rejected or without a finite result: {}.", grouped(failed as u64));
        }
        let view = report.map(|id| lab.report(id)).transpose()?;
        let mut result = view.as_ref().map_or(json!({}), report::json);
        (result["shards"], result["new"], result["failed"]) = (shards.into(), new.into(), failed.into());
        text.extend(view.map(|own| format!("\n{}", report::summary(&own))));
        options.print(&text, &result)
    }
}
