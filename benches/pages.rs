//! Times the pages in Chromium: `./run cargo bench --bench pages [-- LAYERS EXPERTS TOP_K]`.
//!
//! The model is a narrow random one, and the text is shuffled words: a million-token corpus whose
//! labels are interleaved, and two passages of 16,384 tokens. The lab is kept for the next run.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod common;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use common::narrow::write_model;
use common::timing::{RUNS, open, quantile};
use fastrand::Rng;
use routescope_engine::{BeginningOfText, DeviceChoice, Model, Precision, Settings};
use routescope_shared::api::Action;
use routescope_shared::job::Task;
use routescope_shared::lens::Readout;
use serde_json::json;
use std::path::Path;
use support::{Page, TempLab, passage_texts};

const LONG_TOKENS: usize = 16_384;

/// Runs `act(frame)` in each of 120 frames. Gives each frame's time on the page's thread, from the start
/// of its scripts to the end of its painting, and the time from one frame to the next.
const FRAMES: &str = "async act => {
    const [work, gaps, channel] = [[], [], new MessageChannel()];
    for (let frame = 0, last; frame < 120; frame++) {
        const start = await new Promise(requestAnimationFrame);
        act(frame);
        await new Promise(done => { channel.port1.onmessage = done; channel.port2.postMessage(0) });
        work.push(performance.now() - start);
        if (last) gaps.push(start - last);
        last = start;
    }
    return [work, gaps];
}";
const SWEEP: &str = "(chart => frame => { const canvas = all(chart + ' canvas')[0], box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new MouseEvent('mousemove', { clientX: box.x + 80 + 5 * frame, clientY: box.y + 50 + frame, bubbles: true })) })";
const HOVER: &str = "(spans => frame => spans[frame].dispatchEvent(new MouseEvent('mouseover', { bubbles: true })))(all('.reader span'))";

fn main() {
    let numbers: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let [layers, experts, top_k] = numbers.try_into().unwrap_or([43, 256, 6]);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("pages-{layers}-{experts}-{top_k}"));
    let model = folder.join("model").display().to_string();
    write_model(Path::new(&model), layers, experts, top_k);
    let lab = TempLab::with_model(&model).env("ROUTESCOPE_LAB", &folder.join("lab").display().to_string());
    capture_corpora(&lab);

    let server = lab.serve();
    let (long, corpus) = (server.corpus("long").first_passage, server.corpus("million").id);
    server.act(Action::Start(Task::Read(long.into(), Readout::Logit)));
    server.wait_for_jobs();
    let page = Page::open(&server, "");
    let group =
        Vec::from_iter((1..=6).map(|member| format!("L{}e{member}", member * (layers - 1) / 6))).join(",");
    let query =
        |name: &str, passage: i64| format!("?page={name}&passage={passage}&corpus={corpus}&group={group}");

    println!(
        "{layers} layers, {top_k} of {experts} experts\n\nOpening from another page, in ms (the first time, and the median of {RUNS}):"
    );
    let painted = |chart: &str| format!("all('{chart} canvas')[0]?.width > 300");
    for (name, query, ready) in [
        ("atlas, as a contrast", query("atlas", long), painted("#atlas")),
        ("expert", query("expert", long) + "&expert=L2e1", "all('.context')[0]".into()),
        ("divergence", query("animation", 3) + "&layer=0", painted("#divergence")),
        ("corpora, searching", query("corpora", long) + "&q=pear", "all('.entry')[0]".into()),
        ("explorer: first text", query("explorer", long), "all('.reader span')[0]".into()),
        ("explorer: first tints", query("explorer", long), "all('.reader .level-8')[0]".into()),
        (
            "explorer: last tints",
            query("explorer", long),
            "all('.reader p:nth-last-child(2) :is(.level-7, .level-8)')[0]".into(),
        ),
    ] {
        let times: Vec<f64> = (0..RUNS).map(|_| open(&page, &query, &ready)).collect();
        println!("  {name:34}{:6.0}{:6.0}", times[0], quantile(&times, 0.5));
    }

    println!("\nA frame's work in ms (median, 95th percentile), and frames a second:");
    let scroll = |selector: &str| format!("frame => all('{selector}')[0].scrollTop = 60 * frame");
    let pair = format!("&other={}", long + 1);
    for (name, query, ready, act) in [
        ("explorer: hover text", query("explorer", long), "#tracks", HOVER.into()),
        ("explorer: hover tracks", query("explorer", long), "#tracks", format!("{SWEEP}('#tracks')")),
        ("explorer: scroll", query("explorer", long), "#tracks", scroll(".reader")),
        ("one paragraph: hover text", query("explorer", long + 1), "#tracks", HOVER.into()),
        ("one paragraph: scroll", query("explorer", long + 1), "#tracks", scroll(".reader")),
        ("animation: a token", query("animation", long), "#divergence", "() => {}".into()),
        (
            "animation: two whole passages",
            query("animation", long) + &pair + "&follow=passage",
            "#divergence",
            "() => {}".into(),
        ),
        ("side by side: hover", query("compare", long) + &pair, "#differing", HOVER.into()),
        ("side by side: scroll", query("compare", long) + &pair, "#differing", scroll(".pairs")),
        ("atlas: hover", query("atlas", long), "#atlas", format!("{SWEEP}('#atlas')")),
        ("lens: hover", query("lens", long), "#lens", format!("{SWEEP}('#lens')")),
    ] {
        page.visit(&query);
        page.wait_until(&painted(ready));
        page.eval::<()>("new Promise(done => setTimeout(done, 2500))");
        let [work, gaps]: [Vec<f64>; 2] = page.eval(&format!("({FRAMES})({act})"));
        let rate = 1000.0 * gaps.len() as f64 / gaps.iter().sum::<f64>();
        println!("  {name:34}{:6.1}{:6.1}{rate:6.0}", quantile(&work, 0.5), quantile(&work, 0.95));
    }
}

fn capture_corpora(lab: &TempLab) {
    let settings = Settings {
        memory_bytes: None,
        backend: DeviceChoice::Cpu.backend().unwrap(),
        precision: Precision::Fast,
        beginning_of_text: BeginningOfText::Never,
    };
    let model = Model::open(&lab.model, &settings, &mut |_| Ok(())).unwrap();
    let (source, mut rng) = (passage_texts()[..3].join(" "), Rng::with_seed(1));
    let words: Vec<&str> = source.split_whitespace().collect();
    let mut text = |tokens: usize, line_end: &str| {
        let (mut text, mut left) = (String::new(), tokens);
        for index in 0.. {
            let gap = if index == 0 {
                ""
            } else if index % 9 == 0 {
                line_end
            } else {
                " "
            };
            let word = format!("{gap}{}", words[rng.usize(..words.len())]);
            let Some(rest) = left.checked_sub(model.tokenize(&word).unwrap().ids.len()) else { break };
            (text, left) = (text + &word, rest);
        }
        // Each digit is a token.
        text + &"7".repeat(left)
    };
    lab.add_corpus("long", &[text(LONG_TOKENS, "\n"), text(LONG_TOKENS, " ")]);
    let passage = |index: usize| {
        let (layout, line_end) = [("prose", " "), ("verse", "\n")][index % 2];
        json!({ "text": text(220, line_end), "layout": layout, "work": format!("Work {}", index % 60) })
            .to_string()
    };
    lab.write("million.jsonl", Vec::from_iter((0..4_550).map(passage)).join("\n"));
    for corpus in ["long", "million.jsonl"] {
        eprint!("{}", lab.run(&["capture", corpus]).0);
    }
}
