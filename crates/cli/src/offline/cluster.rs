//! Holds documents as a cluster would hold the objects.
//!
//! A cluster gives every object a namespace and a UID. Here they are added only to the copies that
//! the reconciler sees, so a printed parent differs from its manifest only in the owned fields.

use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Context;
use serde_json::{Value, json};
use tributary_cache::Projection;
use tributary_client::{Key, Kind, Labels, LazyObject, Resource};
use tributary_manifests::{Document, Error, Node};
use tributary_reconcile::{Rules, check_namespace};

use super::Object;
use super::discovery::{Discovered, api_group, discover, note_near_miss, suggests_namespaced};
use crate::cluster::kinds::defined_kinds;
use crate::cluster::{CachedLists, FetchedKind, FetchedObjects};
use crate::console::say;
use crate::definitions::own_kind;
use crate::documents;

/// The objects of one cluster.
pub(crate) struct OfflineCluster {
    /// The kinds that some spec names.
    pub(super) kinds: BTreeMap<Kind, Collection>,
    /// The files' other kinds, or `None` if nothing could read them.
    other_kinds: Option<BTreeMap<Kind, Collection>>,
    /// The real cluster that the documents are laid over, if any of its kinds may be read.
    pub(super) live: Option<Arc<CachedLists>>,
    default_namespace: String,
    /// Whether a kind that nothing describes is taken as namespaced.
    presumes_namespaced: bool,
}

pub(super) struct Collection {
    pub(super) discovered: Discovered,
    pub(super) objects: BTreeMap<Key, Object>,
    /// Whether a server has said that the kind is not installed.
    pub(super) is_absent: bool,
}

impl OfflineCluster {
    /// Builds a cluster from files alone. `namespace` is for the objects that name none.
    pub(crate) fn from_files(
        documents: Vec<Document>,
        aggregations: &[&Rules],
        namespace: Option<&str>,
    ) -> Result<Self, Error> {
        // A Rollup would overlook the objects of a kind that was mistaken for cluster-scoped.
        let presumes_namespaced =
            namespace.is_some() || aggregations.iter().any(|one| is_rollup(one));
        let discover = |kind| {
            let is_presumed = presumes_namespaced
                || aggregations.iter().any(|rules| suggests_namespaced(rules, kind, &documents));
            discover(kind, &documents, is_presumed)
        };
        let discovered = used_kinds(aggregations).into_iter().map(discover).collect();
        let empty = Self::empty(namespace.unwrap_or("default"), presumes_namespaced);
        let other_kinds = reads_any_kind(aggregations).then(BTreeMap::new);
        let mut cluster = Self { other_kinds, ..empty }.with(discovered, documents, None)?;
        for rules in aggregations {
            cluster.complete_owners(rules);
            cluster.add_finalizer(rules);
        }
        Ok(cluster)
    }

    /// Builds a real cluster as it is, for the kinds that no spec names.
    pub(crate) fn unchanged(live: Arc<CachedLists>) -> Self {
        Self { live: Some(live), ..Self::empty("default", true) }
    }

    /// Builds a real cluster as it would be after the documents were applied to it.
    pub(crate) fn overlay(
        cluster: FetchedObjects,
        documents: Vec<Document>,
        aggregations: &[&Rules],
        default_namespace: &str,
    ) -> Result<Self, Error> {
        let discover = |kind| match cluster.kinds.get(kind) {
            Some(Some(fetched)) => Discovered::from_server(fetched, &documents),
            _ => discover(kind, &documents, true),
        };
        let discovered = used_kinds(aggregations).into_iter().map(discover).collect();
        let other_kinds = reads_any_kind(aggregations).then(BTreeMap::new);
        let empty = Self { other_kinds, ..Self::empty(default_namespace, true) };
        let mut merged = empty.with(discovered, documents, None)?;
        merged.live = cluster.any_kind;
        for wrong in cluster.wrong_versions {
            if let Some(collection) = merged.kinds.get_mut(&wrong.kind) {
                collection.discovered.wrong_version = Some(wrong);
            }
        }
        for (kind, fetched) in cluster.kinds {
            if let Some(collection) = merged.kinds.get_mut(&kind) {
                collection.merge_fetched(fetched);
            }
        }
        Ok(merged)
    }

    /// Builds a member cluster. Where its own files do not show a kind's scope or schema, it uses
    /// those of this cluster.
    pub(crate) fn member(&self, documents: Vec<Document>) -> Result<Self, Error> {
        let discovered = self.kinds.values().map(|Collection { discovered: ours, .. }| {
            let mut found = discover(&ours.resource.kind, &documents, ours.resource.namespaced);
            found.resource.statusless |= !found.is_known && ours.resource.statusless;
            found
        });
        let other_kinds = self.other_kinds.as_ref().map(|_| BTreeMap::new());
        let empty = Self::empty(&self.default_namespace, self.presumes_namespaced);
        Self { other_kinds, ..empty }.with(discovered.collect(), documents, Some(self))
    }

