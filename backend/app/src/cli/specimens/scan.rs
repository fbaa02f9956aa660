//! `routescope specimens scan`.

use super::opening::Opened;
use super::{Options, Output, document, parsed, text};
use crate::cli::shards::Spread;
use anyhow::{Result, ensure};
use clap::Args;
use routescope_engine::Report;
use routescope_lab::Lab;
use routescope_lab::shards::Job;
use routescope_lab::specimens::{Source, Swept};
use routescope_shared::import::ImportOptions;
use routescope_shared::specimens::{Catalog, Sweep, Work};
use serde_json::{Value, json};
use std::path::PathBuf;

const DEFAULT_SAMPLE: usize = 200;
/// In the text. The JSON has them all.
const SHOWN_ROWS: usize = 20;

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
    pub fn run(self, options: &Options, name: Option<&str>, report: Report) -> Result<Output> {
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
        let opened = Opened::new(&self.spread.options(options), name, &work, Some(source), report)?;
        let (lab, steerer) = (&opened.lab, opened.steerer(report)?);
        if self.spread.is_asked() {
            let share = lab.share_of_scan(steerer.catalog.id, work)?;
            let job = Job::new(lab, steerer.model, &Default::default(), share)?;
            return self.spread.run(options, lab, steerer.model, &job);
        }
        let swept = match &work {
            Work::Scan(specimens) => steerer.scan_named(specimens, report)?,
            _ => steerer.sweep(&sweep, report)?,
        };
        self.output(lab, &steerer.catalog, &swept)
    }

    fn output(&self, lab: &Lab, catalog: &Catalog, swept: &Swept) -> Result<Output> {
        let shown = lab.with_index(catalog.id, |_, index| {
            let places = swept.rows.iter().take(SHOWN_ROWS).filter_map(|row| index.place(row.specimen));
            Ok(Vec::from_iter(places.map(|place| index.entry(place))))
        })?;
        let listing = text::listing(swept.rows.len() as u64, &Vec::from_iter(&shown));
        // Named specimens keep the spelling that they were asked for in.
        let unnamed = swept.rows[self.specimens.len()..].iter().map(|row| row.specimen.to_string());
        let names = self.specimens.iter().cloned().chain(unnamed);
        let seconds = swept.elapsed.as_secs_f64();
        let json = json!({
            "specimens_per_s": swept.scanned as f64 / seconds,
            "scanned": swept.scanned,
            "seconds": seconds,
            "catalog": catalog.name,
            "rows": Value::from_iter(names.zip(swept.rows.iter().map(text::row))),
        });
        Ok((format!("{listing}\n{swept} The catalog is {}.", catalog.name), json))
    }
}
