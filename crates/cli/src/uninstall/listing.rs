//! Lists a kind across the whole cluster.

use std::collections::BTreeSet;

use tributary_client::{Key, Kind, Resource, Selector};
use tributary_manifests::Document;

use crate::cluster::Reader;
use crate::definitions::own_kind;
use crate::documents;

/// An object, with what it takes to send a request for it.
pub(super) struct Listed {
    pub(super) resource: Resource,
    pub(super) key: Key,
    pub(super) document: Document,
}

impl Listed {
    /// Its kind and its key, as in `Aggregation shop`.
    pub(super) fn title(&self) -> String {
        format!("{} {}", self.resource.kind.kind, self.key)
    }
}

/// Returns every Aggregation, and then every Controller.
pub(super) fn list_with_parents(reader: &Reader) -> anyhow::Result<Vec<Listed>> {
    let mut all = Vec::new();
    for kind in ["Aggregation", "Controller"] {
        all.extend(list(reader, &own_kind(kind))?);
    }
    Ok(all)
}

/// Returns every object of a kind. A kind that is not installed has none.
pub(super) fn list(reader: &Reader, kind: &Kind) -> anyhow::Result<Vec<Listed>> {
    let Some(resource) = reader.discover(kind)? else { return Ok(Vec::new()) };
    let found = reader.list(&resource, &BTreeSet::new(), None, &Selector::default())?;
    let listed = found.into_iter().map(|document| {
        let key = documents::stored_key(&document);
        Listed { resource: resource.clone(), key, document }
    });
    Ok(listed.collect())
}
