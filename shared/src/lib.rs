//! What the backend and the browser agree on. Pure: no I/O, no tensors, no HTTP.

pub mod align;
pub mod api;
pub mod capture;
pub mod claim;
pub mod contrast;
pub mod corpus;
pub mod divergence;
pub mod edits;
pub mod experiment;
pub mod figure;
pub mod filter;
pub mod format;
pub mod geometry;
pub mod ids;
pub mod import;
pub mod job;
pub mod lens;
pub mod piece;
pub mod profile;
pub mod relay;
pub mod report;
pub mod rewrite;
pub mod routing;
pub mod specimens;
pub mod sums;
pub mod table;
pub mod text;
pub mod tint;
pub mod variant;
pub mod verdict;
pub mod verses;
pub mod wire;

#[cfg(test)]
mod examples;
