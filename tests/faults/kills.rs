//! The process is killed at random moments.

use super::{WORKS, in_lab};
use crate::support::{MockHub, Storage, TempLab, eventually, passages_file};
use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Instant;

/// For each kind of work, of those that land before it ends.
const KILLS: usize = 20;
/// Before a run is allowed to finish, and the next lab begins.
const KILLS_IN_A_LAB: usize = 5;

#[test]
fn after_each_of_120_kills_the_lab_opens_keeps_its_work_and_resumes_to_the_same_result() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (model, before, line) in WORKS {
        let lab = TempLab::with_inputs(model);
        let set_up = |name: &str| before.iter().for_each(|line| _ = lab.ask(&in_lab(line, name)));
        set_up("whole");
        let (old_site, started) = (lab.site_of("whole"), Instant::now());
        lab.ask(&in_lab(line, "whole"));
        let (mut time, whole, new_site) = (started.elapsed(), lab.holdings("whole"), lab.site_of("whole"));

        let (mut kills, mut labs) = (0, 0..);
        while kills < KILLS {
            let (name, mut kept) = (format!("lab{}", labs.next().unwrap()), BTreeSet::new());
            set_up(&name);
            for _ in 0..KILLS_IN_A_LAB {
                let mut command = lab.command_line(&in_lab(line, &name));
                let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
                std::thread::sleep(time.mul_f64(rng.f64()));
                child.kill().unwrap();
                if child.wait().unwrap().success() {
                    time = time.mul_f64(0.9);
                    break;
                }
                kills += 1;
                let now = lab.holdings_so_far(&name);
                assert!(kept.is_subset(&now) && now.is_subset(&whole), "{line}");
                assert!([&old_site, &new_site].contains(&&lab.site_of(&name)), "{line}");
                kept = now;
            }
            lab.ask(&in_lab(line, &name));
            assert!(lab.holdings(&name) == whole && lab.site_of(&name) == new_site, "{line}");
        }
    }
}

#[test]
fn a_download_that_is_killed_half_way_leaves_nothing_that_passes_for_the_weights() {
    let (hub, whole) = (MockHub::start(Storage::Working), MockHub::start(Storage::Working));
    let (lab, reference) = (hub.lab(MockHub::MODEL), whole.lab(MockHub::MODEL));
    hub.set_storage(Storage::Stalled);
    let mut child = lab.command(&["capture", &passages_file()]).stderr(Stdio::null()).spawn().unwrap();
    let is_under_way = |name: &String| name.starts_with("/store/");
    eventually("the weights", || hub.take_requests().iter().any(is_under_way).then_some(()));
    std::thread::sleep(std::time::Duration::from_millis(200));
    child.kill().unwrap();
    child.wait().unwrap();
    hub.set_storage(Storage::Working);
    [&lab, &reference].iter().for_each(|own| _ = own.run(&["capture", &passages_file()]));
    assert_eq!(lab.holdings("lab"), reference.holdings("lab"));
}
