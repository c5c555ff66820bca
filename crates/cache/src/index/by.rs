//! The terms by which a join on equal values finds an entry.

use serde_json::Value;

use crate::compound_key::CompoundKey;
use crate::entry::Entry;

/// What an index is keyed by. Each variant gives an entry's terms, under which it can be found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IndexBy {
    /// Its name.
    Name,
    /// Its UID.
    Uid,
    /// Its owners' UIDs.
    Owners,
    /// The value of one label.
    Label(String),
    /// The scalars in one capture, or in the lists that it holds, as text.
    Values(usize),
    /// Several scalars together.
    Compound(CompoundKey),
}

impl IndexBy {
    /// The entry's terms, in order and each once.
    pub fn of(&self, entry: &Entry) -> Vec<String> {
        let mut terms = match self {
            Self::Name => vec![entry.key().name().to_owned()],
            Self::Uid => vec![entry.uid().to_owned()],
            Self::Owners => entry.owners().map(str::to_owned).collect(),
            Self::Label(key) => entry.labels().get(key).map(str::to_owned).into_iter().collect(),
            Self::Values(slot) => entry
                .captured(*slot)
                .filter_map(|text| serde_json::from_str(text).ok())
                .flat_map(|value| match value {
                    Value::Array(values) => values,
                    value => vec![value],
                })
                .filter_map(scalar_text)
                .collect(),
            Self::Compound(key) => key.terms(entry),
        };
        terms.sort_unstable();
        terms.dedup();
        terms
    }
}

pub(crate) fn scalar_text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
