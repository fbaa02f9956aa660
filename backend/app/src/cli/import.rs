//! `routescope import`.

use super::metered;
use super::options::Options;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use routescope_lab::Lab;
use routescope_lab::imported::{Input, import};
use routescope_shared::format::{grouped, sentence};
use routescope_shared::imported::{Receipt, RoutingOptions, Shape};
use serde_json::json;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// In the text. The JSON has them all.
const SHOWN_REJECTIONS: usize = 20;

#[derive(Args)]
pub struct Import {
    /// JSON or JSON Lines: the study's records or totals, or responses of vLLM or SGLang
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The corpus to add to [default: each file's name, or the keys of a file of totals]
    #[arg(long)]
    name: Option<String>,
    /// Take SGLang's rows as a response's last tokens where there are too few, as after routed_experts_start_len
    #[arg(long)]
    late_start: bool,
    /// A tokenizer.json, in place of the model's
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The model's layers, in place of its config.json. --model is then any name
    #[arg(long, value_name = "N", requires_all = ["experts", "top_k"])]
    layers: Option<u16>,
    /// The experts in each routed layer
    #[arg(long, value_name = "N", requires = "layers")]
    experts: Option<usize>,
    /// How many of them a token goes to
    #[arg(long, value_name = "N", requires = "layers")]
    top_k: Option<usize>,
    /// How many of the first layers have no router
    #[arg(long, value_name = "N", requires = "layers", default_value_t = 0)]
    dense_layers: u16,
    /// The factor on the gates that the study's REAP leaves out
    #[arg(long, value_name = "X", requires = "layers", default_value_t = 1.0)]
    route_scale: f32,
}

impl Import {
    pub fn run(self, options: &Options) -> Result<()> {
        let Self { dense_layers, route_scale, .. } = self;
        let shape = || {
            Some(Shape {
                layers: self.layers?,
                dense_layers,
                experts: self.experts?,
                top_k: self.top_k?,
                route_scale,
            })
        };
        let asked = RoutingOptions {
            model: options.model.clone(),
            shape: shape(),
            corpus: self.name,
            starts_late: self.late_start,
        };
        let inputs = self
            .files
            .iter()
            .map(|path| open(path).with_context(|| format!("cannot read {}", path.display())));
        let (inputs, lab) = (inputs.collect::<Result<_>>()?, Lab::open(&options.lab)?);

        let started = Instant::now();
        let receipt = metered(|report| import(&lab, inputs, &asked, self.tokenizer.as_deref(), report))?;
        let mut result = json!(receipt);
        result["tokens"] = receipt.corpora.iter().map(|corpus| corpus.tokens).sum::<u64>().into();
        result["seconds"] = started.elapsed().as_secs_f64().into();
        options.print(&described(&receipt), &result)?;
        let mut lost = receipt.rejected.iter().filter(|own| own.array.is_none());
        match (lost.next(), lost.count()) {
            (None, _) => Ok(()),
            (Some(only), 0) => bail!("{} was rejected: {}", only.name(), only.reason),
            (Some(first), more) => {
                bail!("{} was rejected: {} (and {} more)", first.name(), first.reason, grouped(more as u64))
            }
        }
    }
}

fn open(path: &Path) -> Result<Input<'static>> {
    ensure!(!path.is_dir(), "it is a folder; name the files in it");
    let (file, name) = (File::open(path)?, path.file_name().unwrap_or_default().to_string_lossy().into());
    Ok(Input { name, bytes: file.metadata()?.len(), reader: Box::new(file) })
}

fn described(receipt: &Receipt) -> String {
    let mut lines =
        Vec::from_iter(receipt.corpora.iter().map(|corpus| format!("{}: {corpus}.", corpus.name)));
    let mut origins = Vec::from_iter(receipt.corpora.iter().map(|corpus| &corpus.origin));
    origins.dedup();
    lines.extend(
        origins.iter().map(|origin| format!("{} {}", sentence(&origin.to_string()), origin.limits())),
    );
    lines.extend(receipt.rejection_count().map(|count| format!("{count}:")));
    lines.extend(
        receipt
            .rejected
            .iter()
            .take(SHOWN_REJECTIONS)
            .map(|own| format!("  {}: {}.", own.name(), own.reason)),
    );
    lines.extend(
        (receipt.rejected.len() > SHOWN_REJECTIONS).then(|| "  … and more, which --json lists.".into()),
    );
    [lines, receipt.notes.clone()].concat().join("\n")
}