    fn empty(default_namespace: &str, presumes_namespaced: bool) -> Self {
        Self {
            kinds: BTreeMap::new(),
            other_kinds: None,
            live: None,
            default_namespace: default_namespace.to_owned(),
            presumes_namespaced,
        }
    }

    /// Adds the kinds that specs name, and the documents. A member is given its `hub`.
    fn with(
        mut self,
        named: Vec<Discovered>,
        documents: Vec<Document>,
        hub: Option<&Self>,
    ) -> Result<Self, Error> {
        for discovered in named {
            let kind = discovered.resource.kind.clone();
            // A Rollout is no misspelt Rollup.
            if kind != own_kind("Rollup") {
                note_near_miss(&kind, &documents);
            }
            self.kinds.insert(kind, Collection::new(discovered));
        }
        if self.other_kinds.is_some() {
            self.other_kinds = Some(self.discover_others(&documents, hub));
        }
        for document in documents {
            let kind = documents::kind(&document);
            let other = self.other_kinds.as_mut().and_then(|kinds| kinds.get_mut(&kind));
            if let Some(collection) = self.kinds.get_mut(&kind) {
                collection.add(document, &self.default_namespace)?;
            } else if let Some(collection) = other.filter(|_| is_object(&document)) {
                collection.add(document, &self.default_namespace)?;
            }
        }
        // Inserting keys in order leaves a tree's nodes half empty, and collecting them does not.
        for Collection { objects, .. } in self.kinds.values_mut() {
            *objects = std::mem::take(objects).into_iter().collect();
        }
        if self.other_kinds.is_some() {
            self.collections().try_for_each(|collection| self.check_metadata(collection))?;
        }
        Ok(self)
    }

    fn discover_others(
        &self,
        documents: &[Document],
        hub: Option<&Self>,
    ) -> BTreeMap<Kind, Collection> {
        let objects = documents.iter().filter(|document| is_object(document));
        let kinds: BTreeSet<_> =
            objects.map(documents::kind).chain(defined_kinds(documents)).collect();
        let others = kinds.into_iter().filter(|kind| !self.kinds.contains_key(kind));
        let collection = |kind: Kind| {
            let mut found = discover(&kind, documents, self.presumes_namespaced);
            let in_hub =
                hub.and_then(|hub| hub.versions_of(&kind).find(|one| one.discovered.is_known));
            if let Some(known) = in_hub.filter(|_| !found.is_known) {
                found.resource =
                    Resource { kind: kind.clone(), ..known.discovered.resource.clone() };
            }
            (kind, Collection::new(found))
        };
        others.map(collection).collect()
    }

    pub(super) fn check_metadata(&self, collection: &Collection) -> Result<(), Error> {
        self.labels(collection).try_for_each(|labels| labels.map(drop))
    }

    /// Returns the labels of each object in turn. A list would refuse malformed metadata too, but
    /// could not name the file and line.
    pub(super) fn labels(
        &self,
        collection: &Collection,
    ) -> impl Iterator<Item = Result<Labels, Error>> {
        let kind = &collection.discovered.resource.kind;
        let metadata = Projection::new(kind.clone(), Vec::new(), Vec::new(), Vec::new())
            .expect("a projection without fields is within every limit");
        collection.objects.iter().map(move |(key, object)| {
            let projected = metadata.project(self.as_stored(kind, key, object).json().as_bytes());
            let projected = projected.map_err(|cause| object.document.error_at("metadata", cause));
            Ok(projected?.labels().clone())
        })
    }

    /// Every kind. Those that specs name come last.
    pub(super) fn collections(&self) -> impl Iterator<Item = &Collection> {
        self.other_kinds.iter().flat_map(BTreeMap::values).chain(self.kinds.values())
    }

    /// The collections of a kind in all its versions, in the order of [`Self::collections`].
    pub(super) fn versions_of(&self, kind: &Kind) -> impl Iterator<Item = &Collection> {
        self.collections().filter(|collection| {
            let its = &collection.discovered.resource.kind;
            its.kind == kind.kind && its.group() == kind.group()
        })
    }

    /// Returns the objects of a resource that come from files or have been computed, whatever their
    /// versions. One that is there in two versions counts once, and as a parent if it is one.
    pub(super) fn changed_objects(&self, resource: &Resource) -> BTreeMap<Key, &Object> {
        let mut objects = BTreeMap::new();
        for collection in self.versions_of(&resource.kind) {
            for (key, object) in collection.objects.iter().filter(|(_, one)| one.is_changed()) {
                let namespace = documents::namespace(&object.document);
                let namespace = namespace.unwrap_or(&self.default_namespace);
                objects.insert(documents::key(resource, namespace, key.name()), object);
            }
        }
        objects
    }

