//! Do digits distort the logit lens? Its results are split by digit density, and the same passages
//! run with and without verse numbers. The measure is the lens gap: the mean, over the layers before
//! the last, of the lens's loss beyond the model's own.

use super::bench::Bench;
use super::draft::Draft;
use super::observed::Observed;
use super::sample::Sample;
use super::versions::{PAIR, Version, matching_words};
use anyhow::Result;
use routescope_engine::{Model, Pause, Report};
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
    let readings = Readings::new(bench)?;
    draft.question = "Do digits change what the logit lens shows?".into();
    draft.summed_loss = Some("Lens gap, nats");
    readings.conclude(bench, draft);
    readings.plot_by_density(bench, draft);
    readings.plot_by_layer(bench, draft);
    draft.balance_versions(&readings.changed, &PAIR);
    Ok(())
}

/// Each pair of losses is with numbers and without.
struct Readings {
    all: [Losses; 2],
    /// On matching words.
    words: [Losses; 2],
    /// The passages whose two versions differ.
    changed: Sample,
    /// Of the experiment's contrast, if it has one.
    sides: Option<Sample>,
}

impl Readings {
    fn new(bench: &Bench) -> Result<Self> {
        let matching = Vec::from_iter(
            (0..bench.items().len()).map(|item| matching_words(PAIR.map(|own| &bench.version(own)[item]))),
        );
        let on_all = |side: usize| {
            let observed = bench.version(PAIR[side]);
            Losses::read(bench, PAIR[side], |item| (FIRST_SCORED..observed[item].tokens.len()).collect())
        };
        let on_words = |side: usize| {
            Losses::read(bench, PAIR[side], |item| {
                let [with, without] = &matching[item];
                let pairs = with.iter().zip(without).map(|(&with, &without)| [with, without]);
                let scored = pairs.filter(|pair| pair.iter().all(|&token| token >= FIRST_SCORED));
                scored.map(|pair| pair[side]).collect()
            })
        };
        Ok(Self {
            all: [on_all(0)?, on_all(1)?],
            words: [on_words(0)?, on_words(1)?],
            changed: Sample::within(bench, "all passages", bench.changed(PAIR)),
            sides: bench.experiment.contrast.is_some().then(|| Sample::of_contrast(bench)),
        })
    }

    /// The findings, and their plot.
    fn conclude(&self, bench: &Bench, draft: &mut Draft) {
        let (threshold, mut rows) = (bench.loss_threshold(Direction::Either), Vec::new());
        for (name, place, losses) in [
            ("All tokens", "over a passage", &self.all),
            ("Matching words", "on the same words", &self.words),
        ] {
            let [with, without] = losses.each_ref().map(Losses::gaps);
            let (statement, measure) =
                (format!("digits move the lens {place}"), "Lens gap, with minus without numbers");
            let change = self.changed.change([&with, &without], Scale::Difference);
            let finding = Finding::new(name, statement, measure, Unit::Nats, change, threshold);
            draft.conclude(finding, self.changed.obstacle(&with));
            rows.push(PlotRow::new(name, [change]));
            draft.count(&self.changed, &format!("{name}, with numbers"), &with);
            draft.count(&self.changed, &format!("{name}, without numbers"), &without);
        }
        if let Some(sides) = &self.sides {
            let (name, [with, without]) = ("The contrast", self.words.each_ref().map(Losses::gaps));
            let statement = format!("digits change how the lens tells {}", sides.names.join(" from "));
            let measure = format!("Change in the lens gap on words, {}", sides.names.join(" minus "));
            let change = sides.interaction([&with, &without], Scale::Difference);
            let finding = Finding::new(name, statement, &measure, Unit::Nats, change, threshold);
            draft.conclude(finding, sides.obstacle(&with));
            rows.push(PlotRow::new(name, [change]));
            draft.balance(sides);
        }
        let caption = "The lens gap is the lens's loss beyond the model's own, averaged over the layers before \
            the last.";
        let plot = Plot::forest("Measure", "Change in the lens gap", Unit::Nats, rows).shading(threshold);
        draft.plot("effects", "What verse numbers change", caption, plot);
    }

    fn plot_by_density(&self, bench: &Bench, draft: &mut Draft) {
        let bands = Vec::from_iter((0..BANDS.len()).filter_map(|index| Band::new(bench, index)));
        let mean = |band: &Band, layer: usize| {
            let mut tallies = vec![Tally::default(); bench.items().len()];
            for (losses, items) in self.all.iter().zip(&band.items) {
                items.iter().for_each(|&item| tallies[item] = tallies[item] + losses.0[layer][item]);
            }
            band.sample.mean(0, &tallies)
        };
        let plot = curves(bench, "Lens loss", |layer| bands.iter().map(|band| mean(band, layer)).collect());
        let names = Vec::from_iter(bands.iter().map(|band| &band.name));
        let caption =
            "Over all tokens of both versions, with 95% intervals. The bands hold different passages.";
        draft.plot("by-density", "The lens, split by digit density", caption, plot.of_series(&names));
    }

    fn plot_by_layer(&self, bench: &Bench, draft: &mut Draft) {
        let change = |[with, without]: &[Losses; 2], layer: usize| {
            self.changed.change([&with.0[layer], &without.0[layer]], Scale::Difference)
        };
        let changes = |layer| vec![change(&self.all, layer), change(&self.words, layer)];
        let plot = curves(bench, "With minus without", changes).of_series(&["all tokens", "matching words"]);
        let caption = "The lens's loss on the same passages, with 95% intervals.";
        draft.plot("by-layer", "The change at each layer", caption, plot);

        let Some(sides) = &self.sides else { return };
        let gaps =
            |layer: usize| self.words.iter().map(|own| sides.gap(&own.0[layer], Scale::Difference)).collect();
        let plot = curves(bench, &sides.names.join(" minus "), gaps).of_series(&PAIR.map(Version::name));
        let caption = "The lens's loss on matching words, with 95% intervals.";
        draft.plot("contrast", "The contrast, with and without digits", caption, plot);
    }
}

/// `estimates` gives each series' at a layer.
fn curves(bench: &Bench, measure: &str, estimates: impl Fn(usize) -> Vec<Estimate>) -> Plot {
    let points = (0..bench.geometry().layers).map(|layer| (layer as u16, estimates(layer)));
    Plot::curves("Layer", measure, Unit::Nats, points)
}

/// The passages in one of the [`BANDS`].
struct Band {
    name: String,
    sample: Sample,
    /// Those whose numbered version is in it, and those whose unnumbered one is.
    items: [Vec<usize>; 2],
}

impl Band {
    /// `None` if it is empty.
    fn new(bench: &Bench, index: usize) -> Option<Self> {
        let (name, all) = (BANDS[index].0, 0..bench.items().len());
        let is_in =
            |own: &Observed| BANDS.iter().position(|band| own.digit_density() <= band.1) == Some(index);
        let items = PAIR
            .map(|version| Vec::from_iter(all.clone().filter(|&item| is_in(&bench.version(version)[item]))));
        let either = all.filter(|item| items.iter().any(|own| own.binary_search(item).is_ok()));
        let sample = Sample::within(bench, name, either);
        (sample.design.balance(0).works > 0).then(|| Self { name: sample.with_works(name), sample, items })
    }
}
