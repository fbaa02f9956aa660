//! Does a group just see digits? The same passages run with and without verse numbers, and nothing
//! else differs. An expert that seemed to know scripture, and knew only its numbers, shows here.

use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use super::scan::Scan;
use super::versions::{PAIR, Version};
use anyhow::Result;
use routescope_shared::report::{Finding, Plot, PlotRow, Unit};
use routescope_shared::text::TokenClass;
use routescope_shared::verdict::{Direction, Scale};

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (group, threshold) = (bench.experiment.group_name(), bench.ratio_threshold(Direction::Either));
    draft.question = format!("Does {group} fire differently on the same passage with verse numbers?");
    let sample = Sample::within(bench, "all passages", bench.changed(PAIR));
    let on = |classes: &[TokenClass]| PAIR.map(|version| bench.class_tallies(version, classes));
    let (all, digits, words) =
        (on(&TokenClass::ALL), on(&[TokenClass::Digit]), bench.matching_word_tallies(PAIR));

    let (measure, mut ratios) = ("Firing rate, with ÷ without numbers", Vec::new());
    for (name, statement, [with, without]) in [
        ("All tokens", format!("verse numbers change the rate of {group} over a passage"), &all),
        (
            "Matching words",
            format!("verse numbers change the rate of {group} on the words around them"),
            &words,
        ),
    ] {
        let ratio = sample.change([with, without], Scale::Ratio);
        draft.conclude(
            Finding::new(name, statement, measure, Unit::Ratio, ratio, threshold),
            sample.obstacle(with),
        );
        ratios.push(PlotRow::new(name, [ratio]));
    }
    let caption = "Paired by passage, with 95% intervals. A change over all tokens and none on the words \
        means that the group fires on the digits themselves.";
    draft.plot(
        "effects",
        "What the numbers change",
        caption,
        Plot::forest("Tokens", measure, Unit::Ratio, ratios).shading(threshold),
    );

    let mut rates = Vec::new();
    for (name, tallies) in [("All tokens", &all), ("Matching words", &words), ("Digits", &digits)] {
        rates.push(PlotRow::new(name, tallies.iter().map(|own| sample.rate(0, own))));
        for (version, own) in PAIR.iter().zip(tallies) {
            draft.count(&sample, &format!("{name}, {}", version.name()), own);
        }
    }
    let plot = Plot::forest("Tokens", "Firing rate", Unit::Rate, rates).of_series(&PAIR.map(Version::name));
    draft.plot("rates", "Where the group fires", "Dates and amounts stay in both versions.", plot);

    let pairs = Sample::paired(bench, PAIR.map(|version| version.name().into()), bench.changed(PAIR));
    let firings = |item: usize, side: usize| bench.version(PAIR[side])[item].firings(&TokenClass::ALL);
    let scan = Scan::new(bench, &pairs, bench.rate_threshold(Direction::Either), firings)?;
    let caption = "Over all tokens. A comparison of texts with unequal digits would find these experts, \
        whatever else it was about.";
    draft.plot_scan("experts", "The experts that numbers move most", caption, &scan);
    draft.balance_versions(&sample, &PAIR);
    Ok(())
}
