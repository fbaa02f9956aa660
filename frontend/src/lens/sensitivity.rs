//! How far the output moves when each layer is nudged.

use super::{awaited, grid};
use crate::api::{remote, when_ready};
use crate::figure::{RowChart, Rows};
use crate::passage::Captured;
use leptos::prelude::*;
use routescope_shared::lens::{NUDGE, NUDGED_TOKENS, NUDGES, Readout};
use std::sync::Arc;

pub fn sensitivity(captured: StoredValue<Arc<Captured>>) -> impl IntoView {
    let (key, variant) =
        (captured.read_value().header().key.clone(), captured.read_value().passage.variant.clone());
    let means = remote::<Option<Vec<f32>>>(move || Some(format!("captures/{key}/sensitivity?of={variant}")));
    when_ready(means, move |means| match &*means {
        Some(means) => chart(means).into_any(),
        None => awaited(captured, Readout::Sensitivity, "Sensitivity is not measured yet").into_any(),
    })
}

/// `means` has one for each layer, in nats.
fn chart(means: &[f32]) -> impl IntoView + use<> {
    let row = |(layer, &mean): (usize, &f32)| (layer.to_string(), vec![Some(mean.into())]);
    let rows = Rows {
        item: "Layer".into(),
        measure: "KL divergence (nats)".into(),
        series: vec![("Sensitivity".into(), 7)],
        rows: means.iter().enumerate().map(row).collect(),
        row_height: grid::row_height(means.len()),
        ..Rows::default()
    };
    let caption = format!(
        "How far the output moves when every token but the first is nudged at this layer's output, in a \
         random direction, by {:.0}% of its norm. The mean of {NUDGES} nudges over the first {NUDGED_TOKENS} \
         tokens at most.",
        100.0 * NUDGE
    );
    view! {
        <RowChart name="sensitivity" title="Sensitivity" rows>
            {caption}
        </RowChart>
    }
}
