//! A verdict goes out only through a published claim, and a retraction stays out.

use crate::support::{Site, TempLab, assert_contains};
use routescope_shared::claim::{ClaimState, ClaimView};
use routescope_shared::deck::DeckView;
use routescope_shared::report::{ReportSummary, ReportView};

/// The published reports, each with whether it has verdicts.
fn reports(site: &Site) -> Vec<(i64, bool)> {
    let of_report = |summary: ReportSummary| {
        let (id, has_verdicts) = (summary.id, !summary.verdicts.is_empty());
        assert_eq!(
            site.get::<ReportView>(&format!("reports/{id}")).report.findings.is_empty(),
            !has_verdicts
        );
        let mut own_files = site.0.iter().filter(|own| own.0.starts_with(&format!("files/reports/{id}/")));
        assert_eq!(own_files.any(|own| String::from_utf8_lossy(own.1).contains("Hypothesis")), has_verdicts);
        (id, has_verdicts)
    };
    site.get::<Vec<ReportSummary>>("reports").into_iter().map(of_report).collect()
}

fn claim(site: &Site) -> Option<(ClaimState, String, String)> {
    let now = site.get::<Vec<ClaimView>>("claims").pop()?.claim.now().clone();
    Some((now.state, now.statement, now.notes))
}

#[test]
fn a_site_follows_a_claim_from_its_draft_to_its_retraction() {
    let lab = TempLab::with_findings();
    lab.ask_each(&[
        "claim add First. --author Ada --evidence 2",
        "claim submit 1",
        "claim review 1 accept --reviewer Grace --notes Fine.",
    ]);
    let site = lab.publish();
    assert_eq!((reports(&site), claim(&site)), (vec![], None));
    lab.set_story("![](?page=experiments&report=1)");
    lab.ask("claim publish 1");
    let (site, shown) = (lab.publish(), |state, notes: &str| Some((state, "First.".into(), notes.into())));
    assert_eq!(
        (reports(&site), claim(&site)),
        (vec![(2, true), (1, false)], shown(ClaimState::Published, ""))
    );
    lab.copy_folder(lab.path("lab"), "copy");

    lab.ask("claim edit 1 --statement Unreviewed.");
    let site = lab.publish();
    assert_eq!(
        (reports(&site), claim(&site)),
        (vec![(2, false), (1, false)], shown(ClaimState::InReview, ""))
    );
    lab.ask("claim retract 1 --reason Wrong.");
    lab.set_story("Nothing to see.");
    let site = lab.publish();
    assert_eq!((reports(&site), claim(&site)), (vec![(2, false)], shown(ClaimState::Retracted, "Wrong.")));

    // A copy of the lab from before the retraction cannot undo it.
    assert_contains(&lab.refusal("publish site --lab copy"), "has the retraction of claim 1");

    let id = lab.ask("deck draft")["id"].clone();
    let deck: DeckView = lab.serve().get(&format!("decks/{id}"));
    let words = deck.slides.iter().filter(|own| own.0.view.is_none()).map(|own| own.0.title.as_str());
    assert!(words.eq([&*deck.title, "Findings", "Controls", "Corrections"]) && deck.title.contains("found"));
    assert_eq!(deck.slides.last().unwrap().0.title, "Claim 1 was retracted");
}
