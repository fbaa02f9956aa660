//! `routescope models`.

use super::metered;
use super::options::Options;
use anyhow::Result;
use clap::Args;
use routescope_engine::{Fit, Needs, byte_size};
use serde_json::json;

const LEGEND: &str = "Resident: the memory in which every weight stays loaded. Streamed: the least in which the \
    model runs, reading its layers from disk as it goes. The results are the same.";

#[derive(Args)]
pub struct Models {
    /// Only their configs and lists of shards are fetched [default: --model, or some well-known releases]
    #[arg(value_name = "HUB_ID|DIR")]
    names: Vec<String>,
}

impl Models {
    pub fn run(self, options: &Options) -> Result<()> {
        let settings = options.settings()?;
        let names = if self.names.is_empty() { Vec::from_iter(options.model.clone()) } else { self.names };
        let all = match names.is_empty() {
            true => Needs::of_known_models(&settings)?,
            false => metered(|report| {
                names.iter().map(|name| Needs::of(name, &settings, report)).collect::<Result<_>>()
            })?,
        };

        let columns =
            ["Model", "Layers", "Experts", "On disk", "To download", "Resident", "Streamed", "Here"];
        let table = aligned([columns.map(String::from)].into_iter().chain(all.iter().map(row_of)).collect());
        let (device, memory) = (settings.backend.describe(settings.precision), byte_size(all[0].limit_bytes));
        let disk = all.iter().find_map(|needs| needs.free_disk_bytes);
        let disk = disk.map_or_default(|free| format!(", and {} free for downloads", byte_size(free)));
        let with_fit = |needs: &Needs| {
            let mut record = json!(needs);
            record["fit"] = json!(needs.fit());
            record
        };
        options.print(
            &format!("{table}\n\nHere: {device}, {memory} of memory{disk}.\n{LEGEND}"),
            &json!({ "models": Vec::from_iter(all.iter().map(with_fit)), "device": device }),
        )
    }
}

fn row_of(needs: &Needs) -> [String; 8] {
    let geometry = &needs.geometry;
    let experts =
        geometry.rule.map_or("dense".into(), |rule| format!("{} of {}", rule.top_k, geometry.experts));
    let download = if needs.download_bytes == 0 { "–".into() } else { byte_size(needs.download_bytes) };
    let fit = match needs.fit() {
        Fit::Resident => "fits in memory",
        Fit::Streamed => "streams from disk",
        Fit::LacksMemory => "too little memory",
        Fit::LacksDisk => "too little disk",
    };
    let [disk, resident, streamed] =
        [needs.disk_bytes, needs.resident_bytes, needs.streamed_bytes].map(byte_size);
    [needs.name.clone(), geometry.layers.to_string(), experts, disk, download, resident, streamed, fit.into()]
}

/// The first and last columns are words, and the others are set to the right.
fn aligned(rows: Vec<[String; 8]>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |[name, numbers @ .., fit]: &[String; 8]| {
        let numbers = (1..).zip(numbers).map(|(column, number)| format!("  {number:>0$}", width(column)));
        format!("{name:0$}{1}  {fit}", width(0), String::from_iter(numbers))
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
