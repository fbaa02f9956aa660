//! The specimen catalog through the command line and the server, on the tiny Llama: 2 layers of 70 neurons.

mod scans;
mod tiers;

use crate::support::{TempLab, fixture};

impl TempLab {
    /// Short replies, and a band that takes everything.
    pub fn with_catalog(sample: usize) -> Self {
        let lab = Self::with_model(&fixture("llama"));
        lab.ask(&format!("specimens scan --sample {sample}"));
        lab.ask("specimens settings --reply-tokens 12 --kl 0 1000 --agreement 0 1");
        lab
    }

    fn scanned(&self) -> u64 {
        self.ask("specimens settings")["funnel"]["scanned"].as_u64().unwrap()
    }
}
