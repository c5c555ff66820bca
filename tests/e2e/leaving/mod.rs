//! What is left on the parents when an Aggregation is deleted, or the operator is uninstalled.

mod on_delete;
pub(crate) mod uninstall;

use serde_json::{Value, json};

use crate::support::{Cluster, merged};

const FINALIZER: &str = "tributary.dev/cleanup";

/// Adds a Parent with one Child, which makes it ready.
fn add_ready_parent(cluster: &Cluster, name: &str) {
    let labels = json!({"metadata": {"labels": {"name": name}}});
    cluster.create(merged(cluster.make.parent(name, json!({})), labels));
    cluster.add_child(name, name, 1);
}

/// Returns the overrides for an Aggregation whose only parent is the one of this name.
fn only(parent: &str, status: Value) -> Value {
    json!({"parent": {"selector": {"matchLabels": {"name": parent}}}, "status": status})
}

fn finalizers(cluster: &Cluster, aggregation: &str) -> Value {
    cluster.aggregations().get(aggregation).unwrap()["metadata"]["finalizers"].take()
}

/// The status of a parent from which the default fields and condition have been removed.
fn removed() -> Value {
    json!({"conditions": []})
}
