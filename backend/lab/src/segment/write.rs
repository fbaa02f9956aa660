//! Encoding a segment.

use super::columns::Columns;
use super::totals::{Joined, Plane};
use super::{STEPS_PER_OCTAVE, norm, transposed, view};
use crate::checked;
use crate::imported::{Choices, Counts};
use anyhow::Result;
use half::{f16, vec::HalfFloatVecExt};
use routescope_engine::Speller;
use routescope_shared::capture::{Capture, Routing};
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::UNKNOWN_TOKEN;
use routescope_shared::sums::{CLASSES, Sums};
use routescope_shared::text::{Span, TokenClass, spelling};
use safetensors::Dtype;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

/// One passage on its way into a segment. What an import lacks is empty.
#[derive(Default)]
pub struct Entry {
    pub text: String,
    tokens: Vec<u32>,
    spans: Vec<Span>,
    classes: Vec<TokenClass>,
    nll: Vec<f32>,
    /// With the rows as the first axis.
    by_row: Routing,
    planes: [Plane; CLASSES],
}

impl Entry {
    /// `offsets` are the tokens' bytes in the text.
    pub fn new(text: &str, offsets: &[Range<usize>], capture: &Capture, geometry: &Geometry) -> Self {
        let spans = whole_graphemes(text, offsets);
        let classes: Vec<_> = spans.iter().map(|&span| TokenClass::of(spelling(text, span))).collect();
        let (Routing { experts, gates, norms, margins }, rows, top_k) =
            (&capture.routing, geometry.rows(), geometry.top_k());
        Self {
            text: text.into(),
            tokens: capture.tokens.clone(),
            nll: [&[0.0][..], &capture.nll].concat(),
            by_row: Routing {
                experts: transposed(experts, rows, top_k),
                gates: transposed(gates, rows, top_k),
                norms: transposed(norms, rows, top_k),
                margins: transposed(margins, rows, 1),
            },
            planes: Plane::each_of(&Sums::of(&capture.routing, &classes, geometry)),
            spans,
            classes,
        }
    }

    /// Without a `speller`, each token is written as its id or else its position, and is of the class `Other`.
    pub fn of_choices(
        tokens: Vec<u32>,
        speller: Option<&Speller>,
        choices: Choices,
        geometry: &Geometry,
    ) -> Self {
        let (text, offsets) = speller.map_or_else(|| stand_ins(&tokens), |speller| speller.spell(&tokens));
        let spans = whole_graphemes(&text, &offsets);
        let class = |(&id, &span)| match speller {
            Some(speller) if !speller.is_control(id) => TokenClass::of(spelling(&text, span)),
            _ => TokenClass::Other,
        };
        let classes: Vec<_> = tokens.iter().zip(&spans).map(class).collect();
        let planes = Plane::each_of(&choices.sums(&classes, geometry));
        let by_row = Routing { experts: choices.into_rows(), ..Routing::default() };
        Self { text, tokens, spans, classes, nll: Vec::new(), by_row, planes }
    }

    pub fn of_counts(counts: &Counts) -> Self {
        Self { planes: Plane::each_of(counts.sums()), ..Self::default() }
    }

    pub fn has_reap(&self) -> bool {
        self.planes.iter().any(Plane::has_reap)
    }
}

fn stand_ins(tokens: &[u32]) -> (String, Vec<Range<usize>>) {
    let mut text = String::new();
    let write = |(position, &id): (usize, &u32)| {
        let start = text.len();
        text += &if id == UNKNOWN_TOKEN { format!(" #{position}") } else { format!(" ⟨{id}⟩") };
        start..text.len()
    };
    let offsets = tokens.iter().enumerate().map(write).collect();
    (text, offsets)
}

/// Widens each range so that it parts no letter from its marks and no emoji sequence.
fn whole_graphemes(text: &str, offsets: &[Range<usize>]) -> Vec<Span> {
    let bounds: Vec<usize> =
        text.grapheme_indices(true).map(|(start, _)| start).chain([text.len()]).collect();
    let floor = |byte| bounds[bounds.partition_point(|&bound| bound <= byte) - 1] as u32;
    let ceiling = |byte: usize| bounds[bounds.partition_point(|&bound| bound < byte.min(text.len()))] as u32;
    offsets.iter().map(|range| [floor(range.start), ceiling(range.end)]).collect()
}