    /// Prints a note if the parents' kind was guessed to be cluster-scoped and the guess matters,
    /// because such a parent sees the children of every namespace.
    pub(crate) fn note_guessed_scope(&self, rules: &Rules, advice: &str) {
        let kind = rules.parent_kind();
        let Some(Collection { discovered, objects, .. }) = self.kinds.get(kind) else { return };
        let is_guess = !discovered.is_known && !discovered.resource.namespaced;
        let sources = rules.source_kinds().filter_map(|kind| self.kinds.get(kind));
        let children = sources.flat_map(|source| source.objects.keys());
        let namespaces: BTreeSet<_> = children.filter_map(Key::namespace).collect();
        if is_guess && !objects.is_empty() && namespaces.len() > 1 {
            say!(
                "note: no {kind} names a namespace, so the kind is taken as cluster-scoped; if it \
                 is not, {advice}"
            );
        }
    }

    pub(crate) fn resource(&self, kind: &Kind) -> anyhow::Result<Resource> {
        Ok(self.collection(kind)?.discovered.resource.clone())
    }

    /// Returns an object that is being reconciled, which from now on is among the parents.
    pub(crate) fn parent_mut(&mut self, kind: &Kind, key: &Key) -> anyhow::Result<&mut Object> {
        let object = self.kinds.get_mut(kind).and_then(|found| found.objects.get_mut(key));
        let object = object.with_context(|| format!("there is no {kind} {key}"))?;
        object.is_parent = true;
        Ok(object)
    }

    /// Returns the objects that have been reconciled, by kind and key.
    pub(crate) fn parents(&self) -> impl Iterator<Item = (&Kind, &Key, &Object)> {
        self.kinds.iter().flat_map(|(kind, collection)| {
            let parents = collection.objects.iter().filter(|(_, object)| object.is_parent);
            parents.map(move |(key, object)| (kind, key, object))
        })
    }

    /// Returns an object as the reconciler sees it.
    pub(crate) fn get(&self, kind: &Kind, key: &Key) -> anyhow::Result<Value> {
        let object = self.collection(kind)?.objects.get(key);
        let object = object.with_context(|| format!("there is no {kind} {key}"))?;
        Ok(self.as_stored(kind, key, object).json().value(&[])?)
    }

    pub(super) fn collection(&self, kind: &Kind) -> anyhow::Result<&Collection> {
        self.kinds.get(kind).with_context(|| format!("no Aggregation names {kind}"))
    }

    /// Returns an object with the namespace and the UIDs that a cluster would have given it.
    pub(super) fn as_stored(&self, kind: &Kind, key: &Key, object: &Object) -> LazyObject {
        let quoted = |text: &str| Value::from(text).to_string();
        let metadata = object.document.get("metadata");
        let uid = quoted(&uid(kind, key, metadata));
        let (owners, key, object) =
            (self.stored_owners(key, metadata), key.clone(), object.clone());
        LazyObject::new(move || {
            let mut json = object.json();
            json.set(&["metadata", "uid"], Some(&uid));
            json.set(&["metadata", "namespace"], key.namespace().map(quoted).as_deref());
            if let Some(owners) = &owners {
                json.set(&["metadata", "ownerReferences"], Some(owners));
            }
            for (field, value) in object.unprinted.iter().flat_map(|fields| fields.iter()) {
                json.set(&["metadata", field], Some(&value.to_string()));
            }
            json
        })
    }

    /// Returns the JSON of an object's `ownerReferences`, if some UID in them must change.
    fn stored_owners(&self, child: &Key, metadata: Node) -> Option<String> {
        let (mut owners, mut has_changed) = (metadata.get("ownerReferences").to_value(), false);
        for owner in owners.as_array_mut()? {
            if let Some(uid) = self.owner_uid(child, owner) {
                owner["uid"] = uid.into();
                has_changed = true;
            }
        }
        has_changed.then(|| owners.to_string())
    }

    /// Finds an owner by kind and name, and returns its UID if either it or the reference lacks
    /// one.
    fn owner_uid(&self, child: &Key, reference: &Value) -> Option<String> {
        let name = reference["name"].as_str()?;
        let group = reference["apiVersion"].as_str().map(api_group);
        let mut candidates =
            self.kinds.iter().chain(self.other_kinds.iter().flatten()).filter(|(kind, _)| {
                reference["kind"] == kind.kind && group.is_none_or(|group| group == kind.group())
            });
        let keys = [Key::new(child.namespace().unwrap_or_default(), name), Key::new("", name)];
        let (kind, key, owner) = candidates.find_map(|(kind, collection)| {
            keys.iter().find_map(|key| Some((kind, key, collection.objects.get(key)?)))
        })?;
        let owner = owner.document.get("metadata");
        let lacks_uid =
            reference["uid"].as_str().is_none_or(str::is_empty) || stated_uid(owner).is_none();
        lacks_uid.then(|| uid(kind, key, owner))
    }
}

