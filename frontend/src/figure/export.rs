//! Hands files to the browser to save.

use super::{Figure, canvas};
use crate::theme::Colour;
use leptos::prelude::document;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{Blob, HtmlAnchorElement, Url};

/// Pixels of a PNG for each CSS pixel: enough for print.
const PNG_SCALE: f64 = 3.0;

pub fn save_png(name: &str, figure: &Figure, background: Colour) -> Result<(), JsValue> {
    let target = document().create_element("canvas")?.unchecked_into();
    canvas::paint(&target, figure, background, PNG_SCALE)?;
    let file = format!("{name}.png");
    target.to_blob(Closure::once_into_js(move |blob: Blob| _ = download(&file, &blob)).unchecked_ref())
}

pub fn save_bytes(file: &str, bytes: &[u8]) -> Result<(), JsValue> {
    download(file, &Blob::new_with_u8_array_sequence(&js_sys::Array::of1(&js_sys::Uint8Array::from(bytes)))?)
}

fn download(file: &str, blob: &Blob) -> Result<(), JsValue> {
    let address = Url::create_object_url_with_blob(blob)?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&address);
    link.set_download(file);
    link.click();
    Url::revoke_object_url(&address)
}
