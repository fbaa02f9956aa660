//! One expert's page.

mod contexts;

pub use contexts::contexts;

use crate::api::{remote, when_ready};
use crate::figure::{RowChart, Rows};
use crate::group::{Member, rate_text, rates_in_corpora};
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::{Page, opens_expert};
use crate::scope::{CorpusPicker, NothingCaptured, Scope};
use crate::ui::{Select, notice, plain_option, stat};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{counted, fine_percent, grouped, percent, significant};
use routescope_shared::group_rates::per_million;
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::Origin;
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
            {stats(profile, all)} <div class="stack">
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
            </div> <div class="stack">{top_tokens(profile)} {similar(profile)}</div>
        </div>
    }
    .into_any()
}

fn number(value: Option<f64>) -> String {
    value.map_or("undefined".into(), |value| significant(value, 3))
}

fn stats(profile: &Profile, all: Activity) -> impl IntoView + use<> {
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
    let firings = format!("{} of {}", grouped(all.firings.into()), counted(all.tokens.into(), "token"));
    let mut stats = vec![stat("Firing rate", all.firing_rate().map_or("–".into(), fine_percent), firings)];
    let imported = profile.imported.as_ref();
    if imported.is_some() {
        stats.push(stat("Per million tokens", rate_text(per_million(&[all])), "firings".into()));
    }
    if imported.is_none_or(Origin::has_reap) {
        let part = (all.bare_tokens > 0).then(|| {
            format!(", in the {} that have it", counted((all.tokens - all.bare_tokens).into(), "token"))
        });
        stats.push(stat("Mean REAP", number(all.mean_reap()), "gate × norm, where it fires".into()));
        stats.push(stat(
            "Contribution",
            number(all.contribution()),
            format!("REAP per token{}", part.unwrap_or_default()),
        ));
    }
    if imported.is_none_or(Origin::has_text) {
        stats.extend([share("On digits", TokenClass::Digit), share("On newlines", TokenClass::Newline)]);
    }
    view! { <section class="card stats" id="rates" role="group" aria-label="Its rates">{stats}</section> }
}

fn top_tokens(profile: &Profile) -> impl IntoView + use<> {
    let has_reap = profile.imported.is_none();
    let row = |(spelling, activity): &(String, Activity)| {
        view! {
            <tr>
                <td>
                    <bdi class="token">{visible(spelling)}</bdi>
                </td>
                <td>
                    {format!("{} of {}", grouped(activity.firings.into()), grouped(activity.tokens.into()))}
                </td>
                <td>{activity.firing_rate().map(percent)}</td>
                {has_reap.then(|| view! { <td>{number(activity.mean_reap())}</td> })}
            </tr>
        }
    };
    (!profile.top_tokens.is_empty()).then(|| {
        view! {
            <section class="card" id="top-tokens">
                <h2>"Top tokens"</h2>
                <table class="list">
                    <thead>
                        <tr>
                            <th>"Token"</th>
                            <th>"Fires on"</th>
                            <th>"Rate"</th>
                            {has_reap.then(|| view! { <th>"Mean REAP"</th> })}
                        </tr>
                    </thead>
                    <tbody>{profile.top_tokens.iter().map(row).collect_view()}</tbody>
                </table>
                <p class="caption">"Ranked by the firings beyond what its overall rate would give."</p>
            </section>
        }
    })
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
    let (url, options) = (Url::get(), Vec::from_iter(charts.iter().map(|chart| plain_option(&chart.0))));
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
