//! A stand-in for a Project Gutenberg mirror on a loopback port. Every number is the same small book.

use super::TempLab;
use std::sync::Arc;
use tiny_http::{Response, Server};

pub struct MockMirror {
    url: String,
    server: Arc<Server>,
}

impl MockMirror {
    /// Under this number there is no book.
    pub const MISSING: &str = "404404";

    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (url, listening) = (format!("http://{}", server.server_addr()), server.clone());
        std::thread::spawn(move || {
            for request in listening.incoming_requests() {
                let exists =
                    request.url().starts_with("/cache/epub/") && !request.url().contains(Self::MISSING);
                let status = if exists { 200 } else { 404 };
                _ = request.respond(Response::from_string(book()).with_status_code(status));
            }
        });
        Self { url, server }
    }

    /// A lab whose books come from this mirror.
    pub fn lab(&self) -> TempLab {
        TempLab::new().env("ROUTESCOPE_GUTENBERG_MIRROR", &self.url)
    }
}

impl Drop for MockMirror {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Three chapters, each of wrapped prose and a poem, with Windows line ends.
fn book() -> String {
    let prose = "the barges waited in a row below the weir while their idle crews came\n".repeat(7);
    let verse = "The lamp is low, the kettle cold,\nThe river keeps its winter pace,\n".repeat(6);
    let chapter = |(number, month)| {
        format!(
            "CHAPTER {number}.\n\nIn {month} of that year, which nobody in the valley would soon forget,\n{prose}home.\n\n{verse}And {month} is gone.\n\n\n\n"
        )
    };
    let chapters = [("I", "April"), ("II", "June"), ("III", "March")].map(chapter).concat();
    let mark = |side| format!("*** {side} OF THE PROJECT GUTENBERG EBOOK THE WEIR ***");
    format!(
        "Title: The Weir\n\nAuthor: Nobody\n\n{}\n\n{chapters}{}\n\nA licence.\n",
        mark("START"),
        mark("END")
    )
    .replace('\n', "\r\n")
}
