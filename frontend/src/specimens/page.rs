//! One specimen's page.

use super::method::{FORMULA, TIERS, definitions};
use super::neighbours::neighbours;
use super::parts::{MEASURES, measure_cells, name, quirks, status};
use super::replies::{answers, reply};
use super::{Shown, response};
use crate::api::{Remote, remote, when_ready};
use crate::expert::contexts;
use crate::jobs::{Awaited, unfinished};
use crate::lab::Lab;
use crate::ui::{Notice, failure_notice};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::format::sentence;
use routescope_shared::job::{JobState, Task};
use routescope_shared::profile::Context;
use routescope_shared::specimens::{Entry, NeuronContexts, Specimen, SpecimenView, Status, Work};

pub fn page(shown: Shown, name: &str) -> AnyView {
    let specimen = match name.parse::<Specimen>() {
        Ok(specimen) => specimen,
        Err(error) => return failure_notice("This is no specimen", sentence(&error.to_string())),
    };
    let view =
        remote::<Option<SpecimenView>>(move || Some(format!("catalogs/{}/specimens/{specimen}", shown.id)));
    examine_once(shown.task(Work::Examine(specimen)), view);
    let content = move |view: std::sync::Arc<Option<SpecimenView>>| match &*view {
        Some(view) => document(shown, view).into_any(),
        None => view! {
            <Notice title=format!("{specimen} has not been scanned")>
                <Awaited task=shown.task(Work::Examine(specimen)) action="Scan it" />
            </Notice>
        }
        .into_any(),
    };
    when_ready(view, content).into_any()
}

/// The first view of a specimen that the catalog has is what examines it.
fn examine_once(examine: Task, view: ReadSignal<Remote<Option<SpecimenView>>>) {
    let (lab, is_embedded) = (Lab::get(), Url::get().is_embedded());
    let is_lacking = Memo::new(move |_| match view.read().ready().as_deref() {
        Some(Some(view)) => view.identity.is_none() || view.responses.is_empty() || view.contexts.is_none(),
        _ => false,
    });
    let mut has_asked = false;
    Effect::new(move || {
        let has_job =
            lab.jobs.read_untracked().iter().any(|job| job.task == examine && job.state != JobState::Done);
        if is_lacking.get() && !has_asked && !has_job && !lab.is_viewer.get_untracked() && !is_embedded {
            has_asked = true;
            lab.send(Action::Start(examine.clone()));
        }
    });
}

fn document(shown: Shown, view: &SpecimenView) -> impl IntoView + use<> {
    let (lab, entry, specimen) = (Lab::get(), &view.entry, view.entry.specimen);
    let is_own = move |task: &Task| {
        [Work::Examine(specimen), Work::Pick(vec![specimen])]
            .iter()
            .any(|work| *task == shown.task(work.clone()))
    };
    let pick = move |_| lab.send(Action::Start(shown.task(Work::Pick(vec![specimen]))));
    let identity = match &view.identity {
        Some(own) => view! {
            <blockquote>{reply(&own.steered)}</blockquote>
            <p class="caption">
                {format!("Asked “{}” Unsteered, it says: ", own.prompt.text)}{reply(&own.control)}
            </p>
        }
        .into_any(),
        None => view! { <p class="muted">"It has not been asked yet."</p> }.into_any(),
    };
    view! {
        <article class="stack" id="specimen">
            <div class="columns">
                <header class="card lead" id="quirks">
                    <p class="muted">{specimen.description()}</p>
                    <h1>{specimen.to_string()}</h1>
                    <h2 class="caption">"Word quirks"</h2>
                    <div class="large">{quirks(&entry.boosted)}</div>
                    <p id="status">
                        {status(entry.status)}" "<span class="muted">{view.reason.clone()}</span>
                    </p>
                    <div data-edits class="toolbar">
                        <button
                            class="primary"
                            hidden=matches!(entry.status, Status::Complete | Status::Control)
                            on:click=pick
                        >
                            "Pick for the full test"
                        </button>
                        <a
                            class="button"
                            hidden=specimen.is_control()
                            href=shown.address(&[("view", "playground"), ("specimen", &specimen.to_string())])
                        >
                            "Open in the playground"
                        </a>
                    </div>
                </header>
                <section class="card stack" id="identity">
                    <h2>"Identity, in its own words"</h2>
                    {identity}
                    <div>{unfinished(is_own)}</div>
                </section>
            </div>
            {answers(&view.answers)}
            {neighbours(shown, view)}
            <div class="columns">
                {(!view.responses.is_empty()).then(|| response::chart(specimen, view.responses.clone()))}
                {view.contexts.as_ref().filter(|own| !own.is_empty()).map(|own| own_firings(own))}
            </div>
            {measurements(shown, view)}
        </article>
    }
}

fn own_firings(neurons: &[NeuronContexts]) -> impl IntoView + use<> {
    let neuron = |(name, ends): &NeuronContexts| {
        let top = ends.iter().flatten().map(|own| own.strength.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let end = |(found, title): (&Vec<Context>, &str)| {
            view! {
                <h3>{format!("{name} at its {title}")}</h3>
                {contexts(found, None, Some(top))}
                {found.is_empty().then(|| view! { <p class="muted">"Nowhere in the lab's passages."</p> })}
            }
        };
        ends.iter().zip(["highest", "lowest"]).map(end).collect_view()
    };
    view! {
        <section class="card" id="contexts">
            <h2>"Where it fires by itself"</h2>
            {neurons.iter().map(neuron).collect_view()}
            <p class="caption">
                "Unsteered activations, in a sample of the lab's passages, with one from each at most."
            </p>
        </section>
    }
}

fn measurements(shown: Shown, view: &SpecimenView) -> impl IntoView + use<> {
    let row = |(entry, remark): (&Entry, &'static str)| {
        view! {
            <tr>
                <td>{name(shown, entry)}<p class="caption">{remark}</p></td>
                {measure_cells(entry.measures)}
                <td class="wide lens-ends">
                    <p>
                        <i title="Most boosted">"↑"</i>
                        {quirks(&entry.boosted)}
                    </p>
                    <p>
                        <i title="Most suppressed">"↓"</i>
                        {quirks(&entry.suppressed)}
                    </p>
                </td>
            </tr>
        }
    };
    let rows = [(&view.entry, "")].into_iter().chain(view.shadow.iter().map(|own| (&own.0, "its shadow")));
    let catalog = shown.catalog.get();
    view! {
        <section class="card stack" id="measurements">
            <h2>"Quick scan"</h2>
            <div class="scrolls" tabindex="0" role="group" aria-label="Measurements">
                <table class="list">
                    <thead>
                        <tr>
                            <th>"Setting"</th>
                            {MEASURES.map(|own| view! { <th>{own}</th> })}
                            <th class="wide">"Steer lens"</th>
                        </tr>
                    </thead>
                    <tbody>{rows.map(row).collect_view()}</tbody>
                </table>
            </div>
            {definitions(&[("Tiers", TIERS), ("Steering", FORMULA)])}
            <p class="caption">
                {format!(
                    "Each is a mean over the positions of the same unsteered reference text, on {}; no \
                     steered reply is generated for it. ",
                    catalog.model.name,
                )} <a href=shown.address(&[("view", "method")])>"Method"</a>
            </p>
        </section>
    }
}
