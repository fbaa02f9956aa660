//! The home page and the corpora page.

use super::Served;
use crate::support::{MockMirror, Page, passage_texts};
use serde_json::json;

#[test]
fn the_home_page_says_what_the_lab_holds_and_leads_to_the_explorer() {
    let served = Served::new();
    served.lab.run(&["group", "save", "pair", "L0e1,L2e3"]);
    let page = Page::open(&served.server, "");
    assert_eq!(page.texts(".holdings td"), ["passages", "6", "6", "0"]);
    assert_eq!(page.texts(".group-row a"), ["pair", "L0e1", "L2e3"]);
    page.wait_for_text(".hero", "3 of 12 experts");
    page.click("[aria-label='Next passage']");
    page.wait_for_text(".taste .reader", &passage_texts()[1]);
    assert_eq!(page.texts(".taste .reader"), passage_texts()[1..2]);
    page.press(".taste", "Open in the explorer");
    page.wait_for_text(".explorer h1", "Lamp");
}

#[test]
fn text_that_is_dropped_pasted_or_fetched_is_previewed_before_it_is_stored() {
    let mirror = MockMirror::start();
    let lab = mirror.lab();
    lab.add_corpus("first", &["A line of text."]);
    let server = lab.serve();
    let page = Page::open(&server, "?page=corpora");
    page.wait_for(".entry");
    page.eval::<bool>(
        r"(dataTransfer => (dataTransfer.items.add(new File(['Text;Year\r\n<b>bold</b>;1611\r\n'], 'rows.csv')),
            document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }))))(new DataTransfer())",
    );
    page.wait_for_text(".preview .sample", "<b>bold</b>");
    page.fill(
        "dialog[open] textarea",
        "Ruth 1:1 There was a famine.\nRuth 1:2 A family left.\nRuth 1:3 The father died.",
    );
    page.fill("input[name=book]", "7");
    page.press("dialog[open]", "Fetch");
    page.wait_for_text(".preview summary", "Project Gutenberg book · 6 passages");
    page.click("input[name=drop]");
    page.wait_for_text(".preview li", "Dropped verse numbers (digits removed)");
    assert_eq!(server.overview().corpora.len(), 1);

    page.fill("dialog[open] input[name=name]", "mixed");
    page.press("dialog[open]", "Add the passages");
    page.wait_for_text("#imports li", "Dropped verse numbers");
    let stored = lab.stored_passages("mixed");
    assert_eq!((stored.len(), &stored[0]), (8, &json!({ "text": "<b>bold</b>", "year": 1611 })));
    page.press(".corpora", "Capture 8 passages");
    page.wait_for_text(".corpora nav", "8 passages, 8 captured");
}

#[test]
fn passages_are_searched_filtered_relabelled_and_deleted() {
    let served = Served::new();
    let stored = || served.lab.stored_passages("passages");
    let mut expected = stored();
    let page = Page::open(&served.server, "?page=corpora");
    page.fill("input[type=search]", "Heron");
    page.press(".selection", "Relabel 1 passage");
    page.fill("input[name=key]", "layout");
    page.fill("input[name=value]", "verse");
    page.press("dialog[open]", "Set the label");
    page.wait_for_text(".entry .tag", "verse");
    expected[0]["layout"] = "verse".into();
    assert_eq!(stored(), expected);

    page.fill("input[type=search]", "");
    page.fill("select[name=filter]", "layout\nverse");
    page.wait_until("all('.entry > a').map(e => e.textContent).join() == 'The lock keeper,Lamp'");
    page.click("[aria-label='Select Lamp']");
    page.press(".selection", "Delete 1 passage");
    page.wait_until("all('.entry').length == 1");
    expected.remove(1);
    assert_eq!(stored(), expected);
}
