//! A passage with its capture. The routing arrives piece by piece, after the text is on the page.

use crate::api::{self, Failure};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{CaptureHeader, PassageView};
use routescope_shared::capture::{Firing, Routing};
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::Origin;
use routescope_shared::piece::{PIECE_TOKENS, Piece};
use routescope_shared::text::{Cluster, TokenClass, clusters, spelling};
use std::sync::{Arc, OnceLock};

/// The server reads some while the page unpacks another.
const PIECES_IN_FLIGHT: usize = 3;

pub struct Captured {
    pub passage: Arc<PassageView>,
    pub geometry: Geometry,
    pub clusters: Vec<Cluster>,
    pieces: Vec<OnceLock<Routing>>,
    /// How many tokens, from the first on, have their routing.
    pub arrived: ArcRwSignal<usize>,
    /// Why no more will arrive.
    pub failure: ArcRwSignal<Option<Failure>>,
}

impl PartialEq for Captured {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Captured {
    /// Fetches pieces until it has them all or is dropped. `None` for a passage without a capture.
    pub fn load(passage: Arc<PassageView>, geometry: Geometry) -> Option<Arc<Self>> {
        let header = passage.capture.as_ref()?;
        let (key, count) = (header.key.clone(), header.tokens.len().div_ceil(PIECE_TOKENS));
        let variant = passage.variant.clone();
        let captured = Arc::new(Self {
            clusters: clusters(&header.spans, passage.text.len()),
            pieces: (0..count).map(|_| OnceLock::new()).collect(),
            arrived: ArcRwSignal::new(0),
            failure: ArcRwSignal::new(None),
            passage,
            geometry,
        });
        for first in 0..PIECES_IN_FLIGHT {
            let (wanted, key, variant) = (Arc::downgrade(&captured), key.clone(), variant.clone());
            spawn_local(async move {
                for index in (first..count).step_by(PIECES_IN_FLIGHT) {
                    let piece = api::get::<Piece>("", &format!("captures/{key}/{index}?of={variant}")).await;
                    let Some(captured) = wanted.upgrade() else { return };
                    match piece {
                        Ok(piece) => captured.receive(index, &piece),
                        Err(failure) => return captured.failure.set(Some(failure)),
                    }
                }
            });
        }
        Some(captured)
    }

    /// Views go over all that has arrived whenever they hear of more, so they hear only when it has doubled.
    fn receive(&self, index: usize, piece: &Piece) {
        _ = self.pieces[index].set(piece.unpack());
        let leading = self.pieces.iter().take_while(|piece| piece.get().is_some()).count();
        let (before, now) = (self.arrived.get_untracked(), self.tokens().min(leading * PIECE_TOKENS));
        if now > before && (now >= 2 * before || now == self.tokens()) {
            self.arrived.set(now);
        }
    }

    pub fn header(&self) -> &CaptureHeader {
        self.passage.capture.as_ref().expect("`load` saw a capture")
    }

    pub fn tokens(&self) -> usize {
        self.header().tokens.len()
    }

    pub fn spelling(&self, token: usize) -> &str {
        spelling(&self.passage.text, self.header().spans[token])
    }

    /// The spelling with its white space made visible.
    pub fn visible_spelling(&self, token: usize) -> String {
        routescope_shared::text::visible(self.spelling(token))
    }

    pub fn class(&self, token: usize) -> TokenClass {
        TokenClass::of(self.spelling(token))
    }

    pub fn cluster_of(&self, token: usize) -> usize {
        self.clusters.partition_point(|cluster| cluster.tokens.end <= token)
    }

    /// The cluster that holds a byte of the text.
    pub fn cluster_at(&self, byte: u32) -> usize {
        self.clusters.partition_point(|cluster| cluster.span[1] <= byte)
    }

    /// The loss on a token, in nats. Nothing predicts the first, and an import has none.
    pub fn nll(&self, token: usize) -> Option<f32> {
        self.header().nll.get(token.checked_sub(1)?).copied()
    }

    /// Then it has no gates, norms, margins or losses.
    pub fn is_imported(&self) -> bool {
        self.passage.imported.is_some()
    }

    /// An import without text has stand-ins for its tokens, and no classes.
    pub fn has_text(&self) -> bool {
        self.passage.imported.as_ref().is_none_or(Origin::has_text)
    }

    pub fn has_row(&self, row: usize) -> bool {
        self.header().sums.is_captured(row * self.geometry.experts)
    }

    /// Empty until the token has arrived, and in a row that was not captured. Imported firings all have a gate
    /// and a norm of 1, so that they are drawn alike; those numbers are not for showing.
    pub fn firings(&self, token: usize, row: usize) -> impl Iterator<Item = Firing> {
        let missing = &self.header().sums.uncaptured;
        let piece = self.pieces[token / PIECE_TOKENS].get().filter(|_| self.has_row(row));
        piece.into_iter().flat_map(move |piece| {
            let before = missing.iter().filter(|cells| cells.start < row * self.geometry.experts).count();
            let decision = token % PIECE_TOKENS * (self.geometry.rows() - missing.len()) + row - before;
            let top_k = self.geometry.top_k();
            (decision * top_k..(decision + 1) * top_k).map(|slot| {
                let [gate, norm] =
                    [&piece.gates, &piece.norms].map(|all| all.get(slot).copied().unwrap_or(1.0));
                Firing { expert: piece.experts[slot], gate, norm }
            })
        })
    }

    pub fn margin(&self, token: usize, row: usize) -> Option<f32> {
        let piece = self.pieces[token / PIECE_TOKENS].get()?;
        piece.margins.get(token % PIECE_TOKENS * self.geometry.rows() + row).copied()
    }

    /// `None` where the token did not go to this cell's expert.
    pub fn reap(&self, token: usize, cell: usize) -> Option<f32> {
        let (row, expert) = (cell / self.geometry.experts, cell % self.geometry.experts);
        self.firings(token, row)
            .find(|firing| usize::from(firing.expert) == expert)
            .map(|firing| firing.reap())
    }
}
