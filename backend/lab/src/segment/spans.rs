//! The long tensors of totals, which are read a span at a time.

use super::view;
use crate::checked::CheckedFile;
use crate::files::damaged;
use anyhow::{Result, ensure};
use bytemuck::Pod;
use safetensors::{Dtype, tensor::TensorView};

/// In 16 bits if they all fit.
pub enum Integers {
    Narrow(Vec<u16>),
    Wide(Vec<u32>),
}

impl Integers {
    /// The parts are joined.
    pub fn new<'a>(parts: impl Iterator<Item = &'a [u32]> + Clone) -> Self {
        let (mut narrow, mut bits) = (Vec::with_capacity(parts.clone().map(<[_]>::len).sum()), 0);
        for part in parts.clone() {
            bits |= part.iter().fold(0, |bits, value| bits | value);
            narrow.extend(part.iter().map(|&value| value as u16));
        }
        if bits <= u16::MAX.into() {
            Self::Narrow(narrow)
        } else {
            Self::Wide(parts.flatten().copied().collect())
        }
    }

    pub fn view(&self) -> Result<TensorView<'_>> {
        match self {
            Self::Narrow(own) => view(Dtype::U16, &[own.len()], own),
            Self::Wide(own) => view(Dtype::U32, &[own.len()], own),
        }
    }
}

/// The span was itself read from the file, so it is checked before it decides how much memory is taken.
pub fn read_span<T: Pod>(
    file: &CheckedFile,
    name: &str,
    [start, end]: [u32; 2],
    values: &mut Vec<T>,
) -> Result<()> {
    ensure!(start <= end && end as usize <= file.info(name)?.shape.iter().product(), damaged(file.path()));
    values.resize((end - start) as usize, T::zeroed());
    file.read_into(name, start as usize, values)
}

/// Of either width.
pub fn read_integers(file: &CheckedFile, name: &str, span: [u32; 2], values: &mut Vec<u32>) -> Result<()> {
    if file.info(name)?.dtype == Dtype::U32 {
        return read_span(file, name, span, values);
    }
    let mut narrow = Vec::<u16>::new();
    read_span(file, name, span, &mut narrow)?;
    values.clear();
    values.extend(narrow.into_iter().map(u32::from));
    Ok(())
}
