//! One expert's page.

mod contexts;

pub use contexts::contexts;

use crate::api::{remote, when_ready};
use crate::figure::{RowChart, Rows};
use crate::lab::Lab;
use crate::page::{Page, opens_expert};
use crate::scope::{CorpusPicker, NothingCaptured, Scope};
use crate::ui::{Notice, Select, stat};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{counted, grouped, percent, significant};
use routescope_shared::ids::ExpertId;
use routescope_shared::profile::Profile;
use routescope_shared::sums::Activity;
use routescope_shared::text::{TokenClass, visible};

/// A label with more values than this gets a chart of its own.
const FEW_VALUES: usize = 8;

#[component]
pub fn Expert() -> impl IntoView {
    let (lab, url, scope) = (Lab::get(), Url::get(), Scope::new());
    let (geometry, named, seed) =
        (lab.geometry(), url.parameter::<ExpertId>("expert"), url.parameter::<u64>("seed"));
    let first = geometry.expert_at(0);
    let id = Memo::new(move |_| {
        named.get().or_else(|| lab.groups.read().first()?.experts.first().copied()).unwrap_or(first)
    });
    let profile = remote::<Profile>(move || {
        scope.path(
            &format!("experts/{}", id.get()),
            &scope.filter.read(),
            &[("seed", &seed.get().unwrap_or(0).to_string())],
        )
    });
    let numbers = |numbers: Vec<u16>| {
        Vec::from_iter(numbers.into_iter().map(|number| (number.to_string(), number.to_string())))
    };
    let show = move |id: String| url.push(&[("expert", &id)]);
    let content = move |profile: std::sync::Arc<Profile>| match profile.passages {
        0 => view! { <NothingCaptured scope /> }.into_any(),
        _ => described(&profile, seed).into_any(),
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
                <a href=move || {
                    Page::Explorer.address(url, &[("group", &id.get().to_string()), ("off", "")])
                }>"See it on a passage"</a>
                <a href=move || {
                    Page::Atlas.address(url, &[("expert", &id.get().to_string())])
                }>"Find it on the atlas"</a>
            </nav>
        </div>
        <p class="muted remark" hidden=move || !is_hashed()>
            "◆ This layer routes by token id: the context cannot change its choice."
        </p>
        <Show when=move || scope.corpus.read().is_some() fallback=move || view! { <NothingCaptured scope /> }>
            {when_ready(profile, content)}
        </Show>
    }
}

fn described(profile: &Profile, seed: Memo<Option<u64>>) -> impl IntoView + use<> {
    let (url, all) = (Url::get(), profile.by_class.into_iter().sum::<Activity>());
    let number = |value: Option<f64>| value.map_or("undefined".into(), |value| significant(value, 3));
    let share = |name, class: TokenClass| {
        let part = profile.by_class[class as usize];
        let of = |part: u32, whole: u32| {
            if whole > 0 { percent(f64::from(part) / f64::from(whole)) } else { "–".into() }
        };
        stat(
            name,
            of(part.firings, all.firings),
            format!("of its firings; {} of all tokens", of(part.tokens, all.tokens)),
        )
    };
    let stats = view! {
        <section class="card stats">
            {stat(
                "Firing rate",
                all.firing_rate().map_or("–".into(), percent),
                format!("{} of {}", grouped(all.firings.into()), counted(all.tokens.into(), "token")),
            )} {stat("Mean REAP", number(all.mean_reap()), "gate × norm, where it fires".into())}
            {stat("Contribution", number(all.contribution()), "REAP per token".into())}
            {share("On digits", TokenClass::Digit)} {share("On newlines", TokenClass::Newline)}
        </section>
    };
    let Some(top) = profile.strongest.first().map(|context| context.strength) else {
        return view! {
            <div class="stack">
                {stats}<Notice title="It never fires here">
                    <p>"Try another corpus."</p>
                </Notice>
            </div>
        }
        .into_any();
    };
    let token_row = |(spelling, activity): &(String, Activity)| {
        view! {
            <tr>
                <td>
                    <bdi class="token">{visible(spelling)}</bdi>
                </td>
                <td>
                    {format!("{} of {}", grouped(activity.firings.into()), grouped(activity.tokens.into()))}
                </td>
                <td>{activity.firing_rate().map(percent)}</td>
                <td>{number(activity.mean_reap())}</td>
            </tr>
        }
    };
    let draw_again = move |_| url.replace(&[("seed", &seed.get().unwrap_or(0).wrapping_add(1).to_string())]);
    view! {
        <div class="expert">
            {stats} <div class="stack">
                <section class="card" id="strongest">
                    <h2>"Strongest contexts"</h2>
                    {contexts(&profile.strongest, Some(&profile.expert.to_string()), top)}
                    <p class="caption">
                        "The number and the tint are its REAP. One firing from a passage at most; click a line to open it."
                    </p>
                </section>
                <section class="card" id="sampled">
                    <header>
                        <h2>"Random contexts"</h2>
                        <button class="quiet" on:click=draw_again>
                            "Draw again"
                        </button>
                    </header>
                    {contexts(&profile.sampled, Some(&profile.expert.to_string()), top)}
                    <p class="caption">
                        "Drawn evenly from all its firings, on the same scale. These are what it usually does."
                    </p>
                </section>
                {label_charts(profile, all)}
            </div> <div class="stack">
                <section class="card" id="top-tokens">
                    <h2>"Top tokens"</h2>
                    <table class="list">
                        <thead>
                            <tr>
                                <th>"Token"</th>
                                <th>"Fires on"</th>
                                <th>"Rate"</th>
                                <th>"Mean REAP"</th>
                            </tr>
                        </thead>
                        <tbody>{profile.top_tokens.iter().map(token_row).collect_view()}</tbody>
                    </table>
                    <p class="caption">"Ranked by the firings beyond what its overall rate would give."</p>
                </section>
                {similar(profile)}
            </div>
        </div>
    }
    .into_any()
}

