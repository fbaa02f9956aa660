//! Specimens as the terminal shows them.

use routescope_shared::format::{counted, grouped};
use routescope_shared::specimens::{CatalogView, Entry, Funnel, Measures, Row, SpecimenView, Tier};
use serde_json::{Value, json};

pub fn row(Row { measures: Measures { kl, agreement, delta_nll, entropy }, lens, .. }: &Row) -> Value {
    let [boosted, suppressed] = lens.map(|end| end.map(|(id, _)| id));
    json!({
        "kl": kl,
        "agreement": agreement,
        "delta_nll": delta_nll,
        "entropy": entropy,
        "lens": boosted,
        "suppressed": suppressed,
    })
}

pub fn listing(total: u64, entries: &[&Entry]) -> String {
    let head = format!(
        "{:18}{:>7}{:>7}{:>7}{:>8}  {:28}Word quirks",
        "Specimen", "KL", "Agree", "ΔNLL", "Entropy", "Status"
    );
    let line = |entry: &&Entry| {
        let (Measures { kl, agreement, delta_nll, entropy }, name) =
            (entry.measures, entry.specimen.to_string());
        format!(
            "{name:18}{kl:7.3}{agreement:7.2}{delta_nll:7.3}{entropy:8.2}  {:28}{}",
            entry.status.label(),
            quirks(&entry.boosted[..4])
        )
    };
    let rest = (total > entries.len() as u64)
        .then(|| format!("{} of {}.", entries.len(), counted(total, "specimen")));
    Vec::from_iter([head].into_iter().chain(entries.iter().map(line)).chain(rest)).join("\n")
}

pub fn funnel(funnel: &Funnel) -> String {
    let tiers = Tier::ALL.map(|tier| {
        format!(
            "{}: {} ({} waiting)",
            tier.name(),
            funnel.tested[tier as usize],
            funnel.waiting[tier as usize]
        )
    });
    format!(
        "Scanned: {}; in the band: {}; {}.",
        grouped(funnel.scanned),
        grouped(funnel.in_band),
        tiers.join("; ")
    )
}

pub fn catalog(CatalogView { catalog, funnel: counts, is_public }: &CatalogView, names: &[String]) -> String {
    let settings = &catalog.settings;
    format!(
        "{}, of {} in {} precision{}\nDose {}; band {}; {} of up to {} tokens\n{}\nThe lab's catalogs: {}",
        catalog.name,
        catalog.model.name,
        catalog.manifest.precision,
        if *is_public { "" } else { ", for the lab only" },
        settings.dose,
        settings.band,
        counted(settings.prompts.len() as u64, "prompt"),
        settings.reply_tokens,
        funnel(counts),
        names.join(", "),
    )
}

pub fn page(view: &SpecimenView) -> String {
    let entry = &view.entry;
    let mut lines = vec![
        format!("{} ({})", entry.specimen, entry.specimen.description()),
        format!("Word quirks: {}\nSuppressed: {}", quirks(&entry.boosted), quirks(&entry.suppressed)),
        format!("{}. {}", entry.status.label(), view.reason),
    ];
    lines.extend(view.identity.iter().map(|own| format!("Identity: {:?}", own.steered.text)));
    for (title, found) in [
        ("Nearest by word quirks", &view.by_quirks[..]),
        ("Nearest by replies", &view.by_replies),
        ("Shadow", view.shadow.as_slice()),
    ] {
        let line = |(own, similarity): &(Entry, f32)| {
            format!("\n  {:18}{similarity:6.2}  {}", own.specimen.to_string(), quirks(&own.boosted[..4]))
        };
        lines.extend(
            (!found.is_empty()).then(|| format!("{title}:{}", found.iter().map(line).collect::<String>())),
        );
    }
    lines.join("\n")
}

/// Quoted, so that no token can act on the terminal.
fn quirks(tokens: &[(String, f32)]) -> String {
    Vec::from_iter(tokens.iter().map(|(text, _)| format!("{text:?}"))).join(" ")
}
