//! What the server and its page say to each other. Each type names the path that serves it.

use crate::claim::{ClaimId, Step};
use crate::corpus::{CorpusSummary, Passages, Preview};
use crate::deck::{DeckEdit, DeckId, Slide};
use crate::edits::Edits;
use crate::experiment::Cost;
use crate::geometry::Geometry;
use crate::ids::ExpertId;
use crate::import::{Document, ImportOptions};
use crate::imported::{Origin, Receipt, RoutingOptions};
use crate::job::{Job, JobId, Task};
use crate::relay::Layout;
use crate::report::ReportId;
use crate::specimens::{CatalogId, Settings};
use crate::story::Block;
use crate::sums::Sums;
use crate::text::Span;
use crate::variant::Variant;
use crate::verses::Verse;
use crate::view::View;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type CorpusId = i64;
pub type PassageId = i64;
/// A passage's free-form labels, as text.
pub type Labels = BTreeMap<String, String>;

/// The most that a page may post at once.
pub const MAX_UPLOAD_BYTES: usize = 128 << 20;

/// What a caller may see and do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Sees only what is public, as on a published site.
    Public,
    Viewer,
    Editor,
}

impl Role {
    /// Why it can start no work, as a sentence.
    pub fn limit(self) -> Option<&'static str> {
        match self {
            Self::Public => Some("There is no model here, so only what the lab ran before can be shown."),
            Self::Viewer => Some("This lab is open for viewing only, so nothing new can be run."),
            Self::Editor => None,
        }
    }
}

/// `api/overview`: small, and polled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// The hub id or folder of the model that the pages show.
    pub model_name: String,
    /// That name without any folders of this machine.
    pub public_name: String,
    /// `None` until that model has first been opened or imported.
    pub model: Option<ModelInfo>,
    pub role: Role,
    /// Why this server does not run it, as a sentence.
    pub cannot_run: Option<String>,
    /// The names of all that the pages can show.
    pub models: Vec<String>,
    /// Without the imported routing of other models.
    pub corpora: Vec<CorpusSummary>,
    pub groups: Vec<Group>,
    /// The ids and names of the specimen catalogs, oldest first.
    pub catalogs: Vec<(CatalogId, String)>,
    /// The ids and titles, newest first.
    pub decks: Vec<(DeckId, String)>,
    /// The file name of the model's Jacobian lens.
    pub fitted_lens: Option<String>,
    /// Grows whenever anything in the lab changes but its jobs.
    pub revision: u64,
    /// Every job that has not ended, and the latest ones that have.
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// A hub id or a folder.
    pub name: String,
    /// The hub's commit, a hash of the folder's files, or `imported`.
    pub revision: String,
    pub family: String,
    pub geometry: Geometry,
    /// Of the residual stream.
    pub width: usize,
    /// In each layer's MLP; 0 if any layer is routed.
    pub neurons: usize,
    pub vocabulary: usize,
    /// The longest passage that the model takes.
    pub max_tokens: usize,
}

/// A named set of one model's experts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub experts: Vec<ExpertId>,
    /// How the experts were chosen.
    pub description: String,
    /// The works whose text selected the experts. Testing the group on them is no evidence.
    pub selected_on: Vec<String>,
}

impl Group {
    /// A group that no measurement selected.
    pub fn picked(name: String, experts: Vec<ExpertId>) -> Self {
        Self { name, experts, description: "Picked by a user of this lab.".into(), selected_on: Vec::new() }
    }

    /// A saved group by its name, or a list of experts, which gets none. A list that is part of a saved
    /// group, or holds one, was selected on that group's works too.
    pub fn read(text: &str, groups: &[Self]) -> Result<Self, String> {
        if let Some(group) = Self::named(groups, text) {
            return Ok(group.clone());
        }
        let experts =
            ExpertId::parse_list(text).map_err(|error| format!("{error}, nor a group of this model"))?;
        let holds = |outer: &[ExpertId], inner: &[ExpertId]| inner.iter().all(|id| outer.contains(id));
        let kin = groups.iter().filter(|own| holds(&own.experts, &experts) || holds(&experts, &own.experts));
        let selected_on = kin.flat_map(|group| group.selected_on.clone()).collect();
        Ok(Self { name: String::new(), experts, description: String::new(), selected_on })
    }

    /// In any letter case.
    pub fn named<'a>(groups: &'a [Self], name: &str) -> Option<&'a Self> {
        groups.iter().find(|group| group.name.eq_ignore_ascii_case(name.trim()))
    }
}

