//! The atlas and an expert's page.

use super::{Served, assert_near};
use crate::support::{Page, assert_contains};
use routescope_shared::text::{TokenClass, spelling};

#[test]
fn each_measure_and_the_load_balance_are_those_of_the_stored_firings() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=atlas&tokens=all");
    page.wait_for_text("#atlas h2", "Firing rate: prose − verse");
    let rows = page.table("atlas");
    assert_eq!(rows.len(), served.geometry.cells());
    for row in rows {
        let id = format!("L{}e{}", row[0], row[1]);
        assert_near(&row[4], served.firing_rate(Served::PROSE, &id) - served.firing_rate([1], &id), 1e-6);
    }

    page.fill("select[name=Contrast]", "-");
    page.fill("select[name=filter]", "layout\nverse");
    page.wait_for_text("#atlas figcaption", "in 1 passage.");
    for (measure, is_per_firing) in [("Mean REAP", true), ("Contribution", false)] {
        page.press(".toolbar", measure);
        page.wait_for_text("#atlas h2", measure);
        for row in page.table("atlas") {
            let reaps = served.reaps([1], &format!("L{}e{}", row[0], row[1]));
            match if is_per_firing { reaps.iter().flatten().count() } else { reaps.len() } {
                0 => assert_eq!(row[2], ""),
                count => assert_near(&row[2], reaps.iter().flatten().sum::<f64>() / count as f64, 1e-4),
            }
        }
    }
    for (layer, row) in page.table("balance").iter().enumerate() {
        let shares = (0..12).map(|expert| served.firing_rate([1], &format!("L{layer}e{expert}")) / 3.0);
        assert_near(&row[1], shares.map(|share| share.powf(-share)).product(), 1e-4);
    }
}

#[test]
fn cells_picked_by_keyboard_and_mouse_become_a_group() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=atlas");
    page.wait_for_text("#atlas h2", "Firing rate");
    page.eval::<()>("all('#atlas canvas')[0].focus()");
    ["ArrowRight", "ArrowRight", "ArrowDown"].into_iter().for_each(|key| page.key(key));
    page.wait_for_text("#atlas .tip", "L1e1");
    page.key("Enter");
    page.tab.click_point(page.hover_at("#atlas canvas", [0.97, 0.1])).unwrap();
    page.wait_until("location.search.includes('group=L1e1,L0e11')");

    page.click("#edit-groups");
    page.fill("input[name=name]", "picked");
    page.press("dialog[open]", "Save");
    page.wait_until("location.search.includes('group=picked')");
    assert_contains(&served.server.overview().groups[0].description, "on the atlas of passages");
    page.press(".rankings section:last-child", "L0e11");
    page.wait_for_text("h1", "L0e11");
}

#[test]
fn a_similar_expert_is_one_click_away() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=expert&expert=L1e5");
    let nearest = page.table("similar").remove(0).remove(0);
    page.tab.click_point(page.hover_at("#similar canvas", [0.5, 0.13])).unwrap();
    page.wait_for(&format!(".context[href*='group={nearest}&']"));
    assert_eq!(page.texts("main h1"), [nearest]);
}

#[test]
fn an_experts_page_agrees_with_a_scan_of_every_token() {
    const ID: &str = "L1e5";
    let (served, all) = (Served::new(), || 0..6);
    let page = Page::open(&served.server, "?page=expert&expert=L1e5");
    let reaps = served.reaps(all(), ID);
    let views = Vec::from_iter(all().map(|passage| {
        served.server.get::<routescope_shared::api::PassageView>(&format!("passages/{}", passage + 1))
    }));
    let spellings = views.iter().flat_map(|view| {
        view.capture.as_ref().unwrap().spans[1..].iter().map(|&span| spelling(&view.text, span))
    });
    let tokens: Vec<(&str, bool)> =
        spellings.zip(&reaps).map(|(spelling, reap)| (spelling, reap.is_some())).collect();
    let count =
        |keep: &dyn Fn(&str, bool) -> bool| tokens.iter().filter(|token| keep(token.0, token.1)).count();

    let (stats, firings) = (page.texts(".stat b"), count(&|_, fired| fired) as f64);
    assert_near(&stats[0], 100.0 * served.firing_rate(all(), ID), 0.051);
    assert_near(&stats[1], reaps.iter().flatten().sum::<f64>() / firings, 0.006);
    for (shown, class) in stats[3..].iter().zip([TokenClass::Digit, TokenClass::Newline]) {
        assert_near(
            shown,
            100.0 * count(&|text, fired| fired && TokenClass::of(text) == class) as f64 / firings,
            0.051,
        );
    }
    let top = page.texts("#top-tokens tbody tr:first-child td");
    let word = top[0].replace('·', " ");
    assert_eq!(
        top[1],
        format!("{} of {}", count(&|text, fired| fired && text == word), count(&|text, _| text == word))
    );

    let labels = page.table("labels");
    assert_eq!(labels[1][0], "layout: verse");
    assert_near(&labels[1][1], served.firing_rate([1], ID), 1e-6);

    // Pearson's correlation of two indicators.
    let centred = |id: &str| {
        let rate = served.firing_rate(all(), id);
        Vec::from_iter(served.reaps(all(), id).iter().map(|reap| f64::from(reap.is_some()) - rate))
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for row in page.table("similar") {
        let (own, other) = (centred(ID), centred(&row[0]));
        assert_near(&row[1], dot(&own, &other) / (dot(&own, &own) * dot(&other, &other)).sqrt(), 1e-5);
    }

    let peak = reaps.iter().flatten().fold(0.0, |peak: f64, &reap| peak.max(reap));
    assert_near(&page.texts("#strongest small")[0], peak, 0.01 * peak);
    let places: Vec<[usize; 2]> = page.eval(
        "all('.context').map(a => ['passage', 'token'].map(key => +new URL(a.href).searchParams.get(key)))",
    );
    assert!(
        places.len() > 10
            && places.iter().all(|&[passage, token]| served.firing(passage - 1, token, ID).is_some())
    );
    page.click("#strongest .context");
    page.wait_for_text(".inspector .facts", &format!("Token {} ", places[0][1]));
}
