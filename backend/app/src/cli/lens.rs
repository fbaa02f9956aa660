//! `routescope lens`.

use super::metered;
use super::options::Options;
use anyhow::{Context, Result, bail};
use clap::Subcommand;
use routescope_engine::{Model, Report};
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
        match self {
            Self::Add { file } => {
                let model = lab.use_model(&options.open_model()?.info)?;
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                lab.add_lens(&model, &name, &file)?;
                options.print(&format!("The Jacobian lens is now {name}."), &json!({ "lens": name }))
            }
            Self::Read { corpus, kind } => {
                lab.corpus_named(&corpus)?.map_or(Ok(()), |corpus| lab.refuse_imported(corpus))?;
                let model = options.open_model()?;
                let means = metered(|report| means_by_layer(&lab, &model, &corpus, kind, report))?;
                let lines = means.iter().map(|(layer, mean)| format!("Layer {layer:>2}: {mean:.4} nats"));
                let text = Vec::from_iter(lines).join("\n");
                let (layers, nats): (Vec<u16>, Vec<f64>) = means.into_iter().unzip();
                options.print(&text, &json!({ "kind": kind, "layers": layers, "nats": nats }))
            }
        }
    }
}

/// In nats, over a corpus, which is captured and read out if it has not been.
fn means_by_layer(
    lab: &Lab,
    model: &Model,
    corpus: &str,
    kind: Readout,
    report: Report,
) -> Result<Vec<(u16, f64)>> {
    let (stored, edits) = (lab.use_model(&model.info)?, Edits::default());
    let passages = lab.passages(lab.find_or_import(corpus)?)?;
    if let Some(rejection) = capture(lab, model, &passages, &edits, Mode::Resume, report)?.rejections.first()
    {
        bail!("{rejection}");
    }
    let mut by_layer: BTreeMap<u16, (f64, f64)> = BTreeMap::new();
    for passage in &passages {
        let header =
            lab.header(&stored, &passage.text, &edits)?.context("a passage was deleted meanwhile")?;
        if header.tokens.len() > 1 {
            lab.read_out(model, &header, kind, report)?;
            for (layer, value) in values(lab, &stored, &header, kind)? {
                let (total, count) = by_layer.entry(layer).or_default();
                *total += f64::from(value);
                *count += 1.0;
            }
        }
    }
    Ok(by_layer.into_iter().map(|(layer, (total, count))| (layer, total / count)).collect())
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
