//! Adding text, with a preview of every change before anything is stored.

use super::changes::records;
use super::options::Options;
use super::sources::{Sources, TextIntake};
use crate::api;
use crate::lab::Lab;
use crate::passage::tags;
use crate::ui::{Submission, refusal};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, CorpusId, Outcome};
use routescope_shared::corpus::Preview;
use routescope_shared::import::ImportOptions;
use routescope_shared::job::Task;
use web_sys::SubmitEvent;

/// Of typing, before the preview follows.
const PAUSE_MILLISECONDS: u32 = 200;

/// `done` gets the corpus, unless a job will make it.
#[component]
pub fn ImportForm(intake: TextIntake, done: Callback<Option<CorpusId>>) -> impl IntoView {
    let (lab, submission, name) = (Lab::get(), Submission::new(), RwSignal::new(String::new()));
    let options = RwSignal::new(ImportOptions::default());
    let preview = preview(intake, options);
    let add = move |event: SubmitEvent| {
        event.prevent_default();
        let action = Action::Import {
            documents: intake.documents(),
            options: options.get(),
            corpus: Some(name.get()),
        };
        let is_previewed = matches!(*preview.read(), Some(Ok(_)));
        submission.send(
            is_previewed.then_some(action).ok_or("Choose some text, and look at its preview first.".into()),
            move |outcome| {
                intake.clear();
                done.try_run(if let Outcome::Corpus(id) = outcome { Some(id) } else { None });
            },
        );
    };
    let build = move |_| {
        let name = Some(name.get()).filter(|name| !name.trim().is_empty()).unwrap_or("study".into());
        submission.send(Ok(Action::Start(Task::BuildCorpus(name))), move |_| _ = done.try_run(None));
    };
    let shown = move || {
        Some(match preview.get()? {
            Ok(preview) => preview_view(preview).into_any(),
            Err(reason) => refusal(reason).into_any(),
        })
    };
    let known_names = move || {
        lab.corpora.get().into_iter().map(|corpus| view! { <option value=corpus.name /> }).collect_view()
    };
    view! {
        <Sources intake />
        <Options options />
        {shown}
        <form on:submit=add>
            <label class="field">
                <span>"Add to the corpus"</span>
                <input
                    name="name"
                    list="corpus-names"
                    required
                    placeholder="A new name, or one in use"
                    bind:value=name
                />
            </label>
            <datalist id="corpus-names">{known_names}</datalist>
            {submission.footer("Add the passages")}
        </form>
        <p class="caption">
            "Or "<button class="link" on:click=build>
                "build the study corpus"
            </button>
            ": about 700 passages, sampled from public-domain books that are downloaded from a Project Gutenberg mirror. Its changes are listed afterwards."
        </p>
    }
}

/// What the import would do, or why it would be refused. `None` without text, and while the server is asked.
fn preview(
    intake: TextIntake,
    options: RwSignal<ImportOptions>,
) -> RwSignal<Option<Result<Preview, String>>> {
    let preview = RwSignal::new(None);
    let latest = StoredValue::new(0u32);
    Effect::new(move || {
        latest.update_value(|latest| *latest += 1);
        let (turn, documents, options) = (latest.get_value(), intake.documents(), options.get());
        preview.set(None);
        spawn_local(async move {
            TimeoutFuture::new(PAUSE_MILLISECONDS).await;
            if documents.is_empty() || latest.try_get_value() != Some(turn) {
                return;
            }
            let outcome = api::post("", &Action::Import { documents, options, corpus: None }).await;
            match outcome.map_err(|failure| failure.to_string()) {
                _ if latest.try_get_value() != Some(turn) => {}
                Ok(Outcome::Preview(shown)) => preview.set(Some(Ok(shown))),
                other => preview.set(other.err().map(Err)),
            }
        });
    });
    preview
}

fn preview_view(preview: Preview) -> impl IntoView {
    let sample = |(labels, text)| {
        view! {
            <div class="sample">
                {tags(&labels)}
                <div class="reader plain">
                    <p>{text}</p>
                </div>
            </div>
        }
    };
    view! {
        <div class="preview">
            <h3>"Preview"</h3>
            {records(&preview.records)}
            <div class="samples">{preview.samples.into_iter().map(sample).collect_view()}</div>
        </div>
    }
}
