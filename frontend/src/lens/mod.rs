//! The lens: what the model would predict if it stopped at each layer.

mod chart;
mod grid;
mod sensitivity;

use crate::api::{remote, when_ready};
use crate::imported::lacking;
use crate::jobs::Awaited;
use crate::lab::Lab;
use crate::passage::{Captured, Focus, Opened, PassageGate, PassagePicker, PasteButton, TokenText};
use crate::ui::files::{FileButton, read_single};
use crate::ui::{Choice, Notice, Submission, remounted};
use crate::url::Url;
use chart::{Shown, chart};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::Action;
use routescope_shared::job::Task;
use routescope_shared::lens::{LensWindow, Readout, WINDOW_TOKENS};
use sensitivity::sensitivity;
use std::sync::Arc;

#[component]
pub fn Lens() -> impl IntoView {
    let (opened, named) = (Opened::main(), Url::get().parameter::<Readout>("lens"));
    let kind =
        Memo::new(move |_| named.get().filter(|&kind| kind == Readout::Jacobian).unwrap_or(Readout::Logit));
    let options = &[("logit", "Logit lens"), ("jacobian", "Jacobian lens")];
    let children = move |captured: Arc<Captured>| match captured.is_imported() {
        true => lacking("A lens needs the model's hidden states"),
        false => readouts(captured, kind).into_any(),
    };
    view! {
        <div class="toolbar">
            <PassagePicker opened />
            <PasteButton key=opened.key />
            <div class="end">
                <Choice key="lens" options value=Signal::derive(move || kind.get().name().to_string()) />
            </div>
        </div>
        <PassageGate opened children />
    }
}

fn readouts(captured: Arc<Captured>, kind: Memo<Readout>) -> impl IntoView {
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
        let shown = Memo::new(move |_| window.read().ready().unwrap_or_default());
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
