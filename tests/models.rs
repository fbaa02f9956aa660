//! What a model needs, the memory limit, and checkpoints that are refused.

use crate::support::{MockHub, Storage, TempLab, assert_contains, fixture, passages_file};
use serde_json::{Value, json};
use std::fs;

fn needs(lab: &TempLab, options: &[&str]) -> Value {
    lab.json(&[&["models"], options].concat())["models"][0].clone()
}

#[test]
fn the_known_models_are_sized_without_a_network() {
    let lab = TempLab::new();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_routescope"));
    command.args(["models", "--json", "--device", "cpu", "--memory", "8GB"]);
    let output = command.env("HF_HOME", lab.path("hub")).env("HF_HUB_OFFLINE", "1").output().unwrap();
    let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let gigabytes = |name: &str, key: &str| {
        let models = listed["models"].as_array().unwrap();
        models.iter().find(|model| model["name"].as_str().unwrap().contains(name)).unwrap()[key]
            .as_f64()
            .unwrap()
            / 1e9
    };
    // Twice the published counts of parameters.
    for (name, size) in [("granite", 2.67), ("OLMoE", 13.84), ("Qwen3-30B", 61.06), ("Mixtral", 93.41)] {
        assert!((gigabytes(name, "disk_bytes") - size).abs() < 0.01, "{name}");
    }
    assert!((155.0..170.0).contains(&gigabytes("V4-Flash", "resident_bytes")));
    assert!((3.6..5.5).contains(&gigabytes("V4-Flash", "streamed_bytes")));
}

#[test]
fn needs_are_told_and_a_lack_of_memory_is_refused_before_any_weights_are_fetched() {
    let hub = MockHub::start(Storage::Working);
    for model in [MockHub::MODEL, "tiny/model@refs/pr/1"] {
        let lab = hub.lab(model);
        let before = needs(&lab, &[]);
        assert!(before["fit"] == "resident" && before["download_bytes"].as_u64() > Some(100_000));
        assert_eq!(needs(&lab, &["--memory", "100 MB"])["fit"], "lacks_memory");
        let error = lab.error(&["capture", &passages_file(), "--memory", "100MB"]);
        assert_contains(&error, "of memory even a layer at a time, and the limit is 100.0 MB");
        assert!(hub.take_requests().iter().all(|path| !path.ends_with(".safetensors")));

        lab.run(&["capture", &passages_file()]);
        let after = needs(&lab, &[]);
        let [estimate, size] = [&before, &after].map(|needs| needs["disk_bytes"].as_f64().unwrap());
        assert!(after["download_bytes"] == 0 && (estimate / size - 1.0).abs() < 0.03, "{before} {after}");
        hub.take_requests();
    }
}

#[test]
fn a_tight_limit_streams_by_itself_and_bounds_a_passage() {
    let lab = TempLab::with_model(&fixture("deepseek-v4-released"));
    let limit = (needs(&lab, &[])["streamed_bytes"].as_u64().unwrap() + 300_000).to_string();
    assert_eq!(needs(&lab, &["--memory", &limit])["fit"], "streamed");
    assert!(lab.export(&passages_file(), &["--memory", &limit]) == lab.export(&passages_file(), &[]));
    lab.add_corpus("long", &["1 2 3 4 5 ".repeat(200)]);
    assert_contains(&lab.error(&["capture", "long", "--memory", &limit]), "fit the memory limit of");
    assert_eq!(lab.json(&["capture", "long"])["passages"], 1);
}

