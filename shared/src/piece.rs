//! Routing as it goes to the browser: a run of tokens at 4 bytes a slot and 1 a margin.

use crate::capture::Routing;
use serde::{Deserialize, Serialize};

/// Tokens in each piece of a capture but the last.
pub const PIECE_TOKENS: usize = 512;
const MARGIN_BITS: u32 = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    expert_bits: u32,
    gates: LogScale,
    norms: LogScale,
    margins: LogScale,
    /// Little-endian words. From the low bit up: expert, gate code, norm code.
    #[serde(with = "serde_bytes")]
    slots: Vec<u8>,
    #[serde(with = "serde_bytes")]
    margin_codes: Vec<u8>,
    /// Of imported routing, which has nothing else.
    bare_experts: Vec<u16>,
}

impl Piece {
    pub fn pack(routing: &Routing) -> Self {
        if routing.gates.len() < routing.experts.len() {
            return Self { bare_experts: routing.experts.clone(), ..Self::pack(&Routing::default()) };
        }
        let largest_id = routing.experts.iter().copied().max().unwrap_or(0);
        let expert_bits = u16::BITS - largest_id.leading_zeros();
        let gate_bits = (u32::BITS - expert_bits) / 2;
        let gates = LogScale::spanning(&routing.gates, gate_bits);
        let norms = LogScale::spanning(&routing.norms, u32::BITS - expert_bits - gate_bits);
        let margins = LogScale::spanning(&routing.margins, MARGIN_BITS);
        let word = |slot: usize| {
            let values = gates.encode(routing.gates[slot]) | norms.encode(routing.norms[slot]) << gate_bits;
            (u32::from(routing.experts[slot]) | values << expert_bits).to_le_bytes()
        };
        let slots = Vec::from_iter((0..routing.experts.len()).map(word)).into_flattened();
        let margin_codes = routing.margins.iter().map(|&margin| margins.encode(margin) as u8).collect();
        Self { expert_bits, gates, norms, margins, slots, margin_codes, bare_experts: Vec::new() }
    }

    pub fn unpack(&self) -> Routing {
        let field = |shift: u32, bits: u32| {
            self.slots
                .as_chunks()
                .0
                .iter()
                .map(move |&word| (u32::from_le_bytes(word) >> shift) & ((1 << bits) - 1))
        };
        Routing {
            experts: field(0, self.expert_bits)
                .map(|id| id as u16)
                .chain(self.bare_experts.clone())
                .collect(),
            gates: self.gates.decode(field(self.expert_bits, self.gates.bits)),
            norms: self.norms.decode(field(self.expert_bits + self.gates.bits, self.norms.bits)),
            margins: self.margins.decode(self.margin_codes.iter().map(|&code| code.into())),
        }
    }
}

/// Code 0 is zero, and the others step evenly in log2 from a piece's smallest positive value to its
/// largest. So the error is relative, and no value is too large.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct LogScale {
    bits: u32,
    low: f32,
    step: f32,
}

impl LogScale {
    fn spanning(values: &[f32], bits: u32) -> Self {
        let positive = || values.iter().copied().filter(|&value| value > 0.0);
        let low = positive().reduce(f32::min).unwrap_or(1.0).log2();
        let high = positive().reduce(f32::max).unwrap_or(1.0).log2();
        Self { bits, low, step: ((high - low) / ((1 << bits) - 2) as f32).max(1e-6) }
    }

    fn encode(&self, value: f32) -> u32 {
        if value > 0.0 { 1 + ((value.log2() - self.low) / self.step).round() as u32 } else { 0 }
    }

    fn decode(&self, codes: impl Iterator<Item = u32>) -> Vec<f32> {
        let steps =
            (0..(1 << self.bits) - 1).map(|step| (self.low + step as f32 * self.step).exp2().min(f32::MAX));
        let table: Vec<f32> = std::iter::once(0.0).chain(steps).collect();
        codes.map(|code| table[code as usize]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{geometry, record};
    use crate::wire;

    fn assert_close(got: &[f32], wanted: &[f32], tolerance: f32) {
        assert_eq!(got.len(), wanted.len());
        for (got, wanted) in got.iter().zip(wanted) {
            assert!((got - wanted).abs() <= wanted * tolerance, "{got} is not {wanted}");
        }
    }

    #[test]
    fn a_piece_takes_under_five_bytes_a_slot_and_keeps_its_values() {
        for (seed, (experts, top_k)) in
            [(4, 2), (32, 8), (256, 6), (384, 6), (1024, 8)].into_iter().enumerate()
        {
            let routing = record(&geometry(experts, top_k), 100, seed as u64).routing;
            let bytes = wire::encode(&Piece::pack(&routing));
            assert!(bytes.len() < 5 * routing.experts.len());
            let unpacked = wire::decode::<Piece>(&bytes).unwrap().unpack();
            assert_eq!(unpacked.experts, routing.experts);
            assert_close(&unpacked.gates, &routing.gates, 0.002);
            assert_close(&unpacked.norms, &routing.norms, 0.002);
            assert_close(&unpacked.margins, &routing.margins, 0.03);
        }
    }

    #[test]
    fn huge_and_zero_norms_survive() {
        let mut routing = record(&geometry(384, 6), 10, 0).routing;
        routing.norms[..3].copy_from_slice(&[f32::MAX, 0.0, 70_000.0]);
        assert_close(&Piece::pack(&routing).unpack().norms, &routing.norms, 0.012);
    }

    #[test]
    fn a_dense_model_has_empty_pieces_and_an_import_only_experts() {
        let imported = Routing { experts: vec![3, 383], ..Routing::default() };
        assert_eq!(Piece::pack(&imported).unpack(), imported);
        assert_eq!(Piece::pack(&Routing::default()).unpack(), Routing::default());
    }
}
