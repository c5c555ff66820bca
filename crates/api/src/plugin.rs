//! The Plugin: a WebAssembly component and its limits.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::common::{Duration, Size};

/// The type that a pull secret must have, so that no other Secret can be sent to a registry.
pub const PULL_SECRET_TYPE: &str = "kubernetes.io/dockerconfigjson";

/// Where a component comes from, and what a call to it may spend.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tributary.dev",
    version = "v1alpha1",
    kind = "Plugin",
    status = "PluginStatus",
    category = "tributary",
    doc = "A WebAssembly component that Aggregations use as a transform or an aggregator.",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Digest","type":"string","jsonPath":".status.digest","priority":1}"#,
    printcolumn = r#"{"name":"Attempted","type":"string","jsonPath":".status.attemptedDigest","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(deny_unknown_fields)]
pub struct PluginSpec {
    /// Where the component comes from.
    pub source: PluginSource,
    /// The component's SHA-256, in hexadecimal. Any other component is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^(sha256:)?[0-9a-fA-F]{64}$"))]
    pub sha256: Option<String>,
    /// What one call may spend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<PluginLimits>,
    /// Lets the Rollups of every namespace use it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

/// Where a component comes from. Exactly one of `image`, `configMap` and `file` is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "[has(self.image), has(self.configMap), has(self.file)].exists_one(given, given)",
        "message": "set exactly one of image, configMap and file",
    },
    {
        "rule": "has(self.image) || !(has(self.pullSecret) || has(self.caConfigMap) || has(self.plainHttp) || has(self.interval))",
        "message": "pullSecret, caConfigMap, plainHttp and interval go with image",
    },
    {"rule": "has(self.image) || !has(self.verify)", "message": "verify goes with image"},
]))]
pub struct PluginSource {
    /// An OCI artifact, with its registry's host: `HOST/REPOSITORY:TAG` or `HOST/REPOSITORY@sha256:HEX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024), extend("x-kubernetes-validations" = [
        {
            "rule": "self.matches('^(localhost|[^/]*[.:][^/]*)/')",
            "message": "it names no registry; write one such as registry.example/team/my-plugin:1.2",
        },
        {
            "rule": "self.matches('^[-a-zA-Z0-9.]+(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*(:[a-zA-Z0-9_][-a-zA-Z0-9._]*)?(@sha256:[0-9a-fA-F]{64})?$')",
            "message": "write HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:HEX, with the repository in lower case",
        },
    ]))]
    pub image: Option<String>,
    /// The credentials for `image`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<PullSecret>,
    /// Certificate authorities to trust for `image`, besides the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_config_map: Option<CaConfigMap>,
    /// Pulls `image` over HTTP without TLS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_http: Option<bool>,
    /// How often the tag of `image` is checked. Default: `5m`; at least `1s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Duration>,
    /// Who must have signed `image`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
    /// A ConfigMap in the operator's namespace. The component may be gzipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapKey>,
    /// A file: inside `--plugin-dir` for the operator, beside the manifest for `tributary eval`. It
    /// may be gzipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub file: Option<String>,
}

/// A Secret of the type `kubernetes.io/dockerconfigjson`, in the operator's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PullSecret {
    /// The Secret's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
}

/// Certificates in PEM, in the `data` of a ConfigMap in the operator's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaConfigMap {
    /// The ConfigMap's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
    /// The entry's key. Default: `ca.crt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// Who must have signed an image with cosign. Exactly one of `secret`, `configMap` and `keyless` is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.secret), has(self.configMap), has(self.keyless)].exists_one(given, given)",
    "message": "set exactly one of secret, configMap and keyless",
}]))]
pub struct Verify {
    /// Public keys in PEM, any of which may have signed. The default `key` is `cosign.pub`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<DataKey>,
    /// Public keys in PEM, any of which may have signed. The default `key` is `cosign.pub`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<DataKey>,
    /// The identity in a Sigstore certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyless: Option<Keyless>,
}

/// The identity that a keyless signature must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Keyless {
    /// The URL of the OIDC issuer.
    #[schemars(length(min = 1, max = 1024))]
    pub issuer: String,
    /// The signer's email address or URI, in which `*` stands for any text.
    #[schemars(length(min = 1, max = 1024))]
    pub subject: String,
    /// A ConfigMap with Sigstore's trusted root. The default `key` is `trusted_root.json`.
    pub trusted_root: DataKey,
}

/// One entry of the `data` of a Secret or a ConfigMap in the operator's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DataKey {
    /// The object's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
    /// The entry's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// One entry of a ConfigMap's `binaryData`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapKey {
    /// The ConfigMap's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,
    /// The entry's key. Default: `plugin.wasm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// What one call may spend.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginLimits {
    /// CPU time, with start-up and host calls. Default: `1s`; at most `1m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// All memories and tables together. Default: `128Mi`; at most `4Gi`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Size>,
    /// The result's size. Default: `1Mi`; at most `64Mi`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Size>,
}

/// What the operator reports about a Plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginStatus {
    /// The generation that the operator last tried to load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// `Ready`; and `Reconciling` and `Stalled` while they are true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The SHA-256 of the component in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The digest of the manifest whose signature was verified for the component in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified_manifest: Option<String>,
    /// The SHA-256 of the component that the source last gave. It differs from `digest` while that
    /// component is refused or held back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_digest: Option<String>,
    /// What the component in use exports, such as `transform`, `aggregate` or `reconcile`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<String>,
    /// Why the last attempt to load failed. The last good component stays in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}
