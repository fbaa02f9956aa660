//! The pages on imported routing, checked against counts of the ids that went in.

use super::{Served, assert_near, number};
use crate::support::{Page, Recorded, TempLab, V4, assert_contains, v4_config};
use serde_json::json;

#[test]
fn totals_are_imported_from_the_page_and_shown_beside_another_models_lab() {
    let (served, own) = (Served::new(), Recorded::random(198, V4, 1));
    let totals = json!({ "tok": 200, "freq": own.frequencies(256), "reap": { "0": ["NaN"] } });
    served.lab.write_lines("core_agg.json", &[json!({ "<b>tao</b>": totals, "broken": { "tok": 5 } })]);
    let page = Page::open(&served.server, "?page=corpora");
    page.press(".corpora", "Import routing…");
    page.choose_file("dialog[open] input[type=file]", served.lab.path("core_agg.json").to_str().unwrap());
    page.wait_for_text("dialog[open] .chip", "core_agg.json");
    page.press("dialog[open] footer", "Import");
    assert_eq!(page.texts(".receipt > ul li"), ["<b>tao</b>: the totals of 200 tokens"]);
    assert_eq!(
        page.texts(".receipt .rejections b"),
        ["core_agg.json, <b>tao</b>, array reap", "core_agg.json, broken"]
    );

    page.press(".receipt", "Open the atlas");
    let h6 = [(21, 42), (22, 105), (23, 113), (30, 198), (32, 254), (41, 147)];
    let wanted =
        5000.0 * h6.map(|(layer, expert)| own.firings(0, layer, expert)).iter().sum::<usize>() as f64;
    assert_eq!(number(&page.texts("#group-sum b")[0].replace(',', "")), wanted);
    let shown: String = page.eval("document.body.innerText");
    assert!(
        ["Mean REAP", "Contribution", "Tokens\n"].iter().all(|control| !shown.contains(control)),
        "{shown}"
    );
    page.press(".rankings", "Its rates");
    assert_near(&page.table("group-rates")[0][3], wanted, 1e-6);
    page.press("#group-counts", "L21e42");
    assert_eq!(page.texts(".stat > span:first-child"), ["Firing rate", "Per million tokens"]);
    page.press(".masthead", "Explorer");
    page.wait_for_text(".notice", "Imported totals have no tokens");

    page.press(".masthead", "Corpora");
    page.wait_for_text(".corpora .rejections summary", "1 array rejected");
    page.fill("select[name=Model]", &served.lab.model);
    page.wait_until(
        "all('.corpora nav a').map(e => e.textContent).join() == 'passages6 passages, 6 captured · lab only'",
    );
    assert_eq!(served.server.overview().jobs, []);
}

#[test]
fn ids_per_token_are_explored_animated_and_compared_with_nothing_made_up() {
    let lab = TempLab::without_weights(&v4_config());
    // The first is longer than a piece.
    let own = [600, 30].map(|length| Recorded::random(length, V4, length as u64).zero_filled(0..3));
    let line = |(index, own): (usize, &Recorded)| json!({ "layout": (["prose", "verse"][index]), "response": own.sglang() });
    lab.write_lines("served", &Vec::from_iter(own.iter().enumerate().map(line)));
    lab.ask("import served");
    let (server, mut chosen) = (lab.serve(), own[0].rows[550][7].clone());
    chosen.sort_unstable();

    let page = Page::open(&server, &format!("?page=explorer&token=550&group=L7e{},L1e0", chosen[0]));
    page.wait_for("[data-expert^=L7e]");
    assert_eq!(page.texts("[data-expert^=L7e]"), Vec::from_iter(chosen.iter().map(i32::to_string)));
    assert_eq!(page.texts(".slots i"), ["not captured"; 3]);
    let tracks = page.table("tracks");
    assert_eq!(tracks.len(), 602);
    for (row, ids) in tracks.iter().zip(&own[0].rows) {
        assert_eq!(row[2..], [if ids[7].contains(&chosen[0]) { "1" } else { "0" }, ""]);
    }
    let shown: String = page.eval("all('.explorer')[0].innerText");
    assert!(["REAP", "NLL", "argin", "gate", "Lens"].iter().all(|word| !shown.contains(word)), "{shown}");

    page.press(".inspector", "Animate");
    page.wait_for(".lit");
    page.press(".toolbar", "Add a second passage");
    page.wait_until("all('.texts .reader').length == 2");
    let rows = page.table("routing");
    assert!(rows.len() == 2 * 40 * 6 && rows.iter().all(|row| number(&row[2]) >= 3.0 && row[4].is_empty()));
    assert_eq!(page.table("divergence")[0][0], "3");

    page.press(".masthead", "Side by side");
    let rates = page.table("differing");
    assert!(rates.len() == 10 && rates.iter().all(|row| !row[1].is_empty() && !row[2].is_empty()));
    assert!(page.eval::<bool>("!all('#factorial')[0] && !document.body.innerText.includes('Knock')"));
    page.press(".masthead", "Atlas");
    assert_contains(&page.svg("atlas"), "not captured");
    assert_eq!(page.table("atlas")[0], ["0", "0", "", "", ""]);
    page.press(".masthead", "Lens");
    page.wait_for_text(".notice", "A lens needs the model's hidden states");
    page.visit("?page=expert&expert=L1e0");
    page.wait_for_text(".notice", "This layer was not captured");
    page.visit(&format!("?page=expert&expert=L7e{}", chosen[0]));
    assert_eq!(page.texts(".expert h2")[0], "Random contexts");
    assert_eq!(server.overview().jobs, []);
}

#[test]
fn a_groups_page_gives_the_rates_of_captures_too() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=group&group=L0e1,L2e3&split=layout");
    let rows = page.table("group-rates");
    for (name, passages) in [("passages: prose", &Served::PROSE[..]), ("passages: verse", &[1])] {
        let rate: f64 = ["L0e1", "L2e3"].iter().map(|id| served.firing_rate(passages.to_vec(), id)).sum();
        let row = rows.iter().find(|row| row[0] == name).unwrap();
        assert_eq!(row[1], "captured");
        assert_near(&row[3], 1e6 * rate, 1e-3);
    }
}