fn label_charts(profile: &Profile, all: Activity) -> impl IntoView + use<> {
    let rows_of = |item: &str, rows: Vec<(String, Activity)>| Rows {
        item: item.into(),
        measure: "Firings per token (%)".into(),
        is_share: true,
        series: vec![(profile.expert.to_string(), 2)],
        rows: rows.into_iter().map(|(name, activity)| (name, vec![activity.firing_rate()])).collect(),
        reference: all.firing_rate().map(|rate| ("overall".into(), rate)),
        row_height: 20.0,
    };
    let (few, many): (Vec<_>, Vec<_>) = profile
        .by_label
        .iter()
        .filter(|label| label.1.len() > 1)
        .partition(|label| label.1.len() <= FEW_VALUES);
    let together = few.iter().flat_map(|(key, values)| {
        values.iter().map(move |(value, activity)| (format!("{key}: {value}"), *activity))
    });
    let mut charts = vec![("every short label".to_string(), rows_of("Label", together.collect()))];
    charts.retain(|chart| !chart.1.rows.is_empty());
    for (key, values) in many {
        let mut values = values.clone();
        values.sort_by(|a, b| b.1.firing_rate().unwrap_or(0.0).total_cmp(&a.1.firing_rate().unwrap_or(0.0)));
        charts.push((key.clone(), rows_of(key, values)));
    }
    let (url, options) =
        (Url::get(), Vec::from_iter(charts.iter().map(|chart| (chart.0.clone(), chart.0.clone()))));
    let named = url.parameter::<String>("label");
    let first = charts.first().cloned()?;
    let shown = Memo::new(move |_| {
        charts.iter().find(|chart| named.read().as_ref() == Some(&chart.0)).unwrap_or(&first).clone()
    });
    Some(view! {
        <RowChart name="labels" title="Rates by label" rows=Signal::derive(move || shown.get().1)>
            <Select
                label="Show"
                options
                value=Signal::derive(move || shown.get().0)
                on_change=move |key: String| url.replace(&[("label", &key)])
            />
        </RowChart>
    })
}

fn similar(profile: &Profile) -> impl IntoView + use<> {
    let rows = Rows {
        item: "Expert".into(),
        measure: "Correlation (φ)".into(),
        series: vec![(format!("With {}", profile.expert), 7)],
        rows: profile.similar.iter().map(|(id, phi)| (id.to_string(), vec![Some(f64::from(*phi))])).collect(),
        row_height: 22.0,
        ..Rows::default()
    };
    let caption = format!(
        "They fire on the same tokens, in a sample of {}. Click one for its page.",
        grouped(profile.similar_tokens)
    );
    let on_pick = opens_expert(&rows);
    view! {
        <RowChart name="similar" title="The experts most like it" rows on_pick>
            {caption}
        </RowChart>
    }
}
