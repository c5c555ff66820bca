//! The kinds, identities and contents of the simulated objects.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tributary_client::{Collection, Key, Labels};

pub(super) const API_VERSION: &str = "test.example/v1";
/// The namespaces and names that objects can have. There are few, so that changes often collide.
const KEYS: [(&str, &str); 4] = [("a", "x"), ("a", "y"), ("a", "z"), ("b", "x")];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Parent,
    Child,
    Grandchild,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Parent, Self::Child, Self::Grandchild];

    pub(super) fn name(self) -> &'static str {
        ["Parent", "Child", "Grandchild"][self as usize]
    }

    pub(super) fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|kind| kind.name() == name).unwrap()
    }

    pub(super) fn ids(self) -> impl Iterator<Item = Id> {
        KEYS.into_iter().map(move |(namespace, name)| Id { kind: self, namespace, name })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id {
    pub(super) kind: Kind,
    pub(super) namespace: &'static str,
    pub(super) name: &'static str,
}

impl Id {
    pub(super) fn of(kind: Kind, key: &Key) -> Self {
        let has_key = |id: &Id| (Some(id.namespace), id.name) == (key.namespace(), key.name());
        kind.ids().find(has_key).unwrap()
    }

    pub(super) fn of_json(kind: Kind, json: &Value) -> Self {
        let text = |field| json["metadata"][field].as_str().unwrap();
        Self::of(kind, &Key::new(text("namespace"), text("name")))
    }

    pub(super) fn key(self) -> Key {
        Key::new(self.namespace, self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// One object at one version.
pub(super) struct Object {
    pub(super) id: Id,
    pub(super) version: u64,
    pub(super) labels: Labels,
    pub(super) json: Value,
    pub(super) text: String,
}

impl Object {
    pub(super) fn new(id: Id, version: u64, json: Value) -> Arc<Self> {
        let labels = json["metadata"]["labels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| (&**key, value.as_str().unwrap())).collect();
        Arc::new(Self { id, version, labels, text: json.to_string(), json })
    }

    pub(super) fn uid(&self) -> &str {
        self.json["metadata"]["uid"].as_str().unwrap()
    }

    pub(super) fn is_child_of(&self, parent_uid: &str) -> bool {
        controller_uid(&self.json) == Some(parent_uid)
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.json["metadata"]["deletionTimestamp"].is_string()
    }

    pub(super) fn has_finalizer(&self, name: &str) -> bool {
        self.json["metadata"]["finalizers"].as_array().into_iter().flatten().any(|set| set == name)
    }

    pub(super) fn is_in(&self, collection: &Collection) -> bool {
        self.id.kind.name() == collection.resource.kind.kind
            && collection.namespace.as_ref().is_none_or(|name| name == self.id.namespace)
            && collection.selector.matches(&self.labels)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {}", self.id, self.version)
    }
}

pub(super) fn owners(json: &Value) -> impl Iterator<Item = &Value> {
    json["metadata"]["ownerReferences"].as_array().into_iter().flatten()
}

pub(super) fn controller_uid(json: &Value) -> Option<&str> {
    owners(json).find(|owner| owner["controller"] == true)?["uid"].as_str()
}

/// Removes the member at a pointer.
pub(super) fn remove(json: &mut Value, pointer: &str) -> Option<Value> {
    let (above, key) = pointer.rsplit_once('/')?;
    json.pointer_mut(above)?.as_object_mut()?.remove(&key.replace("~1", "/"))
}

/// Returns the value at a pointer, and creates it if it is missing.
pub(super) fn get_or_insert<'a>(json: &'a mut Value, pointer: &str) -> &'a mut Value {
    pointer.split('/').skip(1).fold(json, |json, key| &mut json[key.replace("~1", "/")])
}
