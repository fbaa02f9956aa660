//! Small pieces that pages are made of.

mod controls;
mod dialog;
pub mod files;
mod icon;
mod watch;

pub use controls::{Choice, Select, TextField, Toggle, options_of, plain_option};
pub use dialog::{Dialog, Submission, confirm, refusal};
pub use icon::Icon;
pub use watch::{around, is_inside, is_near_view, size_of};

use leptos::either::Either;
use leptos::prelude::*;

/// Content that is made anew whenever it changes. Leptos would otherwise patch the old elements in
/// place, and they would keep what was put into them by hand, such as a passage's spans.
pub fn remounted(content: impl Fn() -> AnyView + Send + 'static) -> impl IntoView {
    let mut is_left = false;
    move || {
        is_left = !is_left;
        if is_left { Either::Left(content()) } else { Either::Right(content()) }
    }
}

/// What a page shows in place of its content: empty, waiting or failed.
#[component]
pub fn Notice(
    #[prop(into)] title: String,
    #[prop(optional)] failed: bool,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="notice card" class:failed=failed role=if failed { "alert" } else { "status" }>
            {if failed { Icon::Warning } else { Icon::Logo }.view()}
            <h2>{title}</h2>
            {children()}
        </section>
    }
}

/// A [`Notice`] of one paragraph.
pub fn notice(title: &str, text: &str) -> AnyView {
    worded_notice(title, text.into(), false)
}

/// A [`Notice`] of what went wrong.
pub fn failure_notice(title: &str, reason: String) -> AnyView {
    worded_notice(title, reason, true)
}

fn worded_notice(title: &str, text: String, failed: bool) -> AnyView {
    view! {
        <Notice title failed>
            <p>{text}</p>
        </Notice>
    }
    .into_any()
}

#[component]
pub fn Skeleton() -> impl IntoView {
    view! {
        <div class="skeleton card" role="status" aria-label="Loading">
            <i></i>
            <i></i>
            <i></i>
            <i></i>
        </div>
    }
}

/// A large number under its name, with a remark.
pub fn stat(name: &'static str, value: String, remark: String) -> impl IntoView {
    view! {
        <div class="stat">
            <span>{name}</span>
            <b>{value}</b>
            <span class="caption">{remark}</span>
        </div>
    }
}

/// Terms, each with what it stands for.
pub fn glossary(terms: Vec<(&'static str, String)>) -> impl IntoView {
    let entry = |(term, text): (&'static str, String)| {
        view! {
            <dt>{term}</dt>
            <dd>{text}</dd>
        }
    };
    view! { <dl>{terms.into_iter().map(entry).collect_view()}</dl> }
}
