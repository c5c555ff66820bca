//! Builds the patches that remove an Aggregation's values from a parent, or mark them `Unknown`.
//!
//! This needs no plugin, no source and no cache, so it works for an Aggregation that cannot run.
//! Each patch names only what it changes, and tests the version of the parent that it was made from.

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_api::OnDelete;
use tributary_client::{Endpoint, FIELD_MANAGER, Key, Labels, Resource};

use crate::rules::Claim;
use crate::status::json::{Path, has_no_scalars};
use crate::status::{CONDITIONS, conditions};

/// Why an Aggregation's values are no longer kept up to date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CleanupCause {
    /// The Aggregation is being deleted.
    AggregationDeleted,
    /// The Controller is being deleted.
    ControllerDeleted,
    /// The operator has been removed from the cluster.
    OperatorUninstalled,
    /// The Rollups themselves do not fit the operator's memory.
    TooManyRollups,
}

impl CleanupCause {
    /// The `reason` of a condition that is marked `Unknown`.
    pub fn reason(self) -> &'static str {
        match self {
            Self::AggregationDeleted => "AggregationDeleted",
            Self::ControllerDeleted => "ControllerDeleted",
            Self::OperatorUninstalled => "OperatorUninstalled",
            Self::TooManyRollups => "CacheLimitExceeded",
        }
    }

    fn message(self, Claim { resource_kind, aggregation, .. }: &Claim) -> String {
        let event = match self {
            Self::AggregationDeleted | Self::ControllerDeleted => "it was deleted",
            Self::OperatorUninstalled => "Tributary was uninstalled",
            Self::TooManyRollups => return "the Rollups outgrew the operator's memory".to_owned(),
        };
        format!("{resource_kind} {aggregation} no longer updates this condition, because {event}")
    }
}

/// What to do with the values that one Aggregation owns.
#[derive(Clone, Debug)]
pub struct Cleanup {
    /// The parents, and the part of them that is owned.
    pub claim: Claim,
    /// The claims of older Aggregations. A parent on which one of them conflicts is left alone.
    pub older: Vec<Claim>,
    /// Whether to remove the values or to mark the conditions.
    pub policy: OnDelete,
    /// What a marked condition gives as its reason.
    pub cause: CleanupCause,
}

impl Cleanup {
    /// The order in which to write. The status comes first, because it holds the conditions.
    pub const ENDPOINTS: [Endpoint; 2] = [Endpoint::Status, Endpoint::Object];

    /// Returns the JSON Patch for one endpoint of a parent, or `None` if nothing is left to do there.
    pub fn patch(
        &self,
        parent: &Value,
        resource: &Resource,
        endpoint: Endpoint,
        now: Timestamp,
    ) -> Option<Value> {
        if !self.may_have_written(parent) {
            return None;
        }
        let status_endpoint =
            if resource.status_subresource { Endpoint::Status } else { Endpoint::Object };
        let removed: Vec<_> = (self.claim.ownership.fields.iter())
            .filter(|field| {
                let written_at =
                    if field.is_annotation() { Endpoint::Object } else { status_endpoint };
                // A Rollup that cannot be computed keeps only its conditions.
                let is_verdict = self.cause == CleanupCause::TooManyRollups
                    && field.conditions_within().is_none();
                (self.policy == OnDelete::Remove || is_verdict)
                    && written_at == endpoint
                    && has_value(parent, &field.to)
            })
            .collect();
        let mut operations: Vec<_> = removed.iter().map(|field| remove(&field.to)).collect();

        let removes_list = removed.iter().any(|field| field.conditions_within().is_some());
        if endpoint == status_endpoint && !removes_list {
            // Without a status subresource, the write itself raises the generation.
            let generation =
                parent["metadata"]["generation"].as_i64().filter(|_| resource.status_subresource);
            operations.extend(self.condition_operations(parent, generation, now));
        }
        if operations.is_empty() {
            return None;
        }
        let tests = ["uid", "resourceVersion"].map(|field| {
            let value = &parent["metadata"][field];
            json!({"op": "test", "path": format!("/metadata/{field}"), "value": value})
        });
        Some(tests.into_iter().chain(operations).collect())
    }

    /// The values on any other parent are someone else's, whatever the spec claims. An Aggregation
    /// may never have run, and it writes nothing to a parent on which it conflicts with an older one.
    fn may_have_written(&self, parent: &Value) -> bool {
        let metadata = &parent["metadata"];
        let key = Key::new(metadata["namespace"].as_str().unwrap_or_default(), "");
        let Ok(labels) = Labels::from_json(metadata["labels"].to_string().as_bytes()) else {
            return false;
        };
        let Claim { kind, ownership, .. } = &self.claim;
        let selects = |claim: &Claim| {
            (claim.kind.group(), &claim.kind.kind) == (kind.group(), &kind.kind)
                && claim.covers(&key, &labels)
        };
        let conflicts =
            |older: &Claim| selects(older) && older.ownership.overlap(ownership).is_some();
        let has_our_manager = metadata["managedFields"]
            .as_array()
            .is_none_or(|entries| entries.iter().any(|entry| entry["manager"] == FIELD_MANAGER));
        has_our_manager && selects(&self.claim) && !self.older.iter().any(conflicts)
    }

    fn condition_operations(
        &self,
        parent: &Value,
        generation: Option<i64>,
        now: Timestamp,
    ) -> Vec<Value> {
        let stored = parent["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
        // The last entry comes first, so that a removal does not shift the entries still to come.
        let own = &self.claim.ownership;
        let owned = stored.iter().enumerate().rev().filter(|(_, entry)| {
            entry.is_object() && (own.owns_condition(entry) || own.owns_all_conditions())
        });
        let operations = owned.filter_map(|(index, entry)| {
            let path = Path::new(CONDITIONS).child(&index.to_string());
            match self.policy {
                OnDelete::Keep => None,
                OnDelete::Remove => Some(remove(&path)),
                OnDelete::MarkUnknown => {
                    let mut marked = entry.clone();
                    marked["status"] = "Unknown".into();
                    marked["reason"] = self.cause.reason().into();
                    // A schema may prune the message, so that is not compared.
                    if marked == *entry {
                        return None;
                    }
                    marked["message"] = self.cause.message(&self.claim).into();
                    conditions::stamp(&mut marked, stored, generation, now);
                    Some(json!({"op": "replace", "path": path.to_string(), "value": marked}))
                }
            }
        });
        operations.collect()
    }
}

/// Whether there is something to remove at a path. It does not look inside lists, where no
/// Aggregation can write.
fn has_value(parent: &Value, path: &Path) -> bool {
    let value = path.0.iter().try_fold(parent, |value, key| value.get(key));
    // A built-in kind always has a status, so an empty one counts as removed.
    value.is_some_and(|value| path.0.len() > 1 || !has_no_scalars(value))
}

fn remove(path: &Path) -> Value {
    json!({"op": "remove", "path": path.to_string()})
}
