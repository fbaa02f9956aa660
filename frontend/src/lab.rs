//! What every page knows about the lab, kept fresh by polling.

use crate::api::{self, Failure};
use crate::url::Url;
use crate::{sign_in, site};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, CorpusId, Group, ModelInfo, Outcome, Overview, PassageId, Role};
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::deck::DeckId;
use routescope_shared::geometry::Geometry;
use routescope_shared::job::Job;
use routescope_shared::specimens::CatalogId;
use serde::de::DeserializeOwned;

const MODEL_KEY: &str = "routescope-model";
const TICK_MILLISECONDS: u32 = 150;
/// Ticks between two polls while no job is open.
const IDLE_TICKS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Lab {
    overview: RwSignal<Option<Overview>>,
    /// The model that was asked for. Empty is the server's own choice.
    wanted: StoredValue<String>,
    /// These two are `None` until the server has first answered.
    pub model_name: Memo<Option<String>>,
    pub public_name: Memo<Option<String>>,
    pub model: Memo<Option<ModelInfo>>,
    pub is_viewer: Memo<bool>,
    /// A viewer from outside the lab.
    pub is_public: Memo<bool>,
    /// Why the server does not run it.
    pub cannot_run: Memo<Option<String>>,
    pub models: Memo<Vec<String>>,
    pub corpora: Memo<Vec<CorpusSummary>>,
    pub groups: Memo<Vec<Group>>,
    pub catalogs: Memo<Vec<(CatalogId, String)>>,
    pub decks: Memo<Vec<(DeckId, String)>>,
    pub jobs: Memo<Vec<Job>>,
    pub fitted_lens: Memo<Option<String>>,
    pub revision: Memo<u64>,
    /// Why the last poll failed.
    pub trouble: RwSignal<Option<Failure>>,
    /// Why the last action without a form of its own failed.
    pub complaint: RwSignal<Option<Failure>>,
}

/// A model's name without its owner or its folders.
pub fn short_name(name: &str) -> String {
    name.rsplit('/').next().unwrap_or(name).into()
}

