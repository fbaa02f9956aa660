//! `check`, and what the rest does with a damaged file.

use crate::support::{TempLab, assert_contains, files_in, fixture};
use std::fs;

#[test]
fn a_damaged_file_is_named_kept_out_of_results_and_made_anew() {
    let lab = TempLab::with_works();
    lab.ask("capture first");
    let (file, bytes) = files_in(&lab.path("lab/segments")).pop_first().unwrap();
    let (path, whole) = (format!("lab/segments/{file}"), lab.holdings("lab"));
    assert_contains(&lab.run(&["check"]).0, "The lab is whole.");

    const PAGES: [&str; 4] =
        ["passages/3", "corpora/1/totals", "corpora/1/experts/L1e1", "groups/L1e1/rates"];
    let (mut rng, server, mut refused) = (fastrand::Rng::with_seed(1), lab.serve(), 0);
    // Each address is new, so that no answer is a kept one.
    let get = |page: &str, round: i32| server.request(&format!("api/{page}?round={round}"), &[], None);
    let sound = PAGES.map(|page| get(page, -1).text());
    for round in 0..150 {
        let mut damaged = bytes.clone();
        match round % 3 {
            0 => damaged[rng.usize(..bytes.len())] ^= 1 << rng.u8(..8),
            1 => damaged.truncate(rng.usize(..bytes.len())),
            _ => damaged[rng.usize(..bytes.len() / 4)..].iter_mut().take(4096).for_each(|byte| *byte = 0xff),
        }
        lab.write(&path, damaged);
        if round < 3 {
            for line in
                ["check", "backup copy", "discover first"].into_iter().take(if round == 1 { 3 } else { 2 })
            {
                let output = lab.command_line(line).output().unwrap();
                assert_eq!(output.status.code(), Some(1), "{line}");
                assert_contains(&String::from_utf8_lossy(&output.stderr), &file);
            }
            assert!(!lab.path("copy").exists());
        }
        // A page reads only a part of the file, which may be sound.
        for (page, sound) in PAGES.iter().zip(&sound) {
            let reply = get(page, round).text();
            assert!(reply == *sound || reply.contains(&format!("{file} is damaged")), "{page}: {reply}");
            refused += usize::from(reply != *sound);
        }
    }
    assert!(refused > 200, "{refused}");
    drop(server);
    assert_eq!(lab.ask("check --repair")["damaged"][0], format!("segments/{file}"));
    assert!(lab.path(format!("lab/damaged/segments-{file}")).exists());
    assert_eq!(lab.ask("capture first")["passages"], 24);
    assert_eq!(lab.holdings("lab"), whole);

    let mut database = fs::read(lab.path("lab/lab.sqlite")).unwrap();
    database.iter_mut().skip(5 * 4096).for_each(|byte| *byte = 7);
    lab.write("lab/lab.sqlite", database);
    assert_contains(&lab.error(&["check"]), "malformed");
}

#[test]
fn a_lab_of_a_newer_release_is_refused_untouched_by_every_command() {
    let lab = TempLab::with_works();
    let mut database = fs::read(lab.path("lab/lab.sqlite")).unwrap();
    // SQLite keeps `user_version` here.
    database[60..64].copy_from_slice(&99u32.to_be_bytes());
    lab.write("lab/lab.sqlite", &database);
    for line in [
        "capture first",
        "check --repair",
        "backup copy",
        "publish site",
        "merge",
        "serve --port 0",
        "corpus list",
    ] {
        assert_contains(&lab.refusal(line), "format version 99");
    }
    assert!(fs::read(lab.path("lab/lab.sqlite")).unwrap() == database);
}

#[test]
fn a_damaged_lens_gives_no_readout() {
    let lab = TempLab::with_one_passage();
    lab.json(&["lens", "add", &fixture("reference/lens.pt")]);
    let (file, mut bytes) = files_in(&lab.path("lab/lenses")).pop_first().unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    lab.write(&format!("lab/lenses/{file}"), bytes);
    assert_contains(&lab.refusal("lens read one --kind jacobian"), &format!("{file} is damaged"));
}
