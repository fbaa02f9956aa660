//! What the benchmarks share.

pub mod narrow;
pub mod readers;
pub mod timing;
