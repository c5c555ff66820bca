//! What the `cache` import answers and refuses, and which parents a later change queues.

use serde_json::{Value, json};
use tributary_client::Key;
use tributary_sandbox::{Answer, Filter, Imports};

use super::fixture::*;
use crate::Reason;
use crate::Reconcile;

const NO_KEYS: [&str; 0] = [];

fn filter(parts: Value) -> Filter {
    let part = |name: &str| parts[name].as_str().map(str::to_owned);
    let [cluster, namespace, name, labels] = ["cluster", "namespace", "name", "labels"].map(part);
    Filter { cluster, namespace, name, labels }
}

fn pod(key: &str, tier: &str) -> Value {
    object("Pod", key, labelled(json!({"tier": tier})))
}

/// Its sources are `Pod`, `Anywhere` (Pods in all namespaces) and `ClusterThing`.
fn fixture() -> Fixture {
    let lookup = |kind, changes| source(kind, json!({"by": "Lookup"}), changes);
    let sources = [
        lookup("Pod", transformed()),
        lookup("Pod", json!({"name": "Anywhere", "crossNamespace": true})),
        lookup("ClusterThing", json!({})),
    ];
    let objects = [
        app(json!({})),
        object("App", "a/other", json!({})),
        object("App", "c/app", json!({})),
        pod("a/web", "web"),
        pod("a/db", "db"),
        pod("b/web", "web"),
        object("Pod", "c/broken", json!({"transform": "fail"})),
        object("ClusterThing", "thing", json!({})),
    ];
    Fixture::new(json!({"sources": sources}), objects)
}

/// Makes one call for `a/app`, with one read.
fn read(fixture: &Fixture, source: &'static str, parts: Value) -> Result<Vec<String>, String> {
    let groups = fixture.in_aggregator(&fixture.find("a/app"), move |_, imports| {
        imports.read(source, &filter(parts), &mut |_| {})
    });
    Ok(groups.unwrap()?.iter().flat_map(keys).collect())
}

#[test]
fn each_part_of_a_filter_narrows_the_read() {
    let fixture = fixture();
    for (source, parts, expected) in [
        ("Pod", json!({}), &["a/db", "a/web"][..]),
        ("Pod", json!({"namespace": "a", "cluster": "local"}), &["a/db", "a/web"]),
        ("Pod", json!({"namespace": "", "name": "web"}), &["a/web"]),
        ("Pod", json!({"labels": "tier in (db,cache)"}), &["a/db"]),
        ("Pod", json!({"name": "web", "labels": "tier=db"}), &[]),
        ("Pod", json!({"name": "b\0web"}), &[]),
        ("Pod", json!({"cluster": "eu-1"}), &[]),
        ("Anywhere", json!({"name": "web"}), &["a/web", "b/web"]),
        ("Anywhere", json!({"namespace": "b"}), &["b/web"]),
        ("ClusterThing", json!({}), &["thing"]),
        ("ClusterThing", json!({"name": "thing"}), &["thing"]),
    ] {
        assert_eq!(read(&fixture, source, parts.clone()).unwrap(), expected, "{source} {parts}");
    }
}

