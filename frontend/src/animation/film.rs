//! The button that saves the whole run as a GIF.

use crate::figure::{Figure, save_gif};
use crate::scope::SIDE_HUES;
use crate::theme::{Palette, Theme};
use leptos::prelude::*;
use leptos::task::spawn_local;

/// In CSS pixels, whatever the window's.
const FILM_WIDTH: f64 = 860.0;

/// `frame` draws a position among the rows at a width.
pub fn film_button(
    rows: usize,
    frame: impl Fn(f64, f64, &Palette) -> Figure + Copy + 'static,
) -> impl IntoView {
    let (palette, progress) = (Theme::get().palette, RwSignal::new(None));
    let save = move |_| {
        let palette = palette.get();
        // Each row rests, and then takes three frames to give way to the next. Delays are in hundredths
        // of a second.
        let moves = |row: usize| {
            [(0.0, if row + 1 == rows { 200 } else { 45 }), (0.16, 6), (0.5, 6), (0.84, 6)]
                .map(|(part, delay)| (row as f64 + part, delay))
        };
        let times: Vec<(f64, u16)> = (0..rows).flat_map(moves).take(4 * rows - 3).collect();
        spawn_local(async move {
            // The frames stop if the page is left meanwhile.
            let frames = times.iter().map_while(|&(position, delay)| {
                progress
                    .try_set(Some(100.0 * position / rows as f64))
                    .is_none()
                    .then(|| (untrack(|| frame(position, FILM_WIDTH, &palette)), delay))
            });
            _ = save_gif(
                "routing",
                frames,
                palette.surface,
                &[palette.ink, palette.muted, palette.hue(SIDE_HUES[0]), palette.hue(SIDE_HUES[1])],
            )
            .await;
            progress.try_set(None);
        });
    };
    view! {
        <button class="quiet" disabled=move || progress.read().is_some() on:click=save>
            {move || progress.get().map_or("GIF".into(), |percent: f64| format!("{percent:.0}%"))}
        </button>
    }
}
