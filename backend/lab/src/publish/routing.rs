//! One model's part of a site: the corpora, their totals, and each passage's capture.

use super::{Choice, Files};
use crate::models::StoredModel;
use crate::store::{Lab, hash, json_column};
use anyhow::Result;
use rayon::prelude::*;
use routescope_engine::Report;
use routescope_shared::api::{Group, PassageId};
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::edits::Edits;
use routescope_shared::filter::{Filter, label_in};
use routescope_shared::ids::ExpertId;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::lens::{Readout, WINDOW_TOKENS};
use routescope_shared::piece::{PIECE_TOKENS, Piece};
use routescope_shared::pools::{Pool, Pools};
use routescope_shared::relay::Layout;
use routescope_shared::site::Versions;
use routescope_shared::text::TokenClass;
use routescope_shared::variant::Variant;
use routescope_shared::view::{Parameters, query};
use std::collections::BTreeSet;

/// Passages are pooled until a corpus has about this many totals of an expert.
const POOLED_CELLS: usize = 400_000;
/// A facet with more values than this has no answers made beforehand.
const FEW_VALUES: usize = 3;
/// Experts that get contexts, besides those that a view shows.
const MOST_PROFILES: usize = 48;
/// An exported deck has the other passages of a corpus that it uses, up to this many.
const DECK_PASSAGES: usize = 64;
/// Passages whose pieces are packed at once.
const BATCH: usize = 16;

impl Lab {
    pub(super) fn write_routing(
        &self,
        files: &Files,
        name: &str,
        choice: &Choice,
        report: Report,
    ) -> Result<()> {
        let model = self.latest_model(Some(name))?;
        let (named, mut passages) =
            (BTreeSet::from_iter(choice.views.iter().flat_map(|view| view.passages())), Vec::new());
        for corpus in self.shown_corpora(model.as_ref())? {
            let (id, all) = (corpus.id, self.matching(corpus.id, &Filter::default())?);
            let path = |rest: &str| format!("corpora/{id}{rest}");
            files.answer(name, &path(""), &self.corpus_details(id)?)?;
            files.answer(
                name,
                &path("/passages"),
                &self.listing(id, model.as_ref(), &Filter::default(), 0)?,
            )?;
            let texts = self.summaries(&all, model.as_ref())?.into_iter().zip(self.passages(id)?);
            files.answer(
                name,
                &path("/texts"),
                &Vec::from_iter(texts.map(|(summary, own)| (summary, own.text))),
            )?;
            if let Some(model) = &model {
                self.write_totals(files, model, corpus, choice)?;
            }
            let is_used = all.iter().any(|own| named.contains(own))
                || choice.views.iter().any(|view| view.corpora().any(|own| own == id));
            let is_wanted = |&(place, own): &(usize, PassageId)| {
                !choice.is_deck || named.contains(&own) || place < if is_used { DECK_PASSAGES } else { 1 }
            };
            passages.extend(all.iter().copied().enumerate().filter(is_wanted).map(|own| own.1));
        }

        for (index, batch) in passages.chunks(BATCH).enumerate() {
            report(Progress {
                phase: Phase::WritingPassages,
                done: (index * BATCH) as u64,
                total: passages.len() as u64,
            })?;
            let (mut written, mut pieces) = (Vec::new(), Vec::new());
            for &id in batch {
                let versions = self.versions(id, model.as_ref(), named.contains(&id))?;
                for (capture, model) in
                    versions.views.iter().filter_map(|view| view.capture.as_ref().zip(model.as_ref()))
                {
                    let (key, tokens) = (&capture.key, capture.tokens.len());
                    for index in 0..tokens.div_ceil(PIECE_TOKENS) {
                        pieces.push((format!("captures/{key}/{index}"), self.piece(key, index)?));
                    }
                    self.write_readouts(files, model, key, tokens)?;
                }
                written.push((id, versions));
            }
            written
                .par_iter()
                .try_for_each(|(id, versions)| files.unlisted(name, &format!("passages/{id}"), versions))?;
            pieces
                .par_iter()
                .try_for_each(|(path, routing)| files.unlisted("", path, &Piece::pack(routing)))?;
        }
        Ok(())
    }

