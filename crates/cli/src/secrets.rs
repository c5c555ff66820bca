//! Keeps the values of Secrets out of what is printed.
//!
//! A Secret is found at any depth, so one that is part of a list, a config or another object counts too.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// What is printed in place of a value. It is not base64, so a server refuses the printed Secret.
pub(crate) const HIDDEN: &str = "(hidden)";
/// Any other field may have values, since a transform or a typing error can put them there.
const PUBLIC: [&str; 6] =
    ["apiVersion", "kind", "metadata", "type", "immutable", "tributary.dev/health"];

/// Which value of which Secret is meant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    namespace: String,
    name: String,
    field: String,
    key: String,
}

/// Hides every Secret's values.
pub(crate) fn hide(root: &mut Value) {
    visit(root, &mut |_, value| *value = HIDDEN.into());
}

/// Hides the values of what is known to be a Secret, whatever a transform has made of it.
pub(crate) fn hide_transformed(secret: &mut Value) {
    let Value::Object(fields) = secret else { return *secret = HIDDEN.into() };
    fields.entry("metadata").or_insert_with(|| Map::new().into());
    visit_secret(fields, &mut |_, value| *value = HIDDEN.into());
}

/// Hides the values on both sides of a diff, so that it still shows which of them have changed.
pub(crate) fn hide_in_diff(before: &mut Value, after: &mut Value) {
    let (old, new) = (values(before), values(after));
    for (side, others, changed) in [(before, new, "(hidden, old)"), (after, old, "(hidden, new)")] {
        visit(side, &mut |place, value| {
            let has_changed = others.get(&place).is_some_and(|other| other != value);
            *value = if has_changed { changed } else { HIDDEN }.into();
        });
    }
}

/// Hides each value that `known` does not have in the same place.
pub(crate) fn hide_unknown(root: &mut Value, known: &Value) {
    let known = values(known);
    visit(root, &mut |place, value| {
        if known.get(&place) != Some(value) {
            *value = HIDDEN.into();
        }
    });
}

/// Returns every Secret's values.
pub(crate) fn values(root: &Value) -> BTreeMap<Place, Value> {
    let mut found = BTreeMap::new();
    visit(&mut root.clone(), &mut |place, value| _ = found.insert(place, value.take()));
    found
}

fn visit(root: &mut Value, visitor: &mut impl FnMut(Place, &mut Value)) {
    let is_secret = root["kind"] == "Secret" && root["apiVersion"] == "v1";
    match root {
        Value::Object(secret) if is_secret => visit_secret(secret, visitor),
        Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, visitor)),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, visitor)),
        _ => {}
    }
}

fn visit_secret(secret: &mut Map<String, Value>, visitor: &mut impl FnMut(Place, &mut Value)) {
    let text = |field| Some(secret.get("metadata")?.get(field)?.as_str()?.to_owned());
    let (namespace, name) =
        (text("namespace").unwrap_or_default(), text("name").unwrap_or_default());
    let place = |field: &str, key: &str| Place {
        namespace: namespace.clone(),
        name: name.clone(),
        field: field.to_owned(),
        key: key.to_owned(),
    };
    // A reference to a Secret has its kind too, but no metadata.
    let is_reference = !secret.contains_key("metadata");
    for (field, content) in secret.iter_mut() {
        let is_data = field == "data" || field == "stringData";
        match content {
            _ if !is_data && (is_reference || PUBLIC.contains(&field.as_str())) => {}
            Value::Null => {}
            Value::Object(entries) => {
                entries.iter_mut().for_each(|(key, value)| visitor(place(field, key), value));
            }
            other => visitor(place(field, ""), other),
        }
    }
    let annotations =
        secret.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    for (key, value) in annotations.and_then(Value::as_object_mut).into_iter().flatten() {
        if is_copy(key, value) {
            visitor(place("annotations", key), value);
        }
    }
}

/// Whether a Secret's annotation holds a copy of the Secret, as kubectl and other tools leave one.
fn is_copy(annotation: &str, value: &Value) -> bool {
    const MARKS: [&str; 4] = [r#""data""#, r#""stringData""#, "data:", "stringData:"];
    const GZIP_IN_BASE64: &str = "H4sI";
    let text = value.as_str().unwrap_or_default();
    annotation.ends_with("last-applied-configuration")
        || text.starts_with(GZIP_IN_BASE64)
        || MARKS.iter().any(|mark| text.contains(mark))
}
