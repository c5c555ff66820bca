//! What an API server would keep of a custom resource.

use serde_json::Value;
use tributary_cache::Kind;

use super::kinds::crd_version;
use crate::input::Document;

/// The schema that a CRD has for the kind's version.
pub(crate) fn of<'a>(crd: &'a Document, kind: &Kind) -> Option<&'a Value> {
    crd_version(&crd.value["spec"], kind)?["schema"].get("openAPIV3Schema")
}

/// Whether a CRD's schema drops a value at these keys.
pub(crate) fn is_pruned(mut schema: &Value, keys: &[String]) -> bool {
    if keys.first().is_some_and(|key| key == "metadata") {
        return false;
    }
    let mut keeps_unknown = false;
    for key in keys {
        let is_embedded = schema["x-kubernetes-embedded-resource"] == true;
        if is_embedded && matches!(key.as_str(), "apiVersion" | "kind" | "metadata") {
            return false;
        }
        keeps_unknown |= schema["x-kubernetes-preserve-unknown-fields"] == true;
        if let Some(items) = schema.get("items") {
            schema = items;
            continue;
        }
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(below) if below.is_object() => (schema, keeps_unknown) = (below, false),
            Some(_) => return false,
            None => return !keeps_unknown,
        }
    }
    false
}
