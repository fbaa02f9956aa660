//! Arms that share work against runs that share none, and the controls of an ablation.

use super::{number, verdict};
use crate::support::{TempLab, assert_contains, exact_settings, fixture, laid_out, passages};
use routescope_engine::{Arm, Backend, DeviceChoice, Model, Precision, Sequence, Settings, Wave};
use routescope_lab::{Lab, experiments};
use routescope_shared::edits::Edits;
use routescope_shared::experiment::{Experiment, Kind, Setting};
use routescope_shared::ids::ExpertId;
use std::collections::BTreeSet;

const ABLATION: &str = "experiment ablation first --group L1e2,L0e7,L2e5 --contrast layout=prose:verse";

#[test]
fn arms_compute_only_what_an_edit_reaches_and_equal_unshared_runs() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut skipped_passages, mut skipped_prefixes) = (0, 0);
    let cpu = DeviceChoice::Cpu.backend().unwrap();
    let candle = Backend::Generic(cpu.device().clone());
    for (backend, precision, tolerance) in
        [(&cpu, Precision::Fast, 0.0), (&cpu, Precision::Exact, 0.0), (&candle, Precision::Exact, 1e-4)]
    {
        let settings = Settings { backend: backend.clone(), precision, ..exact_settings() };
        let model = Model::open(&fixture("granite"), &settings, &mut |_| Ok(())).unwrap();
        let texts: Vec<Vec<u32>> =
            [1, 2, 3, 5, 9, 30, 70].map(|length| (0..length).map(|_| rng.u32(..200)).collect()).into();
        let run = |edits: &Edits| {
            let sequences =
                texts.iter().map(|tokens| Sequence { tokens: tokens.clone(), edits: edits.clone() });
            Wave::new(&model, sequences.collect()).unwrap().finish().unwrap()
        };
        let mut ids = |most| {
            (0..rng.usize(..=most)).map(|_| ExpertId { layer: rng.u16(..3), expert: rng.u16(..12) }).collect()
        };
        let arm = |index| Arm {
            edits: Edits { knockout: ids(2), mask: ids(1) },
            is_sham: index % 5 == 0,
            measures_shift: index % 2 == 0,
        };
        let (arms, plain): (Vec<Arm>, _) = ((0..25).map(arm).collect(), run(&Edits::default()));
        let tokens = Vec::from_iter(texts.iter().map(Vec::as_slice));
        for (arm, reached) in
            arms.iter().zip(model.run_arms(&tokens, &Vec::from_iter(&arms), &mut |_| Ok(())).unwrap())
        {
            let unshared = if arm.is_sham { plain.clone() } else { run(&arm.edits) };
            for ((own, plain), unshared) in reached.iter().zip(&plain).zip(unshared) {
                let mut nll = plain.nll.clone();
                own.positions.iter().zip(&own.nll).for_each(|(&at, &loss)| nll[at] = loss);
                assert!(nll.iter().zip(&unshared.nll).all(|(a, b)| (a - b).abs() <= tolerance), "{arm:?}");
                assert_eq!(own.shifts.len(), own.nll.len() * usize::from(arm.measures_shift));
                let is_routed = |&token: &usize| {
                    let fired = |id: &ExpertId| {
                        plain
                            .routing
                            .firings(&model.info.geometry, token, id.layer.into())
                            .any(|own| own.expert == id.expert)
                    };
                    arm.edits.knockout.union(&arm.edits.mask).any(fired)
                };
                assert_eq!(own.positions.first().copied(), (0..nll.len()).find(is_routed));
                skipped_passages += usize::from(own.positions.is_empty() && !nll.is_empty());
                skipped_prefixes += usize::from(own.positions.first().is_some_and(|&first| first > 0));
            }
        }
    }
    assert!(skipped_passages > 20 && skipped_prefixes > 20);
}

#[test]
fn every_arm_gives_the_losses_of_a_capture_with_its_edit() {
    let lab = TempLab::with_works();
    let report = lab.ask(&format!("{ABLATION} --controls 3"));
    let arms = report["arms"].as_array().unwrap();
    let names = Vec::from_iter(arms.iter().map(|arm| arm["arm"].as_str().unwrap()));
    assert_eq!(
        names[..8],
        ["Baseline", "Knockout", "Mask", "Sham", "L1e2 alone", "L0e7 alone", "L2e5 alone", "First 2"]
    );
    let (plain, tokens) = (lab.export("first", &[]), lab.table(&report, "tokens"));
    assert_eq!(report["tokens"], plain.records.iter().map(|record| record.tokens.len()).sum::<usize>());
    // The predictions of words, but for the one made at the first token.
    let is_scored =
        |row: &&super::Record| row["Text"].contains(char::is_alphabetic) && number(row, "Token") > 1.0;
    for arm in &arms[1..] {
        let experts = arm["experts"].as_str().unwrap();
        let edited = match arm["arm"].as_str().unwrap() {
            "Sham" => lab.export("first", &[]),
            name => lab.export("first", &[if name == "Mask" { "--mask" } else { "--ablate" }, experts]),
        };
        let mut works = [[0.0; 2]; 12];
        for row in tokens.iter().filter(is_scored) {
            let (passage, at) = (number(row, "Passage") as usize - 1, number(row, "Token") as usize - 1);
            works[passage / 2][0] +=
                f64::from(edited.records[passage].nll[at]) - f64::from(plain.records[passage].nll[at]);
            works[passage / 2][1] += 1.0;
        }
        let side = |side| {
            works.iter().skip(side).step_by(2).map(|[total, tokens]| total / tokens / 6.0).sum::<f64>()
        };
        for (key, wanted) in
            [("damage_prose", side(0)), ("damage_verse", side(1)), ("difference", side(0) - side(1))]
        {
            assert!((arm[key].as_f64().unwrap() - wanted).abs() < 1e-12, "{arm} against {wanted}");
            assert_eq!(wanted == 0.0, arm["arm"] == "Sham");
        }
    }
}

