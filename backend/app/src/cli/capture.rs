//! `routescope capture`.

use super::metered;
use super::options::Options;
use super::shards::Spread;
use anyhow::{Result, bail};
use clap::Args;
use routescope_lab::run::{Mode, capture};
use routescope_lab::shards::{Job, Share};
use routescope_lab::{Lab, PendingFile, export};
use routescope_shared::edits::Edits;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Args)]
pub struct Capture {
    /// The name of a stored corpus, or a file, which is then stored
    corpus: String,
    /// Knock experts out: they are still chosen, and their output is dropped
    #[arg(long, value_name = "GROUP|L20e3,L9e22")]
    ablate: Vec<String>,
    /// Mask experts: the router must choose others
    #[arg(long, value_name = "GROUP|L20e3,L9e22")]
    mask: Vec<String>,
    /// Also write the unrounded captures to a safetensors file. This runs every passage
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shard", "slurm"])]
    export: Option<PathBuf>,
    /// Run passages that are stored already, too
    #[arg(long, conflicts_with_all = ["shard", "slurm"])]
    fresh: bool,
    #[command(flatten)]
    spread: Spread,
}

impl Capture {
    pub fn run(self, options: &Options) -> Result<()> {
        let export_file = self.export.as_deref().map(PendingFile::new).transpose()?;
        let lab = Lab::open(&options.lab)?;
        let corpus = lab.find_or_import(&self.corpus)?;
        let passages = lab.texts(corpus)?;
        let model = self.spread.options(options).open_model()?;
        let stored_model = lab.use_model(&model.info)?;
        let resolve = |lists: &[String]| -> Result<BTreeSet<_>> {
            let lists = lists.iter().map(|list| lab.resolve_experts(&stored_model, list));
            Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        let edits = Edits { knockout: resolve(&self.ablate)?, mask: resolve(&self.mask)? };
        if self.spread.is_asked() {
            let job = Job::new(&lab, &model, &edits, Share::Capture(lab.corpus_name(corpus)?))?;
            let (text, json) = self.spread.run(options, &lab, &model, &job)?;
            return options.print(&text, &json);
        }
        let mode = match (&export_file, self.fresh) {
            (Some(_), _) => Mode::Collect,
            (None, true) => Mode::Fresh,
            (None, false) => Mode::Resume,
        };

        let outcome = metered(|report| capture(&lab, &model, &passages, &edits, mode, report))?;
        let manifest = model.manifest(&edits);
        if let Some(file) = export_file {
            export::write_captures(file, &outcome.captures, &model.info.geometry, &manifest)?;
        }

        let seconds = outcome.elapsed.as_secs_f64();
        let result = json!({
            "tokens": outcome.tokens,
            "seconds": seconds,
            "tokens_per_s": outcome.tokens as f64 / seconds,
            "passages": outcome.passages,
            "reused": outcome.reused,
            "rejected": outcome.rejections.len(),
            "manifest": manifest,
        });
        options.print(&outcome.to_string(), &result)?;
        match outcome.rejections.as_slice() {
            [] => Ok(()),
            [only] => bail!("{only}"),
            [first, others @ ..] => bail!("{first} (and {} more; the lab records each reason)", others.len()),
        }
    }
}
