//! Checks what a write may change and what a parent must hold at rest (guarantees 5 and 6).
//!
//! The expected values are computed from the model's objects, with none of the reconciler's code.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tributary_api::MatchBy;

use super::aggregate::{self, Members, PARTIAL, member_name, stamped_uids};
use super::children::policy::FINALIZER;
use super::children::writes::set_finalizer;
use super::model::Model;
use super::object::{Id, Kind, Object, get_or_insert, remove};
use super::recorder::{Case, Recorder};
use super::scenario::{Fields, Scenario};

/// A parent's members, or `None` if the transform of one has failed. `find` gives each object that
/// plugins may see, and whether its transform failed.
pub(super) fn members(
    scenario: &Scenario,
    parent: &Value,
    find: impl Fn(Id) -> Option<(Arc<Object>, bool)>,
) -> Option<Members> {
    let below = |kind: Kind, by, owners: &[&Value]| {
        let in_reach =
            |id: &Id| scenario.cross_namespace || parent["metadata"]["namespace"] == id.namespace;
        let found = kind.ids().filter(in_reach).filter_map(&find);
        found
            .filter(|(object, _)| owners.iter().any(|owner| belongs(by, &object.json, owner)))
            .collect::<Vec<_>>()
    };
    let mut found = below(Kind::Child, scenario.by, &[parent]);
    if let Some(by) = scenario.via {
        let children: Vec<_> = found.iter().map(|(child, _)| &child.json).collect();
        found.extend(below(Kind::Grandchild, by, &children));
    }
    let member = |(object, failed): (Arc<Object>, bool)| {
        let value = object.json["spec"]["value"].as_u64().unwrap();
        (!failed).then(|| (member_name(object.id.kind.name(), &object.json), value))
    };
    found.into_iter().map(member).collect()
}

fn belongs(by: MatchBy, object: &Value, owner: &Value) -> bool {
    let (metadata, wanted) = (&object["metadata"], &owner["spec"]["selector"]["of"]);
    match by {
        MatchBy::Field => object["spec"]["of"] == *wanted,
        MatchBy::Owner => metadata["ownerReferences"][0]["uid"] == owner["metadata"]["uid"],
        MatchBy::Label => metadata["labels"]["of"] == owner["metadata"]["name"],
        MatchBy::Name => metadata["name"] == owner["metadata"]["name"],
        MatchBy::Selector | MatchBy::Lookup => metadata["labels"]["of"] == *wanted,
        MatchBy::All => true,
    }
}

/// Checks a patch that the server has applied. `is_excused` means that the owned fields may have
/// changed without the controller knowing.
pub(super) fn check_write(
    scenario: &Scenario,
    old: &Object,
    new: &Object,
    patch: &str,
    is_excused: bool,
) -> Result<()> {
    if let Some(uid) = stamped_uids(patch).find(|uid| *uid != old.uid()) {
        bail!("only ours: a patch for {uid} landed on {}", old.text);
    }
    if patch.contains(PARTIAL) {
        bail!("no partial view: a result was written although a read had failed");
    }
    if split(scenario, old.json.clone()).1 != split(scenario, new.json.clone()).1 {
        bail!("only ours: a write turned\n{} into\n{}", old.text, new.text);
    }
    // A patch tests a shared list before replacing it, so only a whole status can be excused.
    let is_excused = is_excused && scenario.fields == Fields::WholeStatus;
    for (at, is) in conditions(&new.json).iter().enumerate() {
        if conditions(&new.json)[..at].iter().any(|other| other["type"] == is["type"]) {
            bail!("a condition is doubled in {}", new.text);
        }
        if let Some(was) = conditions(&old.json).iter().find(|was| was["type"] == is["type"])
            && was["status"] == is["status"]
            && was["lastTransitionTime"] != is["lastTransitionTime"]
            && !is_excused
        {
            bail!("lastTransitionTime moved without status: {was} became {is}");
        }
    }
    Ok(())
}

