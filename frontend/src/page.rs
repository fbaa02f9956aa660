//! The app's pages, and the links between them.

use crate::figure::Rows;
use crate::url::{Changes, Url};
use leptos::prelude::*;
use routescope_shared::ids::ExpertId;
use routescope_shared::view::{PAGES, View};

/// The keys of the address that go along from page to page.
const SELECTION: [&str; 8] = ["model", "passage", "token", "expert", "group", "off", "corpus", "layer"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Home,
    Explorer,
    Animation,
    Compare,
    Atlas,
    Expert,
    Group,
    Lens,
    Experiments,
    Claims,
    Specimens,
    Lesson,
    Corpora,
    Story,
    Decks,
}

impl Page {
    /// As in [`PAGES`].
    pub const ALL: [Self; PAGES.len()] = [
        Self::Home,
        Self::Explorer,
        Self::Animation,
        Self::Compare,
        Self::Atlas,
        Self::Expert,
        Self::Group,
        Self::Lens,
        Self::Experiments,
        Self::Claims,
        Self::Specimens,
        Self::Lesson,
        Self::Corpora,
        Self::Story,
        Self::Decks,
    ];

    pub fn current() -> Memo<Self> {
        let named = Url::get().parameter::<String>("page");
        Memo::new(move |_| {
            Self::ALL
                .into_iter()
                .find(|page| named.read().as_deref() == Some(page.name()))
                .unwrap_or(Self::Home)
        })
    }

    fn name(self) -> &'static str {
        PAGES[self as usize].0
    }

    pub fn title(self) -> &'static str {
        PAGES[self as usize].1
    }

    pub fn can_be_embedded(self) -> bool {
        View::of(&[("page", self.name())]).can_be_embedded()
    }

    /// This page's address, with the present selection and some changes.
    pub fn address(self, url: Url, changes: Changes) -> String {
        url.keeping(&SELECTION, &[&[("page", self.name())], changes].concat())
    }

    /// For an `href` that follows the selection.
    pub fn link(self, changes: &[(&'static str, &str)]) -> impl Fn() -> String + Clone + use<> {
        let (url, changes): (_, Vec<(&str, String)>) =
            (Url::get(), changes.iter().map(|&(key, value)| (key, value.into())).collect());
        move || self.address(url, &Vec::from_iter(changes.iter().map(|(key, value)| (*key, value.as_str()))))
    }
}

pub fn expert_link(id: ExpertId) -> impl IntoView {
    view! {
        <a class="expert-link" href=Page::Expert.link(&[("expert", &id.to_string())])>
            {id.to_string()}
        </a>
    }
}

/// For a chart whose rows are labelled with experts: opens the page of the row that is picked.
pub fn opens_expert(rows: &Rows) -> Callback<usize> {
    let (url, ids) = (Url::get(), Vec::from_iter(rows.rows.iter().map(|row| row.0.clone())));
    Callback::new(move |row: usize| url.follow(&Page::Expert.address(url, &[("expert", &ids[row])])))
}
