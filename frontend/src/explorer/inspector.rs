//! One token's experts at every layer.

use crate::group::Chosen;
use crate::page::Page;
use crate::passage::{Captured, Focus, Tint};
use crate::theme::hue_class;
use crate::ui::Icon;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::capture::Firing;
use routescope_shared::format::{grouped, significant};
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::UNKNOWN_TOKEN;
use std::sync::Arc;
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

/// With no token in focus it shows the first of the most strongly tinted.
#[component]
pub fn Inspector(
    captured: Arc<Captured>,
    chosen: Chosen,
    focus: Focus,
    tints: Memo<Vec<Tint>>,
) -> impl IntoView {
    let has_gates = !captured.is_imported();
    let (is_routed, held) = (captured.geometry.rule.is_some(), StoredValue::new(captured));
    let strongest = Memo::new(move |_| {
        tints.read().iter().enumerate().rev().max_by_key(|(_, tint)| tint.level).map_or(0, |(token, _)| token)
    });
    let token = Memo::new(move |_| focus.token.get().unwrap_or_else(|| strongest.get()));
    let arrival = Memo::new(move |_| (token.get(), token.get() < held.get_value().arrived.get()));
    let rows = move || {
        chosen.members.track();
        let ((token, _), captured) = (arrival.get(), held.get_value());
        (0..captured.geometry.rows()).map(|row| layer_row(&captured, token, row, chosen)).collect_view()
    };
    let url = Url::get();
    let link = move |page: Page, explain: &'static str, text: &'static str| {
        view! {
            <a href=move || {
                page.address(url, &[("token", &token.get().to_string()), ("explain", explain)])
            }>{text}</a>
        }
    };
    let expert_at = |event: &MouseEvent| {
        let slot = event.target()?.dyn_into::<Element>().ok()?;
        Some((slot.get_attribute("data-expert")?.parse::<ExpertId>().ok()?, slot))
    };
    // Written only on demand: there are hundreds, and they change with every token hovered.
    let add_title = move |event: MouseEvent| {
        let ((id, slot), captured) = (expert_at(&event).filter(|_| has_gates)?, held.get_value());
        let firing = captured
            .firings(token.get(), captured.geometry.row_of(id).ok()?)
            .find(|firing| firing.expert == id.expert)?;
        let [gate, norm, reap] =
            [firing.gate, firing.norm, firing.reap()].map(|value| significant(value.into(), 3));
        slot.set_attribute("title", &format!("{id}: gate {gate} × norm {norm} = REAP {reap}")).ok()
    };
    view! {
        <section
            class="card inspector"
            id="token"
            class:pinned=move || focus.selected.get().is_some()
            aria-label="The token in focus"
        >
            <header>
                {move || heading(&held.get_value(), token.get(), focus)}
                <button
                    class="quiet icon-only unpin"
                    aria-label="Unselect the token"
                    on:click=move |_| focus.select(None)
                >
                    {Icon::Close.view()}
                </button>
            </header>
            <nav class="links">
                {is_routed.then(|| link(Page::Animation, "", "Animate"))}
                {(is_routed && has_gates).then(|| link(Page::Lesson, "true", "Explain this token"))}
                {has_gates.then(|| link(Page::Lens, "", "Lens"))}
            </nav>
            <Show when=move || is_routed>
                <div
                    class="layers"
                    class:bare=!has_gates
                    style=format!("--digits:{}", held.read_value().geometry.experts.to_string().len())
                    on:click=move |event| _ = expert_at(&event).map(|(id, _)| chosen.add_or_remove(id))
                    on:mouseover=move |event| _ = add_title(event)
                >
                    <div class="layer heading">
                        <span>"Layer"</span>
                        <span>{if has_gates { "Experts, by gate weight" } else { "Experts, by id" }}</span>
                        <span>{has_gates.then_some("Margin")}</span>
                    </div>
                    {rows}
                </div>
                <p class="caption">
                    "Hover or select a token. Click an expert to add it to the group or take it out. "
                    {has_gates.then_some("The margin is the last chosen score's lead over the best one not chosen.")}
                </p>
            </Show>
        </section>
    }
}

fn heading(captured: &Captured, token: usize, focus: Focus) -> impl IntoView + use<> {
    let loss = captured
        .nll(token)
        .map_or("no loss, as it is first".into(), |nll| format!("NLL {} nats", significant(nll.into(), 3)));
    let id =
        Some(captured.header().tokens[token]).filter(|&id| id != UNKNOWN_TOKEN).map(|id| format!("id {id}"));
    let facts =
        [Some(format!("Token {}", grouped(token as u64))), id, (!captured.is_imported()).then_some(loss)];
    let parts = captured.clusters[captured.cluster_of(token)].tokens.clone();
    let part = |other: usize| {
        view! {
            <button
                class="part"
                aria-pressed=(other == token).to_string()
                on:click=move |_| focus.select(Some(other))
            >
                {other - parts.start + 1}
            </button>
        }
    };
    let parts = (parts.len() > 1).then(
        || view! { <span class="parts">"Split into tokens "{parts.clone().map(part).collect_view()}</span> },
    );
    view! {
        <bdi class="spelling">{captured.visible_spelling(token)}</bdi>
        <span class="muted facts">
            {Vec::from_iter(facts.into_iter().flatten()).join(" · ")}
        </span>
        {parts}
    }
}

fn layer_row(captured: &Captured, token: usize, row: usize, chosen: Chosen) -> impl IntoView + use<> {
    let (layer, members) = (captured.geometry.routed_layers[row], chosen.members.read());
    let mut firings: Vec<Firing> = captured.firings(token, row).collect();
    firings.sort_by(|a, b| b.gate.total_cmp(&a.gate));
    let total: f32 = firings.iter().map(|firing| firing.gate).sum();
    let slot = |firing: Firing| {
        let id = ExpertId { layer, expert: firing.expert };
        let member = members.iter().find(|member| member.id == id);
        let class = member.map(|member| format!("member {}", hue_class(member.hue)));
        let width = format!("width:{}%", (100.0 * firing.gate / total) as u32);
        view! {
            <span class=class style=width data-expert=id.to_string()>
                {firing.expert}
            </span>
        }
    };
    view! {
        <div class="layer">
            <span>
                {layer}
                {captured
                    .geometry
                    .hashed_layers
                    .contains(&layer)
                    .then(|| view! { <abbr title="Routes by token id">"◆"</abbr> })}
            </span>
            <span class="slots">
                {firings.into_iter().map(slot).collect_view()}
                {(!captured.has_row(row)).then(|| view! { <i>"not captured"</i> })}
            </span>
            <span>{captured.margin(token, row).map(|margin| format!("{margin:.3}"))}</span>
        </div>
    }
}
