//! The names and labels of printed roles and bindings, by which `uninstall` finds them again.

use serde_json::{Value, json};
use tributary_manifests::Document;

/// Its value names the set that an object belongs to.
const SET_LABEL: &str = "tributary.dev/rbac";
const AGGREGATION_LABEL: &str = "tributary.dev/aggregation";
const CONTROLLER_LABEL: &str = "tributary.dev/controller";
const ROLLUP_LABEL: &str = "tributary.dev/rollup";
const MAX_LABEL_VALUE: usize = 63;

/// The roles for one kind of cluster. The two sets have different names, because the operator's
/// cluster can be a member too.
#[derive(Clone, Copy)]
pub(crate) enum RoleSet {
    Operator,
    Member,
}

impl RoleSet {
    /// Returns the name and the labels of the roles and bindings of an Aggregation or a Controller.
    pub(super) fn metadata(self, definition: &Document) -> Value {
        let (prefix, label) = match (definition.kind(), self) {
            ("Controller", Self::Operator) => ("tributary:controller:", CONTROLLER_LABEL),
            ("Controller", Self::Member) => ("tributary:member:controller:", CONTROLLER_LABEL),
            _ => (self.prefix(), AGGREGATION_LABEL),
        };
        let (name, mut labels) =
            (definition.name().unwrap_or_default(), json!({SET_LABEL: self.label()}));
        if name.len() <= MAX_LABEL_VALUE {
            labels[label] = name.into();
        }
        json!({"name": format!("{prefix}{name}"), "labels": labels})
    }

    /// Whether an object has this set's label or its kind of name. An overlay may have renamed it,
    /// and earlier releases printed no labels.
    pub(crate) fn contains(self, metadata: &Value) -> bool {
        metadata["labels"][SET_LABEL] == self.label()
            || metadata["name"].as_str().is_some_and(|name| name.starts_with(self.prefix()))
    }

    fn label(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::Member => "member",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Operator => "tributary:aggregation:",
            Self::Member => "tributary:member:",
        }
    }
}

/// Returns the metadata of a Rollup's Role and binding, which belong to the operator's set.
pub(super) fn rollup_metadata(rollup: &str, namespace: Option<&str>) -> Value {
    let labels = json!({SET_LABEL: RoleSet::Operator.label()});
    let mut metadata = json!({"name": format!("tributary:rollup:{rollup}"), "labels": labels});
    if rollup.len() <= MAX_LABEL_VALUE {
        metadata["labels"][ROLLUP_LABEL] = rollup.into();
    }
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    metadata
}
