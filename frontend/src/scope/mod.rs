//! The passages that a page's figures are about: the address's `corpus` and its filter.

mod baseline;
mod contrast;

pub use baseline::Baseline;
pub use contrast::{Contrast, ContrastPicker, SIDE_HUES};

use crate::api::{Remote, remote, with_query};
use crate::lab::Lab;
use crate::ui::{Icon, Notice, Select, notice};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::CorpusId;
use routescope_shared::corpus::{CorpusDetails, CorpusSummary, PASTED_CORPUS};
use routescope_shared::filter::{Facet, Filter, LABEL_PREFIX};
use routescope_shared::imported::{Detail, Origin};

#[derive(Clone, Copy)]
pub struct Scope {
    pub corpus: Memo<Option<CorpusSummary>>,
    pub filter: Memo<Filter>,
    pub details: ReadSignal<Remote<CorpusDetails>>,
}

impl Scope {
    /// By default the first corpus with captures, unless that is pasted text.
    pub fn new() -> Self {
        let (lab, url) = (Lab::get(), Url::get());
        let named = url.parameter::<CorpusId>("corpus");
        let default = move || {
            lab.corpora
                .get()
                .into_iter()
                .min_by_key(|corpus| (corpus.captured == 0, corpus.name == PASTED_CORPUS))
        };
        let corpus = Memo::new(move |_| named.get().and_then(|id| lab.corpus(id)).or_else(default));
        url.imply("corpus", move || Some(corpus.get()?.id.to_string()));
        let details = remote(move || Some(format!("corpora/{}", corpus.get()?.id)));
        Self { corpus, filter: Memo::new(move |_| Filter::from_parameters(&url.parameters())), details }
    }

    pub fn origin(self) -> Option<Origin> {
        self.corpus.get()?.imported
    }

    /// Whether its tokens have classes.
    pub fn has_text(self) -> bool {
        self.origin().is_none_or(|origin| origin.has_text())
    }

    /// Whether it is one imported set of totals, with no passages to filter or contrast.
    pub fn is_undivided(self) -> bool {
        self.origin().is_some_and(|origin| origin.detail == Detail::CorpusTotals)
    }

    pub fn facets(self) -> Vec<Facet> {
        self.details.read().ready().map_or_default(|details| details.facets.clone())
    }

    /// The API's path for something about the passages that `filter` keeps.
    pub fn path(self, what: &str, filter: &Filter, more: &[(&str, &str)]) -> Option<String> {
        let mut parameters = filter.parameters();
        parameters.extend(more.iter().map(|&(key, value)| (key.into(), value.into())));
        Some(with_query(&format!("corpora/{}/{what}", self.corpus.get()?.id), &parameters))
    }

    /// Changes the corpus, and drops what belonged to the last one.
    pub fn choose(self, url: Url, corpus: &str) {
        let filter = self.filter.get_untracked().parameters();
        let dropped = filter.keys().map(String::as_str).chain(["by", "a", "b", "skip"]).map(|key| (key, ""));
        url.push(&Vec::from_iter(dropped.chain([("corpus", corpus)])));
    }
}

#[component]
pub fn CorpusPicker(scope: Scope) -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    view! {
        <Select
            label="Corpus"
            options=Signal::derive(move || lab.corpus_options(|_| true))
            value=Signal::derive(move || {
                scope.corpus.get().map_or_default(|corpus| corpus.id.to_string())
            })
            on_change=move |id: String| scope.choose(url, &id)
        />
        <FilterPicker scope />
    }
}

/// A chip for each label that the filter asks for, and a list that adds one.
#[component]
pub fn FilterPicker(scope: Scope) -> impl IntoView {
    let url = Url::get();
    let set =
        move |key: &str, value: &str| url.push(&[(&format!("{LABEL_PREFIX}{key}"), value), ("skip", "")]);
    let chip = move |(key, value): (String, String)| {
        let text = format!("{key}: {value}");
        view! {
            <button class="chip" title="Remove this filter" on:click=move |_| set(&key, "")>
                <bdi>{text}</bdi>
                {Icon::Close.view()}
            </button>
        }
    };
    let group = |Facet { key, values }| {
        let option = |(value, count)| view! { <option value=format!("{key}\n{value}")>{format!("{value} ({count})")}</option> };
        view! { <optgroup label=key.clone()>{values.into_iter().map(option).collect_view()}</optgroup> }
    };
    let on_change = move |event| {
        event_target_value(&event).split_once('\n').inspect(|(key, value)| set(key, value));
        event_target::<web_sys::HtmlSelectElement>(&event).set_value("");
    };
    view! {
        <select
            class="filter"
            name="filter"
            aria-label="Filter by a label"
            hidden=move || scope.is_undivided()
            on:change=on_change
        >
            <option value="">"Filter…"</option>
            {move || scope.facets().into_iter().map(group).collect_view()}
        </select>
        {move || scope.filter.get().labels.into_iter().map(chip).collect_view()}
    }
}

/// Shows its content once the model has routed something.
#[component]
pub fn NeedsRouting(children: ChildrenFn) -> impl IntoView {
    let lab = Lab::get();
    move || match lab.model.get().map(|model| model.geometry.rule) {
        Some(Some(_)) => untrack(|| children()),
        Some(None) => dense_notice(),
        None => notice(
            "The model has not run yet",
            "This page fills in once a passage is captured, or routing is imported.",
        ),
    }
}

/// In place of a view of experts.
pub fn dense_notice() -> AnyView {
    notice("This model is dense", "It has no experts, so only each token's loss is recorded.")
}

/// Stands in for figures about passages of which none is captured.
#[component]
pub fn NothingCaptured(scope: Scope) -> impl IntoView {
    let lab = Lab::get();
    view! {
        <Notice title="No captured passage here">
            <p>"Capture the corpus, choose another, or loosen the filter."</p>
            {move || scope.corpus.get().map(|corpus| crate::jobs::capture_button(lab, &corpus))}
        </Notice>
    }
}
