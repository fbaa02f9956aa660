//! What goes through the layers: one token, or a whole passage.

use crate::figure::{Cell, Table};
use crate::passage::{Captured, full_title};
use routescope_shared::text::TokenClass;
use std::sync::Arc;

pub struct Traveller {
    pub name: String,
    pub title: String,
    pub hue: usize,
    /// For each row, the experts that it uses with their weights, the heaviest first. A token's
    /// weight is its gate, and a passage's the share of its tokens that go there.
    pub rows: Vec<Vec<(u16, f32)>>,
    /// An imported token has no gates, and its weights are all 1.
    pub is_weighted: bool,
    /// For each row.
    pub is_captured: Vec<bool>,
}

impl PartialEq for Traveller {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.title, &self.rows) == (&other.name, &other.title, &other.rows)
    }
}

impl Traveller {
    pub fn new(captured: &Arc<Captured>, token: Option<usize>, hue: usize) -> Self {
        let (geometry, sums) = (&captured.geometry, &captured.header().sums);
        let rate = |row: usize, expert: usize| {
            sums.activity(row * geometry.experts + expert, &TokenClass::ALL).firing_rate()
        };
        let row = |row: usize| {
            let mut used: Vec<(u16, f32)> = match token {
                Some(token) => {
                    captured.firings(token, row).map(|firing| (firing.expert, firing.gate)).collect()
                }
                None => (0..geometry.experts)
                    .filter_map(|id| Some((id as u16, rate(row, id).filter(|&rate| rate > 0.0)? as f32)))
                    .collect(),
            };
            used.sort_by(|a, b| b.1.total_cmp(&a.1));
            used
        };
        Self {
            name: token.map_or("all tokens".into(), |token| captured.visible_spelling(token)),
            title: format!(
                "{}{}",
                if captured.is_imported() { "Imported: " } else { "" },
                full_title(&captured.passage)
            ),
            is_weighted: token.is_none() || !captured.is_imported(),
            is_captured: (0..geometry.rows()).map(|row| captured.has_row(row)).collect(),
            hue,
            rows: (0..geometry.rows()).map(row).collect(),
        }
    }
}

/// A row for each expert that a traveller uses. `measure` heads the column of weights.
pub fn table(travellers: &[&Traveller], layers: &[u16], measure: &str) -> Table {
    let mut rows = Vec::new();
    for Traveller { name, title, rows: used, is_weighted, .. } in travellers {
        for (used, &layer) in used.iter().zip(layers) {
            rows.extend(used.iter().map(|&(expert, weight)| {
                vec![
                    Cell::Text(title.clone()),
                    Cell::Text(name.clone()),
                    Cell::Number(Some(layer.into())),
                    Cell::Number(Some(expert.into())),
                    Cell::Number(is_weighted.then_some(weight.into())),
                ]
            }));
        }
    }
    Table::new(["passage", "token", "layer", "expert", measure], rows)
}
