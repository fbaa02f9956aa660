//! The specimens that are like one, or related to it.

use super::Shown;
use super::parts::{name, quirks, status};
use leptos::prelude::*;
use routescope_shared::specimens::{Entry, SpecimenView};

pub fn neighbours(shown: Shown, view: &SpecimenView) -> impl IntoView + use<> {
    let list = |found: &[(Entry, f32)], none| {
        relatives(shown, found.iter().map(|(entry, similarity)| (entry, Some(*similarity))).collect(), none)
    };
    let cousins = relatives(
        shown,
        view.cousins.iter().map(|entry| (entry, None)).collect(),
        "No other specimen shares a neuron with this one yet.",
    );
    view! {
        <section class="card" id="neighbours">
            <h2>"Nearest neighbours"</h2>
            <p class="caption">
                "Similarity runs from −1 to 1, where 1 is identical. These are leads, not shared mechanisms. "
                <a href=shown.address(&[("view", "method")])>"How profiles are built"</a>
            </p>
            <div class="columns">
                <div>
                    <div id="by-quirks">
                        <h3>"By word quirks"</h3>
                        {list(&view.by_quirks, "The catalog has no other specimen.")}
                    </div>
                    <div id="shadow">
                        <h3>"Its shadow, apart from the ten: the opposite dose"</h3>
                        {list(view.shadow.as_slice(), "Not scanned yet.")}
                    </div>
                </div>
                <div>
                    <div id="by-replies">
                        <h3>"By replies"</h3>
                        {list(&view.by_replies, "This takes a finished test, here and in another specimen.")}
                    </div>
                    <div id="cousins">
                        <h3>"Cousins: specimens that share a neuron"</h3>
                        {cousins}
                    </div>
                </div>
            </div>
        </section>
    }
}

/// Specimens with their first quirks, and with their similarities if they have any.
/// `none` stands in for an empty list.
fn relatives(shown: Shown, found: Vec<(&Entry, Option<f32>)>, none: &'static str) -> AnyView {
    if found.is_empty() {
        return view! { <p class="muted">{none}</p> }.into_any();
    }
    let row = |(entry, similarity): (&Entry, Option<f32>)| {
        view! {
            <tr>
                <td>{name(shown, entry)}" "{status(entry.status)}</td>
                <td>{similarity.map(|own| format!("{own:.2}").replace('-', "−"))}</td>
                <td class="wide">{quirks(&entry.boosted[..4])}</td>
            </tr>
        }
    };
    view! {
        <table class="list relatives">
            <tbody>{found.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}
