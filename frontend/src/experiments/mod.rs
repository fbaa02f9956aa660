//! Experiments: the kinds there are, the form that starts one, and the reports.

mod fields;
mod form;
mod launch;
mod report;
mod sections;
mod study;

use crate::api::{remote, when_ready};
use crate::jobs::unfinished;
use crate::lab::Lab;
use crate::page::Page;
use crate::ui::remounted;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::experiment::{About, Kind};
use routescope_shared::job::Task;
use routescope_shared::report::{ReportId, ReportSummary, Standing};
use routescope_shared::verdict::Verdict;

#[component]
pub fn Experiments() -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    let (kind, report) = (url.parameter::<String>("kind"), url.parameter::<ReportId>("report"));
    remounted(move || match (report.get(), kind.get().filter(|_| !lab.is_public.get()).as_deref()) {
        (Some(id), _) => untrack(|| report::page(id).into_any()),
        (_, Some("study")) => untrack(|| study::form().into_any()),
        (_, name) => match name.and_then(Kind::named) {
            Some(kind) => untrack(|| form::form(kind).into_any()),
            None => untrack(|| overview().into_any()),
        },
    })
}

fn overview() -> impl IntoView {
    let (lab, reports) = (Lab::get(), remote::<Vec<ReportSummary>>(|| Some("reports".into())));
    let card = |kind: Kind| {
        let About { name, title, help } = kind.about();
        view! {
            <a class="card view-card" href=Page::Experiments.link(&[("kind", name)])>
                <b>{title}</b>
                <span>{help}</span>
            </a>
        }
    };
    let list = move |reports: std::sync::Arc<Vec<ReportSummary>>| match reports.is_empty() {
        true if lab.is_public.get() => view! { <p class="muted">"None has been published."</p> }.into_any(),
        true => view! { <p class="muted">"No experiment has run in this lab yet."</p> }.into_any(),
        false => reports.iter().map(report_row).collect_view().into_any(),
    };
    view! {
        <div class="document wide stack">
            <header class="lead">
                <h1>"Prove it, or refute it"</h1>
                <p class="muted">
                    "Every experiment holds digits steady, resamples whole works, and is judged against a \
                     smallest effect that is fixed before it runs."
                </p>
                <div data-edits class="toolbar">
                    <a class="button primary" href=Page::Experiments.link(&[("kind", "study")])>
                        "Run the whole study…"
                    </a>
                    {crate::decks::draft_button()}
                </div>
            </header>
            <nav data-edits class="kinds" aria-label="Kinds of experiment">
                {Kind::ALL.map(card)}
            </nav>
            <section class="card job-list" id="reports">
                <h2>"Reports"</h2>
                {unfinished(|task| matches!(task, Task::Experiment(_) | Task::Study(_)))}
                {when_ready(reports, list)}
            </section>
        </div>
    }
}

pub fn report_row(report: &ReportSummary) -> impl IntoView + use<> {
    let standing = match report.standing {
        Standing::Current => None,
        Standing::Outdated => Some("outdated".into()),
        Standing::Replaced(by) => Some(format!("replaced by {by}")),
    };
    let tags = standing.into_iter().chain(report.is_demonstration.then(|| "demonstration".to_string()));
    // Many findings are counted, and a few are named.
    let verdicts: Vec<(String, Verdict)> = match report.verdicts.len() {
        ..=3 => report
            .verdicts
            .iter()
            .map(|(name, own)| (format!("{name}: {}", own.label().to_lowercase()), *own))
            .collect(),
        _ => {
            let count =
                |verdict: Verdict| (report.verdicts.iter().filter(|own| own.1 == verdict).count(), verdict);
            let counts = Verdict::ALL.map(count).into_iter().filter(|own| own.0 > 0);
            counts.map(|(count, own)| (format!("{count} {}", own.label().to_lowercase()), own)).collect()
        }
    };
    view! {
        <a class="report-row" href=Page::Experiments.link(&[("report", &report.id.to_string())])>
            <small>{report.id}</small>
            <span>
                <b>{report.experiment.kind.about().title}</b>
                " "
                <span class="muted">{report.experiment.subject()}</span>
            </span>
            <small>{report.date.clone()}</small>
            <span class="tags">
                {verdicts.into_iter().map(|(text, verdict)| badge(verdict, text)).collect_view()}
                {tags.map(|tag| view! { <span class="tag">{tag}</span> }).collect_view()}
            </span>
        </a>
    }
}

fn badge(verdict: Verdict, text: String) -> impl IntoView {
    let (class, sign) = match verdict {
        Verdict::Supported => ("badge hue-2", "✓"),
        Verdict::Negligible => ("badge hue-0", "≈"),
        Verdict::Refuted => ("badge hue-4", "✕"),
        Verdict::Inconclusive => ("badge", "?"),
    };
    view! {
        <span class=class title=verdict.meaning()>
            <i aria-hidden="true">{sign}</i>
            {text}
        </span>
    }
}

fn back_link() -> impl IntoView {
    view! { <a href=Page::Experiments.link(&[])>"Experiments"</a> }
}
