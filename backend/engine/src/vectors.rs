//! Dot products of many vectors with many, on the processor's fastest matrix kernel.

use anyhow::{Result, bail};
use candle_core::{Device, Storage, Tensor};
use routescope_kernels::{Backend, Isa, Matrix, Precision};

pub struct Vectors {
    backend: Backend,
    matrix: Matrix,
    width: usize,
}

impl Vectors {
    /// From `[count, width]`. Values are rounded to 16 bits, which keeps whole numbers up to 256.
    pub fn new(values: Vec<f32>, width: usize) -> Result<Self> {
        let backend = Backend::Cpu(Isa::available()[0]);
        let matrix = backend.matrix(&rows(values, width)?, Precision::Fast)?;
        Ok(Self { backend, matrix, width })
    }

    /// `read` gets `[others, count]`.
    pub fn products(&self, others: Vec<f32>, read: impl FnOnce(&[f32])) -> Result<()> {
        let products = self.backend.linear(&rows(others, self.width)?, &self.matrix)?;
        let (storage, _) = products.storage_and_layout();
        let Storage::Cpu(storage) = &*storage else { bail!("a product left the processor") };
        read(storage.as_slice()?);
        Ok(())
    }
}

fn rows(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let count = values.len() / width;
    Ok(Tensor::from_vec(values, (count, width), &Device::Cpu)?)
}
