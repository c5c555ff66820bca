//! How a plan checks its plugins, and how the reconciler treats an aggregator's output.

use std::time::Duration;

use serde_json::{Value, json};
use tributary_sandbox::Output;

use super::fixture::*;
use crate::Reconcile;
use crate::{Failure, Plan, Reason};

fn configured(config: Value) -> Value {
    json!({"name": "fake", "config": config})
}

#[test]
fn a_plugin_that_cannot_be_used_is_named_with_its_path_and_the_cause() {
    let (rejected, unavailable) = (Reason::ConfigRejected, Reason::PluginUnavailable);
    for (plugin, reason, field, words) in [
        (json!({"name": "gone"}), unavailable, "", "there is no Plugin gone"),
        (configured(json!({"reject": "Pod"})), rejected, ".config", "for Pod: not that"),
        (
            configured(json!({"trap": true})),
            Reason::PluginFailed,
            "",
            "fake cannot be used: ran past its time limit",
        ),
        (configured(json!({"needs": ["a"]})), unavailable, "", "asks for a malformed field"),
        (configured(json!({"needs": vec!["/a"; 1025]})), unavailable, "", "more than 1024 fields"),
    ] {
        let pods = |changes| source("Pod", json!({"by": "All"}), changes);
        let as_aggregator = json!({"plugin": plugin, "sources": [pods(json!({}))]});
        let as_transform = json!({"sources": [pods(json!({"transforms": [plugin]}))]});
        for (spec, path) in
            [(as_aggregator, "spec.plugin"), (as_transform, "spec.sources[0].transforms[0]")]
        {
            let error = plan(spec).err().unwrap();
            assert_eq!((error.reason, &error.invalid.path), (reason, &format!("{path}{field}")));
            assert!(error.invalid.cause.contains(words), "{error}");
        }
    }
}

#[test]
fn fields_come_from_the_spec_or_else_from_the_first_plugin_to_read() {
    let shown = |changes: Value| {
        let spec = json!({
            "plugin": configured(json!({"needs": ["/a"]})),
            "sources": [source("Pod", json!({"by": "All"}), changes)],
        });
        let pod = object("Pod", "a/pod", json!({"a": 1, "b": 1, "c": 1}));
        let groups = Fixture::new(spec, [app(json!({})), pod]).groups("a/app").unwrap();
        let pods: Value = serde_json::from_str(&groups[0].objects).unwrap();
        ["a", "b", "c"].into_iter().filter(|key| pods[0].get(key).is_some()).collect::<String>()
    };
    let transforms = [configured(json!({"needs": ["/b"]})), configured(json!({"needs": ["/c"]}))];
    assert_eq!(shown(json!({})), "a");
    assert_eq!(shown(json!({"transforms": transforms})), "b");
    assert_eq!(shown(json!({"transforms": transforms, "fields": ["/c"]})), "c");
    assert_eq!(shown(json!({"fields": []})), "");
    assert_eq!(shown(transformed()), "abc");
}

#[test]
fn sources_can_share_a_store_unless_they_keep_different_things() {
    let watch_spec = |matching: Value, config: &str| {
        let transforms = json!({"transforms": [configured(config.parse().unwrap())]});
        let spec = json!({"sources": [source("Pod", matching, transforms)]});
        plan(spec).unwrap().sources.remove(0).watch_spec
    };
    let by_owner = watch_spec(json!({"by": "Owner"}), r#"{"a":1,"b":2}"#);
    let by_label = json!({"by": "Field", "child": "/metadata/labels/app"});
    assert_eq!(by_owner, watch_spec(by_label, r#"{"b":2,"a":1}"#));
    assert_ne!(by_owner, watch_spec(json!({"by": "Owner"}), r#"{"a":1}"#));
}

#[test]
fn an_aggregator_gets_its_config_and_the_time_in_whole_seconds() {
    let fixture = Fixture::new(json!({"plugin": configured(json!({"a": 1}))}), [app(json!({}))]);
    let input = fixture.in_aggregator(&fixture.find("a/app"), |input, _| input.clone()).unwrap();
    assert_eq!((&*input.config, &*input.now), (r#"{"a":1}"#, NOW));
}

#[test]
fn an_aggregators_error_names_the_plugin_and_the_cause() {
    let fixture = Fixture::new(json!({}), [app(json!({}))]);
    let failure = fixture.reconcile(&fixture.find("a/app"), |_, _| Err("no".into())).unwrap_err();
    assert_eq!(failure, Failure::new(Reason::PluginFailed, "plugin fake: no"));
}

#[test]
fn a_result_that_is_not_a_json_object_is_refused() {
    let fixture = Fixture::new(json!({}), []);
    let bottomless = r#"{"value":"#.repeat(100_000);
    for result in ["", "null", "[]", "3", "{", "{} {}", r#"{"value":1e999}"#, &bottomless] {
        let failure = fixture.accept(result).unwrap_err();
        assert_eq!(failure.reason, Reason::InvalidResult);
        assert!(failure.message.starts_with("plugin fake: the result is not a JSON object"));
    }
}

#[test]
fn a_requeue_needs_no_result_and_is_kept_within_what_a_timer_can_do() {
    let fixture = Fixture::new(json!({}), [app(json!({}))]);
    let requeue = |requeue_after_ms| {
        let output = Output { status: None, requeue_after_ms };
        let actions = fixture.reconcile(&fixture.find("a/app"), |_, _| Ok(output)).unwrap();
        assert!(actions.owned.is_none());
        actions.requeue_after
    };
    assert_eq!(requeue(None), None);
    assert_eq!(requeue(Some(0)), Some(Duration::from_millis(100)));
    assert_eq!(requeue(Some(101)), Some(Duration::from_millis(101)));
    assert_eq!(requeue(Some(u64::MAX)), Some(Duration::from_secs(3650 * 24 * 3600)));
}

#[test]
fn a_blocked_plan_computes_nothing_and_says_why() {
    let why = Failure::new(Reason::PluginUnavailable, "gone");
    let plan = Plan::blocked(rules(json!({})).unwrap(), why.clone()).unwrap();
    let fixture = Fixture::of(plan, [app(json!({}))]);
    assert_eq!(fixture.reconciler.source_error(None), Some(why.clone()));
    assert_eq!(fixture.groups("a/app").unwrap_err(), why);
}
