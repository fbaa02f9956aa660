//! A segment: the captures of many passages in one immutable safetensors file (see docs/lab.md).
//!
//! Routing is stored layer by layer, so that a question about one expert reads only its layer.
//! Totals are stored class by class, so that a question about words reads only theirs, and again by expert.

mod columns;
mod read;
mod spans;
mod totals;
mod write;

pub use read::Segment;
pub use write::{Entry, encode};

use anyhow::Result;
use bytemuck::{Pod, cast_slice};
use safetensors::{Dtype, tensor::TensorView};

/// A norm is stored as its log2 times this, in an i16: any f32 fits, within 0.14%.
const STEPS_PER_OCTAVE: f32 = 256.0;
/// Stands for a norm of zero.
const ZERO_NORM: i16 = i16::MIN;

fn norm(code: i16) -> f32 {
    if code == ZERO_NORM { 0.0 } else { (f32::from(code) / STEPS_PER_OCTAVE).exp2() }
}

pub(crate) fn view<'a, T: Pod>(dtype: Dtype, shape: &[usize], values: &'a [T]) -> Result<TensorView<'a>> {
    Ok(TensorView::new(dtype, shape.into(), cast_slice(values))?)
}

/// Where `ids` has the expert.
pub(crate) fn slots_of(ids: &[u16], expert: u16) -> impl ExactSizeIterator<Item = usize> + use<> {
    // Each slot is written, and kept by moving on: a branch here would be mispredicted.
    let (mut slots, mut count) = (vec![0u32; ids.len() + 1], 0);
    for (slot, &id) in (0..).zip(ids) {
        slots[count] = slot;
        count += usize::from(id == expert);
    }
    slots.into_iter().take(count).map(|slot| slot as usize)
}

/// Swaps the first two axes of `[any, columns, width]`.
pub(crate) fn transposed<T: Copy>(values: &[T], columns: usize, width: usize) -> Vec<T> {
    let mut swapped = Vec::with_capacity(values.len());
    for column in 0..columns {
        values.chunks(width).skip(column).step_by(columns).for_each(|part| swapped.extend_from_slice(part));
    }
    swapped
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::capture::{Capture, Record, Routing};
    use routescope_shared::geometry::Geometry;
    use routescope_shared::routing::{RoutingRule, Scoring};
    use routescope_shared::sums::Sums;
    use routescope_shared::text::TokenClass::{self, Digit, Word};

    #[test]
    fn a_column_agrees_with_the_planes_whether_they_are_listed_whole_or_wide() {
        let rule = RoutingRule { top_k: 1, scoring: Scoring::Softmax, normalised: true, route_scale: 1.0 };
        let geometry = Geometry {
            layers: 1,
            routed_layers: vec![0],
            experts: 2_100,
            rule: Some(rule),
            ..Geometry::default()
        };
        let mut rng = fastrand::Rng::with_seed(1);
        // Each is a length, and how many experts its tokens use.
        let entries = [(1, 2_100), (30, 2_100), (9_000, 2_100), (100_000, 1)].map(|(tokens, used)| {
            let text = String::from_iter((0..tokens).map(|_| rng.alphanumeric()));
            let routing = Routing {
                experts: (0..tokens).map(|_| rng.u16(..used)).collect(),
                norms: (0..tokens).map(|_| rng.f32()).collect(),
                gates: vec![1.0; tokens],
                margins: vec![0.0; tokens],
            };
            let record = Record { tokens: vec![0; tokens], nll: vec![0.0; tokens - 1], routing };
            let offsets = Vec::from_iter((0..tokens).map(|at| at..at + 1));
            Entry::new(&text, &offsets, &Capture::new(record, &geometry).unwrap(), &geometry)
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, encode(&entries, &geometry, &[], "{}").unwrap()).unwrap();
        let segment = Segment::open(file.path()).unwrap();
        let sums = [0, 1, 2, 3].map(|position| segment.sums(&[position], &TokenClass::ALL).unwrap());
        assert!(sums[3].firings[0][0] > u16::MAX.into());
        for cell in 0..2_100 {
            let wanted =
                sums.each_ref().map(|sums| TokenClass::ALL.map(|class| sums.activity(cell, &[class])));
            assert_eq!(segment.activities(&[0, 1, 2, 3], cell).unwrap(), wanted);
        }
    }

    #[test]
    fn wide_ids_and_extreme_values_come_back() {
        let rule = RoutingRule { top_k: 2, scoring: Scoring::Softmax, normalised: true, route_scale: 1.5 };
        let geometry = Geometry {
            layers: 1,
            routed_layers: vec![0],
            experts: 384,
            rule: Some(rule),
            ..Geometry::default()
        };
        let routing = Routing {
            experts: vec![0, 383, 255, 256],
            gates: vec![0.5, 1.0, 1.25, 0.25],
            norms: vec![f32::MAX, 0.0, 70_000.0, 1e-9],
            margins: vec![1e9, 0.5],
        };
        let record = Record { tokens: vec![5, 6], nll: vec![1.5], routing: routing.clone() };
        let capture = Capture::new(record, &geometry).unwrap();
        let entries = ["a b", "a 1"].map(|text| Entry::new(text, &[0..1, 1..3], &capture, &geometry));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, encode(&entries, &geometry, &[], "{}").unwrap()).unwrap();

        let segment = Segment::open(file.path()).unwrap();
        assert_eq!(segment.tokens(1).unwrap(), (vec![5, 6], vec![[0, 1], [1, 3]], vec![1.5]));
        assert_eq!(
            segment.sums(&[1], &TokenClass::ALL).unwrap(),
            Sums::of(&routing, &[Word, Digit], &geometry)
        );
        let read = segment.routing(segment.range_of(1).unwrap()).unwrap();
        assert_eq!(
            (read.experts, read.gates, read.margins),
            (routing.experts, routing.gates, vec![65_504.0, 0.5])
        );
        for (read, wanted) in read.norms.iter().zip(routing.norms) {
            assert!((read - wanted).abs() <= wanted * 0.003, "{read} is not {wanted}");
        }
    }
}
