//! Nothing is lost to a kill, a full disk, damage, a second process or bad input.

mod damage;
mod disk;
mod format;
mod fuzz;
mod kills;
mod limits;
mod together;

use crate::support::{Recorded, TempLab, files_in, fixture};
use routescope_lab::Lab;
use std::collections::{BTreeMap, BTreeSet};

/// Long work of each kind, each with the model that it needs and the commands that come before it.
const WORKS: [(&str, &[&str], &str); 6] = [
    ("granite", &[], "corpus add long.jsonl --name long"),
    ("granite", &[], "import routing.jsonl"),
    ("granite", &[], "capture long.jsonl"),
    ("granite", &[], "experiment ablation short.jsonl --group L1e2,L2e3 --controls 3"),
    ("llama", &[], "specimens scan --all"),
    ("granite", &["capture short.jsonl", "publish LAB-site", "corpus public short"], "publish LAB-site"),
];

impl TempLab {
    fn with_inputs(model: &str) -> Self {
        let lab = Self::with_model(&fixture(model));
        lab.write_long_corpus("long.jsonl", 12);
        lab.write_long_corpus("short.jsonl", 3);
        lab.write_lines(
            "routing.jsonl",
            &Vec::from_iter((0..60).map(|seed| Recorded::random(400, [3, 12, 3], seed).vllm())),
        );
        lab
    }

    /// Nothing, if the work was stopped before it made its lab.
    #[track_caller]
    fn holdings_so_far(&self, lab: &str) -> BTreeSet<String> {
        if Lab::exists(&self.path(lab)) { self.holdings(lab) } else { BTreeSet::new() }
    }

    /// The files that `publish LAB-site` made.
    fn site_of(&self, lab: &str) -> Option<BTreeMap<String, Vec<u8>>> {
        let folder = self.path(format!("{lab}-site"));
        folder.exists().then(|| files_in(&folder))
    }
}

/// A command line for one of several labs in a folder.
fn in_lab(line: &str, lab: &str) -> String {
    format!("{} --lab {lab}", line.replace("LAB", lab))
}
