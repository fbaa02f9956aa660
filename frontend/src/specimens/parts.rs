//! Small pieces that several of the catalog's pages show.

use super::Shown;
use leptos::prelude::*;
use routescope_shared::format::{signed, significant};
use routescope_shared::specimens::{Entry, Measures, Status};
use routescope_shared::text::visible;

pub const MEASURES: [&str; 4] = ["KL", "Agreement", "ΔNLL", "Entropy"];

/// A token with its line breaks as signs. A leading space is left to the tooltip.
pub fn legible(token: &str) -> String {
    let shown = if token.trim_matches(' ').is_empty() { token } else { token.trim_prefix(' ') };
    if token.is_empty() { "∅".into() } else { visible(shown) }
}

pub fn quirks(tokens: &[(String, f32)]) -> impl IntoView + use<> {
    let chip = |(token, change): &(String, f32)| {
        view! {
            <bdi class="quirk" title=format!("{token:?}: {} nats", signed((*change).into(), 3))>
                {legible(token)}
            </bdi>
        }
    };
    view! { <span class="quirks">{tokens.iter().map(chip).collect_view()}</span> }
}

pub fn status(status: Status) -> impl IntoView {
    let (class, sign) = match status {
        Status::Control => ("badge", "~"),
        Status::OutsideBand => ("badge", "○"),
        Status::Waiting(_) => ("badge hue-1", "◔"),
        Status::Stopped(_) => ("badge hue-0", "◑"),
        Status::Complete => ("badge hue-2", "●"),
    };
    view! {
        <span class=class title=status.label()>
            <i aria-hidden="true">{sign}</i>
            <span>{status.label()}</span>
        </span>
    }
}

pub fn name(shown: Shown, entry: &Entry) -> impl IntoView + use<> {
    view! {
        <a class="specimen-link" href=shown.page_of(entry.specimen)>
            {entry.specimen.to_string()}
        </a>
    }
}

pub fn measure_cells(Measures { kl, agreement, delta_nll, entropy }: Measures) -> impl IntoView {
    let texts = [
        significant(kl.into(), 3),
        format!("{agreement:.2}"),
        significant(delta_nll.into(), 3),
        format!("{entropy:.2}"),
    ];
    texts.map(|text| view! { <td class="measure">{text}</td> })
}
