//! Keeping a lab whole: checking it, setting damage aside, and copying it while it is in use.

mod backup;
mod check;

pub use check::Checked;
