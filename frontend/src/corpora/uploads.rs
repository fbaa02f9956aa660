//! The files that wait for an import, of text or of routing.

use crate::ui::Icon;
use crate::ui::files::{name_of, read_files};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::format::counted;
use routescope_shared::import::{Document, Format};
use web_sys::File;

#[derive(Clone, Copy, Default)]
pub struct Uploads {
    pub documents: RwSignal<Vec<Document>>,
    /// What went wrong with the last source, or what was left out of it.
    pub remark: RwSignal<Option<String>>,
}

impl Uploads {
    pub fn add(self, documents: Vec<Document>) {
        self.documents.try_update(|all| all.extend(documents));
        self.remark.try_set(None);
    }

    pub fn add_files(self, files: Vec<File>) {
        self.read(files, None);
    }

    /// As on the command line: no hidden files, and only the kinds of text that can be read.
    pub fn add_folder(self, mut files: Vec<File>) {
        files.retain(|file| !name_of(file).split('/').any(|part| part.starts_with('.')));
        files.sort_by_key(name_of);
        let is_known = |file: &File| {
            file.size() > 0.0
                && file.name().rsplit_once('.').is_some_and(|(_, ending)| ending.parse::<Format>().is_ok())
        };
        let (known, skipped): (Vec<File>, Vec<File>) = files.into_iter().partition(is_known);
        let remark = skipped.first().map(|first| {
            let (count, name) = (counted(skipped.len() as u64, "file"), name_of(first));
            match skipped.len() {
                1 => format!("Skipped {count} that is empty or of another kind: {name}."),
                _ => format!("Skipped {count} that are empty or of another kind, such as {name}."),
            }
        });
        self.read(known, remark);
    }

    /// `remark` is shown unless the files cannot be read.
    fn read(self, files: Vec<File>, remark: Option<String>) {
        spawn_local(async move {
            let failure = read_files(&files).await.map(|documents| self.add(documents)).err();
            self.remark.try_set(failure.or(remark));
        });
    }

    /// A button for each document, which leaves it out.
    pub fn chips(self) -> impl IntoView {
        let chip = move |(index, name): (usize, String)| {
            view! {
                <button
                    type="button"
                    class="chip"
                    title="Leave this out"
                    on:click=move |_| self.documents.update(|all| _ = all.remove(index))
                >
                    <bdi>{name}</bdi>
                    {Icon::Close.view()}
                </button>
            }
        };
        let names =
            move || Vec::from_iter(self.documents.read().iter().map(|document| document.name.clone()));
        view! { <div class="legend">{move || names().into_iter().enumerate().map(chip).collect_view()}</div> }
    }
}
