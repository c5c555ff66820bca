//! The part of a scenario that only a Controller has.

use serde_json::{Value, json};
use tributary_api::UpdatePolicy;
use tributary_reconcile::Rules;

use crate::simulation::object::{API_VERSION, Kind};
use crate::simulation::random::{one_in, pick};

/// The kind that the Controller reads and never writes.
pub(super) const SOURCE: Kind = Kind::Grandchild;
pub(in crate::simulation) const FINALIZER: &str = "controller.tributary.dev/test";

#[derive(Clone, Copy, Debug)]
pub(in crate::simulation) struct Policy {
    pub(super) update: UpdatePolicy,
    pub(super) adopt: bool,
    pub(super) prune: Option<bool>,
    pub(super) max_deletions: usize,
    pub(super) finalize: bool,
    /// Whether each object of a source makes its parent want the child of the same name.
    pub(in crate::simulation) has_source: bool,

    /// Whether the server refuses to change a child's `spec.value`.
    pub(super) is_immutable: bool,
    /// Whether a webhook removes the operator's annotation from each child.
    pub(in crate::simulation) strips_annotation: bool,
    /// Whether another controller undoes each write to the first child.
    pub(super) is_contested: bool,
}

impl Policy {
    pub(in crate::simulation) fn random() -> Self {
        use UpdatePolicy::{Apply, Never, Recreate};
        let update = pick(&[Apply, Apply, Recreate, Recreate, Never]);
        Self {
            update,
            adopt: one_in(2),
            prune: if update != Recreate && one_in(6) {
                Some(false)
            } else {
                pick(&[Some(true), None])
            },
            max_deletions: pick(&[0, 1, 1, 2, 10, 10]),
            finalize: one_in(3),
            has_source: one_in(3),
            is_immutable: one_in(if update == Recreate { 2 } else { 8 }),
            strips_annotation: update == Apply && one_in(8),
            is_contested: one_in(10),
        }
    }

    /// Makes a Controller from the spec of an Aggregation.
    pub(in crate::simulation) fn rules(&self, mut spec: Value) -> Rules {
        spec["children"] = json!([{
            "name": "children",
            "apiVersion": API_VERSION,
            "kind": Kind::Child.name(),
            "update": self.update,
            "adopt": self.adopt,
            "prune": self.prune,
        }]);
        let source = json!({
            "name": "source",
            "apiVersion": API_VERSION,
            "kind": SOURCE.name(),
            "match": {"by": "Label", "label": "of"},
        });
        spec["sources"] = self.has_source.then_some(source).into_iter().collect();
        spec["maxDeletions"] = self.max_deletions.into();
        spec["finalize"] = self.finalize.into();
        Rules::of_controller("test", &serde_json::from_value(spec).unwrap()).unwrap()
    }
}
