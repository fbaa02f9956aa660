//! `routescope specimens scan`.

use super::opening::with_steerer;
use super::{Options, document, parsed, text};
use crate::cli::shards::Spread;
use anyhow::{Result, ensure};
use clap::Args;
use routescope_engine::Report;
use routescope_lab::shards::Job;
use routescope_lab::specimens::Source;
use routescope_shared::import::ImportOptions;
use routescope_shared::specimens::{Sweep, Work};
use serde_json::{Value, json};
use std::path::PathBuf;

const DEFAULT_SAMPLE: usize = 200;

#[derive(Args)]
pub struct Scan {
    /// Such as L3N654+1, or a pair such as L3N654+1,L9N2-0.5 [default: a sample of 200]
    #[arg(conflicts_with_all = ["layers", "sample", "all", "dose"])]
    specimens: Vec<String>,
    /// Both signs of every neuron in these, such as 3,10-12
    #[arg(long)]
    layers: Option<String>,
    /// So many at random, from all layers or from those given
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Both signs of every neuron
    #[arg(long, conflicts_with_all = ["layers", "sample"])]
    all: bool,
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// [default: the catalog's]
    #[arg(long, allow_negative_numbers = true)]
    dose: Option<f32>,
    /// Measure on these plain passages, in a catalog of their own, and not on the model's answers
    #[arg(long, value_name = "FILE", conflicts_with = "catalog")]
    reference: Option<PathBuf>,
    #[command(flatten)]
    spread: Spread,
}

impl Scan {
    pub fn run(self, options: &Options, name: Option<&str>, report: Report) -> Result<(String, Value)> {
        let layers =
            Sweep::read_layers(self.layers.as_deref().unwrap_or_default()).map_err(anyhow::Error::msg)?;
        ensure!(self.layers.is_none() || !layers.is_empty(), "--layers names no layer");
        let sample = self.sample.or((!self.all && layers.is_empty()).then_some(DEFAULT_SAMPLE));
        let sweep = Sweep { layers, sample, seed: self.seed, dose: self.dose };
        let work = if self.specimens.is_empty() {
            Work::Sweep(sweep.clone())
        } else {
            Work::Scan(parsed(&self.specimens)?)
        };
        let source = match &self.reference {
            None => Source::Answers,
            Some(path) => {
                let passages = routescope_corpus::read(&document(path)?, &ImportOptions::default())?.passages;
                let stem = path.file_stem().unwrap_or_default().to_string_lossy().into();
                Source::Passages(stem, passages.into_iter().map(|own| own.text).collect())
            }
        };
        with_steerer(
            &self.spread.options(options),
            name,
            &work,
            Some(source),
            report,
            |lab, steerer, report| {
                if self.spread.is_asked() {
                    let share = lab.share_of_scan(steerer.catalog.id, work.clone())?;
                    return self.spread.run(
                        options,
                        lab,
                        steerer.model,
                        &Job::new(lab, steerer.model, &Default::default(), share)?,
                    );
                }
                let swept = match &work {
                    Work::Scan(specimens) => steerer.scan_named(specimens, report)?,
                    _ => steerer.sweep(&sweep, report)?,
                };
                // Named specimens keep the spelling that they were asked for in.
                let names = self
                    .specimens
                    .iter()
                    .cloned()
                    .chain(swept.rows[self.specimens.len()..].iter().map(|row| row.specimen.to_string()));
                let rows = Value::from_iter(names.zip(swept.rows.iter().map(text::row)));
                let (seconds, catalog) = (swept.elapsed.as_secs_f64(), &steerer.catalog);
                let shown = lab.with_index(catalog.id, |_, index| {
                    Ok(Vec::from_iter(
                        swept
                            .rows
                            .iter()
                            .take(20)
                            .filter_map(|row| Some(index.entry(index.place(row.specimen)?))),
                    ))
                })?;
                let text = format!(
                    "{}\n{swept} The catalog is {}.",
                    text::listing(swept.rows.len() as u64, &Vec::from_iter(&shown)),
                    catalog.name
                );
                let per_second = swept.scanned as f64 / seconds;
                Ok((
                    text,
                    json!({ "specimens_per_s": per_second, "scanned": swept.scanned, "seconds": seconds, "catalog": catalog.name, "rows": rows }),
                ))
            },
        )
    }
}
