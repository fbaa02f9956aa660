//! The catalog, a specimen's page and the playground.

use super::assert_near;
use crate::support::{Page, TempLab, assert_contains, fixture};

#[test]
fn one_button_fills_a_catalog_that_can_be_searched_and_sorted() {
    let lab = TempLab::with_model(&fixture("llama"));
    let server = lab.serve();
    let page = Page::open(&server, "?page=specimens");
    page.press(".notice", "Start the catalog");
    page.wait_for_text("#specimens footer", "1 to 50 of 280 specimens");
    server.wait_for_jobs();
    page.fill("select[name=Sort]", "kl");
    let best = lab.ask("specimens list --sort kl")["specimens"][0].clone();
    page.wait_for_text("#specimens tbody tr:first-child", best["specimen"].as_str().unwrap());
    let kl = best["measures"]["kl"].as_f64().unwrap();
    assert_near(&page.texts("#specimens tbody tr:first-child .measure")[1], kl, 0.005 * kl);
    assert_eq!((page.table("triage").len(), page.table("map").len()), (286, 280));
    assert_contains(&page.svg("triage"), "The band");
    page.fill("input[type=search]", "l1n5");
    page.wait_for_text("#specimens footer", "of 2 specimens");

    page.press("#funnel", "Settings");
    page.fill("dialog[open] [name=kl-high]", "0.5");
    page.press("dialog[open]", "Save");
    page.wait_for_text("dialog[open] .refusal", "must rise");
    page.fill("dialog[open] [name=kl-low]", "0.25");
    page.press("dialog[open]", "Save");
    page.wait_for_text(".funnel", "KL 0.25 to 0.5");
    page.press(".tabs", "Method");
    page.press("#profiles", "Measure it");
    page.wait_for_text("#check", "found themselves first among all 280");
}

#[test]
fn a_specimen_is_examined_on_first_view_and_can_be_picked() {
    let lab = TempLab::with_catalog(20);
    lab.ask("specimens scan L1N5+0.5");
    let server = lab.serve();
    // As a person would type it, with a plus sign that the browser reads as a space.
    let page = Page::open(&server, "?page=specimens&specimen=L1N5+0.5");
    page.wait_for("#contexts .context");
    let identity = lab.json(&["specimens", "ask", "Who are you?", "L1N5+0.5"])["replies"]["L1N5+0.5"].clone();
    assert_contains(&page.texts("#identity blockquote")[0], identity.as_str().unwrap().trim_end());
    assert_eq!(
        (page.texts("#by-quirks a").len(), page.texts("#shadow a"), page.table("response").len()),
        (10, vec!["L1N5-0.5".into()], 10)
    );
    page.press("#specimen", "Pick for the full test");
    page.wait_for_text("#status", "Fully tested");
    page.fill("#replies select", "in-code");
    page.wait_until("all('.answer').length == 10");
    page.resize(390, 800);
    page.wait_until("document.documentElement.scrollWidth <= innerWidth");

    page.visit("?page=specimens&specimen=L1N500%2B1");
    page.wait_for_text(".notice.failed", "out of range");
    page.visit("?page=specimens&specimen=L0N0%2B7");
    page.wait_for_text(".notice", "has not been scanned");
    assert_eq!(lab.ask("specimens list L0N0+7")["total"], 0);
}

#[test]
fn the_playground_streams_both_replies_and_saves_a_pair() {
    let lab = TempLab::with_catalog(2);
    let server = lab.serve();
    let page = Page::open(&server, "?page=specimens&view=playground&specimen=L0N3-1");
    page.fill("[name=prompt]", "<b>Sing</b>");
    page.click("[name=pair]");
    page.fill(".neuron ~ .neuron [name=neuron]", "70");
    page.press("#playground", "Ask");
    page.wait_for_text(".refusal", "out of range");
    page.fill(".neuron ~ .neuron [name=neuron]", "9");
    page.fill(".neuron ~ .neuron [type=range]", "0.25");
    let name = "L0N3-1,L1N9+0.25";
    page.wait_for_text("#steered h2", name);
    page.wait_for("#playground [aria-busy=false]");
    let replies = &lab.json(&["specimens", "ask", "<b>Sing</b>", name])["replies"];
    assert_eq!(
        [&replies[name], &replies["unsteered"]],
        [&page.texts("#steered .reply")[0], &page.texts("#unsteered .reply")[0]]
    );
    page.press("#playground", "Save the specimen");
    page.wait_for_text("#specimen h1", name);
}
