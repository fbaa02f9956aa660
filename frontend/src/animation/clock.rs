//! Where the animation is among the rows, and its controls.

use crate::ui::{Icon, is_inside};
use crate::url::Url;
use leptos::ev;
use leptos::prelude::*;

const MILLISECONDS_A_ROW: f64 = 700.0;
/// The share of a row's time that it stands still.
const REST: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Clock {
    url: Url,
    layers: StoredValue<Vec<u16>>,
    /// In rows.
    time: RwSignal<f64>,
    /// Tells the frames of this playing from those of an earlier one.
    playing: RwSignal<Option<f64>>,
    reduced_motion: bool,
    /// The nearest row.
    pub row: Memo<usize>,
}

impl Clock {
    /// Stands at the address's `layer`, and without one plays.
    pub fn new(layers: Vec<u16>) -> Self {
        let media = window().match_media("(prefers-reduced-motion: reduce)").ok().flatten();
        let (url, time, reduced_motion) =
            (Url::get(), RwSignal::new(0.0), media.is_some_and(|media| media.matches()));
        let row = Memo::new(move |_| eased(time.get()).round() as usize);
        let clock = Self {
            url,
            layers: StoredValue::new(layers),
            time,
            playing: RwSignal::new(None),
            reduced_motion,
            row,
        };
        match url.parameter::<u16>("layer").get_untracked() {
            Some(layer) => time
                .set(clock.layers.read_value().partition_point(|&routed| routed < layer).min(clock.last())
                    as f64),
            None if !reduced_motion => clock.play(),
            None => {}
        }
        clock
    }

    /// Between two rows while it moves. Under reduced motion it jumps.
    pub fn position(self) -> f64 {
        if self.reduced_motion { self.row.get() as f64 } else { eased(self.time.get()) }
    }

    pub fn layer(self) -> u16 {
        self.layers.read_value()[self.row.get()]
    }

    pub fn stop_at(self, row: usize) {
        let row = row.min(self.last());
        self.playing.set(None);
        self.time.set(row as f64);
        self.url.replace(&[("layer", &self.layers.read_value()[row].to_string())]);
    }

    fn last(self) -> usize {
        self.layers.read_value().len() - 1
    }

    fn step(self, rows: isize) {
        self.stop_at(self.row.get_untracked().saturating_add_signed(rows));
    }

    fn play_or_pause(self) {
        if self.playing.get_untracked().is_some() { self.step(0) } else { self.play() }
    }

    fn play(self) {
        let from = self.row.get_untracked() % self.last().max(1);
        let started =
            js_sys::Date::now() - (from as f64 + if from > 0 { REST } else { 0.0 }) * MILLISECONDS_A_ROW;
        self.playing.set(Some(started));
        self.tick(started);
    }

    fn tick(self, started: f64) {
        if self.playing.try_get_untracked() != Some(Some(started)) {
            return;
        }
        let time = ((js_sys::Date::now() - started) / MILLISECONDS_A_ROW).min(self.last() as f64);
        if eased(time) != eased(self.time.get_untracked()) {
            self.time.set(time);
        }
        if time < self.last() as f64 {
            request_animation_frame(move || self.tick(started))
        } else {
            self.playing.set(None)
        }
    }
}

fn eased(time: f64) -> f64 {
    let moved = ((time.fract() - REST) / (1.0 - REST)).max(0.0);
    time.floor() + moved * moved * (3.0 - 2.0 * moved)
}

/// `step_token` takes -1 or 1.
#[component]
pub fn Transport(clock: Clock, step_token: Callback<isize>) -> impl IntoView {
    let is_presenting = || matches!(document().query_selector(".presenting"), Ok(Some(_)));
    let keys = window_event_listener(ev::keydown, move |event| {
        let is_in = |selector| is_inside(&event, selector);
        if event.default_prevented()
            || event.alt_key()
            || event.meta_key()
            // The keys of a page that embeds it are that page's own, but for a slide's space bar.
            || clock.url.is_embedded() && !is_in(".story .embed:has(.transport)") && (event.key() != " " || !is_presenting())
            || is_in("dialog, select, input:not([type=range])")
        {
            return;
        }
        match (event.key().as_str(), event.shift_key()) {
            (" ", _) if !is_in("button") => clock.play_or_pause(),
            ("ArrowLeft", false) => clock.step(-1),
            ("ArrowRight", false) => clock.step(1),
            ("ArrowLeft", true) => step_token.run(-1),
            ("ArrowRight", true) => step_token.run(1),
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || keys.remove());
    let is_playing = Memo::new(move |_| clock.playing.read().is_some());
    view! {
        <div class="transport">
            <button id="play" class="primary" on:click=move |_| clock.play_or_pause()>
                {move || {
                    if is_playing.get() { (Icon::Pause.view(), "Pause") } else { (Icon::Play.view(), "Play") }
                }}
            </button>
            <div class="joined">
                <button class="icon-only" aria-label="Previous layer" on:click=move |_| clock.step(-1)>
                    {Icon::Previous.view()}
                </button>
                <button class="icon-only" aria-label="Next layer" on:click=move |_| clock.step(1)>
                    {Icon::Next.view()}
                </button>
            </div>
            <input
                type="range"
                aria-label="Layer"
                max=clock.last()
                prop:value=move || clock.row.get()
                aria-valuetext=move || clock.layer()
                on:input=move |event| clock.stop_at(event_target_value(&event).parse().unwrap_or(0))
            />
            <output>"Layer "{move || clock.layer()}</output>
        </div>
    }
}
