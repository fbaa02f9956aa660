//! The app's pages, and the links between them.

use crate::figure::Rows;
use crate::url::{Changes, Url};
use leptos::prelude::*;
use routescope_shared::ids::ExpertId;

/// The keys of the address that go along from page to page.
const SELECTION: [&str; 7] = ["passage", "token", "expert", "group", "off", "corpus", "layer"];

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
}

impl Page {
    /// In the order of the menu, each with its name in the address and its title.
    pub const ALL: [(Self, &str, &str); 13] = [
        (Self::Home, "", "Home"),
        (Self::Explorer, "explorer", "Explorer"),
        (Self::Animation, "animation", "Animation"),
        (Self::Compare, "compare", "Side by side"),
        (Self::Atlas, "atlas", "Atlas"),
        (Self::Expert, "expert", "Expert"),
        (Self::Group, "group", "Group"),
        (Self::Lens, "lens", "Lens"),
        (Self::Experiments, "experiments", "Experiments"),
        (Self::Claims, "claims", "Claims"),
        (Self::Specimens, "specimens", "Specimens"),
        (Self::Lesson, "lesson", "How routing works"),
        (Self::Corpora, "corpora", "Corpora"),
    ];

    pub fn current() -> Memo<Self> {
        let named = Url::get().parameter::<String>("page");
        Memo::new(move |_| {
            Self::ALL
                .iter()
                .find(|page| named.read().as_deref() == Some(page.1))
                .map_or(Self::Home, |page| page.0)
        })
    }

    pub fn title(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// This page's address, with the present selection and some changes.
    pub fn address(self, url: Url, changes: Changes) -> String {
        url.keeping(&SELECTION, &[&[("page", Self::ALL[self as usize].1)], changes].concat())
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
