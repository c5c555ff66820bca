//! The Rollup: the health of one application, in a resource that its own team may create.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::aggregation::any_object;
use crate::aggregation_status::Skipped;
use crate::common::{API_VERSION, Duration, KIND, KindName, LabelSelector};

const NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";

/// Which objects of the Rollup's namespace make up the application. Exactly one of `selector`,
/// `inventoryOf` and `helmRelease` is set.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tributary.dev",
    version = "v1alpha1",
    kind = "Rollup",
    namespaced,
    status = "RollupStatus",
    doc = "One verdict on the objects of an application, whatever their kinds.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Health","type":"string","jsonPath":".status.health"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.selector), has(self.inventoryOf), has(self.helmRelease)].exists_one(given, given)",
    "message": "set exactly one of selector, inventoryOf and helmRelease",
}]))]
pub struct RollupSpec {
    /// The labels that the objects have. `{}` selects the whole namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// An object of Flux, Argo CD or Crossplane that lists them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory_of: Option<InventoryOwner>,
    /// The name of the Helm release that has them in its manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 53), pattern(NAME))]
    pub helm_release: Option<String>,
    /// The only kinds that count. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub kinds: Vec<KindName>,
    /// How many objects of some kinds there must be. Fewer are Missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub expect: Vec<Expectation>,
    /// The Rollup sees only the kinds that this ServiceAccount may list. Default: those that the
    /// `view` role may.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(NAME))]
    pub service_account_name: Option<String>,
    /// What computes the status. Default: the built-in `health`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<RollupPlugin>,
    /// A condition turns `True` only after the result has said so for this long. Default: `2s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settle_for: Option<Duration>,
}

/// An object in the Rollup's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InventoryOwner {
    /// Its API version, such as `kustomize.toolkit.fluxcd.io/v1`.
    #[schemars(length(max = 317), pattern(API_VERSION))]
    pub api_version: String,
    /// Its kind.
    #[schemars(length(max = 63), pattern(KIND))]
    pub kind: String,
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

/// The least number of objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// The kind.
    pub kind: KindName,
    /// The number. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min: Option<i32>,
}

/// A Rollup's plugin and its configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.builtin) != has(self.name)", "message": "set exactly one of builtin and name"},
]))]
pub struct RollupPlugin {
    /// `health`, `cel` or `lua`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern("^(health|cel|lua)$"))]
    pub builtin: Option<String>,
    /// The name of a Plugin that sets `shared`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,
    /// Passed to the plugin as it is.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
}

/// The verdict on an application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RollupStatus {
    /// The worst verdict on any object: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<String>,
    /// How many objects are Healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy: Option<i64>,
    /// How many objects there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<i64>,
    /// How many of the Healthy objects are so without evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed: Option<i64>,
    /// The ten worst of the other objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unhealthy: Option<Vec<UnhealthyChild>>,
    /// The first ten kinds and API groups that could not be searched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// The result of a plugin other than `health`, without its conditions.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub values: Map<String, Value>,
    /// `Ready`, or the conditions of another plugin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// An object that is not Healthy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UnhealthyChild {
    /// Its kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Its name. It is empty for an object that the Rollup may not read, and for an expectation.
    pub name: String,
    /// Always `local`.
    pub cluster: String,
    /// The verdict.
    pub status: String,
    /// The cause.
    pub message: String,
}
