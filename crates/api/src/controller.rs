//! The Controller resource, which also creates, updates and deletes each parent's children.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::aggregation::{AggregationSpec, Owned, Parent, PluginRef, Reporting};
use crate::aggregation_status::AggregationStatus;
use crate::common::{API_VERSION, KIND, Namespace, Pointer};
use crate::prometheus::PrometheusEndpoint;
use crate::source::Source;

/// The parents, the kinds of their children, and the plugin that computes those.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tributary.dev",
    version = "v1alpha1",
    kind = "Controller",
    status = "AggregationStatus",
    category = "tributary",
    doc = "Creates, updates and deletes each parent's children, and writes its status.",
    printcolumn = r#"{"name":"Parent","type":"string","jsonPath":".spec.parent.kind"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Parents","type":"integer","jsonPath":".status.parents"}"#,
    printcolumn = r#"{"name":"Failing","type":"integer","jsonPath":".status.failingParents"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(oldSelf.finalize) || !oldSelf.finalize || (self.parent.kind == oldSelf.parent.kind && self.parent.apiVersion.split('/')[0] == oldSelf.parent.apiVersion.split('/')[0])",
    "message": "turn finalize off before you change the parents' kind or group, so that their finalizers are removed",
}]))]
pub struct ControllerSpec {
    /// The objects that have children.
    pub parent: Parent,
    /// The only kinds that may be written.
    #[schemars(length(min = 1, max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub children: Vec<ChildKind>,
    /// Further objects that the plugin reads. They are never written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub sources: Vec<Source>,
    /// The account that is impersonated for every write to a child. Default: the operator's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<ServiceAccountRef>,
    /// The plugin that computes a parent's children.
    pub plugin: PluginRef,
    /// The part of each parent that this Controller owns. Default: none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Owned>,
    /// If one result would delete more of a parent's children than this, none is deleted until the
    /// parent is annotated. Default: 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    // Kubernetes warns about the format `uint32`.
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub max_deletions: Option<u32>,
    /// Puts a finalizer on each parent, and calls the plugin for a deleted parent until it says that
    /// it is done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finalize: bool,
    /// The endpoints that the plugin may query.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub prometheus: Vec<PrometheusEndpoint>,
    /// Metrics and Events about the owned conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Reporting>,
    /// Stops all writes, and leaves children and statuses as they are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,
}

impl ControllerSpec {
    /// The fields that an Aggregation has too.
    pub fn shared_fields(&self) -> AggregationSpec {
        let Self { parent, sources, plugin, status, prometheus, report, suspend, .. } =
            self.clone();
        let status = status.unwrap_or_default();
        AggregationSpec { parent, sources, plugin, status, prometheus, report, suspend }
    }
}

/// One kind of child.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ChildKind {
    /// What the plugin, a source's `match.via` and the status call these children.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z][-A-Za-z0-9_]*$"))]
    pub name: String,
    /// The children's API version, such as `apps/v1`.
    #[schemars(length(max = 317), pattern(API_VERSION))]
    pub api_version: String,
    /// The children's kind.
    #[schemars(length(max = 63), pattern(KIND))]
    pub kind: String,
    /// What the plugin sees of a child, beside its identity and its health. Default: what the
    /// plugin asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub fields: Option<Vec<Pointer>>,
    /// How a child is brought up to date. Default: `Apply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update: Option<UpdatePolicy>,
    /// Takes over an object that has a wanted name and no controller.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopt: bool,
    /// Deletes a child that is not wanted. Default: true, except for Namespaces,
    /// CustomResourceDefinitions, PersistentVolumeClaims and any child that the operator has never
    /// written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<bool>,
}

/// How a child is brought up to date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UpdatePolicy {
    /// It is changed in place, by a server-side apply.
    #[default]
    Apply,
    /// It is deleted and created again, unless only its metadata changes.
    Recreate,
    /// It stays as it was created.
    Never,
}

/// A ServiceAccount.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceAccountRef {
    /// Its namespace.
    pub namespace: Namespace,
    /// Its name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
}
