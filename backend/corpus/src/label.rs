//! Reads and sets labels, whatever the case of their keys.

use routescope_shared::api::Labels;
use routescope_shared::filter::folded;
use serde_json::{Map, Value};

/// Whether two keys are the same to a filter. ASCII ones are compared without allocating.
pub fn is_key(name: &str, key: &str) -> bool {
    if name.is_ascii() && key.is_ascii() {
        name.trim().eq_ignore_ascii_case(key.trim())
    } else {
        folded(name) == folded(key)
    }
}

pub fn label(labels: &Map<String, Value>, key: &str) -> Option<String> {
    labels.iter().find(|(name, _)| is_key(name, key)).and_then(|(_, value)| as_text(value))
}

/// Replaces a label, whatever the case of its key. `None` removes it.
pub fn set_label(labels: &mut Map<String, Value>, key: &str, value: impl Into<Value>) {
    labels.retain(|name, _| !is_key(name, key));
    labels.extend(Some((key.trim().into(), value.into())).filter(|(_, value)| !value.is_null()));
}

/// A label as typed in a table or an option, with the type it would have in JSON.
pub fn typed_value(typed: &str) -> Value {
    let typed = typed.trim();
    // pandas writes whole numbers as 12.0 in any column that has an empty cell.
    let whole = typed.trim_suffix(".0");
    match (typed.to_lowercase().parse::<bool>(), whole.parse::<i64>()) {
        (Ok(truth), _) => truth.into(),
        (_, Ok(number)) if number.to_string() == whole => number.into(),
        _ if typed.is_empty() => Value::Null,
        _ => typed.into(),
    }
}

/// The labels that people read. A list of verses is for programs.
pub fn labels_as_text(labels: &Map<String, Value>) -> Labels {
    let shown = labels.iter().filter(|(key, value)| !(is_key(key, "verses") && value.is_array()));
    shown.filter_map(|(key, value)| Some((key.clone(), as_text(value)?))).collect()
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