    /// The pools, and the answers that pages open with, which are far smaller.
    fn write_totals(
        &self,
        files: &Files,
        model: &StoredModel,
        corpus: CorpusSummary,
        choice: &Choice,
    ) -> Result<()> {
        let (id, name, has_text) = (corpus.id, &model.info.name, corpus.has_text());
        let pools = self.pools(model, corpus)?;
        let path = |what: &str, filter: &Filter, more: &[(&str, &str)]| {
            let more = more.iter().map(|&(key, value)| (key.into(), value.into()));
            format!("corpora/{id}/{what}{}", query(&filter.parameters().into_iter().chain(more).collect()))
        };
        let (all, tokens) = (Filter::default(), if has_text { "word" } else { "all" });
        let classes = TokenClass::named(tokens);
        files.answer(name, &path("pools", &all, &[]), &pools)?;
        files.answer(
            name,
            &path("totals", &all, &[]),
            &self.corpus_totals(id, model, &all, &TokenClass::ALL)?,
        )?;
        for facet in pools.facets.iter().filter(|own| (2..=FEW_VALUES).contains(&own.values.len())) {
            for a in facet.values.keys() {
                let set = all.with(&facet.key, a);
                files.answer(
                    name,
                    &path("totals", &set, &[("tokens", tokens)]),
                    &self.corpus_totals(id, model, &set, classes)?,
                )?;
                for b in facet.values.keys().filter(|b| a != *b && facet.key.eq_ignore_ascii_case("layout")) {
                    let Ok(divergence) =
                        self.divergence(id, model, [set.clone(), all.with(&facet.key, b)], classes)
                    else {
                        continue;
                    };
                    let contrast = [("by", &*facet.key), ("a", a), ("b", b), ("tokens", tokens)];
                    files.answer(name, &path("divergence", &all, &contrast), &divergence)?;
                }
            }
        }

        let in_reports = choice
            .reports
            .values()
            .filter(|own| !own.findings.is_empty())
            .flat_map(|own| own.experts.clone());
        let featured =
            self.groups(model)?.into_iter().flat_map(|Group { experts, .. }| experts).chain(in_reports);
        let first = (model.info.geometry.cells() > 0).then(|| model.info.geometry.expert_at(0));
        let featured =
            first.into_iter().chain(featured).take(MOST_PROFILES).map(|expert| (expert, Parameters::new()));
        let shown = choice
            .views
            .iter()
            .filter(|view| view.page() == "expert" && view.get("corpus").is_none_or(|own: i64| own == id));
        let shown = shown.filter_map(|view| Some((view.get::<ExpertId>("expert")?, view.0.clone())));
        for (expert, parameters) in BTreeSet::from_iter(featured.chain(shown)) {
            let (filter, seed) = (
                Filter::from_parameters(&parameters),
                parameters.get("seed").and_then(|own| own.parse().ok()),
            );
            if model.info.geometry.cell_of(expert).is_ok() {
                let path = path(
                    &format!("experts/{expert}"),
                    &filter,
                    &[("seed", &seed.unwrap_or(0u64).to_string())],
                );
                files.answer(name, &path, &self.profile(id, model, &filter, expert, seed.unwrap_or(0))?)?;
            }
        }
        Ok(())
    }

    fn pools(&self, model: &StoredModel, corpus: CorpusSummary) -> Result<Pools> {
        let (geometry, members) =
            (model.info.geometry.clone(), self.members(corpus.id, model, &Filter::default())?);
        let (size, sorted) =
            ((members.all.len() * geometry.cells()).div_ceil(POOLED_CELLS).max(1), members.sorted());
        let alike = if size > 1 { sorted.kinds.clone() } else { vec![members.in_order()] };
        let pool = |places: &[usize]| {
            let pooled = Vec::from_iter(places.iter().map(|&place| members.all[place].clone()));
            let (totals, first) =
                (self.totals_of(&pooled, &geometry, &TokenClass::ALL)?, members.labels(places[0]));
            let mut labels = first.clone();
            labels.retain(|key, _| {
                places.iter().all(|&place| label_in(members.labels(place), key) == label_in(first, key))
            });
            Ok(Pool { labels, passages: totals.passages, counts: totals.counts, sums: totals.sums })
        };
        let pools = alike.iter().flat_map(|places| places.chunks(size)).map(pool).collect::<Result<_>>()?;
        Ok(Pools { corpus, geometry, facets: sorted.facets.clone(), pools })
    }

    /// A passage in each layout, and if it `is_named` by a view, under each knockout that the lab has run on it.
    fn versions(&self, id: PassageId, model: Option<&StoredModel>, is_named: bool) -> Result<Versions> {
        let first = self.passage_view(id.into(), model)?;
        let is_imported = first.imported.is_some();
        let mut versions = Versions { variants: vec![(id.into(), 0)], views: vec![first] };
        let layouts = [None, Some(Layout::Verse), Some(Layout::Prose)].into_iter().filter(|_| !is_imported);
        for (layout, numbers) in
            layouts.flat_map(|layout| [None, Some(true), Some(false)].map(|numbers| (layout, numbers)))
        {
            let plain = Variant { layout, numbers, ..id.into() };
            let text = self.variant(&plain)?.0.text;
            let sql = "SELECT DISTINCT edits FROM captures JOIN segments ON segments.id = segment WHERE ? AND text_hash = ? AND edits != ''";
            let edits: Vec<Edits> = self.select(sql, (is_named, hash(&text)), |row| json_column(row, 0))?;
            for knockout in [BTreeSet::new()].into_iter().chain(edits.into_iter().map(|own| own.knockout)) {
                let known = versions
                    .views
                    .iter()
                    .position(|own| own.text == text && own.variant.knockout == knockout);
                let variant = Variant { knockout, ..plain.clone() };
                versions.variants.push((variant.clone(), known.unwrap_or(versions.views.len())));
                if known.is_none() {
                    versions.views.push(self.passage_view(variant, model)?);
                }
            }
        }
        Ok(versions)
    }

    fn write_readouts(&self, files: &Files, model: &StoredModel, key: &str, tokens: usize) -> Result<()> {
        if let found @ Some(_) = self.sensitivity(model, key)? {
            files.answer("", &format!("captures/{key}/sensitivity"), &found)?;
        }
        for kind in [Readout::Logit, Readout::Jacobian] {
            for index in 0..tokens.div_ceil(WINDOW_TOKENS) {
                let found @ Some(_) = self.lens_window(model, key, kind, index)? else { break };
                files.answer("", &format!("captures/{key}/lens/{}/{index}", kind.name()), &found)?;
            }
        }
        Ok(())
    }
}
