//! What pages show while they wait, and when something is wrong.

use super::Served;
use crate::support::{MockHub, Page, Storage, TempLab, fixture};

#[test]
fn a_newcomer_sees_the_download_and_then_the_routing_without_reloading() {
    let hub = MockHub::start(Storage::Stalled);
    let lab = hub.lab(MockHub::MODEL);
    let server = lab.serve();
    let page = Page::open(&server, "?page=explorer");
    page.wait_for_text(".notice", "Downloading the model");
    page.wait_until("Math.abs(all('.notice .meter')[0].ariaValueNow - 0.5) < 0.01");
    hub.set_storage(Storage::Working);
    page.wait_for(".reader .level-1");
    page.wait_for_text(".about-group", "counterpart of");
}

#[test]
fn a_wrong_address_and_a_stopped_server_are_explained() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=explorer&passage=999");
    page.wait_for_text(".notice.failed", "This lab has no passage 999.");
    page.visit("?page=explorer&group=L0e99&token=99999");
    page.wait_for_text(".notice.failed", "L0e99 is out of range");
    drop(served.server);
    page.wait_for_text(".banner", "The server is not answering");
}

#[test]
fn a_page_of_another_version_asks_to_be_reloaded() {
    let served = Served::new();
    let page = Page::open(&served.server, "");
    page.eval::<()>("void (window.fetch = async () => new Response('00000000 from another version'))");
    page.wait_for_text(".banner button", "Reload");
}

#[test]
fn the_theme_follows_the_system_until_it_is_switched() {
    let served = Served::new();
    let page = Page::open_with(&served.server, "", &["--blink-settings=preferredColorScheme=0"]);
    let is_dark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 50";
    page.wait_until(is_dark);
    page.click("#theme");
    page.wait_until(&format!("!({is_dark})"));
    page.visit("");
    page.wait_until(&format!("!({is_dark})"));
}

#[test]
fn every_page_fits_a_phone_and_every_chart_is_saved_in_three_formats() {
    let lab = TempLab::new();
    let server = lab.serve();
    server.wait_for_jobs();
    let page = Page::open(&server, "");
    page.resize(360, 740);
    for (name, charts) in [
        ("", &[][..]),
        ("explorer", &["tracks"]),
        ("animation&layer=1", &["routing", "divergence"]),
        ("compare", &["factorial", "differing"]),
        ("atlas", &["atlas", "balance"]),
        ("expert", &["labels", "similar"]),
        ("group", &["group-rates"]),
        ("lens", &["lens", "sensitivity"]),
        ("lesson", &["outputs"]),
        ("corpora", &[]),
    ] {
        page.visit(&format!("?page={name}"));
        page.wait_until(&format!(
            "all('.card')[0] && !all('.skeleton')[0] && all('.chart').length == {}",
            charts.len()
        ));
        for chart in charts {
            assert!(page.svg(chart).contains("</text>") && !page.svg(chart).contains("NaN"), "{chart}");
            assert!(
                page.export(chart, "PNG").starts_with(b"\x89PNG") && !page.table(chart).is_empty(),
                "{chart}"
            );
        }
        assert!(page.eval::<bool>("document.documentElement.scrollWidth <= 360"), "{name}");
    }
}

#[test]
fn a_dense_model_has_a_lens_and_no_routing_pages() {
    let lab = TempLab::with_model(&fixture("llama"));
    let server = lab.serve();
    server.wait_for_jobs();
    let page = Page::open(&server, "?page=lens");
    page.wait_for("#lens");
    for title in ["Explorer", "Animation", "Side by side", "Atlas", "Expert"] {
        page.press(".masthead", title);
        page.wait_until(&format!("document.title.startsWith('{title}')"));
        page.wait_for_text(".notice", "This model is dense");
    }
}
