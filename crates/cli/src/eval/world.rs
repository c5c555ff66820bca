//! The input's objects, as a cluster would hold them.
//!
//! A cluster gives every object a namespace and a UID. The world does so for the engine alone, so
//! that what is printed is what was read, with only the owned fields changed.

use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use json_patch::PatchOperation;
use serde_json::Value;
use tributary_cache::{Draft, Feed, Key, Kind, Resource, Shape, View};

use super::definitions::Aggregation;
use super::kinds::{self, Discovered};
use crate::console;
use crate::input::{self, Document, suggest};

pub(super) struct World {
    kinds: BTreeMap<Kind, Collection>,
    /// The objects that an Aggregation has taken for parents, as they were read.
    parents: BTreeMap<(Kind, Key), Value>,
}

struct Collection {
    discovered: Discovered,
    objects: BTreeMap<Key, Document>,
}

/// A parent, for the output.
pub(super) struct Shown<'a> {
    pub(super) title: String,
    pub(super) before: &'a Value,
    pub(super) after: &'a Value,
}

impl World {
    /// Keeps the objects of the kinds that the Aggregations name.
    pub(super) fn new(
        documents: Vec<Document>,
        aggregations: &[Aggregation],
        default_namespace: &str,
    ) -> Result<Self, input::Error> {
        let rules = aggregations.iter().map(|aggregation| aggregation.plan.rules());
        let used: BTreeSet<_> =
            rules.flat_map(|it| it.source_kinds().chain([it.parent_kind()])).collect();
        let mut kinds = BTreeMap::new();
        for kind in used {
            note_near_miss(kind, &documents);
            let discovered = kinds::discover(kind, &documents);
            kinds.insert(kind.clone(), Collection { discovered, objects: BTreeMap::new() });
        }
        for document in documents {
            let found = kinds.iter_mut().find(|(kind, _)| kinds::is_of(&document, kind));
            if let Some((_, collection)) = found {
                collection.add(document, default_namespace)?;
            }
        }
        Ok(Self { kinds, parents: BTreeMap::new() })
    }

    /// The stores of a feed. A kind that is `optional`, and of which the input shows no sign, is
    /// taken as not installed.
    pub(super) fn view(&self, feed: &Feed, optional: bool) -> anyhow::Result<View> {
        let Collection { discovered, objects } = self.collection(feed.shape.kind())?;
        let drafts = objects.keys().map(|key| self.draft(&feed.shape, key));
        let is_absent = optional && !discovered.is_known && objects.is_empty();
        let resource = (!is_absent).then(|| discovered.resource.clone());
        Ok(View::fixed(feed, resource, drafts.collect::<Result<_, _>>()?))
    }

    pub(super) fn resource(&self, kind: &Kind) -> anyhow::Result<Resource> {
        Ok(self.collection(kind)?.discovered.resource.clone())
    }

    /// Marks an object as a parent, to be printed.
    pub(super) fn show(&mut self, kind: &Kind, key: &Key) -> anyhow::Result<()> {
        let value = self.object(kind, key)?.value.clone();
        self.parents.entry((kind.clone(), key.clone())).or_insert(value);
        Ok(())
    }

    /// Applies a patch that was planned from this very object, so its tests would all pass.
    pub(super) fn patch(&mut self, kind: &Kind, key: &Key, patch: &str) -> anyhow::Result<()> {
        let mut operations: Vec<PatchOperation> = serde_json::from_str(patch)?;
        operations.retain(|operation| !matches!(operation, PatchOperation::Test(_)));
        let object = self.kinds.get_mut(kind).and_then(|it| it.objects.get_mut(key));
        Ok(json_patch::patch(&mut object.context("no such object")?.value, &operations)?)
    }

