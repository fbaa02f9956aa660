//! Where an import's geometry comes from, and which model has the study's groups.

use crate::support::{Recorded, TempLab, V4, assert_contains, passages_file, v4_config};
use routescope_engine::Outline;
use routescope_lab::Lab;
use routescope_shared::api::ModelInfo;
use routescope_shared::imported::STUDY_MODEL;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};

const READY_MADE: [&str; 2] = ["H6", "e164"];

pub fn outline(lab: &TempLab) -> ModelInfo {
    Outline::read(lab.path("model").to_str().unwrap(), false, &mut |_| Ok(())).unwrap().info
}

/// Of a model that has run.
pub fn group_names(lab: &TempLab, info: ModelInfo) -> Vec<String> {
    let stored = Lab::open(&lab.path("lab")).unwrap();
    let model = stored.use_model(&ModelInfo { revision: "1".into(), ..info }).unwrap();
    stored.groups(&model).unwrap().into_iter().map(|group| group.name).collect()
}

/// Gives the model's folder one shard, with the bias of layer 3's router.
pub fn write_bias(lab: &TempLab, bias: &[u8]) {
    let (name, view) =
        ("layers.3.ffn.gate.bias", TensorView::new(Dtype::F32, vec![bias.len() / 4], bias).unwrap());
    lab.write("model/shard.safetensors", safetensors::serialize([(name, view)], None).unwrap());
    lab.write(
        "model/model.safetensors.index.json",
        json!({ "weight_map": { name: "shard.safetensors" } }).to_string(),
    );
}

#[test]
fn a_folder_has_the_studys_groups_by_its_config_and_any_weights() {
    let with = |key: &str, value: Value| {
        let mut config = v4_config();
        config[key] = value;
        let lab = TempLab::without_weights(&config);
        group_names(&lab, outline(&lab))
    };
    assert_eq!(with("torch_dtype", "bfloat16".into()), READY_MADE);
    for (key, value) in [
        ("dspark_target_layer_ids", Value::Null),
        ("n_routed_experts", 160.into()),
        ("hidden_size", 64.into()),
        ("model_type", "deepseek_v41".into()),
    ] {
        assert_eq!(with(key, value), [""; 0], "{key}");
    }
    let lab = TempLab::without_weights(&v4_config());
    for (last, groups) in [(8.978_969f32, &READY_MADE[..]), (8.9, &[])] {
        write_bias(&lab, bytemuck::cast_slice(&[8.998_924, 8.984_17, 8.995_088, last]));
        assert_eq!(group_names(&lab, outline(&lab)), groups);
    }
}

#[test]
fn a_hub_id_has_them_by_its_name() {
    let lab = TempLab::without_weights(&v4_config());
    for (name, has_groups) in [
        (STUDY_MODEL, true),
        ("deepseek-ai/deepseek-v4-flash-0731@9e165c30", true),
        ("deepseek-ai/DeepSeek-V4-Flash", false),
        ("deepseek-ai/DeepSeek-V4-Flash-DSpark", false),
        ("someone/DeepSeek-V4-Flash-0731", false),
    ] {
        assert_eq!(
            group_names(&lab, ModelInfo { name: name.into(), ..outline(&lab) }) == READY_MADE,
            has_groups,
            "{name}"
        );
    }
    let granite = TempLab::new();
    granite.json(&["capture", &passages_file()]);
    assert_eq!(granite.ask("group list")["groups"], json!([]));
}

#[test]
fn groups_saved_on_an_import_are_there_when_the_model_runs() {
    let lab = TempLab::without_weights(&v4_config());
    lab.write_lines("served", &[Recorded::random(5, V4, 1).vllm()]);
    lab.ask("import served");
    lab.ask("group save mine L3e4");
    assert_contains(&lab.refusal("group delete h6"), "comes with this model");
    assert_contains(&lab.refusal("group save H6 L3e4"), "already has a group named H6");
    assert_eq!(group_names(&lab, outline(&lab)), ["H6", "e164", "mine"]);
    assert_eq!(lab.ask("group rates mine")["rates"][0]["tokens"], 6);
}

#[test]
fn configs_of_other_families_give_their_routed_layers() {
    for (keys, layers) in [
        (json!({ "num_local_experts": 8 }), vec![0, 1, 2, 3]),
        (json!({ "n_routed_experts": 8, "first_k_dense_replace": 1, "moe_layer_freq": 1 }), vec![1, 2, 3]),
        (json!({ "num_experts": 8, "decoder_sparse_step": 2, "mlp_only_layers": [3] }), vec![1]),
        (json!({ "n_routed_experts": 8, "moe_layer_freq": [0, 1, 0, 1] }), vec![1, 3]),
        (
            json!({ "num_experts": 8, "mlp_layer_types": ["dense", "hash_moe", "sparse", "dense"] }),
            vec![1, 2],
        ),
    ] {
        let mut config = keys;
        (config["model_type"], config["num_hidden_layers"], config["num_experts_per_tok"]) =
            ("new".into(), 4.into(), 2.into());
        let geometry = outline(&TempLab::without_weights(&config)).geometry;
        assert_eq!((geometry.experts, geometry.top_k(), geometry.routed_layers), (8, 2, layers));
    }
}

#[test]
fn options_stand_in_for_a_config() {
    let lab = TempLab::with_model("my model");
    lab.write_lines("served", &[Recorded::random(2, [4, 9, 2], 1).zero_filled(0..1).sglang()]);
    let import = "import served --layers 4 --dense-layers 1 --top-k 2 --experts";
    assert_contains(&lab.refusal("import served"), "neither a folder nor a hub id");
    assert_contains(&lab.refusal(&format!("{import} 1")), "a router cannot choose 2 of 1 experts");
    assert_eq!(lab.ask(&format!("{import} 9"))["corpora"][0]["origin"]["detail"], "token_ids");
    assert_contains(
        &lab.refusal(&format!("{import} 10")),
        "with 2 of 9 experts in layers 1 to 3, and not 2 of 10",
    );
    assert_contains(&lab.run(&["corpus", "export", "served"]).0, "⟩ ⟨");
    assert_eq!(lab.serve().overview().model.unwrap().geometry.rows(), 3);
}
