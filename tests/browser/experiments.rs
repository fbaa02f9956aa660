//! From a form to a report, and from a report to a published and retracted claim.

use super::assert_near;
use crate::support::{Page, TempLab, assert_contains};

#[test]
fn a_form_shows_its_cost_runs_and_ends_in_the_report() {
    let lab = TempLab::with_works();
    lab.json(&["discover", "second", "--save", "found"]);
    let server = lab.serve();
    let page = Page::open(&server, "?page=experiments");
    page.wait_for_text(".report-row", "Selective experts: supported");
    page.press(".kinds", "Ablation");
    page.wait_for_text("#cost .refusal", "without the works that selected found");
    page.fill("select[name=Corpus]", "first");
    page.fill("input[name=controls]", "many");
    page.wait_for_text("#cost .refusal", "Controls cannot be \"many\"");
    page.fill("input[name=controls]", "4");
    page.wait_for_text("#cost", "24 passages from 12 works. About");
    page.press(".settings", "Run");
    page.wait_for_text("#report h1", "Does switching found off hurt prose more than verse?");

    let report = lab.json(&["report", "show", &page.parameter("report").unwrap()]);
    let difference = report["findings"][0]["estimate"]["value"].as_f64().unwrap();
    assert_near(
        page.texts(".finding .stat b")[0].trim_end_matches(" nats"),
        difference,
        0.005 * difference.abs(),
    );
    let forest = page.table("forest");
    assert_near(&forest[0][2], difference, 1e-12);
    assert_eq!([&forest[2][0], &forest[2][2]], ["Sham", "0"]);
    assert_contains(&page.svg("controls"), "Control 4");
    page.hover_at("#doses canvas", [0.95, 0.3]);
    page.wait_for_text("#doses .tip", "Experts knocked out 6");
    let size: usize = page.eval(
        "fetch(all('#arms a')[1].href).then(file => file.text()).then(text => text.indexOf('PAR1', 1))",
    );
    assert!(size > 100);
    page.click("#worst .context");
    page.wait_for(".explorer");
}

#[test]
fn the_whole_study_runs_from_one_form_and_every_report_draws() {
    let lab = TempLab::new();
    let server = lab.serve();
    server.wait_for_jobs();
    let page = Page::open(&server, "?page=experiments&kind=study");
    page.press(".settings", "Run");
    page.wait_until("all('.report-row').length == 12");
    page.resize(390, 800);
    for id in 1..=12 {
        page.eval::<()>(&format!(
            "(history.pushState(null, '', '?page=experiments&report={id}'), void \
            dispatchEvent(new Event('popstate')))"
        ));
        page.wait_for_text("#report .lead", &format!("Report {id} "));
        page.wait_for_text(".caution", "A demonstration");
        page.wait_until("all('.plot').length && all('.plot').every(plot => plot.clientHeight > 50)");
        assert!(page.eval::<bool>("document.documentElement.scrollWidth <= innerWidth"), "report {id}");
    }
}

#[test]
fn a_claim_is_drafted_reviewed_published_and_retracted() {
    let lab = TempLab::with_works();
    lab.json(&["experiment", "null", "first", "--group", "L0e1"]);
    let server = lab.serve();
    let page = Page::open(&server, "?page=experiments&report=1");
    let is_at = |stage| page.wait_for_text(".stages [aria-current]", stage);
    page.press("#report", "Draft a claim");
    page.fill("dialog[open] [name=statement]", "<b>No</b> difference.");
    page.fill("dialog[open] [name=author]", "Ada");
    page.press("dialog[open]", "Save");
    assert_eq!(page.texts(".claim .statement"), ["<b>No</b> difference."]);
    page.press(".claim", "Send for review");
    page.press(".claim", "Record a review");
    for (field, value) in [("reviewer", "ada"), ("Answer", "accept"), ("notes", "Looks right.")] {
        page.fill(&format!("dialog[open] [name={field}]"), value);
    }
    page.press("dialog[open]", "Record");
    page.wait_for_text("dialog[open] .refusal", "other than its author");
    page.fill("dialog[open] [name=reviewer]", "Grace");
    page.press("dialog[open]", "Record");
    page.press(".claim .toolbar", "Publish");
    is_at("Published");
    lab.json(&["corpus", "delete", "first", "--where", "work=first 0"]);
    is_at("In review");
    page.wait_for_text(".claim .report-row", "outdated");
    page.press(".claim .toolbar", "Retract");
    page.fill("dialog[open] [name=reason]", "A work was mislabelled.");
    page.press("dialog[open]", "Retract");
    page.wait_for_text(".retracted .caution", "A work was mislabelled.");
    page.wait_for_text(".history", "Accepted by Grace");
}
