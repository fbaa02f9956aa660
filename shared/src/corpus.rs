//! What pages read of a corpus, and how they change one.

use crate::api::{CorpusId, Labels, PassageId};
use crate::filter::{Facet, Filter};
use crate::format::{counted, grouped};
use crate::import::{Change, Format};
use crate::imported::{Detail, Origin, Rejected, rejection_count};
use crate::sums::Sums;
use crate::text::TextCounts;
use serde::{Deserialize, Serialize};

/// The corpus that text pasted into a page goes to.
pub const PASTED_CORPUS: &str = "pasted";
/// Passages in one page of a listing.
pub const LISTED: usize = 50;
pub const MOST_REJECTED: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorpusSummary {
    pub id: CorpusId,
    pub name: String,
    pub first_passage: PassageId,
    pub passages: u64,
    pub captured: u64,
    /// Passages that may be published.
    pub public: u64,
    /// Passages with no capture, because the run was refused or broke an invariant. Of imported routing, the
    /// records that did not become passages.
    pub rejected: u64,
    /// A corpus holds either text for the engine to capture, or routing that was imported.
    pub imported: Option<Origin>,
    /// Of imported routing: the arrays that were rejected from stored records, and the tokens.
    pub rejected_arrays: u64,
    pub imported_tokens: u64,
}

impl CorpusSummary {
    /// Whether its passages can be read token by token.
    pub fn has_tokens(&self) -> bool {
        self.imported.as_ref().is_none_or(Origin::has_tokens)
    }

    /// Whether its tokens have classes.
    pub fn has_text(&self) -> bool {
        self.imported.as_ref().is_none_or(Origin::has_text)
    }

    /// Such as `6 passages, 5 captured, 1 rejected`.
    pub fn holdings(&self) -> String {
        let passages = counted(self.passages, "passage");
        let Some(origin) = &self.imported else {
            let rejected = (self.rejected > 0).then(|| format!(", {} rejected", grouped(self.rejected)));
            return format!(
                "{passages}, {} captured{}",
                grouped(self.captured),
                rejected.unwrap_or_default()
            );
        };
        let held = match origin.detail {
            Detail::CorpusTotals => format!("totals of {}", counted(self.imported_tokens, "token")),
            _ => passages,
        };
        let rejected = rejection_count(self.rejected, self.rejected_arrays).map(|count| format!(", {count}"));
        format!("{held} imported{}", rejected.unwrap_or_default())
    }
}

/// `api/corpora/{id}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorpusDetails {
    pub facets: Vec<Facet>,
    /// Oldest first.
    pub imports: Vec<ImportRecord>,
    /// What imports of routing rejected, up to `MOST_REJECTED`.
    pub rejected: Vec<Rejected>,
}

/// What reading one document did to its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportRecord {
    pub source: String,
    pub format: Format,
    pub passages: u64,
    /// Digits and newlines in the passages that came out.
    pub counts: TextCounts,
    pub changes: Vec<Change>,
}

/// What an import would store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub records: Vec<ImportRecord>,
    /// The first passages: labels and text.
    pub samples: Vec<(Labels, String)>,
}

/// `api/corpora/{id}/passages`, under a filter and from `skip` on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// How many the filter keeps.
    pub total: u64,
    pub passages: Vec<PassageSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassageSummary {
    pub id: PassageId,
    pub title: String,
    pub labels: Labels,
    /// The start of the text.
    pub opening: String,
    pub counts: TextCounts,
    pub captured: bool,
    pub is_public: bool,
    /// `None` unless its routing was imported.
    pub imported_tokens: Option<u64>,
}

impl Listing {
    /// From `corpora/{id}/texts` on a site, which is every passage with its whole text.
    pub fn of(passages: &[(PassageSummary, String)], filter: &Filter, skip: usize) -> Self {
        let kept =
            Vec::from_iter(passages.iter().filter(|(own, text)| filter.keeps(&own.title, &own.labels, text)));
        Self {
            total: kept.len() as u64,
            passages: kept.iter().skip(skip).take(LISTED).map(|own| own.0.clone()).collect(),
        }
    }
}

/// `api/corpora/{id}/totals`: over the captured passages that a filter keeps. With `tokens`, the sums
/// are over that class of token alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorpusTotals {
    pub passages: u64,
    pub counts: TextCounts,
    pub sums: Sums,
}

/// `api/parallels` is a list of these: the passages that share a `ref` label and have a `version`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parallel {
    pub reference: String,
    pub versions: Vec<(PassageId, String)>,
}

/// The passages that an action applies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Passages {
    Listed(Vec<PassageId>),
    Matching(CorpusId, Filter),
}
