//! The routing animation: a token or a passage goes through the layers, alone or beside another.

mod clock;
mod divergence;
mod film;
mod stage;
mod traveller;

use crate::figure::Chart;
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::{Page, expert_link};
use crate::passage::{Captured, Focus, Opened, PassageGate, PassagePicker, PasteButton, SECOND, TokenText};
use crate::scope::SIDE_HUES;
use crate::ui::{Choice, Icon, remounted};
use crate::url::Url;
use clock::{Clock, Transport};
use divergence::DivergencePanel;
use film::film_button;
use leptos::prelude::*;
use routescope_shared::ids::ExpertId;
use std::sync::Arc;
use traveller::Traveller;

#[component]
pub fn Animation() -> impl IntoView {
    let (url, geometry) = (Url::get(), StoredValue::new(Lab::get().geometry()));
    let (other, follow) = (url.parameter(SECOND[0]), url.parameter::<String>("follow"));
    let sides = [Opened::main(), Opened::new(SECOND, move || other.get())];
    let (has_other, follows_token) = (
        Memo::new(move |_| other.read().is_some()),
        Memo::new(move |_| follow.get().is_none_or(|what| what != "passage")),
    );
    let clock = Clock::new(geometry.read_value().routed_layers.clone());

    // The first token is an attention sink, so the second is the default.
    let tokens = sides.map(|side| {
        let named = url.parameter::<usize>(side.token_key);
        Memo::new(move |_| {
            let token = named.get().unwrap_or(1).min(side.captured.get()?.tokens() - 1);
            follows_token.get().then_some(token)
        })
    });
    let travellers = [0, 1].map(|index| {
        let has_arrived =
            Memo::new(move |_| Some(tokens[index].get()? < sides[index].captured.get()?.arrived.get()));
        Memo::new(move |_| {
            _ = has_arrived.get();
            Some(Traveller::new(&sides[index].captured.get()?, tokens[index].get(), SIDE_HUES[index]))
        })
    });
    let step_token = Callback::new(move |step: isize| {
        for (side, token) in sides.into_iter().zip(tokens) {
            token.get().inspect(|token| {
                url.replace(&[(side.token_key, &token.saturating_add_signed(step).to_string())])
            });
        }
    });
    let frame = move |position: f64, width: f64, palette: &_| {
        let travellers = travellers.map(|traveller| traveller.read());
        stage::draw(
            &Vec::from_iter(travellers.iter().flat_map(|held| held.as_ref())),
            &geometry.read_value(),
            position,
            width,
            palette,
        )
    };
    let table = move || {
        let travellers = travellers.map(|traveller| traveller.read());
        traveller::table(
            &Vec::from_iter(travellers.iter().flat_map(|held| held.as_ref())),
            &geometry.read_value().routed_layers,
            if follows_token.get() { "gate" } else { "firing_rate" },
        )
    };
    let text = move |index: usize| {
        let content =
            move |captured| panel(captured, sides[index], tokens[index], travellers[index], clock).into_any();
        view! { <PassageGate opened=sides[index] children=content /> }
    };
    let second =
        move || if has_other.get() { second_picker(url, sides[1]) } else { add_button(url, sides[0]) };
    let mode = Signal::derive(move || if follows_token.get() { "token" } else { "passage" }.to_string());
    view! {
        <div class="toolbar">
            <PassagePicker opened=sides[0] />
            {remounted(second)}
            <Show when=move || !has_other.get()>
                <PasteButton key=sides[0].key />
            </Show>
            <div class="end">
                <Choice
                    key="follow"
                    options=&[("token", "One token"), ("passage", "Whole passage")]
                    value=mode
                />
            </div>
        </div>
        {move || origin_note(sides.iter().find_map(|side| side.passage()?.imported.clone()))}
        <div class="animation">
            <div class="columns texts">{text(0)}<Show when=move || has_other.get()>{text(1)}</Show></div>
            <Chart
                name="routing"
                title="Through the layers"
                draw=move |width, palette| frame(clock.position(), width, palette)
                table
                controls=move || view! { <Transport clock step_token /> }
                exports=move || film_button(geometry.read_value().rows(), frame)
            >
                {move || match follows_token.get() {
                    true if sides.iter().filter_map(|side| side.captured.get()).all(|own| own.is_imported()) => {
                        "An import has no gate weights, so all dots are of one size. "
                    }
                    true => "Dots grow with the expert's gate weight, which is the number under it. ",
                    false => {
                        "Dots grow with the share of tokens sent there, which is the number under the busiest. "
                    }
                }}
                "Space plays and pauses, the arrows step through the layers, and with Shift through the tokens."
            </Chart>
            <DivergencePanel clock />
        </div>
    }
}

fn second_picker(url: Url, second: Opened) -> AnyView {
    view! {
        <PassagePicker opened=second />
        <button
            class="quiet icon-only"
            aria-label="Remove the second passage"
            on:click=move |_| url.push(&SECOND.map(|key| (key, "")))
        >
            {Icon::Close.view()}
        </button>
    }
    .into_any()
}

fn add_button(url: Url, first: Opened) -> AnyView {
    let add = move |_| {
        if let Some(passage) = first.passage() {
            url.push(&[(SECOND[0], &passage.counterpart().to_string())]);
        }
    };
    view! {
        <button on:click=add title="It starts as the same words in the other layout, or as the next import">
            {Icon::Columns.view()}
            "Add a second passage"
        </button>
    }
    .into_any()
}

/// The text to pick a token from, and links to the experts that are lit.
fn panel(
    captured: Arc<Captured>,
    opened: Opened,
    token: Memo<Option<usize>>,
    traveller: Memo<Option<Traveller>>,
    clock: Clock,
) -> impl IntoView {
    let (url, top_k, is_imported) = (Url::get(), captured.geometry.top_k(), captured.is_imported());
    let variant = captured.passage.variant.to_string();
    let focus = Focus::new(opened.token_key, captured.tokens());
    let text = TokenText::following(captured, focus, move || token.get().map(|token| token..=token));
    let experts = move || {
        let lit = traveller.read().as_ref()?.rows[clock.row.get()]
            .iter()
            .take(top_k)
            .map(|used| used.0)
            .collect::<Vec<_>>();
        Some(
            lit.into_iter()
                .map(|expert| expert_link(ExpertId { layer: clock.layer(), expert }))
                .collect_view(),
        )
    };
    let explain = move || {
        let (token, layer) = (token.get().unwrap_or(1).to_string(), clock.layer().to_string());
        Page::Lesson
            .address(url, &[("passage", &variant), ("token", &token), ("layer", &layer), ("explain", "true")])
    };
    let hue = SIDE_HUES[usize::from(opened.key == SECOND[0])];
    view! {
        <section class=format!("card passage brief hue-{hue}")>
            {text.whole()}
            <footer>
                <span class="links lit">{experts}</span>
                <a href=explain hidden=is_imported>"Explain this token"</a>
            </footer>
        </section>
    }
}
