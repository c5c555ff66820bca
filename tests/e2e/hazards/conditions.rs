//! Conditions: a list that is shared with other controllers, and whose times must mean something.

use serde_json::{Value, json};

use super::rig::{PARENTS, Rig, writes_to};
use crate::support::{Crd, condition};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn conditions(rig: &Rig) -> Vec<Value> {
    rig.status("shop")["conditions"].as_array().unwrap().clone()
}

fn await_ready_condition(rig: &Rig, parent: &str, status: &str, message: &str) -> Value {
    let expected = json!({"type": "Ready", "status": status, "message": message});
    condition(&rig.await_condition(&rig.parents(), parent, expected), "Ready")
}

#[test]
fn a_transition_time_moves_only_with_the_status() {
    let mut rig = Rig::new();
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO});
    rig.parents().patch_status("shop", &json!({"conditions": [ready]})).unwrap();
    let time = |rig: &Rig, status, message| {
        await_ready_condition(rig, "shop", status, message)["lastTransitionTime"].take()
    };

    rig = rig.run(json!({}));
    assert_eq!(time(&rig, "True", "1 children"), LONG_AGO);
    rig.set_value("web", 2);
    rig.await_status("shop", json!({"sum": 2}));
    assert_eq!(time(&rig, "True", "1 children"), LONG_AGO);
    rig.add_child("worker", "shop", 1);
    assert_eq!(time(&rig, "True", "2 children"), LONG_AGO);

    rig.operator_mut().kill();
    rig.children().delete("worker").unwrap();
    rig.operator_mut().restart().unwrap();
    assert_eq!(time(&rig, "True", "1 children"), LONG_AGO);

    rig.children().delete("web").unwrap();
    assert!(time(&rig, "False", "0 children").as_str() > Some(LONG_AGO));
}

#[test]
fn another_controllers_conditions_survive_every_race_with_ours() {
    let rig = Rig::running();
    let _frozen = rig.proxy.watches(PARENTS).freeze();
    fn foreign(kind: &str) -> Value {
        json!({"type": kind, "status": "True", "message": "0 < n && n > 2, \u{2028}née \"n\""})
    }
    let edits: [fn(&mut Vec<Value>); 4] = [
        |list| list.insert(0, foreign("Before")),
        |list| list.push(foreign("After")),
        |list| list.rotate_left(1),
        |list| list.retain(|entry| entry["type"] != "After"),
    ];

    for (count, edit) in (2..).zip(edits) {
        let write = rig.catch_write(|| rig.add_child(&format!("web-{count}"), "shop", 1));
        let mut expected = conditions(&rig);
        edit(&mut expected);
        rig.parents().patch_status("shop", &json!({"conditions": expected})).unwrap();
        write.pass();

        let message = format!("{count} children");
        await_ready_condition(&rig, "shop", "True", &message);
        let ours = expected.iter_mut().find(|entry| entry["type"] == "Ready").unwrap();
        ours["message"] = message.into();
        assert_eq!(conditions(&rig), expected);
    }

    // With no race, their messages cost nothing.
    rig.proxy.take_requests();
    rig.add_child("last", "shop", 1);
    rig.await_status("shop", json!({"count": 6}));
    rig.child_barrier();
    assert_eq!((rig.writes("shop"), rig.reads("shop")), (vec![200], 0));
}

#[test]
fn a_new_condition_is_not_doubled_when_the_reply_is_lost() {
    let mut rig = Rig::new();
    let theirs = json!({"type": "Theirs", "status": "True"});
    rig.parents().patch_status("shop", &json!({"conditions": [theirs]})).unwrap();
    let writes = rig.proxy.hold(writes_to("shop"));
    rig.start(json!({}), &[]);
    let write = writes.first();
    let _frozen = rig.proxy.watches(PARENTS).freeze();
    write.send().cut();

    rig.set_value("web", 2);
    rig.await_status("shop", json!({"sum": 2, "conditions": [theirs, {"type": "Ready"}]}));
}

#[test]
fn a_long_message_is_cut_between_characters_to_what_the_server_accepts() {
    let open = |properties: Value| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties});
    let entry = open(json!({"message": {"type": "string", "maxLength": 32_768}}));
    let schema = open(json!({"conditions": {"type": "array", "items": entry}}));
    let rig = Rig::with_parent_kind(Crd::parent().status_schema(schema)).run(json!({}));

    // Whatever the limit, it falls inside a character for two of these.
    for padding in 0..3 {
        let (name, message) =
            (format!("long-{padding}"), "x".repeat(padding) + &"語".repeat(34_000));
        let ready =
            json!({"type": "Ready", "status": "True", "reason": "Long", "message": message});
        rig.add_parent(&name, json!({"result": {"conditions": [ready]}}));

        let parent = rig.await_condition(&rig.parents(), &name, json!({"type": "Ready"}));
        let ready = condition(&parent, "Ready");
        let kept = ready["message"].as_str().unwrap().trim_end_matches(['.', '…']);
        assert!(kept.len() > 1_000 && message.starts_with(kept), "{} bytes", kept.len());
        rig.barrier();
        assert_eq!(rig.writes(&name), [200]);
    }
}
