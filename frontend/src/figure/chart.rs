//! The one component that shows a figure: it handles width, pixel ratio, theme, input and export.

use super::{Figure, Grid, Table, canvas, export};
use crate::theme::{Palette, Theme};
use crate::ui::size_of;
use leptos::html;
use leptos::prelude::*;
use std::sync::Arc;
use web_sys::{KeyboardEvent, MouseEvent};

/// How much larger than their layout the charts within are shown, so that they stay sharp.
#[derive(Clone, Copy)]
pub struct Magnified(pub Signal<f64>);

#[component]
pub fn Chart(
    /// Of the saved files, and the chart's id.
    #[prop(into)]
    name: String,
    #[prop(into)] title: Signal<String>,
    /// From the width in CSS pixels.
    draw: impl Fn(f64, &Palette) -> Figure + Send + Sync + 'static,
    table: impl Fn() -> Table + Send + Sync + 'static,
    /// Moving its outline paints nothing again.
    #[prop(optional)]
    grid: Option<Grid>,
    /// Shown beside the outlined cell while the chart is hovered or has the focus.
    #[prop(optional, into)]
    tip: Signal<Option<String>>,
    /// Hears the width in CSS pixels.
    #[prop(optional, into)]
    on_width: Option<Callback<f64>>,
    /// Buttons before those that save it.
    #[prop(optional, into)]
    exports: ViewFn,
    /// Between the title and the plot.
    #[prop(optional, into)]
    controls: ViewFn,
    /// The caption.
    children: Children,
) -> impl IntoView {
    let (frame, surface) = (NodeRef::<html::Div>::new(), NodeRef::<html::Canvas>::new());
    let name = StoredValue::new(name);
    let save = move |extension, bytes: &[u8]| {
        _ = export::save_bytes(&format!("{}.{extension}", name.read_value()), bytes)
    };
    let magnified = use_context::<Magnified>();
    let (palette, size) = (Theme::get().palette, size_of(frame, magnified.is_some()));
    let width = Memo::new(move |_| size.get()[0]);
    let figure = Memo::new_with_compare(
        move |_| {
            Arc::new(if width.get() > 0.0 { draw(width.get(), &palette.read()) } else { Figure::default() })
        },
        |_, _| true,
    );
    Effect::new(move || {
        if let Some(surface) = surface.get() {
            let scale = window().device_pixel_ratio() * magnified.map_or(1.0, |own| own.0.get().max(1.0));
            let background = palette.read().surface;
            _ = canvas::paint(&surface, &figure.get(), background, scale);
        }
    });

    Effect::new(move || _ = on_width.filter(|_| width.get() > 0.0).map(|callback| callback.run(width.get())));

    let cell_at = move |event: &MouseEvent| {
        let plot = figure.read_untracked().plot;
        let (x, y) = (f64::from(event.offset_x()), f64::from(event.offset_y()));
        grid?.cell_at([(x - plot.x) / plot.width, (y - plot.y) / plot.height])
    };
    // A chart that a pick has just removed still hears that it lost the focus.
    let hover = move |cell| _ = grid.and_then(|grid| grid.on_hover.try_run(cell));
    let on_key = move |event: KeyboardEvent| {
        if grid.is_some_and(|grid| grid.press(&event.key())) {
            event.prevent_default();
        }
    };
    let outlined = Memo::new(move |_| Some(figure.read().plot.cell(grid?.size.get(), grid?.active.get()?)));
    let cursor_style = move || {
        let at = outlined.get()?;
        Some(format!("translate:{}px {}px;width:{}px;height:{}px", at.x, at.y, at.width, at.height))
    };
    // Its own width is unknown here, so it slides from left-aligned to right-aligned.
    let tip_style = move || {
        let (width, at) = (width.get(), outlined.get()?);
        let x = at.middle()[0];
        Some(format!("translate:calc({x}px - {:.0}%) calc({}px - 100% - 8px)", 100.0 * x / width, at.y))
    };
    view! {
        <figure class="chart card" id=name.get_value()>
            <header>
                <h2>{title}</h2>
                <div class="exports" role="group" aria-label="Save this chart">
                    {exports.run()}
                    <button
                        class="quiet"
                        on:click=move |_| save("svg", figure.get().svg(palette.read().surface).as_bytes())
                    >
                        "SVG"
                    </button>
                    <button
                        class="quiet"
                        on:click=move |_| {
                            _ = export::save_png(&name.read_value(), &figure.get(), palette.read().surface);
                        }
                    >
                        "PNG"
                    </button>
                    <button class="quiet" on:click=move |_| save("csv", &table().csv())>
                        "CSV"
                    </button>
                </div>
            </header>
            {controls.run()}
            <div node_ref=frame></div>
            <div class="plot" style:height=move || format!("{}px", figure.read().height)>
                <canvas
                    node_ref=surface
                    role=if grid.is_some() { "application" } else { "img" }
                    tabindex=grid.map(|_| "0")
                    aria-label=title
                    on:mousemove=move |event| hover(cell_at(&event))
                    on:mouseleave=move |_| hover(None)
                    on:blur=move |_| hover(None)
                    on:click=move |event| {
                        _ = grid.zip(cell_at(&event)).map(|(grid, cell)| grid.on_pick.run(cell));
                    }
                    on:keydown=on_key
                />
                <div class="cursor" hidden=move || outlined.read().is_none() style=cursor_style></div>
                <div class="tip" role="status" style=tip_style>
                    {tip}
                </div>
            </div>
            <figcaption>{children()}</figcaption>
        </figure>
    }
}
