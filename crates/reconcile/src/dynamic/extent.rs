//! Tells where the children of a few parents can be, for commands that list no more than that.

use std::collections::BTreeSet;

use serde_json::json;
use tributary_cache::{Entry, IndexBy, Query};
use tributary_client::{GroupKind, Key, Selector};

use crate::matching::Join;

/// A selector goes into a URL, whose length servers limit.
const MAX_VALUES: usize = 64;

/// The objects that a dynamic source reads for some parents. It may cover more, but never less.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// The only namespaces that matter, or `None` for all. Cluster-scoped objects matter too.
    pub namespaces: Option<BTreeSet<String>>,
    /// Every child fits it.
    pub selector: Selector,
    /// For an inventory, the objects that have been looked up so far.
    pub listed: Option<Vec<(GroupKind, Key)>>,
    /// The Helm releases that have been looked up so far.
    pub releases: Vec<Key>,
}

impl Join {
    /// A selector that every child of these parents fits.
    pub(super) fn common_selector(&self, parents: &[Entry]) -> Option<Selector> {
        if let Self::Equal { upper, lower: IndexBy::Label(key) } = self {
            let values: BTreeSet<_> = parents.iter().flat_map(|parent| upper.of(parent)).collect();
            let requirement = json!({"key": key, "operator": "In", "values": values});
            let selector = Selector::from_json(&json!({"matchExpressions": [requirement]}));
            return selector.ok().filter(|_| values.len() <= MAX_VALUES);
        }
        let [parent] = parents else { return None };
        match &self.child_queries(parent).ok()?[..] {
            [only] if let Query::Selector(selector) = &only.query => Some(selector.clone()),
            _ => None,
        }
    }
}
