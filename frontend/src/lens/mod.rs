//! The lens: what the model would predict if it stopped at each layer.

mod grid;

use crate::api::{remote, when_ready};
use crate::figure::{Chart, Grid, RowChart, Rows};
use crate::jobs::Awaited;
use crate::lab::Lab;
use crate::passage::{Captured, Focus, Opened, PassageGate, PassagePicker, PasteButton, TokenText};
use crate::ui::files::{FileButton, read_single};
use crate::ui::{Choice, Icon, Notice, Submission, remounted};
use crate::url::Url;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::Action;
use routescope_shared::format::{grouped, percent};
use routescope_shared::job::Task;
use routescope_shared::lens::{LensWindow, NUDGE, NUDGED_TOKENS, NUDGES, Readout, WINDOW_TOKENS};
use std::sync::Arc;

#[component]
pub fn Lens() -> impl IntoView {
    let (opened, named) = (Opened::main(), Url::get().parameter::<Readout>("lens"));
    let kind =
        Memo::new(move |_| named.get().filter(|&kind| kind == Readout::Jacobian).unwrap_or(Readout::Logit));
    let options = &[("logit", "Logit lens"), ("jacobian", "Jacobian lens")];
    view! {
        <div class="toolbar">
            <PassagePicker opened />
            <PasteButton key=opened.key />
            <div class="end">
                <Choice key="lens" options value=Signal::derive(move || kind.get().name().to_string()) />
            </div>
        </div>
        <PassageGate opened children=move |captured| match captured.is_imported() {
                true => crate::imported::lacking("A lens needs the model's hidden states"),
                false => read(captured, kind).into_any(),
            }
        />
    }
}

fn read(captured: Arc<Captured>, kind: Memo<Readout>) -> impl IntoView {
    let (lab, focus, held) =
        (Lab::get(), Focus::new("token", captured.tokens()), StoredValue::new(captured.clone()));
    let columns = RwSignal::new(1);
    let first = Memo::new(move |_| focus.selected.get().unwrap_or(0) / columns.get() * columns.get());
    let text =
        TokenText::following(captured, focus, move || Some(first.get()..=first.get() + columns.get() - 1));
    let lens = move || {
        let kind = kind.get();
        if kind == Readout::Jacobian && lab.fitted_lens.read().is_none() {
            return view! {
                <Notice title="This model has no Jacobian lens yet">
                    <FittedFile />
                </Notice>
            }
            .into_any();
        }
        let (key, variant) =
            (held.read_value().header().key.clone(), held.read_value().passage.variant.clone());
        let window = remote::<Option<LensWindow>>(move || {
            Some(format!("captures/{key}/lens/{}/{}?of={variant}", kind.name(), first.get() / WINDOW_TOKENS))
        });
        let shown = Memo::new(move |_| window.read().ready().filter(|window| window.is_some()));
        let is_there = Memo::new(move |_| shown.read().is_some());
        let content = move || match is_there.get() {
            true => chart(Shown { captured: held, window: shown, first, columns, focus }, kind).into_any(),
            false => when_ready(window, move |_| {
                awaited(held, kind, "This lens has not read the passage yet").into_any()
            })
            .into_any(),
        };
        remounted(content).into_any()
    };
    view! {
        <div class="lens">
            <section class="card passage brief hue-0">{text.whole()}</section>
            {remounted(lens)}
            {sensitivity(held)}
        </div>
    }
}

fn awaited(captured: StoredValue<Arc<Captured>>, kind: Readout, title: &'static str) -> impl IntoView {
    let task = Task::Read(captured.read_value().passage.variant.clone(), kind);
    view! {
        <Notice title>
            <Awaited task action="Run it now" />
        </Notice>
    }
}

/// The page of tokens that the grid shows.
#[derive(Clone, Copy)]
struct Shown {
    captured: StoredValue<Arc<Captured>>,
    window: Memo<Option<Arc<Option<LensWindow>>>>,
    first: Memo<usize>,
    columns: RwSignal<usize>,
    focus: Focus,
}

fn chart(Shown { captured, window, first, columns, focus }: Shown, kind: Readout) -> impl IntoView {
    let (lab, tokens) = (Lab::get(), captured.read_value().tokens());
    let window = move || window.get().unwrap_or_default();
    let rows = move || window().as_ref().as_ref().map_or(1, |window| window.layers.len());
    let token_of = move |column: usize| Some(first.get() + column).filter(|&token| token < tokens);
    let grid = Grid::new(
        move || [columns.get(), rows()],
        move |[column, _]| _ = token_of(column).map(|token| focus.select(Some(token))),
    )
    .telling(move |cell| focus.hover(cell.and_then(|[column, _]| token_of(column))))
    .resting_at(move || Some([focus.selected.get()? - first.get(), rows() - 1]));
    let tip = move || {
        let ([column, row], window) = (grid.active.get()?, window());
        let window = window.as_ref().as_ref()?;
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
    view! {
        <Chart
            name="lens"
            title=Signal::derive(title)
            draw=move |width, palette| {
                let shown = first.get()..first.get() + columns.get();
                window()
                    .as_ref()
                    .as_ref()
                    .map(|window| grid::draw(window, &captured.read_value(), shown, width, palette))
                    .unwrap_or_default()
            }
            table=move || {
                window()
                    .as_ref()
                    .as_ref()
                    .map(|window| grid::table(window, &captured.read_value()))
                    .unwrap_or_default()
            }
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

#[component]
fn FittedFile() -> impl IntoView {
    let submission = Submission::new();
    let add = move |files: Vec<web_sys::File>| {
        spawn_local(async move {
            if let Some(document) = read_single(&files).await {
                submission.send(document.map(Action::AddLens), drop);
            }
        });
    };
    view! {
        <p>
            "A Jacobian lens is a file fitted to this model: a torch.save dictionary whose J maps each layer to a square matrix."
        </p>
        <div data-edits>
            <FileButton label="Choose a fitted file…" on_files=add />
        </div>
        <p class="refusal" role="alert">
            {submission.refusal}
        </p>
    }
}

fn sensitivity(captured: StoredValue<Arc<Captured>>) -> impl IntoView {
    let (key, variant) =
        (captured.read_value().header().key.clone(), captured.read_value().passage.variant.clone());
    when_ready(
        remote::<Option<Vec<f32>>>(move || Some(format!("captures/{key}/sensitivity?of={variant}"))),
        move |means| {
            let Some(means) = means.as_ref() else {
                return awaited(captured, Readout::Sensitivity, "Sensitivity is not measured yet").into_any();
            };
            let rows = Rows {
                item: "Layer".into(),
                measure: "KL divergence (nats)".into(),
                series: vec![("Sensitivity".into(), 7)],
                rows: means
                    .iter()
                    .enumerate()
                    .map(|(layer, &mean)| (layer.to_string(), vec![Some(mean.into())]))
                    .collect(),
                row_height: grid::row_height(means.len()),
                ..Rows::default()
            };
            let caption = format!(
                "How far the output moves when every token but the first is nudged at this layer's output, in a random direction, by {:.0}% \
             of its norm. The mean of {NUDGES} nudges over the first {NUDGED_TOKENS} tokens at most.",
                100.0 * NUDGE
            );
            view! {
                <RowChart name="sensitivity" title="Sensitivity" rows>
                    {caption}
                </RowChart>
            }
            .into_any()
        },
    )
}
