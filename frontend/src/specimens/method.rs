//! How this catalog was made, with its own figures.

use super::Shown;
use crate::jobs::unfinished;
use crate::lab::Lab;
use crate::ui::glossary;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::format::{counted, percent, significant};
use routescope_shared::specimens::profile::{COMMON_DIRECTIONS, DIMENSIONS};
use routescope_shared::specimens::trial::{MOST_LOSS, MOST_OVERLAP, MOST_REPETITION, RUN_TOKENS};
use routescope_shared::specimens::{Catalog, Prompt, ReferenceAnswer, Rung, Tier, Work};

pub const FORMULA: &str = "At every position, the neuron's input to the down projection gets dose × the \
    layer's median residual norm ÷ the norm of the neuron's column. A dose of 1 thus moves the layer's \
    output by its usual length. It is a size, and no percentage or probability. The weights never change.";
pub const TIERS: &str = "The quick scan measures predictions on fixed text. The short, longer and full \
    tests generate replies to more and more of the prompt suite. A pass admits a specimen to the next, a \
    hand pick goes straight to the full test, and only missing replies are generated.";
const DEFINITIONS: [(&str, &str); 5] = [
    (
        "KL",
        "KL(unsteered ‖ steered), in nats: how far steering moves the next-token distribution (Kullback and \
         Leibler, 1951). It is 0 unsteered.",
    ),
    ("Agreement", "The share of positions at which the likeliest token stays the same."),
    (
        "ΔNLL",
        "The steered loss on the reference's own tokens minus the unsteered, in nats. Above 0, that text \
         has become less likely.",
    ),
    ("Entropy", "Of the steered prediction, in nats: how spread out it is."),
    (
        "Steer lens",
        "The tokens whose log-probability rises and falls most on average. The risers are the word quirks. \
         They are leads, and in a rare specimen even the top gain is negative.",
    ),
];

pub fn page(shown: Shown) -> impl IntoView {
    let lab = Lab::get();
    let check = move || {
        shown
            .catalog
            .read()
            .check
            .as_ref()
            .map_or("It has not been measured on this catalog yet.".into(), ToString::to_string)
    };
    view! {
        <article class="document stack method">
            <header class="lead">
                <h1>"Method"</h1>
                <p class="muted">{move || provenance(&shown.catalog.read())}</p>
            </header>
            {move || steering(&shown.catalog.read())}
            {move || quick_scan(&shown.catalog.read())}
            {move || tiers(&shown.catalog.read())}
            <section class="card stack" id="profiles">
                <h2>"The profile recipe"</h2>
                <p>
                    "A steer lens is the output head applied to one vector: the specimen's mean shift of \
                     the final state. Much of that is damage which any push does, and by which all \
                     specimens look alike. A word-quirk profile is built from it in three steps."
                </p>
                <ol>
                    <li>
                        {format!(
                            "Take out up to {COMMON_DIRECTIONS} principal directions of the shifts in the \
                             sample that chose the dose.",
                        )}
                    </li>
                    <li>"Even out the channels of what is left, by their spread in that sample."</li>
                    <li>
                        {format!(
                            "Fold them, with fixed random signs, into {DIMENSIONS} bytes. Similarity is the \
                             cosine, and every specimen is compared.",
                        )}
                    </li>
                </ol>
                <p>
                    "A reply profile has the words that a specimen uses and the control does not, each \
                     weighted by the number of replies that have it and by its rarity among specimens. \
                     Their cosine is never negative."
                </p>
                <h3>"Does a specimen at a nearby dose find itself?"</h3>
                <p id="check">{check}</p>
                <div>
                    <button data-edits on:click=move |_| {
                        lab.send(Action::Start(shown.task(Work::Check)))
                    }>"Measure it"</button>
                    {unfinished(move |task| *task == shown.task(Work::Check))}
                </div>
            </section>
        </article>
    }
}

fn provenance(Catalog { model, manifest, other_devices, .. }: &Catalog) -> String {
    let devices =
        Vec::from_iter([&manifest.device].into_iter().chain(other_devices).map(String::as_str)).join(" and ");
    format!("{} at {}, in {} precision on {devices}.", model.name, model.revision, manifest.precision)
}

