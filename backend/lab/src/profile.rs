//! What one expert does in a corpus, from a scan of its layer alone.

use crate::members::Member;
use crate::models::StoredModel;
use crate::segment::Segment;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::CorpusId;
use routescope_shared::filter::{Filter, facets};
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::Detail;
use routescope_shared::profile::{Context, Profile, by_label};
use routescope_shared::sums::{Activity, CLASSES};
use routescope_shared::text::{Span, TokenClass, spelling};

const TOP_TOKENS: usize = 15;
/// A larger id is of no model, and must not decide how much memory a count takes.
const MOST_VOCABULARY: usize = 1 << 21;
const CONTEXTS: usize = 10;
const SIMILAR: usize = 10;
/// Correlations need every layer, so they come from about this many tokens, spread over the corpus.
const SAMPLE_TOKENS: usize = 32_768;
const SAMPLE_PASSAGES: usize = 128;

/// The expert in one passage.
struct Scanned<'a> {
    member: &'a Member,
    by_class: [Activity; CLASSES],
    tokens: Vec<u32>,
    /// Each token that it fired on, with its REAP.
    firings: Vec<(usize, f32)>,
}

impl Lab {
    /// `seed` draws the sampled contexts.
    pub fn profile(
        &self,
        corpus: CorpusId,
        model: &StoredModel,
        filter: &Filter,
        expert: ExpertId,
        seed: u64,
    ) -> Result<Profile> {
        let geometry = &model.info.geometry;
        let (cell, members) = (geometry.cell_of(expert)?, self.members(corpus, model, filter)?);
        let imported = self.origin(corpus)?;
        let (detail, is_captured) = match &imported {
            Some(origin) => (origin.detail, !origin.missing_layers.contains(&expert.layer)),
            None => (Detail::Text, true),
        };
        let has_tokens = is_captured && detail >= Detail::Positions;
        let scanned = self.by_segment(&members, |segment, members| match has_tokens {
            true => members.iter().map(|member| scan(segment, member, geometry, cell)).collect(),
            false => totals(segment, members, cell),
        })?;
        let mut scanned: Vec<Scanned> = scanned.into_iter().flatten().collect();
        scanned.sort_by_key(|passage| passage.member.id);

        // No imported firing is stronger than another.
        let peaks = scanned.iter().filter(|_| imported.is_none()).filter_map(|passage| {
            Some((passage, *passage.firings.iter().max_by(|a, b| a.1.total_cmp(&b.1))?))
        });
        let mut peaks: Vec<_> = peaks.collect();
        peaks.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
        let all =
            scanned.iter().flat_map(|passage| passage.firings.iter().map(move |&firing| (passage, firing)));
        let drawn = fastrand::Rng::with_seed(seed).choose_multiple(all, CONTEXTS);
        let contexts = |firings: Vec<(&Scanned, (usize, f32))>| -> Result<Vec<Context>> {
            firings
                .into_iter()
                .take(CONTEXTS)
                .map(|(passage, firing)| self.context(passage, firing))
                .collect()
        };
        let (similar, similar_tokens) =
            if has_tokens { self.similar(&members, geometry, cell)? } else { Default::default() };
        let labelled =
            Vec::from_iter(scanned.iter().map(|own| (&own.member.labels, own.by_class.into_iter().sum())));
        Ok(Profile {
            expert,
            passages: scanned.len() as u64,
            by_class: std::array::from_fn(|class| {
                scanned.iter().map(|passage| passage.by_class[class]).sum()
            }),
            by_label: by_label(facets(labelled.iter().map(|own| own.0)), &labelled),
            top_tokens: if has_tokens && detail > Detail::Positions {
                self.top_tokens(&scanned, imported.is_none())?
            } else {
                Vec::new()
            },
            strongest: contexts(peaks)?,
            sampled: contexts(drawn)?,
            similar,
            similar_tokens,
            imported,
        })
    }

    fn text_and_spans(&self, member: &Member) -> Result<(String, Vec<Span>)> {
        let (_, spans, _) = Segment::open(&self.segment_path(&member.file))?.tokens(member.position)?;
        Ok((self.passage(member.id)?.0.text, spans))
    }

    fn context(&self, Scanned { member, firings, .. }: &Scanned, firing: (usize, f32)) -> Result<Context> {
        let (text, spans) = self.text_and_spans(member)?;
        Ok(Context::around((member.id, member.title.clone()), (&text, &spans), firings, firing))
    }

