//! Files that the user chooses or drops.

use leptos::prelude::*;
use routescope_shared::api::MAX_UPLOAD_BYTES;
use routescope_shared::import::Document;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, FileList, HtmlInputElement};

#[component]
pub fn FileButton(
    label: &'static str,
    #[prop(optional)] multiple: bool,
    #[prop(optional)] folder: bool,
    #[prop(into)] on_files: UnsyncCallback<(Vec<File>,)>,
) -> impl IntoView {
    let input = NodeRef::<leptos::html::Input>::new();
    input.on_load(move |input| input.set_webkitdirectory(folder));
    let on_change = move |event| {
        let input: HtmlInputElement = event_target(&event);
        on_files.run((listed(input.files()),));
        // So that the same file can be chosen again.
        input.set_value("");
    };
    view! {
        <label class="button">
            {label}<input type="file" class="unseen" node_ref=input multiple=multiple on:change=on_change />
        </label>
    }
}

pub fn listed(files: Option<FileList>) -> Vec<File> {
    files.iter().flat_map(|files| (0..files.length()).filter_map(|index| files.get(index))).collect()
}

/// A file from a folder is named by its path inside that folder.
pub fn name_of(file: &File) -> String {
    let path =
        js_sys::Reflect::get(file, &"webkitRelativePath".into()).ok().and_then(|path| path.as_string());
    path.and_then(|path| Some(path.split_once('/')?.1.into())).unwrap_or(file.name())
}

pub async fn read_files(files: &[File]) -> Result<Vec<Document>, String> {
    if files.iter().map(|file| file.size()).sum::<f64>() > MAX_UPLOAD_BYTES as f64 {
        return Err(format!(
            "A page can send {} MB at once; use the command line for more.",
            MAX_UPLOAD_BYTES >> 20
        ));
    }
    let mut documents = Vec::new();
    for file in files {
        let buffer = JsFuture::from(file.array_buffer()).await;
        let buffer = buffer.map_err(|_| {
            format!("{} cannot be read. If it is a folder, choose it with the button.", file.name())
        })?;
        documents.push(Document { name: name_of(file), bytes: js_sys::Uint8Array::new(&buffer).to_vec() });
    }
    Ok(documents)
}

/// For a button that takes one file. `None` if none was chosen.
pub async fn read_single(files: &[File]) -> Option<Result<Document, String>> {
    read_files(files).await.map(|mut documents| documents.pop()).transpose()
}
