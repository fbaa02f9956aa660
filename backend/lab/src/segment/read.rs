//! Reading parts of a segment. Ranges count the segment's tokens, and positions its passages.

use super::columns::read_column;
use super::totals::read_planes;
use super::{norm, slots_of, transposed};
use crate::checked::{self, CheckedFile};
use crate::files::damaged;
use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use half::{f16, slice::HalfFloatSliceExt};
use routescope_shared::capture::Routing;
use routescope_shared::sums::{Activity, CLASSES, Sums};
use routescope_shared::text::{Span, TokenClass};
use safetensors::Dtype;
use std::ops::Range;
use std::path::Path;

pub struct Segment {
    file: CheckedFile,
    /// For each row, its index in the tensors, unless an import lacks it.
    stored_rows: Vec<Option<usize>>,
    experts: usize,
    /// Both are 0 in a segment of imported totals.
    tokens: usize,
    top_k: usize,
}

impl Segment {
    pub fn open(path: &Path) -> Result<Self> {
        let file = checked::open(path)?;
        let captured: Vec<u8> = file.read("captured", 0..file.info("captured")?.shape.iter().product())?;
        let mut indices = 0..;
        let stored_rows = captured.iter().map(|&flag| (flag > 0).then(|| indices.next()).flatten()).collect();
        let [tokens, top_k] = match file.info("experts").map(|info| &info.shape[..]) {
            Ok(&[_, tokens, top_k]) => [tokens, top_k],
            _ => [0, 0],
        };
        Ok(Self { experts: file.metadata("experts")?.parse()?, file, stored_rows, tokens, top_k })
    }

    pub fn has_tokens(&self) -> bool {
        self.tokens > 0
    }

    /// Whether the engine made it, so that it has gates, norms, margins and losses.
    pub fn is_whole(&self) -> bool {
        self.file.info("gates").is_ok()
    }

    pub fn range_of(&self, position: usize) -> Result<Range<usize>> {
        let starts: Vec<u32> = self.file.read("starts", position..position + 2)?;
        ensure!(starts[0] < starts[1] && starts[1] as usize <= self.tokens, damaged(self.file.path()));
        Ok(starts[0] as usize..starts[1] as usize)
    }

    pub fn token_ids(&self, range: Range<usize>) -> Result<Vec<u32>> {
        self.file.read("tokens", range)
    }

    pub fn classes(&self, range: Range<usize>) -> Result<Vec<TokenClass>> {
        let numbers: Vec<u8> = self.file.read("classes", range)?;
        Ok(numbers.into_iter().map(|number| TokenClass::ALL[usize::from(number) % CLASSES]).collect())
    }

    /// A passage's token ids, spans and any losses.
    pub fn tokens(&self, position: usize) -> Result<(Vec<u32>, Vec<Span>, Vec<f32>)> {
        let range = self.range_of(position)?;
        let spans: Vec<u32> = self.file.read("spans", range.clone())?;
        let nll = self.is_whole().then(|| self.file.read("nll", range.start + 1..range.end)).transpose()?;
        Ok((self.token_ids(range)?, spans.as_chunks().0.to_vec(), nll.unwrap_or_default()))
    }

    pub fn routing(&self, range: Range<usize>) -> Result<Routing> {
        let (mut by_row, top_k) = (Routing::default(), self.top_k);
        for row in 0..self.stored_rows.len() {
            by_row.experts.extend(self.experts(row, range.clone())?);
            if self.is_whole() {
                by_row.gates.extend(self.slots::<f16>("gates", row, &range, top_k)?.to_f32_vec());
                by_row.norms.extend(self.slots("log2_norms", row, &range, top_k)?.into_iter().map(norm));
                by_row.margins.extend(self.slots::<f16>("margins", row, &range, 1)?.to_f32_vec());
            }
        }
        let (tokens, top_k) = (range.len(), top_k.max(1));
        Ok(Routing {
            experts: transposed(&by_row.experts, tokens, top_k),
            gates: transposed(&by_row.gates, tokens, top_k),
            norms: transposed(&by_row.norms, tokens, top_k),
            margins: transposed(&by_row.margins, tokens, 1),
        })
    }

    /// `[tokens, top_k]`, or nothing for a row that was not captured.
    pub fn experts(&self, row: usize, range: Range<usize>) -> Result<Vec<u16>> {
        let ids: Result<Vec<u16>> = match self.file.info("experts")?.dtype {
            Dtype::U8 => {
                Ok(self.slots::<u8>("experts", row, &range, self.top_k)?.into_iter().map(u16::from).collect())
            }
            _ => self.slots("experts", row, &range, self.top_k),
        };
        let is_in_range =
            |ids: &Vec<u16>| usize::from(ids.iter().fold(0, |most, &id| most.max(id))) < self.experts;
        Some(ids?).filter(is_in_range).with_context(|| damaged(self.file.path()))
    }