#[test]
fn an_unknown_quantisation_or_architecture_is_refused_by_name() {
    for (model, pointer, value, reason) in [
        (
            "deepseek-v4-released",
            "/model_type",
            json!("deepseek_v41"),
            "family \"deepseek_v41\" is not supported",
        ),
        (
            "deepseek-v4-released",
            "/quantization_config/quant_method",
            json!("modelopt"),
            "method \"modelopt\"",
        ),
        (
            "deepseek-v4-released",
            "/quantization_config/weight_block_size",
            json!([32, 32]),
            "weight_block_size to [32,32]",
        ),
        ("deepseek-v4-released", "/expert_dtype", json!("nvfp4"), "expert_dtype to \"nvfp4\""),
        ("deepseek-v4-released", "/compress_ratios/2", json!(2), "has 2 in compress_ratios"),
        ("deepseek-v4-released", "/compress_ratios", json!([0, 0]), "has 2 compress_ratios for 5 layers"),
        ("deepseek-v4", "/scoring_func", json!("sigmoid"), "scoring_func to \"sigmoid\""),
        ("mixtral", "/sliding_window", json!(16), "sliding_window to 16"),
        ("olmoe", "/clip_qkv", json!(8), "clip_qkv to 8"),
        ("qwen3", "/use_sliding_window", json!(true), "use_sliding_window to true"),
        ("qwen3.5", "/text_config/layer_types/0", json!("mamba"), "unknown variant `mamba`"),
        ("qwen3.5", "/text_config/head_dim", json!(1u64 << 40), "for head_dim, and the limit is"),
    ] {
        let lab = TempLab::with_copy_of(model);
        lab.configure(pointer, |_| value);
        assert_contains(&lab.error(&["capture", &passages_file()]), reason);
        assert_contains(&lab.error(&["models"]), reason);
    }
}

#[test]
fn a_shard_that_is_cut_short_or_of_another_format_is_named() {
    let lab = TempLab::with_copy_of("deepseek-v4-released");
    let index: Value = crate::support::read_json(lab.path("model/model.safetensors.index.json"));
    let shard = format!("model/{}", index["weight_map"]["layers.2.attn.wq_a.weight"].as_str().unwrap());
    let bytes = fs::read(lab.path(&shard)).unwrap();
    let retyped = |from: &[u8], to: &[u8]| {
        let (mut bytes, at) =
            (bytes.clone(), bytes.windows(from.len()).position(|window| window == from).unwrap());
        bytes[at..at + to.len()].copy_from_slice(to);
        bytes
    };
    for (damaged, reason) in [
        (bytes[..bytes.len() - 9].to_vec(), format!("{shard} is not a whole safetensors file")),
        (retyped(b"\"I8\"", b"\"U8\""), ".weight is stored as U8, which is not supported".into()),
        (retyped(b"F8_E4M3", b"F8_E5M2"), ".weight is stored as F8_E5M2, which is not supported".into()),
        (retyped(b"F8_E8M0", b"F8_E4M3"), "The quantisation of layers.2.".into()),
    ] {
        lab.write(&shard, damaged);
        assert_contains(&lab.error(&["capture", &passages_file()]), &reason);
    }
}

#[test]
fn an_expert_that_is_looked_up_by_token_cannot_be_masked() {
    let error =
        TempLab::with_model(&fixture("deepseek-v4")).error(&["capture", &passages_file(), "--mask", "L1e3"]);
    assert_contains(&error, "L1e3 cannot be masked: layer 1 looks its experts up by token id");
}

#[test]
fn a_large_file_that_was_edited_in_place_gives_a_new_revision() {
    let lab = TempLab::with_copy_of("llama");
    let cache = lab.path("cache").display().to_string();
    let (lab, path) = (lab.env("XDG_CACHE_HOME", &cache).env("HOME", &cache), "model/generation_config.json");
    let revision = || lab.json(&["capture", &passages_file()])["manifest"]["revision"].clone();
    let padded = |fill: u8| [&b"{}"[..], &vec![fill; 65 << 20]].concat();
    lab.write(path, padded(b' '));
    let (first, modified) = (revision(), lab.path(path).metadata().unwrap().modified().unwrap());
    crate::support::eventually("the hash to be remembered", || {
        assert_eq!(revision(), first);
        lab.path("cache").exists().then_some(())
    });
    assert_eq!(revision(), first);
    lab.write(path, padded(b'\n'));
    fs::File::options().write(true).open(lab.path(path)).unwrap().set_modified(modified).unwrap();
    assert_ne!(revision(), first);
}
