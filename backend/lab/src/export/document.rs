//! Reports and claims as HTML pages that need no script, no server and no other file.

use maud::{DOCTYPE, Html, html};
use routescope_shared::claim::ClaimView;
use routescope_shared::figure::{Colour, Palette};
use routescope_shared::report::{Body, DEMONSTRATION, Plot, ReportView, Section};
use routescope_shared::table::Table;

const THEME: &str = include_str!("../../../../static/theme.css");
const STYLE: &str = include_str!("document.css");
/// In pixels.
const FIGURE_WIDTH: f64 = 720.0;

/// In the light theme.
pub fn svg(plot: &Plot) -> String {
    let palette = Palette::new(|name| {
        let (_, rest) =
            THEME.split_once(&format!("--{name}: light-dark(#")).expect("the theme has every colour");
        let [_, red, green, blue] =
            u32::from_str_radix(&rest[..6], 16).expect("its colours are hex").to_be_bytes();
        Colour([red, green, blue])
    });
    plot.draw(FIGURE_WIDTH, &palette).svg(palette.surface)
}

pub fn report(view: &ReportView) -> String {
    let (summary, report) = (&view.summary, &view.report);
    let title = summary.experiment.kind.about().title;
    page(
        title,
        html! {
            p.muted {
                "Report " (summary.id) " · " (title) " · " (summary.experiment.subject())
                " · " (summary.model) " · " (summary.date)
            }
            h1 { (report.question) }
            @for caution in view.cautions() { p.caution { (caution) } }
            @for finding in &report.findings {
                h2 { (finding.name) ": " (finding.verdict.label()) }
                p { i { "Hypothesis: " (finding.statement) } " " (finding.explanation()) }
            }
            @for note in &report.notes { p.muted { (note) } }
            @for own in &report.sections { (section(own)) }
            h2 { "Manifest" }
            p { "With the same model and corpus, " code { "routescope report rerun \
                manifest.json" } " repeats this run." }
            pre { (serde_json::to_string_pretty(&report.manifest).expect("a manifest has text keys")) }
        },
    )
}

pub fn claim(ClaimView { id, claim, evidence }: &ClaimView) -> String {
    let now = claim.now();
    page(
        "A claim for review",
        html! {
            p.muted { "Claim " (id) ", version " (now.version) " · by " (claim.author) " · " (now.state.label()) }
            h1 { (now.statement) }
            @if evidence.iter().any(|report| report.is_demonstration) { p.caution { (DEMONSTRATION) } }
            h2 { "Evidence" }
            p { "Each report's folder also has its numbers as CSV and Parquet, and a manifest that reruns it." }
            @for report in evidence {
                p {
                    a href=(format!("report-{}/report.html", report.id)) {
                        "Report " (report.id) ": " (report.experiment.kind.about().title)
                    }
                    ", " (report.experiment.subject())
                }
                ul { @for (name, verdict) in &report.verdicts { li { (name) ": " (verdict.label()) } } }
            }
            h2 { "How to answer" }
            p { "Does the evidence carry the claim as it is worded? Please send the author these lines, filled in." }
            pre { "Claim: " (id) "\nVersion: " (now.version) "\nReviewer:\nDate:\nAnswer (accept, or ask \
                for changes):\nNotes:" }
            h2 { "History" }
            ul { @for event in &claim.history {
                li { (event.date) ", version " (event.version) ": " (event.what) ". " (event.notes) }
            } }
        },
    )
}

fn section(Section { title, caption, body, .. }: &Section) -> Html {
    html! {
        h2 { (title) }
        @match body {
            Body::Plot(plot) => (Html::from_already_escaped(svg(plot))),
            Body::Table(own) => (table(own)),
            Body::Contexts(groups) => @for group in groups {
                h3 { (group.heading) " " span.muted { (group.remark) } }
                ul { @for context in &group.contexts { li {
                    @for (index, (text, _)) in context.pieces.iter().enumerate() {
                        @let text = text.replace('\n', "↵");
                        @if index == context.focus { mark { (text) } } @else { (text) }
                    }
                } } }
            },
        }
        p.caption { (caption) }
    }
}

fn table(table: &Table) -> Html {
    html! { div.scrolls { table {
        tr { @for (column, name) in table.columns.iter().enumerate() {
            th.text[table.is_text(column)] { (name) }
        } }
        @for row in &table.rows {
            tr { @for (column, cell) in row.iter().enumerate() { td.text[table.is_text(column)] { (cell) } } }
        }
    } } }
}

fn page(title: &str, body: Html) -> String {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (Html::from_already_escaped_const(THEME)) (Html::from_already_escaped_const(STYLE)) }
            }
            body { (body) }
        }
    }
    .into_string()
}
