//! A segment's totals: a plane of cells for each class of token and passage.

use super::view;
use crate::files::damaged;
use anyhow::{Result, ensure};
use bytemuck::Pod;
use routescope_engine::tensor_file::TensorFile;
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

    /// A cell's firings and REAP.
    pub fn at(&self, cell: usize) -> (u32, f32) {
        let place = if self.cells.is_empty() { Ok(cell) } else { self.cells.binary_search(&(cell as u32)) };
        let Ok(place) = place else { return (0, 0.0) };
        (self.firings.get(place).copied().unwrap_or(0), self.reap.get(place).copied().unwrap_or(0.0))
    }
}

/// The planes of some passages, end to end and class by class.
pub struct Joined {
    cells: Vec<u32>,
    firings: Firings,
    reap: Vec<f32>,
    class_tokens: Vec<u32>,
    /// For each plane and one more, where its values begin and where its cells do.
    starts: Vec<[u32; 2]>,
}

enum Firings {
    Narrow(Vec<u16>),
    Wide(Vec<u32>),
}

impl Joined {
    pub fn new(passages: &[&[Plane; CLASSES]]) -> Result<Self> {
        let planes =
            Vec::from_iter((0..CLASSES).flat_map(|class| passages.iter().map(move |planes| &planes[class])));
        let (mut starts, mut values, mut cells) = (vec![[0, 0]], 0, 0);
        for plane in &planes {
            (values, cells) = (values + plane.firings.len(), cells + plane.cells.len());
            starts.push([values.try_into()?, cells.try_into()?]);
        }
        // No expert fires more than once a token.
        let firings = if planes.iter().all(|plane| plane.tokens <= u16::MAX.into()) {
            let mut narrow = Vec::with_capacity(values);
            planes.iter().for_each(|plane| narrow.extend(plane.firings.iter().map(|&count| count as u16)));
            Firings::Narrow(narrow)
        } else {
            Firings::Wide(planes.iter().flat_map(|plane| &plane.firings).copied().collect())
        };
        Ok(Self {
            cells: Vec::from_iter(planes.iter().map(|plane| &plane.cells[..])).concat(),
            reap: Vec::from_iter(planes.iter().map(|plane| &plane.reap[..])).concat(),
            class_tokens: planes.iter().map(|plane| plane.tokens).collect(),
            firings,
            starts,
        })
    }

    pub fn tensors(&self) -> Result<Vec<(&'static str, TensorView<'_>)>> {
        let Self { cells, reap, .. } = self;
        let firings = match &self.firings {
            Firings::Narrow(own) => view(Dtype::U16, &[own.len()], own)?,
            Firings::Wide(own) => view(Dtype::U32, &[own.len()], own)?,
        };
        let has_reap = firings.shape() == [reap.len()];
        let passages = self.class_tokens.len() / CLASSES;
        let mut tensors = vec![
            ("class_tokens", view(Dtype::U32, &[CLASSES, passages], &self.class_tokens)?),
            ("plane_starts", view(Dtype::U32, &[self.starts.len(), 2], &self.starts)?),
            ("cells", view(Dtype::U32, &[cells.len()], cells)?),
            ("firings", firings),
        ];
        if has_reap {
            tensors.push(("reap", view(Dtype::F32, &[reap.len()], reap)?));
        }
        Ok(tensors)
    }
}

/// Calls `visit` with each of these passages that has tokens of the class: its index, and its plane.
pub fn read_planes(
    file: &TensorFile,
    (positions, class): (&[usize], TokenClass),
    cell_count: usize,
    with_reap: bool,
    mut visit: impl FnMut(usize, &Plane),
) -> Result<()> {
    fn fill<T: Pod>(
        file: &TensorFile,
        name: &str,
        [start, end]: [u32; 2],
        values: &mut Vec<T>,
    ) -> Result<()> {
        ensure!(
            start <= end && end as usize <= file.info(name)?.shape.iter().product(),
            damaged(file.path())
        );
        values.resize((end - start) as usize, T::zeroed());
        file.read_into(name, start as usize, values)
    }
    let class = class as usize;
    let counts: Vec<u32> = file.read("class_tokens", class..class + 1)?;
    ensure!(positions.iter().all(|&position| position < counts.len()), damaged(file.path()));
    let starts: Vec<u32> = file.read("plane_starts", class * counts.len()..(class + 1) * counts.len() + 1)?;
    let (mut plane, mut narrow) = (Plane::default(), Vec::<u16>::new());
    for (index, &position) in positions.iter().enumerate().filter(|own| counts[*own.1] > 0) {
        let [values, cells] =
            [0, 1].map(|part| [starts[2 * position + part], starts[2 * position + 2 + part]]);
        plane.tokens = counts[position];
        fill(file, "cells", cells, &mut plane.cells)?;
        ensure!(
            plane.cells.is_sorted() && plane.cells.last() < Some(&(cell_count as u32)),
            damaged(file.path())
        );
        if file.info("firings")?.dtype == Dtype::U16 {
            fill(file, "firings", values, &mut narrow)?;
            plane.firings.clear();
            plane.firings.extend(narrow.iter().map(|&count| u32::from(count)));
        } else {
            fill(file, "firings", values, &mut plane.firings)?;
        }
        if with_reap {
            fill(file, "reap", values, &mut plane.reap)?;
        }
        visit(index, &plane);
    }
    Ok(())
}
