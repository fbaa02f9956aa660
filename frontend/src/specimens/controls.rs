//! The dialogs that scan more, run a round of tests, and change the catalog's settings.

use super::Shown;
use crate::ui::files::{FileButton, read_single};
use crate::ui::{Dialog, Submission, TextField, Toggle};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::Action;
use routescope_shared::format::{counted, sentence};
use routescope_shared::import::Document;
use routescope_shared::specimens::{Band, Settings, Specimen, Sweep, Work};
use std::str::FromStr;

pub fn controls(shown: Shown) -> impl IntoView {
    let lab = crate::lab::Lab::get();
    let [is_scanning, is_testing, is_setting] = [(); 3].map(|()| RwSignal::new(false));
    view! {
        <div data-edits class="toolbar">
            <button class="primary" on:click=move |_| is_scanning.set(true)>
                "Scan more…"
            </button>
            <button on:click=move |_| is_testing.set(true)>"Run tests…"</button>
            <span class="end" title="Whether it goes out with the lab's site, with its prompts and reference text">
                <Toggle label="Public" on=shown.is_public on_change=move |on| lab.send(Action::MarkCatalog(shown.id, on)) />
            </span>
            <button class="quiet" on:click=move |_| is_setting.set(true)>
                "Settings…"
            </button>
        </div>
        <Dialog title="Scan more specimens" open=is_scanning>
            {scan_form(shown, is_scanning)}
        </Dialog>
        <Dialog title="Run a round of tests" open=is_testing>
            {test_form(shown, is_testing)}
        </Dialog>
        <Dialog title="The catalog's settings" open=is_setting>
            {settings_form(shown, is_setting)}
        </Dialog>
    }
}

fn number<T: FromStr>(text: RwSignal<String>, what: &str) -> Result<T, String> {
    text.get().trim().parse().map_err(|_| format!("{what} cannot be {:?}", text.get()))
}

fn form(
    open: RwSignal<bool>,
    label: &'static str,
    action: impl Fn() -> Result<Action, String> + 'static,
    fields: AnyView,
) -> impl IntoView {
    let submission = Submission::new();
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        submission.send(action().map_err(|reason| sentence(&reason)), move |_| _ = open.try_set(false));
    };
    view! {
        <form class="short-fields" on:submit=submit>
            {fields}
            {submission.footer(label)}
        </form>
    }
}

fn scan_form(shown: Shown, open: RwSignal<bool>) -> impl IntoView {
    let catalog = shown.catalog.get_untracked();
    let suggested = (shown.funnel.read_untracked().scanned + 1000) / 500 * 500;
    let [sample, layers, dose, named] =
        [suggested.to_string(), String::new(), catalog.settings.dose.to_string(), String::new()]
            .map(RwSignal::new);
    let action = move || {
        let specimens = named
            .get()
            .replace(", ", ",")
            .split_whitespace()
            .map(Specimen::from_str)
            .collect::<Result<Vec<_>, _>>();
        let work = match specimens.map_err(|error| error.to_string())? {
            specimens if !specimens.is_empty() => Work::Scan(specimens),
            _ => Work::Sweep(Sweep {
                layers: Sweep::read_layers(&layers.get())?,
                sample: (!sample.get().trim().is_empty())
                    .then(|| number(sample, "the sample"))
                    .transpose()?,
                dose: Some(number(dose, "the dose")?),
                seed: 0,
            }),
        };
        Ok(Action::Start(shown.task(work)))
    };
    let everything = counted(2 * (catalog.model.neurons * catalog.model.geometry.layers) as u64, "specimen");
    let fields = view! {
        <p class="muted">
            {format!(
                "Both signs of every neuron make {everything}. What is stored is skipped, and a scan can be \
                 stopped and resumed.",
            )}
        </p>
        <TextField label="Sample" name="sample" text=sample hint="Empty is all" />
        <TextField label="Layers" name="layers" text=layers hint="All, or such as 3, 10-12" />
        <TextField label="Dose" name="dose" text=dose />
        <TextField label="Or just these" name="named" text=named hint="L3N654+1 L9N2-0.5" />
    };
    form(open, "Scan", action, fields.into_any())
}

fn test_form(shown: Shown, open: RwSignal<bool>) -> impl IntoView {
    let most = RwSignal::new("10".to_string());
    let fields = view! {
        <p class="muted">
            "Those with the best replies, or the most distinctive quirks, go first, and only missing \
             replies are generated. The short test takes four times as many as each later one."
        </p>
        <TextField label="At most" name="most" text=most />
    };
    form(
        open,
        "Run",
        move || Ok(Action::Start(shown.task(Work::Test(number(most, "that number")?)))),
        fields.into_any(),
    )
}

fn settings_form(shown: Shown, open: RwSignal<bool>) -> impl IntoView {
    let Settings { dose, band: Band { kl, agreement }, reply_tokens, prompts } =
        shown.catalog.read_untracked().settings.clone();
    let numbers = [dose, kl[0], kl[1], agreement[0], agreement[1], reply_tokens as f32];
    let [dose, kl_low, kl_high, agreement_low, agreement_high, tokens] =
        numbers.map(|own| RwSignal::new(own.to_string()));
    let (suite, present) =
        (RwSignal::new(None::<Result<Document, String>>), counted(prompts.len() as u64, "prompt"));
    let choose = move |files: Vec<web_sys::File>| {
        spawn_local(async move { _ = suite.try_set(read_single(&files).await) });
    };
    let action = move || {
        let range = |low, high, what| Ok::<_, String>([number(low, what)?, number(high, what)?]);
        let band = Band {
            kl: range(kl_low, kl_high, "the band's KL")?,
            agreement: range(agreement_low, agreement_high, "the band's agreement")?,
        };
        let settings = Settings {
            dose: number(dose, "the dose")?,
            band,
            reply_tokens: number(tokens, "a reply's length")?,
            prompts: prompts.clone(),
        };
        Ok(Action::Configure(shown.id, settings, suite.get().transpose()?))
    };
    let fields = view! {
        <p class="muted">"Statuses follow from these at once. Nothing that was measured is lost."</p>
        <TextField label="Dose of a scan" name="dose" text=dose />
        <div class="toolbar">
            <TextField label="Band: KL" name="kl-low" text=kl_low />
            <TextField label="to" name="kl-high" text=kl_high />
        </div>
        <div class="toolbar">
            <TextField label="Band: agreement" name="agreement-low" text=agreement_low />
            <TextField label="to" name="agreement-high" text=agreement_high />
        </div>
        <TextField label="Tokens a reply" name="tokens" text=tokens />
        <div class="toolbar">
            <FileButton label="Replace the prompts…" on_files=choose />
            <span class="muted">
                {move || {
                    suite
                        .get()
                        .map_or(present.clone(), |own| own.map_or_else(|reason| reason, |own| own.name))
                }}
            </span>
        </div>
        <p class="caption">
            "CSV or JSON Lines with prompt and category, or plain text with a prompt a line."
        </p>
    };
    form(open, "Save", action, fields.into_any())
}
