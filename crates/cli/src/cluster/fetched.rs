//! Fetches the objects that Aggregations and Controllers read in one cluster. No list is requested twice.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value};
use tributary_client::{Key, Kind, Resource, Schema, Selector, WrongVersion};
use tributary_manifests::Document;
use tributary_reconcile::Watched;

use super::reader::without_managed_fields;
use super::{CachedLists, Reader};
use crate::documents;

/// The metadata that a Controller decides by, and that applying a manifest would leave in place.
const STATE: [&str; 4] = ["deletionTimestamp", "finalizers", "managedFields", "resourceVersion"];

/// A kind, its namespaces, the one namespace of interest, a selector, and whether the [`STATE`] is kept.
type ListRequest = (Kind, BTreeSet<String>, Option<String>, Selector, bool);

#[derive(Default)]
pub(crate) struct FetchedObjects {
    /// A kind that is not installed has `None`.
    pub(crate) kinds: BTreeMap<Kind, Option<FetchedKind>>,
    /// The optional kinds that are served only in other versions.
    pub(crate) wrong_versions: Vec<WrongVersion>,
    /// Set if the kinds of some children are known only at run time.
    pub(crate) any_kind: Option<Arc<CachedLists>>,
    /// The kinds of Controllers' parents and children.
    pub(crate) controlled: BTreeSet<Kind>,
    listed: HashSet<ListRequest>,
}

/// What has been read of one kind.
pub(crate) struct FetchedKind {
    pub(crate) resource: Resource,
    /// This is read only for the kinds whose schema can affect a result.
    pub(crate) schema: Option<Schema>,
    pub(crate) objects: BTreeMap<Key, Document>,
    /// The [`STATE`] of each object, if its kind is that of a Controller's parents or children.
    pub(crate) states: BTreeMap<Key, Map<String, Value>>,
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
        let keeps_state = self.controlled.contains(kind);
        let request = (
            kind.clone(),
            namespaces.clone(),
            within.map(str::to_owned),
            selector.clone(),
            keeps_state,
        );
        if self.listed.contains(&request) {
            return Ok(());
        }
        let FetchedKind { objects, states, .. } = self.add_kind(resource.clone());
        let listed = cluster.list_with(&resource, (namespaces, within), selector, |object| {
            states.extend(object.get("metadata").filter(|_| keeps_state).map(state));
            without_managed_fields(object)
        })?;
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
        fetched.get_or_insert(FetchedKind {
            resource,
            schema: None,
            objects: BTreeMap::new(),
            states: BTreeMap::new(),
        })
    }
}

fn state(metadata: &Value) -> (Key, Map<String, Value>) {
    let text = |field| metadata.get(field).and_then(Value::as_str).unwrap_or_default();
    let entry = |field: &str| Some((field.to_owned(), metadata.get(field)?.clone()));
    (Key::new(text("namespace"), text("name")), STATE.into_iter().filter_map(entry).collect())
}
