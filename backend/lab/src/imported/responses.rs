//! The responses of vLLM and SGLang. Each choice becomes a passage: its prompt and what was generated.

use super::arrays::Array;
use super::checks::{Choices, Ids};
use super::line::{Line, Part};
use super::reader::{Arrival, Found, Reader};
use crate::segment::Entry;
use anyhow::{Context, Result, bail, ensure};
use routescope_engine::{MAX_TOKENS, Speller};
use routescope_shared::format::{grouped, shortened};
use routescope_shared::imported::{Detail, Recorder, UNKNOWN_TOKEN};
use serde::Deserialize;
use serde_json::Value;

const START_KEYS: [&str; 2] = ["routed_experts_prompt_start", "routed_experts_start_len"];
/// Keys of the protocols, which say nothing about the text.
const NOT_LABELS: [&str; 13] = [
    "id",
    "request_id",
    "object",
    "created",
    "model",
    "system_fingerprint",
    "service_tier",
    "status_code",
    "index",
    "text",
    "prompt",
    "prompt_text",
    "weight_version",
];

/// Whether it is a response, be it one without routing.
pub fn is_response(line: &Line) -> bool {
    let response = nested_lines(line).pop().unwrap_or(line);
    response.choices.is_some() || response.meta_info.is_some() || response.own.routed_experts.is_some()
}

/// A line and the responses inside it, from the outside in.
fn nested_lines<'a>(line: &'a Line<'a>) -> Vec<&'a Line<'a>> {
    std::iter::successors(Some(line), |line| line.response.as_deref()).collect()
}

pub fn read(reader: &Reader, line: &Line, place: &str) -> Vec<Found> {
    let lines = nested_lines(line);
    let response = lines[lines.len() - 1];
    let choices = response
        .choices
        .as_deref()
        .filter(|own| !own.is_empty())
        .unwrap_or(std::slice::from_ref(&response.own));
    // SGLang's OpenAI routes return the routing of the first choice alone.
    let is_first_only = response.sglext.is_some() && choices.iter().all(|choice| choice.meta_info.is_none());
    let found = |(index, part)| {
        let record = if choices.len() > 1 { format!("{place}, choice {index}") } else { place.into() };
        let choice = Choice { reader, lines: &lines, response, part, index, is_alone: choices.len() == 1 };
        Found { corpus: reader.corpus(), arrival: choice.arrival(&record), record }
    };
    choices.iter().take(if is_first_only { 1 } else { usize::MAX }).enumerate().map(found).collect()
}

struct Choice<'a> {
    reader: &'a Reader<'a>,
    lines: &'a [&'a Line<'a>],
    response: &'a Line<'a>,
    part: &'a Part<'a>,
    index: usize,
    /// `usage` counts all the choices together.
    is_alone: bool,
}

/// A run of tokens of which the ids, or only their number, or nothing may be known.
struct Run {
    ids: Option<Vec<u32>>,
    count: Option<usize>,
}

