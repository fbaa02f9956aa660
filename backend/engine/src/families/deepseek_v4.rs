//! DeepSeek-V4: a residual of several streams, compressed attention, first layers that look their experts
//! up by token, sqrt-softplus scores with a selection bias, and a shared expert.
//!
//! A release and a checkpoint saved by transformers differ in config keys and in a few tensor names.
//! Each pair of spellings here has the release's first.

use super::Built;
use crate::feed_forward::{Choice, FeedForward, NUMBERED, Routed};
use crate::mixers::{Compression, LatentHeads};
use crate::weights::{Layer, Weights};
use crate::{architecture::Architecture, config::Config, junction::Junction, loader::Loader, rope::Rope};
use anyhow::{Context, Result, bail};
use candle_core::Tensor;
use routescope_kernels::{Format, Streams};
use routescope_shared::routing::{RoutingRule, Scoring};
use serde_json::json;

/// The keys of `compress_rates`, and values of `layer_types`.
const INDEXED: &str = "compressed_sparse_attention";
const HEAVY: &str = "heavily_compressed_attention";

pub fn build(config: &Config, root: &Loader) -> Result<Built> {
    let model = architecture(config)?;
    let (heads, compressions) = (LatentHeads::read(config)?, compressions(config, model.geometry.layers)?);
    let [near_rope, far_rope] = ropes(config, heads.head_width)?;
    let (format, expert_format) = formats(config)?;

    let body = root.under(if root.has("model.") { "model." } else { "" }).quantised(format);
    let table =
        |loader: &Loader, names: &[&str]| loader.tensor(loader.pick(names), &[model.vocabulary, model.width]);
    let embedding = table(&body, &["embed.weight", "embed_tokens.weight"])?;
    let head = table(root, &["head.weight", "lm_head.weight"])?;
    let count = model.streams;
    let layer = |layer: &Loader| {
        let compression = compressions[layer.stage];
        let rope = if compression.is_some() { &far_rope } else { &near_rope };
        let junction =
            |norm, streams| junction(config, layer, &model, norm, streams, &[count, count, count * count]);
        Ok(Layer {
            before_mixer: junction("attn_norm", "hc_attn_")?,
            mixer: heads.find(layer, &model, compression, rope)?,
            before_feed_forward: junction("ffn_norm", "hc_ffn_")?,
            feed_forward: feed_forward(config, &layer.under("ffn."), &model, expert_format)?,
        })
    };
    let before_head = |last: &Loader| {
        junction(config, last, &model, "norm", last.pick(&["hc_head_", "hc_head.hc_"]), &[count])
    };
    let weights = Weights::assemble(&body, &model, embedding, layer, before_head, head)?;
    Ok((model, weights))
}

pub(super) fn architecture(config: &Config) -> Result<Architecture> {
    for (key, value) in [
        ("scoring_func", json!("sqrtsoftplus")),
        ("topk_method", json!("noaux_tc")),
        ("norm_topk_prob", json!(true)),
        ("n_shared_experts", json!(1)),
        ("num_key_value_heads", json!(1)),
        ("tie_word_embeddings", json!(false)),
    ] {
        config.allow_only(key, &[value])?;
    }
    let mut model = Architecture::routed(config)?;
    model.streams = config.size("hc_mult")?;
    model.activation_limit = config.positive("swiglu_limit", None)?;
    let (geometry, route_scale) = (&mut model.geometry, config.positive("routed_scaling_factor", None)?);
    geometry.rule =
        geometry.rule.map(|rule| RoutingRule { scoring: Scoring::SqrtSoftplus, route_scale, ..rule });
    let layers = geometry.routed_layers.iter().copied();
    geometry.hashed_layers = match config.by_layer::<String>("mlp_layer_types", geometry.layers)? {
        Some(types) => layers.filter(|&layer| types[usize::from(layer)] == "hash_moe").collect(),
        None => layers.take(config.required("num_hash_layers")?).collect(),
    };
    Ok(model)
}

/// For each layer. A release's list goes on with its draft blocks, which are not run.
fn compressions(config: &Config, layers: usize) -> Result<Vec<Option<Compression>>> {
    let rates = config
        .section("compress_rates")?
        .unwrap_or_default()
        .with_defaults(json!({ INDEXED: 4, HEAVY: 128 }));
    let of_type = |name: &str| match name {
        "sliding_attention" => Ok(None),
        INDEXED | HEAVY => {
            Ok(Some(Compression { group_tokens: rates.size(name)?, is_indexed: name == INDEXED }))
        }
        _ => bail!("config.json has the layer type {name:?}, which is not implemented"),
    };
    if let Some(types) = config.by_layer::<String>("layer_types", layers)? {
        return types.iter().map(|name| of_type(name)).collect();
    }
    let ratios: Vec<usize> =
        config.by_layer("compress_ratios", layers)?.context("config.json lacks compress_ratios")?;
    let of_ratio = |ratio| match ratio {
        0 => Ok(None),
        4 => of_type(INDEXED),
        128 => of_type(HEAVY),
        _ => bail!("config.json has {ratio} in compress_ratios, which is not implemented"),
    };
    ratios.into_iter().map(of_ratio).collect()
}

