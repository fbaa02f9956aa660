//! A segment's totals again, cell by cell, so that a question about one expert reads only its column.

use super::spans::{Integers, read_integers, read_span};
use super::totals::Plane;
use super::view;
use crate::checked::CheckedFile;
use crate::files::damaged;
use anyhow::{Context, Result};
use safetensors::{Dtype, tensor::TensorView};

/// For each cell in turn, the planes in which it fired.
pub struct Columns {
    /// For each cell and one more.
    starts: Vec<u32>,
    planes: Integers,
    firings: Integers,
    /// Empty if it is not known.
    reap: Vec<f32>,
}

impl Columns {
    pub fn new(all: &[&Plane], cells: usize) -> Result<Self> {
        let mut next = vec![0usize; cells + 1];
        all.iter().for_each(|plane| plane.for_each_fired(|cell, _, _| next[cell + 1] += 1));
        (0..cells).for_each(|cell| next[cell + 1] += next[cell]);
        let starts = next.iter().map(|&start| start.try_into()).collect::<Result<_, _>>()?;
        let (count, has_reap) = (next[cells], all.iter().any(|plane| plane.has_reap()));
        let (mut planes, mut firings) = (vec![0; count], vec![0; count]);
        let mut reap = vec![0.0; if has_reap { count } else { 0 }];
        for (index, plane) in (0..).zip(all) {
            plane.for_each_fired(|cell, own_firings, own_reap| {
                let place = next[cell];
                next[cell] += 1;
                (planes[place], firings[place]) = (index, own_firings);
                reap.get_mut(place).into_iter().for_each(|reap| *reap = own_reap);
            });
        }
        let [planes, firings] = [planes, firings].map(|own| Integers::new([&own[..]].into_iter()));
        Ok(Self { starts, planes, firings, reap })
    }

    pub fn tensors(&self) -> Result<Vec<(&'static str, TensorView<'_>)>> {
        Ok(vec![
            ("column_starts", view(Dtype::U32, &[self.starts.len()], &self.starts)?),
            ("column_planes", self.planes.view()?),
            ("column_firings", self.firings.view()?),
            ("column_reap", view(Dtype::F32, &[self.reap.len()], &self.reap)?),
        ])
    }
}

/// The cell's firings and any REAP in each of the segment's planes.
pub fn read_column(
    file: &CheckedFile,
    cell: usize,
    planes: usize,
    has_reap: bool,
) -> Result<Vec<(u32, f32)>> {
    let starts: Vec<u32> = file.read("column_starts", cell..cell + 2)?;
    let (span, mut listed, mut firings, mut reap) =
        ([starts[0], starts[1]], Vec::new(), Vec::new(), Vec::new());
    read_integers(file, "column_planes", span, &mut listed)?;
    read_integers(file, "column_firings", span, &mut firings)?;
    if has_reap {
        read_span(file, "column_reap", span, &mut reap)?;
    }
    let mut column = vec![(0, 0.0); planes];
    for (place, (&plane, firings)) in listed.iter().zip(firings).enumerate() {
        let own = column.get_mut(plane as usize).with_context(|| damaged(file.path()))?;
        *own = (firings, reap.get(place).copied().unwrap_or(0.0));
    }
    Ok(column)
}
