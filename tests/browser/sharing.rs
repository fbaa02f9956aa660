//! Signing in, a viewer's pages, and a reverse proxy.

use crate::support::{Page, TempLab, eventually, fixture, manual_block};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

const TOKEN: &str = "an-editors-own-token";
/// The labels of the buttons that show on the page.
const SHOWN: &str =
    "all('main button, main a').filter(own => own.checkVisibility()).map(own => own.textContent.trim())";

#[test]
fn a_viewer_signs_in_and_gets_no_control_that_changes_the_lab() {
    let lab = TempLab::with_works();
    lab.ask("discover second --save found");
    let mut server = lab.serve_with(&["--token", TOKEN]);
    server.token = Some(TOKEN.into());
    let page = Page::open(&server, "?page=corpora#token=a-token-of-last-week");
    page.wait_for_text("#sign-in .refusal", "not valid");
    page.fill("#sign-in input", server.announced["viewer_link"].as_str().unwrap());
    page.press("#sign-in", "Sign in");
    page.wait_for(".viewing .entry");

    let pages = [
        ("corpora", ".entry", "Add text…"),
        ("explorer", ".reader", "Edit…"),
        ("experiments&report=1", "#report", "Run again"),
        ("claims", ".notice", "New claim…"),
        ("specimens", ".notice", "Start the catalog"),
    ];
    for is_editor in [false, true] {
        for (name, ready, control) in pages {
            page.visit(&format!("?page={name}"));
            page.wait_for(ready);
            assert_eq!(page.eval::<Vec<String>>(SHOWN).contains(&control.into()), is_editor, "{name}");
        }
        // A better link in the same tab takes effect without a reload, and leaves the address.
        page.eval::<()>(&format!("void (location.hash = 'token={TOKEN}')"));
        page.wait_until("!document.querySelector('.viewing') && !location.href.includes('token')");
    }
    assert_eq!((server.overview().jobs, page.eval::<String>("document.cookie")), (Vec::new(), String::new()));
}

#[test]
fn a_read_only_catalog_shows_a_specimen_without_examining_it() {
    let lab = TempLab::with_model(&fixture("llama"));
    lab.ask("specimens scan L1N5+0.5");
    let server = lab.serve_with(&["--read-only", "--private"]);
    let page = Page::open(&server, "?page=specimens&specimen=L1N5%2B0.5");
    page.wait_for_text("#specimen", "It has not been asked yet");
    page.visit("?page=specimens&specimen=L0N0%2B7");
    page.wait_for_text(".notice", "for viewing only");
    assert!(page.eval::<bool>("!document.querySelector('.banner')") && server.overview().jobs.is_empty());
}

struct Proxy(Child);

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs nginx"]
fn the_manuals_nginx_serves_the_lab_under_a_sub_path() {
    let lab = TempLab::with_works();
    lab.ask("discover second --save found");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{address}/routescope/");
    let mut server = lab.serve_with(&["--public-url", &url, "--token", TOKEN]);
    let location = manual_block("sharing.md", "nginx").replace("http://127.0.0.1:8080/", &server.url);
    let folders = String::from_iter(
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|own| format!("{own}_temp_path {own};")),
    );
    let http =
        format!("http {{ access_log access.log; {folders} server {{ listen {address}; {location} }} }}");
    lab.write("nginx.conf", format!("daemon off; master_process off; pid nginx.pid; events {{}} {http}"));
    let mut nginx = Command::new("nginx");
    let _proxy = Proxy(
        nginx.arg("-p").arg(lab.path("")).args(["-c", "nginx.conf", "-e", "error.log"]).spawn().unwrap(),
    );
    eventually("nginx", || TcpStream::connect(address).ok());

    server.url = url;
    assert_eq!(server.request("api/overview", &[], None).status, 401);
    let page = Page::open(&server, &format!("?page=experiments&report=1#token={TOKEN}"));
    page.wait_for("#report");
    assert_eq!(
        page.eval::<u16>(
            "fetch(document.querySelector('a[download$=\".zip\"]').href).then(reply => reply.status)"
        ),
        200
    );
    page.visit("?page=explorer");
    page.press("main", "Paste text…");
    page.fill("dialog[open] textarea", "Through a proxy, under a path.");
    page.press("dialog[open]", "Capture");
    page.wait_for_text(".reader:not(.plain)", "under a path");
    assert!(!std::fs::read_to_string(lab.path("access.log")).unwrap().contains(TOKEN));
}
