//! Text to tokens, as `tokenizer.json` says.

use anyhow::{Context, Result, anyhow, ensure};
use std::{ops::Range, path::Path};
use tokenizers::{AddedVocabulary, Encoding, Model, OffsetType, PreTokenizer};

/// Whether a passage starts with the beginning-of-text token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BeginningOfText {
    /// If `tokenizer.json` adds one.
    Tokenizer,
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tokenized {
    pub ids: Vec<u32>,
    /// Each token's bytes in the text; empty for a token that was added.
    pub offsets: Vec<Range<usize>>,
}

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The added tokens of `inner`, set to recognise control tokens too.
    with_controls: AddedVocabulary,
    /// Whether `inner` itself puts a token before the text.
    adds_beginning: bool,
    /// The token that goes before every passage under the chosen policy.
    pub beginning: Option<u32>,
}

impl Tokenizer {
    /// `configured` is the `bos_token_id` of the model's config.
    pub fn read(path: &Path, policy: BeginningOfText, configured: Option<u32>) -> Result<Self> {
        let failed = |error| anyhow!("cannot read {}: {error}", path.display());
        let mut inner = tokenizers::Tokenizer::from_file(path).map_err(failed)?;
        // A file may ask for these two, and either would change a passage silently.
        inner.with_padding(None).with_truncation(None).map_err(failed)?;
        let with_controls = inner.get_added_vocabulary().clone();
        // Despite its name, this makes a control token's spelling ordinary text.
        inner.set_encode_special_tokens(true);

        let probe = inner.encode("a", true).map_err(failed)?;
        let added = (probe.get_special_tokens_mask().first() == Some(&1)).then(|| probe.get_ids()[0]);
        let beginning = match policy {
            BeginningOfText::Tokenizer => added,
            BeginningOfText::Always => {
                Some(added.or(configured).context("this model has no beginning-of-text token")?)
            }
            BeginningOfText::Never => None,
        };
        Ok(Self { inner, with_controls, adds_beginning: added.is_some(), beginning })
    }

    pub fn id_of(&self, spelling: &str) -> Option<u32> {
        self.inner.token_to_id(spelling)
    }

    pub fn decode(&self, ids: &[u32]) -> String {
        self.inner.decode(ids, false).unwrap_or_default()
    }

    pub fn spelling(&self, id: u32) -> String {
        // Some decoders drop a text's leading space, so the token is decoded after itself.
        let (once, twice) = (self.decode(&[id]), self.decode(&[id, id]));
        twice.strip_prefix(&once).map_or(once.clone(), String::from)
    }

    pub fn tokenize(&self, text: &str) -> Result<Tokenized> {
        let encoding = self.inner.encode(text, true).map_err(untokenizable)?;
        let tokens = encoding
            .get_ids()
            .iter()
            .zip(encoding.get_offsets())
            .map(|(&id, &(start, end))| (id, start..end));
        let beginning = self.beginning.map(|id| (id, 0..0));
        let (ids, offsets) = beginning.into_iter().chain(tokens.skip(self.adds_beginning.into())).unzip();
        Ok(Tokenized { ids, offsets })
    }

    /// The tokens of `wrap(message)`, with none added. Only the wrapping can spell a control token.
    pub fn tokenize_wrapped(&self, message: &str, wrap: impl Fn(&str) -> Result<String>) -> Result<Vec<u32>> {
        let (text, spelled) = (wrap(message)?, self.controls_in(message)?);
        if spelled.is_empty() {
            return Ok(self.encode_with_controls(&text).map_err(untokenizable)?.get_ids().to_vec());
        }
        // With the message's own spellings blotted out, those that remain are the wrapping's.
        let mut blotted = message.as_bytes().to_vec();
        for place in spelled.into_iter().flat_map(|(_, bytes)| bytes) {
            if !blotted[place].is_ascii_whitespace() {
                blotted[place] = b'x';
            }
        }
        let blotted = wrap(&String::from_utf8(blotted)?)?;
        let misplaced = "the chat template cannot keep a control token in the message as ordinary text";
        ensure!(blotted.len() == text.len(), misplaced);
        let (mut ids, mut start) = (Vec::new(), 0);
        let controls = self.controls_in(&blotted)?.into_iter().map(|(id, bytes)| (Some(id), bytes));
        for (control, bytes) in controls.chain([(None, text.len()..text.len())]) {
            let ordinary = text.get(start..bytes.start).context(misplaced)?;
            ids.extend(self.inner.encode(ordinary, false).map_err(untokenizable)?.get_ids());
            ids.extend(control);
            start = bytes.end;
        }
        Ok(ids)
    }

    /// Each control token that the text spells, with its bytes.
    fn controls_in(&self, text: &str) -> Result<Vec<(u32, Range<usize>)>> {
        let encoding = self.encode_with_controls(text).map_err(untokenizable)?;
        let added = self.with_controls.get_added_tokens_decoder();
        let tokens = encoding.get_ids().iter().zip(encoding.get_offsets());
        let controls = tokens.filter(|(id, _)| added.get(id).is_some_and(|token| token.special));
        Ok(controls.map(|(&id, &(start, end))| (id, start..end)).collect())
    }

    /// The steps of `inner`, which saves a second copy of its vocabulary.
    fn encode_with_controls(&self, text: &str) -> tokenizers::Result<Encoding> {
        let mut pieces = self.with_controls.extract_and_normalize(self.inner.get_normalizer(), text);
        if let Some(splitter) = self.inner.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut pieces)?;
        }
        pieces.tokenize(|piece| self.inner.get_model().tokenize(piece.get()))?;
        pieces.into_encoding(None, 0, OffsetType::Byte)
    }
}

fn untokenizable(error: tokenizers::Error) -> anyhow::Error {
    anyhow!("cannot tokenize the text: {error}")
}