/// For the layers that have only a window, and for the others.
fn ropes(config: &Config, head_width: usize) -> Result<[Rope; 2]> {
    let turned = match config.optional::<f64>("partial_rotary_factor")? {
        Some(share) => (head_width as f64 * share.min(1.0)) as usize,
        None => config.size("qk_rope_head_dim")?,
    };
    let section = Rope::section(config)?.unwrap_or_default();
    let near = section.section("main")?.unwrap_or_default().or(config);
    let (far, far_base) = match section.section("compress")? {
        Some(far) => (far.clone(), far.positive("rope_theta", None)?),
        None => (section, config.positive("compress_rope_theta", None)?),
    };
    let mut far_rope = Rope::new(turned, far_base)?;
    if Rope::is_stretched(&far, "yarn")? {
        far_rope.stretch_as_yarn(&far, far_base)?;
    }
    // Called for its refusal: these layers are never stretched.
    Rope::is_stretched(&near, "default")?;
    Ok([Rope::new(turned, near.positive("rope_theta", None)?)?, far_rope])
}

/// Of the linear weights, and of the routed experts'.
fn formats(config: &Config) -> Result<(Option<Format>, Option<Format>)> {
    let Some(quantisation) = config.section("quantization_config")? else { return Ok((None, None)) };
    let quantisation = quantisation.or(config);
    quantisation.allow_only("fmt", &[json!("e4m3")])?;
    quantisation.allow_only("scale_fmt", &[json!("ue8m0")])?;
    quantisation.allow_only("weight_block_size", &[json!([128, 128])])?;
    quantisation.allow_only("expert_dtype", &[json!("fp4"), json!("fp8")])?;
    let is_fp4 = quantisation.optional::<String>("expert_dtype")?.is_some_and(|dtype| dtype == "fp4");
    Ok((Some(Format::Fp8), Some(if is_fp4 { Format::Fp4 } else { Format::Fp8 })))
}

/// `logits` says how many there are of each kind. A kind has one scale.
fn junction(
    config: &Config,
    loader: &Loader,
    model: &Architecture,
    norm: &str,
    prefix: &str,
    logits: &[usize],
) -> Result<Junction> {
    let mut junction = Junction::new(loader, model, norm)?;
    let (loader, total) = (loader.under(prefix), logits.iter().sum());
    let by_kind = loader.values("scale", &[logits.len()])?.to_vec1::<f32>()?.into_iter().zip(logits);
    let scales = by_kind.flat_map(|(scale, &count)| std::iter::repeat_n(scale, count));
    let streams = Streams {
        count: model.streams,
        scales: Tensor::from_iter(scales, loader.device())?,
        offsets: loader.constant("base", &[total])?,
        norm_epsilon: model.norm_epsilon,
        epsilon: config.positive("hc_eps", None)?,
        sinkhorn_rounds: config.size("hc_sinkhorn_iters")?,
    };
    junction.streams =
        Some((loader.exact_matrix(loader.tensor("fn", &[total, model.streams * model.width])?)?, streams));
    Ok(junction)
}

pub(super) fn feed_forward(
    config: &Config,
    block: &Loader,
    model: &Architecture,
    expert_format: Option<Format>,
) -> Result<FeedForward> {
    let neurons = config.size("moe_intermediate_size")?;
    let mut routed = Routed::find(&block.quantised(expert_format), model, neurons, NUMBERED)?;
    routed.add_shared(&block.under("shared_experts."), model, neurons, NUMBERED)?;
    routed.choice = if model.geometry.hashed_layers.contains(&(block.stage as u16)) {
        Choice::Hashed(expert_table(block, model)?)
    } else {
        // The released biases lie near 9, where bf16 would round 256 values to 5.
        Choice::Biased(block.values("gate.bias", &[model.geometry.experts])?.to_vec1()?)
    };
    Ok(FeedForward::Routed(routed))
}

/// `[vocabulary, top_k]`: the experts of each token in a hashed layer.
fn expert_table(block: &Loader, model: &Architecture) -> Result<Vec<u16>> {
    let expert = |id: i64| {
        let known = u16::try_from(id).ok().filter(|&id| usize::from(id) < model.geometry.experts);
        known.with_context(|| {
            format!("tid2eid of layer {} names the expert {id}, which does not exist", block.stage)
        })
    };
    block
        .integers("gate.tid2eid", [model.vocabulary, model.geometry.top_k()])?
        .into_iter()
        .map(expert)
        .collect()
}
