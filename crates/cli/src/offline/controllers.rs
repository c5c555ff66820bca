//! What is assumed of a Controller's parents and children, where files say less than a cluster would.

use std::sync::Arc;

use serde_json::{Value, json};
use tributary_client::Resource;
use tributary_reconcile::Rules;

use super::{Object, OfflineCluster};

impl OfflineCluster {
    /// Adds the `apiVersion` to each reference of a Controller's child to a parent that leaves it out.
    pub(super) fn complete_owners(&mut self, rules: &Rules) {
        let parent = rules.parent_kind();
        for children in rules.children() {
            let Some(collection) = self.kinds.get_mut(&children.kind) else { continue };
            for Object { document, .. } in collection.objects.values_mut() {
                let owners = document.get("metadata").get("ownerReferences").to_value();
                let is_incomplete =
                    |owner: &Value| owner["kind"] == parent.kind && owner["apiVersion"].is_null();
                if let Some(at) =
                    owners.as_array().and_then(|all| all.iter().position(is_incomplete))
                {
                    let mut child = document.value.clone();
                    child["metadata"]["ownerReferences"][at]["apiVersion"] =
                        json!(parent.api_version);
                    *document = document.with_value(&child);
                }
            }
        }
    }

    /// Gives a Controller's deleted parents the finalizer that they would have got earlier.
    pub(super) fn add_finalizer(&mut self, rules: &Rules) {
        let finalizer = rules.controller.as_ref().and_then(|rules| rules.finalizer.as_deref());
        let Some((finalizer, parents)) = finalizer.zip(self.kinds.get_mut(rules.parent_kind()))
        else {
            return;
        };
        for parent in parents.objects.values_mut() {
            let metadata = parent.document.get("metadata");
            if metadata.get("deletionTimestamp").is_null() {
                continue;
            }
            let unprinted = Arc::make_mut(parent.unprinted.get_or_insert_default());
            let written = metadata.get("finalizers").to_value();
            let written = written.as_array().cloned().unwrap_or_default();
            if let Value::Array(names) = unprinted.entry("finalizers").or_insert(written.into()) {
                names.push(finalizer.into());
            }
        }
    }

    /// Returns the kinds of a Controller's parents and children whose scope is only a guess.
    pub(crate) fn guessed_scopes(&self, rules: &Rules) -> impl Iterator<Item = &Resource> {
        let children = rules.children().iter().map(|children| &children.kind);
        let found = [rules.parent_kind()]
            .into_iter()
            .chain(children)
            .filter_map(|kind| self.kinds.get(kind));
        found.filter(|one| !one.discovered.is_known).map(|one| &one.discovered.resource)
    }
}
