//! The function that the simulated Controller computes, and what should follow from its result. The
//! checks use this to know what to expect, with none of the reconciler's code.
//!
//! A parent wants the children in its `spec.names`, and those that its sources name. `spec.hold`
//! names a child to hold, `spec.invalid` one that the server will refuse, and `spec.mode` picks one
//! of the [`MODES`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use tributary_api::UpdatePolicy;

use super::policy::{Policy, SOURCE};
use super::writes::{INVALID, normalize};
use crate::simulation::object::{API_VERSION, Id, Kind, Object};

pub(super) const MODES: [&str; 7] = [
    // The call fails.
    "broken",
    // The result has a child twice.
    "malformed",
    // No child is wanted.
    "empty",
    // No child is wanted, after a Prometheus query that has no answer.
    "unsure",
    // At most one child is wanted, and the kind is held.
    "undecided",
    // The other children are held until the first is healthy.
    "ordered",
    // The children are still wanted while the parent is finalizing, and that never ends.
    "lingering",
];

/// The annotation in which a child says which result it was written from.
const RESULT: &str = "result";

pub(super) struct Outcome {
    pub(super) wanted: BTreeMap<&'static str, Value>,
    pub(super) held: BTreeSet<&'static str>,
    pub(super) holds_kind: bool,
    pub(super) is_unsure: bool,
    pub(super) finalized: bool,
}

/// The children that a parent controls, by name.
pub(super) type Children = BTreeMap<&'static str, Arc<Object>>;

impl Outcome {
    /// Returns `None` if the plugin has no valid result for this parent.
    pub(super) fn of(
        parent: &Value,
        finalizing: bool,
        children: &Children,
        sources: &[&str],
    ) -> Option<Self> {
        let (spec, mode) = (&parent["spec"], parent["spec"]["mode"].as_str().unwrap_or_default());
        let tears_down = finalizing && mode != "lingering";
        let ids = Kind::Child.ids().filter(|id| parent["metadata"]["namespace"] == id.namespace);
        let mut names: Vec<_> = ids.map(|id| id.name).collect();
        let mut held: BTreeSet<_> = names.extract_if(.., |name| spec["hold"] == *name).collect();
        names.retain(|name| spec["names"][name] == true || sources.contains(name));
        let is_ready = |name| children.get(name).is_some_and(|child| is_healthy(&child.json));
        match mode {
            "broken" | "malformed" => return None,
            "empty" | "unsure" => names.clear(),
            _ if tears_down => names.clear(),
            "undecided" => names.truncate(1),
            "ordered" if names.first().is_some_and(|first| !is_ready(first)) => {
                held.extend(names.drain(1..));
            }
            _ => {}
        }
        Some(Self {
            wanted: names.into_iter().map(|name| (name, wanted_child(parent, name))).collect(),
            held,
            holds_kind: mode == "undecided",
            is_unsure: mode == "unsure",
            finalized: tears_down && children.is_empty(),
        })
    }

    /// Whether a wanted child exists, and needs no write.
    pub(super) fn is_settled(&self, policy: &Policy, children: &Children, name: &str) -> bool {
        let Some(child) = children.get(name).filter(|child| !child.is_terminating()) else {
            return false;
        };
        let mut wanted = self.wanted[name].clone();
        normalize(&mut wanted);
        let mut fields = wanted["spec"].as_object().unwrap().iter();
        let has_values = fields.all(|(field, value)| child.json["spec"][field] == *value);
        policy.update == UpdatePolicy::Never || has_values && !is_outdated(child, &wanted)
    }

    /// Whether a wanted child is to be replaced, if more than its metadata differs.
    pub(super) fn recreates(&self, policy: &Policy, child: &Object) -> bool {
        policy.update == UpdatePolicy::Recreate
            && !child.is_terminating()
            && self.wanted.get(child.id.name).is_some_and(|wanted| is_outdated(child, wanted))
    }

    /// The children to delete or recreate, once the others are written and if the budget allows it.
    pub(super) fn deletions<'a>(&self, policy: &Policy, children: &'a Children) -> Vec<&'a Object> {
        let awaits_a_child = self.held.iter().any(|name| !children.contains_key(name));
        let prunes = |child: &Object| !awaits_a_child && policy.prune.unwrap_or(is_written(child));
        let is_unwanted = |child: &Object| {
            let name = child.id.name;
            !self.wanted.contains_key(name) && !self.held.contains(name) && !child.is_terminating()
        };
        let children = children.values().map(|child| &**child).filter(|_| !self.holds_kind);
        children
            .filter(|child| prunes(child) && is_unwanted(child) || self.recreates(policy, child))
            .collect()
    }

    /// How many children are healthy, and how many count. What cannot be known counts as one.
    pub(super) fn health(&self, policy: &Policy, children: &Children) -> (usize, usize) {
        let healthy = self.wanted.keys().filter(|name| {
            self.is_settled(policy, children, name) && is_healthy(&children[*name].json)
        });
        let unknown = usize::from(self.holds_kind) + usize::from(self.is_unsure);
        (healthy.count(), self.wanted.len() + self.held.len() + unknown)
    }
}

/// A parent's children and sources, among the objects that `find` gives.
pub(super) fn inputs(
    parent: Id,
    uid: &str,
    find: impl Fn(Id) -> Option<Arc<Object>>,
) -> (Children, Vec<Arc<Object>>) {
    let all =
        |kind: Kind| kind.ids().filter(|id| id.namespace == parent.namespace).filter_map(&find);
    let children = all(Kind::Child).filter(|child| child.is_child_of(uid));
    let sources = all(SOURCE).filter(|source| source.labels.get("of") == Some(parent.name));
    (children.map(|child| (child.id.name, child)).collect(), sources.collect())
}

/// Whether a parent, as the server has it, allows all these deletions at once.
pub(super) fn is_in_budget(policy: &Policy, parent: &Object, deletions: &[&Object]) -> bool {
    let mut uids: Vec<_> = deletions.iter().map(|child| child.uid()).collect();
    uids.sort_unstable();
    let hash = blake3::hash(json!(uids).to_string().as_bytes()).to_hex();
    let allowed = &parent.json["metadata"]["annotations"]["tributary.dev/allow-deletions"];
    uids.len() <= policy.max_deletions
        || parent.is_terminating()
        || *allowed == format!("set-{}", &hash[..12])
}

pub(super) fn is_healthy(child: &Value) -> bool {
    child["status"]["isFailing"] != true
}

/// Whether a child has a field that the operator has applied.
fn is_written(child: &Object) -> bool {
    let entries = child.json["metadata"]["managedFields"].as_array();
    entries.into_iter().flatten().any(|entry| entry["operation"] == "Apply")
}

fn is_outdated(child: &Object, wanted: &Value) -> bool {
    child.json["metadata"]["annotations"][RESULT] != wanted["metadata"]["annotations"][RESULT]
}

/// A parent's `spec.note` reaches only the child's metadata, and `spec.extra` comes and goes.
fn wanted_child(parent: &Value, name: &str) -> Value {
    let spec = &parent["spec"];
    let value = if spec["invalid"] == name { INVALID } else { spec["value"].as_u64().unwrap() };
    let uid = parent["metadata"]["uid"].as_str().unwrap();
    let result = format!("{uid} {value} {}", spec["note"]);
    let mut child = json!({
        "apiVersion": API_VERSION,
        "kind": Kind::Child.name(),
        "metadata": {"name": name, "annotations": {RESULT: result}},
        "spec": {"value": value, "cpu": "1000m"},
    });
    if value == 1 {
        child["spec"]["extra"] = true.into();
    }
    child
}
