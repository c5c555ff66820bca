//! A source of an Aggregation: which objects are children, and of which parent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::aggregation::PluginRef;
use crate::common::{API_VERSION, KIND, KindName, LabelSelector, Namespace, Pointer};

/// Children of one kind, of any kind, or of the kinds that a parent lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.apiVersion) == has(self.kind) && [has(self.kind), has(self.anyKind), has(self.inventory)].exists_one(given, given)",
        "message": "set exactly one of apiVersion with kind, anyKind and inventory",
    },
    {"rule": "has(self.match) != has(self.inventory)", "message": "match is required, except with inventory, which takes none"},
]))]
pub struct Source {
    /// What plugins, `match.via` and the status call this source.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z][-A-Za-z0-9_]*$"))]
    pub name: String,
    /// The children's API version, such as `apps/v1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 317), pattern(API_VERSION))]
    pub api_version: Option<String>,
    /// The children's kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(KIND))]
    pub kind: Option<String>,
    /// Children of every kind that can be listed and watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub any_kind: Option<AnyKind>,
    /// The children that each parent lists itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,
    /// The namespaces that hold children. Default: the parent's, or all with `crossNamespace`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub namespaces: Vec<Namespace>,
    /// The labels that a child must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// What plugins see of a child, beside its identity. Default: what the first plugin to read
    /// it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub fields: Option<Vec<Pointer>>,
    /// Plugins that rewrite a child before it is cached, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub transforms: Vec<PluginRef>,
    /// Which parent a child belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#match: Option<Match>,
    /// Lets a namespaced parent see children in other namespaces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cross_namespace: bool,
    /// Tells the plugin which of the parent's keys match no child.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// Goes on without this source while its kind is not installed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// Reads the MemberClusters with these labels, instead of the local cluster. `{}` is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<LabelSelector>,
    /// Where a parent names the MemberClusters that it is placed on, as a list or a
    /// comma-separated string. It narrows `clusters`, which is then `{}` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters_from: Option<Pointer>,
}

/// Which kinds a source of any kind covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AnyKind {
    /// The only kinds to cover. Default: all but Events and Endpoints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub include: Vec<KindName>,
    /// Kinds to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub exclude: Vec<KindName>,
    /// Keeps the matches that another match controls, such as a Deployment's ReplicaSets and Pods.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_controlled: bool,
}

/// Where and how a parent lists its children.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.at) || self.format != 'References'", "message": "format: References needs at"},
]))]
pub struct Inventory {
    /// The form of the list.
    pub format: InventoryFormat,
    /// Where a parent holds the list, or for `Helm` the release's name. Default: where the format's
    /// own project keeps it, and for `Helm` the parent's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Pointer>,
}

/// The forms in which an object can list its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum InventoryFormat {
    /// The entries of a Flux inventory.
    Flux,
    /// The resources of an Argo CD Application.
    ArgoCD,
    /// The `resourceRefs` of a Crossplane composite resource.
    Crossplane,
    /// Any list of `{apiVersion, kind, name, namespace}`.
    References,
    /// The manifest of the latest revision of a Helm release.
    Helm,
}

/// Which parent a child belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.label) == (self.by == 'Label')", "message": "label goes with by: Label, which needs it"},
    {"rule": "(has(self.child) || has(self.keys)) == (self.by == 'Field')", "message": "child goes with by: Field, which needs it or keys"},
    {"rule": "!has(self.keys) || !(has(self.child) || has(self.parent))", "message": "keys takes the place of child and parent"},
    {"rule": "!has(self.parent) || self.by in ['Field', 'Selector']", "message": "parent goes with by: Field or Selector"},
    {"rule": "!has(self.via) || self.by != 'Lookup'", "message": "via does not go with by: Lookup"},
]))]
pub struct Match {
    /// The rule.
    pub by: MatchBy,
    /// For `Label`: the label whose value is the parent's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 317))]
    pub label: Option<String>,
    /// For `Field`: where a child holds its keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<Pointer>,
    /// Where a parent holds its keys (`Field`; default `/metadata/name`) or its selector
    /// (`Selector`; default `/spec/selector`).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Pointer>,
    /// For `Field`, in place of `child` and `parent`: several keys, all of which must agree.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8))]
    pub keys: Option<Vec<MatchKey>>,
    /// An earlier source whose matches stand in for the parent, to reach grandchildren.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub via: Option<String>,
}

/// One part of a compound key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchKey {
    /// Where a parent holds it.
    pub parent: Pointer,
    /// Where a child holds it.
    pub child: Pointer,
}

/// The ways in which a child can belong to a parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MatchBy {
    /// A value at `child` equals a value at `parent`.
    Field,
    /// One of its ownerReferences has the parent's UID.
    Owner,
    /// Its label `label` equals the parent's name.
    Label,
    /// It has the parent's name.
    Name,
    /// Its labels fit the selector at `parent`.
    Selector,
    /// Always.
    All,
    /// Never: the plugin reads the source through the `cache` import.
    Lookup,
}
