//! Writing the story, and the published site under a sub-path of a plain file server.

use crate::support::{FileServer, Page, TempLab, assert_contains, fixture};

#[test]
fn the_story_is_written_with_a_preview_and_says_what_would_stay_behind() {
    let lab = TempLab::with_works();
    lab.ask("capture first");
    let server = lab.serve();
    let page = Page::open(&server, "?page=explorer&passage=3&token=4");
    page.wait_for(".reader [data-selected]");
    page.click("#pin");
    page.fill("dialog[open] [name=Show]", "text");
    page.fill("dialog[open] [name='Add to']", "story");
    page.fill("dialog[open] [name=title]", "A <b>caption</b>");
    page.press("dialog[open]", "Pin");
    page.press(".toast", "Open it");
    page.wait_for(".story-figure .reader [data-selected]");
    page.wait_for_text(".story-figure figcaption", "A <b>caption</b>");
    page.wait_for_text(".story-figure .caution", "passage 3 is not marked public");
    assert!(page.eval::<bool>("!all('.story-figure .rates')[0].checkVisibility()"));
    page.press(".story-tools", "What goes out");
    page.wait_for_text(".inventory", "Corpus first 24 passages not marked public");

    page.visit("?page=corpora");
    page.press(".selection", "Make public");
    page.wait_for_text(".corpora nav", "captured · public");
    page.visit("?page=story&mode=edit");
    let typed = page.eval::<String>("new Promise(done => { const look = () => all('textarea')[0] ? done(all('textarea')[0].value) : setTimeout(look, 20); look() })");
    page.fill("textarea", &format!("## New <img src=x onerror=alert(1)>\n\n{typed}"));
    page.wait_for_text(".story h2", "New <img src=x");
    // Someone else saves while the draft is put aside, and neither text is lost unasked.
    lab.set_story("Theirs.");
    page.visit("?page=story&mode=edit");
    page.wait_for_text(".story h2", "New <img src=x");
    page.press("form", "Save");
    page.wait_for_text(".refusal", "has changed since");
    page.visit("?page=story&mode=edit");
    page.wait_for_text(".story h2", "New <img src=x");
    page.press("form", "Save");
    page.wait_for(".story-tools");
    page.wait_until("all('.story-figure .reader')[0] && !all('.caution, .story img')[0]");
    assert_contains(lab.ask("story show")["markdown"].as_str().unwrap(), "## New");
}

#[test]
fn a_site_shows_what_the_lab_does_from_any_folder_with_no_backend() {
    let mut lab = TempLab::new();
    lab.ask_each(&["starter", "experiment factorial starter-confirmation --group prose-selective"]);
    let granite = std::mem::replace(&mut lab.model, fixture("llama"));
    lab.ask("specimens scan --sample 60");
    let specimen =
        lab.ask("specimens list --sort kl")["specimens"][0]["specimen"].as_str().unwrap().replace('+', "%2B");
    lab.model = granite;
    lab.publish_claim("It stands.", "3", "Fine.");
    let retracted = lab.publish_claim("It does not.", "1", "Fine.");
    lab.json(&["claim", "retract", &retracted, "--reason", "A confound."]);
    lab.publish();

    let host = FileServer::start(lab.path("site"));
    let (site, server) = (Page::open_at(&host.url, "", &[]), lab.serve());
    site.wait_for(".story .reader .level-1");
    site.wait_for_text("#corrections", "A confound.");
    let loaded: usize = host.log.lock().unwrap().iter().filter_map(|own| own.1).sum();
    assert!(loaded < 1_500_000, "{loaded}");
    site.eval::<()>("void all('.story-figure').at(-1).scrollIntoView()");
    site.wait_for_text(".story .claim", "It stands.");
    site.press(".story .claim", "Format-edit factorial");
    site.wait_for(".finding .badge");
    assert_contains(
        &site.eval::<String>("fetch(all('#files a')[0].href).then(reply => reply.text())"),
        "Verdict",
    );

    // Each by a deep link.
    let live = Page::open(&server, "");
    for (query, charts) in [
        ("explorer&passage=7&token=3", &["tracks"][..]),
        ("animation&layer=1", &["routing", "divergence"]),
        ("animation&layer=1&by=religious&is.layout=verse&tokens=all", &["divergence"]),
        ("compare&passage=107&other=108", &["factorial", "differing"]),
        ("atlas", &["atlas", "balance"]),
        ("atlas&corpus=2&by=digits&is.religious=true&tokens=digit", &["atlas", "balance"]),
        ("expert", &["labels", "similar"]),
        ("expert&expert=L2e9&is.layout=prose", &["labels"]),
        ("group&group=L0e1,L2e3&split=layout", &["group-rates"]),
        ("lens", &["lens", "sensitivity"]),
        ("lesson&explain=true&token=2&layer=1", &["outputs"]),
        ("specimens&sort=kl&sign=boosted", &["map"]),
    ] {
        for page in [&site, &live] {
            page.visit(&format!("?page={query}"));
            page.wait_until_loaded();
        }
        for chart in charts {
            let [own, served] = [&site, &live].map(|page| page.table(chart).concat());
            let is_same =
                |(own, served): (&String, &String)| match (own.parse::<f64>(), served.parse::<f64>()) {
                    (Ok(own), Ok(served)) => (own - served).abs() <= 1e-4 * served.abs(),
                    _ => own == served,
                };
            assert!(
                own.len() == served.len() && own.iter().zip(&served).all(is_same),
                "{query}: {own:?} {served:?}"
            );
        }
        let controls = site
            .eval::<Vec<String>>("all('button, a').filter(e => e.checkVisibility()).map(e => e.textContent)");
        let needs_model = |text: &&String| {
            ["Paste", "Capture", "Run", "Knock", "Scan", "Playground", "Pin", "Jobs"]
                .iter()
                .any(|own| text.starts_with(own))
        };
        assert_eq!(controls.iter().find(needs_model), None, "{query}");
    }
    for (query, shown) in [
        ("specimens&q=l1n".to_string(), "#specimens tbody tr"),
        ("specimens&q=e&sort=entropy".into(), "#specimens tbody tr"),
        (format!("specimens&specimen={specimen}"), "#by-quirks tr"),
        ("corpora&q=shepherd&corpus=3".into(), ".entry p"),
    ] {
        let [published, served] = [&site, &live].map(|page| {
            page.visit(&format!("?page={query}"));
            page.texts(shown)
        });
        assert_eq!(published, served, "{query}");
    }
    assert!(site.eval::<bool>("performance.getEntriesByType('resource').every(own => own.name.startsWith(location.href.split('?')[0]))"));
    assert_eq!(host.log.lock().unwrap().iter().find(|own| own.1.is_none()), None);
    site.visit("?page=explorer&passage=9999");
    site.wait_for_text(".notice.failed", "not among what was published");
}