    /// The tokens that went to one expert, counted from the range's start, each with its REAP. In an import,
    /// which has none, that is 1.
    pub fn reaps(&self, row: usize, expert: u16, range: Range<usize>) -> Result<Vec<(usize, f32)>> {
        let slots = slots_of(&self.experts(row, range.clone())?, expert);
        if slots.len() == 0 || !self.is_whole() {
            return Ok(slots.map(|slot| (slot / self.top_k, 1.0)).collect());
        }
        let gates: Vec<f16> = self.slots("gates", row, &range, self.top_k)?;
        let norms: Vec<i16> = self.slots("log2_norms", row, &range, self.top_k)?;
        Ok(slots.map(|slot| (slot / self.top_k, gates[slot].to_f32() * norm(norms[slot]))).collect())
    }

    /// Over some classes of token in some passages. The other classes are left at zero.
    pub fn sums(&self, positions: &[usize], classes: &[TokenClass]) -> Result<Sums> {
        let (cells, has_reap) = (self.cells(), self.has_reap());
        let mut sums = Sums {
            firings: vec![[0; CLASSES]; cells],
            reap: vec![[0.0; CLASSES]; if has_reap { cells } else { 0 }],
            ..Sums::default()
        };
        for &class in classes {
            let (mut firings, mut reap) = (vec![0; cells], vec![0.0; sums.reap.len()]);
            read_planes(&self.file, (positions, class), self.cells(), has_reap, |plane| {
                sums.tokens[class as usize] += plane.tokens;
                plane.add_firings_to(&mut firings);
                plane.add_reap_to(&mut reap);
            })?;
            sums.firings.iter_mut().zip(firings).for_each(|(all, own)| all[class as usize] = own);
            sums.reap.iter_mut().zip(reap).for_each(|(all, own)| all[class as usize] = own);
        }
        if !has_reap {
            (sums.bare_tokens, sums.bare_firings) = (sums.tokens, sums.firings.clone());
        }
        let missing = (0..self.stored_rows.len()).filter(|&row| self.stored_rows[row].is_none());
        sums.uncaptured = missing.map(|row| row * self.experts..(row + 1) * self.experts).collect();
        Ok(sums)
    }

    /// For each cell, over some classes of token in some passages, and the number of those tokens.
    pub fn firings(&self, positions: &[usize], classes: &[TokenClass]) -> Result<(Vec<u32>, usize)> {
        let (mut firings, mut tokens) = (vec![0; self.cells()], 0);
        for &class in classes {
            read_planes(&self.file, (positions, class), self.cells(), false, |plane| {
                tokens += plane.tokens as usize;
                plane.add_firings_to(&mut firings);
            })?;
        }
        Ok((firings, tokens))
    }

    /// For each passage, by class.
    pub fn class_tokens(&self, positions: &[usize]) -> Result<Vec<[u32; CLASSES]>> {
        let counts: Vec<u32> = self.file.read("class_tokens", 0..CLASSES)?;
        self.by_class(&counts, positions)
    }

    /// What one cell did in each passage, by class. Without tokens, if its layer was not captured.
    pub fn activities(&self, positions: &[usize], cell: usize) -> Result<Vec<[Activity; CLASSES]>> {
        if self.stored_rows[cell / self.experts].is_none() {
            return Ok(vec![Default::default(); positions.len()]);
        }
        let (counts, has_reap) = (self.file.read::<u32>("class_tokens", 0..CLASSES)?, self.has_reap());
        let column = read_column(&self.file, cell, counts.len(), has_reap)?;
        let activity = |(tokens, (firings, reap)): (u32, (u32, f32))| {
            let [bare_tokens, bare_firings] = if has_reap { [0, 0] } else { [tokens, firings] };
            Activity { tokens, firings, reap: reap.into(), bare_tokens, bare_firings }
        };
        self.by_class(&Vec::from_iter(counts.into_iter().zip(column).map(activity)), positions)
    }

    /// The cell's greatest REAP, but for first tokens. In an import, which has none, it is 0.
    pub fn peak(&self, cell: usize) -> Result<f32> {
        Ok(if self.is_whole() { self.file.read("peaks", cell..cell + 1)?[0] } else { 0.0 })
    }

    /// From a value for each plane.
    fn by_class<T: Copy>(&self, planes: &[T], positions: &[usize]) -> Result<Vec<[T; CLASSES]>> {
        let passages = planes.len() / CLASSES;
        ensure!(positions.iter().all(|&position| position < passages), damaged(self.file.path()));
        Ok(positions
            .iter()
            .map(|position| std::array::from_fn(|class| planes[class * passages + position]))
            .collect())
    }

    fn cells(&self) -> usize {
        self.stored_rows.len() * self.experts
    }

    fn has_reap(&self) -> bool {
        self.file.info("reap").is_ok()
    }

    /// From a tensor of `[captured rows, tokens, width]`.
    fn slots<T: Pod>(&self, name: &str, row: usize, range: &Range<usize>, width: usize) -> Result<Vec<T>> {
        let Some(row) = self.stored_rows[row] else { return Ok(Vec::new()) };
        let mut values = bytemuck::zeroed_vec(range.len() * width);
        self.file.read_into(name, (row * self.tokens + range.start) * width, &mut values)?;
        Ok(values)
    }
}
