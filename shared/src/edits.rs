//! Changes to one run of a model. The weights themselves are never changed.

use crate::geometry::{Geometry, UnknownExpert};
use crate::ids::ExpertId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edits {
    /// Routed to as usual, and recorded with gate and norm, but the output is dropped.
    pub knockout: BTreeSet<ExpertId>,
    /// Never chosen: the router takes the next best expert.
    pub mask: BTreeSet<ExpertId>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidEdit {
    #[error(transparent)]
    Unknown(#[from] UnknownExpert),
    #[error("the mask leaves {left} experts in layer {layer}, and the router must choose {top_k}")]
    TooFewLeft { layer: u16, left: usize, top_k: usize },
    #[error("{0} cannot be masked: layer {layer} looks its experts up by token id, so it has no next best; knock it out instead", layer = .0.layer)]
    Hashed(ExpertId),
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.knockout.is_empty() && self.mask.is_empty()
    }

    pub fn check(&self, geometry: &Geometry) -> Result<(), InvalidEdit> {
        for &id in self.knockout.union(&self.mask) {
            geometry.row_of(id)?;
        }
        if let Some(&id) = self.mask.iter().find(|id| geometry.hashed_layers.contains(&id.layer)) {
            return Err(InvalidEdit::Hashed(id));
        }
        for &layer in &geometry.routed_layers {
            let (left, top_k) = (geometry.experts - self.masked_in(layer).len(), geometry.top_k());
            if left < top_k {
                return Err(InvalidEdit::TooFewLeft { layer, left, top_k });
            }
        }
        Ok(())
    }

    pub fn masked_in(&self, layer: u16) -> Vec<u16> {
        self.mask.iter().filter(|id| id.layer == layer).map(|id| id.expert).collect()
    }
}
