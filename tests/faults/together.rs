//! The server and several commands on one lab at once.

use crate::support::TempLab;
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Task};

#[test]
fn the_server_commands_and_backups_share_a_lab() {
    let lab = TempLab::with_inputs("granite");
    let lines = ["capture long", "experiment ablation short --group L1e2 --controls 2", "capture short"];
    for name in ["whole", "lab"] {
        ["long", "short"]
            .iter()
            .for_each(|own| _ = lab.ask(&format!("corpus add {own}.jsonl --name {own} --lab {name}")));
    }
    lines.iter().for_each(|line| _ = lab.ask(&format!("{line} --lab whole")));
    let (whole, server) = (lab.holdings("whole"), lab.serve());
    server.act(Action::Start(Task::CaptureCorpus(1)));
    std::thread::scope(|scope| {
        let lab = &lab;
        for line in lines.iter().chain(&lines[1..2]) {
            scope.spawn(move || lab.ask(line));
        }
        // Files come and go while the copies are made.
        scope.spawn(move || {
            for round in 0..4 {
                lab.add_corpus("passing", &[format!("Here for round {round}.")]);
                lab.ask_each(&["capture passing", "corpus delete passing"]);
            }
        });
        for round in 0..6 {
            lab.ask(&format!("backup copy{round}"));
            assert!(
                lab.holdings(&format!("copy{round}"))
                    .iter()
                    .all(|line| whole.contains(line) || line.contains("passing"))
            );
            assert_eq!(server.request("api/corpora/1/totals", &[], None).status, 200);
        }
    });
    assert!(server.wait_for_jobs().jobs.iter().all(|job| job.state == JobState::Done));
    lab.ask("backup last");
    assert!(lab.holdings("lab") == whole && lab.holdings("last") == whole);
    assert!(lab.refusal("backup last").contains("is not empty"));
}