impl Collection {
    fn new(discovered: Discovered) -> Self {
        Self { discovered, objects: BTreeMap::new(), is_absent: false }
    }

    pub(super) fn has_changed_objects(&self) -> bool {
        self.objects.values().any(Object::is_changed)
    }

    /// Adds a real cluster's objects, except those that a manifest replaces.
    fn merge_fetched(&mut self, fetched: Option<FetchedKind>) {
        self.is_absent = fetched.is_none();
        let Some(FetchedKind { objects, states, .. }) = fetched else { return };
        for (key, stored) in objects {
            match self.objects.entry(key) {
                Vacant(vacant) => _ = vacant.insert(Object::fetched(stored)),
                Occupied(given) => {
                    let document = &mut given.into_mut().document;
                    let mut value = document.value.clone();
                    inherit(&mut value, &stored.value);
                    *document = document.with_value(&value);
                }
            }
        }
        for (key, state) in states {
            self.objects.entry(key).and_modify(|object| object.unprinted = Some(Arc::new(state)));
        }
    }

    fn add(&mut self, document: Document, default_namespace: &str) -> Result<(), Error> {
        let name =
            document.name().ok_or_else(|| document.error_at("metadata.name", "it is missing"))?;
        let namespace = documents::namespace(&document).unwrap_or(default_namespace);
        check_namespace(namespace)
            .map_err(|cause| document.error_at("metadata.namespace", cause))?;
        let generation = document.get("metadata").get("generation").to_value();
        if !generation.is_null() && !generation.is_i64() {
            return Err(document.error_at("metadata.generation", "it is not an integer"));
        }
        let key = documents::key(&self.discovered.resource, namespace, name);
        match self.objects.entry(key) {
            Vacant(vacant) => _ = vacant.insert(Object::from_files(document)),
            Occupied(known) if known.get().document.to_json() == document.to_json() => {}
            Occupied(mut known) => {
                let (now, before) = (document.origin(), known.get().document.origin());
                let what = format!("{} {}", document.kind(), known.key());
                say!("note: {now}: {what} replaces the one at {before}");
                known.insert(Object::from_files(document));
            }
        }
        Ok(())
    }
}

/// Gives a manifest the fields of the stored object that `kubectl apply` would leave in place.
pub(super) fn inherit(given: &mut Value, stored: &Value) {
    let keep = |given: &mut Value, stored: &Value, field: &str| {
        // kubectl's generators print `status: {}`.
        let is_blank = given[field].is_null() || given[field] == json!({});
        if is_blank && !stored[field].is_null() {
            given[field] = stored[field].clone();
        }
    };
    keep(given, stored, "status");
    let (given, stored) = (&mut given["metadata"], &stored["metadata"]);
    for field in ["uid", "generation", "creationTimestamp", "ownerReferences"] {
        keep(given, stored, field);
    }
    for field in ["labels", "annotations"] {
        if stored[field].is_object() && !given[field].is_null() {
            let patch = std::mem::replace(&mut given[field], stored[field].clone());
            json_patch::merge(&mut given[field], &patch);
        } else if stored[field].is_object() {
            given[field] = stored[field].clone();
        }
    }
}

/// Tools' own files, such as a `kustomization.yaml`, have a kind but are never in a cluster. Nor is
/// an object whose name the server has yet to generate.
fn is_object(document: &Document) -> bool {
    let metadata = document.get("metadata");
    !metadata.is_null() && (document.name().is_some() || metadata.get("generateName").is_null())
}

fn is_rollup(rules: &Rules) -> bool {
    *rules.parent_kind() == own_kind("Rollup")
}

fn reads_any_kind(aggregations: &[&Rules]) -> bool {
    aggregations.iter().any(|rules| rules.has_dynamic_sources() || is_rollup(rules))
}

fn used_kinds<'a>(aggregations: &[&'a Rules]) -> BTreeSet<&'a Kind> {
    let rules = aggregations.iter();
    rules.flat_map(|rules| rules.source_kinds().chain([rules.parent_kind()])).collect()
}

fn stated_uid(metadata: Node<'_>) -> Option<&str> {
    metadata.get("uid").as_str().filter(|uid| !uid.is_empty())
}

fn uid(kind: &Kind, key: &Key, metadata: Node) -> String {
    let made_up = || format!("{}.{}/{key}", kind.kind, kind.group());
    stated_uid(metadata).map_or_else(made_up, str::to_owned)
}
