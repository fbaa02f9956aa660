//! The command line's numbers against those of transformers, and whether the references would expose a fault.

use crate::support::{Captures, TempLab, fixture, passages_file, read_json};
use serde::Deserialize;
use serde_json::json;

const EXACT: [&str; 2] = ["--precision", "exact"];

fn misses(lab: &TempLab, options: &[&str], case: &str) -> Vec<(&'static str, f64)> {
    lab.export(&passages_file(), &[options, &EXACT].concat()).exact_misses(&Captures::reference(case))
}

#[test]
fn an_export_matches_f32_transformers_with_and_without_edits() {
    let cases: serde_json::Map<_, _> = read_json(fixture("reference/cases.json"));
    for (name, case) in &cases {
        let options =
            Vec::from_iter(case["options"].as_array().unwrap().iter().map(|own| own.as_str().unwrap()));
        let lab = TempLab::with_model(&fixture(case["model"].as_str().unwrap()));
        assert_eq!(misses(&lab.env("ROUTESCOPE_KERNELS", "portable"), &options, name), [], "{name}");
    }
}

#[test]
fn the_references_expose_any_constant_that_is_five_percent_off() {
    let granite = [
        "/embedding_multiplier",
        "/attention_multiplier",
        "/residual_multiplier",
        "/logits_scaling",
        "/rms_norm_eps",
        "/rope_parameters/rope_theta",
    ];
    let llama = [
        "/rms_norm_eps",
        "/rope_parameters/rope_theta",
        "/rope_parameters/factor",
        "/rope_parameters/low_freq_factor",
        "/rope_parameters/high_freq_factor",
        "/rope_parameters/original_max_position_embeddings",
    ];
    let v4 = [
        "/rms_norm_eps",
        "/hc_eps",
        "/swiglu_limit",
        "/routed_scaling_factor",
        "/rope_theta",
        "/compress_rope_theta",
        "/rope_scaling/factor",
    ];
    let qwen = ["/text_config/rms_norm_eps", "/text_config/rope_parameters/rope_theta"];
    for (model, constants) in
        [("granite", &granite[..]), ("llama", &llama), ("deepseek-v4-released", &v4), ("qwen3.5", &qwen)]
    {
        for constant in constants {
            let lab = TempLab::with_copy_of(model);
            lab.configure(constant, |value| json!(value.as_f64().unwrap() * 1.05));
            assert_ne!(misses(&lab, &[], model), [], "{constant} of {model} goes unnoticed");
        }
    }
}

#[test]
fn the_references_expose_a_wrong_router_and_an_ignored_edit() {
    let lab = TempLab::with_copy_of("granite");
    for edited in ["granite-ablated", "granite-masked"] {
        assert_ne!(misses(&lab, &[], edited), [], "{edited}");
    }

    let mut weights = std::fs::read(lab.path("model/model.safetensors")).unwrap();
    let (header_bytes, header) = safetensors::SafeTensors::read_metadata(&weights).unwrap();
    let router = header.info("model.layers.2.block_sparse_moe.router.layer.weight").unwrap();
    let two_rows = &mut weights[8 + header_bytes + router.data_offsets.0..][..2 * router.shape[1] * 2];
    two_rows.rotate_left(two_rows.len() / 2);
    lab.write("model/model.safetensors", weights);
    let misses = misses(&lab, &[], "granite");
    assert!(misses.iter().any(|(figure, _)| *figure == "same_experts"), "{misses:?}");
}

#[test]
fn a_released_config_spells_the_same_rotary_positions() {
    let lab = TempLab::with_copy_of("llama");
    let mut config: serde_json::Map<_, _> = read_json(lab.path("model/config.json"));
    let mut scaling = config.remove("rope_parameters").unwrap();
    config.insert("rope_theta".into(), scaling.as_object_mut().unwrap().remove("rope_theta").unwrap());
    config.insert("rope_scaling".into(), scaling);
    lab.write("model/config.json", json!(config).to_string());
    assert_eq!(misses(&lab, &[], "llama"), []);
}

#[test]
fn the_references_exercise_the_window_and_the_indexer() {
    for limit in ["/sliding_window", "/index_topk", "/hc_sinkhorn_iters"] {
        let lab = TempLab::with_copy_of("deepseek-v4-released");
        lab.configure(limit, |value| json!(value.as_u64().unwrap() + 1));
        assert_ne!(misses(&lab, &[], "deepseek-v4-released"), [], "{limit} goes unnoticed");
    }
}

#[test]
fn a_passage_of_16384_tokens_is_right_to_its_end() {
    #[derive(Deserialize)]
    struct Long {
        text: String,
        last_nll: Vec<f32>,
    }
    let (lab, long) = (TempLab::new(), read_json::<Long>(fixture("reference/long.json")));
    lab.add_corpus("long", &[long.text]);
    let record = lab.export("long", &EXACT).records.remove(0);
    assert_eq!(record.tokens.len(), 16_384);
    let errors = record.nll.iter().rev().zip(long.last_nll.iter().rev()).map(|(a, b)| (a - b).abs());
    let mean_error = errors.sum::<f32>() / long.last_nll.len() as f32;
    assert!(mean_error < 0.001, "{mean_error}");
}
