//! What does a group follow? Its rate is measured under rewrites that each change one thing. That it
//! is selective, that it responds to layout and that it matters are three findings, since any one can
//! hold without the others.

use super::ablation;
use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use super::token_identity::{Words, predicted};
use super::versions::Version::{self, *};
use anyhow::Result;
use routescope_engine::{Model, Report};
use routescope_shared::format::percent;
use routescope_shared::report::{Finding, Plot, PlotRow, Unit};
use routescope_shared::verdict::{Direction, Scale};
use routescope_stats::Tally;

pub fn analyse(bench: &Bench, model: &Model, draft: &mut Draft, report: Report) -> Result<()> {
    let (group, sides) = (bench.experiment.group_name(), Sample::of_contrast(bench));
    draft.question = format!("What does {group} follow, and does it matter?");
    let (stored, threshold) = (bench.word_tallies(Stored), bench.ratio_threshold(Direction::Above));
    let (statement, measure) = (
        format!("the group {group} prefers {}", sides.names.join(" to ")),
        format!("Firing rate, {}", sides.names.join(" ÷ ")),
    );
    let selectivity = Finding::new(
        "Selectivity",
        statement,
        &measure,
        Unit::Ratio,
        sides.gap(&stored, Scale::Ratio),
        threshold,
    );
    draft.conclude(selectivity, sides.obstacle(&stored));

    compare_rewrites(bench, draft);

    let versions = Version::used_by(bench.experiment.kind);
    let (mut rates, mut ratios) = (Vec::new(), Vec::new());
    for &version in versions {
        let tallies = bench.word_tallies(version);
        rates.push(PlotRow::new(version.name(), [0, 1].map(|side| sides.rate(side, &tallies))));
        ratios.push(PlotRow {
            is_main: version == Stored,
            ..PlotRow::new(version.name(), [sides.gap(&tallies, Scale::Ratio)])
        });
        draft.count(&sides, &format!("Words, {}", version.name()), &tallies);
    }
    let caption = "Both sides get the same rewrite. One that removed what the group follows would bring the \
        ratio to 1.";
    draft.plot(
        "contrast",
        "The contrast that is left",
        caption,
        Plot::forest("Version", &measure, Unit::Ratio, ratios).shading(threshold),
    );
    let plot = Plot::forest("Version", "Firing rate", Unit::Rate, rates).of_series(&sides.names);
    draft.plot(
        "rates",
        "The rate in each version",
        "On word tokens, by the side that a passage came from.",
        plot,
    );
    explain_by_tokens(bench, draft, &sides, &stored);
    draft.plot_works(&sides, &stored, "The group's firing rate");

    ablation::conclude_only(bench, model, draft, report)?;
    draft.balance(&sides);
    draft.balance_versions(&sides, versions);
    Ok(())
}

/// Each rewrite against what it was made from, with a finding on layout.
fn compare_rewrites(bench: &Bench, draft: &mut Draft) {
    let group = bench.experiment.group_name();
    let (either, mut effects) = (bench.ratio_threshold(Direction::Either), Vec::new());
    for pair @ [version, base] in
        [[Prose, Verse], [Shuffled, Stored], [Unpunctuated, Stored], [Modernised, Stored]]
    {
        let sample = Sample::within(bench, "passages that change", bench.changed(pair));
        let [after, before] = match version {
            Prose | Unpunctuated => bench.matching_word_tallies(pair),
            _ => pair.map(|own| bench.word_tallies(own)),
        };
        let ratio = sample.change([&after, &before], Scale::Ratio);
        let name = if base == Verse { "as prose ÷ as verse" } else { version.name() };
        effects.push(PlotRow::new(&sample.with_works(name), [ratio]));
        if base == Verse {
            let statement = format!("laying the same words out anew changes the rate of {group}");
            let finding = Finding::new(
                "Sensitivity to layout",
                statement,
                "Firing rate, as prose ÷ as verse",
                Unit::Ratio,
                ratio,
                either,
            );
            draft.conclude(finding, sample.obstacle(&after));
        }
    }
    let caption = "Paired by passage, over the passages that a rewrite changes, with 95% intervals. Layout and \
                   punctuation are scored on matching words, and the others on all words.";
    let plot = Plot::forest("Rewrite", "Firing rate, after ÷ before", Unit::Ratio, effects).shading(either);
    draft.plot("rewrites", "What each rewrite does", caption, plot);
}

fn explain_by_tokens(bench: &Bench, draft: &mut Draft, sides: &Sample, observed_tallies: &[Tally]) {
    let words = |(item, side): (usize, usize)| {
        let own = &bench.plain()[item];
        let rates =
            own.words().map(|token| (own.tokens[token], own.hits(token) as f64 / own.fired.len() as f64));
        Words { work: bench.items()[item].work, side, rates: rates.collect() }
    };
    let mut by_tokens = vec![Tally::default(); bench.items().len()];
    for ((item, _), tally) in sides.kept().zip(predicted(&Vec::from_iter(sides.kept().map(words)))) {
        by_tokens[item] = tally;
    }
    let [whole, explained] =
        [observed_tallies, &by_tokens].map(|tallies| sides.gap(tallies, Scale::Difference));
    let rows = [
        PlotRow::main("the whole contrast", [whole]),
        PlotRow::new("from token identity", [explained]),
        PlotRow::new("from context", [sides.interaction([observed_tallies, &by_tokens], Scale::Difference)]),
    ];
    // A share of a contrast that may be nothing is not a number worth stating.
    let is_clear = whole.low.is_some_and(|low| low > 0.0) || whole.high.is_some_and(|high| high < 0.0);
    let share = explained
        .value
        .zip(whole.value)
        .filter(|_| is_clear)
        .map(|(part, whole)| percent(part / whole).replace('-', "−"));
    let share = share.map(|share| format!("Token identity alone explains {share} of the contrast."));
    let caption = format!(
        "{} Each token's rate is learnt from the other works, and a token that they lack explains nothing.",
        share.as_deref().unwrap_or("The contrast is too uncertain to give a share of it.")
    );
    let plot =
        Plot::forest("Part", &format!("Firing rate, {}", sides.names.join(" minus ")), Unit::Points, rows);
    draft.plot("token-identity", "Which tokens, or where they stand", &caption, plot);
    draft.findings[0].remarks.extend(share);
}
