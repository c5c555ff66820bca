//! Lists a kind across the whole cluster.

use std::collections::BTreeSet;

use tributary_client::{Key, Kind, Resource, Selector};
use tributary_manifests::Document;

use crate::cluster::Reader;
use crate::documents;

/// An object, with what it takes to send a request for it.
pub(super) struct Listed {
    pub(super) resource: Resource,
    pub(super) key: Key,
    pub(super) document: Document,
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
