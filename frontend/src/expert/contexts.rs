//! Firings in their text, lined up on the token that fired.

use crate::page::Page;
use crate::passage::{Tint, word_after_space};
use leptos::prelude::*;
use routescope_shared::format::significant;
use routescope_shared::profile::Context;
use routescope_shared::tint::TOP_LEVEL;

/// The tint is full at a strength of `top`; imported firings have none, and are all alike.
/// Each line opens its passage in the explorer, at its token if there is a `group`.
pub fn contexts(contexts: &[Context], group: Option<&str>, top: Option<f32>) -> impl IntoView + use<> {
    let piece = |(text, reap): &(String, Option<f32>)| {
        let share = |reap: f32| top.map_or(0.5, |top| (reap / top).min(1.0));
        let level = reap.map_or(0, |reap| 1 + (share(reap) * f32::from(TOP_LEVEL - 1)).round() as u8);
        let word = word_after_space(text);
        view! {
            {word.map(|_| " ")}
            <span class=Tint { hue: 2, level }.classes()>{word.unwrap_or(text).replace('\n', "↵")}</span>
        }
    };
    let line = |context: &Context| {
        let (passage, token) =
            (context.passage.to_string(), group.map_or_default(|_| context.token.to_string()));
        let (before, after) = context.pieces.split_at(context.focus);
        let group = group.unwrap_or_default();
        let address =
            Page::Explorer.link(&[("passage", &passage), ("token", &token), ("group", group), ("off", "")]);
        view! {
            <a class="context" title=context.title.clone() href=address>
                <small>{top.map(|_| significant(context.strength.into(), 3))}</small>
                <span class="before">
                    <bdi>{before.iter().map(piece).collect_view()}</bdi>
                </span>
                <bdi class="after">{after.iter().map(piece).collect_view()}</bdi>
            </a>
        }
    };
    view! { <div class="contexts">{contexts.iter().map(line).collect_view()}</div> }
}
