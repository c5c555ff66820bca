//! Detects two Aggregations or Controllers that would write the same part of the same parent.

use std::collections::BTreeSet;

use tributary_cache::Entry;
use tributary_client::{GroupKind, Key, Kind, Labels, Selector};

use super::aggregation::Rules;
use super::served_kind::ServedKind;
use crate::failure::{Failure, Reason};
use crate::status::Ownership;

/// The parents that an Aggregation selects, and the part of them that it owns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The name of the Aggregation or the Controller.
    pub aggregation: String,
    /// Which of the two it is.
    pub resource_kind: ServedKind,
    /// The parents' kind.
    pub kind: Kind,
    /// The parents' namespaces, or none for all.
    pub namespaces: BTreeSet<String>,
    /// The parents' labels.
    pub selector: Selector,
    pub(crate) ownership: Ownership,
    /// Two Controllers with one kind of child would delete each other's.
    children: Vec<GroupKind>,
}

impl Claim {
    /// Returns a field, a condition or a kind of child that both would own, if they selected the same
    /// parent.
    pub fn overlap(&self, rules: &Rules) -> Option<String> {
        let other = &rules.parent.kind;
        let same_kind = (self.kind.group(), &self.kind.kind) == (other.group(), &other.kind);
        let children = || {
            let shared = child_kinds(rules).find(|kind| self.children.contains(kind))?;
            Some(format!("the children of kind {shared}"))
        };
        same_kind.then(|| rules.ownership.overlap(&self.ownership).or_else(children)).flatten()
    }

    /// Returns the conflict that keeps a younger Aggregation with these rules from writing to this
    /// parent.
    pub fn conflict(&self, rules: &Rules, parent: &Entry) -> Option<Failure> {
        let part = self.selects(parent).then(|| self.overlap(rules))??;
        let message = format!("the older {} {} owns {part}", self.resource_kind, self.aggregation);
        Some(Failure::new(Reason::Conflict, message))
    }

    /// Whether the Aggregation selects this object, which must be of its parent kind.
    pub fn selects(&self, parent: &Entry) -> bool {
        self.covers(parent.key(), parent.labels())
    }

    pub(crate) fn covers(&self, key: &Key, labels: &Labels) -> bool {
        let in_scope = |name| self.namespaces.is_empty() || self.namespaces.contains(name);
        key.namespace().is_none_or(in_scope) && self.selector.matches(labels)
    }
}

impl Rules {
    /// Returns the claim of an Aggregation with this name and these rules.
    pub fn claim(&self, aggregation: &str) -> Claim {
        Claim {
            aggregation: aggregation.to_owned(),
            kind: self.parent.kind.clone(),
            namespaces: self.parent.namespaces.clone(),
            selector: self.parent.selector.clone(),
            ownership: self.ownership.clone(),
            resource_kind: self.resource_kind(),
            children: child_kinds(self).collect(),
        }
    }
}

fn child_kinds(rules: &Rules) -> impl Iterator<Item = GroupKind> {
    rules.children().iter().map(|children| children.kind.group_kind())
}
