//! Reading rows of a checkpoint's tensors.

use crate::tensor_file::TensorFile;
use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use candle_core::{DType, Device, Tensor, WithDType};
use half::{bf16, f16};
use routescope_kernels::{Format, Source, Storage, Strip};
use std::{ops::Range, sync::Arc};

/// FP8 weights are scaled in square blocks, and FP4 ones row by row.
pub fn rows_per_scale(format: Format) -> usize {
    if format == Format::Fp8 { format.group() } else { 1 }
}

/// A file and a tensor's name in it.
type Place = (Arc<TensorFile>, Arc<str>);

/// Rows of a stored tensor, seen as a matrix over its last axis.
#[derive(Clone)]
pub struct Stored {
    pub storage: Storage,
    pub rows: Range<usize>,
    pub columns: usize,
    /// `None` in an assumed checkpoint.
    pub values: Option<Place>,
    pub scales: Option<Place>,
}

/// One matrix from the rows of several stored ones.
#[derive(Clone)]
pub struct Stack(Vec<Stored>);

impl Stored {
    pub fn new(storage: Storage, rows: usize, columns: usize) -> Self {
        Self { storage, rows: 0..rows, columns, values: None, scales: None }
    }

    /// Block number `index`, when the rows are cut into blocks of `rows`.
    pub fn block(&self, index: usize, rows: usize) -> Self {
        self.part(index * rows..(index + 1) * rows)
    }

    pub fn part(&self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }

    /// `[rows, columns]` in its stored type.
    pub fn read(&self) -> Result<Tensor> {
        Stack(vec![self.clone()]).read()
    }

    pub fn disk_bytes(&self) -> usize {
        let (rows, columns) = (self.rows.len(), self.columns);
        let unshared = rows * self.storage.row_bytes(columns);
        let Storage::Quantised(format) = self.storage else { return unshared };
        unshared - (rows - rows.div_ceil(rows_per_scale(format))) * format.groups(columns)
    }

    fn name(&self) -> &str {
        self.values.as_ref().map_or("a tensor", |(_, name)| name)
    }
}

impl Stack {
    pub fn new(parts: Vec<Stored>) -> Result<Self> {
        let is_alike = parts.iter().all(|part| part.storage == parts[0].storage);
        ensure!(
            is_alike,
            "{} and the tensors multiplied with it are stored in different types",
            parts[0].name()
        );
        Ok(Self(parts))
    }

    /// `[rows, columns]` in its stored type.
    pub fn read(&self) -> Result<Tensor> {
        match self.storage() {
            Storage::Plain(DType::BF16) => self.read_as::<bf16>(),
            Storage::Plain(DType::F16) => self.read_as::<f16>(),
            Storage::Plain(_) => self.read_as::<f32>(),
            Storage::Quantised(_) => bail!("{} is quantised, which is not supported here", self.0[0].name()),
        }
    }

    fn read_as<T: Pod + WithDType>(&self) -> Result<Tensor> {
        let (rows, columns) = self.shape();
        let mut values: Vec<T> = bytemuck::zeroed_vec(rows * columns);
        self.fill(&mut values)?;
        Ok(Tensor::from_vec(values, (rows, columns), &Device::Cpu)?)
    }

    fn read_quantised(&self, format: Format) -> Result<Strip> {
        let (rows, columns) = self.shape();
        let (mut codes, mut scales) = (vec![0u32; rows * columns / format.per_word()], Vec::new());
        self.fill::<u8>(bytemuck::cast_slice_mut(&mut codes))?;
        let (sharing, groups) = (rows_per_scale(format), format.groups(columns));
        for Stored { rows, scales: place, .. } in &self.0 {
            let (file, name) = place.as_ref().expect("only a real checkpoint is loaded");
            let first = rows.start / sharing;
            let stored: Vec<u8> = file.read(name, first..rows.end.div_ceil(sharing))?;
            rows.clone().for_each(|row| scales.extend(&stored[(row / sharing - first) * groups..][..groups]));
        }
        Ok(Strip::Quantised { codes, scales })
    }

    /// An assumed tensor leaves its part as it is.
    fn fill<T: Pod>(&self, mut out: &mut [T]) -> Result<()> {
        let row_values = out.len() / self.shape().0;
        for Stored { rows, values, .. } in &self.0 {
            let out = out.split_off_mut(..rows.len() * row_values).expect("sized to the parts");
            values.iter().try_for_each(|(file, name)| file.read_into(name, rows.start * row_values, out))?;
        }
        Ok(())
    }
}

impl Source for Stack {
    fn shape(&self) -> (usize, usize) {
        (self.0.iter().map(|part| part.rows.len()).sum(), self.0[0].columns)
    }

    fn storage(&self) -> Storage {
        self.0[0].storage
    }

    fn strip(&self, rows: Range<usize>) -> candle_core::Result<Strip> {
        let mut end = 0;
        let overlap = |part: &Stored| {
            let start = end;
            end += part.rows.len();
            let (from, to) = (rows.start.max(start), rows.end.min(end));
            (from < to).then(|| part.part(from - start..to - start))
        };
        let strip = Self(self.0.iter().filter_map(overlap).collect());
        let read = match self.storage() {
            Storage::Plain(_) => strip.read().map(Strip::Plain),
            Storage::Quantised(format) => strip.read_quantised(format),
        };
        read.map_err(|error| candle_core::Error::Msg(format!("{error:#}")))
    }
}
