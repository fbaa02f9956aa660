//! Fitted lenses, and the readouts of captured passages. Both are files under `lenses/`.

use crate::checked::{self, CheckedFile};
use crate::files::{LENSES, damaged, verify};
use crate::models::StoredModel;
use crate::segment::view;
use crate::store::{Lab, to_json};
use anyhow::{Context, Result, ensure};
use routescope_engine::{LensFile, Model, Report};
use routescope_shared::api::CaptureHeader;
use routescope_shared::edits::Edits;
use routescope_shared::lens::{LensWindow, Prediction, Readout, TOP_TOKENS, WINDOW_TOKENS};
use safetensors::Dtype;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

impl Lab {
    /// Copies a fitted file into the lab, as the model's Jacobian lens from now on.
    pub fn add_lens(&self, model: &StoredModel, name: &str, source: &Path) -> Result<()> {
        let read = || {
            LensFile::open(source)?.check(&model.info)?;
            Ok::<_, anyhow::Error>(std::fs::read(source)?)
        };
        let bytes = read().with_context(|| format!("cannot use {name} as a lens"))?;
        let file = self.store_file(LENSES, "pt", &bytes)?;
        let transaction = self.begin()?;
        self.db.execute("INSERT INTO lenses (model, name, file) VALUES (?, ?, ?)", (model.id, name, file))?;
        Ok(transaction.commit()?)
    }

    /// The name and the file of the model's Jacobian lens.
    pub fn fitted_lens(&self, model: &StoredModel) -> Result<Option<(String, String)>> {
        let sql = "SELECT name, file FROM lenses WHERE model = ? ORDER BY id DESC LIMIT 1";
        Ok(self.select(sql, [model.id], |row| row.try_into())?.pop())
    }

    /// Computes and stores a readout of a capture's tokens, unless it is stored.
    pub fn read_out(
        &self,
        model: &Model,
        capture: &CaptureHeader,
        kind: Readout,
        report: Report,
    ) -> Result<()> {
        let stored_model = self.use_model(&model.info)?;
        let method = self
            .method(&stored_model, kind)?
            .context("this model has no Jacobian lens; add a fitted file")?;
        if self.readout(&stored_model, &capture.key, kind)?.is_some() {
            return Ok(());
        }
        let manifest = ("manifest".into(), to_json(&model.manifest(&Edits::default())));
        let bytes = if kind == Readout::Sensitivity {
            let means = model.sensitivity(&capture.tokens, report)?;
            checked::serialize(vec![("kl", view(Dtype::F32, &[means.len()], &means)?)], vec![manifest])?
        } else {
            let path = (kind == Readout::Jacobian).then(|| self.lens_path(&method));
            let fitted = path.map(|path| verify(&path).and_then(|()| LensFile::open(&path))).transpose()?;
            encode(&model.lens(&capture.tokens, fitted, report)?, model, manifest)?
        };
        let file = self.store_file(LENSES, "safetensors", &bytes)?;
        let transaction = self.begin()?;
        self.db.execute(
            "INSERT OR IGNORE INTO readouts (capture, method, file) VALUES (?, ?, ?)",
            (&capture.key, method, file),
        )?;
        Ok(transaction.commit()?)
    }

    pub fn sensitivity(&self, model: &StoredModel, capture: &str) -> Result<Option<Vec<f32>>> {
        let file = self.readout(model, capture, Readout::Sensitivity)?;
        file.map(|file| file.read("kl", 0..model.info.geometry.layers)).transpose()
    }

    pub fn lens_window(
        &self,
        model: &StoredModel,
        capture: &str,
        kind: Readout,
        index: usize,
    ) -> Result<Option<LensWindow>> {
        let Some(file) = self.readout(model, capture, kind)? else { return Ok(None) };
        let &[tokens, rows] = file.info("rank")?.shape.as_slice() else {
            anyhow::bail!(damaged(file.path()))
        };
        ensure!(index < tokens.div_ceil(WINDOW_TOKENS), "the lens has no window {index}");
        let range = index * WINDOW_TOKENS..tokens.min((index + 1) * WINDOW_TOKENS);
        let (ids, probabilities) = (
            file.read::<u32>("top_ids", range.clone())?,
            file.read::<f32>("top_probabilities", range.clone())?,
        );
        let tops = ids.as_chunks().0.iter().zip(probabilities.as_chunks().0);
        let truths = file.read("rank", range.clone())?.into_iter().zip(file.read("nll", range.clone())?);
        let prediction = |((&top_ids, &top_probabilities), (rank, nll))| Prediction {
            top_ids,
            top_probabilities,
            rank,
            nll,
        };
        let mut spellings: BTreeMap<u32, String> = serde_json::from_str(file.metadata("spellings")?)?;
        let used: BTreeSet<&u32> = ids.iter().collect();
        spellings.retain(|id, _| used.contains(id));
        let predictions = tops.zip(truths).map(prediction).collect();
        Ok(Some(LensWindow {
            layers: file.read("layers", 0..rows)?,
            first_token: range.start,
            predictions,
            spellings,
        }))
    }

    /// What names a readout beside its capture: its kind, or the file of the fitted lens.
    fn method(&self, model: &StoredModel, kind: Readout) -> Result<Option<String>> {
        Ok(match kind {
            Readout::Jacobian => self.fitted_lens(model)?.map(|(_, file)| file),
            _ => Some(kind.name().into()),
        })
    }

    fn readout(&self, model: &StoredModel, capture: &str, kind: Readout) -> Result<Option<CheckedFile>> {
        let sql = "SELECT file FROM readouts WHERE capture = ? AND method = ?";
        let file: Option<String> =
            self.select(sql, (capture, self.method(model, kind)?), |row| row.get(0))?.pop();
        file.map(|file| checked::open(&self.lens_path(&file))).transpose()
    }
}

/// Token by token, with the spellings, so that browsing needs no tokenizer.
fn encode(rows: &[(u16, Vec<Prediction>)], model: &Model, manifest: (String, String)) -> Result<Vec<u8>> {
    let shape = [rows[0].1.len(), rows.len(), TOP_TOKENS];
    let cells = || (0..shape[0]).flat_map(|token| rows.iter().map(move |(_, row)| row[token]));
    let layers: Vec<u16> = rows.iter().map(|(layer, _)| *layer).collect();
    let (ids, probabilities): (Vec<_>, Vec<_>) =
        cells().map(|cell| (cell.top_ids, cell.top_probabilities)).unzip();
    let (ranks, losses): (Vec<u32>, Vec<f32>) = cells().map(|cell| (cell.rank, cell.nll)).unzip();
    let used: BTreeSet<u32> = ids.iter().flatten().copied().collect();
    let spellings: BTreeMap<u32, String> = used.into_iter().map(|id| (id, model.spelling(id))).collect();
    let tensors = vec![
        ("layers", view(Dtype::U16, &shape[1..2], &layers)?),
        ("top_ids", view(Dtype::U32, &shape, &ids)?),
        ("top_probabilities", view(Dtype::F32, &shape, &probabilities)?),
        ("rank", view(Dtype::U32, &shape[..2], &ranks)?),
        ("nll", view(Dtype::F32, &shape[..2], &losses)?),
    ];
    checked::serialize(tensors, vec![manifest, ("spellings".into(), to_json(&spellings))])
}
