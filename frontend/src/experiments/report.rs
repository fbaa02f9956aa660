//! A report: the question, the verdicts, the figures and counts, and the files that go with it.

use super::launch::Started;
use super::sections::{file_link, section, table_links};
use super::{back_link, badge};
use crate::api::{remote, when_ready};
use crate::claims::ClaimEditor;
use crate::lab::Lab;
use crate::page::{Page, expert_link};
use crate::ui::{Dialog, Submission, glossary};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::format::grouped;
use routescope_shared::job::Task;
use routescope_shared::report::{FINDINGS_PART, Finding, ReportId, ReportView, RunManifest};
use std::sync::Arc;

pub fn page(id: ReportId) -> impl IntoView {
    // Outside the view, which is made anew when a rerun replaces the report.
    let started = Started::new();
    when_ready(remote::<ReportView>(move || Some(format!("reports/{id}"))), move |view| {
        document(view, started).into_any()
    })
}

fn document(view: Arc<ReportView>, started: Started) -> impl IntoView {
    let (ReportView { summary, report, .. }, id) = (&*view, view.summary.id);
    let is_served = Lab::get().model_name.get_untracked().as_ref() == Some(&summary.model);
    let (experiment, is_drafting) = (StoredValue::new(summary.experiment.clone()), RwSignal::new(false));
    let rerun = move |_| started.start(Task::Experiment(experiment.get_value().into()));
    let about = format!(" · Report {id} · {} · {}", summary.experiment.kind.about().title, summary.date);
    let download = |(name, row_is): &(String, String)| {
        view! {
            <tr>
                <td>{name.clone()}<span class="muted">{format!(" · a row is {row_is}")}</span></td>
                <td>{table_links(id, name)}</td>
            </tr>
        }
    };
    let every_finding = ("findings".into(), "a finding".into());
    view! {
        <article class="document stack" id="report">
            <header class="lead">
                <p class="muted">{back_link()}{about}</p>
                <h1>{report.question.clone()}</h1>
                <p class="links muted">
                    <span>
                        {format!("{} · {} tokens", summary.experiment.subject(), grouped(report.tokens))}
                    </span>
                    {is_served.then(|| report.experts.iter().copied().map(expert_link).collect_view())}
                </p>
                <div class="toolbar">
                    <button data-edits class="primary" on:click=move |_| is_drafting.set(true)>
                        "Draft a claim…"
                    </button>
                    <button data-edits disabled=move || !is_served || started.is_open() on:click=rerun>
                        "Run again"
                    </button>
                    {file_link(id, "report.zip", "Download everything", "button")}
                    {delete_button(id)}
                </div>
                {started.view()}
                <ClaimEditor open=is_drafting evidence=vec![id] />
            </header>
            {view
                .cautions()
                .into_iter()
                .map(|caution| view! { <p class="caution">{caution}</p> })
                .collect_view()}
            <section class="card findings" id=FINDINGS_PART role="group" aria-label="Findings">
                {report.findings.iter().map(finding).collect_view()}
                {report
                    .notes
                    .iter()
                    .map(|note| view! { <p class="caption">{note.clone()}</p> })
                    .collect_view()}
            </section>
            {report.sections.iter().map(|own| section(id, own)).collect_view()}
            <section class="card" id="files" hidden=report.findings.is_empty() && report.downloads.is_empty()>
                <h2>"More tables"</h2>
                <table class="list">
                    <tbody>
                        {[&every_finding].into_iter().chain(&report.downloads).map(download).collect_view()}
                    </tbody>
                </table>
            </section>
            {manifest(id, &report.manifest)}
        </article>
    }
}

fn finding(finding: &Finding) -> impl IntoView + use<> {
    let interval = finding.unit.interval(finding.estimate).map(|interval| format!("95%: {interval}"));
    view! {
        <div class="finding">
            <h2>{badge(finding.verdict, finding.verdict.label().into())}{finding.name.clone()}</h2>
            <p class="statement">
                <span class="muted">"Hypothesis: "</span>
                {finding.statement.clone()}
            </p>
            <p class="muted">{finding.reasons()}</p>
            <div class="stat">
                <span class="caption">{finding.measure.clone()}</span>
                <b>{finding.unit.value(finding.estimate)}</b>
                <span class="caption">{interval}</span>
            </div>
        </div>
    }
}

fn manifest(
    id: ReportId,
    RunManifest { experiment, model, release, inputs, result }: &RunManifest,
) -> impl IntoView + use<> {
    let run = [
        ("Corpus", experiment.corpus.clone()),
        ("Model", format!("{} at {}", model.model, model.revision).trim_end_matches(" at imported").into()),
        match model.revision == routescope_shared::imported::IMPORTED {
            true => ("Routing", format!("Imported from {}; Routescope {release}", model.device)),
            false => (
                "Arithmetic",
                format!(
                    "{}, {}, engine {}, Routescope {release}",
                    model.precision, model.device, model.engine_version
                ),
            ),
        },
        ("Hash of the inputs", inputs.clone()),
        ("Hash of the result", result.clone()),
    ];
    let settings = experiment
        .kind
        .settings()
        .into_iter()
        .filter_map(|(own, _)| Some((own.about().title, experiment.typed(own)?)));
    view! {
        <section class="card" id="manifest">
            <header>
                <h2>"Manifest"</h2>
                <div class="exports">{file_link(id, "manifest.json", "JSON", "button quiet")}</div>
            </header>
            {glossary(settings.chain(run).collect())}
            <p class="caption">
                "In any lab that has the corpus, "
                <code>{format!("routescope report rerun {id}-manifest.json")}</code>
                " repeats the run and says whether the result is the same."
            </p>
        </section>
    }
}

fn delete_button(id: ReportId) -> impl IntoView {
    let (url, open, submission) = (Url::get(), RwSignal::new(false), Submission::new());
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        submission.send(Ok(Action::DeleteReport(id)), move |_| {
            url.follow(&untrack(|| Page::Experiments.address(url, &[])))
        });
    };
    view! {
        <button data-edits class="quiet danger end" on:click=move |_| open.set(true)>
            "Delete…"
        </button>
        <Dialog title="Delete this report" open>
            <form on:submit=submit>
                <p>
                    "Earlier reports that it replaced go with it. What the model computed stays, so running \
                     it again is quick."
                </p>
                {submission.footer("Delete")}
            </form>
        </Dialog>
    }
}
