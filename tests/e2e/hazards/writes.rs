//! Writes from a cache that lags, beside other writers, and over a network that loses them.

use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Reply};

use super::rig::{MAIN, PARENTS, Rig, assert_backs_off, pauses, writes_to};
use crate::support::{Crd, assert_mentions, wait_for};

#[test]
fn a_lagging_watch_costs_no_conflict_no_read_and_no_extra_write() {
    let rig = Rig::running();
    rig.proxy.watches(PARENTS).lag(Duration::from_secs(2));
    for count in 2..=16 {
        rig.add_child(&format!("web-{count}"), "shop", 1);
        rig.await_status("shop", json!({"count": count}));
    }

    rig.barrier();
    assert_eq!((rig.writes("shop"), rig.reads("shop")), (vec![200; 15], 0));
    rig.await_status("shop", json!({"count": 16, "conditions": [{"message": "16 children"}]}));
}

#[test]
fn a_result_that_returns_to_what_a_frozen_watch_last_showed_is_written() {
    let rig = Rig::running();
    let frozen = rig.proxy.watches(PARENTS).freeze();
    for value in [2, 1] {
        rig.set_value("web", value);
        rig.await_status("shop", json!({"sum": value}));
    }

    drop(frozen);
    rig.barrier();
    assert_eq!((rig.writes("shop"), rig.reads("shop")), (vec![200, 200], 0));
    assert_eq!(rig.status("shop")["sum"], 1);
}

#[test]
fn one_write_removes_owned_fields_and_keys_that_the_cache_has_not_seen() {
    let rig = Rig::running();
    let _frozen = rig.proxy.watches(PARENTS).freeze();
    let unseen = json!({"extra": "unseen", "spec": {"unseen": true}, "foreign": "kept"});
    rig.parents().patch_status("shop", &unseen).unwrap();

    let status = rig.catch_write(|| rig.set_value("web", 2)).send().json()["status"].take();
    assert_eq!((&status["sum"], &status["foreign"]), (&json!(2), &json!("kept")));
    assert_eq!((status.get("extra"), &status["spec"]), (None, &json!({})));
}

#[test]
fn a_status_that_another_client_wipes_is_restored() {
    let rig = Rig::running();
    let wiped = rig.parents().patch_status("shop", &Value::Null).unwrap();
    assert_eq!(wiped.get("status"), None);
    rig.await_status("shop", json!({"names": ["web"], "conditions": [{"type": "Ready"}]}));
}

#[test]
fn a_status_that_is_wiped_while_a_write_is_in_flight_is_restored() {
    let rig = Rig::running();
    let _frozen = rig.proxy.watches(PARENTS).freeze();
    let write = rig.catch_write(|| rig.set_value("web", 2));
    rig.parents().patch_status("shop", &Value::Null).unwrap();
    write.pass();
    rig.await_status("shop", json!({"sum": 2, "conditions": [{"type": "Ready"}]}));
}

#[test]
fn the_retry_of_a_failed_write_carries_the_newest_result() {
    let rig = Rig::running();
    let writes = rig.proxy.hold(writes_to("shop"));
    rig.set_value("web", 2);
    let mut write = writes.next();
    // kube's client would send the same bytes again after the last two.
    for (value, code) in [(3, 500), (4, 429), (5, 503)] {
        rig.set_value("web", value);
        rig.barrier();
        write.answer(Answer::refusal(code, "not now"));
        write = writes.next();
        let operations: Vec<Value> = serde_json::from_str(&write.request().body).unwrap();
        let sum = operations.iter().rfind(|operation| operation["path"] == "/status/sum");
        assert_eq!(sum.unwrap()["value"], value, "after {code}");
    }
    write.pass();
    assert_eq!(rig.status("shop")["sum"], 5);
}

#[test]
fn a_write_whose_reply_is_lost_is_undone_when_the_result_returns() {
    let rig = Rig::running();
    let _frozen = rig.proxy.watches(PARENTS).freeze();
    let time_out = |reply: Reply| reply.replace(Answer::refusal(504, "the gateway timed out"));
    for lose in [Reply::cut, time_out] {
        let reply = rig.catch_write(|| rig.add_child("worker", "shop", 1)).send();
        assert_eq!(rig.status("shop")["count"], 2);
        rig.children().delete("worker").unwrap();
        rig.child_barrier();
        lose(reply);
        rig.await_status("shop", json!({"count": 1, "conditions": [{"message": "1 children"}]}));
    }
}

#[test]
fn a_patch_for_a_deleted_parent_does_not_land_on_its_successor() {
    let rig = Rig::running();
    let frozen = rig.proxy.watches(PARENTS).freeze();
    let write = rig.catch_write(|| rig.set_value("web", 2));
    // With the same status, nothing but the UID tells the two apart.
    let status = rig.status("shop");
    rig.recreate("shop", json!({"edition": "new"}));
    let successor = rig.parents().patch_status("shop", &status).unwrap();

    let reply = write.send();
    assert_eq!(reply.code(), 422);
    assert_eq!(rig.parents().get("shop").unwrap(), successor);
    reply.deliver();
    drop(frozen);
    rig.await_status("shop", json!({"sum": 2, "spec": {"edition": "new"}}));
}

#[test]
fn the_first_write_keeps_a_status_that_another_controller_has_just_made() {
    for conditions in [json!(["Ready"]), Value::Null] {
        let mut rig = Rig::new();
        let writes = rig.proxy.hold(writes_to("shop"));
        rig.start(json!({"status": {"conditions": conditions}}), &[]);
        let write = writes.first();
        let _frozen = rig.proxy.watches(PARENTS).freeze();
        rig.parents().patch_status("shop", &json!({"phase": "Running"})).unwrap();
        write.pass();

        let shop = rig.await_status("shop", json!({"sum": 1}));
        assert_eq!(shop["status"]["phase"], "Running");
    }
}

#[test]
fn a_result_that_the_server_rejects_is_reported_and_retried_ever_more_slowly() {
    let sum = json!({"sum": {"type": "integer", "maximum": 100}});
    let schema =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": sum});
    let rig = Rig::with_parent_kind(Crd::parent().status_schema(schema)).run(json!({}));
    rig.set_value("web", 101);

    let shop = format!("{}/shop", rig.namespace());
    let report = rig.await_report(json!({"errors": [{"parent": shop, "reason": "WriteFailed"}]}));
    assert_mentions(report["errors"][0]["message"].as_str().unwrap(), &["sum", "100"]);
    rig.barrier();
    assert_backs_off(&rig.proxy.wait_for(4, &writes_to("shop")));

    rig.set_value("web", 100);
    rig.await_status("shop", json!({"sum": 100}));
    rig.await_ready(MAIN);
}

#[test]
fn a_rejection_that_always_looks_like_a_lost_race_does_not_spin() {
    let rig = Rig::running();
    let answer = Answer::refusal(422, "the server rejected our request");
    let _refusal = rig.proxy.answer(writes_to("shop"), answer);
    rig.set_value("web", 2);

    let report = rig.await_report(json!({"errors": [{"reason": "WriteFailed"}]}));
    assert_mentions(report["errors"][0]["message"].as_str().unwrap(), &["rejected our request"]);
    rig.barrier();
    let attempts = wait_for("a pause of over a second", || {
        let pauses = pauses(&rig.proxy.requests(&writes_to("shop")));
        ensure!(pauses.iter().any(|pause| pause.as_millis() > 1_400), "{} attempts", pauses.len());
        Ok(pauses.len())
    });
    assert!(attempts < 25, "{attempts} attempts");
}
