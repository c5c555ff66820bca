//! Matches a part of a status, for `statusIncludes`.

use std::cmp::Reverse;

use serde_json::Value;

/// The fields that say which item of a list is meant.
const IDENTIFYING_FIELDS: [&str; 2] = ["type", "name"];

/// Returns the part of `actual` that `expected` is about. It equals `expected` if the two match.
///
/// A map keeps only the expected fields, with null for an absent one. A list keeps the closest item
/// for each expected one. An empty map or list is compared whole, or it would match anything.
pub(super) fn select(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(_) | Value::Null) if !fields.is_empty() => {
            fields.iter().map(|(key, field)| (key, select(field, &actual[key]))).collect()
        }
        (Value::Array(expected), Value::Array(actual)) if !expected.is_empty() => {
            select_items(expected, actual)
        }
        _ => actual.clone(),
    }
}

/// Whether `selected` has every map, list and item of `expected`, so that only values differ.
pub(super) fn has_same_shape(expected: &Value, selected: &Value) -> bool {
    match expected {
        Value::Object(fields) => fields
            .iter()
            .all(|(key, field)| selected.is_object() && has_same_shape(field, &selected[key])),
        Value::Array(items) => items.iter().enumerate().all(|(at, item)| {
            selected.get(at).is_some_and(|selected| {
                is_same_item(item, selected) && has_same_shape(item, selected)
            })
        }),
        _ => true,
    }
}

/// An expected item that nothing matches is compared with the closest of the items that are left.
fn select_items(expected: &[Value], actual: &[Value]) -> Value {
    let is_match = |expected: &Value, actual: &Value| select(expected, actual) == *expected;
    let mut left: Vec<_> =
        actual.iter().filter(|item| !expected.iter().any(|one| is_match(one, item))).collect();
    let select_item = |wanted: &Value| {
        if actual.iter().any(|item| is_match(wanted, item)) {
            return Some(wanted.clone());
        }
        let closeness = |item: &Value| {
            let fields = wanted.as_object().into_iter().flatten();
            let matching = fields.filter(|(key, field)| is_match(field, &item[key]));
            (is_same_item(wanted, item), matching.count())
        };
        let closest = (0..left.len()).min_by_key(|&at| Reverse(closeness(left[at])))?;
        Some(select(wanted, left.remove(closest)))
    };
    expected.iter().filter_map(select_item).collect()
}

fn is_same_item(expected: &Value, actual: &Value) -> bool {
    IDENTIFYING_FIELDS.iter().all(|key| expected.get(key).is_none_or(|value| *value == actual[key]))
}