/// `api/passages/{variant}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassageView {
    pub variant: Variant,
    pub corpus: CorpusId,
    /// The passages before and after this one in its corpus.
    pub neighbours: [Option<PassageId>; 2],
    pub title: String,
    pub labels: Labels,
    pub text: String,
    pub verses: Vec<Verse>,
    /// `None` too for imported totals, which have no tokens.
    pub capture: Option<CaptureHeader>,
    pub imported: Option<Origin>,
    /// Under a knockout: the losses of the run that differs in nothing else.
    pub unedited_nll: Option<Vec<f32>>,
    /// Why the last attempt left no capture.
    pub rejection: Option<String>,
}

impl PassageView {
    /// The same words in the other layout. An import cannot be re-laid, so it has its neighbour.
    pub fn counterpart(&self) -> Variant {
        if self.imported.is_some() {
            return self.neighbours[1].or(self.neighbours[0]).unwrap_or(self.variant.passage).into();
        }
        let other = if Layout::of(&self.text) == Layout::Verse { Layout::Prose } else { Layout::Verse };
        Variant { layout: Some(other), ..self.variant.clone() }
    }
}

/// All of a capture but its routing, which is at `api/captures/{key}/{piece}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaptureHeader {
    /// A hash of the manifest and the text.
    pub key: String,
    pub manifest: Manifest,
    pub tokens: Vec<u32>,
    pub spans: Vec<Span>,
    /// `[tokens - 1]`, in nats: entry `i` is the loss on token `i + 1`. Empty in an import.
    pub nll: Vec<f32>,
    pub sums: Sums,
}

/// Everything but the text that decides a capture's numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub model: String,
    pub revision: String,
    pub edits: Edits,
    /// The token put before every passage, if any.
    pub beginning_of_text: Option<u32>,
    pub precision: String,
    /// The device and its kernels, such as `cpu avx2 int16`.
    pub device: String,
    /// Changes when the engine's arithmetic does.
    pub engine_version: u32,
}

/// Posted to `api/actions`: every change that a page can make. The reply is an [`Outcome`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Adds a passage to the corpus of pasted text, and captures it.
    Paste {
        text: String,
    },
    /// Adds the KJV's text of a reference, and a user's own version of it: a name and a text.
    LookUp {
        reference: String,
        own: Option<(String, String)>,
    },
    /// Downloads a Project Gutenberg book, and stores nothing.
    FetchBook(u32),
    /// Reads documents into the corpus of this name. Without a name it only previews them.
    Import {
        documents: Vec<Document>,
        options: ImportOptions,
        corpus: Option<String>,
    },
    /// Stores routing that another program recorded.
    ImportRouting {
        documents: Vec<Document>,
        options: RoutingOptions,
    },
    /// An empty value removes the label.
    Relabel {
        passages: Passages,
        key: String,
        value: String,
    },
    Delete(Passages),
    /// Whether they may be published.
    MarkPassages(Passages, bool),
    MarkCatalog(CatalogId, bool),
    /// Makes a fitted file the model's Jacobian lens.
    AddLens(Document),
    Start(Task),
    Cancel(JobId),
    Resume(JobId),
    SaveGroup {
        name: String,
        experts: Vec<ExpertId>,
        /// The corpus whose figures were in view when the experts were picked.
        picked_on: Option<CorpusId>,
    },
    DeleteGroup {
        name: String,
    },
    /// Says what an experiment or a study would take, and changes nothing.
    Price(Task),
    DeleteReport(ReportId),
    AddClaim {
        author: String,
        statement: String,
        evidence: Vec<ReportId>,
    },
    MoveClaim(ClaimId, Step),
    DeleteClaim(ClaimId),
    /// With a document, that is the new prompt suite.
    Configure(CatalogId, Settings, Option<Document>),
    /// Refused if the story is no longer at this version.
    SaveStory {
        markdown: String,
        version: u32,
    },
    /// Says what some Markdown would look like, and changes nothing.
    PreviewStory(String),
    /// At its end, with a caption.
    AddToStory(View, String),
    /// With a title, and any first slide.
    AddDeck(String, Option<Slide>),
    DraftDeck(Vec<ReportId>),
    EditDeck(DeckId, DeckEdit),
    DeleteDeck(DeckId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Passage(PassageId),
    Pair(PassageId, PassageId),
    Corpus(CorpusId),
    Document(Document),
    Preview(Preview),
    Receipt(Receipt),
    Cost(Cost),
    Deck(DeckId),
    Blocks(Vec<Block>),
}
