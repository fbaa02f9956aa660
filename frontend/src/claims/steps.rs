//! The buttons and dialogs that move a claim on.

use super::ClaimEditor;
use crate::lab::Lab;
use crate::ui::{Dialog, Select, Submission, TextField, options_of};
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::claim::{Claim, ClaimId, ClaimState, Review, Step};

pub fn steps(id: ClaimId, claim: &Claim) -> impl IntoView + use<> {
    let (lab, now) = (Lab::get(), claim.now().clone());
    let [is_editing, is_reviewing, is_retracting] = [(); 3].map(|()| RwSignal::new(false));
    let sends = move |label: &'static str, class: &'static str, action: Action| {
        view! {
            <button data-edits class=class on:click=move |_| lab.send(action.clone())>
                {label}
            </button>
        }
        .into_any()
    };
    let opens = |label: &'static str, class: &'static str, open: RwSignal<bool>| {
        view! {
            <button data-edits class=class on:click=move |_| open.set(true)>
                {label}
            </button>
        }
        .into_any()
    };
    let next = match now.state {
        ClaimState::Draft => Some(sends("Send for review", "primary", Action::MoveClaim(id, Step::Submit))),
        ClaimState::InReview => Some(opens("Record a review…", "primary", is_reviewing)),
        ClaimState::Reviewed => Some(sends("Publish", "primary", Action::MoveClaim(id, Step::Publish))),
        ClaimState::Published | ClaimState::Retracted => None,
    };
    let packet = (now.state != ClaimState::Draft).then(|| {
        let file = format!("claim-{id}-version-{}.zip", now.version);
        view! {
            <a class="button" href=format!("api/claims/{id}/packet.zip") download=file>
                "Packet for a reviewer"
            </a>
        }
    });
    let last = match claim.can_be_deleted() {
        true => sends("Delete the draft", "quiet danger end", Action::DeleteClaim(id)),
        false => opens("Retract…", "quiet danger end", is_retracting),
    };
    view! {
        <div class="toolbar">{next}{packet}{opens("Edit…", "", is_editing)}{last}</div>
        <ClaimEditor open=is_editing evidence=now.evidence existing=(id, now.statement) />
        {review(id, now.version, is_reviewing)}
        {retraction(id, is_retracting)}
    }
}

fn review(id: ClaimId, version: u32, open: RwSignal<bool>) -> impl IntoView {
    let [reviewer, date, notes, answer] = [(); 4].map(|()| RwSignal::new(String::new()));
    // After a change, whoever records the answer must say which version it is about.
    let (seen, submission) =
        (RwSignal::new(if version == 1 { "1" } else { "" }.to_string()), Submission::new());
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let review = |version| Review {
            reviewer: reviewer.get(),
            date: Some(date.get()).filter(|date| !date.is_empty()),
            accepts: answer.get() == "accept",
            notes: notes.get(),
            version,
        };
        let action = match seen.get().trim().parse() {
            _ if answer.get().is_empty() => Err("Choose the reviewer's answer.".into()),
            Ok(version) => Ok(Action::MoveClaim(id, Step::Review(review(version)))),
            Err(_) => Err("Give the version that the reviewer saw; their packet names it.".into()),
        };
        submission.send(action, move |_| _ = open.try_set(false));
    };
    let answers = [("", "Choose…"), ("accept", "Accepts the claim"), ("changes", "Asks for changes")];
    view! {
        <Dialog title="Record a review" open>
            <form on:submit=submit>
                <div class="options">
                    <TextField label="Reviewer" name="reviewer" text=reviewer />
                    <Select
                        label="Answer"
                        options=options_of(&answers)
                        value=answer
                        on_change=move |own| answer.set(own)
                    />
                    <TextField label="Of version" name="version" text=seen />
                    <label class="field">
                        <span>"Date"</span>
                        <input name="date" type="date" title="Today, if left empty" bind:value=date />
                    </label>
                </div>
                <label class="field tall">
                    <span>"Their notes"</span>
                    <textarea name="notes" rows="4" bind:value=notes></textarea>
                </label>
                {submission.footer("Record")}
            </form>
        </Dialog>
    }
}

fn retraction(id: ClaimId, open: RwSignal<bool>) -> impl IntoView {
    let (reason, submission) = (RwSignal::new(String::new()), Submission::new());
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        submission.send(Ok(Action::MoveClaim(id, Step::Retract { reason: reason.get() })), move |_| {
            _ = open.try_set(false)
        });
    };
    view! {
        <Dialog title="Retract the claim" open>
            <form on:submit=submit>
                <p>"This cannot be undone. The claim stays in the ledger, with the reason."</p>
                <label class="field tall">
                    <span>"Reason"</span>
                    <textarea name="reason" rows="3" autofocus bind:value=reason></textarea>
                </label>
                {submission.footer("Retract")}
            </form>
        </Dialog>
    }
}
