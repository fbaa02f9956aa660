//! The frame of a form that starts long work: what it would cost, its job, and the way to its report.

use super::back_link;
use crate::jobs::job_rows;
use crate::lab::Lab;
use crate::page::Page;
use crate::ui::{Submission, refusal};
use crate::url::Url;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::format::sentence;
use routescope_shared::job::{JobId, JobState, Task};
use routescope_shared::report::ReportSummary;

#[component]
pub fn Launch(
    title: &'static str,
    question: &'static str,
    task: Memo<Result<Task, String>>,
    children: Children,
) -> impl IntoView {
    let (price, started) = (price(task), Started::new());
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        if let (Ok(task), Some(Ok(_))) = (task.get(), price.get()) {
            started.start(task);
        }
    };
    let quote = move || match price.get() {
        None => view! { <p class="muted">"Working out the cost…"</p> }.into_any(),
        Some(Ok(cost)) => view! { <p>{cost}</p> }.into_any(),
        Some(Err(reason)) => view! { <p class="refusal">{reason}</p> }.into_any(),
    };
    view! {
        <div class="document stack">
            <header class="lead">
                <p class="muted">{back_link()}" · "{title}</p>
                <h1>{question}</h1>
            </header>
            <form class="card settings" on:submit=submit>
                {children()}
                <footer>
                    <div id="cost" role="status">
                        {quote}
                    </div>
                    <button
                        class="primary"
                        type="submit"
                        disabled=move || !matches!(price.get(), Some(Ok(_))) || started.is_open()
                    >
                        "Run"
                    </button>
                </footer>
                {started.view()}
            </form>
        </div>
    }
}

/// The cost as a sentence, or why the task cannot run. `None` while the server is asked.
fn price(task: Memo<Result<Task, String>>) -> RwSignal<Option<Result<String, String>>> {
    let (lab, price) = (Lab::get(), RwSignal::new(None));
    let idle_revision = Memo::new(move |_| {
        lab.jobs.read().iter().all(|job| !job.state.is_open()).then(|| lab.revision.get())
    });
    Effect::new(move |before: Option<Result<Task, String>>| {
        let (_, asked) = ((idle_revision.get(), lab.model.get(), lab.groups.get()), task.get());
        if before.as_ref() != Some(&asked) {
            price.set(None);
        }
        let own = asked.clone();
        spawn_local(async move {
            let answer = match &own {
                Ok(task) => match lab.post(&Action::Price(task.clone())).await {
                    Ok(Outcome::Cost(cost)) => Ok(cost.to_string()),
                    other => Err(other.err().map_or_default(|failure| failure.to_string())),
                },
                Err(reason) => Err(sentence(reason)),
            };
            if task.try_get_untracked() == Some(own) {
                price.set(Some(answer));
            }
        });
        asked
    });
    price
}

/// A task that this page started. When its job is done, the page goes to what it made.
#[derive(Clone, Copy)]
pub struct Started {
    task: RwSignal<Option<Task>>,
    job: Memo<Option<(JobId, JobState)>>,
    submission: Submission,
}

impl Started {
    pub fn new() -> Self {
        let (lab, url, task) = (Lab::get(), Url::get(), RwSignal::new(None));
        let job = Memo::new(move |_| {
            lab.jobs
                .read()
                .iter()
                .rfind(|job| Some(&job.task) == task.read().as_ref())
                .map(|job| (job.id, job.state))
        });
        Effect::new(move || {
            let Some((_, JobState::Done)) = job.get() else { return };
            spawn_local(async move {
                let reports: Vec<ReportSummary> = lab.fetch("reports").await.unwrap_or_default();
                let Some(done) = task.try_update(Option::take).flatten() else { return };
                let is_it = |own: &&ReportSummary| {
                    Some(&own.model) == lab.model_name.read_untracked().as_ref()
                        && done == Task::Experiment(own.experiment.clone().into())
                };
                let id = reports.iter().find(is_it).map_or_default(|own| own.id.to_string());
                url.follow(&untrack(|| Page::Experiments.address(url, &[("report", &id)])));
            });
        });
        Self { task, job, submission: Submission::new() }
    }

    pub fn start(self, task: Task) {
        self.submission.send(Ok(Action::Start(task.clone())), move |_| _ = self.task.try_set(Some(task)));
    }

    pub fn is_open(self) -> bool {
        self.submission.is_pending.get() || self.job.get().is_some_and(|(_, state)| state.is_open())
    }

    pub fn view(self) -> impl IntoView {
        let ids = Memo::new(move |_| Vec::from_iter(self.job.get().map(|(id, _)| id)));
        view! {
            {move || self.submission.refusal.get().map(refusal)}
            {job_rows(ids.into())}
        }
    }
}
