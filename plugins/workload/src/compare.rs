//! Compares two objects at a pointer.

use serde_json::Value;
use tributary_pointer::EVERY;

/// Whether two objects have the same values in the same places. Null is as good as absent.
pub(crate) fn agree(path: &[String], a: &Value, b: &Value) -> bool {
    let Some((segment, rest)) = path.split_first() else { return a == b };
    let agree_at = |key: &str| agree(rest, member(a, key), member(b, key));
    match segment.as_str() {
        EVERY => keys(a).iter().chain(&keys(b)).all(|key| agree_at(key)),
        key => agree_at(key),
    }
}

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => members.keys().cloned().collect(),
        Value::Array(elements) => (0..elements.len()).map(|at| at.to_string()).collect(),
        _ => Vec::new(),
    }
}

fn member<'a>(value: &'a Value, key: &str) -> &'a Value {
    match key.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[key],
    }
}
