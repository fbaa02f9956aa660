//! What every page knows about the lab, kept fresh by polling.

use crate::api::{self, Failure};
use crate::sign_in;
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, CorpusId, Group, ModelInfo, Outcome, Overview, PassageId, Role};
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::geometry::Geometry;
use routescope_shared::job::Job;
use routescope_shared::specimens::CatalogId;

const TICK_MILLISECONDS: u32 = 150;
/// Ticks between two polls while no job is open.
const IDLE_TICKS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Lab {
    overview: RwSignal<Option<Overview>>,
    /// `None` until the server has first answered.
    pub model_name: Memo<Option<String>>,
    pub model: Memo<Option<ModelInfo>>,
    pub is_viewer: Memo<bool>,
    /// Why the server does not run it.
    pub cannot_run: Memo<Option<String>>,
    pub models: Memo<Vec<String>>,
    pub corpora: Memo<Vec<CorpusSummary>>,
    pub groups: Memo<Vec<Group>>,
    pub catalogs: Memo<Vec<(CatalogId, String)>>,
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
    pub fn provide() {
        fn part<T: Default + PartialEq + Send + Sync + 'static>(
            overview: RwSignal<Option<Overview>>,
            pick: fn(&Overview) -> T,
        ) -> Memo<T> {
            Memo::new(move |_| overview.read().as_ref().map(pick).unwrap_or_default())
        }
        let overview = RwSignal::new(None);
        let lab = Self {
            overview,
            model_name: part(overview, |overview| Some(overview.model_name.clone())),
            model: part(overview, |overview| overview.model.clone()),
            is_viewer: part(overview, |overview| overview.role == Role::Viewer),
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
        };
        provide_context(lab);
        // A link that is opened in a tab which shows the page already changes only the fragment.
        window_event_listener(leptos::ev::hashchange, move |_| {
            spawn_local(async move {
                lab.complaint.set(sign_in::by_link().await.err());
                lab.refresh().await;
            })
        });
        spawn_local(async move {
            lab.complaint.set(sign_in::by_link().await.err());
            for tick in 0.. {
                let is_busy = lab.jobs.read_untracked().iter().any(|job| job.state.is_open());
                if tick == 0 || !document().hidden() && (is_busy || tick % IDLE_TICKS == 0) {
                    lab.refresh().await;
                }
                TimeoutFuture::new(TICK_MILLISECONDS).await;
            }
        });
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn corpus(self, id: CorpusId) -> Option<CorpusSummary> {
        self.corpora.read().iter().find(|corpus| corpus.id == id).cloned()
    }

    /// Without layers until the model has run.
    pub fn geometry(self) -> Geometry {
        self.model.get().map(|model| model.geometry).unwrap_or_default()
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

    /// Returns once the lab's state shows the action.
    pub async fn act(self, action: Action) -> Result<Outcome, Failure> {
        let outcome = api::post(&action).await;
        self.refresh().await;
        outcome
    }

    /// Acts, and shows a failure at the top of the page.
    pub fn send(self, action: Action) {
        spawn_local(async move { self.complaint.set(self.act(action).await.err()) });
    }

    /// For this tab alone.
    pub fn show_model(self, name: &str) {
        api::choose_model(name);
        spawn_local(self.refresh());
    }

    pub async fn refresh(self) {
        let trouble = api::get("overview").await.map(|overview| self.overview.set(Some(overview))).err();
        if let Some(Failure::Refused(_)) = trouble {
            // Another lab may have taken this address, and lack the model.
            api::choose_model("");
        }
        if self.trouble.get_untracked() != trouble {
            self.trouble.set(trouble);
        }
    }
}
