//! The routing animation and the divergence curve.

use super::{Served, assert_near, number};
use crate::support::{MockHub, Page, Storage, assert_contains, passages_file};
use routescope_lab::Lab;

#[test]
fn a_token_and_a_whole_passage_light_their_stored_experts() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=animation&passage=1&token=9&layer=0&other=2&other-token=3");
    page.wait_until("all('.lit a').length == 6");
    let rows = page.table("routing");
    assert_eq!(rows.len(), 2 * 3 * 3);
    for (index, row) in rows.iter().enumerate() {
        let (passage, token) = [(0, 9), (1, 3)][index / 9];
        assert_near(
            &row[4],
            served.firing(passage, token, &format!("L{}e{}", row[2], row[3])).unwrap().gate.into(),
            0.002,
        );
    }

    page.click("#routing h2");
    page.key("ArrowRight");
    page.wait_for_text(".transport output", "Layer 1");
    assert_eq!(page.parameter("layer").unwrap(), "1");
    assert!(
        page.texts(".lit a")[..3].iter().all(|id| id.starts_with("L1e") && served.firing(0, 9, id).is_some())
    );
    page.fill(".transport input", "2");
    page.wait_for_text(".lit a", "L2e");

    page.press(".toolbar", "Whole passage");
    page.wait_for_text("#routing figcaption", "share of tokens");
    let mut rows = page.table("routing");
    rows.retain(|row| row[0] == "Lamp");
    assert!(!rows.is_empty());
    for row in rows {
        assert_near(&row[4], served.firing_rate([1], &format!("L{}e{}", row[2], row[3])), 1e-6);
    }
}

#[test]
fn it_plays_unless_motion_is_reduced_and_is_saved_as_a_gif_that_moves() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=animation");
    page.wait_for_text(".transport output", "Layer 2");
    let film = page.export("routing", "GIF");
    let frames: Vec<_> =
        gif::DecodeOptions::new().read_info(&film[..]).unwrap().into_iter().map(Result::unwrap).collect();
    assert_eq!(frames.len(), 4 * 3 - 3);
    assert!(
        frames.iter().all(|frame| frame
            .buffer
            .iter()
            .filter(|&&index| Some(index) != frame.transparent)
            .count()
            > 1000)
    );
    drop(page);

    let page = Page::open_with(&served.server, "?page=animation", &["--force-prefers-reduced-motion"]);
    page.wait_for(".lit a");
    assert_eq!([page.texts("#play"), page.texts(".transport output")], [["Play"], ["Layer 0"]]);
    page.key(" ");
    page.wait_for_text(".transport output", "Layer 2");
}

#[test]
fn the_curve_is_the_divergence_of_the_stored_firings() {
    let served = Served::new();
    let page = Page::open(&served.server, "?page=animation&layer=0&tokens=all");
    page.wait_for_text("#divergence h2", "Where prose and verse part");
    let entropy = |shares: &[f64]| {
        shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.log2()).sum::<f64>()
    };
    let rows = page.table("divergence");
    assert_eq!(rows.len(), 3);
    for (layer, row) in rows.iter().enumerate() {
        let shares =
            |set: &[usize]| {
                Vec::from_iter((0..12).map(|expert| {
                    served.firing_rate(set.iter().copied(), &format!("L{layer}e{expert}")) / 3.0
                }))
            };
        let (prose, verse) = (shares(&Served::PROSE), shares(&[1]));
        let mixed: Vec<f64> = prose.iter().zip(&verse).map(|(a, b)| (a + b) / 2.0).collect();
        assert_near(&row[1], entropy(&mixed) - (entropy(&prose) + entropy(&verse)) / 2.0, 1e-5);
        // With one verse passage among six, the true labels are among the shuffles.
        assert!(number(&row[2]) <= number(&row[1]) && number(&row[1]) <= number(&row[3]), "{row:?}");
    }
}

#[test]
fn layers_that_route_by_token_id_are_marked() {
    // A hub model is not opened just to be browsed, so the lab's record of it can be changed.
    let hub = MockHub::start(Storage::Working);
    let folder = hub.lab(MockHub::MODEL);
    folder.run(&["capture", &passages_file()]);
    let lab = Lab::open(&folder.path("lab")).unwrap();
    let mut info = lab.latest_model(None).unwrap().unwrap().info;
    info.geometry.hashed_layers = vec![0];
    lab.use_model(&info).unwrap();

    let server = folder.serve();
    let page = Page::open(&server, "?page=animation&layer=1");
    for chart in ["routing", "divergence"] {
        assert_contains(&page.svg(chart), "◆ routes by token id");
    }
    page.press(".masthead", "Explorer");
    assert_eq!(page.texts(".layer abbr"), ["◆"]);
}
