//! Makes the text of any number of Pods from that of one, and the ReplicaSets that own them.

use std::fmt::Write;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::bench::cluster::PODS_PER_OWNER;

const OWNERS_PER_NAMESPACE: usize = 10;
const PODS_PER_NODE: usize = 100;
/// It stands on both sides of a placeholder's name.
const MARK: char = '§';

/// A Pod's text, as pieces that are each followed by a placeholder. The last has an empty one.
pub(super) struct PodTemplate(Vec<(String, String)>);

impl PodTemplate {
    /// `pod` is a Pod as a real API server sent it.
    pub(super) fn new(pod: &str, has_unique_label: bool) -> Result<Self> {
        let mut pod: Value = serde_json::from_str(pod)?;
        for (pointer, text) in [
            ("/metadata/name", "§owner§-§pod§"),
            ("/metadata/namespace", "§namespace§"),
            ("/metadata/uid", "§uid§"),
            ("/metadata/resourceVersion", "§version§"),
            ("/metadata/labels/app", "§owner§"),
            ("/metadata/ownerReferences/0/name", "§owner§"),
            ("/metadata/ownerReferences/0/uid", "§owner-uid§"),
            ("/spec/nodeName", "node-§node§"),
            ("/status/conditions/2/status", "§ready§"),
        ] {
            *pod.pointer_mut(pointer).with_context(|| format!("the Pod lacks {pointer}"))? =
                text.into();
        }
        if has_unique_label {
            pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"] =
                "§owner§-§pod§".into();
        }
        let text = pod.to_string();
        let mut parts = text.split(MARK).map(str::to_owned);
        let pieces = std::iter::from_fn(|| Some((parts.next()?, parts.next().unwrap_or_default())));
        Ok(Self(pieces.collect()))
    }

    /// Appends one Pod. Pods are numbered in the order of their namespaces and names.
    pub(super) fn write(&self, text: &mut String, number: usize, version: u64, is_ready: bool) {
        let owner = number / PODS_PER_OWNER;
        for (piece, placeholder) in &self.0 {
            text.push_str(piece);
            let _ = match placeholder.as_str() {
                "owner" => text.write_str(&owner_name(owner)),
                "pod" => write!(text, "{:05}", number % PODS_PER_OWNER),
                "namespace" => text.write_str(&namespace(owner)),
                "uid" => write!(text, "3f2a8c1e-5b7d-4e9a-8c6f-{number:012}"),
                "owner-uid" => text.write_str(&owner_uid(owner)),
                "version" => write!(text, "{version}"),
                "node" => write!(text, "{:05}", number / PODS_PER_NODE),
                "ready" => text.write_str(if is_ready { "True" } else { "False" }),
                _ => Ok(()),
            };
        }
    }
}

pub(super) fn replica_set(number: usize, version: u64) -> Value {
    let name = owner_name(number);
    json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": name,
            "namespace": namespace(number),
            "uid": owner_uid(number),
            "resourceVersion": version.to_string(),
            "generation": 1,
            "labels": {"app": name},
        },
        "spec": {"replicas": PODS_PER_OWNER, "selector": {"matchLabels": {"app": name}}},
        "status": {"replicas": PODS_PER_OWNER},
    })
}

/// The number of the ReplicaSet with this name.
pub(super) fn owner_number(name: &str) -> Option<usize> {
    name.split('-').nth(1)?.parse().ok()
}

fn owner_name(number: usize) -> String {
    format!("storefront-{number:07}-7c9d6f5b84")
}

fn owner_uid(number: usize) -> String {
    format!("9b1d4f7a-2c5e-4d8b-a3e6-{number:012}")
}

fn namespace(owner: usize) -> String {
    format!("team-{:06}", owner / OWNERS_PER_NAMESPACE)
}
