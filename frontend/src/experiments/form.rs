//! The form of one kind of experiment, made from its settings.

use super::fields::{Typed, field};
use super::launch::Launch;
use crate::api::remote;
use crate::lab::Lab;
use crate::ui::{Select, plain_option};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::corpus::CorpusDetails;
use routescope_shared::experiment::{Experiment, Kind, Setting, Study};
use routescope_shared::job::Task;

pub fn form(kind: Kind) -> impl IntoView {
    let lab = Lab::get();
    let Study { discovery, test, topics } = Study::starter();
    let suited = match kind {
        Kind::Discover | Kind::Contexts => discovery,
        Kind::Topics => topics.unwrap_or_default(),
        _ => test,
    };
    let (corpus, corpus_field) = corpus_picker("Corpus", suited);
    let details = remote::<CorpusDetails>(move || {
        Some(format!("corpora/{}", lab.corpora.read().iter().find(|own| own.name == corpus.get())?.id))
    });
    let facets = Memo::new(move |_| details.read().ready().map_or_default(|own| own.facets.clone()));

    let first_group =
        lab.groups.get_untracked().first().map(|own| own.name.clone()).filter(|_| kind != Kind::Topics);
    let group = Url::get().parameter::<String>("group").get_untracked().or(first_group).unwrap_or_default();
    let start = |(setting, default): (Setting, &str)| {
        (setting, RwSignal::new(if setting == Setting::Group { group.clone() } else { default.into() }))
    };
    let typed: Vec<Typed> = kind.settings().into_iter().map(start).collect();
    let fields = |is_advanced: bool| {
        typed
            .iter()
            .filter(|own| own.0.is_advanced() == is_advanced)
            .map(|&own| field(kind, own, facets))
            .collect_view()
    };
    let (basic, advanced) = (fields(false), fields(true));
    let task = Memo::new(move |_| {
        let text = |setting| typed.iter().find(|own| own.0 == setting).map(|own| own.1.get());
        Experiment::read(kind, &corpus.get(), text, &lab.groups.read())
            .map(|own| Task::Experiment(own.into()))
    });
    view! {
        <Launch title=kind.about().title question=kind.about().help task>
            {corpus_field}
            {basic}
            <details>
                <summary>"More settings"</summary>
                <div class="stack">{advanced}</div>
            </details>
        </Launch>
    }
}

/// The name of a corpus: at first the suited one if the lab has it, and else the newest.
pub fn corpus_picker(label: &'static str, suited: String) -> (RwSignal<String>, impl IntoView) {
    let lab = Lab::get();
    let names = move || Vec::from_iter(lab.corpora.get().into_iter().map(|own| own.name));
    let first = untrack(names).into_iter().rfind(|name| *name == suited).or(untrack(names).pop());
    let corpus = RwSignal::new(first.unwrap_or_default());
    let options = Signal::derive(move || names().into_iter().map(plain_option).collect());
    (
        corpus,
        view! {
            <div class="setting">
                <Select label options value=corpus on_change=move |name| corpus.set(name) />
            </div>
        },
    )
}
