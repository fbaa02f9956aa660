//! The catalog itself: the funnel of tiers, the plots, and the list that can be searched.

use super::Shown;
use super::controls::controls;
use super::parts::{MEASURES, measure_cells, name, quirks, status};
use super::scatter::{Plane, Scatter};
use crate::api::{remote, when_ready, with_query};
use crate::jobs::unfinished;
use crate::ui::{Select, Toggle, options_of, plain_option};
use crate::url::{Url, flag_value};
use leptos::prelude::*;
use routescope_shared::format::{counted, grouped};
use routescope_shared::job::Task;
use routescope_shared::specimens::{Entry, Funnel, LISTED, Listing, Point, Query, Sort, Stage, Work};

pub fn page(shown: Shown) -> impl IntoView {
    let url = Url::get();
    let listing = remote::<Listing>(move || {
        let mut parameters = url.parameters();
        parameters.retain(|key, _| Query::KEYS.contains(&key.as_str()));
        Some(with_query(&format!("catalogs/{}/specimens", shown.id), &parameters))
    });
    let map = remote::<Vec<Point>>(move || Some(format!("catalogs/{}/map", shown.id)));
    let plotted = Memo::new(move |_| listing.read().ready().map_or_default(|own| own.points.clone()));
    let mapped = Memo::new(move |_| map.read().ready().map_or_default(|own| own.to_vec()));
    let is_long = |task: &Task| {
        matches!(
            task,
            Task::StartCatalog | Task::Specimens(_, Work::Sweep(_) | Work::Test(_) | Work::Pick(_))
        )
    };
    view! {
        <div class="stack">
            <section class="card" id="funnel" role="group" aria-label="The tiers">
                <div class="funnel">{move || funnel(shown, &shown.funnel.get())}</div>
                {controls(shown)}
                {unfinished(is_long)}
            </section>
            <div class="columns">
                <Scatter shown plane=Plane::Triage points=plotted.into()>
                    "The specimens that the list below keeps, or an even sample of them. Those in the band \
                     wait for the short test."
                </Scatter>
                <Scatter shown plane=Plane::Map points=mapped.into()>
                    "Up to 1,500 specimens, each drawn towards its nearest by word quirks. Only nearness \
                     means anything."
                </Scatter>
            </div>
            <section class="card" id="specimens" role="group" aria-label="Specimens">
                {filters(shown)}
                {when_ready(listing, move |listing| table(shown, &listing).into_any())}
            </section>
        </div>
    }
}

fn funnel(shown: Shown, funnel: &Funnel) -> impl IntoView + use<> {
    let waiting = |tier: usize| format!("{} waiting", grouped(funnel.waiting[tier]));
    let steps = [
        ("Quick scan", funnel.scanned, format!("and {}", counted(funnel.controls, "random control")), "any"),
        ("In the band", funnel.in_band, shown.catalog.read().settings.band.to_string(), "band"),
        ("Short test", funnel.tested[0], waiting(0), "tested"),
        ("Longer test", funnel.tested[1], waiting(1), "tested"),
        (
            "Full test",
            funnel.tested[2],
            format!("{}, {}", waiting(2), counted(funnel.picks, "hand pick")),
            "full",
        ),
    ];
    // Logarithmic, or every bar but the first would vanish.
    let length = |count: u64| (count as f64).ln_1p() / (funnel.scanned.max(1) as f64).ln_1p();
    steps.map(|(title, count, remark, stage)| {
        view! {
            <a class="stat" href=shown.address(&[("stage", stage)])>
                <span>{title}</span>
                <b>{grouped(count)}</b>
                <div class="meter">
                    <i style:scale=format!("{} 1", length(count))></i>
                </div>
                <span class="caption">{remark}</span>
            </a>
        }
    })
}

fn filters(shown: Shown) -> impl IntoView {
    let url = Url::get();
    let select = move |label, key: &'static str, options: Vec<(String, String)>| {
        view! {
            <Select
                label
                options
                value=url.text(key)
                on_change=move |own: String| url.push(&[(key, &own), ("skip", "")])
            />
        }
    };
    let layers = (0..shown.catalog.read().model.geometry.layers).map(plain_option);
    let (search, is_reversed) = (url.text("q"), url.flag("reversed"));
    view! {
        <div class="toolbar">
            <input
                class="grow"
                type="search"
                aria-label="Search"
                placeholder="An id, a word quirk, or words in a reply"
                prop:value=search
                on:input=move |event| url.replace(&[("q", &event_target_value(&event)), ("skip", "")])
            />
            {select("Show", "stage", options_of(&Stage::ALL.map(|own| (own.1, own.2))))}
            {select("Layer", "in", options_of(&[("", "All")]).into_iter().chain(layers).collect())}
            {select(
                "Sign",
                "sign",
                options_of(&[("", "Both"), ("boosted", "Boosted"), ("suppressed", "Suppressed")]),
            )}
            {select("Sort", "sort", options_of(&Sort::ALL.map(|own| (own.1, own.2))))}
            <Toggle
                label="Reverse"
                on=is_reversed
                on_change=move |on| url.push(&[("reversed", flag_value(on)), ("skip", "")])
            />
        </div>
    }
}

fn table(shown: Shown, Listing { total, entries, .. }: &Listing) -> impl IntoView + use<> {
    let url = Url::get();
    let skip = Query::from_parameters(&url.parameters()).skip;
    let row = |(entry, excerpt): &(Entry, Option<String>)| {
        let score = entry.score.map(|(_, own)| format!("{} of {}", own.good, own.prompts));
        view! {
            <tr>
                <td>{name(shown, entry)}</td>
                <td class="wide">
                    {quirks(&entry.boosted[..6])}
                    {excerpt.clone().map(|own| view! { <p class="caption">{own}</p> })}
                </td>
                <td class="text">{status(entry.status)}</td>
                <td class="measure">{score}</td>
                {measure_cells(entry.measures)}
            </tr>
        }
    };
    let turn = move |label: &'static str, to: Option<usize>| {
        view! {
            <button
                disabled=to.is_none()
                on:click=move |_| url.push(&[("skip", &to.unwrap_or(0).to_string())])
            >
                {label}
            </button>
        }
    };
    let count = match entries.len() {
        0 => "No specimen matches.".into(),
        listed => format!(
            "{} to {} of {}",
            grouped(skip as u64 + 1),
            grouped((skip + listed) as u64),
            counted(*total, "specimen")
        ),
    };
    view! {
        <table class="list" hidden=entries.is_empty()>
            <thead>
                <tr>
                    <th>"Specimen"</th>
                    <th class="wide">"Word quirks"</th>
                    <th class="text">"Status"</th>
                    <th class="measure" title="Coherent, and different from the control's">
                        "Good replies"
                    </th>
                    {MEASURES.map(|own| view! { <th class="measure">{own}</th> })}
                </tr>
            </thead>
            <tbody>{entries.iter().map(row).collect_view()}</tbody>
        </table>
        <footer class="toolbar">
            <span class="muted grow" role="status">
                {count}
            </span>
            {turn("Previous", (skip > 0).then(|| skip.saturating_sub(LISTED)))}
            {turn("Next", Some(skip.saturating_add(LISTED)).filter(|&next| (next as u64) < *total))}
        </footer>
    }
}
