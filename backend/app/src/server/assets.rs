//! Serves the frontend's files.

use crate::web_app::{PAGE, SCRIPT, STYLE, WASM};
use actix_web::http::header::{AcceptEncoding, CONTENT_ENCODING, Encoding, VARY};
use actix_web::{HttpResponse, web};

pub async fn serve(file: web::Path<String>, accepted: web::Header<AcceptEncoding>) -> HttpResponse {
    let (content_type, [plain, packed]) = match file.as_str() {
        "" | "index.html" => ("text/html; charset=utf-8", PAGE),
        "app.css" => ("text/css; charset=utf-8", STYLE),
        "app.js" => ("text/javascript; charset=utf-8", SCRIPT),
        "app_bg.wasm" => ("application/wasm", WASM),
        _ => return HttpResponse::NotFound().body("There is no such page."),
    };
    let mut response = HttpResponse::Ok();
    response.content_type(content_type).insert_header((VARY, "Accept-Encoding"));
    match accepted.negotiate([Encoding::gzip(), Encoding::identity()].iter()) == Some(Encoding::gzip()) {
        true => response.insert_header((CONTENT_ENCODING, "gzip")).body(packed),
        false => response.body(plain),
    }
}
