//! Is it the layout or the label? Every passage is shown as prose, as verse and hard-wrapped, which
//! crosses layout, within passages, with a label between works. Only words that are the same tokens
//! in all three layouts are scored.

use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use super::versions::Version;
use anyhow::Result;
use routescope_shared::report::{Finding, Plot, PlotRow, Unit};
use routescope_shared::text::TokenClass;
use routescope_shared::verdict::{Direction, Scale};

const LAYOUTS: [Version; 3] = [Version::Prose, Version::Verse, Version::Wrapped];

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (group, threshold) = (bench.experiment.group_name(), bench.ratio_threshold(Direction::Either));
    let relaid: Vec<usize> = bench.changed([Version::Prose, Version::Verse]).collect();
    let mut sides = Sample::between(bench, bench.contrast(), |item| relaid.binary_search(&item).is_ok());
    if bench.contrast().key == "layout" {
        sides.names.iter_mut().for_each(|name| *name = format!("written as {name}"));
    }
    let (first, second) = (&sides.names[0], &sides.names[1]);
    draft.question =
        format!("Does {group} follow the layout that it is shown, or whether text is {first} or {second}?");
    draft.note_count(
        bench.items().len() - relaid.len(),
        "passage",
        "Left out, for being the same as verse and as prose",
    );
    let tallies = bench.matching_word_tallies(LAYOUTS);
    let [prose, verse, wrapped] = tallies.each_ref().map(Vec::as_slice);

    // Pairing alone carries the effect of layout, so it stands even where the label's sides do not.
    let everything = Sample::within(bench, "all passages", relaid.iter().copied());
    let paired = if sides.obstacle(prose).is_none() { &sides } else { &everything };
    let layout = paired.change([prose, verse], Scale::Ratio);
    let label =
        sides.estimate(&[(0.5, 0, prose), (0.5, 0, verse), (-0.5, 1, prose), (-0.5, 1, verse)], Scale::Ratio);
    let interaction = sides.interaction([prose, verse], Scale::Ratio);
    let versus = format!("{first} ÷ {second}");
    for (name, statement, measure, estimate, sample) in [
        (
            "Layout",
            format!("laying the same words out anew changes the rate of {group}"),
            "Firing rate, as prose ÷ as verse",
            layout,
            paired,
        ),
        (
            &format!("The label {}", bench.contrast().key),
            format!("at the same layout, {group} tells {first} from {second}"),
            &format!("Firing rate, {versus}"),
            label,
            &sides,
        ),
        (
            "Interaction",
            format!("layout matters more for {first} than for {second}, or less"),
            &format!("The effect of layout, {versus}"),
            interaction,
            &sides,
        ),
    ] {
        draft.conclude(
            Finding::new(name, statement, measure, Unit::Ratio, estimate, threshold),
            sample.obstacle(prose),
        );
    }

    let rows = [
        PlotRow::main("as prose ÷ as verse", [layout]),
        PlotRow::main(&versus, [label]),
        PlotRow::main("interaction", [interaction]),
        PlotRow::new("as prose ÷ hard-wrapped", [paired.change([prose, wrapped], Scale::Ratio)]),
        PlotRow::new("hard-wrapped ÷ as verse", [paired.change([wrapped, verse], Scale::Ratio)]),
    ];
    let caption = "On matching words, with 95% intervals. Hard-wrapped prose has line breaks that mean \
        nothing, so it parts the breaks themselves from lines of verse.";
    let plot = Plot::forest("Effect", "Ratio of firing rates", Unit::Ratio, rows).shading(threshold);
    draft.plot("effects", "Main effects and interaction", caption, plot);

    let newlines = LAYOUTS.map(|layout| bench.class_tallies(layout, &[TokenClass::Newline]));
    for (name, title, caption, tokens, tallies) in [
        (
            "cells",
            "Each cell",
            "On matching words, with 95% intervals over works.",
            "Matching words",
            &tallies,
        ),
        (
            "newlines",
            "Newline tokens, apart",
            "None of these tokens is in the effects.",
            "Newlines",
            &newlines,
        ),
    ] {
        let rows = LAYOUTS
            .iter()
            .zip(tallies)
            .map(|(layout, own)| PlotRow::new(layout.name(), [0, 1].map(|side| sides.rate(side, own))));
        draft.plot(
            name,
            title,
            caption,
            Plot::forest("Layout", "Firing rate", Unit::Rate, rows).of_series(&sides.names),
        );
        for (layout, own) in LAYOUTS.iter().zip(tallies) {
            draft.count(&sides, &format!("{tokens}, {}", layout.name()), own);
        }
    }
    draft.balance(&sides);
    draft.balance_versions(paired, &LAYOUTS);
    Ok(())
}
