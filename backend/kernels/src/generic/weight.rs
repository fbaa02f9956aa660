//! A weight on one of candle's devices.

use super::dtype;
use crate::weight::scale_of;
use crate::{Format, Precision, Source, Storage, Strip};
use candle_core::{DType, Device, Result, Tensor};
use std::ops::Range;

pub struct Weight {
    pub outputs: usize,
    pub inputs: usize,
    /// Of the product's operands.
    pub dtype: DType,
    values: Values,
}

enum Values {
    Plain(Tensor),
    Quantised(Quantised),
}

/// candle has no working casts from these formats, so bytes are looked up in tables.
struct Quantised {
    format: Format,
    /// Both are `[outputs, bytes]`.
    codes: Tensor,
    scales: Tensor,
    /// `[256, values in a byte]` and `[256]`.
    code_values: Tensor,
    scale_values: Tensor,
}

impl Weight {
    pub fn new(source: &impl Source, precision: Precision, device: &Device) -> Result<Self> {
        let ((outputs, inputs), dtype) = (source.shape(), dtype(precision));
        let values = match (source.strip(0..outputs)?, source.storage()) {
            (Strip::Plain(tensor), _) => Values::Plain(tensor.to_device(device)?.to_dtype(dtype)?),
            (Strip::Quantised { codes, scales }, Storage::Quantised(format)) => {
                let places = 0..format.per_word() / size_of::<u32>();
                let values = (0..256).flat_map(|byte| places.clone().map(move |at| format.value(byte, at)));
                let bytes =
                    |bytes: &[u8]| Tensor::from_slice(bytes, (outputs, bytes.len() / outputs), device);
                Values::Quantised(Quantised {
                    format,
                    codes: bytes(bytemuck::cast_slice(&codes))?,
                    scales: bytes(&scales)?,
                    code_values: Tensor::from_iter(values, device)?.reshape((256, ()))?.to_dtype(dtype)?,
                    scale_values: Tensor::from_iter((0..=255).map(scale_of), device)?.to_dtype(dtype)?,
                })
            }
            _ => panic!("a source gives strips of its own storage"),
        };
        Ok(Self { outputs, inputs, dtype, values })
    }

    pub fn multiply(&self, x: &Tensor) -> Result<Tensor> {
        x.to_dtype(self.dtype)?.matmul(&self.widened(0..self.outputs)?.t()?)?.to_dtype(DType::F32)
    }

    /// `[rows, inputs]` in the operands' type.
    pub fn widened(&self, rows: Range<usize>) -> Result<Tensor> {
        let of_rows = |tensor: &Tensor| tensor.narrow(0, rows.start, rows.len());
        let Quantised { format, codes, scales, code_values, scale_values } = match &self.values {
            Values::Plain(tensor) => return of_rows(tensor),
            Values::Quantised(quantised) => quantised,
        };
        // As a u8, candle takes the index 255 for padding.
        let look_up = |table: &Tensor, bytes| {
            table.index_select(&of_rows(bytes)?.flatten_all()?.to_dtype(DType::U32)?, 0)
        };
        let (groups, values) = (scales.dim(1)?, look_up(code_values, codes)?.reshape((rows.len(), ()))?);
        let grouped = values.pad_with_zeros(1, 0, groups * format.group() - self.inputs)?;
        let scales = look_up(scale_values, scales)?.unsqueeze(1)?;
        let scaled = grouped.reshape(((), format.group()))?.broadcast_mul(&scales)?;
        crate::columns(&scaled.reshape((rows.len(), ()))?, 0..self.inputs)
    }
}
