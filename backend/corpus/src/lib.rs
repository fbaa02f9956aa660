//! Reads documents into labelled passages. Line ends are normalised; every other change is recorded.

mod changes;
mod cut;
mod files;
pub mod gutenberg;
mod import;
mod intake;
pub mod jsonl;
pub mod kjv;
mod label;
mod parallel;
mod passage;
pub mod recipe;
mod reference;
pub mod scripture;
mod table;

pub use files::{Documents, documents};
pub use import::{Import, read, text_of};
pub use label::labels_as_text;
pub use passage::Passage;
pub use reference::Reference;

/// A pattern that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&$source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;

/// Labels from the fields of a JSON object. A field that is `None` is left out.
macro_rules! labels {
    ($($key:literal: $value:expr),* $(,)?) => {{
        let mut labels = serde_json::Map::new();
        $($crate::label::set_label(&mut labels, $key, $value);)*
        labels
    }};
}
use labels;
