//! The HealthRule: how the health of one kind is judged.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::aggregation::PluginRef;

/// The kinds that a rule is for, and how it judges their objects. Exactly one of `cel`, `lua`,
/// `statusless` and `plugin` is set.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tributary.dev",
    version = "v1alpha1",
    kind = "HealthRule",
    category = "tributary",
    doc = "Gives a kind its verdicts wherever the built-in health plugin judges it.",
    printcolumn = r#"{"name":"Group","type":"string","jsonPath":".spec.group"}"#,
    printcolumn = r#"{"name":"Kind","type":"string","jsonPath":".spec.kind"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.cel), has(self.lua), has(self.statusless) && self.statusless, has(self.plugin)].exists_one(given, given)",
    "message": "set exactly one of cel, lua, statusless and plugin",
}]))]
pub struct HealthRuleSpec {
    /// The API group, which is empty for the core one. A `*` stands for any text, as in
    /// `*.example.com`, and a `?` for any one character.
    #[schemars(length(max = 253), pattern(r"^[-a-z0-9.*?]*$"))]
    pub group: String,
    /// The kind. A `*` stands for any text, and a `?` for any one character.
    #[schemars(length(max = 63), pattern(r"^[-A-Za-z0-9*?]+$"))]
    pub kind: String,
    /// CEL expressions over the object's top-level fields, as in Flux's `healthCheckExprs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cel: Option<HealthExpressions>,
    /// An Argo CD health script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lua: Option<String>,
    /// The kind gets no status, so an object is Healthy as soon as it exists.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub statusless: bool,
    /// A transform whose result has `health: {status, message}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<PluginRef>,
}

/// The first of `inProgress`, `failed` and `current` that is true decides. If none is, the object is
/// Progressing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HealthExpressions {
    /// Whether the object is Healthy.
    pub current: String,
    /// Whether it is Degraded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<String>,
    /// Whether it is Progressing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_progress: Option<String>,
    /// Gives a string that explains any verdict but Healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}
