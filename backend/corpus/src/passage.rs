//! A passage: a text and its labels.

use crate::label::{label, set_label, typed_value};
use anyhow::{Result, ensure};
use routescope_shared::format::grouped;
use routescope_shared::text::MAX_TEXT_BYTES;
use routescope_shared::verses::{Verse, fit};
use serde_json::{Map, Value, json};

const TITLE_CHARACTERS: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub text: String,
    /// Any JSON values, kept as they came.
    pub labels: Map<String, Value>,
}

impl Passage {
    /// Line ends become `\n`. Nothing else in the text is changed.
    pub fn new(text: &str, labels: Map<String, Value>) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the text is empty");
        let (bytes, limit) = (text.len() as u64, MAX_TEXT_BYTES as u64);
        ensure!(bytes <= limit, "the text has {} bytes, and the limit is {}", grouped(bytes), grouped(limit));
        Ok(Self { text: with_line_feeds(text), labels })
    }

    /// Stores the verses in the `verses` label, each as `[first, last, start byte, end byte]`.
    pub fn with_verses(text: &str, verses: &[Verse], labels: Map<String, Value>) -> Result<Self> {
        ensure!(fit(verses, text), "the verses are empty, out of order or outside the text");
        let mut passage = Self::new(text, labels)?;
        // Each `\r\n` before a byte has become one byte shorter.
        let shortened: Vec<usize> = text.match_indices("\r\n").map(|(at, end)| at + end.len()).collect();
        let moved = |byte: u32| byte as usize - shortened.partition_point(|&end| end <= byte as usize);
        let row =
            |verse: &Verse| json!([verse.first, verse.last, moved(verse.span[0]), moved(verse.span[1])]);
        set_label(
            &mut passage.labels,
            "verses",
            (!verses.is_empty()).then(|| verses.iter().map(row).collect::<Value>()),
        );
        Ok(passage)
    }

    /// Empty unless the `verses` label fits the text.
    pub fn verses(&self) -> Vec<Verse> {
        verses_of(&self.text, &self.labels)
    }

    /// A label as text, whatever the case of its key.
    pub fn label(&self, key: &str) -> Option<String> {
        label(&self.labels, key)
    }

    /// Sets a label to a value as a person types it. An empty one removes the label.
    pub fn relabel(&mut self, key: &str, typed: &str) {
        set_label(&mut self.labels, key, typed_value(typed));
    }

    /// The `title` label, or else the first words.
    pub fn title(&self) -> String {
        let source = self.label("title").filter(|title| !title.trim().is_empty());
        let mut title = String::new();
        for word in source.as_ref().unwrap_or(&self.text).split_whitespace() {
            if title.chars().count() + word.chars().count() > TITLE_CHARACTERS {
                let kept =
                    if title.is_empty() { word.chars().take(TITLE_CHARACTERS).collect() } else { title };
                return format!("{}…", kept.trim_end());
            }
            title += word;
            title += " ";
        }
        title.trim_end().into()
    }
}

pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn verses_of(text: &str, labels: &Map<String, Value>) -> Vec<Verse> {
    let rows = label(labels, "verses").and_then(|rows| serde_json::from_str::<Vec<_>>(&rows).ok());
    let verse = |(first, last, start, end)| Verse { first, last, span: [start, end] };
    let verses: Vec<Verse> = rows.into_iter().flatten().map(verse).collect();
    if fit(&verses, text) { verses } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_value_replaces_the_old_in_any_case_and_script() {
        let mut passage = Passage::new("Pluie", crate::labels! { "Époque": "baroque" }).unwrap();
        passage.relabel("époque", "moderne");
        assert_eq!((passage.labels.len(), passage.label("ÉPOQUE").as_deref()), (1, Some("moderne")));
    }

    #[test]
    fn verses_follow_the_line_ends_and_a_stale_label_is_ignored() {
        let verses = [Verse { first: 1, last: 2, span: [0, 2] }, Verse { first: 3, last: 3, span: [4, 6] }];
        let mut passage = Passage::with_verses("ab\r\ncd", &verses, Map::new()).unwrap();
        assert_eq!(passage.label("verses").unwrap(), "[[1,2,0,2],[3,3,3,5]]");
        assert_eq!(passage.verses()[1].span, [3, 5]);
        passage.text.pop();
        assert_eq!(passage.verses(), []);
        assert!(Passage::with_verses("ab", &verses, Map::new()).is_err());
    }
}
