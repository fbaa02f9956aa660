//! Pinning, editing, presenting, exporting and printing.

use crate::support::{Page, TempLab};
use headless_chrome::types::PrintToPdfOptions;
use std::io::Cursor;

fn pin(page: &Page, fields: &[(&str, &str)]) {
    page.click("#pin");
    fields.iter().for_each(|(name, value)| page.fill(&format!("dialog[open] [name='{name}']"), value));
    page.press("dialog[open]", "Pin");
    page.wait_until("all('.toast a')[0] && !all('dialog[open]')[0]");
}

#[test]
fn views_are_pinned_as_they_are_reordered_presented_and_exported() {
    let lab = TempLab::with_findings();
    let server = lab.serve();
    let pasted = server.paste("A sentence of my own, to keep.").variant.passage;
    // The passage comes along in the address, and is no part of this page.
    let page = Page::open(&server, &format!("?page=atlas&by=religious&tokens=all&passage={pasted}"));
    let balance = page.table("balance");
    pin(&page, &[("Show", "balance"), ("deck", "Monday"), ("title", "Balance"), ("notes", "Say this.")]);
    page.visit(&format!("?page=explorer&passage={pasted}&token=5"));
    let token = page.texts(".reader [data-selected]");
    pin(&page, &[("title", "My own")]);
    page.visit("?page=experiments&report=2");
    page.wait_for(".finding");
    pin(&page, &[("Show", "findings")]);

    page.press(".toast", "Open it");
    page.wait_for(".slide .finding");
    page.press(".slide-fields", "Move up");
    page.wait_until("all('.deck li > button > span:not(.marks)').map(e => e.textContent).join() == 'Balance,Findings,My own'");
    page.fill("[name=Title]", "<i>Verdicts</i>");
    page.wait_for_text(".slide > header h2", "<i>Verdicts</i>");
    page.eval::<()>("[[2, 'dragstart'], [1, 'drop']].forEach(([at, kind]) => all('.deck li')[at].dispatchEvent(new DragEvent(kind, { bubbles: true })))");
    page.wait_for_text(".deck li:nth-child(2)", "My own");
    assert_eq!(page.texts(".deck li .marks"), ["", "The lab’s own text", "Draft: not a published claim"]);

    let present = |page: &Page| {
        page.press(".deck-tools", "Present");
        page.wait_until("document.fullscreenElement && all('.presenting')[0]");
        page.key("Home");
        page.wait_for(".presenting #balance canvas");
        page.eval::<()>(
            "void all('#balance .exports button')[2].dispatchEvent(new MouseEvent('click', { bubbles: true }))",
        );
        let rows: usize =
            page.eval("saved['balance.csv'].text().then(text => text.trim().split('\\n').length - 1)");
        assert_eq!(rows, balance.len());
        page.key("n");
        page.wait_until("all('.presenting .notes')[0].checkVisibility() && all('.presenting .notes')[0].textContent == 'Say this.'");
        page.key("ArrowRight");
        page.wait_for_text(".presenting .marks", "own text");
        assert_eq!(page.texts(".presenting [data-selected]"), token);
        // It is live, and its state is not the deck's.
        page.click(".presenting .reader p span");
        page.wait_until(&format!("all('.presenting [data-selected]')[0]?.textContent != {:?}", token[0]));
        assert_eq!((page.parameter("token"), page.parameter("slide")), (None, Some("2".into())));
        page.key("ArrowRight");
        page.wait_for(".presenting .finding");
        // A browser takes the first Escape to leave the full screen.
        page.eval::<()>("document.exitFullscreen()");
        page.key("Escape");
        page.wait_for(".deck-tools");
    };
    present(&page);

    page.press(".deck-tools", "Export");
    page.wait_for_text("dialog[open]", "1 of 3 slides");
    page.click("dialog[open] [name=private]");
    page.wait_for_text("dialog[open]", "3 of 3 slides");
    let archive =
        server.request(&page.eval::<String>("all('dialog[open] a')[0].getAttribute('href')"), &[], None).body;
    zip::ZipArchive::new(Cursor::new(archive)).unwrap().extract(lab.path("")).unwrap();
    drop((page, server));

    let page = Page::open_at(
        &format!("file://{}", lab.path("deck-1/index.html").display()),
        "",
        &["--host-resolver-rules=MAP * ~NOTFOUND"],
    );
    present(&page);
    page.press(".deck-tools", "PDF");
    page.wait_until("all('.sheets .slide').length == 3 && all('.sheets .finding')[0]");
    page.wait_until_loaded();
    let pdf = page
        .tab
        .print_to_pdf(Some(PrintToPdfOptions { prefer_css_page_size: Some(true), ..Default::default() }))
        .unwrap();
    let pdf = String::from_utf8_lossy(&pdf);
    assert_eq!((pdf.matches("/Type /Page\n").count(), pdf.matches("/MediaBox [0 0 840 47").count()), (3, 3));
}

#[test]
fn one_click_drafts_a_deck_whose_every_slide_shows_its_part() {
    let lab = TempLab::with_findings();
    let server = lab.serve();
    let page = Page::open(&server, "?page=experiments");
    page.press(".lead", "Draft a deck");
    page.wait_for_text(".deck li:last-child", "Corrections");
    page.press(".deck-tools", "PDF");
    page.wait_for(".sheets .finding");
    page.wait_until_loaded();
    let cards = page.eval::<Vec<Vec<String>>>("all('.slide .embed').map(e => [...e.querySelectorAll('.card')].filter(e => e.checkVisibility()).map(e => e.id))");
    assert_eq!(
        cards.concat(),
        ["findings", "differences", "findings", "forest", "controls", "doses", "balance"]
    );
}
