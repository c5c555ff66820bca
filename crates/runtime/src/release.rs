//! Removes a Controller's finalizer from parents, without its plugin.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_client::{Collection, Endpoint, Kind, Labels, Resource, Selector};

use crate::cleaner::ParentChange;

/// The objects that one generation of a Controller takes as its parents, before any transform.
#[derive(Clone, Debug, PartialEq)]
pub struct ParentScope {
    /// Their kind.
    pub kind: Kind,
    /// Their namespaces, or none for all.
    pub namespaces: BTreeSet<String>,
    /// Their labels.
    pub selector: Selector,
}

impl ParentScope {
    /// Reads `parent` from a spec, whatever is wrong with the rest. An invalid selector rules out
    /// no object.
    pub fn of_spec(spec: &Value) -> Option<Self> {
        let parent = &spec["parent"];
        let namespaces = parent["namespaces"].as_array().into_iter().flatten();
        Some(Self {
            kind: Kind::new(parent["apiVersion"].as_str()?, parent["kind"].as_str()?),
            namespaces: namespaces.filter_map(Value::as_str).map(str::to_owned).collect(),
            selector: Selector::from_json(&parent["selector"]).unwrap_or_default(),
        })
    }
}

/// The removal of a finalizer from the objects of one kind.
#[derive(Clone, Debug)]
pub struct Release {
    /// The finalizer's name.
    pub finalizer: String,
    /// The objects' kind.
    pub kind: Kind,
    /// The namespaces to search, or none for all.
    pub namespaces: BTreeSet<String>,
    /// An object in one of these keeps the finalizer.
    pub kept: Vec<ParentScope>,
}

impl Release {
    /// Whether an object with this namespace and these labels keeps the finalizer.
    pub fn keeps(&self, namespace: Option<&str>, labels: &Labels) -> bool {
        self.kept.iter().any(|ParentScope { kind, namespaces, selector }| {
            kind.group_kind() == self.kind.group_kind()
                && namespace.is_none_or(|name| namespaces.is_empty() || namespaces.contains(name))
                && selector.matches(labels)
        })
    }
}

impl ParentChange for Release {
    fn kind(&self) -> &Kind {
        &self.kind
    }

    fn collections(&self, resource: &Arc<Resource>) -> Vec<Collection> {
        let all = Collection::all_of(resource, &self.namespaces, None, &Selector::default());
        all.into_iter().map(|one| Collection { metadata_only: true, ..one }).collect()
    }

    fn patch(
        &self,
        parent: &Value,
        _: &Resource,
        endpoint: Endpoint,
        _: Timestamp,
    ) -> Option<Value> {
        let metadata = &parent["metadata"];
        let finalizers = metadata["finalizers"].as_array()?;
        let others: Vec<_> = finalizers.iter().filter(|name| **name != self.finalizer).collect();
        let labels = Labels::from_json(metadata["labels"].to_string().as_bytes()).ok()?;
        if endpoint != Endpoint::Object
            || others.len() == finalizers.len()
            || self.keeps(metadata["namespace"].as_str(), &labels)
        {
            return None;
        }
        Some(json!([
            {"op": "test", "path": "/metadata/uid", "value": metadata["uid"]},
            {"op": "test", "path": "/metadata/labels", "value": metadata["labels"]},
            {"op": "test", "path": "/metadata/finalizers", "value": finalizers},
            {"op": "add", "path": "/metadata/finalizers", "value": others},
        ]))
    }
}