    pub(super) fn parents(&self) -> Vec<Shown<'_>> {
        let shown = self.parents.iter().filter_map(|((kind, key), before)| {
            let after = &self.object(kind, key).ok()?.value;
            Some(Shown { title: format!("{} {key}", kind.kind), before, after })
        });
        shown.collect()
    }

    fn collection(&self, kind: &Kind) -> anyhow::Result<&Collection> {
        self.kinds.get(kind).with_context(|| format!("no Aggregation names {kind}"))
    }

    fn object(&self, kind: &Kind, key: &Key) -> anyhow::Result<&Document> {
        self.collection(kind)?.objects.get(key).with_context(|| format!("there is no {kind} {key}"))
    }

    fn draft(&self, shape: &Shape, key: &Key) -> anyhow::Result<Draft> {
        let document = self.object(shape.kind(), key)?;
        let mut object = document.value.clone();
        let metadata = &mut object["metadata"];
        metadata["uid"] = uid(shape.kind(), key, &document.value).into();
        match (key.namespace(), metadata.as_object_mut()) {
            (Some(namespace), Some(metadata)) => {
                metadata.insert("namespace".into(), namespace.into())
            }
            (_, metadata) => metadata.and_then(|metadata| metadata.remove("namespace")),
        };
        let owners = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut);
        for owner in owners.into_iter().flatten() {
            if let Some(uid) = self.owner_uid(key, owner) {
                owner["uid"] = uid.into();
            }
        }
        let draft = shape.draft(&serde_json::to_vec(&object)?);
        Ok(draft.map_err(|cause| document.error_at("metadata", cause))?)
    }

    /// Where the reference or its owner lacks a UID, kind and name decide.
    fn owner_uid(&self, child: &Key, reference: &Value) -> Option<String> {
        let name = reference["name"].as_str()?;
        let mut candidates = self.kinds.iter().filter(|(kind, _)| {
            let group = reference["apiVersion"]
                .as_str()
                .map(|it| it.rsplit_once('/').unwrap_or_default().0);
            reference["kind"] == kind.kind && group.is_none_or(|group| group == kind.group())
        });
        let keys = [Key::new(child.namespace().unwrap_or_default(), name), Key::new("", name)];
        let (kind, key, owner) = candidates.find_map(|(kind, collection)| {
            keys.iter().find_map(|key| Some((kind, key, &collection.objects.get(key)?.value)))
        })?;
        let lacks_uid = stated_uid(reference).is_none() || stated_uid(&owner["metadata"]).is_none();
        lacks_uid.then(|| uid(kind, key, owner))
    }
}

impl Collection {
    fn add(&mut self, document: Document, default_namespace: &str) -> Result<(), input::Error> {
        let name = document.name().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| document.error_at("metadata.name", "it is missing"))?;
        let namespace = kinds::namespace(&document.value).unwrap_or(default_namespace);
        let key = Key::new(if self.discovered.resource.namespaced { namespace } else { "" }, name);
        match self.objects.entry(key) {
            Vacant(vacant) => _ = vacant.insert(document),
            Occupied(known) if known.get().value == document.value => {}
            Occupied(mut known) => {
                let (now, before) = (document.origin(), known.get().origin());
                let what = format!("{} {}", document.kind(), known.key());
                console::say(format_args!("note: {now}: {what} replaces the one at {before}"));
                known.insert(document);
            }
        }
        Ok(())
    }
}

fn stated_uid(holder: &Value) -> Option<&str> {
    holder["uid"].as_str().filter(|uid| !uid.is_empty())
}

fn uid(kind: &Kind, key: &Key, object: &Value) -> String {
    let made_up = || format!("{}.{}/{key}", kind.kind, kind.group());
    stated_uid(&object["metadata"]).map_or_else(made_up, str::to_owned)
}

/// Points out objects that were probably meant to be of this kind.
fn note_near_miss(kind: &Kind, documents: &[Document]) {
    let has_none = !documents.iter().any(|document| kinds::is_of(document, kind));
    let is_near = |document: &&Document| {
        let group = document.api_version().rsplit_once('/').unwrap_or_default().0;
        match document.kind() == kind.kind {
            true => {
                document.api_version() != kind.api_version && (has_none || group == kind.group())
            }
            false => has_none && suggest(&kind.kind, [document.kind()]).is_some(),
        }
    };
    if let Some(near) = documents.iter().find(is_near) {
        let (origin, found, version) = (near.origin(), near.kind(), near.api_version());
        console::say(format_args!(
            "note: {origin}: this {found} ({version}) is not a {kind}, so it is left out"
        ));
    }
}
