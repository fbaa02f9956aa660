//! Where an element is. The browser collects each observer together with its element.

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{
    Element, Event, IntersectionObserver, IntersectionObserverEntry, IntersectionObserverInit, ResizeObserver,
};

/// Its width and height in CSS pixels, before any scaling; 0 until it is laid out. Inside another element that is
/// watched it must be `a_frame_late`, or the browser takes what follows from it for a loop.
pub fn size_of(element: NodeRef<Div>, a_frame_late: bool) -> Memo<[f64; 2]> {
    let size = RwSignal::new([0.0; 2]);
    element.on_load(move |element| {
        let own = element.clone();
        let on_resize = Closure::<dyn Fn()>::new(move || {
            let now = [own.client_width(), own.client_height()].map(f64::from);
            let set = move || _ = size.try_set(now);
            if a_frame_late { request_animation_frame(set) } else { set() }
        });
        if let Ok(observer) = ResizeObserver::new(on_resize.into_js_value().unchecked_ref()) {
            observer.observe(&element);
        }
    });
    Memo::new(move |_| size.get())
}

/// Whether it has ever been in the window, or just below.
pub fn is_near_view(element: NodeRef<Div>) -> Memo<bool> {
    let is_near = RwSignal::new(false);
    element.on_load(move |element| {
        let on_cross = Closure::<dyn Fn(Vec<IntersectionObserverEntry>)>::new(
            move |entries: Vec<IntersectionObserverEntry>| {
                if entries.iter().any(IntersectionObserverEntry::is_intersecting) {
                    is_near.try_set(true);
                }
            },
        );
        let options = IntersectionObserverInit::new();
        options.set_root_margin("200px");
        if let Ok(observer) =
            IntersectionObserver::new_with_options(on_cross.into_js_value().unchecked_ref(), &options)
        {
            observer.observe(&element);
        }
    });
    Memo::new(move |_| is_near.get())
}

/// The nearest element around an event's target that a selector matches.
pub fn around(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

pub fn is_inside(event: &Event, selector: &str) -> bool {
    around(event, selector).is_some()
}