#[test]
fn a_read_beyond_what_is_declared_is_refused_and_not_tracked() {
    let fixture = fixture();
    for (source, parts, words) in [
        ("Secret", json!({}), r#"declares no source "Secret""#),
        ("Pod", json!({"namespace": "b"}), "unless source Pod sets crossNamespace"),
        ("Pod", json!({"labels": "tier in web)("}), "not a label requirement"),
        ("Pod", json!({"name": "n".repeat(4094)}), "at most 4096 bytes"),
    ] {
        let error = read(&fixture, source, parts).unwrap_err();
        assert!(error.contains(words), "{error}");
        assert_eq!(fixture.parents_of(0, &pod("b/web", "web")), NO_KEYS);
    }
    assert!(read(&fixture, "Pod", json!({"name": "n".repeat(4093)})).is_ok());
}

#[test]
fn a_change_queues_the_parent_that_read_the_object_or_missed_it() {
    let fixture = fixture();
    let queues = |source, key, tier| fixture.parents_of(source, &pod(key, tier)) == ["a/app"];

    assert_eq!(read(&fixture, "Pod", json!({"name": "new"})).unwrap(), NO_KEYS);
    assert!(queues(0, "a/new", "web"));
    assert!(!queues(0, "a/web", "web") && !queues(0, "b/new", "web") && !queues(1, "a/new", "web"));

    read(&fixture, "Anywhere", json!({"labels": "tier,tier!=db"})).unwrap();
    assert!(queues(1, "a/web", "web") && queues(1, "z/new", "cache"));
    assert!(!queues(1, "a/db", "db"));

    read(&fixture, "ClusterThing", json!({"name": "new"})).unwrap();
    assert_eq!(fixture.parents_of(2, &object("ClusterThing", "new", json!({}))), ["a/app"]);
}

#[test]
fn only_the_last_call_of_a_parent_that_is_still_there_is_tracked() {
    let fixture = fixture();
    let other = fixture.find("a/other");
    fixture
        .in_aggregator(&other, |_, imports| {
            imports.read("Pod", &filter(json!({"name": "web"})), &mut |_| {})
        })
        .unwrap()
        .unwrap();
    read(&fixture, "Pod", json!({"name": "web"})).unwrap();
    assert_eq!(fixture.parents_of(0, &pod("a/web", "web")), ["a/app", "a/other"]);

    read(&fixture, "Pod", json!({"name": "db"})).unwrap();
    assert_eq!(fixture.parents_of(0, &pod("a/web", "web")), ["a/other"]);
    fixture.reconciler.forget(&Key::new("a", "other"));
    assert_eq!(fixture.parents_of(0, &pod("a/web", "web")), NO_KEYS);
}

#[test]
fn a_partial_read_fails_the_call_even_if_the_plugin_goes_on() {
    let fixture = fixture();
    let call = fixture.in_aggregator(&fixture.find("c/app"), |_, imports| {
        imports.read("Pod", &filter(json!({})), &mut |_| {})
    });
    assert_eq!(call.unwrap_err().reason, Reason::TransformFailed);
    assert_eq!(fixture.parents_of(0, &pod("c/broken", "mended")), ["c/app"]);
}

#[test]
fn a_call_may_make_ten_thousand_different_reads_and_repeat_them() {
    let fixture = fixture();
    let call = |_: &_, imports: &dyn Imports| {
        let read =
            |n: u32| imports.read("Pod", &filter(json!({"name": n.to_string()})), &mut |_| {});
        assert!((0..10_000).all(|n| read(n).is_ok()));
        assert!(read(10_000).unwrap_err().contains("at most 10000 different reads"));
        assert!(read(0).is_ok());
    };
    fixture.in_aggregator(&fixture.find("a/app"), call).unwrap();
}

#[test]
fn wide_filters_cannot_fill_the_hosts_memory() {
    let fixture = fixture();
    let values = (0..500).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let call = move |_: &_, imports: &dyn Imports| {
        // Each value is indexed together with its key.
        let wide = |n| json!({"labels": format!("{}.io/a{n} in ({values})", "x".repeat(250))});
        (0..100).map(|n| imports.read("Pod", &filter(wide(n)), &mut |_| {})).find_map(Result::err)
    };
    let refusal = fixture.in_aggregator(&fixture.find("a/app"), call).unwrap();
    assert!(refusal.unwrap().contains("too large to track"));
}

#[test]
fn an_undeclared_prometheus_endpoint_fails_with_a_short_message() {
    let fixture = fixture();
    let answer = fixture
        .in_aggregator(&fixture.find("a/app"), |_, imports| imports.query(&"€".repeat(9999), "up"));
    let Answer::Failed(message) = answer.unwrap() else { panic!("the query did not fail") };
    assert!(message.contains("declares no Prometheus endpoint") && message.len() < 400);
}
