//! The frontend's files, which build.rs made.

use actix_web::http::header::{AcceptEncoding, CONTENT_ENCODING, Encoding, VARY};
use actix_web::{HttpResponse, web};

/// A file as it is, and gzipped.
macro_rules! built {
    ($file:literal) => {
        [
            include_bytes!(concat!(env!("OUT_DIR"), "/", $file)),
            include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".gz")),
        ]
    };
}

pub async fn serve(file: web::Path<String>, accepted: web::Header<AcceptEncoding>) -> HttpResponse {
    let (content_type, [plain, packed]): (&str, [&[u8]; 2]) = match file.as_str() {
        "" | "index.html" => ("text/html; charset=utf-8", built!("index.html")),
        "app.css" => ("text/css; charset=utf-8", built!("app.css")),
        "app.js" => ("text/javascript; charset=utf-8", built!("app.js")),
        "app_bg.wasm" => ("application/wasm", built!("app_bg.wasm")),
        _ => return HttpResponse::NotFound().body("There is no such page."),
    };
    let mut response = HttpResponse::Ok();
    response.content_type(content_type).insert_header((VARY, "Accept-Encoding"));
    match accepted.negotiate([Encoding::gzip(), Encoding::identity()].iter()) == Some(Encoding::gzip()) {
        true => response.insert_header((CONTENT_ENCODING, "gzip")).body(packed),
        false => response.body(plain),
    }
}
