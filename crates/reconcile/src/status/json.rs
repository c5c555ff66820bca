//! Paths into a JSON value, and equality as an API server sees it.

use std::fmt;

use serde_json::{Map, Value};
use tributary_json::Pointer;

/// The keys that lead to one value. It prints as a JSON Pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Path(pub(crate) Vec<String>);

impl Path {
    pub(crate) fn new(keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(keys.into_iter().map(|key| key.as_ref().to_owned()).collect())
    }

    pub(crate) fn pointer(&self) -> Pointer {
        Pointer::to(&self.0)
    }

    pub(crate) fn child(&self, key: &str) -> Self {
        Self::new(self.0.iter().map(String::as_str).chain([key]))
    }

    /// The paths of the objects between the root and this value, outermost first.
    pub(crate) fn containers(&self) -> impl Iterator<Item = Self> {
        (1..self.0.len()).map(|length| Self::new(&self.0[..length]))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == theirs)
    }

    pub(crate) fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, key| match value {
            Value::Array(elements) => elements.get(position(key)?),
            _ => value.get(key),
        })
    }

    pub(crate) fn get_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        descend(&self.0, root)
    }

    /// Returns the value at this path, inserting null if there is none. Anything on the way that is
    /// not an object is replaced with one.
    pub(crate) fn make<'a>(&self, root: &'a mut Value) -> &'a mut Value {
        self.0.iter().fold(root, |value, key| {
            if !value.is_object() {
                *value = Map::new().into();
            }
            &mut value[key]
        })
    }

    /// Removes the value here, and then each container that is empty.
    pub(crate) fn clear(&self, root: &mut Value) {
        self.remove(root);
        for container in (1..self.0.len()).rev().map(|length| &self.0[..length]) {
            if descend(container, root).is_some_and(|value| is_zero(value)) {
                remove(container, root);
            }
        }
    }

    pub(crate) fn remove(&self, root: &mut Value) {
        remove(&self.0, root);
    }
}

fn descend<'a>(keys: &[String], root: &'a mut Value) -> Option<&'a mut Value> {
    keys.iter().try_fold(root, |value, key| match value {
        Value::Array(elements) => elements.get_mut(position(key)?),
        _ => value.get_mut(key),
    })
}

fn remove(keys: &[String], root: &mut Value) {
    if let Some((key, above)) = keys.split_last()
        && let Some(Value::Object(container)) = descend(above, root)
    {
        container.remove(key);
    }
}

/// Parses an array index as a JSON Pointer does, with no sign and no leading zero.
fn position(key: &str) -> Option<usize> {
    key.parse().ok().filter(|position: &usize| position.to_string() == key)
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.pointer().fmt(f)
    }
}

/// Compares two values, with `1` equal to `1.0`, because a server may store either as the other.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => {
            a == b || (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

pub(crate) fn same_or_both_absent(a: Option<&Value>, b: Option<&Value>) -> bool {
    a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| same(a, b))
}

/// Whether a built-in kind would leave this value out, or fill it in, without meaning anything.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

/// Whether a value consists only of objects, arrays and nulls.
pub(crate) fn has_no_scalars(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().all(has_no_scalars),
        Value::Object(members) => members.values().all(has_no_scalars),
        other => other.is_null(),
    }
}

/// Describes each path at which a server did not store what was sent. Zero values are ignored.
pub(crate) fn differences(at: &Path, sent: &Value, kept: &Value, found: &mut Vec<String>) {
    match (sent, kept) {
        _ if same(sent, kept) || is_zero(sent) && is_zero(kept) => {}
        (Value::Object(ours), Value::Object(theirs)) => {
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                differences(&at.child(key), &sent[key], &kept[key], found);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            for (index, (sent, kept)) in ours.iter().zip(theirs).enumerate() {
                differences(&at.child(&index.to_string()), sent, kept, found);
            }
        }
        (_, Value::Null) => found.push(format!("{at} was pruned")),
        (Value::Null, _) => found.push(format!("{at} was defaulted")),
        _ => found.push(format!("{at} was changed")),
    }
}

/// A strong hash. `serde_json` keeps keys sorted, so equal values have equal text.
pub(crate) fn hash(value: &impl serde::Serialize) -> blake3::Hash {
    let mut text = Vec::with_capacity(1000);
    _ = serde_json::to_writer(&mut text, value);
    blake3::hash(&text)
}
