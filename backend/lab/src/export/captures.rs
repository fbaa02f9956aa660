//! Unrounded captures as one safetensors file, with a set of tensors for each passage.

use crate::PendingFile;
use crate::segment::{transposed, view};
use crate::store::to_json;
use anyhow::Result;
use bytemuck::{Pod, cast_slice};
use routescope_shared::api::Manifest;
use routescope_shared::capture::Capture;
use routescope_shared::geometry::Geometry;
use safetensors::Dtype;

/// Passage `i` has `i.tokens` `[T]` and `i.nll` `[T - 1]`. With a router it also has `i.experts`,
/// `i.gates` and `i.norms`, each `[rows, T, top_k]`, and `i.margins` `[rows, T]`.
pub fn write_captures(
    file: PendingFile,
    captures: &[Capture],
    geometry: &Geometry,
    manifest: &Manifest,
) -> Result<()> {
    let (rows, top_k) = (geometry.rows(), geometry.top_k());
    let mut tensors: Vec<(String, Dtype, Vec<usize>, Vec<u8>)> = Vec::new();
    for (index, capture) in captures.iter().enumerate() {
        let mut add = |name, dtype, shape: &[usize], bytes| {
            tensors.push((format!("{index}.{name}"), dtype, shape.into(), bytes))
        };
        let (length, routing) = (capture.tokens.len(), &capture.routing);
        let tokens: Vec<i64> = capture.tokens.iter().map(|&id| id.into()).collect();
        add("tokens", Dtype::I64, &[length], cast_slice(&tokens).to_vec());
        add("nll", Dtype::F32, &[length - 1], cast_slice(&capture.nll).to_vec());
        if rows > 0 {
            let experts: Vec<i64> = routing.experts.iter().map(|&id| id.into()).collect();
            add("experts", Dtype::I64, &[rows, length, top_k], by_row(&experts, rows, top_k));
            add("gates", Dtype::F32, &[rows, length, top_k], by_row(&routing.gates, rows, top_k));
            add("norms", Dtype::F32, &[rows, length, top_k], by_row(&routing.norms, rows, top_k));
            add("margins", Dtype::F32, &[rows, length], by_row(&routing.margins, rows, 1));
        }
    }
    let views = tensors.iter().map(|(name, dtype, shape, bytes)| Ok((name, view(*dtype, shape, bytes)?)));
    let metadata = [("manifest".into(), to_json(manifest))].into();
    file.write(&safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
}

/// The bytes of `[tokens, rows, width]` values, as `[rows, tokens, width]`.
fn by_row<T: Pod>(values: &[T], rows: usize, width: usize) -> Vec<u8> {
    cast_slice(&transposed(values, rows, width)).to_vec()
}