/// The entries are of one kind: all captured, or all imported with the same parts.
pub fn encode(
    entries: &[Entry],
    geometry: &Geometry,
    missing_layers: &[u16],
    manifest: &str,
) -> Result<Vec<u8>> {
    /// Joins arrays of `[rows, any]` along their second axis.
    fn joined<T: Copy>(entries: &[Entry], rows: usize, part: impl Fn(&Entry) -> &[T]) -> Vec<T> {
        let of_row = |row: usize| {
            entries.iter().map(&part).map(move |all| &all[row * all.len() / rows..][..all.len() / rows])
        };
        Vec::from_iter((0..rows).flat_map(of_row)).concat()
    }
    let (tokens, spans) =
        (joined(entries, 1, |entry| &entry.tokens), joined(entries, 1, |entry| &entry.spans));
    let classes: Vec<u8> =
        entries.iter().flat_map(|entry| &entry.classes).map(|&class| class as u8).collect();
    let nll = joined(entries, 1, |entry| &entry.nll);
    let mut starts = vec![0u32];
    for entry in entries {
        starts.push(starts[starts.len() - 1] + entry.tokens.len() as u32);
    }

    let captured: Vec<u8> =
        geometry.routed_layers.iter().map(|layer| (!missing_layers.contains(layer)).into()).collect();
    let rows = geometry.rows() - missing_layers.len();
    let experts = joined(entries, rows, |entry| &entry.by_row.experts);
    let narrow: Option<Vec<u8>> =
        (geometry.experts <= 256).then(|| experts.iter().map(|&id| id as u8).collect());
    let gates = Vec::<f16>::from_f32_slice(&joined(entries, rows, |entry| &entry.by_row.gates));
    let norms = joined(entries, rows, |entry| &entry.by_row.norms).into_iter();
    // The cast saturates, so zero, whose logarithm is minus infinity, becomes `ZERO_NORM`.
    let log2_norms: Vec<i16> = norms.map(|norm| (norm.log2() * STEPS_PER_OCTAVE).round() as i16).collect();
    let margins = joined(entries, rows, |entry| &entry.by_row.margins).into_iter();
    let margins: Vec<f16> = margins.map(|margin| f16::from_f32(margin).min(f16::MAX)).collect();

    // Of the values as they are read back, so that no stored firing exceeds its peak.
    let (slots, mut peaks) = ([rows, tokens.len(), geometry.top_k()], vec![0f32; geometry.cells()]);
    for row in (0..rows).filter(|_| !gates.is_empty()) {
        for passage in starts.windows(2) {
            let slot = |token: u32| (row * slots[1] + token as usize) * slots[2];
            for slot in slot(passage[0] + 1)..slot(passage[1]) {
                let peak = &mut peaks[row * geometry.experts + usize::from(experts[slot])];
                *peak = peak.max(gates[slot].to_f32() * norm(log2_norms[slot]));
            }
        }
    }

    let planes =
        Vec::from_iter((0..CLASSES).flat_map(|class| entries.iter().map(move |own| &own.planes[class])));
    let (totals, columns) = (Joined::new(&planes)?, Columns::new(&planes, geometry.cells())?);
    let mut tensors = [totals.tensors()?, columns.tensors()?].concat();
    tensors.push(("captured", view(Dtype::U8, &[captured.len()], &captured)?));
    if !tokens.is_empty() {
        tensors.extend([
            ("starts", view(Dtype::U32, &[starts.len()], &starts)?),
            ("tokens", view(Dtype::U32, &[tokens.len()], &tokens)?),
            ("spans", view(Dtype::U32, &[tokens.len(), 2], &spans)?),
            ("classes", view(Dtype::U8, &[tokens.len()], &classes)?),
            (
                "experts",
                narrow
                    .as_ref()
                    .map_or_else(|| view(Dtype::U16, &slots, &experts), |own| view(Dtype::U8, &slots, own))?,
            ),
        ]);
    }
    if !nll.is_empty() {
        tensors.extend([
            ("nll", view(Dtype::F32, &[tokens.len()], &nll)?),
            ("gates", view(Dtype::F16, &slots, &gates)?),
            ("log2_norms", view(Dtype::I16, &slots, &log2_norms)?),
            ("margins", view(Dtype::F16, &slots[..2], &margins)?),
            ("peaks", view(Dtype::F32, &[peaks.len()], &peaks)?),
        ]);
    }
    let metadata = [("manifest".into(), manifest.into()), ("experts".into(), geometry.experts.to_string())];
    checked::serialize(tensors, metadata.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_keep_marks_and_emoji_sequences_whole() {
        let text = "שָׁ👩‍🔬";
        let offsets: Vec<_> = text.char_indices().map(|(start, c)| start..start + c.len_utf8()).collect();
        let spellings: Vec<_> =
            whole_graphemes(text, &offsets).into_iter().map(|span| spelling(text, span)).collect();
        assert_eq!(spellings, ["שָׁ", "שָׁ", "שָׁ", "👩‍🔬", "👩‍🔬", "👩‍🔬"]);
    }
}
