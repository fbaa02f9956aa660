//! The folder that a site goes to.

use crate::support::{MockMirror, TempLab, assert_contains, files_in};
use routescope_shared::api::Overview;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[test]
fn a_folder_that_it_did_not_make_is_left_alone() {
    let lab = TempLab::with_findings();
    fs::create_dir(lab.path("thesis")).unwrap();
    lab.write("thesis/index.html", "Mine.");
    lab.ask("deck draft");
    lab.ask("publish site");
    let before = files_in(&lab.path(""));
    assert_contains(&lab.refusal("publish thesis"), "did not make it");
    assert_contains(&lab.refusal("deck export 1 site --private"), "did not make it");
    assert_contains(&lab.refusal("publish thesis/index.html"), "cannot write to");
    assert_contains(&lab.refusal("publish ."), "holds the lab");
    let (listed, _) = lab.run(&["publish", "new", "--dry-run"]);
    assert_contains(&listed, "Corpus second: 24 passages\n");
    assert_contains(&listed, "Staying in the lab:\n  Reports 1, 2: ");
    let mut after = files_in(&lab.path(""));
    after.retain(|name, _| before.contains_key(name) || !name.starts_with("lab/lab.sqlite-"));
    assert!(after.keys().eq(before.keys()) && after["thesis/index.html"] == b"Mine.");
}

#[test]
fn republishing_is_one_step_that_drops_what_was_withdrawn_and_keeps_the_owners_files() {
    let lab = TempLab::with_findings();
    let whole = lab.publish().0;
    assert!(lab.publish().0 == whole);
    fs::create_dir(lab.path("site/.git")).unwrap();
    lab.write("site/.git/HEAD", "main");
    lab.write("site/CNAME", "example.org");
    // As a killed run leaves it.
    fs::create_dir_all(lab.path(".site.routescope-new/data")).unwrap();
    lab.write(".site.routescope-new/data/half", "");

    lab.ask("corpus private second");
    let is_done = AtomicBool::new(false);
    let site = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                assert!(fs::read_to_string(lab.path("site/index.html")).unwrap().ends_with("</html>\n"));
            }
        });
        let site = std::panic::catch_unwind(|| lab.publish());
        is_done.store(true, Relaxed);
        site.unwrap()
    });
    assert!(site.get::<Overview>("overview").corpora.iter().map(|own| &own.name).eq(["first"]));
    assert!(
        site.0.len() < whole.len() - 48
            && site.0["CNAME"] == b"example.org"
            && site.0[".git/HEAD"] == b"main"
    );
    assert!(!lab.path(".site.routescope-new").exists());
}

#[test]
fn only_the_starter_and_a_recipes_books_begin_as_public() {
    let mirror = MockMirror::start();
    let lab = mirror.lab();
    lab.ask("starter");
    lab.ask("corpus build --name built");
    lab.add_corpus("starter-topics", &["A passage of my own."]);
    let corpora = lab.ask("corpus list")["corpora"].clone();
    let own = corpora
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["passages"].as_u64().unwrap() - own["public"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(own), [0, 0, 0, 1, 0]);
}
