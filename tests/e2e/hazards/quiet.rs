//! Ways in which a controller comes to write when nothing has changed.

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::proxy::Answer;

use super::rig::{CHILDREN, NONE, PARENTS, Rig, pages_of, writes_to};
use crate::support::{Crd, merged, wait_for};

#[test]
fn a_restart_writes_each_changed_parent_once_and_no_other() {
    let mut rig = Rig::new();
    let others = ["changed", "emptied", "changed-back", "replaced", "untouched"];
    for name in others {
        rig.add_parent(name, json!({}));
        rig.add_child(name, name, 1);
    }
    rig = rig.run(json!({}));

    rig.operator_mut().kill();
    for (child, value) in [("changed", 2), ("changed", 3), ("changed-back", 2), ("changed-back", 1)]
    {
        rig.set_value(child, value);
    }
    rig.children().delete("emptied").unwrap();
    rig.children().delete("replaced").unwrap();
    rig.add_child("replaced", "replaced", 1);
    rig.operator_mut().restart().unwrap();

    rig.await_status("changed", json!({"sum": 3}));
    rig.await_status("emptied", json!({"count": 0}));
    others.iter().for_each(|name| rig.await_calls(name, 1));
    rig.barrier();
    assert_eq!(others.map(|name| rig.writes(name).len()), [1, 1, 0, 0, 0]);
}

#[test]
fn a_pruned_or_defaulted_field_costs_one_write_until_the_schema_changes() {
    let (integer, mode) =
        (json!({"type": "integer"}), json!({"type": "string", "default": "auto"}));
    let extra = json!({"type": "object", "properties": {"size": integer, "mode": mode}});
    let schema =
        json!({"type": "object", "properties": {"sum": integer, "tick": integer, "extra": extra}});
    let mut rig = Rig::with_parent_kind(Crd::parent().status_schema(schema.clone()));
    rig.set_spec("shop", json!({"result": {"extra": {"size": 1}}}));
    let owned = json!({"fields": ["count", "sum", "tick", "extra"], "conditions": null});
    rig.start(json!({"status": owned}), &[]);

    let await_warnings = |expected: usize| {
        let shop = format!("{}/shop", rig.namespace());
        wait_for(&format!("{expected} warnings about shop"), || {
            let report = rig.await_report(json!({}));
            let warnings = report["warnings"].as_array().into_iter().flatten();
            let altered = |one: &&Value| one["parent"] == shop && one["reason"] == "ResultAltered";
            ensure!(warnings.filter(altered).count() == expected, "{report}");
            Ok(())
        });
    };
    rig.await_status("shop", json!({"count": null, "extra": {"size": 1, "mode": "auto"}}));
    await_warnings(1);
    for _ in 0..2 {
        rig.recompute();
        rig.barrier();
    }
    assert_eq!(rig.writes("shop"), [200]);

    let schema = merged(schema, json!({"properties": {"count": integer}}));
    rig.install(&Crd::parent().status_schema(schema));
    rig.await_status("shop", json!({"count": 1}));
    rig.set_spec("shop", json!({"result": {"extra": {"mode": "manual"}}}));
    await_warnings(0);
}

/// Asserts that a new parent is written once, and once more for a change to its child.
fn assert_writes_only_for_changes(kind: Crd, config: Value) {
    let fields = ["sum", "tick", "calls"];
    let spec = json!({"plugin": {"config": config}, "status": {"fields": fields}});
    let rig = Rig::with_parent_kind(kind).run(spec);
    rig.add_child("vault", "bank", 1);
    rig.barrier();

    rig.add_parent("bank", json!({}));
    rig.await_status("bank", json!({"sum": 1}));
    rig.barrier();
    assert_eq!(rig.writes("bank"), [200]);

    // This time the watch shows the write before the reply does.
    let hold = rig.proxy.hold(writes_to("bank"));
    rig.set_value("vault", 2);
    let reply = hold.first().send();
    rig.barrier();
    reply.deliver();
    rig.barrier();
    assert_eq!(rig.writes("bank"), [200, 200]);
}

#[test]
fn a_result_that_differs_on_every_call_does_not_loop() {
    assert_writes_only_for_changes(Crd::parent(), json!({"unstable": true}));
}

#[test]
fn a_parent_whose_generation_rises_with_each_write_does_not_loop() {
    for config in [json!({}), json!({"unstable": true})] {
        assert_writes_only_for_changes(Crd::parent().without_status_subresource(), config);
    }
}

/// JSON text with the keys of every object in falling order. The API server's are in rising order.
fn with_keys_reversed(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(with_keys_reversed)).join(","))
        }
        Value::Object(members) => {
            let member = |(key, value)| format!("{}:{}", json!(key), with_keys_reversed(value));
            format!("{{{}}}", Vec::from_iter(members.iter().rev().map(member)).join(","))
        }
        scalar => scalar.to_string(),
    }
}

#[test]
fn another_order_or_another_spelling_of_a_number_is_no_change() {
    let rig = Rig::new();
    rig.add_child("worker", "shop", 2);
    rig.set_spec("shop", json!({"result": {"extra": {"a": 1, "b": [2]}}}));
    let rig = rig.run(json!({}));
    let relist_with = |resource: &str, edit: &dyn Fn(&mut Vec<Value>)| {
        let pages = rig.proxy.hold(pages_of(resource));
        rig.proxy.watches(resource).expire();
        let reply = pages.first().send();
        let mut page = reply.json();
        edit(page["items"].as_array_mut().unwrap());
        reply.replace(Answer::new(200, "application/json", with_keys_reversed(&page)));
        rig.barrier();
        rig.recompute();
        rig.barrier();
        assert_eq!(rig.writes("shop"), NONE);
    };

    relist_with(CHILDREN, &|children| children.reverse());
    // The server would turn 1.0 into 1, so the probe can only be handed it on the wire.
    relist_with(PARENTS, &|parents| {
        let shop = parents.iter_mut().find(|parent| parent["metadata"]["name"] == "shop").unwrap();
        shop["spec"]["result"]["extra"]["a"] = json!(1.0);
        shop["status"]["extra"]["b"] = json!([2.0]);
    });
}
