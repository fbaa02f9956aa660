//! Times every command and page on a large lab, and then fifty readers of it:
//! `./run cargo bench --bench large [-- PASSAGES [commands] [pages] [readers]]`.
//!
//! The model is a narrow random one with Granite's layers and experts, and the text is shuffled words. The default of
//! 25,000 passages is 11 million tokens. Their lab takes 12 GB, and is kept for the next run.

mod common;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use common::{narrow::write_model, readers::read_during_a_capture, timing};
use serde_json::json;
use std::process::Stdio;
use std::time::{Duration, Instant};
use support::{Page, TempLab, passage_texts};

const WORKS: usize = 60;
const WORDS: usize = 170;
/// Those that run the model take two passages a work, since their time is the engine's.
const COMMANDS: [&str; 25] = [
    "capture large",
    "corpus list",
    "corpus export large",
    "corpus relabel large kind=any",
    "corpus relabel large kind=",
    "group save some L3e1,L9e2,L20e3",
    "group rates some --by layout",
    "discover large --top 6",
    "experiment null large --group some",
    "experiment contexts large",
    "experiment topics large",
    "experiment ablation large --group some --per-work 2",
    "experiment factorial large --group some --per-work 2",
    "experiment digit-pairs large --group some --per-work 2",
    "experiment follows large --group some --per-work 2",
    "experiment lens large",
    "report list",
    "report export 3 report",
    "deck draft 1",
    "deck export 1 talk --private",
    "corpus public large --where work=1",
    "publish site",
    "corpus private large",
    "check",
    "capture large --shard 1/2",
];
/// Each with what shows that it is ready.
const PAGES: [(&str, &str); 9] = [
    ("corpora&q=pear", ".entry"),
    ("explorer", ".reader .level-1"),
    ("atlas", "#atlas canvas[width]"),
    ("expert&expert=L2e1", ".context"),
    ("group", "main canvas[width]"),
    ("animation&layer=0", "#divergence canvas[width]"),
    ("compare&other=4", "#differing canvas[width]"),
    ("experiments&report=1", "main canvas[width]"),
    ("experiments&report=3", ".context"),
];

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|own| !own.starts_with("--")));
    let passages: usize = arguments.first().map_or(25_000, |own| own.parse().unwrap());
    let is_wanted = |part: &str| arguments.len() < 2 || arguments.iter().any(|own| own == part);
    let folder = format!("{}/large-{passages}", env!("CARGO_TARGET_TMPDIR"));
    let lab = TempLab::with_model(&format!("{folder}/model")).env("ROUTESCOPE_LAB", &format!("{folder}/lab"));
    write_model(lab.model.as_ref(), 24, 32, 8);
    write_corpus(&lab, passages);

    println!("Commands, in seconds and peak MB:");
    let commands = if is_wanted("commands") { &COMMANDS[..] } else { &COMMANDS[..1] };
    for line in ["corpus add large.jsonl --name large"].iter().chain(commands) {
        let (seconds, megabytes) = measure(&lab, line);
        println!("  {line:60}{seconds:8.2}{megabytes:7}");
    }
    if is_wanted("pages") {
        println!("Pages of a new server, in ms (the first time, and the median of {}):", timing::RUNS);
        let server = lab.serve();
        let page = Page::open(&server, "?page=lesson");
        for (name, ready) in PAGES {
            let query = format!("?page={name}&corpus=1&passage=3&group=some");
            let open = |_| timing::open(&page, &query, &format!("all('{ready}')[0]"));
            let times = Vec::from_iter((0..timing::RUNS).map(open));
            println!("  {name:34}{:6.0}{:6.0}", times[0], timing::quantile(&times, 0.5));
        }
    }
    if is_wanted("readers") {
        read_during_a_capture(&lab, 10_000);
    }
}

/// The works take turns, so that every segment has some of each.
fn write_corpus(lab: &TempLab, passages: usize) {
    let (source, mut rng) = (passage_texts().join(" "), fastrand::Rng::with_seed(1));
    let words = Vec::from_iter(source.split_whitespace());
    let passage = |index: usize| {
        let work = index % WORKS;
        let (layout, line_end) = [("prose", " "), ("verse", "\n")][work % 2];
        let drawn = Vec::from_iter((0..WORDS).map(|_| *rng.choice(&words).unwrap()));
        let text = Vec::from_iter(drawn.chunks(9).map(|line| line.join(" "))).join(line_end);
        json!({
            "text": text, "title": format!("Passage {index}"), "work": work.to_string(), "layout": layout,
            "religious": work % 4 < 2, "tradition": (["first", "second", "third"][work % 3]),
            "topic": (["control", "rivers"][work / 30]), "name": drawn[20],
        })
    };
    lab.write_lines("large.jsonl", &Vec::from_iter((0..passages).map(passage)));
}

/// The peak is known on Linux only.
fn measure(lab: &TempLab, line: &str) -> (f64, u64) {
    let mut command = lab.command(&Vec::from_iter(line.split(' ')));
    command.stdout(Stdio::null()).stderr(std::fs::File::create(lab.path("errors")).unwrap());
    let (started, mut child, mut kilobytes) = (Instant::now(), command.spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes = peak.unwrap_or(kilobytes);
        std::thread::sleep(Duration::from_millis(5));
    }
    let errors = std::fs::read_to_string(lab.path("errors")).unwrap();
    assert!(child.wait().unwrap().success(), "{line}: {errors}");
    (started.elapsed().as_secs_f64(), kilobytes / 1000)
}
