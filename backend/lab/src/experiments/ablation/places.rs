//! Where in the text a knockout's damage falls. A position's damage is on the token after it.

use super::Ablation;
use super::arms::{Effect, Role, tally};
use super::figures::DAMAGE;
use crate::experiments::bench::Bench;
use crate::experiments::draft::Draft;
use crate::experiments::observed::Observed;
use crate::experiments::sample::Sample;
use anyhow::Result;
use routescope_shared::profile::Context;
use routescope_shared::report::{Body, Excerpts, Plot, PlotRow, Unit};
use routescope_shared::row;
use routescope_shared::table::Table;
use routescope_shared::text::TokenClass::{Digit, Newline, Other};
use routescope_stats::Tally;

const EXCERPTS: usize = 6;
/// Damage under this many nats is not tinted.
const FAINTEST: f64 = 0.1;

type Place = (&'static str, fn(&Observed, usize) -> bool);

const BY_FIRING: [Place; 4] = [
    ("none fired", |own, at| own.predicts_word(at) && own.hits(at) == 0),
    ("one fired", |own, at| own.predicts_word(at) && own.hits(at) == 1),
    ("two fired", |own, at| own.predicts_word(at) && own.hits(at) == 2),
    ("three or more", |own, at| own.predicts_word(at) && own.hits(at) > 2),
];

const BY_TARGET: [Place; 7] = [
    ("a word that starts a line", |own, at| own.predicts_word(at) && own.classes[at] == Newline),
    ("any other word", |own, at| own.predicts_word(at) && own.classes[at] != Newline),
    ("a word in the first half", |own, at| own.predicts_word(at) && 2 * at < own.tokens.len()),
    ("a word in the second half", |own, at| own.predicts_word(at) && 2 * at >= own.tokens.len()),
    ("a newline", |own, at| own.classes[at + 1] == Newline),
    ("punctuation", |own, at| own.classes[at + 1] == Other),
    ("a digit", |own, at| own.classes[at + 1] == Digit),
];

pub fn draw(bench: &Bench, draft: &mut Draft, ablation: &Ablation) -> Result<()> {
    let (sides, observed) = (&ablation.setup.sides, bench.plain());
    let [mut knockout, mut mask] = [(); 2].map(|()| vec![Effect::default(); observed.len()]);
    for (item, _) in sides.kept() {
        knockout[item] = ablation.outcome(Role::Knockout).arm.effect(bench, &observed[item])?;
        if let Some(own) = ablation.of_role(Role::Mask).next() {
            mask[item] = own.arm.effect(bench, &observed[item])?;
        }
    }
    plot_places(bench, draft, sides, &knockout);
    quote_worst(bench, draft, sides, &knockout);
    download_tokens(bench, draft, sides, [&knockout, &mask]);
    Ok(())
}

fn plot_places(bench: &Bench, draft: &mut Draft, sides: &Sample, knockout: &[Effect]) {
    let observed = bench.plain();
    let plot = |item: &str, places: &[Place]| {
        let row = |(name, is_there): &Place| {
            let tallies: Vec<Tally> = observed
                .iter()
                .zip(knockout)
                .map(|(own, effect)| tally(&effect.damage, |at| is_there(own, at)))
                .collect();
            tallies
                .iter()
                .any(|own| own.tokens > 0.0)
                .then(|| PlotRow::new(name, [0, 1].map(|side| sides.mean(side, &tallies))))
        };
        Plot::forest(item, DAMAGE, Unit::Nats, places.iter().filter_map(row)).of_series(&sides.names)
    };
    let caption = "By how many of the group fired at the token before a word. With none, damage comes \
        through attention.";
    draft.plot("by-firing", "Does damage fall where the group fired?", caption, plot("Experts", &BY_FIRING));
    let caption = "By the token that is predicted. Only words count in the findings.";
    draft.plot("by-target", "Where in the text it falls", caption, plot("Predicted", &BY_TARGET));
}

fn quote_worst(bench: &Bench, draft: &mut Draft, sides: &Sample, knockout: &[Effect]) {
    let (observed, items) = (bench.plain(), bench.items());
    let excerpts = |side: usize| {
        let worst = |item: usize| {
            let damage = knockout[item].damage.iter().enumerate().skip(1);
            let tints: Vec<(usize, f32)> =
                damage.filter(|own| *own.1 > FAINTEST).map(|(at, &own)| (at + 1, own as f32)).collect();
            let (own, peak) = (&observed[item], *tints.iter().max_by(|a, b| a.1.total_cmp(&b.1))?);
            Some(Context::around(
                (items[item].id, items[item].passage.title()),
                (&own.text, &own.spans),
                &tints,
                peak,
            ))
        };
        let mut contexts: Vec<Context> = sides.kept_on(side).filter_map(worst).collect();
        contexts.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        contexts.truncate(EXCERPTS);
        let (heading, experts) = (sides.names[side].clone(), bench.experiment.experts().into());
        (!contexts.is_empty()).then_some(Excerpts { heading, remark: String::new(), experts, contexts })
    };
    let worst: Vec<Excerpts> = (0..2).filter_map(excerpts).collect();
    if !worst.is_empty() {
        let caption = "The worst token of each passage, with its change in loss in nats. Tints show damage.";
        draft.section("worst", "The tokens that the knockout hurts most", caption, Body::Contexts(worst));
    }
}

fn download_tokens(bench: &Bench, draft: &mut Draft, sides: &Sample, [knockout, mask]: [&[Effect]; 2]) {
    let (observed, items) = (bench.plain(), bench.items());
    let lines =
        sides.kept().flat_map(|(item, side)| (0..observed[item].nll.len()).map(move |at| (item, side, at)));
    let line = |(item, side, at): (usize, usize, usize)| {
        let (own, name, passage) = (&observed[item], sides.names[side].clone(), items[item].id as usize);
        let (knocked, masked) = (knockout[item].damage[at], mask[item].damage.get(at).copied());
        row![
            name,
            passage,
            at + 1,
            own.spelling(at + 1),
            own.hits(at),
            f64::from(own.nll[at]),
            knocked,
            masked
        ]
    };
    let columns =
        ["Side", "Passage", "Token", "Text", "Firings before it", "Baseline loss", "Knockout", "Mask"];
    let step = draft.thinning("tokens", sides.kept().map(|(item, _)| observed[item].nll.len()).sum(), 1);
    draft.download("tokens", "a predicted token", Table::new(columns, lines.step_by(step).map(line)));
}
