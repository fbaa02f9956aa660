//! What the server sends to its page.

use super::{WIRE_TYPE, save_group};
use crate::support::{MockHub, Storage, TempLab, assert_contains, passage_texts, passages_file};
use routescope_shared::api::{Action, Outcome};
use routescope_shared::capture::Routing;
use routescope_shared::corpus::{CorpusTotals, Listing};
use routescope_shared::ids::ExpertId;
use routescope_shared::piece::{PIECE_TOKENS, Piece};
use routescope_shared::text::{clusters, spelling};
use routescope_shared::wire;
use std::io;

#[track_caller]
fn assert_close(got: &[f32], wanted: &[f32], relative_error: f32) {
    assert_eq!(got.len(), wanted.len());
    for (got, wanted) in got.iter().zip(wanted) {
        // The constant is the step between the smallest f16 values.
        assert!((got - wanted).abs() <= wanted * relative_error + 6e-8, "{got} is not {wanted}");
    }
}

#[test]
fn the_wasm_is_served_in_under_a_megabyte() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    // Over a plain socket, since a client would unpack it.
    let bytes = |encoding: &str| {
        let head = format!("GET /app_bg.wasm HTTP/1.1\r\nAccept-Encoding: {encoding}\r\nConnection: close");
        io::copy(&mut server.send_head(&head), &mut io::sink()).unwrap()
    };
    assert!((100_000..1_000_000).contains(&bytes("gzip, br")) && bytes("gzip;q=0") > 2 * bytes("gzip"));
}

#[test]
fn a_stale_page_is_told_to_reload() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    let mut action = wire::encode(&save_group());
    action[..wire::STAMP.len()].fill(b'?');
    let reply = server.request("api/actions", &[WIRE_TYPE], Some(&action));
    assert_contains(&reply.decode::<Outcome>().unwrap_err(), "reload");
    assert_eq!(server.overview().groups, []);
    // A page checks this stamp against its own, and a reload must then fetch the new page.
    assert!(server.request("api/overview", &[], None).body.starts_with(wire::STAMP.as_bytes()));
    for file in ["", "app.js", "app_bg.wasm", "app.css"] {
        let reply = server.request(file, &[], None);
        assert_eq!(reply.status, 200, "{file}");
        assert_contains(reply.headers["cache-control"].to_str().unwrap(), "no-");
    }
}

#[test]
fn pieces_match_an_export_within_their_coding_error_at_five_bytes_a_slot() {
    let lab = TempLab::new();
    let records = lab.export(&passages_file(), &[]).records;
    assert!(records[0].tokens.len() > PIECE_TOKENS);
    let server = lab.serve();
    let Listing { passages, .. } = server.get(&format!("corpora/{}/passages", server.corpus("passages").id));
    assert_eq!(passages.len(), records.len());

    let (mut bytes, mut slots) = (0, 0);
    for (passage, record) in passages.iter().zip(&records) {
        let header = server.capture_of(passage.id);
        assert_eq!((&header.tokens, &header.nll), (&record.tokens, &record.nll));
        let piece = |index| server.request(&format!("api/captures/{}/{index}", header.key), &[], None);
        let (mut routing, pieces) = (Routing::default(), header.tokens.len().div_ceil(PIECE_TOKENS));
        for reply in (0..pieces).map(piece) {
            bytes += reply.body.len();
            routing.append(reply.decode::<Piece>().unwrap().unpack());
        }
        slots += routing.experts.len();
        assert_eq!(routing.experts, record.routing.experts);
        assert_close(&routing.gates, &record.routing.gates, 0.002);
        assert_close(&routing.norms, &record.routing.norms, 0.005);
        assert_close(&routing.margins, &record.routing.margins, 0.04);
        assert_eq!(piece(pieces).text(), format!("The capture has no piece {pieces}."));
    }
    assert!(bytes <= 5 * slots, "{bytes} bytes for {slots} slots");
}

#[test]
fn a_corpuss_totals_are_those_of_its_unedited_captures() {
    let lab = TempLab::new();
    let captures = lab.export(&passages_file(), &[]);
    lab.run(&["capture", &passages_file(), "--mask", "L0e0"]);
    let server = lab.serve();
    let totals: CorpusTotals = server.get(&format!("corpora/{}/totals", server.corpus("passages").id));
    let geometry = server.overview().model.unwrap().geometry;

    let (mut firings, mut reap) = (vec![0; geometry.cells()], vec![0.0; geometry.cells()]);
    for record in &captures.records {
        for (token, row) in (1..record.tokens.len()).flat_map(|t| (0..captures.rows).map(move |r| (t, r))) {
            for firing in record.routing.firings(&geometry, token, row) {
                let cell = row * geometry.experts + usize::from(firing.expert);
                firings[cell] += 1;
                reap[cell] += firing.reap();
            }
        }
    }
    assert_eq!(totals.passages, captures.records.len() as u64);
    assert_eq!(totals.sums.firings.iter().map(|classes| classes.iter().sum()).collect::<Vec<u32>>(), firings);
    assert_close(
        &totals.sums.reap.iter().map(|classes| classes.iter().sum()).collect::<Vec<_>>(),
        &reap,
        1e-4,
    );
}

#[test]
fn characters_that_tokens_split_come_back_whole() {
    let (lab, text) = (TempLab::with_one_passage(), &passage_texts()[3]);
    let view = lab.serve().paste(text);
    let clusters = clusters(&view.capture.unwrap().spans, view.text.len());
    let parts: Vec<&str> = clusters.iter().map(|cluster| spelling(&view.text, cluster.span)).collect();
    assert_eq!(parts.concat(), *text);
    for character in ["ח", "猫", "🌙"] {
        let cluster = &clusters[parts.iter().position(|part| *part == character).unwrap()];
        assert_eq!(cluster.tokens.len(), character.len(), "a token for each byte of {character}");
    }
}

#[test]
fn a_page_can_save_and_delete_a_group() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    assert_eq!(server.act(save_group()), Outcome::Done);
    assert_eq!(ExpertId::join(&server.overview().groups[0].experts), "L0e1,L2e3");
    assert_eq!(server.try_act(save_group()).unwrap_err(), "This model already has a group named pair.");
    server.act(Action::DeleteGroup { name: "pair".into() });
    assert_eq!(server.overview().groups, []);
}

#[test]
fn a_lab_is_browsed_without_its_weights() {
    let hub = MockHub::start(Storage::Working);
    let lab = hub.lab(MockHub::MODEL);
    let tokens = lab.export(&passages_file(), &[]).records.remove(0).tokens;
    std::fs::remove_dir_all(lab.path("hub-home")).unwrap();
    hub.take_requests();
    let server = lab.serve();
    assert_eq!(server.capture_of(1).tokens, tokens);
    assert_eq!(hub.take_requests(), [""; 0]);
}
