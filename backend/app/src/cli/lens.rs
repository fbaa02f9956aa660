//! `routescope lens`.

use super::options::Options;
use crate::terminal::Meter;
use anyhow::{Context, Result, bail};
use clap::Subcommand;
use routescope_lab::run::{Mode, capture};
use routescope_lab::{Lab, StoredModel};
use routescope_shared::api::CaptureHeader;
use routescope_shared::edits::Edits;
use routescope_shared::lens::{Readout, WINDOW_TOKENS};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Lens {
    /// Make a fitted file, saved by torch.save, the model's Jacobian lens
    Add { file: PathBuf },
    /// Read every passage of a corpus, and print the mean at each layer: the NLL, or for sensitivity the KL
    Read {
        /// The name of a stored corpus, or a file, which is then stored
        corpus: String,
        /// logit, jacobian or sensitivity
        #[arg(long, default_value = "logit")]
        kind: Readout,
    },
}

impl Lens {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = Lab::open(&options.lab)?;
        if let Self::Read { corpus, .. } = &self {
            lab.corpus_named(corpus)?.map_or(Ok(()), |corpus| lab.refuse_imported(corpus))?;
        }
        let model = options.open_model()?;
        let stored = lab.use_model(&model.info)?;
        let (corpus, kind) = match self {
            Self::Read { corpus, kind } => (corpus, kind),
            Self::Add { file } => {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                lab.add_lens(&stored, &name, &file)?;
                return options.print(&format!("The Jacobian lens is now {name}."), &json!({ "lens": name }));
            }
        };
        let (passages, edits, mut meter) =
            (lab.passages(lab.find_or_import(&corpus)?)?, Edits::default(), Meter::default());
        let report = &mut |progress| meter.show(progress);
        if let Some(rejection) =
            capture(&lab, &model, &passages, &edits, Mode::Resume, report)?.rejections.first()
        {
            bail!("{rejection}");
        }
        let mut by_layer: BTreeMap<u16, (f64, f64)> = BTreeMap::new();
        for passage in &passages {
            let header =
                lab.header(&stored, &passage.text, &edits)?.context("a passage was deleted meanwhile")?;
            if header.tokens.len() > 1 {
                lab.read_out(&model, &header, kind, report)?;
                for (layer, value) in values(&lab, &stored, &header, kind)? {
                    let (total, count) = by_layer.entry(layer).or_default();
                    (*total, *count) = (*total + f64::from(value), *count + 1.0);
                }
            }
        }
        drop(meter);
        let (layers, means): (Vec<u16>, Vec<f64>) =
            by_layer.into_iter().map(|(layer, (total, count))| (layer, total / count)).unzip();
        let lines: Vec<String> = layers
            .iter()
            .zip(&means)
            .map(|(layer, mean)| format!("Layer {layer:>2}: {mean:.4} nats"))
            .collect();
        options.print(&lines.join("\n"), &json!({ "kind": kind, "layers": layers, "nats": means }))
    }
}

/// Each layer's sensitivity, or its loss on each token.
fn values(lab: &Lab, model: &StoredModel, capture: &CaptureHeader, kind: Readout) -> Result<Vec<(u16, f32)>> {
    if kind == Readout::Sensitivity {
        return Ok((0..).zip(lab.sensitivity(model, &capture.key)?.unwrap_or_default()).collect());
    }
    let mut values = Vec::new();
    for index in 0..capture.tokens.len().div_ceil(WINDOW_TOKENS) {
        if let Some(window) = lab.lens_window(model, &capture.key, kind, index)? {
            let cells =
                window.layers.iter().cycle().zip(&window.predictions).filter(|(_, cell)| cell.rank > 0);
            values.extend(cells.map(|(&layer, cell)| (layer, cell.nll)));
        }
    }
    Ok(values)
}
