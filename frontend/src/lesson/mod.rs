//! How routing works: a toy calculator on the engine's own rule.

mod arrows;
mod calculator;
mod presets;
mod toy;

use crate::figure::Chart;
use crate::lab::Lab;
use crate::page::Page;
use crate::passage::{Captured, Focus, Opened, PassageGate, PassagePicker, TokenText};
use crate::scope::NeedsRouting;
use crate::ui::{Select, plain_option};
use crate::url::Url;
use calculator::Calculator;
use leptos::prelude::*;
use presets::Presets;
use std::sync::Arc;
use toy::Toy;

const STEPS: [(&str, &str); 4] = [
    ("Score", "The router turns the token into a logit for each expert, and each logit into a score."),
    ("Choose", "The best few are chosen. A selection bias is added for this choice only."),
    ("Weight", "The chosen keep their scores, without the bias. These may be normalised, and scaled."),
    (
        "Add",
        "Only the chosen experts run. Their weighted outputs are summed, with a shared expert's if there is one.",
    ),
];

const BOUNDARIES: [(&str, &str); 4] = [
    (
        "An expert is a learned feed-forward network.",
        "Nothing here says that an expert in a real model has a fixed subject that people could name.",
    ),
    (
        "The toy's numbers are made up.",
        "Four experts, top 2, two-dimensional outputs and normalised weights are a convention for showing the arithmetic. They are no model's dimensions.",
    ),
    (
        "Sparse does not mean quick.",
        "Fewer experts run for each token, but latency also depends on load balance, batching, kernels, device placement, memory traffic and communication.",
    ),
    (
        "Active parameters describe a whole model.",
        "They cannot be worked out from how many experts one layer chooses.",
    ),
];

#[component]
pub fn Lesson() -> impl IntoView {
    let (lab, url, opened) = (Lab::get(), Url::get(), Opened::main());
    let (explain, token, layer) =
        (url.parameter::<bool>("explain"), url.parameter::<usize>("token"), url.parameter::<u16>("layer"));
    let row = Memo::new(move |_| {
        let layers = lab.geometry().routed_layers;
        layers.iter().position(|&routed| Some(routed) == layer.get()).unwrap_or(layers.len() / 2)
    });
    let real = Memo::new(move |_| {
        let captured =
            explain.get().and(opened.captured.get()).filter(|captured| captured.geometry.rule.is_some())?;
        captured.arrived.track();
        Toy::of_token(&captured, token.get().unwrap_or(1).min(captured.tokens() - 1), row.get())
    });
    // Edits to one token's numbers mean nothing for the next.
    Effect::watch(
        move || real.get(),
        move |now, before, _| {
            if now.is_some() && before.is_some_and(Option::is_some) {
                url.replace(&toy::KEYS.map(|key| (key, "")));
            }
        },
        false,
    );
    let toy = Memo::new(move |_| real.get().unwrap_or_default().edited(&url.parameters()));
    let item = |(title, text): (&'static str, &'static str)| {
        view! {
            <li>
                <b>{title}</b>
                " "
                <span>{text}</span>
            </li>
        }
    };
    view! {
        <div class="lesson">
            <h1>"How routing works"</h1>
            <ol class="steps">{STEPS.map(item)}</ol>
            <Presets />
            <Show when=move || explain.read().is_some()>
                <NeedsRouting>
                    <PassageGate
                        opened
                        children=move |captured| match captured.is_imported() {
                            true => crate::imported::lacking("Explaining a token needs its gates"),
                            false => real_token(captured, opened, token, row).into_any(),
                        }
                    />
                </NeedsRouting>
            </Show>
            <div class="workings">
                <Calculator toy />
                <Chart
                    name="outputs"
                    title="Adding the outputs"
                    draw=move |width, palette| arrows::draw(&toy.read(), width, palette)
                    table=move || arrows::table(&toy.read())
                >
                    "Thick arrows are the chosen outputs times their weights, tip to tail. Any thin ones are unweighted. Units are arbitrary."
                </Chart>
            </div>
            <section class="boundaries">
                <h2>"What this does not show"</h2>
                <ul>{BOUNDARIES.map(item)}</ul>
            </section>
        </div>
    }
}

fn real_token(
    captured: Arc<Captured>,
    opened: Opened,
    token: Memo<Option<usize>>,
    row: Memo<usize>,
) -> impl IntoView {
    let (url, layers) = (Url::get(), captured.geometry.routed_layers.clone());
    let options = Vec::from_iter(layers.iter().copied().map(plain_option));
    let (focus, shown) = (Focus::new("token", captured.tokens()), move || token.get().unwrap_or(1));
    let text = TokenText::following(captured, focus, move || Some(shown()..=shown()));
    view! {
        <section class="card passage brief hue-0">
            <div class="toolbar">
                <PassagePicker opened />
                <Select
                    label="Layer"
                    options
                    value=Signal::derive(move || layers[row.get()].to_string())
                    on_change=move |layer: String| url.replace(&[("layer", &layer)])
                />
                <a class="end" href=Page::Explorer.link(&[])>
                    "Open in the explorer"
                </a>
            </div>
            {text.whole()}
            <p class="caption">
                "The experts, their weights, the margin and the lengths of the outputs are this token's own. A capture keeps no logits, "
                "so these are worked back from the weights, without any bias. The directions are made up, and the other experts left out."
            </p>
        </section>
    }
}
