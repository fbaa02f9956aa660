//! Each page in Chromium, checked against the numbers of `capture --export`.

mod accessibility;
mod animation;
mod atlas;
mod compare;
mod corpora;
mod decks;
mod experiments;
mod explorer;
mod imported;
mod lens;
mod lesson;
mod sharing;
mod site;
mod specimens;
mod states;

use crate::support::{Captures, Server, TempLab, passages_file};
use routescope_shared::capture::Firing;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;

/// A served lab that holds the fixture passages, with ids from 1, and their unrounded captures.
struct Served {
    server: Server,
    captures: Captures,
    geometry: Geometry,
    lab: TempLab,
}

impl Served {
    /// The other passage is verse.
    const PROSE: [usize; 5] = [0, 2, 3, 4, 5];

    fn new() -> Self {
        let lab = TempLab::new();
        let captures = lab.export(&passages_file(), &[]);
        let server = lab.serve();
        Self { geometry: server.overview().model.unwrap().geometry, server, captures, lab }
    }

    /// `passage` counts from 0.
    fn firing(&self, passage: usize, token: usize, id: &str) -> Option<Firing> {
        let id: ExpertId = id.parse().unwrap();
        let routing = &self.captures.records[passage].routing;
        routing.firings(&self.geometry, token, id.layer.into()).find(|firing| firing.expert == id.expert)
    }

    fn tokens(&self, passage: usize) -> usize {
        self.captures.records[passage].tokens.len()
    }

    /// For all tokens of these passages but each first: the REAP, if the expert fired.
    fn reaps(&self, passages: impl IntoIterator<Item = usize>, id: &str) -> Vec<Option<f64>> {
        let of_passage = |passage| {
            (1..self.tokens(passage)).map(move |token| Some(self.firing(passage, token, id)?.reap().into()))
        };
        passages.into_iter().flat_map(of_passage).collect()
    }

    fn firing_rate(&self, passages: impl IntoIterator<Item = usize>, id: &str) -> f64 {
        let reaps = self.reaps(passages, id);
        reaps.iter().flatten().count() as f64 / reaps.len() as f64
    }
}

#[track_caller]
fn number(shown: &str) -> f64 {
    shown.replace('−', "-").trim_end_matches('%').parse().unwrap_or_else(|_| panic!("{shown:?}"))
}

#[track_caller]
fn assert_near(shown: &str, wanted: f64, tolerance: f64) {
    assert!((number(shown) - wanted).abs() <= tolerance, "{shown} is not {wanted}");
}
