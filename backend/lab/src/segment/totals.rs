//! A segment's totals: a plane of cells for each class of token and passage.

use super::spans::{Integers, read_integers, read_span};
use super::view;
use crate::checked::CheckedFile;
use crate::files::damaged;
use anyhow::{Result, ensure};
use routescope_shared::sums::{CLASSES, Sums};
use routescope_shared::text::TokenClass;
use safetensors::{Dtype, tensor::TensorView};

/// Listing a cell takes about as many bytes as its values, and reading a list is slower.
const LISTED_BELOW_ONE_IN: usize = 3;

/// One class of one passage's tokens. A few digits or newlines reach few cells, which are then listed.
#[derive(Default)]
pub struct Plane {
    pub tokens: u32,
    /// Ascending. Empty if the values are for every cell.
    cells: Vec<u32>,
    firings: Vec<u32>,
    /// Empty if it is not known, or was not asked for.
    reap: Vec<f32>,
}

impl Plane {
    pub fn each_of(sums: &Sums) -> [Self; CLASSES] {
        std::array::from_fn(|class| {
            if sums.tokens[class] == 0 {
                return Self::default();
            }
            let firings = Vec::from_iter(sums.firings.iter().map(|own| own[class]));
            let reap = Vec::from_iter(sums.reap.iter().map(|own| own[class]));
            let (tokens, used) = (sums.tokens[class], firings.iter().filter(|&&count| count > 0).count());
            if used * LISTED_BELOW_ONE_IN >= firings.len() {
                return Self { tokens, cells: Vec::new(), firings, reap };
            }
            // Each cell is written, and kept by moving on: a branch here would be mispredicted.
            let (mut cells, mut next) = (vec![0; used + 1], 0);
            for (cell, &count) in (0..).zip(&firings) {
                cells[next] = cell;
                next += usize::from(count > 0);
            }
            cells.pop();
            Self {
                tokens,
                firings: cells.iter().map(|&cell| firings[cell as usize]).collect(),
                reap: cells.iter().filter_map(|&cell| reap.get(cell as usize).copied()).collect(),
                cells,
            }
        })
    }

    pub fn has_reap(&self) -> bool {
        !self.reap.is_empty()
    }

    pub fn add_firings_to(&self, totals: &mut [u32]) {
        self.add_to(&self.firings, totals);
    }

    pub fn add_reap_to(&self, totals: &mut [f32]) {
        self.add_to(&self.reap, totals);
    }

    fn add_to<T: Copy + std::ops::AddAssign>(&self, values: &[T], totals: &mut [T]) {
        if self.cells.is_empty() {
            totals.iter_mut().zip(values).for_each(|(total, &value)| *total += value);
        } else {
            self.cells.iter().zip(values).for_each(|(&cell, &value)| totals[cell as usize] += value);
        }
    }

    /// Calls `visit` with each cell that fired, its firings and any REAP.
    pub fn for_each_fired(&self, mut visit: impl FnMut(usize, u32, f32)) {
        for (place, &firings) in self.firings.iter().enumerate().filter(|own| *own.1 > 0) {
            let cell = self.cells.get(place).map_or(place, |&cell| cell as usize);
            visit(cell, firings, self.reap.get(place).copied().unwrap_or(0.0));
        }
    }
}

/// The planes of some passages, end to end and class by class.
pub struct Joined {
    cells: Integers,
    firings: Integers,
    reap: Vec<f32>,
    class_tokens: Vec<u32>,
    /// For each plane and one more, where its values begin and where its cells do.
    starts: Vec<[u32; 2]>,
}

impl Joined {
    pub fn new(planes: &[&Plane]) -> Result<Self> {
        let (mut starts, mut values, mut cells) = (vec![[0, 0]], 0, 0);
        for plane in planes {
            (values, cells) = (values + plane.firings.len(), cells + plane.cells.len());
            starts.push([values.try_into()?, cells.try_into()?]);
        }
        Ok(Self {
            cells: Integers::new(planes.iter().map(|plane| &plane.cells[..])),
            reap: Vec::from_iter(planes.iter().map(|plane| &plane.reap[..])).concat(),
            class_tokens: planes.iter().map(|plane| plane.tokens).collect(),
            firings: Integers::new(planes.iter().map(|plane| &plane.firings[..])),
            starts,
        })
    }

    pub fn tensors(&self) -> Result<Vec<(&'static str, TensorView<'_>)>> {
        let reap = &self.reap;
        let firings = self.firings.view()?;
        let has_reap = firings.shape() == [reap.len()];
        let passages = self.class_tokens.len() / CLASSES;
        let mut tensors = vec![
            ("class_tokens", view(Dtype::U32, &[CLASSES, passages], &self.class_tokens)?),
            ("plane_starts", view(Dtype::U32, &[self.starts.len(), 2], &self.starts)?),
            ("cells", self.cells.view()?),
            ("firings", firings),
        ];
        if has_reap {
            tensors.push(("reap", view(Dtype::F32, &[reap.len()], reap)?));
        }
        Ok(tensors)
    }
}

/// Calls `visit` with the plane of each of these passages that has tokens of the class.
pub fn read_planes(
    file: &CheckedFile,
    (positions, class): (&[usize], TokenClass),
    cell_count: usize,
    with_reap: bool,
    mut visit: impl FnMut(&Plane),
) -> Result<()> {
    let class = class as usize;
    let counts: Vec<u32> = file.read("class_tokens", class..class + 1)?;
    ensure!(positions.iter().all(|&position| position < counts.len()), damaged(file.path()));
    let starts: Vec<u32> = file.read("plane_starts", class * counts.len()..(class + 1) * counts.len() + 1)?;
    let mut plane = Plane::default();
    for &position in positions.iter().filter(|&&position| counts[position] > 0) {
        let [values, cells] =
            [0, 1].map(|part| [starts[2 * position + part], starts[2 * position + 2 + part]]);
        plane.tokens = counts[position];
        read_integers(file, "cells", cells, &mut plane.cells)?;
        ensure!(
            plane.cells.is_sorted() && plane.cells.last() < Some(&(cell_count as u32)),
            damaged(file.path())
        );
        read_integers(file, "firings", values, &mut plane.firings)?;
        if with_reap {
            read_span(file, "reap", values, &mut plane.reap)?;
        }
        visit(&plane);
    }
    Ok(())
}
