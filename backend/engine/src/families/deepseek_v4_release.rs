//! Checks against files of the real DeepSeek-V4-Flash-0731, which are not ours to ship. They run with
//! `--ignored`, when `ROUTESCOPE_REFERENCE` names a folder that has them under `configs`.

use super::deepseek_v4;
use crate::checkpoint::{Checkpoint, Index};
use crate::{
    Backend, BeginningOfText, Isa, Needs, Precision, Settings, config::Config, loader::Loader, source::Source,
};
use candle_core::{DType, Device, Tensor};
use routescope_shared::edits::Edits;
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn reference(path: &str) -> PathBuf {
    Path::new(&std::env::var("ROUTESCOPE_REFERENCE").unwrap()).join("configs").join(path)
}

fn release(file: &str) -> Vec<u8> {
    fs::read(reference("DeepSeek-V4-Flash-0731").join(file)).unwrap()
}

fn config_with(changes: Value) -> Config {
    Config::default()
        .with_defaults(changes)
        .or(&Config::read(&reference("DeepSeek-V4-Flash-0731/config.json")).unwrap())
}

fn open(folder: &Path) -> Checkpoint {
    let mut source = Source::new(folder.to_str().unwrap()).unwrap();
    let index = Index::present(&source).unwrap();
    Checkpoint::open(&mut source, index, &mut |_| Ok(())).unwrap()
}

fn cpu() -> Backend {
    Backend::Cpu(Isa::available()[0])
}

#[test]
#[ignore = "needs the released configs"]
fn the_router_chooses_as_the_release_does() {
    let raw = |file: &str, dtype, shape: &[usize]| {
        Tensor::from_raw_buffer(&release(&format!("router-fixture/{file}")), dtype, shape, &Device::Cpu)
            .unwrap()
    };
    let mut tensors = HashMap::from([
        ("gate.weight".to_owned(), raw("layer3-gate-weight.bf16.bin", DType::BF16, &[256, 4096])),
        ("gate.bias".to_owned(), raw("layer3-gate-bias.f32.bin", DType::F32, &[256])),
    ]);
    for expert in (0..256).map(|index| format!("experts.{index}")).chain(["shared_experts".into()]) {
        for (name, shape) in [("w1", (1, 4096)), ("w3", (1, 4096)), ("w2", (4096, 1))] {
            tensors.insert(
                format!("{expert}.{name}.weight"),
                Tensor::ones(shape, DType::BF16, &Device::Cpu).unwrap(),
            );
        }
    }
    let folder = tempfile::tempdir().unwrap();
    candle_core::safetensors::save(&tensors, folder.path().join("model.safetensors")).unwrap();
    let (checkpoint, config) = (open(folder.path()), config_with(json!({ "moe_intermediate_size": 1 })));
    let x = raw("input.bf16.bin", DType::BF16, &[1, 4096]).to_dtype(DType::F32).unwrap();
    let wanted =
        &serde_json::from_slice::<Value>(&release("router-fixture/provenance.json")).unwrap()["learned"];

    for backend in Isa::available().into_iter().map(Backend::Cpu).chain([Backend::Generic(Device::Cpu)]) {
        let precision = if let Backend::Cpu(_) = backend { Precision::Fast } else { Precision::Exact };
        let (loader, model) =
            (Loader::new(&checkpoint, &backend, precision), deepseek_v4::architecture(&config).unwrap());
        loader.residency.set_budget(usize::MAX, 0);
        let block = deepseek_v4::feed_forward(&config, &loader.for_stage(3), &model, None).unwrap();
        let routing = block.run(&backend, &x, &[], &[(0..1, &Edits::default())]).unwrap().1.unwrap();
        for (id, weight) in
            wanted["ids"].as_array().unwrap().iter().zip(wanted["weights"].as_array().unwrap())
        {
            let slot = routing.experts.iter().position(|&expert| *id == expert).unwrap();
            assert!((f64::from(routing.gates[slot]) - weight.as_f64().unwrap()).abs() < 1e-6);
        }
        assert!(
            (f64::from(routing.margins[0]) - wanted["topk_boundary_margin"].as_f64().unwrap()).abs() < 2e-6
        );
    }
}