    fn top_tokens(&self, scanned: &[Scanned], has_reap: bool) -> Result<Vec<(String, Activity)>> {
        let largest = scanned.iter().flat_map(|passage| &passage.tokens).max();
        let vocabulary = largest.map_or(0, |&id| id as usize + 1).min(MOST_VOCABULARY);
        let (mut by_id, mut example) = (vec![Activity::default(); vocabulary], vec![None; vocabulary]);
        for passage in scanned {
            let ids = passage.tokens[1..].iter().map(|&id| id as usize);
            ids.filter(|&id| id < vocabulary).for_each(|id| by_id[id].add_token(has_reap));
            for &(token, reap) in &passage.firings {
                let id = passage.tokens[token] as usize;
                let Some(activity) = by_id.get_mut(id) else { continue };
                activity.add_firing(has_reap.then_some(reap));
                example[id].get_or_insert((passage.member, token));
            }
        }
        // By count alone, every expert's top tokens would be the language's.
        let rate = by_id.iter().copied().sum::<Activity>().firing_rate().unwrap_or(0.0);
        let excess = |activity: &Activity| f64::from(activity.firings) - rate * f64::from(activity.tokens);
        let mut ranked: Vec<_> = by_id
            .into_iter()
            .zip(example)
            .filter_map(|(activity, example)| Some((activity, example?)))
            .collect();
        ranked.sort_by(|a, b| excess(&b.0).total_cmp(&excess(&a.0)));
        let spelled = |(activity, (member, token)): (Activity, (&Member, usize))| {
            let (text, spans) = self.text_and_spans(member)?;
            Ok((spelling(&text, spans[token]).into(), activity))
        };
        ranked.into_iter().take(TOP_TOKENS).map(spelled).collect()
    }

    fn similar(
        &self,
        members: &[Member],
        geometry: &Geometry,
        own: usize,
    ) -> Result<(Vec<(ExpertId, f32)>, u64)> {
        let sample: Vec<Member> =
            members.iter().step_by(members.len().div_ceil(SAMPLE_PASSAGES).max(1)).cloned().collect();
        let (each, top_k) = (SAMPLE_TOKENS / sample.len().max(1), geometry.top_k());
        // For each cell: its firings on tokens without and with the expert's own.
        let parts = self.by_segment(&sample, |segment, members| {
            let (mut counts, mut tokens) = (vec![[0u32; 2]; geometry.cells()], 0);
            for member in members {
                let range = segment.range_of(member.position)?;
                let range = range.start + 1..range.end.min(range.start + 1 + each);
                let own_row = segment.experts(own / geometry.experts, range.clone())?;
                let fired: Vec<bool> = own_row
                    .chunks(top_k)
                    .map(|ids| ids.contains(&((own % geometry.experts) as u16)))
                    .collect();
                for (row, counts) in counts.chunks_mut(geometry.experts).enumerate() {
                    for (ids, &fired) in segment.experts(row, range.clone())?.chunks(top_k).zip(&fired) {
                        ids.iter().for_each(|&id| counts[usize::from(id)][usize::from(fired)] += 1);
                    }
                }
                tokens += range.len() as u64;
            }
            Ok((counts, tokens))
        })?;
        let tokens: u64 = parts.iter().map(|part| part.1).sum();
        let share = |cell: usize, with: usize| {
            parts.iter().map(|part| f64::from(part.0[cell][with])).sum::<f64>() / tokens as f64
        };
        let own_rate = share(own, 1);
        let phi = |cell: usize| {
            let (both, rate) = (share(cell, 1), share(cell, 0) + share(cell, 1));
            ((both - own_rate * rate) / (own_rate * (1.0 - own_rate) * rate * (1.0 - rate)).sqrt()) as f32
        };
        let others = (0..geometry.cells())
            .filter(|&cell| cell != own)
            .map(|cell| (geometry.expert_at(cell), phi(cell)));
        let mut similar: Vec<_> = others.filter(|(_, phi)| phi.is_finite()).collect();
        similar.sort_by(|a, b| b.1.total_cmp(&a.1));
        similar.truncate(SIMILAR);
        Ok((similar, tokens))
    }
}

fn scan<'a>(segment: &Segment, member: &'a Member, geometry: &Geometry, cell: usize) -> Result<Scanned<'a>> {
    let range = segment.range_of(member.position)?;
    let mut firings =
        segment.reaps(cell / geometry.experts, (cell % geometry.experts) as u16, range.clone())?;
    firings.retain(|&(token, _)| token > 0);
    let (classes, mut by_class) = (segment.classes(range.clone())?, [Activity::default(); CLASSES]);
    let has_reap = segment.is_whole();
    classes[1..].iter().for_each(|&class| by_class[class as usize].add_token(has_reap));
    firings
        .iter()
        .for_each(|&(token, reap)| by_class[classes[token] as usize].add_firing(has_reap.then_some(reap)));
    Ok(Scanned { member, by_class, tokens: segment.token_ids(range)?, firings })
}

/// For passages without tokens to scan, which have no classes either.
fn totals<'a>(segment: &Segment, members: &'a [Member], cell: usize) -> Result<Vec<Scanned<'a>>> {
    let activities = segment.activities(&Member::positions(members), &[cell], &TokenClass::ALL)?;
    let scanned = |(member, (_, own)): (_, (_, Vec<Activity>))| {
        let mut by_class = [Activity::default(); CLASSES];
        by_class[TokenClass::Other as usize] = own[0];
        Scanned { member, by_class, tokens: Vec::new(), firings: Vec::new() }
    };
    Ok(members.iter().zip(activities).map(scanned).collect())
}
