//! Turns the token ids that a server returned into text.

use crate::config::Config;
use crate::tokenizer::{BeginningOfText, Tokenizer};
use anyhow::Result;
use serde_json::Value;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

pub struct Speller {
    tokenizer: Tokenizer,
    /// By id, filled as they are met.
    spellings: Vec<OnceLock<String>>,
    controls: HashSet<u32>,
}

impl Speller {
    /// No tokenizer has this many tokens.
    pub const MAX_VOCABULARY: usize = 1 << 20;

    pub fn read(path: &Path) -> Result<Self> {
        let tokenizer = Tokenizer::read(path, BeginningOfText::Tokenizer, None)?;
        let added: Vec<Value> = Config::read(path)?.optional("added_tokens")?.unwrap_or_default();
        let is_control =
            |token: &&Value| token["content"].as_str().is_some_and(|text| text.starts_with(['<', '[']));
        let controls =
            added.iter().filter(is_control).filter_map(|token| token["id"].as_u64()?.try_into().ok());
        Ok(Self {
            tokenizer,
            spellings: vec![OnceLock::new(); Self::MAX_VOCABULARY],
            controls: controls.collect(),
        })
    }

    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.tokenize(text)?.ids)
    }

    /// Whether it is a marker such as a chat template puts around a message.
    pub fn is_control(&self, id: u32) -> bool {
        self.controls.contains(&id)
    }

    /// The text, with control tokens spelled out, and each token's bytes in it. Tokens that split a character
    /// share its bytes.
    pub fn spell(&self, ids: &[u32]) -> (String, Vec<Range<usize>>) {
        // Bytes that never come to a whole character end a run all the same.
        const LONGEST_RUN: usize = 16;
        let (mut text, mut offsets) = (String::new(), Vec::with_capacity(ids.len()));
        while let Some(&id) = ids.get(offsets.len()) {
            let (rest, start) = (&ids[offsets.len()..], text.len());
            let alone = self
                .spellings
                .get(id as usize)
                .map_or("", |own| own.get_or_init(|| self.tokenizer.spelling(id)));
            let mut run = 1;
            text += alone;
            while text[start..].ends_with(char::REPLACEMENT_CHARACTER) && run < rest.len().min(LONGEST_RUN) {
                run += 1;
                text.replace_range(start.., &self.tokenizer.decode(&rest[..run]));
            }
            offsets.extend(std::iter::repeat_n(start..text.len(), run));
        }
        (text, offsets)
    }
}
