//! What pages read of a catalog. Each type names the path that serves it.

use super::trial::{Reply, Score};
use super::{Catalog, Measures, Prompt, Specimen, Status, Tier};
use crate::profile::Context;
use serde::{Deserialize, Serialize};

/// `api/catalogs/{id}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CatalogView {
    pub catalog: Catalog,
    pub funnel: Funnel,
    /// Whether it goes out with a published site.
    pub is_public: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Funnel {
    /// Without the controls.
    pub scanned: u64,
    pub in_band: u64,
    /// For each tier.
    pub tested: [u64; 3],
    pub waiting: [u64; 3],
    pub picks: u64,
    pub controls: u64,
}

/// `api/catalogs/{id}/specimens`, under a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub total: u64,
    /// Each with the part of a reply that the search found.
    pub entries: Vec<(Entry, Option<String>)>,
    /// At KL and agreement.
    pub points: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub specimen: Specimen,
    pub measures: Measures,
    /// Tokens, each with its mean change in log-probability. The boosted ones are the word quirks.
    pub boosted: Vec<(String, f32)>,
    pub suppressed: Vec<(String, f32)>,
    pub status: Status,
    /// Of the latest test that it has finished.
    pub score: Option<(Tier, Score)>,
    pub is_picked: bool,
}

/// `api/catalogs/{id}/map` is a list of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub specimen: Specimen,
    pub at: [f32; 2],
    pub status: Status,
    pub quirks: Vec<String>,
}

/// `api/catalogs/{id}/specimens/{name}` is one of these, or `None` until it is scanned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecimenView {
    pub entry: Entry,
    /// Of its status.
    pub reason: String,
    pub identity: Option<Answer>,
    /// To the suite's prompts, as far as it has been tested.
    pub answers: Vec<Answer>,
    /// These three have each specimen's similarity.
    pub by_quirks: Vec<(Entry, f32)>,
    pub by_replies: Vec<(Entry, f32)>,
    pub shadow: Option<(Entry, f32)>,
    pub cousins: Vec<Entry>,
    /// Ascending. Empty until it is examined.
    pub responses: Vec<Response>,
    /// `None` until the lab's passages have been read.
    pub contexts: Option<Vec<NeuronContexts>>,
}

/// A neuron's name, and where it is highest and lowest without steering.
pub type NeuronContexts = (String, [Vec<Context>; 2]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub prompt: Prompt,
    pub steered: Reply,
    pub control: Reply,
}

/// A specimen at a multiple of its doses, beside random directions of that size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub factor: f32,
    pub own: Measures,
    pub controls: Vec<Measures>,
}
