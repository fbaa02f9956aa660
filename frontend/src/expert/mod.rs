//! One expert's page.

mod cards;
mod contexts;

pub use contexts::contexts;

use crate::api::{remote, when_ready};
use crate::group::{Member, rates_in_corpora};
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::Page;
use crate::scope::{CorpusPicker, NothingCaptured, Scope};
use crate::ui::{Select, notice, plain_option};
use crate::url::Url;
use cards::{label_charts, similar, stats, top_tokens};
use leptos::prelude::*;
use routescope_shared::ids::ExpertId;
use routescope_shared::profile::Profile;
use routescope_shared::sums::Activity;

#[component]
pub fn Expert() -> impl IntoView {
    let (lab, url, scope) = (Lab::get(), Url::get(), Scope::new());
    let (geometry, named, seed) =
        (lab.geometry(), url.parameter::<ExpertId>("expert"), url.parameter::<u64>("seed"));
    let first = geometry.expert_at(0);
    let id = Memo::new(move |_| {
        named.get().or_else(|| lab.groups.read().first()?.experts.first().copied()).unwrap_or(first)
    });
    url.imply("expert", move || Some(id.get().to_string()));
    let profile = remote::<Profile>(move || {
        scope.path(
            &format!("experts/{}", id.get()),
            &scope.filter.read(),
            &[("seed", &seed.get().unwrap_or(0).to_string())],
        )
    });
    let numbers = |numbers: Vec<u16>| Vec::from_iter(numbers.into_iter().map(plain_option));
    let show = move |id: String| url.push(&[("expert", &id)]);
    let content = move |profile: std::sync::Arc<Profile>| match profile.passages {
        0 => view! { <NothingCaptured scope /> }.into_any(),
        _ => described(&profile, seed),
    };
    let is_hashed = move || lab.geometry().hashed_layers.contains(&id.get().layer);
    view! {
        <div class="toolbar">
            <h1 class="expert-name">{move || id.get().to_string()}</h1>
            <Select
                label="Layer"
                options=numbers(geometry.routed_layers.clone())
                value=Signal::derive(move || id.get().layer.to_string())
                on_change=move |layer: String| show(format!("L{layer}e{}", id.get().expert))
            />
            <Select
                label="Expert"
                options=numbers((0..geometry.experts as u16).collect())
                value=Signal::derive(move || id.get().expert.to_string())
                on_change=move |expert: String| show(format!("L{}e{expert}", id.get().layer))
            />
            <CorpusPicker scope />
            <nav class="links end">
                <a
                    hidden=move || lab.first_passage().is_none()
                    href=move || Page::Explorer.address(url, &[("group", &id.get().to_string()), ("off", "")])
                >
                    "See it on a passage"
                </a>
                <a href=move || {
                    Page::Atlas.address(url, &[("expert", &id.get().to_string())])
                }>"Find it on the atlas"</a>
            </nav>
        </div>
        {move || origin_note(scope.origin())}
        <p class="muted remark" hidden=move || !is_hashed()>
            "◆ This layer routes by token id: the context cannot change its choice."
        </p>
        <Show when=move || scope.corpus.read().is_some() fallback=move || view! { <NothingCaptured scope /> }>
            {when_ready(profile, content)}
        </Show>
    }
}

fn described(profile: &Profile, seed: Memo<Option<u64>>) -> AnyView {
    let (url, all, id) = (Url::get(), profile.by_class.into_iter().sum::<Activity>(), profile.expert);
    let under_stats =
        |rest: AnyView| view! { <div class="stack">{stats(profile, all)} {rest}</div> }.into_any();
    let imported = profile.imported.as_ref();
    if imported.is_some_and(|origin| origin.missing_layers.contains(&id.layer)) {
        return notice(
            "This layer was not captured",
            "The import says nothing of how often this expert fires.",
        );
    }
    let has_totals_only = imported.is_some_and(|origin| !origin.has_tokens());
    if has_totals_only || profile.sampled.is_empty() && all.firings > 0 {
        let member = Member { id, cell: 0, hue: 2, is_on: true };
        let corpora =
            rates_in_corpora(Signal::stored("Rate in each corpus".into()), Signal::stored(vec![member]));
        return under_stats(
            view! {
                <div class="columns">{corpora} {label_charts(profile, all)}</div>
                <p class="muted" hidden=has_totals_only>"This site has contexts for the experts of its groups and findings, without a filter."</p>
            }.into_any(),
        );
    }
    if profile.sampled.is_empty() {
        return under_stats(notice("It never fires here", "Try another corpus."));
    }
    let top = profile.strongest.first().map(|context| context.strength);
    let draw_again = move |_| url.replace(&[("seed", &seed.get().unwrap_or(0).wrapping_add(1).to_string())]);
    let strongest = top.map(|_| {
        view! {
            <section class="card" id="strongest">
                <h2>"Strongest contexts"</h2>
                {contexts(&profile.strongest, Some(&id.to_string()), top)}
                <p class="caption">
                    "The number and the tint are its REAP. One firing from a passage at most; click a line to open it."
                </p>
            </section>
        }
    });
    view! {
        <div class="expert">
            {stats(profile, all)}
            <div class="stack">
                {strongest}
                <section class="card" id="sampled">
                    <header>
                        <h2>"Random contexts"</h2>
                        <button class="quiet" hidden=crate::site::is_site() on:click=draw_again>
                            "Draw again"
                        </button>
                    </header>
                    {contexts(&profile.sampled, Some(&id.to_string()), top)}
                    <p class="caption">
                        "Drawn evenly from all its firings"
                        {top.map(|_| ", on the same scale")}
                        ". These are what it usually does."
                    </p>
                </section>
                {label_charts(profile, all)}
            </div>
            <div class="stack">{top_tokens(profile)} {similar(profile)}</div>
        </div>
    }
    .into_any()
}
