//! Derives a Controller from a CompositeController, as the guide for moving over describes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tributary_testkit::Client;

use super::example::{Hook, is_decorator};
use crate::compat::checkout::text;
use crate::workspace::items;

pub(super) const API_VERSION: &str = "tributary.dev/v1alpha1";

/// A kind that a rule names by its `apiVersion` and `resource`.
pub(super) struct Kind {
    pub api_version: String,
    pub kind: String,
}

impl Kind {
    pub(super) fn of(client: &Client, rule: &Value) -> Result<Self> {
        let api_version = text(&rule["apiVersion"]).to_owned();
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let served = client.request("GET", &format!("/{root}/{api_version}"), None)?;
        let found = items(&served["resources"]).find(|found| found["name"] == rule["resource"]);
        let found = found.with_context(|| format!("{} is not served", rule["resource"]))?;
        Ok(Self { api_version, kind: text(&found["kind"]).to_owned() })
    }

    /// Its key in a request's `children` and `related`.
    pub(super) fn key(&self) -> String {
        format!("{}.{}", self.kind, self.api_version)
    }

    /// Its objects in every namespace.
    pub(super) fn list(&self, client: &Client) -> Result<Vec<Value>> {
        Ok(client.resource(&self.api_version, &self.kind, "").list()?)
    }
}

/// `rules` are what the customize hook returns for the example's parents.
pub(super) fn controller(
    client: &Client,
    composite: &Value,
    hook: &Hook,
    rules: &[Value],
) -> Result<Value> {
    let spec = &composite["spec"];
    let Kind { api_version, kind } = Kind::of(client, &spec["parentResource"])?;
    let mut parent = json!({"apiVersion": api_version, "kind": kind});
    if let Some(selector) = spec["parentResource"].get("labelSelector") {
        parent["selector"] = selector.clone();
    }

    let mut children = Vec::new();
    for rule in items(&spec["childResources"]) {
        let Kind { api_version, kind } = Kind::of(client, rule)?;
        let update = match text(&rule["updateStrategy"]["method"]) {
            "InPlace" | "RollingInPlace" => "Apply",
            "Recreate" | "RollingRecreate" => "Recreate",
            _ => "Never",
        };
        children.push(json!({
            "name": kind, "apiVersion": api_version, "kind": kind, "update": update, "prune": true,
        }));
    }

    let (mut sources, mut related) = (Vec::new(), BTreeMap::new());
    for rule in rules {
        let (name, kind) = (text(&rule["resource"]), Kind::of(client, rule)?);
        if related.insert(name, kind.key()).is_none() {
            sources.push(json!({
                "name": name, "apiVersion": kind.api_version, "kind": kind.kind,
                "match": {"by": "Lookup"}, "crossNamespace": true,
            }));
        }
    }

    let mut original = composite.clone();
    original["metadata"]["annotations"]["module"] = json!(hook.module);
    let mut controller = json!({
        "apiVersion": API_VERSION,
        "kind": "Controller",
        "metadata": {"name": composite["metadata"]["name"]},
        "spec": {
            "parent": parent,
            "children": children,
            "sources": sources,
            "plugin": {"name": hook.language, "config": {"controller": original, "related": related}},
            "finalize": spec["hooks"]["finalize"].is_object(),
        },
    });
    if !is_decorator(composite) {
        controller["spec"]["status"] = json!({"fields": ["*"]});
    }
    Ok(controller)
}
