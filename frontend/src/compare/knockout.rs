//! A passage run with the group knocked out, and the change in each token's loss.

use crate::api::{Remote, remote};
use crate::group::Chosen;
use crate::jobs::Awaited;
use crate::passage::{Captured, Tint};
use leptos::prelude::*;
use routescope_shared::api::PassageView;
use routescope_shared::job::Task;
use routescope_shared::tint::TOP_LEVEL;
use routescope_shared::variant::Variant;
use std::sync::Arc;

/// The colours of a lower and a higher loss.
pub const CHANGE_HUES: [usize; 2] = [0, 4];

#[derive(Clone, Copy)]
pub struct Knockout {
    /// The run that is wanted and not stored.
    missing: Memo<Option<Variant>>,
    /// In nats, for each token; 0 for the first.
    pub changes: Memo<Option<Vec<f32>>>,
}

impl Knockout {
    pub fn new(captured: Arc<Captured>, chosen: Chosen, is_on: Signal<bool>) -> Self {
        let plain = captured.passage.variant.clone();
        let variant = Memo::new(move |_| {
            let knockout = chosen.active.read().iter().map(|member| member.id).collect();
            Some(Variant { knockout, ..plain.clone() })
                .filter(|variant| is_on.get() && !variant.knockout.is_empty())
        });
        let view = remote::<PassageView>(move || variant.get().map(|variant| format!("passages/{variant}")));
        let current =
            move || Remote::ready(&view.read()).filter(|view| variant.read().as_ref() == Some(&view.variant));
        let changes = Memo::new(move |_| {
            let view = current()?;
            let edited = view.capture.as_ref().filter(|edited| edited.tokens == captured.header().tokens)?;
            Some(
                [0.0]
                    .into_iter()
                    .chain(
                        edited
                            .nll
                            .iter()
                            .zip(view.unedited_nll.as_ref()?)
                            .map(|(after, before)| after - before),
                    )
                    .collect(),
            )
        });
        Self {
            missing: Memo::new(move |_| {
                current().filter(|_| changes.read().is_none()).map(|view| view.variant.clone())
            }),
            changes,
        }
    }

    pub fn progress(self) -> impl IntoView {
        move || {
            self.missing.get().map(
                |variant| view! { <Awaited task=Task::CapturePassage(variant) action="Run the knockout" /> },
            )
        }
    }

    pub fn mean(self) -> Option<f64> {
        let changes = self.changes.get().filter(|changes| changes.len() > 1)?;
        Some(changes.iter().map(|&change| f64::from(change)).sum::<f64>() / (changes.len() - 1) as f64)
    }

    pub fn tints(self, top: Memo<f32>) -> Vec<Tint> {
        let (changes, top) = (self.changes.read(), top.get());
        let level = |change: f32| ((change.abs() / top).min(1.0) * f32::from(TOP_LEVEL)).round() as u8;
        changes
            .iter()
            .flatten()
            .map(|&change| Tint { hue: CHANGE_HUES[usize::from(change > 0.0)], level: level(change) })
            .collect()
    }
}

/// The size of change at which the tint is full: the 97th percentile over both sides.
pub fn shared_top(sides: [Knockout; 2]) -> f32 {
    let mut sizes: Vec<f32> =
        sides.iter().flat_map(|side| side.changes.get()).flatten().map(f32::abs).collect();
    sizes.sort_by(f32::total_cmp);
    sizes.get(sizes.len() * 97 / 100).map_or(0.0, |&size| size).max(0.01)
}
