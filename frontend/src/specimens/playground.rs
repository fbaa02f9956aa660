//! One or two neurons, a dose for each and a prompt: the steered and unsteered replies stream side by side.

use super::Shown;
use crate::lab::Lab;
use crate::ui::{Submission, TextField, refusal};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::format::sentence;
use routescope_shared::job::{JobState, Task};
use routescope_shared::specimens::{IDENTITY_PROMPT, Push, Site, Specimen, Work};
use routescope_shared::view::specimen_name;

/// The slider reaches this many times the catalog's dose. The field beside it takes any.
const REACH: f32 = 3.0;

/// One neuron's layer, index and dose, as they are typed.
#[derive(Clone, Copy)]
struct Fields([RwSignal<String>; 3]);

impl Fields {
    fn new(push: Push) -> Self {
        let (Site::Neuron(index) | Site::Random(index)) = push.site;
        Self([push.layer.to_string(), index.to_string(), push.dose().to_string()].map(RwSignal::new))
    }

    fn name(self) -> String {
        let [layer, index, dose] = self.0.map(|own| own.get().trim().to_string());
        format!("L{layer}N{index}{}{dose}", if dose.starts_with(['+', '-', '−']) { "" } else { "+" })
    }
}

pub fn page(shown: Shown, name: Option<String>) -> impl IntoView {
    let (lab, url, catalog) = (Lab::get(), Url::get(), shown.catalog.get());
    let start: Option<Specimen> = name.and_then(|name| specimen_name(&name).parse().ok());
    let middle = |index| {
        Push::new(catalog.model.geometry.layers as u16 / 2, Site::Neuron(index), catalog.settings.dose)
    };
    let [first, second] = [0, 1].map(|index| {
        Fields::new(start.and_then(|own| own.pushes().nth(index)).unwrap_or(middle(index as u32)))
    });
    let (is_pair, prompt) = (
        RwSignal::new(start.is_some_and(|own| own.pushes().count() == 2)),
        RwSignal::new(IDENTITY_PROMPT.to_string()),
    );
    let specimen = move || {
        let names = [first.name()].into_iter().chain(is_pair.get().then(|| second.name()));
        Vec::from_iter(names).join(",").parse::<Specimen>().map_err(|error| sentence(&error.to_string()))
    };

    let (asked, submission) = (RwSignal::new(None::<Task>), Submission::new());
    // It stays on the page after the queue has forgotten it.
    let job = Memo::new(move |before: Option<&Option<_>>| {
        lab.jobs
            .read()
            .iter()
            .rfind(|job| Some(&job.task) == asked.read().as_ref())
            .cloned()
            .or(before.cloned().flatten())
    });
    let ask = move || {
        let task = specimen().map(|own| shown.task(Work::Play(own, prompt.get())));
        if let Some(old) = job.get().filter(|old| old.state.is_open() && task.as_ref() != Ok(&old.task)) {
            // It may end by itself meanwhile, which is as good.
            leptos::task::spawn_local(async move { _ = lab.post(&Action::Cancel(old.id)).await });
        }
        submission.send(task.clone().map(Action::Start), move |_| _ = asked.try_set(task.ok()));
    };
    let save = move |_| {
        let (own, task) = (specimen(), |own| Action::Start(shown.task(Work::Examine(own))));
        submission.send(own.clone().map(task), move |_| _ = own.map(|own| url.follow(&shown.page_of(own))));
    };
    let neuron = move |Fields([layer, index, dose]): Fields| {
        let reach = REACH * shown.catalog.read_untracked().settings.dose;
        view! {
            <div class="toolbar neuron">
                <TextField label="Layer" name="layer" text=layer />
                <TextField label="Neuron" name="neuron" text=index />
                <TextField label="Dose" name="dose" text=dose />
                <input
                    class="grow"
                    type="range"
                    aria-label="Dose"
                    min=format!("{:.2}", -reach)
                    max=format!("{reach:.2}")
                    step="0.01"
                    bind:value=dose
                    on:change=move |_| ask()
                />
            </div>
        }
    };
    let output = move |index: usize| move || job.get().and_then(|own| own.output.get(index).cloned());
    let is_running = move || job.read().as_ref().is_some_and(|own| own.state.is_open());
    let title = move || match job.get().map(|own| own.task) {
        Some(Task::Specimens(_, Work::Play(specimen, _))) => specimen.to_string(),
        _ => "Steered".into(),
    };
    let trouble = move || {
        submission
            .refusal
            .get()
            .or(job.get().filter(|own| own.state == JobState::Failed).map(|own| own.message))
    };
    let waiting = move || {
        job.get()
            .filter(|own| own.state.is_open() && own.output.is_empty())
            .map(|own| format!("{}…", own.progress.phase.label()))
    };
    view! {
        <div class="document wide stack" id="playground">
            <header class="lead">
                <h1>"Push a neuron, and ask"</h1>
                <p class="muted">
                    {format!(
                        "This model has layers 0 to {} and neurons 0 to {}. The catalog scans at a dose of {}.",
                        catalog.model.geometry.layers - 1,
                        catalog.model.neurons - 1,
                        catalog.settings.dose,
                    )}
                </p>
            </header>
            <p class="muted" hidden=move || !lab.is_viewer.get()>{lab.cannot_run}</p>
            <form data-edits
                class="card"
                on:submit=move |event| {
                    event.prevent_default();
                    ask()
                }
            >
                {neuron(first)}
                <Show when=move || is_pair.get()>{neuron(second)}</Show>
                <label>
                    <input type="checkbox" name="pair" bind:checked=is_pair />
                    "A second neuron"
                </label>
                <div class="toolbar">
                    <input class="grow" name="prompt" aria-label="Prompt" bind:value=prompt />
                    <button class="primary" type="submit">
                        "Ask"
                    </button>
                    <button type="button" on:click=save>
                        "Save the specimen"
                    </button>
                </div>
                {move || trouble().map(refusal)}
            </form>
            <div class="columns streams" class:running=is_running aria-busy=move || is_running().to_string()>
                <section class="card" id="steered">
                    <h2>{title}</h2>
                    <bdi class="reply">{output(0)}</bdi>
                    <span class="muted">{waiting}</span>
                </section>
                <section class="card" id="unsteered">
                    <h2>"Unsteered"</h2>
                    <bdi class="reply">{output(1)}</bdi>
                </section>
            </div>
        </div>
    }
}
