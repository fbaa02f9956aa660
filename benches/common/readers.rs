//! Fifty readers of a lab's first corpus, while the server captures another.

use super::timing::quantile;
use crate::support::{Server, TempLab, passage_texts};
use fastrand::Rng;
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Phase, Task};
use std::time::{Duration, Instant};

const READERS: u64 = 50;
const DURATION: Duration = Duration::from_secs(15);
/// As a page does while a job runs.
const POLL: Duration = Duration::from_millis(150);
/// Polls between two pages, on average.
const POLLS_A_PAGE: u32 = 20;
const PAGES: [&str; 5] = ["explorer", "atlas", "expert", "group", "corpora"];

/// The lab has Granite's layers and experts. Capturing that many `passages` of 150 words must outlast the readers.
pub fn read_during_a_capture(lab: &TempLab, passages: usize) {
    let (text, mut rng) = (passage_texts().join(" "), Rng::new());
    let words = Vec::from_iter(text.split_whitespace());
    let passage = |_| Vec::from_iter((0..150).map(|_| *rng.choice(&words).unwrap())).join(" ");
    lab.add_corpus("load", &Vec::from_iter((0..passages).map(passage)));
    let server = lab.serve();

    println!("One reader on an idle server, in ms (the first time, and the median of 9):");
    for name in PAGES {
        let times = Vec::from_iter(
            (0..9).map(|seed| open(&server, name, &mut Rng::with_seed(seed)).into_iter().sum()),
        );
        println!("  {name:26}{:7.1}{:7.1}", times[0], quantile(&times, 0.5));
    }
    let task = Task::CaptureCorpus(server.corpus("load").id);
    server.act(Action::Start(task.clone()));
    server.wait_for_job(&task, |job| job.progress.phase == Phase::Capturing);
    println!(
        "\n{READERS} readers during a capture: requests a second; the median, p99 and worst in ms; captured tokens a second"
    );
    for (name, polls) in [("a page every 3 s, polling", POLLS_A_PAGE), ("pages without a pause", 0)] {
        let before = server.job(&task).progress.done;
        let times = std::thread::scope(|scope| {
            let server = &server;
            let readers =
                Vec::from_iter((0..READERS).map(|seed| scope.spawn(move || read(server, polls, seed))));
            Vec::from_iter(readers.into_iter().flat_map(|reader| reader.join().unwrap()))
        });
        let job = server.job(&task);
        assert_eq!(job.state, JobState::Running);
        let [median, tail, worst] = [0.5, 0.99, 1.0].map(|share| quantile(&times, share));
        let [requests, tokens] =
            [times.len() as u64, job.progress.done - before].map(|count| count / DURATION.as_secs());
        println!("  {name:26}{requests:7}{median:7.1}{tail:7.0}{worst:7.0}{tokens:7}");
    }
    server.act(Action::Cancel(server.job(&task).id));
    drop(server);
    lab.ask("corpus delete load");
}

fn read(server: &Server, polls: u32, seed: u64) -> Vec<f64> {
    let (mut rng, started, mut times) = (Rng::with_seed(seed), Instant::now(), Vec::new());
    while started.elapsed() < DURATION {
        for _ in 0..rng.u32(..=2 * polls) {
            std::thread::sleep(POLL);
            times.extend((started.elapsed() < DURATION).then(|| time(server, "overview").0));
        }
        times.extend(open(server, rng.choice(PAGES).unwrap(), &mut rng));
    }
    times
}

/// The times of the requests that a page makes.
fn open(server: &Server, page: &str, rng: &mut Rng) -> Vec<f64> {
    let (expert, mut times) = (format!("L{}e{}", rng.u8(..24), rng.u8(..32)), Vec::new());
    let paths = match page {
        "explorer" => {
            let (passage, body) = time(server, &format!("passages/{}", rng.u8(1..50)));
            times.push(passage);
            let view: routescope_shared::api::PassageView = routescope_shared::wire::decode(&body).unwrap();
            vec![format!("captures/{}/0", view.capture.unwrap().key), "corpora/1/totals".into()]
        }
        "atlas" => ["", "/totals?is.layout=prose&tokens=word", "/totals?is.layout=verse&tokens=word"]
            .map(|own| format!("corpora/1{own}"))
            .into(),
        "expert" => vec!["corpora/1".into(), format!("corpora/1/experts/{expert}?seed=0")],
        "group" => vec![format!("groups/{expert}/rates")],
        _ => vec!["corpora/1".into(), format!("corpora/1/passages?q={}", rng.lowercase())],
    };
    times.extend(paths.iter().map(|path| time(server, path).0));
    times
}

/// In ms, with the reply. Any error ends the run.
fn time(server: &Server, path: &str) -> (f64, Vec<u8>) {
    let started = Instant::now();
    let reply = server.request(&format!("api/{path}"), &[], None);
    assert_eq!(reply.status, 200, "{path}: {}", reply.text());
    (started.elapsed().as_secs_f64() * 1e3, reply.body)
}
