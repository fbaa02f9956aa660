//! Do digits distort the logit lens? Its results are split by digit density, and the same passages
//! run with and without verse numbers. The measure is the lens gap: the mean, over the layers before
//! the last, of the lens's loss beyond the model's own.

use super::bench::Bench;
use super::digit_pairs::PAIR;
use super::draft::Draft;
use super::factorial::changed;
use super::observed::Observed;
use super::sample::Sample;
use super::versions::{Version, matching_words};
use anyhow::Result;
use routescope_engine::{Model, Pause, Report};
use routescope_shared::format::counted;
use routescope_shared::job::Phase;
use routescope_shared::report::{Finding, Plot, PlotRow, Unit};
use routescope_shared::verdict::{Direction, Estimate, Scale};
use routescope_stats::Tally;

pub const SERIES: &str = "logit lens";
/// The token before it is predicted from the first, an attention sink.
const FIRST_SCORED: usize = 2;
/// Each with the highest share of digit tokens that it takes.
const BANDS: [(&str, f64); 3] = [("no digits", 0.0), ("up to 5%", 0.05), ("over 5%", 1.0)];

/// The lens's losses on some tokens, as `[layers, items]`.
struct Losses(Vec<Vec<Tally>>);

impl Losses {
    /// `tokens` are those that are predicted, for each item.
    fn read(bench: &Bench, version: Version, tokens: impl Fn(usize) -> Vec<usize>) -> Result<Self> {
        let mut layers = vec![vec![Tally::default(); bench.items().len()]; bench.geometry().layers];
        for (item, observed) in bench.version(version).iter().enumerate() {
            let tokens = tokens(item);
            for (tallies, losses) in layers.iter_mut().zip(bench.series(SERIES, observed)?) {
                tallies[item] =
                    tokens.iter().map(|token| Tally { total: losses[token - 1].into(), tokens: 1.0 }).sum();
            }
        }
        Ok(Self(layers))
    }

    fn gaps(&self) -> Vec<Tally> {
        let (last, early) = self.0.split_last().expect("a model has a layer");
        let gap = |(item, own): (usize, &Tally)| {
            let beyond: f64 = early.iter().map(|layer| layer[item].total - own.total).sum();
            Tally { total: beyond / early.len().max(1) as f64, ..*own }
        };
        last.iter().enumerate().map(gap).collect()
    }
}

