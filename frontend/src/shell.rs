//! The frame around every page.

use crate::api::Failure;
use crate::jobs::JobsMenu;
use crate::lab::{Lab, short_name};
use crate::page::Page;
use crate::pin::PinButton;
use crate::scope::NeedsRouting;
use crate::sign_in::SignIn;
use crate::theme::{Theme, ThemeSwitch};
use crate::ui::{Dialog, Icon, Skeleton, remounted};
use crate::url::Url;
use crate::{
    animation, atlas, claims, compare, corpora, decks, experiments, expert, explorer, group, home, lens,
    lesson, specimens, story,
};
use leptos::prelude::*;

#[component]
pub fn Shell() -> impl IntoView {
    Url::provide();
    Theme::provide();
    Lab::provide();
    let (lab, intake) = (Lab::get(), corpora::RoutingIntake::default());
    provide_context(intake);
    let has_answered = Memo::new(move |_| lab.model_name.read().is_some());
    let is_signed_out = Memo::new(move |_| lab.trouble.get() == Some(Failure::SignedOut));
    // The style sheet then hides whatever has `data-edits`. The server is what enforces it.
    Effect::new(move || {
        _ = document().body().map(|body| body.class_list().toggle_with_force("viewing", lab.is_viewer.get()));
    });
    let named = Page::current();
    let page =
        Memo::new(
            move |_| if named.get() == Page::Home && lab.is_public.get() { Page::Story } else { named.get() },
        );
    Effect::new(move || document().set_title(&format!("{} · Routescope", page.get().title())));
    let is_listed = move |own: Page| match own {
        Page::Specimens => !lab.is_public.get() || !lab.catalogs.read().is_empty(),
        Page::Decks => !lab.is_public.get() || !lab.decks.read().is_empty(),
        _ => true,
    };
    let tab = move |own: Page| {
        view! {
            <a
                href=own.link(&[])
                class:first=move || own == Page::Story && lab.is_public.get()
                hidden=move || !is_listed(own)
                aria-current=move || (page.get() == own).then_some("page")
            >
                {own.title()}
            </a>
        }
    };
    // Nothing on a page holds for another model.
    let content = move || {
        _ = lab.model_name.get();
        page_content(page.get())
    };
    view! {
        <header class="masthead" class:unknown=move || !has_answered.get()>
            <a class="brand" href=Page::Home.link(&[])>
                {Icon::Logo.view()}
                "Routescope"
            </a>
            <nav aria-label="Pages">{Page::ALL[1..].iter().copied().map(tab).collect_view()}</nav>
            <h1 class="unseen page-name">{move || page.get().title()}</h1>
            <ModelBadge />
            <span class="tag role" hidden=move || !lab.is_viewer.get() || lab.is_public.get()>"View only"</span>
            <PinButton />
            <JobsMenu />
            <ThemeSwitch />
        </header>
        <Show when=move || !is_signed_out.get() fallback=|| view! { <main><SignIn /></main> }>
            <Banners />
            <main>
                <Show when=move || has_answered.get() fallback=Skeleton>
                    {remounted(content)}
                </Show>
            </main>
        </Show>
        <Dialog title="Import routing" open=intake.is_open>
            <corpora::RoutingForm intake />
        </Dialog>
    }
}

pub fn page_content(page: Page) -> AnyView {
    let routed = |page: fn() -> AnyView| view! { <NeedsRouting>{page()}</NeedsRouting> }.into_any();
    untrack(|| match page {
        Page::Home => home::Home().into_any(),
        Page::Explorer => explorer::Explorer().into_any(),
        Page::Animation => routed(|| animation::Animation().into_any()),
        Page::Compare => routed(|| compare::Compare().into_any()),
        Page::Atlas => routed(|| atlas::Atlas().into_any()),
        Page::Expert => routed(|| expert::Expert().into_any()),
        Page::Group => routed(|| group::GroupPage().into_any()),
        Page::Lens => lens::Lens().into_any(),
        Page::Experiments => experiments::Experiments().into_any(),
        Page::Claims => claims::Claims().into_any(),
        Page::Specimens => specimens::Specimens().into_any(),
        Page::Lesson => lesson::Lesson().into_any(),
        Page::Corpora => corpora::Corpora().into_any(),
        Page::Story => story::StoryPage().into_any(),
        Page::Decks => decks::Decks().into_any(),
    })
}

#[component]
fn ModelBadge() -> impl IntoView {
    let lab = Lab::get();
    // A catalog has a model of its own.
    let page = Page::current();
    let is_aside = Memo::new(move |_| page.get() == Page::Specimens);
    let name = move || lab.model_name.get().unwrap_or_default();
    let shape = move || {
        let geometry = lab.model.get()?.geometry;
        Some(match geometry.rule {
            Some(rule) => {
                format!("{} layers · {} of {} experts", geometry.layers, rule.top_k, geometry.experts)
            }
            None => format!("{} layers · dense", geometry.layers),
        })
    };
    view! {
        <div class="model" title=name style:visibility=move || is_aside.get().then_some("hidden")>
            <b>{move || short_name(&name())}</b>
            <span>{shape}</span>
        </div>
    }
}

#[component]
fn Banners() -> impl IntoView {
    let lab = Lab::get();
    let trouble = |failure: Failure| {
        let reload = view! { <button on:click=|_| _ = window().location().reload()>"Reload"</button> };
        view! {
            <div class="banner" role="alert">
                {failure.to_string()}
                {(failure == Failure::Stale).then_some(reload)}
            </div>
        }
    };
    let complaint = move |failure: Failure| {
        view! {
            <div class="banner" role="alert">
                {failure.to_string()}
                <button on:click=move |_| lab.complaint.set(None)>"Dismiss"</button>
            </div>
        }
    };
    move || match lab.trouble.get() {
        Some(failure) => Some(trouble(failure).into_any()),
        None => lab.complaint.get().map(|failure| complaint(failure).into_any()),
    }
}
