//! What one look at an application has found.

use serde_json::{Value, json};
use tributary_api::Skipped;
use tributary_client::{Key, Kind};
use tributary_reconcile::Failure;
pub(super) use tributary_reconcile::Level as Verdict;

/// How many of the objects that one object owns are shown to people. A workload's Pods mostly fail
/// alike.
const MAX_OWNED_SHOWN: usize = 5;

#[derive(Clone)]
pub(super) struct Report {
    pub(super) health: Verdict,
    /// Such as `3 of 4 healthy`, or why nothing could be counted.
    pub(super) summary: String,
    /// The status that a Rollup would have.
    pub(super) status: Value,
    /// The best come first.
    pub(super) children: Vec<Node>,
    pub(super) skipped: Vec<Skipped>,
    /// Each kind that the unhealthy children may own, and that cannot be read.
    pub(super) unfollowed: Vec<String>,
    /// Whether such a kind is still being listed.
    pub(super) is_partial: bool,
}

/// One object, or the place of one that is missing.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// The name is empty if the node is about a whole kind.
    pub(super) key: Key,
    pub(super) health: Verdict,
    pub(super) message: String,
    /// What the kubelet or the scheduler says of a Pod.
    pub(super) details: Vec<String>,
    /// What it owns that is unhealthy or owns something unhealthy. The worst come first.
    pub(super) owned: Vec<Node>,
}

impl Report {
    /// The report while nothing can be computed. It keeps the `children` that were last seen.
    pub(super) fn unknown(Failure { reason, message }: &Failure, children: Vec<Node>) -> Self {
        let ready = json!({
            "type": "Ready",
            "status": "Unknown",
            "reason": reason.to_string(),
            "message": message,
        });
        Self {
            health: Verdict::Unknown,
            summary: message.clone(),
            status: json!({"health": Verdict::Unknown, "conditions": [ready]}),
            children,
            skipped: Vec::new(),
            unfollowed: Vec::new(),
            is_partial: false,
        }
    }

    pub(super) fn to_json(&self) -> Value {
        let mut json = self.status.clone();
        json["children"] = self.children.iter().rev().map(Node::to_json).collect();
        if !self.skipped.is_empty() {
            json["skipped"] = json!(self.skipped);
        }
        json
    }
}

impl Node {
    /// `KIND/NAME`, as kubectl takes it.
    pub(super) fn name(&self) -> String {
        match self.key.name() {
            "" => self.kind.kind.clone(),
            name => format!("{}/{name}", self.kind.kind),
        }
    }

    pub(super) fn is_pod(&self) -> bool {
        self.kind.group().is_empty() && self.kind.kind == "Pod"
    }

    /// The worst verdict on it or on anything below it.
    pub(super) fn worst(&self) -> Verdict {
        self.owned.iter().map(Self::worst).fold(self.health, Verdict::max)
    }

    /// Finds a node that is `wanted`, among itself and all below it.
    pub(super) fn find(&self, wanted: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if wanted(self) { Some(self) } else { self.owned.iter().find_map(|one| one.find(wanted)) }
    }

    /// How many of the `owned` nodes are shown to people.
    pub(super) fn shown_count(&self) -> usize {
        self.owned.len().min(MAX_OWNED_SHOWN)
    }

    fn to_json(&self) -> Value {
        let Self { kind, key, health, message, details, owned } = self;
        let mut json =
            json!({"kind": kind.kind, "name": key.name(), "status": health, "message": message});
        if !kind.api_version.is_empty() {
            json["apiVersion"] = kind.api_version.as_str().into();
        }
        if let Some(namespace) = key.namespace() {
            json["namespace"] = namespace.into();
        }
        if !details.is_empty() {
            json["details"] = json!(details);
        }
        if !owned.is_empty() {
            json["children"] = owned.iter().map(Self::to_json).collect();
        }
        json
    }
}
