//! One slide. It is laid out at one size and scaled as a whole, so that it is the same on any screen and on paper.

use super::Marked;
use crate::embed::embed;
use crate::figure::Magnified;
use crate::ui::{remounted, size_of};
use leptos::context::Provider;
use leptos::html;
use leptos::prelude::*;
use routescope_shared::deck::Mark;
use routescope_shared::report::FINDINGS_PART;
use routescope_shared::view::View;

/// In CSS pixels, as in decks.css.
const SIZE: [f64; 2] = [1120.0, 630.0];
/// How much larger a single card is set than a whole page, and one that has only words.
const CARD_ZOOM: f64 = 1.2;
const WORDS_ZOOM: f64 = 1.3;
/// A view is shrunk to fit. On a screen it stops at this, and scrolls. On paper it is cut off.
const LEAST_SCALE: f64 = 0.7;
const LEAST_PRINT_SCALE: f64 = 0.5;
/// Of charts on paper.
const PRINT_SHARPNESS: f64 = 2.0;

/// As large as the space around it allows.
pub fn stage(slide: Memo<Marked>, is_paper: bool) -> impl IntoView {
    let space = NodeRef::<html::Div>::new();
    let size = size_of(space, false);
    let scale =
        Memo::new(
            move |_| if is_paper { 1.0 } else { (size.get()[0] / SIZE[0]).min(size.get()[1] / SIZE[1]) },
        );
    let shown = Memo::new(move |_| (slide.read().0.id, slide.read().0.view.clone()));
    let content = move || shown.get().1.map(|view| untrack(|| fitted(view, scale, is_paper))).into_any();
    let lines =
        move || slide.read().0.text.lines().map(|line| view! { <p>{line.to_string()}</p> }).collect_view();
    view! {
        <div class="stage" node_ref=space>
            <div class="slide" class:words=move || shown.read().1.is_none() style:scale=move || scale.get().to_string()>
                <header role="none">
                    <h2>{move || slide.read().0.title.clone()}</h2>
                    {move || marks(&slide.read().1)}
                </header>
                <div class="lines">{lines}</div>
                {remounted(content)}
            </div>
        </div>
    }
}

pub fn marks(marks: &[Mark]) -> impl IntoView + use<> {
    let mark = |mark: &Mark| view! { <span class="badge hue-1">{mark.label()}</span> };
    view! { <span class="marks">{marks.iter().map(mark).collect_view()}</span> }
}

fn fitted(view: View, outer: Memo<f64>, is_paper: bool) -> impl IntoView {
    let (space, content) = (NodeRef::<html::Div>::new(), NodeRef::<html::Div>::new());
    let (room, size) = (size_of(space, false), size_of(content, true));
    let zoom = match (view.text("part"), view.text("claim")) {
        ("", "") => 1.0,
        (FINDINGS_PART | "", _) => WORDS_ZOOM,
        _ => CARD_ZOOM,
    };
    let fitting = move || room.get()[1] / size.get()[1].max(1.0);
    // What is too tall is laid out wider, and shrunk. That goes one way only, so that it comes to rest.
    let layout = Memo::new(move |before: Option<&f64>| {
        let before = before.copied().unwrap_or(zoom);
        let is_laid_out = room.get()[1] > 0.0 && (size.get()[0] * before / room.get()[0] - 1.0).abs() < 0.05;
        if is_laid_out && fitting() < 0.9 * before {
            (before * fitting()).sqrt().max(LEAST_SCALE)
        } else {
            before
        }
    });
    let scale = move || fitting().clamp(if is_paper { LEAST_PRINT_SCALE } else { LEAST_SCALE }, layout.get());
    let magnified =
        Magnified(Signal::derive(move || zoom * if is_paper { PRINT_SHARPNESS } else { outer.get() }));
    view! {
        <div class="room" node_ref=space tabindex="0" role="group" aria-label="The slide's view">
            <div style:height=move || format!("{}px", (size.get()[1] * scale()).floor())>
                <div class="fitted" node_ref=content style:width=move || format!("{}%", 100.0 / layout.get()) style:scale=move || scale().to_string()>
                    <Provider value=magnified>{embed(view, true)}</Provider>
                </div>
            </div>
        </div>
    }
}
