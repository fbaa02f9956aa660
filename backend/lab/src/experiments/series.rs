//! Numbers for each token of a passage that a capture lacks: an arm's losses, or a lens's. They are
//! stored wave by wave, which is what lets a stopped experiment go on.

use super::bench::Bench;
use super::observed::Observed;
use crate::store::{hash, to_json};
use crate::waves::{Cut, cuts};
use anyhow::{Context, Result, ensure};
use routescope_engine::{Pause, Report};
use routescope_shared::job::{Phase, Progress};

/// Computes some series, by their indices, on a wave's passages, as `[series, passages]`. It calls its
/// last argument now and then with the share that is done.
pub type Compute<'a> = &'a dyn Fn(&[&Observed], &[usize], Pause) -> Result<Vec<Vec<Vec<f32>>>>;

impl Bench<'_> {
    /// Computes and stores whichever of the named series these passages lack.
    pub fn fill(
        &self,
        names: &[String],
        passages: &[&Observed],
        (phase, wave_tokens): (Phase, usize),
        compute: Compute,
        report: Report,
    ) -> Result<()> {
        let mut pending = Vec::new();
        for &passage in passages {
            let lacking = self.lacking(names, passage)?;
            pending.extend((!lacking.is_empty()).then_some((passage, lacking)));
        }
        let lengths = pending.iter().map(|(passage, _)| passage.tokens.len());
        let total: usize = lengths.clone().sum();
        for Cut { passages, tokens } in cuts(lengths, wave_tokens) {
            let members = &pending[passages];
            let wanted: Vec<usize> =
                (0..names.len()).filter(|index| members.iter().any(|own| own.1.contains(index))).collect();
            let passages: Vec<&Observed> = members.iter().map(|(passage, _)| *passage).collect();
            let pause = &mut |share: f64| {
                report(Progress {
                    phase,
                    done: (tokens.start as f64 + share * tokens.len() as f64) as u64,
                    total: total as u64,
                })
            };
            let computed = compute(&passages, &wanted, pause)?;
            let is_finite = computed.iter().flatten().flatten().all(|value| value.is_finite());
            ensure!(is_finite, "a loss is not finite, so the experiment has no result");

            let transaction = self.lab.begin()?;
            let sql = "INSERT OR IGNORE INTO series (key, text_hash, floats) VALUES (?, ?, ?)";
            for (&index, series) in wanted.iter().zip(&computed) {
                for (passage, values) in passages.iter().zip(series) {
                    let row = (
                        self.key(&names[index], passage),
                        hash(&passage.text),
                        bytemuck::cast_slice::<_, u8>(values),
                    );
                    self.lab.db.prepare_cached(sql)?.execute(row)?;
                }
            }
            transaction.commit()?;
        }
        Ok(())
    }

    /// The indices of the named series that a passage lacks.
    pub fn lacking(&self, names: &[String], passage: &Observed) -> Result<Vec<usize>> {
        let mut is_stored = self.lab.db.prepare_cached("SELECT 1 FROM series WHERE key = ?")?;
        let mut lacking = Vec::new();
        for (index, name) in names.iter().enumerate() {
            lacking.extend((!is_stored.exists([self.key(name, passage)])?).then_some(index));
        }
        Ok(lacking)
    }

    /// As rows with a value for each token but the first.
    pub fn series(&self, name: &str, passage: &Observed) -> Result<Vec<Vec<f32>>> {
        let sql = "SELECT floats FROM series WHERE key = ?";
        let bytes: Option<Vec<u8>> = self.lab.select(sql, [self.key(name, passage)], |row| row.get(0))?.pop();
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(
            &bytes.context("a passage was deleted meanwhile, or a shard's losses are missing")?,
        );
        Ok(values.chunks(passage.nll.len().max(1)).map(Vec::from).collect())
    }

    fn key(&self, name: &str, passage: &Observed) -> String {
        hash(format!("{}{name}{}", to_json(&self.manifest), hash(&passage.text)))
    }
}
