//! What one expert does in a corpus.

use crate::api::PassageId;
use crate::ids::ExpertId;
use crate::imported::Origin;
use crate::splits::Split;
use crate::sums::{Activity, CLASSES};
use crate::text::{Span, clusters, spelling};
use serde::{Deserialize, Serialize};

const TOKENS_BEFORE: usize = 22;
const TOKENS_AFTER: usize = 14;

/// `api/corpora/{id}/experts/{expert}`. Each passage's first token is left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub expert: ExpertId,
    pub passages: u64,
    /// What it cannot support is empty below.
    pub imported: Option<Origin>,
    pub by_class: [Activity; CLASSES],
    /// Each label with its values.
    pub by_label: Vec<(String, Vec<(String, Activity)>)>,
    /// Those on which it fires most often beyond its overall rate. `Activity::tokens` counts that token.
    pub top_tokens: Vec<(String, Activity)>,
    /// How many tokens those were counted among: all, or a sample of a large corpus.
    pub ranked_tokens: u64,
    /// At most one from a passage.
    pub strongest: Vec<Context>,
    /// Drawn uniformly from all firings.
    pub sampled: Vec<Context>,
    /// With the correlation (phi) of firing on the same tokens.
    pub similar: Vec<(ExpertId, f32)>,
    /// The size of the sample that the correlations come from.
    pub similar_tokens: u64,
}

impl Profile {
    pub fn empty(expert: ExpertId, passages: u64, imported: Option<Origin>) -> Self {
        Self {
            expert,
            passages,
            imported,
            by_class: Default::default(),
            by_label: Vec::new(),
            top_tokens: Vec::new(),
            ranked_tokens: 0,
            strongest: Vec::new(),
            sampled: Vec::new(),
            similar: Vec::new(),
            similar_tokens: 0,
        }
    }
}

/// From each member's activity.
pub fn by_label(splits: &[Split], activities: &[Activity]) -> Vec<(String, Vec<(String, Activity)>)> {
    let total = |(value, members): &(String, Vec<usize>)| {
        (value.clone(), members.iter().map(|&member| activities[member]).sum())
    };
    splits.iter().map(|split| (split.key.clone(), split.sets.iter().map(total).collect())).collect()
}

/// One token in the text around it. Its strength is an expert's REAP, 1 for an imported firing, or the
/// damage of a knockout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub passage: PassageId,
    pub title: String,
    pub token: usize,
    /// Runs of text, each with any strength there.
    pub pieces: Vec<(String, Option<f32>)>,
    /// The piece that holds the token.
    pub focus: usize,
    pub strength: f32,
}

impl Context {
    /// `strengths` are the tokens that have one.
    pub fn around(
        (passage, title): (PassageId, String),
        (text, spans): (&str, &[Span]),
        strengths: &[(usize, f32)],
        (token, strength): (usize, f32),
    ) -> Self {
        let window = token.saturating_sub(TOKENS_BEFORE)..token + 1 + TOKENS_AFTER;
        let mut shown = clusters(spans, text.len());
        shown.retain(|cluster| cluster.tokens.end > window.start && cluster.tokens.start < window.end);
        let pieces = shown.iter().map(|cluster| {
            let inside = strengths.iter().filter(|own| cluster.tokens.contains(&own.0));
            (spelling(text, cluster.span).into(), inside.map(|own| own.1).reduce(f32::max))
        });
        let focus = shown.partition_point(|cluster| cluster.tokens.end <= token);
        Self { passage, title, token, pieces: pieces.collect(), focus, strength }
    }
}
