//! A group's REAP as tints, and the key to them.

use super::Member;
use crate::passage::{Captured, Tint};
use leptos::prelude::*;
use routescope_shared::format::significant;
use routescope_shared::tint::{TOP_LEVEL, TintScale};

/// For the tokens that have arrived: the level of the members' summed REAP or firings, in the colour of the
/// one that gives most. The first token is an attention sink with outsized norms, and stays clear.
pub fn group_tints(captured: &Captured, members: &[Member], scale: TintScale) -> Vec<Tint> {
    let tint = |token: usize| {
        let (mut total, mut leader) = (None, (f32::MIN, 0));
        for member in members.iter().filter(|_| token > 0) {
            let Some(reap) = captured.reap(token, member.cell) else { continue };
            let reap = if scale.by_reap { reap } else { 1.0 };
            *total.get_or_insert(0.0) += reap;
            leader = if reap > leader.0 { (reap, member.hue) } else { leader };
        }
        Tint { hue: leader.1, level: scale.level(total) }
    };
    (0..captured.arrived.get()).map(tint).collect()
}

#[component]
pub fn TintKey(#[prop(into)] scale: Signal<TintScale>) -> impl IntoView {
    let number = |value: f32| significant(value.into(), 2);
    view! {
        <div class="tint-key">
            <span>{move || if scale.get().by_reap { "Group REAP" } else { "Experts firing" }}</span>
            <span>{move || format!("≤ {} (average)", number(scale.get().average))}</span>
            {ramp()}
            <span>{move || format!("≥ {}", number(scale.get().top))}</span>
        </div>
    }
}

/// Every level of tint, in the hue of the element around it.
pub fn ramp() -> impl IntoView {
    view! {
        <span class="ramp">
            {(1..=TOP_LEVEL).map(|level| view! { <i class=format!("level-{level}")></i> }).collect_view()}
        </span>
    }
}
