//! A random model with a real one's layers and experts, and so narrow that it runs 40,000 tokens a second.

use crate::support::{fixture, read_json};
use fastrand::Rng;
use serde_json::Value;
use std::path::Path;

const WIDTH: usize = 16;

pub fn write_model(folder: &Path, layers: usize, experts: usize, top_k: usize) {
    let mut config: Value = read_json(fixture("granite/config.json"));
    let sizes =
        [("num_hidden_layers", layers), ("num_local_experts", experts), ("num_experts_per_tok", top_k)];
    let narrow = [
        ("hidden_size", WIDTH),
        ("intermediate_size", WIDTH),
        ("num_attention_heads", 1),
        ("num_key_value_heads", 1),
    ];
    sizes.into_iter().chain(narrow).for_each(|(key, size)| config[key] = size.into());

    let vocabulary = config["vocab_size"].as_u64().unwrap() as usize;
    let mut shapes =
        vec![("embed_tokens".to_string(), vec![vocabulary, WIDTH]), ("norm".into(), vec![WIDTH])];
    for layer in 0..layers {
        let attention =
            ["q", "k", "v", "o"].map(|name| (format!("self_attn.{name}_proj"), vec![WIDTH, WIDTH]));
        let norms = ["input", "post_attention"].map(|name| (format!("{name}_layernorm"), vec![WIDTH]));
        let routed = [
            ("router.layer", vec![experts, WIDTH]),
            ("input_linear", vec![experts, 2 * WIDTH, WIDTH]),
            ("output_linear", vec![experts, WIDTH, WIDTH]),
        ];
        let all = attention
            .into_iter()
            .chain(norms)
            .chain(routed.map(|(name, shape)| (format!("block_sparse_moe.{name}"), shape)));
        shapes.extend(all.map(|(name, shape)| (format!("layers.{layer}.{name}"), shape)));
    }
    let mut rng = Rng::with_seed(0);
    let mut values = |shape: &Vec<usize>| {
        Vec::from_iter(
            (0..shape.iter().product()).map(|_| rng.f32() - if shape.len() > 1 { 0.5 } else { -0.5 }),
        )
    };
    let values: Vec<Vec<f32>> = shapes.iter().map(|(_, shape)| values(shape)).collect();
    let tensors = shapes.into_iter().zip(&values).map(|((name, shape), values)| {
        let view = safetensors::tensor::TensorView::new(
            safetensors::Dtype::F32,
            shape,
            bytemuck::cast_slice(values),
        );
        (format!("model.{name}.weight"), view.unwrap())
    });
    std::fs::create_dir_all(folder).unwrap();
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
    std::fs::write(folder.join("config.json"), config.to_string()).unwrap();
    std::fs::copy(fixture("granite/tokenizer.json"), folder.join("tokenizer.json")).unwrap();
}
