//! Corpora as JSON Lines: an object for each passage, with `text` and any labels.

use crate::intake::{Intake, Unit};
use crate::label::is_key;
use crate::passage::{Passage, with_line_feeds};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

/// Objects may be indented, set apart by empty lines, or wrapped in one JSON list.
pub fn parse(text: &str) -> Result<Vec<Passage>> {
    each_object(text, |mut labels| Passage::new(&take_text(&mut labels, "text")?, labels))
}

pub(crate) fn read(text: &str, intake: &mut Intake) -> Result<()> {
    let key = intake.options.text_column.clone().unwrap_or("text".into());
    each_object(text, |mut labels| {
        intake.add(&with_line_feeds(&take_text(&mut labels, &key)?), labels, Unit::Record)
    })
    .map(drop)
}

/// Reads every object, and says where one failed.
pub(crate) fn each_object<T>(
    text: &str,
    mut read: impl FnMut(Map<String, Value>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut read = |value| match value {
        Value::Object(object) => read(object),
        _ => bail!("this is not a JSON object"),
    };
    let mut results = Vec::new();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    loop {
        let rest = text[values.byte_offset()..].trim_start();
        let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        match values.next() {
            None => break,
            Some(Err(error)) => {
                bail!("line {} is not a JSON object such as {{\"text\": \"…\"}} ({error})", line())
            }
            Some(Ok(Value::Array(items))) => {
                for (index, item) in items.into_iter().enumerate() {
                    let place = || format!("item {} of the list on line {}", index + 1, line());
                    results.push(read(item).with_context(place)?);
                }
            }
            Some(Ok(value)) => results.push(read(value).with_context(|| format!("line {}", line()))?),
        }
    }
    ensure!(!results.is_empty(), "it holds no passages");
    Ok(results)
}

/// Removes a value, whatever the case of its key.
pub(crate) fn take(object: &mut Map<String, Value>, key: &str) -> Result<Value> {
    let keys: Vec<String> = object.keys().filter(|name| is_key(name, key)).cloned().collect();
    match keys.as_slice() {
        [key] => Ok(object.remove(key).unwrap_or_default()),
        [] => bail!("there is no {key:?} among the keys {:?}", object.keys().collect::<Vec<_>>()),
        _ => bail!("the keys {keys:?} could each be the {key}"),
    }
}

pub(crate) fn take_text(object: &mut Map<String, Value>, key: &str) -> Result<String> {
    serde_json::from_value(take(object, key)?).map_err(|_| anyhow!("{key:?} is not a string"))
}

pub fn line(passage: &Passage) -> String {
    let mut object = passage.labels.clone();
    object.insert("text".into(), passage.text.clone().into());
    Value::Object(object).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_variants_read_the_same() {
        let clean = parse("{\"text\":\"a\\nb\",\"n\":1}\n{\"text\":\"c\"}\n").unwrap();
        assert_eq!((clean[0].label("N").as_deref(), clean.len()), (Some("1"), 2));
        for variant in [
            "\r\n{\"text\":\"a\\r\\nb\",\"n\":1}\r\n\r\n{\"text\":\"c\"}",
            "{\n  \"n\": 1,\n  \"Text\": \"a\\rb\"\n}\r{\"TEXT \":\"c\"}",
            "[{\"text\":\"a\\nb\",\"n\":1},\n {\"text\":\"c\"}]",
        ] {
            assert_eq!(parse(variant).unwrap(), clean);
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (input, reason) in [
            ("My corpus\n{\"text\":\"a\"}", "line 1 is not a JSON object"),
            (
                "{\"text\":\"a\"}\n\n{\"body\":\"b\"}",
                "line 3: there is no \"text\" among the keys [\"body\"]",
            ),
            ("{\"text\":\"a\"}\n{\"text\":\" \"}", "line 2: the text is empty"),
            ("{\"text\":7}", "line 1: \"text\" is not a string"),
            (
                "{\"text\":\"a\",\"Text\":\"b\"}",
                "line 1: the keys [\"Text\", \"text\"] could each be the text",
            ),
            ("{\"text\":\"a\"}\n{\"text\":\"cut", "line 2 is not a JSON object"),
            ("\n", "it holds no passages"),
        ] {
            let message = format!("{:#}", parse(input).unwrap_err());
            assert!(message.starts_with(reason), "{message}");
        }
    }

    #[test]
    fn any_passage_survives_export_and_no_prefix_of_it_panics() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut text = || -> String {
                let letters = ['a', '\n', '"', '\\', '\u{2028}', '😀', 'ש', '{', ' '];
                (0..8).map(|_| rng.choice(letters).unwrap()).chain(['z']).collect()
            };
            let labels = serde_json::json!({ text(): [text(), 1.5, null] });
            let passage = Passage::new(&text(), labels.as_object().unwrap().clone()).unwrap();
            let line = line(&passage);
            assert_eq!(parse(&line).unwrap(), [passage]);
            assert!(line.char_indices().all(|(end, _)| parse(&line[..end]).is_err()));
        }
    }
}
