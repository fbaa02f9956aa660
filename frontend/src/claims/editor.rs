//! The dialog that drafts a claim, or changes one.

use crate::api::remote;
use crate::page::Page;
use crate::ui::{Dialog, Submission};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::claim::{ClaimId, Step};
use routescope_shared::report::{ReportId, ReportSummary, Standing};

#[component]
pub fn ClaimEditor(
    open: RwSignal<bool>,
    evidence: Vec<ReportId>,
    /// The claim to change, with its statement.
    #[prop(optional)]
    existing: Option<(ClaimId, String)>,
) -> impl IntoView {
    let (id, statement) = existing.unzip();
    let (url, submission, first) = (Url::get(), Submission::new(), StoredValue::new(evidence.clone()));
    let (author, statement, evidence) =
        (RwSignal::new(String::new()), RwSignal::new(statement.unwrap_or_default()), RwSignal::new(evidence));
    let reports = remote::<Vec<ReportSummary>>(move || open.get().then(|| "reports".into()));
    let citable = move || {
        let all = reports.read().ready().unwrap_or_default();
        Vec::from_iter(
            all.iter()
                .filter(|own| own.standing == Standing::Current || first.read_value().contains(&own.id))
                .cloned(),
        )
    };
    let option = move |own: ReportSummary| {
        let toggle = move |event| {
            evidence.update(|ids| {
                if event_target_checked(&event) { ids.push(own.id) } else { ids.retain(|&id| id != own.id) }
            })
        };
        view! {
            <label>
                <input
                    type="checkbox"
                    prop:checked=move || evidence.read().contains(&own.id)
                    on:change=toggle
                />
                {format!("{}. {} ", own.id, own.experiment.kind.about().title)}
                <span class="muted">{own.experiment.subject()}</span>
            </label>
        }
    };
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let action = match id {
            Some(id) => {
                Action::MoveClaim(id, Step::Edit { statement: statement.get(), evidence: evidence.get() })
            }
            None => Action::AddClaim {
                author: author.get(),
                statement: statement.get(),
                evidence: evidence.get(),
            },
        };
        submission.send(Ok(action), move |_| {
            open.try_set(false);
            if id.is_none() {
                _ = (
                    statement.try_set(String::new()),
                    url.follow(&untrack(|| Page::Claims.address(url, &[]))),
                );
            }
        });
    };
    view! {
        <Dialog title=if id.is_some() { "Edit the claim" } else { "Draft a claim" } open>
            <form on:submit=submit>
                <label class="field tall">
                    <span>"Statement"</span>
                    <textarea name="statement" rows="3" autofocus bind:value=statement></textarea>
                </label>
                <label class="field" hidden=id.is_some()>
                    <span>"Author"</span>
                    <input name="author" autocomplete="name" bind:value=author />
                </label>
                <fieldset class="evidence">
                    <legend>"Evidence"</legend>
                    <For each=citable key=|own| own.id children=option />
                </fieldset>
                {submission.footer("Save")}
            </form>
        </Dialog>
    }
}
