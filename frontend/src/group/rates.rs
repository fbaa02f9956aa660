//! A group's firings per million tokens in each corpus.

use super::Member;
use crate::api::{Remote, remote, with_query};
use crate::figure::{Anchor, Area, Axis, Cell, Chart, Figure, Grid, Label, Table, text_width};
use crate::page::Page;
use crate::theme::Palette;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{counted, rounded, shortened};
use routescope_shared::group_rates::{GroupRates, SetRates, per_million};
use routescope_shared::ids::ExpertId;
use routescope_shared::row;
use std::sync::Arc;

const ROW_HEIGHT: f64 = 30.0;
/// A canvas has a greatest height. The CSV file has every row.
const MOST_ROWS: usize = 200;

/// `by` is a label that splits the corpora.
pub fn fetch(members: Signal<Vec<Member>>, by: Signal<Option<String>>) -> ReadSignal<Remote<GroupRates>> {
    remote(move || {
        let ids = Vec::from_iter(members.read().iter().map(|member| member.id));
        let parameters = by.get().map(|label| ("by".into(), label)).into_iter().collect();
        (!ids.is_empty()).then(|| with_query(&format!("groups/{}/rates", ExpertId::join(&ids)), &parameters))
    })
}

/// The highest first.
pub fn ranked(rates: &GroupRates) -> Vec<SetRates> {
    let (mut sets, rate) = (rates.sets.clone(), |set: &SetRates| per_million(&set.members).unwrap_or(-1.0));
    sets.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    sets
}

pub fn rate_text(rate: Option<f64>) -> String {
    rate.map_or("not captured".into(), rounded)
}

/// Fetches the rates by itself.
pub fn rates_in_corpora(title: Signal<String>, members: Signal<Vec<Member>>) -> impl IntoView {
    crate::api::when_ready(fetch(members, Signal::stored(None)), move |rates| {
        chart(title, &rates, members.get())
    })
}

pub fn chart(title: Signal<String>, rates: &Arc<GroupRates>, members: Vec<Member>) -> AnyView {
    let (url, is_one) = (Url::get(), members.len() == 1);
    let (sets, members) = (StoredValue::new(ranked(rates)), StoredValue::new(members));
    let open = move |[_, row]: [usize; 2]| {
        url.follow(&Page::Atlas.address(url, &[("corpus", &sets.read_value()[row].corpus.to_string())]))
    };
    let grid = Grid::new(move || [1, sets.read_value().len().min(MOST_ROWS)], open);
    let tip = move || {
        let set = sets.read_value().get(grid.active.get()?[1])?.clone();
        let members = members.get_value().into_iter().zip(&set.members).take(12);
        let lines =
            members.map(|(member, own)| format!("\n{}: {}", member.id, rate_text(per_million(&[*own]))));
        Some(format!("{}, {}{}", set.name, counted(set.tokens, "token"), lines.collect::<String>()))
    };
    view! {
        <Chart
            name="group-rates"
            title
            draw=move |width, palette| draw(&sets.read_value(), &members.read_value(), width, palette)
            table=move || table(&sets.read_value(), &members.read_value())
            grid
            tip=Signal::derive(tip)
        >
            {(!is_one).then_some("A bar is the sum over the group, and a dot is one expert. ")}
            "A rate of zero is not drawn. Click a row for its corpus's atlas."
        </Chart>
    }
    .into_any()
}

/// Whether the sums differ too much for a linear axis.
fn is_spread(sets: &[SetRates]) -> bool {
    let sums = || sets.iter().filter_map(|set| per_million(&set.members)).filter(|&sum| sum > 0.0);
    sums().fold(0.0, f64::max) > 50.0 * sums().fold(f64::INFINITY, f64::min)
}

fn draw(sets: &[SetRates], members: &[Member], width: f64, palette: &Palette) -> Figure {
    let sets = &sets[..sets.len().min(MOST_ROWS)];
    let is_mixed = sets.iter().any(|set| set.imported.is_none());
    let name = |set: &SetRates| {
        let name = shortened(&set.name, (width / 26.0) as usize);
        if is_mixed && set.imported.is_some() { format!("{name} (imported)") } else { name }
    };
    let totals = Vec::from_iter(sets.iter().map(|set| per_million(&set.members)));
    let widest =
        |texts: &mut dyn Iterator<Item = String>| texts.map(|text| text_width(&text)).fold(0.0, f64::max);
    let (left, right) = (
        widest(&mut sets.iter().map(name)) + 14.0,
        widest(&mut totals.iter().map(|&total| rate_text(total))) + 22.0,
    );
    let plot = Area::new(left, 4.0, width - left - right, ROW_HEIGHT * sets.len() as f64);
    let mut figure = Figure::new(width, plot.bottom() + 42.0, plot);
    let alone = sets.iter().flat_map(|set| &set.members).filter_map(|own| per_million(&[*own]));
    let rates = totals.iter().flatten().copied().chain(alone);
    let (axis, title) = match is_spread(sets) {
        // With half of each, so that the least has a bar.
        true => (
            Axis::of_ratios(rates.flat_map(|rate| [rate, rate / 2.0])),
            "Firings per million tokens (log scale)",
        ),
        false => (Axis::of_counts(rates), "Firings per million tokens"),
    };
    let x_of = |rate: f64| plot.x + axis.share(rate) * plot.width;
    figure.grid_lines(palette, axis);
    figure.bottom_axis(palette, axis, title);
    for (index, (set, total)) in sets.iter().zip(totals).enumerate() {
        let y = plot.y + (index as f64 + 0.5) * ROW_HEIGHT;
        figure.write(palette.ink, Label::new([left - 10.0, y], Anchor::End, name(set)));
        figure.write(palette.ink, Label::new([width, y], Anchor::End, rate_text(total)).bold());
        let bar = total
            .filter(|&total| total > 0.0)
            .map(|total| Area::new(plot.x, y - 9.0, x_of(total) - plot.x, 18.0));
        if let [only] = members {
            figure.fill(palette.surface.towards(palette.hue(only.hue), 0.75), bar);
            continue;
        }
        figure.fill(palette.surface.towards(palette.muted, 0.22), bar);
        for (member, own) in members.iter().zip(&set.members) {
            let Some(rate) = per_million(&[*own]).filter(|&rate| rate > 0.0) else { continue };
            figure.discs(palette.surface, [[x_of(rate), y, 5.5]]);
            figure.discs(palette.hue(member.hue), [[x_of(rate), y, 4.5]]);
        }
    }
    figure
}

fn table(sets: &[SetRates], members: &[Member]) -> Table {
    let columns = ["corpus", "origin", "tokens", "sum_per_million"].map(String::from);
    let row = |set: &SetRates| {
        let origin = set.imported.as_ref().map_or("captured".into(), |origin| format!("imported {origin}"));
        let own = set.members.iter().map(|own| Cell::Number(per_million(&[*own])));
        let fixed = row![set.name.clone(), origin, set.tokens as usize, per_million(&set.members)];
        fixed.into_iter().chain(own).collect()
    };
    Table::new(
        columns.into_iter().chain(members.iter().map(|member| member.id.to_string())),
        sets.iter().map(row),
    )
}
