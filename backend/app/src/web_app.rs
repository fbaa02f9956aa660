//! The frontend's files, which build.rs made, and the folders that are made of them: a site and an exported deck.

use anyhow::Result;
use routescope_engine::Report;
use routescope_lab::Lab;
use routescope_lab::publish::{Audience, Files, Form};

/// A file as it is, and gzipped.
macro_rules! built {
    ($file:literal) => {
        [
            include_bytes!(concat!(env!("OUT_DIR"), "/", $file)),
            include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".gz")),
        ]
    };
}

pub static PAGE: [&[u8]; 2] = built!("index.html");
pub static STYLE: [&[u8]; 2] = built!("app.css");
pub static SCRIPT: [&[u8]; 2] = built!("app.js");
pub static WASM: [&[u8]; 2] = built!("app_bg.wasm");

const SITE_LOADER: &[u8] = include_bytes!("../../../static/site.js");
const SCRIPT_TAG: &str = r#"<script defer src="app.js"></script>"#;

/// What a page may load. A header can say more, and a site has no headers.
pub const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; \
    connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'";

pub fn form_for(audience: Audience) -> Form {
    if audience == Audience::Public { Form::Hosted } else { Form::Offline }
}

/// `lab` is restricted to the audience. The pages open with `model`, a public name.
pub fn write(lab: &Lab, audience: Audience, model: &str, files: &Files, report: Report) -> Result<()> {
    lab.write_site(files, model, report)?;
    files.packed("app", WASM[1])?;
    files.plain("app.css", STYLE[0])?;
    files.plain("app.js", SCRIPT[0])?;
    files.plain("site.js", SITE_LOADER)?;

    // An edition in every address keeps a browser from mixing its cache with a later site. Files on a disk have no
    // origin for a policy to name.
    let edition = format!("{:x}", files.written().edition);
    let (policy, start) = match audience {
        Audience::Public => {
            (format!("<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n"), String::new())
        }
        Audience::Deck { id, .. } => (String::new(), format!(" data-offline=\"?page=decks&amp;deck={id}\"")),
    };
    let scripts = format!(
        "<script defer src=\"site.js?v={edition}\" data-edition=\"{edition}\"{start}></script>\
         <script defer src=\"app.js?v={edition}\"></script>"
    );
    let page = std::str::from_utf8(PAGE[0])?
        .replace("<title>", &format!("{policy}<title>"))
        .replace("app.css", &format!("app.css?v={edition}"))
        .replace(SCRIPT_TAG, &scripts);
    files.plain("index.html", page.as_bytes())
}
