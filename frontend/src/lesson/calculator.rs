//! The calculator's settings and its table.

use super::toy::{SCORINGS, Toy};
use crate::theme::hue_class;
use crate::ui::{Select, Toggle, options_of, plain_option};
use crate::url::Url;
use leptos::prelude::*;

#[component]
pub fn Calculator(toy: Memo<Toy>) -> impl IntoView {
    let (url, names) = (Url::get(), Memo::new(move |_| toy.read().names.clone()));
    let set = move |key: &'static str| move |value: String| url.replace(&[(key, &value)]);
    let text = |of: fn(&Toy) -> String| Signal::derive(move || of(&toy.read()));
    let counts = Signal::derive(move || (1..=names.read().len()).map(plain_option).collect::<Vec<_>>());
    let bias = Memo::new(move |_| ["text", "image"].into_iter().find(|&key| key == toy.read().bias));
    let fixed = |value: f32| format!("{value:.3}").replace('-', "−");
    let field = move |key: &'static str, index: usize, label: String| {
        let change = move |value: f32| {
            let mut column = toy.read().column(key).to_vec();
            column[index] = value;
            url.replace(&[(key, &Vec::from_iter(column.iter().map(f32::to_string)).join(","))]);
        };
        number_field(label, move || toy.read().column(key).get(index).copied().unwrap_or(0.0), change)
    };
    let row = move |(index, name): (usize, String)| {
        let weight = Memo::new(move |_| toy.read().route().weights.get(index).copied().flatten());
        let score = move || toy.read().route().scores.get(index).copied().unwrap_or(0.0);
        let label = |what: &str| format!("{what} of {name}");
        let (bias_label, selection) =
            (label("Bias"), move |key| score() + toy.read().column(key).get(index).unwrap_or(&0.0));
        view! {
            <tr class=hue_class(index) class:chosen=move || weight.read().is_some()>
                <th scope="row">
                    <i class="swatch"></i>
                    {name.clone()}
                </th>
                <td>{field("logits", index, label("Logit"))}</td>
                <td>{move || fixed(score())}</td>
                {move || {
                    bias.get()
                        .map(|key| {
                            view! {
                                <td>{field(key, index, bias_label.clone())}</td>
                                <td>{move || fixed(selection(key))}</td>
                            }
                        })
                }}
                <td class="weight">{move || weight.get().map_or("–".into(), fixed)}</td>
                <td>{field("x", index, label("Output x"))}</td>
                <td>{field("y", index, label("Output y"))}</td>
            </tr>
        }
    };
    let shared_output = move |axis: usize| {
        let label = format!("Shared output {}", ["x", "y"][axis]);
        view! { <td>{field("shared-output", axis, label)}</td> }
    };
    let sum = move |axis: usize| view! { <td>{move || fixed(toy.read().route().sum[axis])}</td> };
    let columns_before_weight = move || if bias.read().is_some() { 5 } else { 3 };
    view! {
        <section class="card calculator" id="calculator">
            <header>
                <h2>"One token, one layer"</h2>
                <span class="tag">"A toy: it shows the arithmetic, and measures nothing"</span>
            </header>
            <div class="toolbar">
                <Select
                    label="Score"
                    options=options_of(&SCORINGS.map(|scoring| (scoring.1, scoring.2)))
                    value=text(|toy| SCORINGS[toy.rule.scoring as usize].1.into())
                    on_change=set("scoring")
                />
                <Select
                    label="Bias"
                    options=options_of(&[("none", "none"), ("text", "for text"), ("image", "for images")])
                    value=text(|toy| toy.bias.clone())
                    on_change=set("bias")
                />
                <Select
                    label="Top"
                    options=counts
                    value=text(|toy| toy.rule.top_k.to_string())
                    on_change=set("top")
                />
                <label class="field">
                    <span>"Route scale"</span>
                    {number_field(
                        "Route scale".into(),
                        move || toy.read().rule.route_scale,
                        move |value| set("scale")(value.to_string()),
                    )}
                </label>
            </div>
            <div class="toolbar">
                <Toggle
                    label="Normalise"
                    on=Signal::derive(move || toy.read().rule.normalised)
                    on_change=move |on: bool| set("normalised")(on.to_string())
                />
                <Toggle
                    label="Shared expert"
                    on=Signal::derive(move || toy.read().has_shared)
                    on_change=move |on: bool| set("shared")(on.to_string())
                />
            </div>
            <div class="scrolls">
                <table class="list">
                    <thead>
                        <tr>
                            <th>"Expert"</th>
                            <th>"Logit"</th>
                            <th>"Score"</th>
                            <Show when=move || bias.read().is_some()>
                                <th>"Bias"</th>
                                <th>"For the choice"</th>
                            </Show>
                            <th>"Weight"</th>
                            <th>"Output x"</th>
                            <th>"Output y"</th>
                        </tr>
                    </thead>
                    <tbody>{move || names.get().into_iter().enumerate().map(row).collect_view()}</tbody>
                    <tfoot>
                        <tr hidden=move || !toy.read().has_shared>
                            <th scope="row" colspan=columns_before_weight>
                                "Shared, for every token"
                            </th>
                            <td>"1"</td>
                            {[0, 1].map(shared_output)}
                        </tr>
                        <tr class="sum">
                            <th scope="row" colspan=columns_before_weight>
                                "Weighted sum"
                            </th>
                            <td></td>
                            {[0, 1].map(sum)}
                        </tr>
                    </tfoot>
                </table>
            </div>
            <p class="caption">
                {move || {
                    format!(
                        "The last one chosen leads the best of the rest by {}. Routescope's engine routes with this same code.",
                        fixed(toy.read().route().margin),
                    )
                }}
            </p>
        </section>
    }
}

/// Leaves the text alone while it still reads as the value, so that typing is not disturbed.
fn number_field(
    label: String,
    value: impl Fn() -> f32 + 'static,
    on_change: impl Fn(f32) + 'static,
) -> impl IntoView {
    let input = NodeRef::<leptos::html::Input>::new();
    Effect::new(move || {
        let value = value();
        if let Some(input) = input.get().filter(|input| input.value().parse() != Ok(value)) {
            input.set_value(&((value * 1000.0).round() / 1000.0).to_string());
        }
    });
    view! {
        <input
            type="number"
            step="any"
            aria-label=label
            node_ref=input
            on:input=move |event| _ = event_target_value(&event).parse().map(&on_change)
        />
    }
}
