//! An expert's numbers: its rates, its top tokens, its rate under each label and the experts most like it.

use crate::figure::{RowChart, Rows};
use crate::group::rate_text;
use crate::page::opens_expert;
use crate::ui::{Select, plain_option, stat};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{counted, fine_percent, grouped, percent, significant};
use routescope_shared::group_rates::per_million;
use routescope_shared::imported::Origin;
use routescope_shared::profile::Profile;
use routescope_shared::sums::Activity;
use routescope_shared::text::{TokenClass, visible};

/// A label with more values than this gets a chart of its own.
const FEW_VALUES: usize = 8;

fn number(value: Option<f64>) -> String {
    value.map_or("undefined".into(), |value| significant(value, 3))
}

pub fn stats(profile: &Profile, all: Activity) -> impl IntoView + use<> {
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

pub fn top_tokens(profile: &Profile) -> impl IntoView + use<> {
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
    let tokens: u64 = profile.by_class.iter().map(|class| u64::from(class.tokens)).sum();
    let sample = (profile.ranked_tokens < tokens)
        .then(|| format!(" Counted on an even sample of {} tokens.", grouped(profile.ranked_tokens)));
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
                <p class="caption">"Ranked by the firings beyond what its overall rate would give."{sample}</p>
            </section>
        }
    })
}

pub fn label_charts(profile: &Profile, all: Activity) -> impl IntoView + use<> {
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

pub fn similar(profile: &Profile) -> impl IntoView + use<> {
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
