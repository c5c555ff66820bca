//! Fetches the objects that Aggregations read in one cluster. No list is requested twice.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use tributary_client::{Key, Kind, Resource, Schema, Selector, WrongVersion};
use tributary_manifests::Document;
use tributary_reconcile::Watched;

use super::{CachedLists, Reader};
use crate::documents;

#[derive(Default)]
pub(crate) struct FetchedObjects {
    /// A kind that is not installed has `None`.
    pub(crate) kinds: BTreeMap<Kind, Option<FetchedKind>>,
    /// The optional kinds that are served only in other versions.
    pub(crate) wrong_versions: Vec<WrongVersion>,
    /// Set if the kinds of some children are known only at run time.
    pub(crate) any_kind: Option<Arc<CachedLists>>,
    listed: HashSet<(Kind, BTreeSet<String>, Option<String>, Selector)>,
}

/// What has been read of one kind.
pub(crate) struct FetchedKind {
    pub(crate) resource: Resource,
    /// This is read only for the kinds whose schema can affect a result.
    pub(crate) schema: Option<Schema>,
    pub(crate) objects: BTreeMap<Key, Document>,
}

impl FetchedObjects {
    /// Fetches the objects of a parent or a source. If only the parents in the namespace `within`
    /// are computed, it skips the objects that they cannot see.
    ///
    /// The objects that files have `replaced` are fetched even if the selector excludes them,
    /// because a file may add the label that the selector asks for.
    pub(crate) fn read(
        &mut self,
        cluster: &Reader,
        Watched { kind, namespaces, selector, cross_namespace, optional, .. }: Watched,
        within: Option<&str>,
        replaced: &[Key],
    ) -> anyhow::Result<()> {
        let found = match cluster.discover(kind) {
            Err(error) if optional => {
                self.wrong_versions.push(error.downcast()?);
                None
            }
            found => found?,
        };
        let Some(resource) = found else {
            self.kinds.insert(kind.clone(), None);
            return Ok(());
        };
        let within = within.filter(|_| !cross_namespace);
        let request =
            (kind.clone(), namespaces.clone(), within.map(str::to_owned), selector.clone());
        if self.listed.contains(&request) {
            return Ok(());
        }
        let listed = cluster.list(&resource, namespaces, within, selector)?;
        let objects = &mut self.add_kind(resource).objects;
        objects.extend(listed.into_iter().map(|object| (documents::stored_key(&object), object)));
        let is_in_scope = |name: &str| {
            within.is_none_or(|only| only == name)
                && (namespaces.is_empty() || namespaces.contains(name))
        };
        for key in replaced.iter().filter(|key| key.namespace().is_none_or(is_in_scope)) {
            if !selector.is_empty() && !objects.contains_key(key) {
                objects.extend(cluster.get(kind, key)?.map(|object| (key.clone(), object)));
            }
        }
        self.listed.insert(request);
        Ok(())
    }

    /// Adds the schema of a kind that has been read.
    pub(crate) fn read_schema(&mut self, cluster: &Reader, kind: &Kind) {
        if let Some(Some(fetched @ FetchedKind { schema: None, .. })) = self.kinds.get_mut(kind) {
            fetched.schema = cluster.schema(kind);
        }
    }

    /// Records that a kind is installed.
    pub(crate) fn add_kind(&mut self, resource: Resource) -> &mut FetchedKind {
        let fetched = self.kinds.entry(resource.kind.clone()).or_default();
        fetched.get_or_insert(FetchedKind { resource, schema: None, objects: BTreeMap::new() })
    }
}
