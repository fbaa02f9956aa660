//! Experiments, their reports and the claims on them, through the command line.

mod ablation;
mod claims;
mod reports;
mod rules;
mod study;

use crate::support::TempLab;
use serde_json::Value;
use std::collections::BTreeMap;

type Record = BTreeMap<String, String>;

impl TempLab {
    /// One of a report's tables, from its exported CSV file.
    fn table(&self, report: &Value, name: &str) -> Vec<Record> {
        let folder = format!("report-{}", report["report"]);
        if !self.path(&folder).exists() {
            self.ask(&format!("report export {} {folder}", report["report"]));
        }
        let file = csv::Reader::from_path(self.path(folder).join(format!("{name}.csv")));
        file.unwrap().deserialize().map(Result::unwrap).collect()
    }
}

/// A finding's verdict and its remarks.
#[track_caller]
fn verdict(report: &Value, finding: usize) -> (&str, String) {
    let finding = &report["findings"][finding];
    (finding["verdict"].as_str().unwrap(), finding["remarks"].to_string())
}

#[track_caller]
fn number(record: &Record, column: &str) -> f64 {
    record[column].parse().unwrap()
}