fn steering(catalog: &Catalog) -> impl IntoView + use<> {
    let rung = |rung: &Rung| {
        let [low, median, high] = rung.kl_quartiles().map(|kl| significant(kl.into(), 2));
        let in_band = rung.measures.iter().filter(|own| catalog.settings.band.holds(own)).count();
        view! {
            <tr>
                <td>{rung.dose}</td>
                <td>{median}</td>
                <td>{format!("{low} to {high}")}</td>
                <td>{format!("{in_band} of {}", rung.measures.len())}</td>
            </tr>
        }
    };
    view! {
        <section class="card stack">
            <h2>"Steering"</h2>
            <p>
                "A specimen is one MLP neuron or a pair, each with a signed dose: L3N654+1 pushes neuron \
                 654 of layer 3 up. The unsteered model is the control. "
                {FORMULA}" The median is over the reference text, without each first token."
            </p>
            <p>
                {format!(
                    "Scans now use a dose of {}. The first dose is where the median KL of this sample of \
                     neurons reaches 1:",
                    catalog.settings.dose,
                )}
            </p>
            <table class="list">
                <thead>
                    <tr>
                        <th>"Dose"</th>
                        <th>"Median KL"</th>
                        <th>"Middle half"</th>
                        <th>"In the band"</th>
                    </tr>
                </thead>
                <tbody>{catalog.ladder.iter().map(rung).collect_view()}</tbody>
            </table>
            <p>
                "Random directions, named like L3R0+1, are scanned at each layer and dose. They show what \
                 any push of that size does."
            </p>
        </section>
    }
}

fn quick_scan(catalog: &Catalog) -> impl IntoView + use<> {
    let answer = |ReferenceAnswer { prompt, text, .. }: &ReferenceAnswer| {
        view! {
            <div class="answer">
                <h3>{prompt.clone()}</h3>
                <p class="whole">
                    <bdi class="reply">{text.clone()}</bdi>
                </p>
            </div>
        }
    };
    let positions: usize = catalog.reference.iter().map(|own| own.tokens.len() - 1 - own.first_scored).sum();
    let kind = if catalog.reference[0].prompt.is_some() {
        "the model's own unsteered answers, through its chat template"
    } else {
        "plain passages"
    };
    view! {
        <section class="card stack">
            <h2>"The quick scan"</h2>
            <p>
                {format!("Each measure is a mean over {} of {kind}.", counted(positions as u64, "position"))}
            </p>
            {definitions(&[])}
            <details>
                <summary>"The reference text"</summary>
                {catalog.reference.iter().map(answer).collect_view()}
            </details>
        </section>
    }
}

fn tiers(Catalog { settings, .. }: &Catalog) -> impl IntoView + use<> {
    let [short, longer, full] = Tier::ALL.map(|tier| settings.prompts_of(tier).len());
    let prompt = |own: &Prompt| {
        view! { <li>{own.text.clone()}" "<span class="caption">{own.category.clone()}</span></li> }
    };
    let gates = vec![
        ("The band", format!("{}. A specimen inside it waits for the short test.", settings.band)),
        (
            "Coherent",
            format!(
                "A reply has words, repeats at most {} of its runs of {RUN_TOKENS} tokens, and costs the \
                 unsteered model at most {MOST_LOSS} nats a token.",
                percent(MOST_REPETITION.into()).replace(".0", "")
            ),
        ),
        (
            "Different",
            format!(
                "Of the words in it or in the control's reply, at most {} are in both.",
                percent(MOST_OVERLAP.into()).replace(".0", "")
            ),
        ),
        ("A pass", "Two thirds of a test's replies are coherent and different.".into()),
    ];
    view! {
        <section class="card stack">
            <h2>"Tiers and gates"</h2>
            <p>
                {TIERS}
                {format!(
                    " Here they have {short}, {longer} and {full} prompts. Replies are greedy, and have up \
                     to {} tokens.",
                    settings.reply_tokens,
                )}
            </p>
            {glossary(gates)}
            <details>
                <summary>"The prompt suite"</summary>
                <ol>{settings.prompts.iter().map(prompt).collect_view()}</ol>
            </details>
        </section>
    }
}

/// What each measure of the quick scan is, and then some `more` terms.
pub fn definitions(more: &[(&'static str, &str)]) -> impl IntoView + use<> {
    glossary(DEFINITIONS.iter().chain(more).map(|&(term, text)| (term, text.into())).collect())
}
