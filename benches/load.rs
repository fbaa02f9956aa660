//! Fifty readers of the starter lab while Granite captures: `./run cargo bench --bench load`.
//! The lab is kept for the next run.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod common;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

fn main() {
    let hub =
        std::env::var("HF_HOME").unwrap_or(format!("{}/.cache/huggingface", std::env::var("HOME").unwrap()));
    let lab = support::TempLab::with_model("ibm-granite/granite-3.1-1b-a400m-instruct")
        .env("ROUTESCOPE_LAB", concat!(env!("CARGO_TARGET_TMPDIR"), "/load"))
        .env("HF_HOME", &hub);
    lab.ask("starter");
    common::readers::read_during_a_capture(&lab, 5_000);
}
