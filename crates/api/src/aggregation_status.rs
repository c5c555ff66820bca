//! What the operator reports about an Aggregation.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prometheus::PrometheusStatus;

/// What the operator reports about an Aggregation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AggregationStatus {
    /// The generation that the operator last tried to apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The generation at work. It stays behind while a newer one cannot be applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_generation: Option<i64>,
    /// `Ready`; and `Reconciling`, `Stalled` and `Contested` while they are true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The state of the parents' watch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<WatchStatus>,
    /// The state of each source's watch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<WatchStatus>,
    /// The state of each Prometheus endpoint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prometheus: Vec<PrometheusStatus>,
    /// How many parents there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parents: Option<i64>,
    /// How many of them could not be computed or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_parents: Option<i64>,
    /// The last error of each failing parent, for the first ten by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<ParentReport>,
    /// Results that lack what is owned, or that the API server did not keep as they were sent, for
    /// the first ten parents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<ParentReport>,
    /// The first ten things that plugins found doubtful in their configs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub config_warnings: Vec<String>,
}

/// The state of the watch on one kind of object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WatchStatus {
    /// The source's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The MemberCluster's name, for a source that reads members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// `Current`, `Syncing`, `Absent` or `Failing`; for a member also `Stale` or `Unknown`.
    pub state: String,
    /// How many objects are cached.
    pub objects: i64,
    /// Why the state is not `Current`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// For `anyKind` and `inventory`, how many kinds are watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kinds: Option<i64>,
    /// For `anyKind` and `inventory`, the first 64 kinds and API groups that cannot be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

/// A kind or an API group whose objects cannot be seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// The kind, as `KIND.GROUP`, or the API group.
    pub name: String,
    /// `Forbidden`, `NotWatchable`, `WatchFailed`, `DiscoveryFailed` or `KindNotInstalled`.
    pub reason: String,
    /// The cause.
    pub message: String,
}

/// What went wrong for one parent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ParentReport {
    /// The parent, as `NAMESPACE/NAME` or `NAME`.
    pub parent: String,
    /// The kind of trouble, in CamelCase.
    pub reason: String,
    /// The cause.
    pub message: String,
}
