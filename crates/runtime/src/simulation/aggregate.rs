//! The function that the simulated plugins compute. The checks use it to know what to expect.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// The value of each of a parent's children and grandchildren, by [`member_name`].
pub(super) type Members = BTreeMap<String, u64>;

/// The name of a member that appears only in a result computed from a partial view.
pub(super) const PARTIAL: &str = "partial-view";
const STAMP: &str = "made for ";

/// Text in a result that identifies the parent for which it was computed.
pub(super) fn stamp(uid: &Value) -> String {
    format!("{STAMP}{}", uid.as_str().unwrap())
}

/// The UIDs in a patch's stamps.
pub(super) fn stamped_uids(patch: &str) -> impl Iterator<Item = &str> {
    patch.split(STAMP).skip(1).filter_map(|rest| rest.split([' ', '"']).next())
}

/// Every second plugin swap also changes the transform, and therefore needs new stores.
pub(super) fn transform_revision(revision: u64) -> u64 {
    revision / 2
}

pub(super) fn member_name(kind: &str, object: &Value) -> String {
    let [namespace, name] =
        ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap());
    [kind, namespace, name].join(".")
}

/// Computes a status. Which fields, keys and conditions it has depends on the members.
pub(super) fn status(revision: u64, parent: &Value, members: &Members) -> Value {
    let sum = members.values().sum::<u64>() + parent["spec"]["value"].as_u64().unwrap();
    let stamp = format!("{} r{revision} sum {sum}", stamp(&parent["metadata"]["uid"]));
    let ready = if sum.is_multiple_of(2) { "True" } else { "False" };
    let mut conditions = vec![json!({"type": "Ready", "status": ready, "message": stamp})];
    if members.is_empty() {
        conditions.push(json!({"type": "Empty", "status": "True", "message": ""}));
    }
    let mut status = json!({"members": members, "conditions": conditions});
    status["members"]["stamp"] = stamp.as_str().into();
    if let Some(peak) = members.values().max().filter(|peak| **peak > 0) {
        status["peak"] = (*peak).into();
        status["summary"] = stamp.into();
    }
    status
}

/// What the rival Aggregation computes.
pub(super) fn rival_status(parent: &Value) -> Value {
    status(999, parent, &[("rival".to_owned(), 1)].into())
}
