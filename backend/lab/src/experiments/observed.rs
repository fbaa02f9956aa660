//! One text's stored capture, as experiments read it. The first token is an attention sink, and
//! nothing here counts it.

use crate::segment::Segment;
use anyhow::Result;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::Sums;
use routescope_shared::text::{Span, TokenClass, spelling};
use routescope_stats::Tally;
use std::path::PathBuf;

#[derive(Default)]
pub struct Observed {
    pub text: String,
    pub tokens: Vec<u32>,
    pub spans: Vec<Span>,
    pub classes: Vec<TokenClass>,
    /// `[tokens - 1]`: entry `i` is the loss on token `i + 1`.
    pub nll: Vec<f32>,
    /// `[experts of the group, tokens]`.
    pub fired: Vec<Vec<bool>>,
    pub segment: PathBuf,
    position: usize,
}

impl Observed {
    /// From a segment's file and a position there. Imported totals give no tokens, and only their `firings`.
    pub fn read(
        (path, position): (PathBuf, usize),
        text: String,
        group: &[ExpertId],
        geometry: &Geometry,
    ) -> Result<Self> {
        let segment = Segment::open(&path)?;
        if !segment.has_tokens() {
            return Ok(Self { segment: path, position, ..Self::default() });
        }
        let (range, (tokens, spans, nll)) = (segment.range_of(position)?, segment.tokens(position)?);
        let classes = segment.classes(range.clone())?;
        let fired = |&id: &ExpertId| {
            let choices = segment.experts(geometry.row_of(id)?, range.clone())?;
            Ok(choices.chunks(geometry.top_k()).map(|chosen| chosen.contains(&id.expert)).collect())
        };
        let fired = group.iter().map(fired).collect::<Result<_>>()?;
        Ok(Self { text, tokens, spans, classes, nll, fired, segment: path, position })
    }

    pub fn of_classes(&self, classes: &[TokenClass]) -> impl Iterator<Item = usize> {
        (1..self.tokens.len()).filter(|&token| classes.contains(&self.classes[token]))
    }

    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.of_classes(&[TokenClass::Word])
    }

    /// Whether the token after this one is a word.
    pub fn predicts_word(&self, at: usize) -> bool {
        self.classes[at + 1] == TokenClass::Word
    }

    pub fn spelling(&self, token: usize) -> &str {
        spelling(&self.text, self.spans[token])
    }

    /// The share of the tokens fed in that have a digit, the first token too.
    pub fn digit_density(&self) -> f64 {
        let has_digit = |token: &usize| self.spelling(*token).contains(char::is_numeric);
        (0..self.tokens.len()).filter(has_digit).count() as f64 / self.tokens.len() as f64
    }

    /// How many of the group's experts a token went to.
    pub fn hits(&self, token: usize) -> usize {
        self.fired.iter().filter(|fired| fired[token]).count()
    }

    /// The group's firings on some tokens, out of one chance for each expert and token.
    pub fn tally(&self, tokens: impl IntoIterator<Item = usize>) -> Tally {
        let of_token = |token| Tally { total: self.hits(token) as f64, tokens: self.fired.len() as f64 };
        tokens.into_iter().map(of_token).sum()
    }

    /// The firings of every expert on some classes of token, and the number of those tokens.
    pub fn firings(&self, classes: &[TokenClass]) -> Result<(Vec<u32>, usize)> {
        Segment::open(&self.segment)?.firings(&[self.position], classes)
    }

    /// The first token too.
    pub fn length(&self) -> Result<usize> {
        Ok(if self.tokens.is_empty() { self.firings(&TokenClass::ALL)?.1 } else { self.tokens.len() })
    }

    /// As `firings`, on these tokens.
    pub fn firings_at(&self, tokens: &[usize], geometry: &Geometry) -> Result<(Vec<u32>, usize)> {
        let (segment, top_k) = (Segment::open(&self.segment)?, geometry.top_k());
        let (range, mut firings) = (segment.range_of(self.position)?, vec![0; geometry.cells()]);
        for (row, firings) in firings.chunks_mut(geometry.experts).enumerate() {
            let choices = segment.experts(row, range.clone())?;
            let chosen = tokens.iter().filter_map(|&token| choices.chunks(top_k).nth(token)).flatten();
            chosen.for_each(|&expert| firings[usize::from(expert)] += 1);
        }
        Ok((firings, tokens.len()))
    }

    pub fn word_sums(&self) -> Result<Sums> {
        Segment::open(&self.segment)?.sums(&[self.position], &[TokenClass::Word])
    }

    /// The tokens that went to one expert, each with its REAP.
    pub fn reaps(&self, id: ExpertId, geometry: &Geometry) -> Result<Vec<(usize, f32)>> {
        let segment = Segment::open(&self.segment)?;
        let mut reaps = segment.reaps(geometry.row_of(id)?, id.expert, segment.range_of(self.position)?)?;
        reaps.retain(|&(token, _)| token > 0);
        Ok(reaps)
    }
}
