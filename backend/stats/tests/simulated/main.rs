//! Error rates and power, measured on simulated corpora. `--nocapture` shows the rates.

mod confound;
mod estimate;
mod scan;
mod timing;
mod world;
