//! Choosing, saving and deleting a group, and toggling its members.

use super::{Chosen, Member};
use crate::lab::Lab;
use crate::theme::hue_class;
use crate::ui::{Dialog, Select, Submission, confirm, plain_option};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, CorpusId};
use routescope_shared::format::sentence;
use routescope_shared::ids::ExpertId;
use web_sys::SubmitEvent;

#[component]
pub fn GroupPicker(
    chosen: Chosen,
    /// The corpus whose figures the experts are being picked from.
    #[prop(optional, into)]
    picked_on: Signal<Option<CorpusId>>,
) -> impl IntoView {
    let (lab, url, open) = (Lab::get(), Url::get(), RwSignal::new(false));
    let name = Memo::new(move |_| chosen.group.get().map_or_default(|group| group.name));
    let options = move || {
        let saved = lab.groups.get().into_iter().map(|group| plain_option(group.name));
        let unsaved = name.read().is_empty().then(|| (String::new(), "Unsaved".into()));
        unsaved.into_iter().chain(saved).collect::<Vec<_>>()
    };
    view! {
        <div class="group-picker">
            <Select
                label="Group"
                options=Signal::derive(options)
                value=name
                on_change=move |name: String| url.push(&[("group", &name), ("off", "")])
            />
            <button data-edits id="edit-groups" on:click=move |_| open.set(true)>
                {move || if name.read().is_empty() { "Save…" } else { "Edit…" }}
            </button>
        </div>
        <Dialog title="Groups of experts" open>
            <GroupForm chosen open picked_on />
            <SavedGroups />
        </Dialog>
    }
}

#[component]
fn GroupForm(chosen: Chosen, open: RwSignal<bool>, picked_on: Signal<Option<CorpusId>>) -> impl IntoView {
    let (url, submission, name) = (Url::get(), Submission::new(), RwSignal::new(String::new()));
    let list = RwSignal::new(ExpertId::join(&untrack(|| chosen.ids())).replace(',', ", "));
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        let name = name.get().trim().to_string();
        let experts = ExpertId::parse_list(&list.get()).map_err(|error| sentence(&error.to_string()));
        submission.send(
            experts.map(|experts| Action::SaveGroup {
                name: name.clone(),
                experts,
                picked_on: picked_on.get(),
            }),
            move |_| {
                open.try_set(false);
                url.push(&[("group", &name), ("off", "")]);
            },
        );
    };
    view! {
        <form on:submit=save>
            <label class="field tall">
                <span>"Name"</span>
                <input name="name" autofocus required bind:value=name />
            </label>
            <label class="field tall">
                <span>"Experts"</span>
                <input name="experts" required placeholder="L20e3, L9e22" bind:value=list />
            </label>
            {submission.footer("Save as a new group")}
        </form>
    }
}

#[component]
fn SavedGroups() -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    let named = url.parameter::<String>("group");
    let delete = move |name: &String| {
        if confirm(&format!("Delete the group {name}?")) {
            if named.get().as_ref() == Some(name) {
                url.replace(&[("group", ""), ("off", "")]);
            }
            lab.send(Action::DeleteGroup { name: name.clone() });
        }
    };
    let row = move |group: routescope_shared::api::Group| {
        view! {
            <div class="job">
                <b>{group.name.clone()}</b>
                <button on:click=move |_| delete(&group.name)>"Delete…"</button>
                <span>{ExpertId::join(&group.experts).replace(',', ", ")}</span>
            </div>
        }
    };
    view! {
        <div class="job-list saved-groups">
            {move || lab.groups.get().into_iter().map(row).collect_view()}
        </div>
    }
}

/// A button for each member, in its colour.
#[component]
pub fn Legend(chosen: Chosen) -> impl IntoView {
    let chip = move |Member { id, hue, is_on, .. }| {
        view! {
            <button
                class=format!("chip {}", hue_class(hue))
                aria-pressed=is_on.to_string()
                on:click=move |_| chosen.toggle(id)
            >
                <i class="swatch"></i>
                {id.to_string()}
            </button>
        }
    };
    view! {
        <div class="legend" role="group" aria-label="Show or hide an expert">
            {move || chosen.members.get().into_iter().map(chip).collect_view()}
        </div>
    }
}
