//! The Aggregation resource, which computes part of each parent's status from its children.

use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use crate::aggregation_status::AggregationStatus;
use crate::common::{API_VERSION, Duration, KIND, LabelSelector, Namespace, Pointer};
use crate::plugin::PluginLimits;
use crate::prometheus::PrometheusEndpoint;
use crate::source::Source;

/// What to watch, which plugin to call, and what to write.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tributary.dev",
    version = "v1alpha1",
    kind = "Aggregation",
    status = "AggregationStatus",
    shortname = "agg",
    category = "tributary",
    doc = "Keeps part of each parent's status true to its children.",
    printcolumn = r#"{"name":"Parent","type":"string","jsonPath":".spec.parent.kind"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Parents","type":"integer","jsonPath":".status.parents"}"#,
    printcolumn = r#"{"name":"Failing","type":"integer","jsonPath":".status.failingParents"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AggregationSpec {
    /// The objects whose status is written.
    pub parent: Parent,
    /// The objects that the status is computed from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), extend(
        "x-kubernetes-list-type" = "map",
        "x-kubernetes-list-map-keys" = ["name"],
        "x-kubernetes-validations" = [{
            "rule": "[self.map(s, s.name)].all(names, self.all(s, !has(s.match) || !has(s.match.via) || (s.match.via in names && names.indexOf(s.match.via) < names.indexOf(s.name))))",
            "message": "match.via must name an earlier source",
        }],
    ))]
    pub sources: Vec<Source>,
    /// The aggregator, which computes a parent's status.
    pub plugin: PluginRef,
    /// The part of each parent that this Aggregation owns.
    pub status: Owned,
    /// The endpoints that the aggregator may query.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub prometheus: Vec<PrometheusEndpoint>,
    /// Metrics and Events about the owned conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Reporting>,
    /// Stops the writes, and leaves statuses as they are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,
}

/// What is reported about the owned conditions, beside the status itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reporting {
    /// Exposes them as the metric `tributary_parent_condition`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub metrics: bool,
    /// Creates an Event on the parent whenever the status or the reason of one changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub events: bool,
}

/// The objects whose status is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Parent {
    /// The parents' API version, such as `apps/v1`.
    #[schemars(length(max = 317), pattern(API_VERSION))]
    pub api_version: String,
    /// The parents' kind.
    #[schemars(length(max = 63), pattern(KIND))]
    pub kind: String,
    /// The namespaces that hold parents. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub namespaces: Vec<Namespace>,
    /// The labels that a parent must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// What plugins see of a parent, beside its identity and owned fields. Default: what the
    /// first plugin to read it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub fields: Option<Vec<Pointer>>,
    /// Plugins that rewrite a parent before it is cached, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub transforms: Vec<PluginRef>,
}

/// A plugin and its configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.builtin) != has(self.name)", "message": "set exactly one of builtin and name"},
    {"rule": "has(self.builtin) || !has(self.limits)", "message": "limits goes with builtin; a Plugin has its own limits"},
]))]
pub struct PluginRef {
    /// The name of a built-in plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub builtin: Option<String>,
    /// The name of a Plugin resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,
    /// Passed to the plugin as it is.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub config: Map<String, Value>,
    /// What one call of a built-in plugin may spend, up to the operator's ceilings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<PluginLimits>,
}

pub(crate) fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// The part of each parent that an Aggregation owns, and how often it is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Owned {
    /// Top-level status fields by name, or `{from, to}` pairs. `["*"]` stands alone and owns the
    /// whole status. At least one of `fields` and `conditions` must be given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub fields: Vec<OwnedField>,
    /// Entries of `status.conditions`, by type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 316)))]
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    pub conditions: Vec<String>,
    /// The least time between two writes to one parent. It does not delay a write that takes an
    /// owned condition away from `True`. Default: `1s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_interval: Option<Duration>,
    /// An owned condition turns `True` only after the result has said so for this long.
    /// Default: `0s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settle_for: Option<Duration>,
    /// Owned conditions turn `Unknown` when a parent could not be computed for this long.
    /// Default: `10s` if a plugin or the spec is at fault, and otherwise `5m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_after: Option<Duration>,
    /// What happens to the owned values when the Aggregation is deleted. `Remove` and `MarkUnknown`
    /// put a finalizer on the Aggregation. Default: `Keep`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_delete: Option<OnDelete>,
}

/// What happens to the owned values when their Aggregation is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnDelete {
    /// They stay as they are.
    #[default]
    Keep,
    /// The owned fields and conditions are removed.
    Remove,
    /// The owned conditions turn `Unknown`, and the owned fields keep their values.
    MarkUnknown,
}

/// One owned field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum OwnedField {
    /// The top-level status field of this name, from the result's field of the same name.
    Named(String),
    /// A part of the result, put elsewhere.
    Mapped(FieldMapping),
}

/// Where a part of the plugin's result goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldMapping {
    /// A pointer into the result.
    pub from: Pointer,
    /// A pointer below `/status`, or to one annotation.
    pub to: Pointer,
}

// This is not derived, because `untagged` would report a misspelt key as "no variant matched".
impl<'de> Deserialize<'de> for OwnedField {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = OwnedField;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a field's name, or {from, to}")
            }

            fn visit_str<E>(self, name: &str) -> Result<OwnedField, E> {
                Ok(OwnedField::Named(name.to_owned()))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<OwnedField, A::Error> {
                FieldMapping::deserialize(MapAccessDeserializer::new(map)).map(OwnedField::Mapped)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

// A structural schema has no unions. This one omits `type`, so that `pattern` applies only to
// strings and `properties` only to objects.
impl JsonSchema for OwnedField {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "OwnedField".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A top-level status field's name, or {from, to}.",
            "x-kubernetes-preserve-unknown-fields": true,
            "pattern": "^[^/]+$",
            "required": ["from", "to"],
            "properties": {
                "from": {
                    "description": "A pointer into the plugin's result; empty for all of it.",
                    "type": "string",
                    "maxLength": 1024,
                    "pattern": "^(/([^/~]|~[01])*)*$",
                },
                "to": {
                    "description": "A pointer below /status, or to one annotation.",
                    "type": "string",
                    "maxLength": 1024,
                    "pattern": "^(/status(/([^/~]|~[01])+)+|/metadata/annotations/([^/~]|~1)+)$",
                },
            },
        })
    }
}
