//! The aggregations that are measured: which kind is the parent, and how Pods are matched to it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::cluster::{Cluster, GROUPS, PODS_PER_NODE, PODS_PER_OWNER, node_name, owner_name};

const ANNOTATION: &str = "ready-pods";
const FIELDS: [&str; 4] = ["replicas", "readyReplicas", "availableReplicas", "observedGeneration"];

#[derive(Clone, Copy)]
pub(super) enum Job {
    /// ReplicaSets, by owner.
    Owners,
    /// The same, with the built-in `health`.
    Health,
    /// Deployments, via their ReplicaSets.
    Via,
    /// Nodes, by `spec.nodeName`.
    Nodes,
    /// The same, with an Aggregation for each group of Nodes.
    Groups,
}

impl Job {
    /// The parents' API version, kind and resource.
    fn parents(self) -> [&'static str; 3] {
        match self {
            Self::Owners | Self::Health => ["apps/v1", "ReplicaSet", "replicasets"],
            Self::Via => ["apps/v1", "Deployment", "deployments"],
            Self::Nodes | Self::Groups => ["v1", "Node", "nodes"],
        }
    }

    pub(super) fn resource(self) -> &'static str {
        self.parents()[2]
    }

    pub(super) fn path(self) -> String {
        let root = if self.is_by_node() { "/api/v1" } else { "/apis/apps/v1" };
        format!("{root}/{}", self.resource())
    }

    fn is_by_node(self) -> bool {
        matches!(self, Self::Nodes | Self::Groups)
    }

    fn pods_per_parent(self) -> usize {
        if self.is_by_node() { PODS_PER_NODE } else { PODS_PER_OWNER }
    }

    /// A Pod's parent, and how many of that parent's Pods are ready.
    pub(super) fn expected_count(self, cluster: &Cluster, pod: usize) -> (String, usize) {
        let (size, parent) = (self.pods_per_parent(), pod / self.pods_per_parent());
        let name = if self.is_by_node() { node_name(parent) } else { owner_name(parent) };
        (name, cluster.ready[parent * size..][..size].iter().filter(|&&ready| ready).count())
    }

    pub(super) fn expected_counts(self, cluster: &Cluster) -> BTreeMap<String, usize> {
        let firsts = (0..cluster.ready.len()).step_by(self.pods_per_parent());
        firsts.map(|pod| self.expected_count(cluster, pod)).collect()
    }

    /// Whether the parent shows this count of ready Pods in every field that the job writes.
    pub(super) fn has_count(self, parent: &Value, ready: usize) -> bool {
        if self.is_by_node() {
            let text = parent["metadata"]["annotations"][ANNOTATION].as_str();
            return text.unwrap_or("0") == ready.to_string();
        }
        let held = FIELDS.map(|field| parent["status"][field].as_u64().unwrap_or(0));
        let generation = usize::from(!matches!(self, Self::Health));
        held == [PODS_PER_OWNER, ready, ready, generation].map(|count| count as u64)
    }

    /// Wipes the parents' counts, and makes this job's Aggregations the only ones.
    pub(super) fn prepare(self, cluster: &Cluster) -> Result<()> {
        let (client, [api_version, kind, _]) = (cluster.client(), self.parents());
        let parents = client.resource(api_version, kind, "default");
        let counts = FIELDS.into_iter().chain(["fullyLabeledReplicas"]);
        let no_status: Value = counts.map(|field| (field, Value::Null)).collect();
        let no_annotation = json!({"metadata": {"annotations": {ANNOTATION: null}}});
        for name in self.expected_counts(cluster).keys() {
            if self.is_by_node() {
                parents.merge_patch(name, &no_annotation)?;
            } else {
                parents.patch_status(name, &no_status)?;
            }
        }
        client.request("DELETE", "/apis/tributary.dev/v1alpha1/aggregations", None)?;
        client.request("DELETE", "/apis/tributary.dev/v1alpha1/plugins", None)?;
        if !matches!(self, Self::Health) {
            let spec = json!({"source": {"file": "replicas.wasm"}});
            client.create(&tributary_resource("Plugin", "replicas", spec))?;
        }
        for (number, spec) in self.specs().into_iter().enumerate() {
            client.create(&tributary_resource("Aggregation", &format!("bench-{number}"), spec))?;
        }
        Ok(())
    }

    fn specs(self) -> Vec<Value> {
        let pods = |by| json!({"name": "pods", "apiVersion": "v1", "kind": "Pod", "match": by});
        let (sources, fields) = match self {
            Self::Owners => (json!([pods(json!({"by": "Owner"}))]), json!(FIELDS)),
            Self::Health => {
                let counts = ["/total", "/healthy", "/healthy"].into_iter().zip(FIELDS);
                let fields =
                    counts.map(|(from, to)| json!({"from": from, "to": format!("/status/{to}")}));
                (json!([pods(json!({"by": "Owner"}))]), fields.collect())
            }
            Self::Via => {
                let by = json!({"by": "Owner"});
                let sets = json!({"name": "sets", "apiVersion": "apps/v1", "kind": "ReplicaSet", "match": by});
                (json!([sets, pods(json!({"by": "Owner", "via": "sets"}))]), json!(FIELDS))
            }
            Self::Nodes | Self::Groups => (
                json!([pods(json!({"by": "Field", "child": "/spec/nodeName"}))]),
                json!([{"from": "/readyReplicas", "to": format!("/metadata/annotations/{ANNOTATION}")}]),
            ),
        };
        let [api_version, kind, _] = self.parents();
        let plugin = match self {
            Self::Health => json!({"builtin": "health"}),
            _ => json!({"name": "replicas"}),
        };
        let spec = json!({
            "parent": {"apiVersion": api_version, "kind": kind},
            "sources": sources,
            "plugin": plugin,
            "status": {"fields": fields, "minInterval": "0s"},
        });
        let for_group = |group: usize| {
            let mut spec = spec.clone();
            spec["parent"]["selector"] = json!({"matchLabels": {"group": group.to_string()}});
            spec
        };
        match self {
            Self::Groups => (0..GROUPS).map(for_group).collect(),
            _ => vec![spec],
        }
    }
}

pub(super) fn tributary_resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name});
    json!({"apiVersion": "tributary.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}
