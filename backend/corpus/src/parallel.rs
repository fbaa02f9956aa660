//! Parallel versions: on each line a `ref`, and under `versions` the verses of each as `{"n", "text"}`.

use crate::intake::{Intake, Unit};
use crate::jsonl::{each_object, take, take_text};
use crate::label::{is_key, label, set_label};
use crate::scripture::{self, join, verse_range};
use crate::{Reference, labels, pattern};
use anyhow::{Context, Result, bail, ensure};
use routescope_shared::filter::folded;
use routescope_shared::relay::Layout;
use routescope_shared::spacing::flow;
use serde_json::{Map, Value};

pub fn is_parallel(opening: &str) -> bool {
    pattern!(r#"(?i)"\s*versions\s*"\s*:\s*\{\s*"[^"]*"\s*:\s*\[\s*\{"#).is_match(opening)
}

pub fn read(text: &str, intake: &mut Intake) -> Result<()> {
    let read_line = |mut line: Map<String, Value>| {
        let reference = take_text(&mut line, "ref")?;
        let Value::Object(versions) = take(&mut line, "versions")? else {
            bail!("\"versions\" is not an object such as {{\"KJV\": [{{\"n\": 1, \"text\": \"…\"}}]}}")
        };
        versions.into_iter().try_for_each(|(version, verses)| {
            add_version(&reference, &version, verses, &line, intake)
                .with_context(|| format!("version {version}"))
        })
    };
    each_object(text, read_line).map(drop)
}

fn add_version(
    typed: &str,
    version: &str,
    verses: Value,
    line: &Map<String, Value>,
    intake: &mut Intake,
) -> Result<()> {
    // A label given as an object has a value for each version.
    let mut own = Map::new();
    for (key, value) in line {
        let of_version = |values: &Map<_, Value>| {
            values
                .iter()
                .find(|(name, _): &(&String, _)| is_key(name, version))
                .map(|(_, value)| value.clone())
        };
        set_label(&mut own, &key.to_lowercase(), value.as_object().map_or(Some(value.clone()), of_version));
    }
    let layout = label(&own, "layout").map_or("verse".into(), |layout| folded(&layout));
    let layout = Layout::named(&layout)
        .with_context(|| format!("the layout is {layout:?}, not \"verse\" or \"prose\""))?;
    let (text, verses) = join(numbered_words(verses, intake)?, layout);
    let mut labels = match typed.parse::<Reference>() {
        Ok(reference) if reference.verses.is_none() => {
            scripture::reference_labels(&reference.covering(&verses), Some(version))
        }
        Ok(reference) => scripture::reference_labels(&reference, Some(version)),
        Err(_) => {
            let title = format!("{typed} ({version})");
            labels! { "title": &*title, "work": &*title, "ref": typed, "version": version }
        }
    };
    labels.extend(own);
    set_label(&mut labels, "layout", layout.name());
    intake.add_verses(&text, &verses, labels, Unit::Record)
}

fn numbered_words(verses: Value, intake: &mut Intake) -> Result<Vec<((u16, u16), String)>> {
    let verses: Vec<Map<String, Value>> = serde_json::from_value(verses)
        .ok()
        .context("it is not a list of verses such as {\"n\": 1, \"text\": \"…\"}")?;
    let (mut numbered, mut previous) = (Vec::new(), None);
    for mut verse in verses {
        let number = take(&mut verse, "n")?;
        let (first, last) = verse_range(number.to_string().trim_matches('"').trim_end_matches(".0"))
            .with_context(|| format!("\"n\" is {number}, not a number or a range such as \"1-3\""))?;
        ensure!(previous < Some(first), "verse {number} is repeated or out of order");
        previous = Some(last);
        let typed = take_text(&mut verse, "text").with_context(|| format!("verse {number}"))?;
        let words = flow(&typed);
        if words.is_empty() {
            intake.changes.note("Left out verses without words", &format!("verse {number}"), "");
        } else {
            intake.changes.note("Closed up white space inside a verse", &typed, &words);
            numbered.push(((first, last), words));
        }
    }
    Ok(numbered)
}
