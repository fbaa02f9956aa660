//! The job queue: progress, cancel and resume.

use crate::lab::Lab;
use crate::ui::Dialog;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::format::{counted, duration, grouped};
use routescope_shared::job::{Job, JobId, JobState, Progress, Task};

/// A button that shows the running job, and opens the list of all of them.
#[component]
pub fn JobsMenu() -> impl IntoView {
    let (lab, open) = (Lab::get(), RwSignal::new(false));
    let summary = Memo::new(move |_| {
        let jobs = lab.jobs.read();
        let last_in = |state| jobs.iter().rfind(|job| job.state == state);
        match (last_in(JobState::Running).or(last_in(JobState::Queued)), jobs.last()) {
            (Some(job), _) => {
                let percent = share(job.progress).map(|share| format!("{:.0}%", share * 100.0));
                ("running", job.progress.phase.label(), percent)
            }
            (None, Some(job)) if job.state == JobState::Failed => ("failed", "A job failed", None),
            _ => ("idle", "Jobs", None),
        }
    });
    let ids = move || lab.jobs.read().iter().rev().map(|job| job.id).collect::<Vec<_>>();
    view! {
        <button class="quiet" hidden=lab.is_public id="jobs" aria-label="Jobs" on:click=move |_| open.set(true)>
            <span class=move || format!("dot {}", summary.get().0)></span>
            <span>{move || summary.get().1}</span>
            {move || summary.get().2}
        </button>
        <Dialog title="Jobs" open>
            <div class="job-list">
                {job_rows(Signal::derive(ids))}
                <Show when=move || lab.jobs.read().is_empty()>
                    <p class="muted">"Nothing has run yet."</p>
                </Show>
            </div>
        </Dialog>
    }
}

#[component]
fn JobRow(id: JobId) -> impl IntoView {
    let lab = Lab::get();
    let job = Memo::new(move |_| lab.jobs.read().iter().find(|job| job.id == id).cloned());
    let state = Memo::new(move |_| job.read().as_ref().map(|job| job.state));
    let button = move || {
        let (label, action) = match state.get()? {
            JobState::Queued | JobState::Running => ("Cancel", Action::Cancel(id)),
            JobState::Cancelled => ("Resume", Action::Resume(id)),
            JobState::Failed => ("Try again", Action::Resume(id)),
            JobState::Done => return None,
        };
        Some(view! { <button data-edits on:click=move |_| lab.send(action.clone())>{label}</button> })
    };
    // From the pace since this row first saw the phase.
    let first_seen = Memo::new(move |first: Option<&(Progress, f64)>| {
        let now = job.get().map_or_default(|job| job.progress);
        let is_same = |own: &&(Progress, f64)| {
            (own.0.phase, own.0.total) == (now.phase, now.total) && own.0.done <= now.done
        };
        first.filter(is_same).copied().unwrap_or((now, js_sys::Date::now()))
    });
    let time_left = move || {
        let (now, (first, since)) =
            (job.get().filter(|job| job.state == JobState::Running)?.progress, first_seen.get());
        let (seconds, done) = ((js_sys::Date::now() - since) / 1000.0, now.done.saturating_sub(first.done));
        (done > 0 && seconds > 1.0).then(|| {
            format!(
                ", about {} left",
                duration(seconds * now.total.saturating_sub(now.done) as f64 / done as f64)
            )
        })
    };
    let filled = move || job.get().and_then(|job| share(job.progress)).map(|share| share.to_string());
    view! {
        <div class="job" class:failed=move || state.get() == Some(JobState::Failed)>
            <b>{move || job.get().map(|job| job.title)}</b>
            {button}
            <span>{move || job.get().map(status)}{time_left}</span>
            <Show when=move || state.get().is_some_and(JobState::is_open)>
                <div class="meter" role="progressbar" aria-label="Progress" aria-valuemax="1" aria-valuenow=filled>
                    <i style:scale=move || format!("{} 1", filled().unwrap_or("0".into()))></i>
                </div>
            </Show>
        </div>
    }
}

/// A row for each job that `is_wanted` takes, unless it is done.
pub fn unfinished(is_wanted: impl Fn(&Task) -> bool + Send + Sync + 'static) -> impl IntoView {
    let lab = Lab::get();
    job_rows(Signal::derive(move || {
        let jobs = lab.jobs.read();
        jobs.iter()
            .filter(|job| job.state != JobState::Done && is_wanted(&job.task))
            .map(|job| job.id)
            .collect()
    }))
}

/// A row stays as it is while others come and go.
pub fn job_rows(ids: Signal<Vec<JobId>>) -> impl IntoView {
    view! {
        <For each=move || ids.get() key=|id| *id let:id>
            <JobRow id />
        </For>
    }
}

/// Stands in for the result of a task: its job's progress, or a button that starts one. The task
/// starts by itself once the user is at work on the page, and never because of a link alone.
#[component]
pub fn Awaited(task: Task, action: &'static str) -> impl IntoView {
    let (lab, task) = (Lab::get(), StoredValue::new(task));
    // Until the model is there, every job waits for the one that fetches it.
    let job = Memo::new(move |_| {
        let jobs = lab.jobs.read();
        let own = jobs.iter().rfind(|job| job.task == *task.read_value() && job.state != JobState::Done);
        let first = jobs.iter().find(|job| job.state == JobState::Running).or(own).or(jobs.last());
        if lab.model.read().is_some() { own } else { first }.map(|job| job.id)
    });
    let start = move || lab.send(Action::Start(task.get_value()));
    let runs_shown_model = matches!(*task.read_value(), Task::CapturePassage(_) | Task::Read(..));
    if let Some(reason) =
        lab.cannot_run.get_untracked().filter(|_| runs_shown_model || lab.is_viewer.get_untracked())
    {
        return view! { <p class="muted">{reason}</p> }.into_any();
    }
    if Url::get().was_used() && job.get_untracked().is_none() {
        start();
    }
    let shown = move || match job.get() {
        Some(id) => view! { <JobRow id /> }.into_any(),
        None => view! {
            <button class="primary" on:click=move |_| start()>
                {action}
            </button>
        }
        .into_any(),
    };
    shown.into_any()
}

/// There while a corpus has passages that have not run.
pub fn capture_button(lab: Lab, corpus: &CorpusSummary) -> impl IntoView + use<> {
    let (id, left) = (corpus.id, (corpus.passages - corpus.captured).saturating_sub(corpus.rejected));
    let is_open =
        move || lab.jobs.read().iter().any(|job| job.task == Task::CaptureCorpus(id) && job.state.is_open());
    (left > 0 && lab.can_run()).then(|| {
        view! {
            <button
                class="primary"
                disabled=is_open
                on:click=move |_| lab.send(Action::Start(Task::CaptureCorpus(id)))
            >
                {format!("Capture {}", counted(left, "passage"))}
            </button>
        }
    })
}

fn share(progress: Progress) -> Option<f64> {
    (progress.total > 0).then(|| progress.done as f64 / progress.total as f64)
}

fn status(job: Job) -> String {
    let Progress { phase, done, total } = job.progress;
    let amounts = match phase.unit() {
        "byte" => format!("{} of {} MB", grouped(done / 1_000_000), grouped(total / 1_000_000)),
        unit => format!("{} of {}", grouped(done), counted(total, unit)),
    };
    match job.state {
        JobState::Queued => "Waiting for its turn".into(),
        JobState::Running if total == 0 => phase.label().into(),
        JobState::Running => format!("{}: {amounts}", phase.label()),
        JobState::Cancelled => "Cancelled. What it finished is kept.".into(),
        JobState::Done | JobState::Failed => job.message,
    }
}
