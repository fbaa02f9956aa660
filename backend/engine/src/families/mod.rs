//! The supported families. Each reads its config, names its tensors and states its routing rule.

mod deepseek_v4;
#[cfg(test)]
mod deepseek_v4_release;
mod granite_moe;
mod llama;
mod mixtral;
mod olmoe;
mod qwen3;
mod qwen3_5;

use crate::architecture::Architecture;
use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::loader::Loader;
use crate::weights::Weights;
use anyhow::{Result, bail};
use routescope_kernels::{Backend, Isa, Precision};

pub type Built = (Architecture, Weights);
type Build = fn(&Config, &Loader) -> Result<Built>;

/// By `model_type`.
const FAMILIES: [(&str, Build); 9] = [
    ("deepseek_v4", deepseek_v4::build),
    ("granitemoe", granite_moe::build),
    ("llama", llama::build),
    ("mixtral", mixtral::build),
    ("olmoe", olmoe::build),
    ("qwen3", qwen3::dense),
    ("qwen3_5", qwen3_5::dense),
    ("qwen3_5_moe", qwen3_5::routed),
    ("qwen3_moe", qwen3::routed),
];

pub fn build(family: &str, config: &Config, loader: &Loader) -> Result<Built> {
    // An export of a multimodal model's text part adds this to its type.
    let Some((_, build)) = FAMILIES.iter().find(|(name, _)| *name == family.trim_end_matches("_text")) else {
        let supported = FAMILIES.map(|(name, _)| name).join(", ");
        bail!("the model family {family:?} is not supported (supported: {supported})");
    };
    if let Some(quantisation) = config.section("quantization_config")? {
        let method: String = quantisation.optional("quant_method")?.unwrap_or("unnamed".into());
        if (family, method.as_str()) != ("deepseek_v4", "fp8") {
            bail!(
                "config.json has a quantization_config of the method {method:?}, which is not supported for {family}"
            );
        }
    }
    build(&config.text_part()?, loader)
}

/// From the config alone.
pub fn architecture(family: &str, config: &Config) -> Result<Architecture> {
    let (checkpoint, backend) = (Checkpoint::assumed(config)?, Backend::Cpu(Isa::emulated_avx512()));
    Ok(build(family, config, &Loader::new(&checkpoint, &backend, Precision::Exact))?.0)
}
