//! What leaves the lab, through the command line and the public server.

mod answers;
mod claims;
mod folder;
mod leaks;

use crate::support::TempLab;

impl TempLab {
    /// With public corpora, the group `found`, report 1 that found it and report 2 that tests it.
    pub fn with_findings() -> Self {
        let lab = Self::with_works();
        for line in [
            "corpus public first",
            "corpus public second",
            "discover first --top 2 --save found",
            "experiment ablation second --group found --controls 2",
        ] {
            lab.ask(line);
        }
        lab
    }
}
