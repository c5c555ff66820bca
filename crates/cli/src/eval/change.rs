//! A child before and after a write, as a diff shows it.

use serde_json::Value;
use tributary_api::UpdatePolicy;
use tributary_reconcile::{APPLIED, PlannedChild, Step};

use crate::secrets;

pub(super) const RECREATED_AFTER_ADOPTION: &str =
    "after the adoption it is deleted and created again, unless it has the wanted fields";
/// The metadata that a server sets, and that says nothing about the change.
const NOISE: [&str; 5] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// A side is null if the child does not exist then.
pub(super) struct Change {
    pub(super) before: Value,
    pub(super) after: Value,
    /// Whether `after` is a server's answer to a dry run.
    pub(super) is_from_server: bool,
    /// What the reader must know beside the diff.
    pub(super) remarks: Vec<String>,
}

impl Change {
    /// Without a server, only the fields that the plugin sets can be compared.
    pub(super) fn estimate(
        child: &PlannedChild,
        existing: Value,
        update: Option<UpdatePolicy>,
    ) -> Self {
        let (before, after) = match &child.wanted {
            Some(wanted) => (fields_like(&wanted.object, &existing), wanted.object.clone()),
            None => (existing, Value::Null),
        };
        let change = Self { before, after, is_from_server: false, remarks: Vec::new() };
        match update.filter(|_| child.step == Step::Adopt) {
            Some(UpdatePolicy::Never) => Self { after: change.before.clone(), ..change },
            Some(UpdatePolicy::Recreate) if !child.has_generated_values() => {
                change.with_remark(RECREATED_AFTER_ADOPTION)
            }
            _ => change,
        }
    }

    pub(super) fn from_server(before: Value, after: Value) -> Self {
        Self { before, after, is_from_server: true, remarks: Vec::new() }
    }

    pub(super) fn with_remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }

    /// Takes out the noise, and a Secret's values.
    pub(super) fn printable(mut self) -> Self {
        remove_noise(&mut self.before);
        remove_noise(&mut self.after);
        secrets::hide_in_diff(&mut self.before, &mut self.after);
        self
    }
}

/// Returns `actual` without the fields that `pattern` lacks.
fn fields_like(pattern: &Value, actual: &Value) -> Value {
    match (pattern, actual) {
        (Value::Object(pattern), Value::Object(fields)) => {
            let like = |(key, field)| Some((key, fields_like(pattern.get(key)?, field)));
            fields.iter().filter_map(like).collect()
        }
        (Value::Array(pattern), Value::Array(items)) => {
            let like = |(at, item)| fields_like(pattern.get(at).unwrap_or(item), item);
            items.iter().enumerate().map(like).collect()
        }
        _ => actual.clone(),
    }
}

fn remove_noise(object: &mut Value) {
    let Some(fields) = object.as_object_mut() else { return };
    fields.remove("status");
    let Some(Value::Object(metadata)) = fields.get_mut("metadata") else { return };
    metadata.retain(|field, _| !NOISE.contains(&field.as_str()));
    let owners = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten().filter_map(Value::as_object_mut) {
        owner.remove("uid");
    }
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
        annotations.remove(APPLIED);
        if annotations.is_empty() {
            metadata.remove("annotations");
        }
    }
}
