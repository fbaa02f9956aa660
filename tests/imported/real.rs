//! Checks on other people's files, which are not part of the project. `ROUTESCOPE_REFERENCE` names a folder
//! with the routing study's totals in `study/`, and released configs in `configs/`:
//!
//! `ROUTESCOPE_REFERENCE=DIR ./run test imported::real -- --ignored`

use super::models::{group_names, outline, write_bias};
use crate::support::{Page, TempLab, read_json};
use routescope_shared::imported::STUDY_MODEL;
use std::path::{Path, PathBuf};

/// Firings per million tokens of H6 and of e164, as published for each corpus.
const RATES: [(&str, [&str; 2]); 4] = [
    ("bible", ["23", "0"]),
    ("gita", ["876", "1,549"]),
    ("quran", ["41,019", "4,571"]),
    ("christian", ["260,892", "4,570"]),
];

fn reference(path: &str) -> PathBuf {
    Path::new(&std::env::var("ROUTESCOPE_REFERENCE").expect("ROUTESCOPE_REFERENCE names a folder")).join(path)
}

#[test]
#[ignore = "needs ROUTESCOPE_REFERENCE"]
fn the_studys_totals_give_its_rates_on_the_atlas_and_the_groups_page() {
    let lab = TempLab::with_model(STUDY_MODEL);
    let [core, christian] = ["core", "christian"].map(|name| reference(&format!("study/{name}_agg.json")));
    let rejected =
        super::rejections(&lab.json(&["import", core.to_str().unwrap(), christian.to_str().unwrap()]));
    let names = Vec::from_iter(rejected.iter().map(|own| own.split_once(':').unwrap().0));
    assert_eq!(names, ["bofm reap", "quran reap", "christian reap_mean"]);
    let server = lab.serve();
    let page = Page::open(&server, "");
    for (index, group) in ["H6", "e164"].into_iter().enumerate() {
        page.visit(&format!("?page=group&group={group}"));
        let rows = Vec::from_iter(
            page.texts("#group-counts td bdi").into_iter().zip(page.texts("#group-counts td b")),
        );
        for (corpus, rates) in RATES {
            assert!(rows.contains(&(corpus.into(), rates[index].into())), "{rows:?}");
            page.visit(&format!("?page=atlas&group={group}&corpus={}", server.corpus(corpus).id));
            assert_eq!(page.texts("#group-sum b"), [rates[index]]);
        }
    }
}

#[test]
#[ignore = "needs ROUTESCOPE_REFERENCE"]
fn released_configs_give_their_geometry_and_only_one_the_studys_groups() {
    // Layers, routed layers, experts, chosen, and layers that route by token id.
    for (file, shape) in [
        ("DeepSeek-V4-Flash-0731/", [43, 43, 256, 6, 3]),
        ("DeepSeek-V4-Flash/", [43, 43, 256, 6, 3]),
        ("DeepSeek-V4.1-Flash/", [40, 40, 384, 6, 0]),
        ("other/deepseek-ai--DeepSeek-V3_", [61, 58, 256, 8, 0]),
        ("other/openai--gpt-oss-120b_", [36, 36, 128, 4, 0]),
        ("other/Qwen--Qwen3.5-35B-A3B_", [40, 40, 256, 8, 0]),
        ("other/Qwen--Qwen3-30B-A3B_", [48, 48, 128, 8, 0]),
        ("other/mistralai--Mixtral-8x7B-v0.1_", [32, 32, 8, 2, 0]),
        ("transcribed/OLMoE-1B-7B-0924_", [16, 16, 64, 8, 0]),
    ] {
        let lab = TempLab::without_weights(&read_json(reference(&format!("configs/{file}config.json"))));
        let info = outline(&lab);
        let own = &info.geometry;
        assert_eq!(
            [own.layers, own.rows(), own.experts, own.top_k(), own.hashed_layers.len()],
            shape,
            "{file}"
        );
        assert_eq!(group_names(&lab, info.clone()).is_empty(), !file.contains("0731"), "{file}");
        if file.contains("0731") {
            write_bias(
                &lab,
                &std::fs::read(reference(&format!("configs/{file}router-fixture/layer3-gate-bias.f32.bin")))
                    .unwrap(),
            );
            assert_eq!(group_names(&lab, info), ["H6", "e164"]);
        }
    }
}
