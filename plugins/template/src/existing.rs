//! Tells which children exist.

use serde::Deserialize;
use tributary_sdk::{Group, Result};

/// The namespace and the name of a child.
#[derive(Deserialize)]
pub(crate) struct Key {
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl Key {
    /// A child of a namespaced parent need not name its namespace, and a cluster-scoped child has
    /// none, whatever it names.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let is_unset = |key: &Self| key.namespace.as_ref().is_none_or(String::is_empty);
        self.name == other.name
            && (is_unset(self) || is_unset(other) || self.namespace == other.namespace)
    }
}

/// The keys of a group's children, which the host shows whatever fields were asked for.
pub(crate) fn keys(group: &Group) -> Result<Vec<Key>> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Key,
    }

    Ok(group.objects()?.into_iter().map(|Object { metadata }| metadata).collect())
}