#[test]
fn controls_are_distinct_in_the_groups_layers_and_give_its_rank() {
    let report = TempLab::with_works().ask(ABLATION);
    let arms = report["arms"].as_array().unwrap();
    let controls =
        Vec::from_iter(arms.iter().filter(|arm| arm["arm"].as_str().unwrap().starts_with("Control")));
    let experts = |arm: &serde_json::Value| ExpertId::parse_list(arm["experts"].as_str().unwrap()).unwrap();
    assert_eq!(BTreeSet::from_iter(controls.iter().map(|arm| experts(arm))).len(), 20);
    for control in &controls {
        assert!(
            experts(control)
                .iter()
                .zip(experts(&arms[1]))
                .all(|(own, member)| own.layer == member.layer && *own != member)
        );
    }
    let ahead =
        controls.iter().filter(|arm| arm["difference"].as_f64() >= arms[1]["difference"].as_f64()).count();
    assert_contains(&verdict(&report, 0).1, &format!("ranks {} of 21", ahead + 1));
}

#[test]
fn without_a_working_positive_control_there_is_no_verdict() {
    // No damage is near 50 nats, so the knockout would be refuted if the control did not fail too.
    let report = TempLab::with_works().ask(&format!("{ABLATION} --controls 0 --smallest-loss 50"));
    assert!(report["findings"][0]["estimate"]["high"].as_f64().unwrap() < 50.0);
    assert_ne!(verdict(&report, 2).0, "supported");
    assert_eq!(verdict(&report, 0).0, "inconclusive");
    assert_contains(&verdict(&report, 0).1, "the positive control did not show its effect");
}

#[test]
fn a_killed_run_goes_on_to_the_same_result() {
    let labs = [(); 2].map(|()| {
        let lab = TempLab::new();
        lab.add_passages("first", &passages("first", 200, laid_out));
        lab
    });
    let line = format!("{ABLATION} --controls 2");
    labs[0].ask("capture first");
    let left = || labs[0].ask(&format!("{line} --cost"))["tokens"].as_u64().unwrap();
    let whole = left();
    let mut child = labs[0]
        .command_line(&line)
        .stderr(std::process::Stdio::null())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    crate::support::eventually("a stored wave", || (left() < whole * 9 / 10).then_some(()));
    child.kill().unwrap();
    child.wait().unwrap();
    let [resumed, uninterrupted] = labs.each_ref().map(|lab| lab.ask(&line));
    assert_eq!(resumed["manifest"]["result"], uninterrupted["manifest"]["result"]);
    assert_eq!(left(), 0);
}

#[test]
fn experts_of_a_layer_that_routes_by_token_id_are_knocked_out_and_not_masked() {
    let lab = TempLab::with_works();
    let mut model = Model::open(&lab.model, &exact_settings(), &mut |_| Ok(())).unwrap();
    model.info.geometry.hashed_layers = vec![0];
    for (group, masked, note) in
        [("L1e2 L0e7", Some("L1e2"), "The mask leaves out L0e7"), ("L0e7", None, "There is no mask of L0e7")]
    {
        let typed = |setting| match setting {
            Setting::Group => Some(group.into()),
            Setting::Controls => Some("1".into()),
            _ => None,
        };
        let experiment = Experiment::read(Kind::Ablation, "first", typed, &[]).unwrap();
        let stored = Lab::open(&lab.path("lab")).unwrap();
        let id = experiments::run(&stored, Some(&model), &experiment, &mut |_| Ok(())).unwrap();
        let report = lab.ask(&format!("report show {id}"));
        let experts = |name: &str| {
            report["arms"].as_array().unwrap().iter().find(|arm| arm["arm"] == name)?["experts"].as_str()
        };
        assert_eq!([experts("Knockout"), experts("Mask")], [Some(group), masked]);
        assert_contains(&report["notes"].to_string(), note);
        assert_eq!(lab.table(&report, "tokens")[0]["Mask"].is_empty(), masked.is_none());
    }
}
