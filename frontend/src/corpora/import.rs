//! Adding text: sources, options, and a preview of every change before anything is stored.

use super::changes::records;
use crate::api;
use crate::lab::Lab;
use crate::passage::tags;
use crate::ui::files::{FileButton, name_of, read_files};
use crate::ui::{Icon, Select, Submission};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, CorpusId, Outcome};
use routescope_shared::corpus::Preview;
use routescope_shared::format::counted;
use routescope_shared::import::{Document, Format, ImportOptions};
use routescope_shared::job::Task;
use web_sys::{File, SubmitEvent};

/// What is to be imported. It outlives the dialog, so that a drop anywhere on the page can fill it.
#[derive(Clone, Copy, Default)]
pub struct Intake {
    documents: RwSignal<Vec<Document>>,
    pasted: RwSignal<String>,
    /// What went wrong with the last source, or what was left out of it.
    remark: RwSignal<Option<String>>,
}

impl Intake {
    pub fn take_files(self, files: Vec<File>) {
        spawn_local(async move { self.take(read_files(&files).await) });
    }

    /// As on the command line: no hidden files, and only the kinds that can be read.
    fn take_folder(self, mut files: Vec<File>) {
        files.retain(|file| !name_of(file).split('/').any(|part| part.starts_with('.')));
        files.sort_by_key(name_of);
        let is_known = |file: &File| {
            file.size() > 0.0
                && file.name().rsplit_once('.').is_some_and(|(_, ending)| ending.parse::<Format>().is_ok())
        };
        let (known, skipped): (Vec<File>, Vec<File>) = files.into_iter().partition(is_known);
        spawn_local(async move {
            self.take(read_files(&known).await);
            if let Some(first) = skipped.first() {
                self.remark.try_set(Some(format!(
                    "Skipped {} that are empty or of another kind, such as {}.",
                    counted(skipped.len() as u64, "file"),
                    name_of(first)
                )));
            }
        });
    }

    fn take(self, documents: Result<Vec<Document>, String>) {
        self.remark
            .try_set(documents.map(|documents| self.documents.try_update(|all| all.extend(documents))).err());
    }

    fn all(self) -> Vec<Document> {
        let pasted = Some(self.pasted.get()).filter(|text| !text.trim().is_empty());
        self.documents
            .get()
            .into_iter()
            .chain(pasted.map(|text| Document { name: "Pasted text".into(), bytes: text.into() }))
            .collect()
    }
}

