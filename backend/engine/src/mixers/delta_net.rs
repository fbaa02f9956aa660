//! Qwen3.5's gated delta net: a short convolution, then a recurrence whose state does not grow.

use super::Mixer;
use crate::architecture::Architecture;
use crate::config::Config;
use crate::loader::Loader;
use crate::residency::Lazy;
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_kernels::{Backend, DeltaNet, Matrix, Pasts, Positions};

/// What the layers have in common.
#[derive(Clone, Copy)]
pub struct DeltaHeads {
    key_heads: usize,
    value_heads: usize,
    key_width: usize,
    value_width: usize,
    taps: usize,
}

struct Layer {
    projection: Lazy<Matrix>,
    net: DeltaNet,
    output: Lazy<Matrix>,
}

impl DeltaHeads {
    pub fn read(config: &Config) -> Result<Self> {
        let size = |key: &str| config.size(&format!("linear_{key}"));
        let (key_heads, value_heads, taps) =
            (size("num_key_heads")?, size("num_value_heads")?, size("conv_kernel_dim")?);
        ensure!(
            value_heads.is_multiple_of(key_heads),
            "config.json has {value_heads} value heads, which {key_heads} key heads cannot share"
        );
        ensure!(taps > 1, "config.json must give 2 or more for linear_conv_kernel_dim");
        Ok(Self {
            key_heads,
            value_heads,
            key_width: size("key_head_dim")?,
            value_width: size("value_head_dim")?,
            taps,
        })
    }

    /// Under `linear_attn.`.
    pub fn find(self, layer: &Loader, model: &Architecture) -> Result<Box<dyn Mixer>> {
        let (loader, Self { key_heads, value_heads, key_width, value_width, taps }) =
            (layer.under("linear_attn."), self);
        let values = value_heads * value_width;
        let channels = 2 * key_heads * key_width + values;
        let rows = [("qkv", channels), ("z", values), ("b", value_heads), ("a", value_heads)]
            .map(|(name, outputs)| loader.linear(&format!("in_proj_{name}"), outputs, model.width));
        let net = DeltaNet {
            key_heads,
            value_heads,
            key_width,
            value_width,
            convolution: loader
                .constant("conv1d.weight", &[channels, 1, taps])?
                .squeeze(1)?
                .t()?
                .contiguous()?,
            decay_rate: loader.constant("A_log", &[value_heads])?.exp()?.neg()?,
            decay_bias: loader.constant("dt_bias", &[value_heads])?,
            // Unlike the family's other norms, this one is not stored around zero.
            norm: loader.constant("norm.weight", &[value_width])?,
            norm_epsilon: model.norm_epsilon,
        };
        let projection = loader.matrix(rows.into_iter().collect::<Result<_>>()?)?;
        Ok(Box::new(Layer {
            projection,
            net,
            output: loader.linear_matrix("out_proj", model.width, values)?,
        }))
    }
}

impl Mixer for Layer {
    fn project(&self, backend: &Backend, x: &Tensor) -> Result<Tensor> {
        Ok(backend.linear(x, &*self.projection.get()?)?)
    }

    fn mix(&self, backend: &Backend, projected: &Tensor, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        Ok(backend.linear(&backend.delta_net(projected, &self.net, at, pasts)?, &*self.output.get()?)?)
    }

    fn projected_width(&self) -> usize {
        self.net.input_width()
    }

    fn past_values(&self, _tokens: usize) -> usize {
        self.net.value_heads * self.net.key_width * self.net.value_width + self.net.convolution.elem_count()
    }
}
