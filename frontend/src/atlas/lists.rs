//! The atlas's tables of experts.

use super::measure::Measured;
use crate::group::{Chosen, Member, rate_text};
use crate::page::expert_link;
use leptos::prelude::*;
use routescope_shared::geometry::Geometry;
use routescope_shared::group_rates::per_million;

/// With a tick for each, which puts it in the group.
pub fn expert_table(
    cells: &[usize],
    measured: &Measured,
    geometry: &Geometry,
    chosen: Chosen,
) -> impl IntoView + use<> {
    let sets = 0..if measured.is_contrast() { 2 } else { 0 };
    let row = |&cell: &usize| {
        let id = geometry.expert_at(cell);
        let is_member = move || chosen.members.read().iter().any(|member| member.id == id);
        view! {
            <tr>
                <td>
                    <input
                        type="checkbox"
                        aria-label=format!("{id} is in the group")
                        prop:checked=is_member
                        on:change=move |_| chosen.add_or_remove(id)
                    />
                    {expert_link(id)}
                </td>
                {sets
                    .clone()
                    .map(|set| view! { <td class="muted">{measured.cell_text(Some(set), cell)}</td> })
                    .collect_view()}
                <td>{measured.cell_text(None, cell)}</td>
            </tr>
        }
    };
    let last = if measured.is_contrast() { "Difference" } else { measured.measure.label() };
    view! {
        <table class="list">
            <thead>
                <tr>
                    <th>"Expert"</th>
                    {sets.clone().map(|set| view! { <th>{measured.sets[set].0.clone()}</th> }).collect_view()}
                    <th>{last}</th>
                </tr>
            </thead>
            <tbody>{cells.iter().map(row).collect_view()}</tbody>
        </table>
    }
}

/// The group's firings per million tokens in each set.
pub fn group_sum(members: &[Member], measured: &Measured) -> impl IntoView + use<> {
    let of_set = |(set, (name, _)): (usize, &(String, _))| {
        let rate =
            per_million(&Vec::from_iter(members.iter().map(|member| measured.activity(set, member.cell))));
        view! {
            <span>
                <b>{rate_text(rate)}</b>
                {format!(" in {name}")}
            </span>
        }
    };
    (!members.is_empty()).then(|| {
        view! {
            <p id="group-sum">
                <small>"Firings per million tokens, summed"</small>
                {measured.sets.iter().enumerate().map(of_set).collect_view()}
            </p>
        }
    })
}
