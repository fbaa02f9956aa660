//! Real models' rules, to try on the toy's four experts.

use super::toy::SCORINGS;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::routing::{RoutingRule, Scoring};

struct Preset {
    name: &'static str,
    rule: RoutingRule,
    bias: &'static str,
    has_shared: bool,
    /// The real model's sizes, which are not the toy's.
    facts: &'static str,
}

const DEEPSEEK: RoutingRule =
    RoutingRule { top_k: 6, scoring: Scoring::SqrtSoftplus, normalised: true, route_scale: 1.5 };

const PRESETS: [Preset; 5] = [
    Preset {
        name: "GraniteMoE",
        rule: RoutingRule::granite(8),
        bias: "none",
        has_shared: false,
        facts: "Granite 3.1 1B-A400M chooses 8 of 32 experts in each of 24 layers, and weights them by a softmax over the chosen logits. \
                Mixtral-8x7B (2 of 8) and Qwen3-30B-A3B (8 of 128) have the same rule.",
    },
    Preset {
        name: "OLMoE",
        rule: RoutingRule { normalised: false, ..RoutingRule::granite(8) },
        bias: "none",
        has_shared: false,
        facts: "OLMoE-1B-7B chooses 8 of 64 experts in each of 16 layers. Its softmax is over all 64 and is not normalised again, \
                so a token's weights sum to less than 1.",
    },
    Preset {
        name: "Qwen3.5-MoE",
        rule: RoutingRule::granite(8),
        bias: "none",
        has_shared: true,
        facts: "Qwen3.5-35B-A3B chooses 8 of 256 routed experts in each of 40 layers. Unlike the toy's, its shared expert has a \
                sigmoid gate of its own.",
    },
    Preset {
        name: "DeepSeek-V4-Flash",
        rule: DEEPSEEK,
        bias: "text",
        has_shared: true,
        facts: "The real model chooses 6 of 256 routed experts in each of 43 layers, beside 1 shared expert. It has one selection bias, \
                and its first three layers look their experts up by token id.",
    },
    Preset {
        name: "DeepSeek-V4.1-Flash",
        rule: DEEPSEEK,
        bias: "text",
        has_shared: true,
        facts: "The real model chooses 6 of 384 routed experts in each of 40 layers, beside 1 shared expert, with one selection bias for \
                text and another for images. Its technical report gives 552B backbone parameters, and 8B active for a token in prefill \
                and 16B in decoding. Those describe the whole architecture and do not follow from one layer's 6 of 384.",
    },
];

#[component]
pub fn Presets() -> impl IntoView {
    let (url, cleared) = (Url::get(), || {
        super::toy::KEYS.map(|key| (key, "")).into_iter().chain([("explain", ""), ("preset", "")])
    });
    let (named, explained) = (url.parameter::<String>("preset"), url.parameter::<bool>("explain"));
    let button = move |preset: &'static Preset| {
        let apply = move |_| {
            let rule = preset.rule;
            let scoring = SCORINGS[rule.scoring as usize].1;
            let [normalised, scale, shared] =
                [rule.normalised.to_string(), rule.route_scale.to_string(), preset.has_shared.to_string()];
            let own = [
                ("preset", preset.name),
                ("scoring", scoring),
                ("normalised", &normalised),
                ("scale", &scale),
                ("bias", preset.bias),
                ("shared", &shared),
            ];
            url.push(&Vec::from_iter(cleared().chain(own)));
        };
        view! {
            <button
                class="toggle"
                aria-pressed=move || (named.get().as_deref() == Some(preset.name)).to_string()
                on:click=apply
            >
                {preset.name}
            </button>
        }
    };
    let facts = move || {
        PRESETS.iter().find(|preset| named.get().as_deref() == Some(preset.name)).map(|preset| {
            view! {
                <p class="muted remark" id="facts">
                    {preset.facts}
                </p>
            }
        })
    };
    view! {
        <div class="toolbar">
            <span class="muted">"Start from"</span>
            <button
                class="toggle"
                aria-pressed=move || (named.read().is_none() && explained.read().is_none()).to_string()
                on:click=move |_| url.push(&Vec::from_iter(cleared()))
            >
                "The toy"
            </button>
            {PRESETS.iter().map(button).collect_view()}
            <button
                class="toggle"
                aria-pressed=move || explained.read().is_some().to_string()
                on:click=move |_| url.push(&Vec::from_iter(cleared().chain([("explain", "true")])))
            >
                "A real token"
            </button>
        </div>
        {facts}
    }
}
