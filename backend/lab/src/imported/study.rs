//! The routing study's files: an observation record for each passage, and totals for each corpus.

use super::checks::{Counts, Finite, check_finite};
use super::line::{Line, Observation};
use super::reader::{Arrival, Found, Reader};
use crate::segment::Entry;
use anyhow::{Context, Result, bail};
use routescope_corpus::labels_as_text;
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::{Detail, Recorder};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

const NO_MEAN: &str = "Valid REAP arrays of the totals are left out too: they appear to combine the \
    means of records, and are not a mean REAP.";

pub fn is_of_study(line: &Line) -> bool {
    line.observation.is_some() || !totals_in(line).is_empty()
}

pub fn read(reader: &Reader, line: &Line, place: &str) -> Vec<Found> {
    if let Some(observation) = &line.observation {
        let labels = line.labels(&["seqlen", "elapsed_s", "text"]);
        let texts = labels_as_text(&labels);
        let name =
            Vec::from_iter(["category", "sample_index"].iter().filter_map(|&key| texts.get(key).cloned()))
                .join(" ");
        let record = if name.is_empty() { place.into() } else { format!("{place} ({name})") };
        let arrival = observed(reader, line, observation).map(|mut arrival| {
            // The study resumes a run by these, so a second record under them is the same passage.
            arrival.identity =
                texts.contains_key("sample_index").then(|| format!("{name} {:?}", texts.get("source")));
            arrival.labels = labels;
            arrival
                .labels
                .entry("title")
                .or_insert(if name.is_empty() { reader.title(place) } else { name }.into());
            arrival
        });
        return vec![Found { corpus: reader.corpus(), record, arrival }];
    }
    let found = |(key, object): (Option<&String>, _)| {
        let corpus = match (key, &reader.options.corpus) {
            (Some(key), Some(prefix)) => format!("{}-{key}", prefix.trim()),
            (Some(key), None) => key.clone(),
            (None, Some(name)) => name.clone(),
            (None, None) => reader.corpus().trim_end_matches("_agg").into(),
        };
        Found { record: key.unwrap_or(&corpus).clone(), arrival: totals(reader, object), corpus }
    };
    totals_in(line).into_iter().map(found).collect()
}

/// The totals of one corpus, or of several under their names.
fn totals_in<'a>(line: &'a Line) -> Vec<(Option<&'a String>, &'a Map<String, Value>)> {
    let nested = line.rest.iter().filter_map(|(key, value)| Some((Some(key), value.as_object()?)));
    let mut objects = Vec::from_iter(nested);
    if line.rest.contains_key("freq") {
        objects = vec![(None, &line.rest)];
    }
    if objects.iter().any(|(_, object)| object.contains_key("freq")) { objects } else { Vec::new() }
}

fn observed(reader: &Reader, line: &Line, Observation { layers }: &Observation) -> Result<Arrival> {
    let geometry = reader.geometry();
    let firings = rows(layers, geometry, |layer| Some(&layer.expert_frequencies))?;
    let mut counts =
        Counts::new(line.rest.get("seqlen").context("it lacks seqlen")?.as_f64(), &firings, geometry)?;
    let means = rows(layers, geometry, |layer| layer.reap_score.as_ref());
    let fault = means.and_then(|means| counts.weigh(&means, geometry)).err();
    let bad_array = fault.map(|error| ("reap_score", error.to_string()));
    Ok(Arrival { bad_array, ..arrival(reader, Detail::PassageTotals, &counts) })
}

fn totals(reader: &Reader, object: &Map<String, Value>) -> Result<Arrival> {
    let geometry = reader.geometry();
    let array = |name: &str| {
        let value = object.get(name).with_context(|| format!("it lacks {name}"))?;
        BTreeMap::<u16, Vec<Finite>>::deserialize(value)
            .ok()
            .with_context(|| format!("its {name} is not a list of numbers for each layer"))
    };
    let tokens = object.get("tok").or(object.get("tokens")).context("it lacks tok or tokens")?;
    let counts = Counts::new(tokens.as_f64(), &rows(&array("freq")?, geometry, Some)?, geometry)?;
    let mut arrival = arrival(reader, Detail::CorpusTotals, &counts);
    arrival.identity = Some("totals".into());
    arrival.labels.insert("title".into(), "Totals".into());
    arrival.labels.extend(object.get("n").map(|count| ("records".into(), count.clone())));
    if let Some(name) = ["reap", "reap_mean"].into_iter().find(|&name| object.contains_key(name)) {
        match array(name).and_then(|layers| check_finite(&rows(&layers, geometry, Some)?, geometry)) {
            Ok(()) => arrival.notes.push(NO_MEAN.into()),
            Err(error) => arrival.bad_array = Some((name, error.to_string())),
        }
    }
    Ok(arrival)
}

fn arrival(reader: &Reader, detail: Detail, counts: &Counts) -> Arrival {
    let content = [bytemuck::cast_slice(&counts.sums().firings), bytemuck::cast_slice(&counts.sums().reap)];
    let origin = reader.origin(Recorder::Study, detail, &[]);
    Arrival::new(Arrival::key(&origin, content), origin, counts.tokens(), Entry::of_counts(counts))
}

/// One array of each routed layer.
fn rows<'a, T>(
    layers: &'a BTreeMap<u16, T>,
    geometry: &Geometry,
    array: impl Fn(&'a T) -> Option<&'a Vec<Finite>>,
) -> Result<Vec<&'a [Finite]>> {
    if let Some(layer) = layers.keys().find(|layer| !geometry.routed_layers.contains(layer)) {
        bail!("it has a layer {layer}, and the model has no such routed layer");
    }
    let row = |layer| {
        Ok(&layers.get(layer).and_then(&array).with_context(|| format!("it lacks layer {layer}"))?[..])
    };
    geometry.routed_layers.iter().map(row).collect()
}
