//! A lens's grid on the page: pointed at, and turned a page of tokens at a time.

use super::{FittedFile, grid};
use crate::figure::{Chart, Figure, Grid, Palette, Table};
use crate::lab::Lab;
use crate::passage::{Captured, Focus};
use crate::ui::Icon;
use leptos::prelude::*;
use routescope_shared::format::{grouped, percent};
use routescope_shared::lens::{LensWindow, Readout};
use std::sync::Arc;

/// The page of tokens that the grid shows.
#[derive(Clone, Copy)]
pub struct Shown {
    pub captured: StoredValue<Arc<Captured>>,
    /// The stored window that has the page.
    pub window: Memo<Arc<Option<LensWindow>>>,
    /// The page's first token.
    pub first: Memo<usize>,
    /// As many as the chart's width takes.
    pub columns: RwSignal<usize>,
    pub focus: Focus,
}

pub fn chart(Shown { captured, window, first, columns, focus }: Shown, kind: Readout) -> impl IntoView {
    let (lab, tokens) = (Lab::get(), captured.read_value().tokens());
    let rows = move || (*window.get()).as_ref().map_or(1, |window| window.layers.len());
    let token_of = move |column: usize| Some(first.get() + column).filter(|&token| token < tokens);
    let grid = Grid::new(
        move || [columns.get(), rows()],
        move |[column, _]| _ = token_of(column).map(|token| focus.select(Some(token))),
    )
    .telling(move |cell| focus.hover(cell.and_then(|[column, _]| token_of(column))))
    .resting_at(move || Some([focus.selected.get()? - first.get(), rows() - 1]));
    let tip = move || {
        first.track();
        let (window, [column, row]) = (window.get(), grid.active.get()?);
        let window = (*window).as_ref()?;
        let prediction = window.column(token_of(column)?)?.get(row)?;
        let guesses = prediction
            .top_ids
            .iter()
            .zip(prediction.top_probabilities)
            .map(|(&id, p)| format!("\n{:>6}  {}", percent(p.into()), grid::spelling(window, id)));
        let truth = (prediction.rank > 0).then(|| {
            format!("\nTrue token: rank {}, {:.2} nats", grouped(prediction.rank.into()), prediction.nll)
        });
        Some(format!("Layer {}{}", window.layers[row], guesses.chain(truth).collect::<String>()))
    };
    let turn = move |label: &'static str, icon: Icon, pages: isize| {
        let target = move || {
            first.get().checked_add_signed(pages * columns.get() as isize).filter(|&token| token < tokens)
        };
        view! {
            <button
                class="quiet icon-only"
                aria-label=label
                title=label
                disabled=move || target().is_none()
                on:click=move |_| focus.select(target())
            >
                {icon.view()}
            </button>
        }
    };
    let title = move || {
        if kind == Readout::Logit {
            "Logit lens".into()
        } else {
            format!("Jacobian lens: {}", lab.fitted_lens.get().unwrap_or_default())
        }
    };
    let draw = move |width, palette: &Palette| match &*window.get() {
        Some(window) => grid::draw(
            window,
            &captured.read_value(),
            first.get()..first.get() + columns.get(),
            width,
            palette,
        ),
        None => Figure::default(),
    };
    let table = move || match &*window.get() {
        Some(window) => grid::table(window, &captured.read_value()),
        None => Table::default(),
    };
    view! {
        <Chart
            name="lens"
            title=Signal::derive(title)
            draw
            table
            on_width=move |width| columns.set(grid::columns_for(width))
            grid
            tip=Signal::derive(tip)
            exports=move || (turn("Earlier tokens", Icon::Previous, -1), turn("Later tokens", Icon::Next, 1))
        >
            "Each cell is the layer's likeliest next token, and the rank of the true one. The last row is the model's own output. "
            {match kind {
                Readout::Logit => {
                    "Early layers do not yet use the output's directions, so their rows say little about what they hold."
                        .into_any()
                }
                _ => view! { <FittedFile /> }.into_any(),
            }}
        </Chart>
    }
}
