//! Files in the layout of `capture --export`, and the figures of `tools/compare.py`.

use routescope_shared::capture::{Record, Routing};
use safetensors::{Dtype, SafeTensors};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Debug, PartialEq)]
pub struct Captures {
    pub records: Vec<Record>,
    /// Routed layers. This and `top_k` are 0 in a dense model.
    pub rows: usize,
    pub top_k: usize,
}

/// One expert that both sides chose for a token, with the true value first in each pair.
struct Match {
    row: usize,
    gates: [f32; 2],
    norms: [f32; 2],
}

impl Captures {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let bytes = std::fs::read(path).unwrap();
        let file = SafeTensors::deserialize(&bytes).unwrap();
        let (rows, top_k) =
            file.tensor("0.experts").map_or((0, 0), |view| (view.shape()[0], view.shape()[2]));
        let record = |index: usize| {
            let values = |name| values_of(&file, &format!("{index}.{name}"));
            let tokens: Vec<u32> = values("tokens").into_iter().map(|id| id as u32).collect();
            // From `[rows, tokens, width]` to `[tokens, rows, width]`.
            let by_token = |name, width: usize| -> Vec<f32> {
                let values = values(name);
                assert_eq!(values.len(), rows * tokens.len() * width);
                let part = |at: usize| &values[(at % rows * tokens.len() + at / rows) * width..][..width];
                (0..rows * tokens.len()).flat_map(part).copied().collect()
            };
            let routing = (rows > 0).then(|| Routing {
                experts: by_token("experts", top_k).into_iter().map(|id| id as u16).collect(),
                gates: by_token("gates", top_k),
                norms: by_token("norms", top_k),
                margins: by_token("margins", 1),
            });
            Record { tokens, nll: values("nll"), routing: routing.unwrap_or_default() }
        };
        let passages = file.names().iter().filter(|name| name.ends_with(".tokens")).count();
        Self { records: (0..passages).map(record).collect(), rows, top_k }
    }

    /// What f32 transformers gave for a case of `reference/cases.json`.
    pub fn reference(case: &str) -> Self {
        Self::read(super::fixture(&format!("reference/{case}.safetensors")))
    }

    /// The figures that fall short of what `exact` promises.
    pub fn exact_misses(&self, truth: &Self) -> Vec<(&'static str, f64)> {
        let holds =
            |name: &str, value| if name.ends_with("error") { value < 0.0001 } else { value >= 0.9999 };
        self.compared_with(truth).into_iter().filter(|&(name, value)| !holds(name, value)).collect()
    }

    /// Figures named `same_*` are shares that agree, and the others are errors.
    pub fn compared_with(&self, truth: &Self) -> BTreeMap<&'static str, f64> {
        let shapes = |side: &Self| -> Vec<_> {
            side.records.iter().map(|r| (r.tokens.clone(), r.nll.len(), r.routing.experts.len())).collect()
        };
        assert_eq!(shapes(self), shapes(truth));
        let pairs = || truth.records.iter().zip(&self.records);
        let mean_absolute_error = |field: fn(&Record) -> &Vec<f32>| {
            mean(pairs().flat_map(|(a, b)| field(a).iter().zip(field(b))).map(|(a, b)| (a - b).abs().into()))
        };
        let mut figures = BTreeMap::from([("nll_mean_absolute_error", mean_absolute_error(|r| &r.nll))]);
        if self.rows == 0 {
            return figures;
        }

        let decisions: Vec<Vec<Match>> = pairs()
            .flat_map(|(a, b)| {
                (0..a.routing.margins.len()).map(|at| self.matches(&a.routing, &b.routing, at))
            })
            .collect();
        let matches = || decisions.iter().flatten();
        let error = |[truth, other]: [f32; 2]| f64::from((truth - other).abs() / (truth.abs() + 1e-9));
        let worst_layer = |pair: fn(&Match) -> [f32; 2]| {
            let of_row = |row| mean(matches().filter(|found| found.row == row).map(pair).map(error));
            (0..self.rows).map(of_row).fold(0.0, f64::max)
        };
        let mut reap: Vec<f64> = matches().map(|m| error([0, 1].map(|i| m.gates[i] * m.norms[i]))).collect();
        reap.sort_by(f64::total_cmp);
        figures.extend([
            ("same_experts", reap.len() as f64 / (decisions.len() * self.top_k) as f64),
            ("same_top_k_set", mean(decisions.iter().map(|found| (found.len() == self.top_k).into()))),
            ("reap_median_relative_error", reap[reap.len() / 2]),
            ("gate_worst_layer_error", worst_layer(|found| found.gates)),
            ("norm_worst_layer_error", worst_layer(|found| found.norms)),
            ("margin_mean_absolute_error", mean_absolute_error(|r| &r.routing.margins)),
        ]);
        figures
    }

    /// `decision` counts (token, row) pairs.
    fn matches(&self, truth: &Routing, other: &Routing, decision: usize) -> Vec<Match> {
        let slots = decision * self.top_k..(decision + 1) * self.top_k;
        let found = |a: usize| {
            let b = slots.clone().find(|&b| other.experts[b] == truth.experts[a])?;
            let (gates, norms) = ([truth.gates[a], other.gates[b]], [truth.norms[a], other.norms[b]]);
            Some(Match { row: decision % self.rows, gates, norms })
        };
        slots.clone().filter_map(found).collect()
    }
}

/// Token and expert ids are small enough for f32 to hold exactly.
fn values_of(file: &SafeTensors, name: &str) -> Vec<f32> {
    use bytemuck::pod_collect_to_vec as cast;
    let view = file.tensor(name).unwrap();
    match view.dtype() {
        Dtype::F32 => cast(view.data()),
        Dtype::I16 => cast::<u8, i16>(view.data()).into_iter().map(f32::from).collect(),
        Dtype::I64 => cast::<u8, i64>(view.data()).into_iter().map(|id| id as f32).collect(),
        other => panic!("{name} is stored as {other}"),
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
