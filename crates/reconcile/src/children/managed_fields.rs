//! Tells from `managedFields` whether a child still has all that was applied to it.
//!
//! Whoever changes or removes a field takes it out of our set. A default, a normalised value or a
//! webhook's change to our own request does not. So no value has to be compared.

use serde_json::{Map, Value, json};
use tributary_client::FIELD_MANAGER;

/// An adoption sets only the ownerReference. Under our own manager, it would remove the fields that we
/// once applied to a child that was orphaned since.
pub(super) const ADOPTION_MANAGER: &str = "tributary-adoption";
/// Marks a list that another manager has replaced whole.
const FILLED: &str = "filled";

/// Whether we have applied or adopted an object, or `None` if it has no `managedFields`.
pub(super) fn has_own_apply(object: &Value) -> Option<bool> {
    let mut entries = object["metadata"]["managedFields"].as_array()?.iter();
    Some(entries.any(|one| is_apply_by(FIELD_MANAGER, one) || is_apply_by(ADOPTION_MANAGER, one)))
}

fn is_apply_by(manager: &str, entry: &Value) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

/// Returns the `fieldsV1` of our applies to an object, or `None` if it has no `managedFields`.
pub(super) fn own_fields(object: &Value) -> Option<Value> {
    let entries = object["metadata"]["managedFields"].as_array()?;
    let (ours, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| is_apply_by(FIELD_MANAGER, entry));
    let mut fields = ours.first().map_or(json!({}), |entry| entry["fieldsV1"].clone());
    let others = others.iter().filter(|entry| entry["subresource"] != "status");
    let others: Vec<_> = others.map(|entry| &entry["fieldsV1"]).collect();
    mark_emptied(&mut fields, object, &others);
    others.iter().for_each(|theirs| mark_filled(&mut fields, theirs, object));
    Some(fields)
}

/// An empty set stands for a value that is owned whole, but also for a map that has lost each of our
/// fields. This writes the second as `{".": {}}`. Such a map is empty, or others own its fields.
fn mark_emptied(fields: &mut Value, live: &Value, others: &[&Value]) {
    let Some(members) = fields.as_object_mut() else { return };
    if members.is_empty() {
        let has_fields = |set: &&Value| keys(set).any(|key| key != ".");
        if live.as_object().is_some_and(Map::is_empty) || others.iter().any(has_fields) {
            members.insert(".".to_owned(), json!({}));
        }
        return;
    }
    for (step, below) in members {
        let others: Vec<_> = others.iter().filter_map(|set| set.get(step)).collect();
        mark_emptied(below, follow(step, live), &others);
    }
}

/// An empty list is missing from our set if someone has replaced it, but also if its items have keys.
/// This marks the first case, in which they own a list that is not empty.
fn mark_filled(fields: &mut Value, theirs: &Value, live: &Value) {
    let Some(members) = fields.as_object_mut() else { return };
    for (step, theirs) in theirs.as_object().into_iter().flatten() {
        let live = follow(step, live);
        match members.get_mut(step) {
            Some(ours) if is_whole(ours) => {}
            Some(ours) => mark_filled(ours, theirs, live),
            None if is_whole(theirs) && live.get(0).is_some() => {
                members.insert(step.clone(), json!({FILLED: {}}));
            }
            None => {
                let mut marks = json!({});
                mark_filled(&mut marks, theirs, live);
                members.extend((!is_whole(&marks)).then(|| (step.clone(), marks)));
            }
        }
    }
}

/// Returns the value that each of these fields has in the live object.
pub(super) fn values<'a>(fields: &Value, live: &'a Value) -> Vec<&'a Value> {
    match fields.as_object().filter(|members| !members.is_empty()) {
        Some(members) => {
            members.iter().flat_map(|(step, below)| values(below, follow(step, live))).collect()
        }
        None => vec![live],
    }
}

fn follow<'a>(step: &str, live: &'a Value) -> &'a Value {
    let found = match step.split_once(':') {
        Some(("f", name)) => live.get(name),
        Some(("k", _)) => live.as_array().into_iter().flatten().find(|item| names(step, item)),
        _ => None,
    };
    found.unwrap_or(&Value::Null)
}

/// Returns the path of a field of `wanted` that is not among `fields`.
pub(super) fn lost_field(wanted: &Value, fields: &Value) -> Option<String> {
    let mut members = wanted.as_object()?.iter();
    members.find_map(|(name, value)| match &**name {
        // The server tracks no manager for an object's identity.
        "apiVersion" | "kind" => None,
        "metadata" => ["labels", "annotations", "finalizers"].into_iter().find_map(|name| {
            let lost = lost_in(&value[name], fields["f:metadata"].get(format!("f:{name}")))?;
            Some(format!(".metadata.{name}{lost}"))
        }),
        _ => lost_in(value, fields.get(format!("f:{name}"))).map(|lost| format!(".{name}{lost}")),
    })
}

fn lost_in(wanted: &Value, fields: Option<&Value>) -> Option<String> {
    if fields.is_some_and(is_whole) {
        return None;
    }
    match wanted {
        Value::Null => None,
        Value::Array(_) if fields.is_some_and(|fields| fields.get(FILLED).is_some()) => {
            Some(String::new())
        }
        Value::Object(members) if !members.is_empty() => {
            members.iter().find_map(|(name, value)| {
                let below = fields.and_then(|fields| fields.get(format!("f:{name}")));
                lost_in(value, below).map(|lost| format!(".{name}{lost}"))
            })
        }
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            let sets = fields.and_then(Value::as_object).into_iter().flatten();
            // Several sets fit an item that leaves a part of its key to a default.
            let fitting = sets.filter(|(step, _)| names(step, item));
            let lost = fitting.map(|(_, below)| lost_in(item, Some(below))).min();
            lost.unwrap_or(Some(String::new())).map(|lost| format!("[{index}]{lost}"))
        }),
        _ => fields.is_none().then(String::new),
    }
}

/// Whether a step such as `k:{"name":"web"}` or `v:"a"` can name this item of a list.
fn names(step: &str, item: &Value) -> bool {
    let Some((form, text)) = step.split_once(':') else { return false };
    match (form, serde_json::from_str(text)) {
        ("k", Ok(Value::Object(key))) => {
            key.iter().all(|(name, value)| item[name].is_null() || item[name] == *value)
        }
        ("v", Ok(value)) => *item == value,
        _ => false,
    }
}

/// Whether a set stands for one value, and lists nothing below it.
fn is_whole(set: &Value) -> bool {
    keys(set).next().is_none()
}

fn keys(set: &Value) -> impl Iterator<Item = &String> {
    set.as_object().into_iter().flat_map(Map::keys)
}
