//! Routing that other programs recorded: what it holds, and what an import of it did.

use crate::api::{CorpusId, Manifest, ModelInfo};
use crate::edits::Edits;
use crate::format::counted;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The revision of a model that a lab knows from imports, which do not say what weights made them.
pub const IMPORTED: &str = "imported";
/// The model of the routing study, to which H6 and e164 belong.
pub const STUDY_MODEL: &str = "deepseek-ai/DeepSeek-V4-Flash-0731";
/// Stands for each token's id where a server returned none.
pub const UNKNOWN_TOKEN: u32 = u32::MAX;

/// What all the passages of an imported corpus have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub model: String,
    pub recorder: Recorder,
    pub detail: Detail,
    /// Routed layers of which nothing was recorded.
    pub missing_layers: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recorder {
    Study,
    Vllm,
    Sglang,
}

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    CorpusTotals,
    PassageTotals,
    /// The experts of each token, but not which token it is.
    Positions,
    /// With each token's id, and no tokenizer to spell it.
    TokenIds,
    Text,
}

impl Origin {
    pub fn has_tokens(&self) -> bool {
        self.detail >= Detail::Positions
    }

    /// Token classes, and the density of digits, come from text.
    pub fn has_text(&self) -> bool {
        self.detail == Detail::Text
    }

    /// Servers return no weights, and the study's totals per corpus hold no mean REAP.
    pub fn has_reap(&self) -> bool {
        self.detail == Detail::PassageTotals
    }

    /// What views cannot show of it, and how it was counted, in sentences.
    pub fn limits(&self) -> String {
        let limits = match self.detail {
            Detail::CorpusTotals => {
                "They count every token, and have no passages, token classes or mean REAP."
            }
            Detail::PassageTotals => "They count every token, and have no text or token classes.",
            Detail::Positions => "Tokens are shown by their position. There are no gates, REAP or losses.",
            Detail::TokenIds => "Tokens are shown by their id. There are no gates, REAP or losses.",
            Detail::Text => "There are no gates, REAP or losses.",
        };
        match self.missing_layers.as_slice() {
            [] => limits.into(),
            layers => format!("{limits} Not captured: {}.", layer_list(layers)),
        }
    }

    /// `device` names the program that recorded it.
    pub fn manifest(&self) -> Manifest {
        Manifest {
            model: self.model.clone(),
            revision: IMPORTED.into(),
            edits: Edits::default(),
            beginning_of_text: None,
            precision: "unknown".into(),
            device: self.recorder.name().into(),
            engine_version: 0,
        }
    }
}

/// Such as `expert ids from vLLM`.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.detail {
            Detail::CorpusTotals => "totals per corpus",
            Detail::PassageTotals => "totals per passage",
            Detail::Positions => "expert ids without tokens",
            Detail::TokenIds => "expert ids without text",
            Detail::Text => "expert ids",
        };
        write!(f, "{what} from {}", self.recorder.name())
    }
}

impl Recorder {
    pub fn name(self) -> &'static str {
        ["the study's observer", "vLLM", "SGLang"][self as usize]
    }
}

impl ModelInfo {
    /// Whether the lab knows it from imports alone.
    pub fn is_imported(&self) -> bool {
        self.revision == IMPORTED
    }
}

/// Such as `layer 3` or `layers 0 to 2, 7`. They ascend.
pub fn layer_list(layers: &[u16]) -> String {
    let run = |run: &[u16]| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    };
    let runs = Vec::from_iter(layers.chunk_by(|a, b| a + 1 == *b).map(run));
    format!("layer{} {}", if layers.len() == 1 { "" } else { "s" }, runs.join(", "))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoutingOptions {
    /// A hub id or a folder, or with a `shape` any name. The study's files are of its model by default.
    pub model: Option<String>,
    /// In place of the model's config.
    pub shape: Option<Shape>,
    /// By default each file's name, or the keys of a file of totals.
    pub corpus: Option<String>,
    /// Whether SGLang's rows may begin after the first token, although no record says so.
    pub starts_late: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub layers: u16,
    /// How many of the first layers have no router.
    pub dense_layers: u16,
    pub experts: usize,
    pub top_k: usize,
    pub route_scale: f32,
}

/// A record that was not stored, or an array of one that was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejected {
    pub file: String,
    /// Such as `line 7` or `quran`.
    pub record: String,
    /// `None` for the whole record.
    pub array: Option<String>,
    pub reason: String,
}

impl Rejected {
    /// Such as `core_agg.json, quran, array reap`.
    pub fn name(&self) -> String {
        let array = self.array.as_ref().map_or_default(|name| format!(", array {name}"));
        format!("{}, {}{array}", self.file, self.record)
    }
}

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub corpora: Vec<Arrivals>,
    pub rejected: Vec<Rejected>,
    /// What was assumed or left out, in sentences.
    pub notes: Vec<String>,
}

/// What came to one corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrivals {
    pub id: CorpusId,
    pub name: String,
    pub origin: Origin,
    /// The new records, and their tokens.
    pub records: u64,
    pub tokens: u64,
    /// Those that the corpus had already.
    pub known: u64,
}

impl fmt::Display for Arrivals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (records, tokens) = (counted(self.records, "record"), counted(self.tokens, "token"));
        match (self.origin.detail, self.known) {
            (Detail::CorpusTotals, 0) => write!(f, "the totals of {tokens}"),
            (Detail::CorpusTotals, _) if self.records == 0 => f.write_str("stored already"),
            (_, 0) => write!(f, "{records} ({tokens})"),
            (_, known) => write!(f, "{records} ({tokens}); {} stored already", counted(known, "record")),
        }
    }
}

/// Such as `2 records and 1 array rejected`, unless both are 0.
pub fn rejection_count(records: u64, arrays: u64) -> Option<String> {
    let counts = [(records, "record"), (arrays, "array")].into_iter().filter(|own| own.0 > 0);
    let counts = Vec::from_iter(counts.map(|(count, noun)| counted(count, noun)));
    (!counts.is_empty()).then(|| format!("{} rejected", counts.join(" and ")))
}

impl Receipt {
    pub fn rejected_records(&self) -> u64 {
        self.rejected.iter().filter(|own| own.array.is_none()).count() as u64
    }

    pub fn rejection_count(&self) -> Option<String> {
        rejection_count(self.rejected_records(), self.rejected.len() as u64 - self.rejected_records())
    }
}
