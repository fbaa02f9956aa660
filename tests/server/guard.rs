//! Whom a server without tokens refuses.

use super::{WIRE_TYPE, save_group};
use crate::support::{Reply, Server, TempLab, assert_contains};
use routescope_shared::wire;

fn post(server: &Server, headers: &[(&str, &str)]) -> Reply {
    server.request("api/actions", headers, Some(&wire::encode(&save_group())))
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
fn a_proxy_before_a_server_without_tokens_is_refused() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    assert_contains(
        &server.request("api/overview", &[("X-Forwarded-For", "192.0.2.1")], None).text(),
        "--public-url",
    );
    assert_eq!(server.status_of("GET /api/overview HTTP/1.0"), 403);
}

#[test]
fn the_server_listens_on_loopback_only() {
    // The printed address is the one that the socket reports being bound to.
    let lab = TempLab::with_one_passage();
    let address = lab.serve().announced["url"].as_str().unwrap().replace("http://", "").replace('/', "");
    assert!(address.parse::<std::net::SocketAddr>().unwrap().ip().is_loopback(), "{address}");
}
