//! A passage in its own layout, with a tint on each token.
//!
//! The spans are made once and only their classes change, without a reactive node for each: a
//! passage can have 32,768 of them.

use super::Captured;
use crate::theme::hue_class;
use crate::url::Url;
use leptos::html;
use leptos::prelude::*;
use routescope_shared::text::{Cluster, spelling};
use std::ops::{Range, RangeInclusive};
use std::{rc::Rc, sync::Arc};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, KeyboardEvent, MouseEvent, ScrollIntoViewOptions, ScrollLogicalPosition};

/// A block ends at the first line break after this many spans. Blocks out of view are not laid out.
const BLOCK_SPANS: usize = 200;
/// Marking a span lays out its whole block, so a longer paragraph is broken, if it can be after punctuation.
const MOST_BLOCK_SPANS: usize = 800;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tint {
    pub hue: usize,
    /// 0 is clear; see `routescope_shared::tint`.
    pub level: u8,
}

impl Tint {
    pub fn classes(self) -> String {
        format!("{} level-{}", hue_class(self.hue), self.level)
    }
}

/// The token under the pointer, and the one that was chosen, which is in the address.
#[derive(Clone, Copy)]
pub struct Focus {
    url: Url,
    key: &'static str,
    hovered: RwSignal<Option<usize>>,
    pub selected: Memo<Option<usize>>,
    /// The hovered token, or else the selected one.
    pub token: Memo<Option<usize>>,
}

impl Focus {
    pub fn new(key: &'static str, tokens: usize) -> Self {
        let (url, hovered) = (Url::get(), RwSignal::new(None));
        let named = url.parameter::<usize>(key);
        let selected = Memo::new(move |_| named.get().filter(|&token| token < tokens));
        Self { url, key, hovered, selected, token: Memo::new(move |_| hovered.get().or(selected.get())) }
    }

    pub fn hover(self, token: Option<usize>) {
        self.hovered.set(token);
    }

    pub fn select(self, token: Option<usize>) {
        self.hover(None);
        self.url.replace(&[(self.key, &token.map_or_default(|token| token.to_string()))]);
    }
}

/// A passage's spans, tinted and marked, to be shown whole or in parts.
#[derive(Clone, Copy)]
pub struct TokenText {
    captured: StoredValue<Arc<Captured>>,
    /// For each cluster.
    spans: StoredValue<Rc<Vec<Element>>, LocalStorage>,
    focus: Focus,
}

impl TokenText {
    /// `tints` has one for each token, or fewer while pieces arrive.
    pub fn new(captured: Arc<Captured>, focus: Focus, tints: Signal<Vec<Tint>>) -> Self {
        let span = |cluster| span_of(&captured.passage.text, cluster).expect("the tags are valid");
        let spans = Rc::new(captured.clusters.iter().map(span).collect::<Vec<_>>());
        show_tints(captured.clone(), spans.clone(), tints);
        let text = Self { captured: StoredValue::new(captured), spans: StoredValue::new_local(spans), focus };
        let cluster = move |token: Option<usize>| {
            token.map(|token| text.captured.read_value().cluster_of(token)).map(|at| at..at + 1)
        };
        text.mark("data-hovered", move || cluster(focus.token.get()));
        text.mark("data-selected", move || cluster(focus.selected.get()));
        let is_embedded = Url::get().is_embedded();
        Effect::new(move |_| {
            let span = text.spans.get_value()[cluster(focus.selected.get())?.start].clone();
            let options = ScrollIntoViewOptions::new();
            options.set_block(ScrollLogicalPosition::Nearest);
            request_animation_frame(move || {
                let top = window().scroll_y().unwrap_or_default();
                span.scroll_into_view_with_scroll_into_view_options(&options);
                // A figure that loads must not pull the page to itself.
                if is_embedded {
                    window().scroll_to_with_x_and_y(0.0, top);
                }
            });
            Some(())
        });
        text
    }

    /// Untinted, with some tokens highlighted. Tokens past the end stand for the last.
    pub fn following(
        captured: Arc<Captured>,
        focus: Focus,
        tokens: impl Fn() -> Option<RangeInclusive<usize>> + 'static,
    ) -> Self {
        let text = Self::new(captured.clone(), focus, Signal::stored(Vec::new()));
        let cluster = move |token: usize| captured.cluster_of(token.min(captured.tokens() - 1));
        text.mark("data-followed", move || {
            tokens().map(|tokens| cluster(*tokens.start())..cluster(*tokens.end()) + 1)
        });
        text
    }

    /// Keeps `attribute` on the spans of some clusters.
    pub fn mark(self, attribute: &'static str, clusters: impl Fn() -> Option<Range<usize>> + 'static) {
        Effect::new(move |marked: Option<Range<usize>>| {
            let (spans, now) = (self.spans.get_value(), clusters().unwrap_or_default());
            spans[marked.unwrap_or_default()].iter().for_each(|span| _ = span.remove_attribute(attribute));
            spans[now.clone()].iter().for_each(|span| _ = span.set_attribute(attribute, ""));
            now
        });
    }

