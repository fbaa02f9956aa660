//! `routescope import`, and what the lab then serves.

mod experiments;
mod models;
mod real;
mod servers;
mod study;

use crate::support::Server;
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::sums::Activity;
use routescope_shared::text::TokenClass;
use serde_json::Value;

impl Server {
    fn totals(&self, corpus: &str) -> CorpusTotals {
        self.get(&format!("corpora/{}/totals", self.corpus(corpus).id))
    }

    /// As the atlas has it.
    fn activity(&self, corpus: &str, expert: &str) -> Activity {
        let cell = self.overview().model.unwrap().geometry.cell_of(expert.parse().unwrap()).unwrap();
        self.totals(corpus).sums.activity(cell, &TokenClass::ALL)
    }
}

/// Each as `record: reason`, with the name of any array after the record's.
fn rejections(receipt: &Value) -> Vec<String> {
    let line = |own: &Value| {
        let [record, array, reason] =
            ["record", "array", "reason"].map(|key| own[key].as_str().unwrap_or_default());
        format!("{}: {reason}", format!("{record} {array}").trim_end())
    };
    receipt["rejected"].as_array().unwrap().iter().map(line).collect()
}
