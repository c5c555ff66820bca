//! Computes what each status should be from fresh lists, with none of the operator's code.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::try_wait_for;

use super::cluster::Objects;
use crate::workspace::items;

/// Waits for every status to be right, and describes those that are still wrong at the deadline.
pub(super) fn wrong_statuses(objects: &Objects) -> Result<Vec<String>> {
    let children = try_wait_for("a list of the children", || Ok(objects.children.list()?))?;
    await_none_wrong("every status to be right", || {
        Ok(compare(&objects.parents.list()?, &children))
    })
}

/// Calls `find` until it finds nothing, and returns what it still finds at the deadline.
pub(super) fn await_none_wrong(
    what: &str,
    find: impl Fn() -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let mut wrong = None;
    let outcome = try_wait_for(what, || {
        let found = wrong.insert(find()?);
        ensure!(found.is_empty(), "{} are wrong", found.len());
        Ok(())
    });
    wrong.map_or_else(|| outcome.map(|()| Vec::new()), Ok)
}

fn compare(parents: &[Value], children: &[Value]) -> Vec<String> {
    let mut by_parent = HashMap::<_, BTreeMap<_, _>>::new();
    for child in children {
        let children = by_parent.entry(&child["metadata"]["labels"]["parent"]).or_default();
        children.insert(child["metadata"]["name"].as_str(), child["spec"]["value"].as_u64());
    }
    let check = |parent: &Value| {
        let (name, status) = (&parent["metadata"]["name"], &parent["status"]);
        let children = by_parent.remove(name).unwrap_or_default();
        let expected = json!({
            "count": children.len(),
            "names": children.keys().collect::<Vec<_>>(),
            "sum": children.values().flatten().sum::<u64>(),
            "spec": parent["spec"],
            "conditions": [[
                "Ready",
                if children.is_empty() { "False" } else { "True" },
                format!("{} children", children.len()),
                parent["metadata"]["generation"],
            ]],
        });
        let summary = |one: &Value| {
            json!([one["type"], one["status"], one["message"], one["observedGeneration"]])
        };
        let mut actual = status.clone();
        actual["conditions"] = items(&status["conditions"]).map(summary).collect();
        (actual != expected).then(|| format!("{name} has {actual}, not {expected}"))
    };
    parents.iter().filter_map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::super::cluster::{child, parent};
    use super::*;

    #[test]
    fn a_status_is_wrong_once_a_child_changes_moves_or_goes() {
        let mut shop = parent("shop", 0);
        let ready = json!({"type": "Ready", "status": "True", "message": "1 children"});
        shop["status"] = json!({"count": 1, "names": ["a"], "sum": 2, "spec": shop["spec"], "conditions": [ready]});
        let wrong = |children: &[Value]| compare(&[shop.clone()], children).len();

        assert_eq!(wrong(&[child("a", "shop", 2), child("b", "bank", 2)]), 0);
        assert_eq!(wrong(&[child("a", "shop", 3)]), 1);
        assert_eq!(wrong(&[child("a", "bank", 2), child("b", "shop", 2)]), 1);
        assert_eq!(wrong(&[]), 1);
    }
}