impl Choice<'_> {
    fn arrival(&self, record: &str) -> Result<Arrival> {
        let (geometry, speller) = (self.reader.geometry(), self.reader.outline.speller.as_ref());
        let (recorder, mut ids) = self.ids()?;
        let (start, tokens) = self.align(recorder, &mut ids)?;
        let count = ids.shape[0];
        ensure!(
            count <= MAX_TOKENS,
            "it has {} tokens, and the limit is {}",
            grouped(count as u64),
            grouped(MAX_TOKENS as u64)
        );
        let choices = Choices::new(&ids, geometry)?;
        let vocabulary = Some(self.reader.outline.info.vocabulary)
            .filter(|&size| size > 0)
            .unwrap_or(Speller::MAX_VOCABULARY);
        if let Some(id) = tokens.iter().flatten().find(|&&id| id as usize >= vocabulary) {
            bail!("it has the token {id}, which is not in the model's vocabulary");
        }

        let (detail, note) = match (&tokens, speller) {
            (Some(_), Some(_)) => (Detail::Text, None),
            (Some(_), None) => (
                Detail::TokenIds,
                Some("The model has no tokenizer.json here, so tokens are shown by their id."),
            ),
            (None, _) => (
                Detail::Positions,
                Some("Responses without token ids have no text. Ask for them with return_token_ids."),
            ),
        };
        let (origin, tokens) = (
            self.reader.origin(recorder, detail, choices.missing_layers()),
            tokens.unwrap_or(vec![UNKNOWN_TOKEN; count]),
        );
        let key =
            Arrival::key(&origin, [bytemuck::cast_slice(&tokens), bytemuck::cast_slice(choices.by_row())]);
        let entry = Entry::of_choices(tokens, speller.filter(|_| detail == Detail::Text), choices, geometry);
        let mut arrival = Arrival::new(key, origin, count as u32, entry);

        let left_out = [&NOT_LABELS[..], &START_KEYS].concat();
        arrival.labels.extend(self.lines.iter().rev().flat_map(|line| line.labels(&left_out)));
        if detail != Detail::Text {
            arrival.labels.entry("title").or_insert(self.reader.title(record).into());
        }
        arrival.notes.extend(note.map(String::from).into_iter().chain(self.other_model()));
        arrival.notes.extend(
            (start > 0).then(|| {
                "Some routing begins after a prompt's first token, and so do those passages.".into()
            }),
        );
        Ok(arrival)
    }

    fn ids(&self) -> Result<(Recorder, Ids)> {
        let Self { response, part, .. } = self;
        let sglang = [part.meta_info.as_deref(), response.meta_info.as_ref(), response.sglext.as_ref()];
        if let Some(array) = sglang.into_iter().find_map(|own| own?.routed_experts.as_ref()) {
            return Ok((Recorder::Sglang, array.raw(self.reader.geometry())?));
        }
        // Early releases of vLLM return the prompt's rows once, beside the choices.
        let arrays = [&response.prompt_routed_experts, &part.routed_experts].into_iter().flatten();
        let mut arrays =
            arrays.map(Array::shaped).filter(|own| own.as_ref().map_or(true, |own| own.shape[0] > 0));
        let mut ids = arrays.next().context("it has no routed_experts")??;
        if let Some(generated) = arrays.next().transpose()? {
            ensure!(
                generated.shape[1..] == ids.shape[1..],
                "its prompt and its output have rows of different shapes"
            );
            ids.shape[0] += generated.shape[0];
            ids.values.extend(generated.values);
        }
        Ok((Recorder::Vllm, ids))
    }

    /// Returns the position of the first row's token, and the rows' tokens if they are known.
    fn align(&self, recorder: Recorder, ids: &mut Ids) -> Result<(usize, Option<Vec<u32>>)> {
        let (prompt, output, width) = (self.prompt(), self.output(), ids.shape[1] * ids.shape[2]);
        // Tokens that came from a cache have rows of −1.
        let cached = ids.values.chunks(width.max(1)).take_while(|row| row.iter().all(|&id| id == -1)).count();
        ids.values.drain(..cached * width);
        ids.shape[0] -= cached;
        let (Some(prompt_count), Some(output_count), 1..) = (prompt.count, output.count, ids.shape[0]) else {
            return Ok((0, None));
        };
        // The last token that was generated never went through the model.
        let end = prompt_count + output_count.saturating_sub(1);
        if self.response.prompt_routed_experts.is_some()
            && output_count > 0
            && cached + ids.shape[0] == end + 1
        {
            ids.shape[0] -= 1;
            ids.values.truncate(ids.shape[0] * width);
        }
        let rows = ids.shape[0];
        let counts =
            format!("it has {rows} rows for {prompt_count} tokens of prompt and {output_count} generated");
        let start = end.checked_sub(rows).filter(|&start| start <= prompt_count).context(counts.clone())?;
        match START_KEYS.iter().find_map(|key| self.asked(key)?.as_u64()) {
            Some(asked) => ensure!(start as u64 == asked + cached as u64, "{counts}, from token {asked} on"),
            // The rows are counted by the model's shape, so too few may as well mean another model.
            None => ensure!(
                start == cached || recorder != Recorder::Sglang || self.reader.options.starts_late,
                "{counts}; check the model, or allow a late start (--late-start)"
            ),
        }
        let output = output.ids.or((output_count <= 1).then(Vec::new));
        Ok((
            start,
            prompt.ids.zip(output).map(|(prompt, output)| [prompt, output].concat()[start..end].into()),
        ))
    }

    /// The objects that may speak of this choice, the nearest first.
    fn parts(&self) -> impl Iterator<Item = &Part<'_>> {
        let Line { meta_info, sglext, usage, .. } = self.response;
        let near = [Some(self.part), self.part.meta_info.as_deref(), meta_info.as_ref(), sglext.as_ref()];
        let usage = usage.as_ref().filter(|_| self.is_alone);
        near.into_iter().flatten().chain(usage).chain(self.lines.iter().rev().map(|line| &line.own))
    }

    /// A value of the request, which a log keeps under `request` or beside the response.
    fn asked(&self, key: &str) -> Option<&Value> {
        // A response's own `text` is what it generated.
        let outer = &self.lines[..self.lines.len() - usize::from(key == "text")];
        let request = self.lines.iter().find_map(|line| line.rest.get("request")?.get(key));
        request.or_else(|| outer.iter().find_map(|line| line.rest.get(key))).filter(|value| !value.is_null())
    }

    fn prompt(&self) -> Run {
        let counted = self.parts().find_map(|part| Some(part.prompt_tokens? as usize));
        let asked = || {
            let ids = match ["input_ids", "prompt", "text"].into_iter().find_map(|key| self.asked(key))? {
                Value::String(text) => self.reader.outline.speller.as_ref()?.tokenize(text).ok()?,
                ids => Vec::deserialize(ids).ok()?,
            };
            // The server may have added tokens, or used a template.
            (Some(ids.len()) == counted).then_some(ids)
        };
        let ids = self.parts().find_map(|part| part.prompt_token_ids.clone()).or_else(asked);
        Run { count: ids.as_ref().map(Vec::len).or(counted), ids }
    }

    fn output(&self) -> Run {
        let listed = |part: &Part| {
            let ids = part.output_ids.as_ref()?;
            Vec::deserialize(ids.get(self.index).filter(|own| own.is_array()).unwrap_or(ids)).ok()
        };
        let ids = self.parts().find_map(|part| part.token_ids.clone().or_else(|| listed(part)));
        let counted = self.parts().find_map(|part| Some(part.completion_tokens? as usize));
        Run { count: ids.as_ref().map(Vec::len).or(counted), ids }
    }

    /// A server may call its model anything, so another name is only worth a note.
    fn other_model(&self) -> Option<String> {
        let (named, own) = (self.response.rest.get("model")?.as_str()?, &self.reader.outline.info.name);
        let last = |name: &str| name.trim_end_matches('/').rsplit('/').next().map(str::to_lowercase);
        (last(named) != last(own)).then(|| {
            format!("Responses that name the model {} were read as of {own}.", shortened(named, 100))
        })
    }
}
