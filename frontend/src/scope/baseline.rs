//! The corpus that a passage is compared with: the address's `against`.

use crate::api::{Remote, remote};
use crate::group::Chosen;
use crate::lab::Lab;
use crate::passage::{Captured, Opened};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::CorpusId;
use routescope_shared::corpus::{CorpusSummary, CorpusTotals, PASTED_CORPUS};
use routescope_shared::tint::TintScale;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Baseline {
    pub corpus: Memo<Option<CorpusSummary>>,
    pub totals: ReadSignal<Remote<CorpusTotals>>,
}

impl Baseline {
    /// By default the passage's own corpus. Pasted texts are a poor average, so they take another.
    pub fn new(opened: Opened) -> Self {
        let (lab, named) = (Lab::get(), Url::get().parameter::<CorpusId>("against"));
        let corpus = Memo::new(move |_| {
            let own = lab.corpus(opened.passage()?.corpus);
            let candidates = own.iter().cloned().chain(lab.corpora.get());
            let is_imported = own.as_ref().is_some_and(|own| own.imported.is_some());
            let mut alike = candidates.filter(|corpus| corpus.imported.is_some() == is_imported);
            let default = alike.find(|corpus| corpus.captured > 0 && corpus.name != PASTED_CORPUS);
            named.get().and_then(|id| lab.corpus(id)).or(default).or(own)
        });
        Url::get().imply("against", move || Some(corpus.get()?.id.to_string()));
        let totals = remote(move || {
            corpus
                .get()
                .filter(|corpus| corpus.captured > 0)
                .map(|corpus| format!("corpora/{}/totals", corpus.id))
        });
        Self { corpus, totals }
    }

    /// From the passage itself while the corpus has no totals that fit. Unless `by_reap`, it counts firings.
    pub fn tint_scale(self, captured: Arc<Captured>, chosen: Chosen, by_reap: bool) -> Memo<TintScale> {
        Memo::new(move |_| {
            let totals = self
                .totals
                .read()
                .ready()
                .filter(|totals| totals.passages > 0 && (totals.sums.has_reap() || !by_reap));
            let sums = totals.as_ref().map_or(&captured.header().sums, |totals| &totals.sums);
            TintScale::new(sums, chosen.cells().into_iter(), by_reap)
        })
    }
}
