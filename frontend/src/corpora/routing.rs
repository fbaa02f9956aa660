//! Importing routing that another program recorded, and what an import rejected.

use super::uploads::Uploads;
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::Page;
use crate::ui::files::FileButton;
use crate::ui::{Submission, TextField};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::corpus::MOST_REJECTED;
use routescope_shared::imported::{Arrivals, Receipt, Rejected, RoutingOptions, STUDY_MODEL, Shape};
use web_sys::SubmitEvent;

/// The dialog's state. It belongs to the shell, since an import of another model makes the page anew.
#[derive(Clone, Copy, Default)]
pub struct RoutingIntake {
    pub is_open: RwSignal<bool>,
    pub(super) uploads: Uploads,
}

#[component]
pub fn RoutingForm(intake: RoutingIntake) -> impl IntoView {
    let (url, submission, receipt) = (Url::get(), Submission::new(), RwSignal::new(None::<Receipt>));
    let [model, corpus, layers, experts, top_k] = [(); 5].map(|()| RwSignal::new(String::new()));
    let starts_late = RwSignal::new(false);
    let typed = |text: RwSignal<String>| Some(text.get().trim().to_string()).filter(|text| !text.is_empty());
    let action = move || {
        let shape = || {
            let [layers, experts, top_k] =
                [layers, experts, top_k].map(|text| typed(text)?.parse::<u16>().ok());
            Some(Shape {
                layers: layers?,
                dense_layers: 0,
                experts: experts?.into(),
                top_k: top_k?.into(),
                route_scale: 1.0,
            })
        };
        let options = RoutingOptions {
            model: typed(model),
            shape: shape(),
            corpus: typed(corpus),
            starts_late: starts_late.get(),
        };
        if options.shape.is_none() && [layers, experts, top_k].into_iter().any(|text| typed(text).is_some()) {
            return Err("A shape is three whole numbers: layers, experts and how many are chosen.".into());
        }
        match intake.uploads.documents.get() {
            documents if documents.is_empty() => Err("Choose a file first.".into()),
            documents => Ok(Action::ImportRouting { documents, options }),
        }
    };
    let lab = Lab::get();
    let send = move |event: SubmitEvent| {
        event.prevent_default();
        submission.send(action(), move |outcome| {
            let Outcome::Receipt(own) = outcome else { return };
            if let Some(first) = own.corpora.first() {
                intake.uploads.documents.set(Vec::new());
                lab.show_model(&first.origin.model);
                url.follow(&format!("?page=corpora&corpus={}", first.id));
            }
            receipt.try_set(Some(own));
        });
    };
    let is_stored = move || receipt.read().as_ref().is_some_and(|own| !own.corpora.is_empty());
    view! {
        <form on:submit=send hidden=is_stored>
            <p class="muted">
                "Saved responses of vLLM or SGLang with their routed experts, or the routing study's records and \
                 totals, as JSON or JSON Lines. No weights are needed, and importing twice adds nothing."
            </p>
            <div class="toolbar">
                <FileButton label="Choose files…" multiple=true on_files=move |files| intake.uploads.add_files(files) />
                <span class="muted">"or drop them here"</span>
            </div>
            {intake.uploads.chips()}
            <p class="refusal" role="alert">
                {intake.uploads.remark}
            </p>
            <div class="setting">
                <TextField label="Model" name="model" text=model hint="A hub id or a folder" />
                <small>
                    "Only its config.json and tokenizer.json are read. Left empty, the study's files are of "
                    {STUDY_MODEL}"."
                </small>
            </div>
            <div class="setting">
                <TextField label="Corpus" name="corpus" text=corpus hint="By default each file's name" />
            </div>
            <details>
                <summary>"More settings"</summary>
                <div class="shape">
                    <TextField label="Layers" name="layers" text=layers />
                    <TextField label="Experts" name="experts" text=experts />
                    <TextField label="Chosen" name="top-k" text=top_k />
                </div>
                <p class="caption">"These three take the place of a config.json. The model is then any name."</p>
                <label>
                    <input type="checkbox" name="late-start" bind:checked=starts_late />
                    "SGLang's rows may begin after the first token"
                </label>
            </details>
            {submission.footer("Import")}
        </form>
        {move || receipt.get().map(|receipt| outcome(receipt, intake))}
    }
}

fn outcome(receipt: Receipt, intake: RoutingIntake) -> impl IntoView {
    let mut origins = Vec::from_iter(receipt.corpora.iter().map(|corpus| corpus.origin.clone()));
    origins.dedup();
    let corpus = |corpus: &Arrivals| {
        view! {
            <li>
                <b>{corpus.name.clone()}</b>
                {format!(": {corpus}")}
            </li>
        }
    };
    let onwards = (!receipt.corpora.is_empty()).then(|| {
        view! {
            <footer on:click=move |_| intake.is_open.set(false)>
                <a href=Page::Group.link(&[])>"See a group's rates"</a>
                <a class="button primary" href=Page::Atlas.link(&[])>
                    "Open the atlas"
                </a>
            </footer>
        }
    });
    view! {
        <div class="receipt" role="status">
            <ul>{receipt.corpora.iter().map(corpus).collect_view()}</ul>
            {origins.into_iter().map(|origin| origin_note(Some(origin))).collect_view()}
            {rejections(receipt.rejection_count(), &receipt.rejected)}
            {receipt.notes.iter().map(|note| view! { <p class="caption">{note.clone()}</p> }).collect_view()}
            {onwards}
        </div>
    }
}

/// `count` is as `rejection_count` gives it.
pub fn rejections(count: Option<String>, rejected: &[Rejected]) -> impl IntoView + use<> {
    let line = |own: &Rejected| {
        view! {
            <li>
                <b>{own.name()}</b>
                <span class="muted">{format!(": {}.", own.reason)}</span>
            </li>
        }
    };
    let cut = (rejected.len() >= MOST_REJECTED).then(|| format!("; the first {MOST_REJECTED} are listed"));
    count.map(|count| {
        view! {
            <details class="rejections" open>
                <summary>{count}{cut}</summary>
                <ul>{rejected.iter().take(MOST_REJECTED).map(line).collect_view()}</ul>
            </details>
        }
    })
}
