//! Server-side apply, for objects whose only list is `ownerReferences`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tributary_client::FIELD_MANAGER;

use crate::simulation::object::{get_or_insert, remove};

/// The manager of all that is not applied.
const OTHER: &str = "other";
const MANAGED: [&str; 3] = ["/metadata/annotations", "/metadata/labels", "/spec"];

/// The pointers of each manager's fields.
struct Managers(BTreeMap<String, BTreeSet<String>>);

/// Applies with force. A field that the manager no longer sends is removed, unless it is shared.
pub(super) fn apply(live: &mut Value, applied: &Value, manager: &str) {
    let (mut managers, sent) = (Managers::read(live), fields(applied));
    for dropped in managers.0.remove(manager).unwrap_or_default().difference(&sent) {
        if managers.0.values().all(|fields| !fields.contains(dropped)) {
            remove(live, dropped);
        }
    }
    for field in &sent {
        if live.pointer(field) != applied.pointer(field) {
            managers.release(field);
            *get_or_insert(live, field) = applied.pointer(field).unwrap().clone();
        }
    }
    managers.0.insert(manager.to_owned(), sent);
    managers.write(live);

    for owner in applied["metadata"]["ownerReferences"].as_array().into_iter().flatten() {
        let list = &mut live["metadata"]["ownerReferences"];
        let others = list.as_array().into_iter().flatten().filter(|one| one["uid"] != owner["uid"]);
        *list = others.chain([owner]).cloned().collect();
    }
}

/// Notes another writer's update, which takes each field that it changes or removes.
pub(super) fn update(old: &Value, new: &mut Value) {
    let mut managers = Managers::read(old);
    for field in fields(old).union(&fields(new)) {
        if old.pointer(field) != new.pointer(field) {
            managers.release(field);
            let taken = new.pointer(field).map(|_| field.clone());
            managers.0.entry(OTHER.to_owned()).or_default().extend(taken);
        }
    }
    managers.write(new);
}

impl Managers {
    fn read(object: &Value) -> Self {
        let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
        let managers = entries.map(|entry| {
            let leaves = leaves(String::new(), &entry["fieldsV1"]).into_iter();
            let fields = leaves.map(|leaf| leaf.replace("/f:", "/")).collect();
            (entry["manager"].as_str().unwrap().to_owned(), fields)
        });
        Self(managers.collect())
    }

    fn write(self, object: &mut Value) {
        let managers = self.0.into_iter().filter(|(_, fields)| !fields.is_empty());
        let entries = managers.map(|(manager, fields)| {
            let operation = if manager.starts_with(FIELD_MANAGER) { "Apply" } else { "Update" };
            let mut entry = json!({"manager": manager, "operation": operation});
            for field in fields {
                *get_or_insert(&mut entry["fieldsV1"], &field.replace('/', "/f:")) = json!({});
            }
            entry
        });
        object["metadata"]["managedFields"] = entries.collect();
    }

    fn release(&mut self, field: &str) {
        for fields in self.0.values_mut() {
            fields.remove(field);
        }
    }
}

fn fields(object: &Value) -> BTreeSet<String> {
    let maps = MANAGED.into_iter().filter_map(|at| Some((at, object.pointer(at)?)));
    maps.flat_map(|(at, map)| leaves(at.to_owned(), map)).collect()
}

/// The pointer of each value below `at` that has no members.
fn leaves(at: String, map: &Value) -> Vec<String> {
    let members = map.as_object().into_iter().flatten();
    let below = members.flat_map(|(key, value)| {
        let at = format!("{at}/{}", key.replace('/', "~1"));
        let has_members = value.as_object().is_some_and(|members| !members.is_empty());
        if has_members { leaves(at, value) } else { vec![at] }
    });
    below.collect()
}