    pub fn whole(self) -> impl IntoView {
        self.part(0..self.captured.read_value().clusters.len())
    }

    /// A later part leaves out a leading space. Only a passage's first part takes the keyboard.
    pub fn part(self, clusters: Range<usize>) -> impl IntoView {
        let (container, focus, is_first) = (NodeRef::<html::Div>::new(), self.focus, clusters.start == 0);
        let (blocks, tokens) =
            (self.blocks(clusters).expect("the tags are valid"), self.captured.read_value().tokens());
        container.on_load(move |container| _ = container.append_child(&blocks));
        let token_at = |event: &MouseEvent| {
            let span = event.target()?.dyn_into::<Element>().ok()?.closest("[data-token]").ok()??;
            span.get_attribute("data-token")?.parse().ok()
        };
        let on_key = move |event: KeyboardEvent| {
            let now = focus.selected.get();
            focus.select(match event.key().as_str() {
                "ArrowRight" => Some(now.map_or(0, |token| (token + 1).min(tokens - 1))),
                "ArrowLeft" => Some(now.map_or(0, |token| token.saturating_sub(1))),
                "Home" => Some(0),
                "End" => Some(tokens - 1),
                "Escape" => None,
                _ => return,
            });
            event.prevent_default();
        };
        view! {
            <div
                class="reader"
                node_ref=container
                tabindex=if is_first { "0" } else { "-1" }
                role="group"
                aria-label=is_first
                    .then_some("The passage. The left and right arrows step through its tokens.")
                on:mouseover=move |event| _ = token_at(&event).map(|token| focus.hover(Some(token)))
                on:mouseleave=move |_| focus.hover(None)
                on:click=move |event| {
                    focus.select(token_at(&event).filter(|&token| Some(token) != focus.selected.get()))
                }
                on:keydown=on_key
            ></div>
        }
    }

    fn blocks(self, clusters: Range<usize>) -> Result<Element, JsValue> {
        let (document, captured, spans) = (document(), self.captured.get_value(), self.spans.get_value());
        let (root, first) = (document.create_element("div")?, clusters.start);
        let (mut block, mut block_start) = (document.create_element("p")?, clusters.start);
        for index in clusters {
            let text = spelling(&captured.passage.text, captured.clusters[index].span);
            if word_after_space(text).is_some() && (index > first || first == 0) {
                block.append_with_str_1(" ")?;
            }
            block.append_child(&spans[index])?;
            let is_too_long = index >= block_start + MOST_BLOCK_SPANS
                && !text.ends_with(|c: char| c.is_ascii_alphanumeric());
            if text.ends_with('\n') && index >= block_start + BLOCK_SPANS
                || is_too_long
                || index >= block_start + 2 * MOST_BLOCK_SPANS
            {
                root.append_child(&block)?;
                (block, block_start) = (document.create_element("p")?, index);
            }
        }
        root.append_child(&block)?;
        Ok(root)
    }
}

/// A word's leading space stays outside its span, so that tinted words stand apart.
pub fn word_after_space(text: &str) -> Option<&str> {
    text.strip_prefix(' ').filter(|word| word.starts_with(|c: char| !c.is_whitespace()))
}

fn span_of(text: &str, cluster: &Cluster) -> Result<Element, JsValue> {
    let (span, text) = (document().create_element("span")?, spelling(text, cluster.span));
    span.set_attribute("data-token", &cluster.tokens.start.to_string())?;
    for (index, line) in word_after_space(text).unwrap_or(text).split('\n').enumerate() {
        if index > 0 {
            // The stylesheet draws a return sign in it.
            span.append_with_node_1(&document().create_element("i")?.into())?;
            span.append_with_str_1("\n")?;
        }
        if !line.is_empty() {
            span.append_with_str_1(line)?;
        }
    }
    Ok(span)
}

/// A cluster of several tokens takes the strongest of their tints.
fn show_tints(captured: Arc<Captured>, spans: Rc<Vec<Element>>, tints: Signal<Vec<Tint>>) {
    let mut shown = vec![Tint::default(); spans.len()];
    Effect::new(move || {
        let tints = tints.read();
        let strongest =
            |tokens: Range<usize>| tints.get(tokens)?.iter().copied().max_by_key(|tint| tint.level);
        for ((cluster, span), shown) in captured.clusters.iter().zip(spans.iter()).zip(&mut shown) {
            let tint = strongest(cluster.tokens.clone()).unwrap_or_default();
            if std::mem::replace(shown, tint) != tint {
                span.set_class_name(&tint.classes());
            }
        }
    });
}