/// Checks every parent at rest, and returns how many of them the controller should report as failing.
pub(super) fn check_parents(model: &Model, recorder: &mut Recorder, revision: u64) -> usize {
    let scenario = &model.scenario;
    let find = |id: Id| {
        let object = model.get(id).filter(|object| scenario.selects(object))?;
        let mode = object.json["spec"]["mode"].as_str().filter(|_| scenario.transforms(id.kind));
        (mode != Some("hidden")).then(|| (object.clone(), mode == Some("broken")))
    };
    let mut failing = 0;
    for (parent, _) in Kind::Parent.ids().filter_map(find) {
        if scenario.belongs_to_rival(&parent) {
            failing += 1;
            recorder.check(check_status(scenario, &parent, &aggregate::rival_status(&parent.json)));
            recorder.record(Case::LeftToRival, parent);
            continue;
        }
        let members = members(scenario, &parent.json, find);
        match members.filter(|_| parent.json["spec"]["mode"] != "broken") {
            Some(members) => {
                let result = aggregate::status(revision, &parent.json, &members);
                recorder.check(check_status(scenario, &parent, &result));
                recorder.record(Case::Converged, parent);
            }
            None => {
                failing += 1;
                recorder.check(check_unknown(scenario, &parent));
                recorder.record(Case::UnknownAtRest, parent);
            }
        }
    }
    failing
}

fn check_status(scenario: &Scenario, parent: &Object, result: &Value) -> Result<()> {
    let mut expected = json!({"status": {"conditions": result["conditions"]}});
    for (from, to) in scenario.owned_fields() {
        if let Some(value) = result.pointer(from) {
            *get_or_insert(&mut expected, to) = value.clone();
        }
    }
    if scenario.prunes {
        remove(&mut expected, "/status/peak");
    }
    for condition in expected["status"]["conditions"].as_array_mut().unwrap() {
        let stored =
            conditions(&parent.json).iter().find(|entry| entry["type"] == condition["type"]);
        let since = stored.and_then(|entry| entry["lastTransitionTime"].as_str());
        condition["lastTransitionTime"] = since.unwrap_or("some time").into();
        if scenario.subresource {
            condition["observedGeneration"] = parent.json["metadata"]["generation"].clone();
        }
    }
    let [found, expected] = [parent.json.clone(), expected].map(|json| split(scenario, json).0);
    ensure!(found == expected, "convergence: {parent} holds\n{found} and not\n{expected}");
    Ok(())
}

pub(super) fn check_unknown(scenario: &Scenario, parent: &Object) -> Result<()> {
    let (stored, types) = (conditions(&parent.json), scenario.condition_types());
    let is_unknown = |condition: &Value| condition["status"] == "Unknown";
    let is_marked = match scenario.fields {
        Fields::WholeStatus => stored.iter().all(is_unknown),
        _ => types
            .iter()
            .all(|name| stored.iter().any(|entry| entry["type"] == *name && is_unknown(entry))),
    };
    ensure!(is_marked, "no partial view: it cannot be computed, yet holds {}", parent.text);
    Ok(())
}

pub(super) fn conditions(object: &Value) -> &[Value] {
    object["status"]["conditions"].as_array().map_or(&[], Vec::as_slice)
}

/// Splits an object into its owned values, by pointer, and the rest. The fields that the server
/// maintains are dropped, and so is a Controller's finalizer.
fn split(scenario: &Scenario, mut rest: Value) -> (Value, Value) {
    let mut owned = json!({});
    for (_, to) in scenario.owned_fields() {
        if let Some(value) = remove(&mut rest, to) {
            owned[to] = value;
        }
    }
    if let Some(Value::Array(list)) = rest.pointer_mut("/status/conditions") {
        let is_ours = |entry: &mut Value| {
            scenario.condition_types().iter().any(|name| entry["type"] == *name)
        };
        for condition in list.extract_if(.., is_ours) {
            owned[condition["type"].as_str().unwrap()] = condition.clone();
        }
    }
    for container in ["/status/conditions", "/status/in", "/status", "/metadata/annotations"] {
        if rest.pointer(container).is_some_and(|value| *value == json!({}) || *value == json!([])) {
            remove(&mut rest, container);
        }
    }
    set_finalizer(&mut rest, FINALIZER, false);
    remove(&mut rest, "/metadata/resourceVersion");
    remove(&mut rest, "/metadata/generation");
    (owned, rest)
}
