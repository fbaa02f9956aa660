//! The web app. Its state is the address's query string; its data comes from `api/`, or from a site's files.

mod animation;
mod api;
mod atlas;
mod claims;
mod compare;
mod corpora;
mod decks;
mod embed;
mod experiments;
mod expert;
mod explorer;
mod figure;
mod group;
mod home;
mod imported;
mod jobs;
mod lab;
mod lens;
mod lesson;
mod page;
mod passage;
mod pin;
mod scope;
mod shell;
mod sign_in;
mod site;
mod specimens;
mod story;
mod theme;
mod ui;
mod url;

fn main() {
    console_error_panic_hook::set_once();
    if let Some(splash) = leptos::prelude::document().get_element_by_id("splash") {
        splash.remove();
    }
    leptos::mount::mount_to_body(shell::Shell);
}
