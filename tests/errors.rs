//! Mistakes that each get one clear sentence. Those of a download are in `hub.rs`.

use crate::support::{TempLab, assert_contains, fixture, passages_file};
use serde_json::json;
use std::fs;
use std::net::TcpListener;

#[test]
fn a_config_that_is_not_supported() {
    for (pointer, value, reason) in [
        (
            "/model_type",
            json!("mamba"),
            "The model family \"mamba\" is not supported (supported: deepseek_v4",
        ),
        ("/hidden_act", json!("gelu"), "sets hidden_act to \"gelu\", which is not implemented"),
        ("/rope_parameters/rope_type", json!("yarn"), "sets rope_type to \"yarn\", which is not implemented"),
        ("/num_experts_per_tok", json!(13), "asks for 13 of 12 experts"),
        ("/num_hidden_layers", json!(4), "lacks the tensor model.layers.3."),
        ("/intermediate_size", json!(21), "where config.json implies [12, 42, 48]"),
    ] {
        let lab = TempLab::with_copy_of("granite");
        lab.configure(pointer, |_| value);
        assert_contains(&lab.error(&["capture", &passages_file()]), reason);
    }
}

#[test]
fn a_model_without_one_of_its_files() {
    for model in ["granite", "llama"] {
        let files = fs::read_dir(fixture(model)).unwrap().map(|entry| entry.unwrap().file_name());
        // Only replies need these.
        let for_chat = ["chat_template.jinja", "generation_config.json", "tokenizer_config.json"];
        for file in files.filter(|file| !for_chat.contains(&file.to_str().unwrap())) {
            let lab = TempLab::with_copy_of(model);
            fs::remove_file(lab.path("model").join(&file)).unwrap();
            let error = lab.error(&["capture", &passages_file()]);
            assert_contains(&error, "The model ./model has no ");
            assert_contains(&error, file.to_str().unwrap());
        }
    }
}

#[test]
fn weights_that_are_cut_short() {
    let lab = TempLab::with_copy_of("granite");
    let weights = fs::read(lab.path("model/model.safetensors")).unwrap();
    for length in [0, 100, weights.len() - 1] {
        lab.write("model/model.safetensors", &weights[..length]);
        assert_contains(&lab.error(&["capture", &passages_file()]), "is not a whole safetensors file");
    }
}

#[test]
fn a_path_that_is_missing() {
    let (lab, file) = (TempLab::new(), passages_file());
    assert_eq!(lab.error(&["corpus", "list"]), "There is no lab in lab.");
    assert_contains(
        &lab.error(&["corpus", "add", "no.jsonl", "--name", "x"]),
        "Cannot read no.jsonl: No such",
    );
    assert_eq!(lab.error(&["capture", "no.jsonl"]), "There is no file or corpus named no.jsonl.");
    assert_eq!(lab.error(&["corpus", "export", "x"]), "This lab has no corpus named x.");
    assert_contains(&lab.error(&["capture", &file, "--export", "no/out"]), "its folder does not exist");
    let error = TempLab::with_model("./gone").error(&["capture", &file]);
    assert_eq!(error, "The model ./gone is neither a folder nor a hub id such as owner/model.");
}

#[test]
fn a_name_in_an_error_keeps_its_case() {
    assert_contains(&TempLab::new().error(&["capture", "psalms"]), "psalms");
    assert_contains(&TempLab::with_model("granite").error(&["capture", &passages_file()]), "granite");
}

#[test]
fn an_expert_that_the_model_lacks() {
    let (lab, file) = (TempLab::new(), passages_file());
    for (option, id) in [("--ablate", "L0e12"), ("--mask", "L3e0")] {
        assert_eq!(
            lab.error(&["capture", &file, option, id]),
            format!("{id} is out of range: this model has layers 0 to 2 and experts 0 to 11.")
        );
    }
    let ten: Vec<String> = (0..10).map(|expert| format!("L1e{expert}")).collect();
    assert_eq!(
        lab.error(&["capture", &file, "--mask", &ten.join(",")]),
        "The mask leaves 2 experts in layer 1, and the router must choose 3."
    );
    let error = TempLab::with_model(&fixture("llama")).error(&["capture", &file, "--ablate", "L0e0"]);
    assert_eq!(error, "L0e0 does not exist: this model is dense and has no experts.");
}

#[test]
fn a_busy_port() {
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = occupant.local_addr().unwrap().port().to_string();
    assert_eq!(
        TempLab::new().error(&["serve", "--port", &port]),
        format!("Port {port} is in use; choose another with `serve --port`.")
    );
}

#[test]
fn a_second_server_on_one_lab() {
    let lab = TempLab::new();
    let _first = lab.serve();
    assert_eq!(lab.error(&["serve", "--port", "0"]), "Another server is using the lab lab.");
}
