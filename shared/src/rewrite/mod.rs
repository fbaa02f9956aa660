//! Rewrites that each change one aspect of a passage, to find out which one an expert group follows.

mod archaic;
mod numbers;
mod punctuation;
mod shuffle;
mod wrap;

pub use archaic::modernised;
pub use numbers::number_pair;
pub use punctuation::unpunctuated;
pub use shuffle::shuffled;
pub use wrap::wrapped;

#[cfg(test)]
mod samples;
