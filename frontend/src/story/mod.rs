//! The lab's story, which is the front page of its public site.

mod editor;

use crate::api::{remote, when_ready};
use crate::embed::embed;
use crate::lab::Lab;
use crate::ui::{Dialog, is_near_view, remounted};
use crate::url::Url;
use leptos::html;
use leptos::prelude::*;
use routescope_shared::claim::ClaimView;
use routescope_shared::format::sentence;
use routescope_shared::story::{Block, Inventory, Item, Story};
use routescope_shared::view::View;
use std::sync::Arc;

#[component]
pub fn StoryPage() -> impl IntoView {
    let (lab, story) = (Lab::get(), remote::<Story>(|| Some("story".into())));
    let (mode, is_listing) = (Url::get().parameter::<String>("mode"), RwSignal::new(false));
    let is_editing =
        Memo::new(move |_| mode.get().is_some() && !lab.is_viewer.get() && story.read().ready().is_some());
    let read = move |story: Arc<Story>| {
        if story.blocks.is_empty() && lab.is_public.get() && !lab.decks.read().is_empty() {
            return crate::decks::Decks().into_any();
        }
        view! {
            <div class="story-tools toolbar" hidden=lab.is_public>
                <p class="muted grow">"The front page of the lab's public site."</p>
                <button on:click=move |_| is_listing.set(true)>"What goes out…"</button>
                <a data-edits class="button primary" href="?page=story&mode=edit">"Edit"</a>
            </div>
            <article class="story">{blocks(Signal::stored(story.blocks.clone()))} {corrections()}</article>
        }
        .into_any()
    };
    let content = move || match is_editing.get().then(|| story.read_untracked().ready()).flatten() {
        Some(story) => untrack(|| editor::editor(&story).into_any()),
        None => when_ready(story, read).into_any(),
    };
    view! {
        {remounted(content)}
        <Dialog title="What goes out" open=is_listing wide=true>
            {untrack(inventory)}
        </Dialog>
    }
}

/// A view stays as it is while the text around it changes.
fn blocks(blocks: Signal<Vec<Block>>) -> impl IntoView {
    let keyed = move || {
        let all = blocks.get();
        let times_before = |at: usize| all[..at].iter().filter(|own| **own == all[at]).count();
        Vec::from_fn(all.len(), |at| (times_before(at), all[at].clone()))
    };
    let block = |(_, block)| match block {
        Block::Html(html) => view! { <div class="prose" inner_html=html></div> }.into_any(),
        Block::View { view, caption, withheld } => figure(view, caption, withheld).into_any(),
    };
    view! { <For each=keyed key=Clone::clone children=block /> }
}

/// It loads when it is about to be seen.
fn figure(view: View, caption: String, withheld: Option<String>) -> impl IntoView {
    let frame = NodeRef::<html::Div>::new();
    let (is_near, mut whole) = (is_near_view(frame), view.clone());
    whole.0.remove("part");
    let is_wide = !["claims", "experiments"].contains(&view.page()) && view.text("part").is_empty();
    let withheld = withheld.map(|reason| view! { <p class="caution">{sentence(&format!("This will not be published: {reason}"))}</p> });
    view! {
        <figure class="story-figure" class:wide=is_wide>
            {withheld}
            <div node_ref=frame class:waiting=move || !is_near.get()>
                {move || is_near.get().then(|| untrack(|| embed(view.clone(), false)))}
            </div>
            <figcaption>
                <span>{caption}</span>
                <a href=whole.to_string()>{format!("Open in {}", whole.title())}</a>
            </figcaption>
        </figure>
    }
}

/// No story can leave these out.
fn corrections() -> impl IntoView {
    let claims = remote::<Vec<ClaimView>>(|| Some("claims".into()));
    let row = |view: &ClaimView| {
        let claim = view.claim.public().filter(|own| own.is_corrected())?;
        let (now, first) = (claim.now(), claim.history[0].statement.clone());
        let outcome = match (claim.is_retracted(), claim.is_published()) {
            (true, _) => format!("Retracted on {}: {}", now.date, now.notes),
            (_, false) => format!("Under review again since {}.", now.date),
            _ if now.statement == first => format!("Published again on {}, on other evidence.", now.date),
            _ => format!("Corrected on {}. It now reads: “{}”", now.date, now.statement),
        };
        Some(view! {
            <li>
                <a href=format!("?page=claims&claim={}", view.id)>{format!("Claim {}", view.id)}</a>
                {format!(" read: “{}” ", if claim.is_retracted() { &now.statement } else { &first })}
                <b>{outcome}</b>
            </li>
        })
    };
    move || {
        let rows = Vec::from_iter(claims.read().ready()?.iter().rev().filter_map(row));
        (!rows.is_empty()).then(|| view! { <section class="prose" id="corrections"><h2>"Corrections"</h2><ul>{rows}</ul></section> })
    }
}

fn inventory() -> impl IntoView {
    let list = |title: &'static str, items: &[Item]| {
        let item = |Item { name, remark }: &Item| view! { <li><b>{name.clone()}</b>" "<span class="muted">{remark.clone()}</span></li> };
        view! {
            <section>
                <h3>{title}</h3>
                <ul class="inventory">{items.iter().map(item).collect_view()}</ul>
                {items.is_empty().then(|| view! { <p class="muted">"Nothing."</p> })}
            </section>
        }
    };
    let lists = move |own: Arc<Inventory>| {
        view! { <div class="columns">{list("Going out", &own.public)}{list("Staying in the lab", &own.withheld)}</div> }.into_any()
    };
    view! {
        {when_ready(remote(|| Some("inventory".into())), lists)}
        <p class="muted">"To write the site, run "<code>"routescope publish DIR"</code>" where the lab is."</p>
    }
}
