//! Times a catalog of Qwen3.5-4B's size over HTTP, in Chromium and published: `./run cargo bench --bench catalog`.
//!
//! Its 589,824 specimens are random, and one in fifty has replies. The lab is kept for the next run.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod common;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use common::timing::{RUNS, open, quantile};
use fastrand::Rng;
use routescope_lab::Lab;
use routescope_shared::specimens::profile::{Profile, Recipe};
use routescope_shared::specimens::trial::Reply;
use routescope_shared::specimens::{Catalog, Measures, Row, Site, Sweep, Tier};
use std::path::Path;
use std::time::Instant;
use support::{FileServer, Page, TempLab, fixture};

const LAYERS: usize = 32;
const NEURONS: usize = 9216;
const VOCABULARY: u32 = 248_320;

fn main() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("catalog");
    let lab = TempLab::with_model(&fixture("llama")).env("ROUTESCOPE_LAB", &folder.display().to_string());
    if !Lab::exists(&folder) {
        lab.add_corpus("one", &["A passage, so that the server adds no starter corpora."]);
        lab.json(&["specimens", "scan", "L0N0+1"]);
        fill(&Lab::open(&folder).unwrap());
    }
    let bytes = folder.join("lab.sqlite").metadata().unwrap().len();
    println!("{} bytes on disk for each specimen", bytes / (2 * LAYERS * NEURONS) as u64);

    let (started, server) = (Instant::now(), lab.serve());
    let time = |path: &str| {
        let started = Instant::now();
        assert_eq!(server.request(&format!("api/catalogs/2{path}"), &[], None).status, 200);
        started.elapsed().as_secs_f64() * 1e3
    };
    time("");
    println!("The first answer comes {:.1} s after the server starts", started.elapsed().as_secs_f64());
    time("/map");
    println!("\nOver HTTP, in ms (the median and the worst of 20):");
    for (name, path) in [
        ("funnel", ""),
        ("list, by progress", "/specimens"),
        ("list, by KL, deep in", "/specimens?sort=kl&skip=300000"),
        ("filter", "/specimens?stage=band&in=7&sign=boosted"),
        ("search for an id", "/specimens?q=L3N654"),
        ("search for a quirk or reply", "/specimens?q=abc"),
        ("search that matches most", "/specimens?q=e"),
        ("map", "/map"),
        ("specimen, with neighbours", "/specimens/L3N650%2B1"),
    ] {
        // The server keeps its answer to an address, so each is new.
        let mark = if path.contains('?') { '&' } else { '?' };
        let times = Vec::from_iter((0..20).map(|round| time(&format!("{path}{mark}round={round}"))));
        println!("  {name:34}{:6.0}{:6.0}", quantile(&times, 0.5), quantile(&times, 1.0));
    }

    println!("\nOpening from another page, in ms (the first time, and the median of {RUNS}):");
    let page = Page::open(&server, "");
    for (name, query, ready) in [
        ("catalog", "?page=specimens", "all('.specimen-link')[0]"),
        ("specimen", "?page=specimens&specimen=L3N650%2B1", "all('#by-quirks a')[0]"),
    ] {
        let times = Vec::from_iter((0..RUNS).map(|_| open(&page, query, ready)));
        println!("  {name:34}{:6.0}{:6.0}", times[0], quantile(&times, 0.5));
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process_id())).unwrap_or_default();
    status
        .lines()
        .filter(|line| line.starts_with("VmHWM"))
        .for_each(|line| println!("\nThe server's peak memory, {line}"));
    drop((page, server));
    publish(&lab, &folder);
}

fn publish(lab: &TempLab, folder: &Path) {
    _ = std::fs::remove_dir_all(folder.join("cache"));
    for name in ["Publishing", "Publishing again"] {
        let (started, site) = (Instant::now(), lab.ask("publish site"));
        println!(
            "{name}: {:.0} s, {} files, {} bytes",
            started.elapsed().as_secs_f64(),
            site["files"],
            site["bytes"]
        );
    }
    println!("\nFrom a plain file server, with nothing cached (ms and kB):");
    let host = FileServer::start(lab.path("site"));
    for (name, query, ready) in [
        ("story", "", ".prose"),
        ("catalog", "?page=specimens", ".specimen-link"),
        ("specimen", "?page=specimens&specimen=L3N650%2B1", "#by-quirks a"),
        ("search for an id", "?page=specimens&q=L3N654", ".specimen-link"),
        ("search for a quirk or reply", "?page=specimens&q=abc", ".specimen-link"),
    ] {
        let page = Page::open_at(&host.url, query, &[]);
        page.wait_for(ready);
        let time: f64 = page.eval("performance.now()");
        page.wait_until_loaded();
        let bytes: usize = host.log.lock().unwrap().drain(..).filter_map(|own| own.1).sum();
        println!("  {name:34}{time:6.0}{:8}", bytes / 1000);
    }
}

/// Adds the large catalog, after the pattern of the lab's tiny one.
fn fill(lab: &Lab) {
    let (mut rng, mut catalog) =
        (Rng::with_seed(0), Catalog { name: "synthetic".into(), ..lab.catalog(1).unwrap() });
    (catalog.model.geometry.layers, catalog.model.neurons) = (LAYERS, NEURONS);
    let vocabulary = Vec::from_iter(
        (0..VOCABULARY).map(|_| String::from_iter((0..rng.usize(2..9)).map(|_| rng.lowercase()))),
    );
    catalog.id = lab.add_catalog("synthetic", &catalog, &Recipe::default(), &vocabulary).unwrap();
    let specimens = Sweep::default().specimens(&catalog.model, 1.0);
    for batch in specimens.chunks(10_000) {
        let row = |&specimen| {
            let kl = (5.0 * rng.f32() - 3.0).exp();
            let measures = Measures {
                kl,
                agreement: (-kl / 2.0).exp() * (0.8 + 0.2 * rng.f32()),
                delta_nll: kl,
                entropy: rng.f32(),
            };
            let lens = [(); 2].map(|()| [(); 8].map(|()| (rng.u32(..VOCABULARY), 9.0 * rng.f32())));
            (Row { specimen, measures, lens }, Profile::new(std::array::from_fn(|_| rng.i8(-127..))))
        };
        lab.add_rows(catalog.id, &Vec::from_iter(batch.iter().map(row))).unwrap();
    }
    let tested =
        specimens.iter().filter(|own| matches!(own.first().site, Site::Neuron(index) if index % 50 == 0));
    let mut replies = Vec::new();
    for speaker in [None].into_iter().chain(tested.copied().map(Some)) {
        for prompt in catalog.settings.prompts_of(Tier::Short) {
            let text = Vec::from_iter((0..45).map(|_| &*vocabulary[rng.usize(..5000)])).join(" ");
            replies.push((
                speaker,
                &*prompt.text,
                Reply { text, is_stopped: false, repetition: rng.f32() / 2.0, loss: 1.0 },
            ));
        }
    }
    lab.add_replies(&catalog, &replies).unwrap();
}
