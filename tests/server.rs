//! What the server sends, and whom it refuses.

use crate::support::{
    MockHub, Reply, Server, Storage, TempLab, assert_contains, passage_texts, passages_file,
};
use routescope_shared::api::{Action, Outcome};
use routescope_shared::capture::Routing;
use routescope_shared::corpus::{CorpusTotals, Listing};
use routescope_shared::ids::ExpertId;
use routescope_shared::piece::{PIECE_TOKENS, Piece};
use routescope_shared::text::{MAX_TEXT_BYTES, clusters, spelling};
use routescope_shared::wire;
use std::io::{self, Write};
use std::net::TcpStream;

const WIRE_TYPE: (&str, &str) = ("Content-Type", wire::CONTENT_TYPE);

fn save_group() -> Action {
    Action::SaveGroup {
        name: "pair".into(),
        experts: ExpertId::parse_list("L0e1,L2e3").unwrap(),
        picked_on: None,
    }
}

fn post(server: &Server, headers: &[(&str, &str)]) -> Reply {
    server.request("api/actions", headers, Some(&wire::encode(&save_group())))
}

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
        let host = server.url.trim_start_matches("http://").trim_end_matches('/');
        let mut socket = TcpStream::connect(host).unwrap();
        let head = format!("Host: {host}\r\nAccept-Encoding: {encoding}\r\nConnection: close");
        write!(socket, "GET /app_bg.wasm HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
        io::copy(&mut socket, &mut io::sink()).unwrap()
    };
    assert!((100_000..1_000_000).contains(&bytes("gzip, br")) && bytes("gzip;q=0") > 2 * bytes("gzip"));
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
fn a_text_that_cannot_be_captured_is_refused_with_its_reason() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    let refusal = |text: String| server.try_act(Action::Paste { text }).unwrap_err();
    assert_eq!(refusal(" \n".into()), "The text is empty.");
    assert_contains(&refusal("a".repeat(MAX_TEXT_BYTES + 1)), "and the limit is 1,048,576");
    let view = server.paste(&"7".repeat(16_385));
    assert_eq!(view.capture, None);
    assert_eq!(view.rejection.unwrap(), "the passage has 16,385 tokens, and the limit is 16,384");
}

#[cfg(target_os = "linux")]
#[test]
fn the_longest_passage_needs_far_less_memory_than_its_attention_scores() {
    const TOKENS: usize = 16_384;
    let lab = TempLab::with_one_passage().env("RAYON_NUM_THREADS", "2");
    let server = lab.serve();
    assert_eq!(server.paste(&"7".repeat(TOKENS)).capture.unwrap().tokens.len(), TOKENS);
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_bytes = 1024 * peak.trim_end_matches("kB").trim().parse::<usize>().unwrap();
    let one_heads_scores = TOKENS * TOKENS * size_of::<f32>();
    assert!(peak_bytes < one_heads_scores / 4, "{peak}");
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
fn other_sites_can_neither_read_nor_drive_the_server() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    for foreign in [
        &[("Origin", "https://other.example")][..],
        &[("Origin", "null")],
        &[("Origin", "http://127.0.0.1")],
        &[("Sec-Fetch-Site", "cross-site")],
        &[("Sec-Fetch-Site", "same-site")],
        // A site that has pointed its own name at this machine.
        &[("Host", "other.example"), ("Origin", "http://other.example"), ("Sec-Fetch-Site", "same-origin")],
        &[("Host", "localhost.other.example")],
    ] {
        for reply in
            [server.request("api/overview", foreign, None), post(&server, &[foreign, &[WIRE_TYPE]].concat())]
        {
            assert_eq!(reply.status, 403, "{foreign:?}");
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
    }
    for form_type in ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"] {
        assert_eq!(post(&server, &[("Content-Type", form_type)]).status, 403, "{form_type}");
    }
    assert_eq!(server.overview().groups, []);

    let linked = server.request("", &[("Sec-Fetch-Site", "cross-site")], None);
    assert_eq!(linked.status, 200);
    assert_contains(linked.headers["content-security-policy"].to_str().unwrap(), "frame-ancestors 'none'");
    assert_eq!(post(&server, &[WIRE_TYPE, ("Origin", server.url.trim_end_matches('/'))]).status, 200);
}

#[test]
fn the_server_listens_on_loopback_only() {
    // The printed address is the one that the socket reports being bound to.
    let lab = TempLab::with_one_passage();
    let address = lab.serve().announced["url"].as_str().unwrap().replace("http://", "").replace('/', "");
    assert!(address.parse::<std::net::SocketAddr>().unwrap().ip().is_loopback(), "{address}");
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