impl Lab {
    fn new(wanted: String) -> Self {
        fn part<T: Default + PartialEq + Send + Sync + 'static>(
            overview: RwSignal<Option<Overview>>,
            pick: fn(&Overview) -> T,
        ) -> Memo<T> {
            Memo::new(move |_| overview.read().as_ref().map_or_default(pick))
        }
        let overview = RwSignal::new(None);
        Self {
            overview,
            wanted: StoredValue::new(wanted),
            public_name: part(overview, |overview| Some(overview.public_name.clone())),
            model_name: part(overview, |overview| Some(overview.model_name.clone())),
            model: part(overview, |overview| overview.model.clone()),
            is_viewer: part(overview, |overview| overview.role != Role::Editor),
            is_public: part(overview, |overview| overview.role == Role::Public),
            decks: part(overview, |overview| overview.decks.clone()),
            cannot_run: part(overview, |overview| overview.cannot_run.clone()),
            models: part(overview, |overview| overview.models.clone()),
            corpora: part(overview, |overview| overview.corpora.clone()),
            groups: part(overview, |overview| overview.groups.clone()),
            catalogs: part(overview, |overview| overview.catalogs.clone()),
            jobs: part(overview, |overview| overview.jobs.clone()),
            fitted_lens: part(overview, |overview| overview.fitted_lens.clone()),
            revision: part(overview, |overview| overview.revision),
            trouble: RwSignal::new(None),
            complaint: RwSignal::new(None),
        }
    }

    /// Each tab chooses its model, since other people on the server may be looking at others.
    pub fn provide() {
        let named = Url::get().parameter::<String>("model");
        let chosen = || window().session_storage().ok()??.get_item(MODEL_KEY).ok()?;
        let lab = Self::new(named.get_untracked().or_else(chosen).unwrap_or_default());
        provide_context(lab);
        Effect::new(move || {
            if let Some(name) = named.get().filter(|name| !lab.shows(name)) {
                lab.show_model(&name);
            }
        });
        if site::is_site() {
            return spawn_local(lab.refresh());
        }
        // A link that is opened in a tab which shows the page already changes only the fragment.
        window_event_listener(leptos::ev::hashchange, move |_| {
            spawn_local(async move {
                lab.complaint.set(sign_in::by_link().await.err());
                lab.refresh().await;
            })
        });
        spawn_local(async move {
            lab.complaint.set(sign_in::by_link().await.err());
            lab.poll().await;
        });
    }

    /// Often while a job is open, seldom otherwise, and not while the tab is hidden.
    async fn poll(self) {
        for tick in 0..=u32::MAX {
            let is_busy = self.jobs.read_untracked().iter().any(|job| job.state.is_open());
            if tick == 0 || !document().hidden() && (is_busy || tick % IDLE_TICKS == 0) {
                self.refresh().await;
            }
            TimeoutFuture::new(TICK_MILLISECONDS).await;
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// For an embedded view, which may be of another model than its page.
    pub fn of_model(self, name: &str) -> Self {
        if name.is_empty() || self.shows(name) {
            return self;
        }
        let other = Self::new(name.into());
        Effect::new(move || {
            self.revision.track();
            spawn_local(async move { _ = other.trouble.try_set(other.read_overview().await.err()) });
        });
        other
    }

    fn shows(self, name: &str) -> bool {
        self.public_name.get_untracked().unwrap_or(self.wanted.get_value()) == name
    }

    pub fn corpus(self, id: CorpusId) -> Option<CorpusSummary> {
        self.corpora.read().iter().find(|corpus| corpus.id == id).cloned()
    }

    /// Without layers until the model has run.
    pub fn geometry(self) -> Geometry {
        self.model.get().map_or_default(|model| model.geometry)
    }

    /// The ids and names of some corpora, for a list.
    pub fn corpus_options(self, is_listed: fn(&CorpusSummary) -> bool) -> Vec<(String, String)> {
        self.corpora
            .get()
            .into_iter()
            .filter(is_listed)
            .map(|own| {
                (own.id.to_string(), own.name + if own.imported.is_some() { " (imported)" } else { "" })
            })
            .collect()
    }

    pub fn can_run(self) -> bool {
        self.cannot_run.read().is_none()
    }

    /// The first that has tokens to show, or can get them.
    pub fn first_passage(self) -> Option<PassageId> {
        let is_readable = |own: &&CorpusSummary| own.has_tokens() && (own.captured > 0 || self.can_run());
        self.corpora.read().iter().find(is_readable).map(|corpus| corpus.first_passage)
    }

    fn shown_name(self) -> String {
        self.model_name.try_get_untracked().flatten().unwrap_or_default()
    }

    pub async fn fetch<T: DeserializeOwned + 'static>(self, path: &str) -> Result<T, Failure> {
        api::get(&self.shown_name(), path).await
    }

    /// Of a download.
    pub fn file_address(self, path: &str) -> String {
        if site::is_site() { format!("files/{path}") } else { api::address(&self.shown_name(), path) }
    }

    pub async fn post(self, action: &Action) -> Result<Outcome, Failure> {
        api::post(&self.shown_name(), action).await
    }

    /// Returns once the lab's state shows the action.
    pub async fn act(self, action: Action) -> Result<Outcome, Failure> {
        let outcome = self.post(&action).await;
        self.refresh().await;
        outcome
    }

    /// Acts, and shows a failure at the top of the page.
    pub fn send(self, action: Action) {
        self.send_then(action, drop);
    }

    pub fn send_then(self, action: Action, done: impl FnOnce(Outcome) + 'static) {
        spawn_local(async move { self.complaint.set(self.act(action).await.map(done).err()) });
    }

    /// For this tab alone.
    pub fn show_model(self, name: &str) {
        self.want(name);
        spawn_local(self.refresh());
    }

    fn want(self, name: &str) {
        self.wanted.set_value(name.into());
        _ = window().session_storage().ok().flatten().map(|storage| storage.set_item(MODEL_KEY, name));
    }

    async fn read_overview(self) -> Result<(), Failure> {
        let wanted = self.wanted.try_get_value().unwrap_or_default();
        api::get(&wanted, "overview").await.map(|overview| _ = self.overview.try_set(Some(overview)))
    }

    pub async fn refresh(self) {
        let mut trouble = self.read_overview().await.err();
        if matches!(trouble, Some(Failure::Refused(_))) && !self.wanted.read_value().is_empty() {
            // Another lab may have taken this address, and lack the model.
            self.want("");
            trouble = self.read_overview().await.err();
        }
        if self.trouble.get_untracked() != trouble {
            self.trouble.set(trouble);
        }
    }
}