/// `done` gets the corpus, unless a job will make it.
#[component]
pub fn ImportForm(intake: Intake, done: Callback<Option<CorpusId>>) -> impl IntoView {
    let (lab, submission, name) = (Lab::get(), Submission::new(), RwSignal::new(String::new()));
    let (options, preview) =
        (RwSignal::new(ImportOptions::default()), RwSignal::new(None::<Result<Preview, String>>));
    let latest = StoredValue::new(0u32);
    Effect::new(move || {
        latest.update_value(|latest| *latest += 1);
        let (turn, documents, options) = (latest.get_value(), intake.all(), options.get());
        preview.set(None);
        spawn_local(async move {
            gloo_timers::future::TimeoutFuture::new(200).await;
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
    let add = move |event: SubmitEvent| {
        event.prevent_default();
        let action =
            Action::Import { documents: intake.all(), options: options.get(), corpus: Some(name.get()) };
        let is_previewed = matches!(*preview.read(), Some(Ok(_)));
        submission.send(
            is_previewed.then_some(action).ok_or("Choose some text, and look at its preview first.".into()),
            move |outcome| {
                intake.documents.try_set(Vec::new());
                intake.pasted.try_set(String::new());
                done.try_run(if let Outcome::Corpus(id) = outcome { Some(id) } else { None });
            },
        );
    };
    let build = move |_| {
        let name = Some(name.get()).filter(|name| !name.trim().is_empty()).unwrap_or("study".into());
        submission.send(Ok(Action::Start(Task::BuildCorpus(name))), move |_| _ = done.try_run(None));
    };
    let shown = move || match preview.get()? {
        Err(reason) => Some(
            view! {
                <p class="refusal" role="alert">
                    {reason}
                </p>
            }
            .into_any(),
        ),
        Ok(Preview { records: imports, samples }) => {
            let sample = |(labels, text)| {
                view! {
                    <div class="sample">
                        {tags(&labels)}<div class="reader plain">
                            <p>{text}</p>
                        </div>
                    </div>
                }
            };
            Some(
                view! {
                    <div class="preview">
                        <h3>"Preview"</h3>
                        {records(&imports)}
                        <div class="samples">{samples.into_iter().map(sample).collect_view()}</div>
                    </div>
                }
                .into_any(),
            )
        }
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
            <datalist id="corpus-names">
                {move || {
                    lab.corpora
                        .get()
                        .into_iter()
                        .map(|corpus| view! { <option value=corpus.name /> })
                        .collect_view()
                }}
            </datalist>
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

#[component]
fn Sources(intake: Intake) -> impl IntoView {
    let (fetching, number) = (Submission::new(), RwSignal::new(String::new()));
    let fetch = move |event: SubmitEvent| {
        event.prevent_default();
        let action = number
            .get()
            .trim()
            .parse()
            .map(Action::FetchBook)
            .map_err(|_| "A book's number is such as 1342.".into());
        fetching.send(action, move |outcome| {
            if let Outcome::Document(book) = outcome {
                intake.take(Ok(vec![book]));
            }
        });
    };
    view! {
        <textarea
            rows="4"
            dir="auto"
            autofocus
            aria-label="Text to add"
            placeholder="Paste text here, or drop files anywhere on the page"
            bind:value=intake.pasted
        ></textarea>
        <div class="toolbar">
            <FileButton
                label="Choose files…"
                multiple=true
                on_files=move |files| intake.take_files(files)
            />
            <FileButton
                label="Choose a folder…"
                folder=true
                on_files=move |files| intake.take_folder(files)
            />
            <form class="lookup joined" on:submit=fetch>
                <input
                    name="book"
                    inputmode="numeric"
                    aria-label="A Project Gutenberg book's number"
                    placeholder="Gutenberg number"
                    bind:value=number
                />
                <button type="submit" disabled=fetching.is_pending>
                    "Fetch"
                </button>
            </form>
        </div>
        <p class="refusal" role="alert">
            {fetching.refusal}
            {intake.remark}
        </p>
        {document_chips(intake.documents)}
    }
}

/// A button for each document, which leaves it out.
pub fn document_chips(documents: RwSignal<Vec<Document>>) -> impl IntoView {
    let chip = move |(index, name): (usize, String)| {
        view! {
            <button
                type="button"
                class="chip"
                title="Leave this out"
                on:click=move |_| documents.update(|all| _ = all.remove(index))
            >
                <bdi>{name}</bdi>
                {Icon::Close.view()}
            </button>
        }
    };
    let names = move || Vec::from_iter(documents.read().iter().map(|document| document.name.clone()));
    view! { <div class="legend">{move || names().into_iter().enumerate().map(chip).collect_view()}</div> }
}

#[component]
fn Options(options: RwSignal<ImportOptions>) -> impl IntoView {
    let formats = [(String::new(), "From name and content".into())]
        .into_iter()
        .chain(Format::ALL.map(|format| (format.name().into(), format.label().into())));
    let typed = move |set: fn(&mut ImportOptions, &str)| {
        move |event| options.update(|options| set(options, event_target_value(&event).trim()))
    };
    let labels = |options: &mut ImportOptions, text: &str| {
        options.labels = text
            .split(',')
            .filter_map(|label| label.split_once('='))
            .map(|(key, value)| (key.trim().into(), value.trim().into()))
            .collect();
    };
    view! {
        <div class="options">
            <Select
                label="Format"
                options=Vec::from_iter(formats)
                value=Signal::derive(move || {
                    options.read().format.map(|format| format.to_string()).unwrap_or_default()
                })
                on_change=move |name: String| options.update(|options| options.format = name.parse().ok())
            />
            <label class="field">
                <span>"Cut at"</span>
                <input
                    name="characters"
                    type="number"
                    min="1"
                    placeholder="1,200 characters"
                    on:input=typed(|options, text| options.passage_characters = text.parse().ok())
                />
            </label>
            <label class="field">
                <span>"Text column"</span>
                <input
                    name="column"
                    placeholder="text"
                    on:input=typed(|options, text| {
                        options.text_column = (!text.is_empty()).then(|| text.into());
                    })
                />
            </label>
            <label class="field">
                <span>"Labels"</span>
                <input name="labels" placeholder="layout=verse, set=mine" on:input=typed(labels) />
            </label>
            <label>
                <input
                    name="drop"
                    type="checkbox"
                    on:change=move |event| {
                        options.update(|options| options.drop_verse_numbers = event_target_checked(&event))
                    }
                />
                "Drop verse numbers"
            </label>
        </div>
    }
}
