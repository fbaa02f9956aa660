//! What one run over one passage records, and the invariants that it must meet.

use crate::geometry::Geometry;

/// The router's decisions over consecutive tokens. An import has only `experts`, of the rows that it captured.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Routing {
    /// `[tokens, rows, top_k]`, ascending along the last axis.
    pub experts: Vec<u16>,
    /// The applied weights, shaped as `experts`.
    pub gates: Vec<f32>,
    /// The L2 norms of the experts' unweighted outputs, shaped as `experts`.
    pub norms: Vec<f32>,
    /// `[tokens, rows]`: the weakest chosen selection score minus the best one not chosen.
    pub margins: Vec<f32>,
}

/// One expert's work on one token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Firing {
    pub expert: u16,
    pub gate: f32,
    pub norm: f32,
}

impl Firing {
    pub fn reap(&self) -> f32 {
        self.gate * self.norm
    }
}

impl Routing {
    /// The experts that one token used in one routed layer.
    pub fn firings(
        &self,
        geometry: &Geometry,
        token: usize,
        row: usize,
    ) -> impl Iterator<Item = Firing> + use<'_> {
        let first = (token * geometry.rows() + row) * geometry.top_k();
        (first..first + geometry.top_k()).map(|slot| Firing {
            expert: self.experts[slot],
            gate: self.gates[slot],
            norm: self.norms[slot],
        })
    }

    /// Adds the tokens that follow these.
    pub fn append(&mut self, next: Self) {
        self.experts.extend(next.experts);
        self.gates.extend(next.gates);
        self.norms.extend(next.norms);
        self.margins.extend(next.margins);
    }
}

/// A passage's record, not yet checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub tokens: Vec<u32>,
    /// `[tokens - 1]`, in nats: entry `i` is the loss on token `i + 1`.
    pub nll: Vec<f32>,
    pub routing: Routing,
}

/// A record that met every invariant. The store takes nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture(Record);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("the record has no tokens")]
    Empty,
    #[error("{name} has {found} values where {expected} are expected")]
    Count { name: &'static str, found: usize, expected: usize },
    #[error("{name} holds {value}")]
    Value { name: &'static str, value: f32 },
    #[error(
        "token {token} uses the experts {experts:?} in layer {layer}, which are not distinct, ascending and in range"
    )]
    Experts { token: usize, layer: u16, experts: Vec<u16> },
    #[error("the gates of token {token} sum to {sum} in layer {layer}")]
    GateSum { token: usize, layer: u16, sum: f32 },
}

impl Capture {
    pub fn new(record: Record, geometry: &Geometry) -> Result<Self, Violation> {
        let Record { tokens, nll, routing } = &record;
        if tokens.is_empty() {
            return Err(Violation::Empty);
        }
        let decisions = tokens.len() * geometry.rows();
        let slots = decisions * geometry.top_k();
        check_count("experts", routing.experts.len(), slots)?;
        for (name, values, expected) in [
            ("gates", &routing.gates, slots),
            ("norms", &routing.norms, slots),
            ("margins", &routing.margins, decisions),
            ("nll", nll, tokens.len() - 1),
        ] {
            check_count(name, values.len(), expected)?;
            if let Some(&value) = values.iter().find(|value| !value.is_finite() || **value < 0.0) {
                return Err(Violation::Value { name, value });
            }
        }
        if let Some(rule) = geometry.rule {
            let choices = routing.experts.chunks(rule.top_k).zip(routing.gates.chunks(rule.top_k));
            for (decision, (experts, gates)) in choices.enumerate() {
                let token = decision / geometry.rows();
                let layer = geometry.routed_layers[decision % geometry.rows()];
                let in_range = usize::from(experts[rule.top_k - 1]) < geometry.experts;
                if !in_range || !experts.is_sorted_by(|a, b| a < b) {
                    return Err(Violation::Experts { token, layer, experts: experts.into() });
                }
                let sum = gates.iter().sum();
                if !rule.allows_gate_sum(sum) {
                    return Err(Violation::GateSum { token, layer, sum });
                }
            }
        }
        Ok(Self(record))
    }
}

impl std::ops::Deref for Capture {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.0
    }
}

fn check_count(name: &'static str, found: usize, expected: usize) -> Result<(), Violation> {
    if found == expected { Ok(()) } else { Err(Violation::Count { name, found, expected }) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::{geometry, record};

    #[test]
    fn every_kind_of_damage_is_rejected_wherever_it_falls() {
        type Damage = fn(&mut Record, usize);
        let damages: [(Damage, &str); 9] = [
            (|r, slot| r.routing.experts[slot] = r.routing.experts[slot ^ 1], "not distinct"),
            (|r, slot| r.routing.experts[slot] = 8, "in range"),
            (|r, slot| r.routing.gates[slot] += 0.01, "sum to"),
            (|r, slot| r.routing.norms[slot] = f32::NAN, "norms holds NaN"),
            (|r, slot| r.routing.norms[slot] = -1.0, "norms holds -1"),
            (|r, slot| r.routing.margins[slot / 2] = f32::INFINITY, "margins holds inf"),
            (|r, slot| r.nll[slot % 4] = f32::NAN, "nll holds NaN"),
            (|r, slot| _ = r.routing.experts.remove(slot), "experts has 29 values where 30"),
            (|r, _| r.tokens.clear(), "no tokens"),
        ];
        let geometry = geometry(8, 2);
        for seed in 0..30 {
            let sound = record(&geometry, 5, seed);
            assert!(Capture::new(sound.clone(), &geometry).is_ok());
            for (damage, reason) in damages {
                let mut damaged = sound.clone();
                damage(&mut damaged, seed as usize);
                let message = Capture::new(damaged, &geometry).unwrap_err().to_string();
                assert!(message.contains(reason), "{message}");
            }
        }
    }
}