#[test]
#[ignore = "needs the released configs"]
fn every_tensor_of_the_real_headers_is_found() {
    let (folder, mut shard_of, mut stated_bytes) = (tempfile::tempdir().unwrap(), Map::new(), 0);
    // The headers are those of a copy pruned to 160 experts. They lack layer 1, which is of layer 0's kind.
    for (index, shard) in [1, 2, 2, 4, 5, 6, 45].into_iter().enumerate() {
        let header = release(&format!("pruned-160-headers/model-{shard:05}-of-00048.safetensors.json"));
        let header = String::from_utf8(header).unwrap();
        let header = if index == 2 { header.replace("layers.0.", "layers.1.") } else { header };
        let (name, mut end) = (format!("{index}.safetensors"), 0);
        for (tensor, info) in serde_json::from_str::<Map<String, Value>>(&header).unwrap() {
            let [start, stop] = [0, 1].map(|side| info["data_offsets"][side].as_u64().unwrap_or(0));
            stated_bytes += if info["dtype"] == "I64" { 0 } else { stop - start };
            end = end.max(stop);
            shard_of.insert(tensor, name.as_str().into());
        }
        // The values are a hole in the file.
        let path = folder.path().join(name);
        fs::write(&path, [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat()).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_len(8 + header.len() as u64 + end).unwrap();
    }
    fs::write(
        folder.path().join("model.safetensors.index.json"),
        json!({ "weight_map": shard_of }).to_string(),
    )
    .unwrap();
    let (checkpoint, config) =
        (open(folder.path()), config_with(json!({ "num_hidden_layers": 5, "n_routed_experts": 160 })));
    let (model, _) = deepseek_v4::build(&config, &Loader::new(&checkpoint, &cpu(), Precision::Fast)).unwrap();
    assert_eq!(model.geometry.hashed_layers, [0, 1, 2]);
    // Nothing is left over: the other tensors add up to the files.
    assert_eq!(checkpoint.found_bytes.get() as u64, stated_bytes);
}

#[test]
#[ignore = "needs the released configs"]
fn the_known_models_have_the_sizes_of_their_released_configs() {
    let beginning_of_text = BeginningOfText::Tokenizer;
    let settings =
        Settings { backend: cpu(), precision: Precision::Fast, beginning_of_text, memory_bytes: Some(1) };
    let known = Needs::of_known_models(&settings).unwrap();
    for (name, file) in [
        ("V4-Flash-0731", "DeepSeek-V4-Flash-0731/config.json"),
        ("V4-Flash-0731", "DeepSeek-V4-Flash/config.json"),
        ("Qwen3-30B", "other/Qwen--Qwen3-30B-A3B_config.json"),
        ("Qwen3.5-35B", "other/Qwen--Qwen3.5-35B-A3B_config.json"),
        ("Mixtral", "other/mistralai--Mixtral-8x7B-v0.1_config.json"),
        ("OLMoE", "transcribed/OLMoE-1B-7B-0924_config.json"),
    ] {
        let released = Needs::from_config(name, &Config::read(&reference(file)).unwrap(), &settings).unwrap();
        let ours = known.iter().find(|needs| needs.name.contains(name)).unwrap();
        assert_eq!(
            (&ours.geometry, ours.resident_bytes),
            (&released.geometry, released.resident_bytes),
            "{name}"
        );
    }
    let refusal = Needs::from_config(
        "",
        &Config::read(&reference("DeepSeek-V4.1-Flash/config.json")).unwrap(),
        &settings,
    );
    assert!(refusal.unwrap_err().to_string().contains("\"deepseek_v41\" is not supported"));
}
