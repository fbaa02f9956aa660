//! A report's plots, tables and excerpts.

use crate::expert::contexts;
use crate::figure::{Cell, Chart, Grid, Table};
use crate::lab::Lab;
use leptos::prelude::*;
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Body, Excerpts, Plot, ReportId, Section};

pub fn section(id: ReportId, Section { name, title, caption, body }: &Section) -> AnyView {
    let (name, title, caption) = (name.clone(), title.clone(), caption.clone());
    let (exports, content) = match body {
        Body::Plot(plot) => return chart(id, name, title, caption, plot.clone()).into_any(),
        Body::Table(own) => (Some(table_links(id, &name)), table(own, &title).into_any()),
        Body::Contexts(groups) => (None, excerpts(groups).into_any()),
    };
    view! {
        <section class="card report-part" id=name>
            <header>
                <h2>{title}</h2>
                {exports}
            </header>
            {content}
            <p class="caption">{caption}</p>
        </section>
    }
    .into_any()
}

pub fn file_link(
    id: ReportId,
    file: &str,
    label: &'static str,
    class: &'static str,
) -> impl IntoView + use<> {
    let saved = format!("{id}-{file}");
    view! {
        <a class=class href=Lab::get().file_address(&format!("reports/{id}/{file}")) download=saved>
            {label}
        </a>
    }
}

pub fn table_links(id: ReportId, name: &str) -> impl IntoView + use<> {
    let link = |extension, label| file_link(id, &format!("{name}.{extension}"), label, "button quiet");
    view! { <div class="exports">{link("csv", "CSV")}{link("parquet", "Parquet")}</div> }
}

fn chart(id: ReportId, name: String, title: String, caption: String, plot: Plot) -> impl IntoView {
    let size = if plot.places.is_empty() { [1, plot.rows.len()] } else { [plot.columns(), 1] };
    let (plot, grid, file) =
        (StoredValue::new(plot), Grid::new(move || size, |_| {}), format!("{name}.parquet"));
    let tip = move || {
        let (plot, [column, row]) = (plot.read_value(), grid.active.get()?);
        let (row, item) = match plot.places.is_empty() {
            true => (plot.rows.get(row)?, String::new()),
            false => (
                &plot.rows[plot.places.iter().position(|&place| usize::from(place) == column)?],
                format!("{} ", plot.item),
            ),
        };
        let known = plot.series.iter().zip(&row.estimates).filter(|own| *own.1 != Default::default());
        let lines = known.map(|(name, &own)| match plot.series.len() {
            1 => format!("\n{}", plot.unit.estimate(own)),
            _ => format!("\n{name}: {}", plot.unit.estimate(own)),
        });
        Some(format!("{item}{}{}", row.label, lines.collect::<String>()))
    };
    view! {
        <Chart
            name
            title
            draw=move |width, palette| plot.read_value().draw(width, palette)
            table=move || plot.read_value().table()
            grid
            tip=Signal::derive(tip)
            exports=move || file_link(id, &file, "Parquet", "button quiet")
        >
            {caption}
        </Chart>
    }
}

fn table(table: &Table, title: &str) -> impl IntoView + use<> {
    let heading =
        |(column, name): (usize, &String)| view! { <th class:text=table.is_text(column)>{name.clone()}</th> };
    let row = |cells: &Vec<_>| {
        let cell = |(column, cell): (usize, &Cell)| {
            view! { <td class:text=table.is_text(column)>{cell.to_string()}</td> }
        };
        view! { <tr>{cells.iter().enumerate().map(cell).collect_view()}</tr> }
    };
    view! {
        <div class="scrolls" tabindex="0" role="group" aria-label=title.to_string()>
            <table class="list figures">
                <thead>
                    <tr>{table.columns.iter().enumerate().map(heading).collect_view()}</tr>
                </thead>
                <tbody>{table.rows.iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
}

fn excerpts(groups: &[Excerpts]) -> impl IntoView + use<> {
    let top = groups
        .iter()
        .flat_map(|group| &group.contexts)
        .map(|own| own.strength)
        .fold(f32::MIN_POSITIVE, f32::max);
    let group = |Excerpts { heading, remark, experts, contexts: own }: &Excerpts| {
        view! {
            <h3>
                <span class="token">{heading.clone()}</span>
                " "
                <span class="caption">{remark.clone()}</span>
            </h3>
            {contexts(own, Some(&ExpertId::join(experts)), Some(top))}
        }
    };
    groups.iter().map(group).collect_view()
}
