//! Fills in the parent's status, as far as it can be computed.
//!
//! The host derives a missing `Ready` or `health` from the children. So such a value is never left out
//! because it cannot be computed, which could turn a `False` into a `True`.

use serde_json::{Map, Value, json};
use tributary_plugin_cel::embedded::Scope;

use crate::pattern::Pattern;

const CONDITIONS: &str = "conditions";
const READY: &str = "Ready";
/// The host adds these fields where a status lacks them, but not where they are null.
const HEALTH_FIELDS: [&str; 4] = ["health", "healthy", "total", "unhealthy"];

pub(crate) fn fill(status: &Pattern, scope: &Scope) -> Map<String, Value> {
    let fill_member = |(key, value): (String, &Pattern)| {
        let value = if key == CONDITIONS {
            conditions(value, scope).map(with_text_statuses)
        } else if HEALTH_FIELDS.contains(&&*key) {
            value.fill(scope).unwrap_or(Some(Value::Null))
        } else {
            value.fill_what_can_be(scope)
        };
        Some((key, value?))
    };
    status.members(scope).filter_map(fill_member).collect()
}

/// An error is not passed on, because the call may be about to create the child that is missing.
fn conditions(list: &Pattern, scope: &Scope) -> Option<Value> {
    let Pattern::List(elements) = list else {
        return list.fill(scope).unwrap_or_else(|cause| Some(json!([unknown(READY, &cause)])));
    };
    let (mut conditions, mut untyped) = (Vec::new(), None);
    for element in elements {
        match element.fill(scope) {
            Ok(condition) => conditions.extend(condition),
            Err(cause) => match element.fill_at(&["type"], scope) {
                Ok(Some(Value::String(type_))) => conditions.push(unknown(&type_, &cause)),
                _ => untyped = untyped.or(Some(cause)),
            },
        }
    }
    // A condition whose type is not known may be `Ready`, unless another one is.
    if !conditions.iter().any(|condition| condition["type"] == READY) {
        conditions.extend(untyped.map(|cause| unknown(READY, &cause)));
    }
    Some(conditions.into())
}

/// Turns the bool that an expression gives into the text that a condition needs.
fn with_text_statuses(mut conditions: Value) -> Value {
    let all = conditions.as_array_mut().into_iter().flatten();
    for status in all.filter_map(|condition| condition.get_mut("status")) {
        if let Some(holds) = status.as_bool() {
            *status = if holds { "True" } else { "False" }.into();
        }
    }
    conditions
}

fn unknown(type_: &str, cause: &str) -> Value {
    json!({"type": type_, "status": "Unknown", "reason": "NotComputed", "message": cause})
}