pub fn analyse(bench: &Bench, model: &Model, draft: &mut Draft, report: Report) -> Result<()> {
    model.load(report)?;
    let passages: Vec<&Observed> = PAIR.iter().flat_map(|&version| bench.version(version)).collect();
    let compute = |wave: &[&Observed], _: &[usize], pause: Pause| {
        Ok(vec![model.lens_losses(&Vec::from_iter(wave.iter().map(|own| &own.tokens[..])), pause)?])
    };
    bench.fill(&[SERIES.into()], &passages, (Phase::Probing, model.wave_tokens()), &compute, report)?;
    let matching: Vec<_> = (0..bench.items().len())
        .map(|item| matching_words(PAIR.map(|own| &bench.version(own)[item])))
        .collect();
    let read = |side: usize, on_words: bool| {
        Losses::read(bench, PAIR[side], |item| match on_words {
            true => {
                let pairs =
                    matching[item][0].iter().zip(&matching[item][1]).map(|(&with, &without)| [with, without]);
                pairs
                    .filter(|pair| pair.iter().all(|&token| token >= FIRST_SCORED))
                    .map(|pair| pair[side])
                    .collect()
            }
            false => (FIRST_SCORED..bench.version(PAIR[side])[item].tokens.len()).collect(),
        })
    };
    let (all, words) = ([read(0, false)?, read(1, false)?], [read(0, true)?, read(1, true)?]);

    draft.question = "Do digits change what the logit lens shows?".into();
    draft.summed_loss = Some("Lens gap, nats");
    let (sample, threshold) = (
        Sample::within(bench, "all passages", changed(bench, PAIR)),
        bench.loss_threshold(Direction::Either),
    );
    let mut rows = Vec::new();
    let mut conclude = |draft: &mut Draft,
                        name: &str,
                        statement: String,
                        measure: &str,
                        estimate,
                        obstacle: Option<String>| {
        draft.conclude(Finding::new(name, statement, measure, Unit::Nats, estimate, threshold), obstacle);
        rows.push(PlotRow::new(name, [estimate]));
    };
    for (name, place, losses) in
        [("All tokens", "over a passage", &all), ("Matching words", "on the same words", &words)]
    {
        let [with, without] = losses.each_ref().map(Losses::gaps);
        let (statement, change) =
            (format!("digits move the lens {place}"), sample.change([&with, &without], Scale::Difference));
        conclude(
            draft,
            name,
            statement,
            "Lens gap, with minus without numbers",
            change,
            sample.obstacle(&with),
        );
        draft.count(&sample, &format!("{name}, with numbers"), &with);
        draft.count(&sample, &format!("{name}, without numbers"), &without);
    }
    let sides = bench.experiment.contrast.as_ref().map(|contrast| Sample::between(bench, contrast, |_| true));
    if let Some(sides) = &sides {
        let ([with, without], versus) = (words.each_ref().map(Losses::gaps), sides.names.join(" minus "));
        let statement = format!("digits change how the lens tells {}", sides.names.join(" from "));
        let (measure, change) = (
            format!("Change in the lens gap on words, {versus}"),
            sides.interaction([&with, &without], Scale::Difference),
        );
        conclude(draft, "The contrast", statement, &measure, change, sides.obstacle(&with));
        draft.balance(sides);
    }
    let caption =
        "The lens gap is the lens's loss beyond the model's own, averaged over the layers before the last.";
    draft.plot(
        "effects",
        "What verse numbers change",
        caption,
        Plot::forest("Measure", "Change in the lens gap", Unit::Nats, rows).shading(threshold),
    );

    let by_layer = |measure: &str, estimates: &dyn Fn(usize) -> Vec<Estimate>| {
        Plot::curves(
            "Layer",
            measure,
            Unit::Nats,
            (0..bench.geometry().layers).map(|layer| (layer as u16, estimates(layer))),
        )
    };
    let (names, bands): (Vec<String>, Vec<_>) =
        BANDS.iter().enumerate().filter_map(|(index, _)| band(bench, index)).unzip();
    let pooled = |layer: usize, versions: &[Vec<usize>; 2]| {
        let mut tallies = vec![Tally::default(); bench.items().len()];
        for (losses, items) in all.iter().zip(versions) {
            items.iter().for_each(|&item| tallies[item] = tallies[item] + losses.0[layer][item]);
        }
        tallies
    };
    let split = by_layer("Lens loss", &|layer| {
        bands.iter().map(|(sample, items)| sample.mean(0, &pooled(layer, items))).collect()
    });
    let caption = "Over all tokens of both versions, with 95% intervals. The bands hold different passages.";
    draft.plot("by-density", "The lens, split by digit density", caption, split.of_series(&names));
    let change = |losses: &[Losses; 2], layer: usize| {
        sample.change([&losses[0].0[layer], &losses[1].0[layer]], Scale::Difference)
    };
    let paired = by_layer("With minus without", &|layer| vec![change(&all, layer), change(&words, layer)]);
    let caption = "The lens's loss on the same passages, with 95% intervals.";
    draft.plot(
        "by-layer",
        "The change at each layer",
        caption,
        paired.of_series(&["all tokens", "matching words"]),
    );
    if let Some(sides) = &sides {
        let gaps = by_layer(&sides.names.join(" minus "), &|layer| {
            words.iter().map(|own| sides.gap(&own.0[layer], Scale::Difference)).collect()
        });
        let caption = "The lens's loss on matching words, with 95% intervals.";
        draft.plot(
            "contrast",
            "The contrast, with and without digits",
            caption,
            gaps.of_series(&PAIR.map(Version::name)),
        );
    }
    draft.balance_versions(&sample, &PAIR);
    Ok(())
}

/// The works in a band of digit density, and the items whose numbered and unnumbered versions are in it.
type Members = (Sample, [Vec<usize>; 2]);

/// With its name, unless it is empty.
fn band(bench: &Bench, index: usize) -> Option<(String, Members)> {
    let is_in = |own: &Observed| BANDS.iter().position(|band| own.digit_density() <= band.1) == Some(index);
    let items = PAIR.map(|version| {
        Vec::from_iter((0..bench.items().len()).filter(|&item| is_in(&bench.version(version)[item])))
    });
    let either =
        (0..bench.items().len()).filter(|item| items.iter().any(|own| own.binary_search(item).is_ok()));
    let sample = Sample::within(bench, BANDS[index].0, either);
    let works = sample.design.balance(0).works as u64;
    (works > 0).then(|| (format!("{} ({})", BANDS[index].0, counted(works, "work")), (sample, items)))
}
