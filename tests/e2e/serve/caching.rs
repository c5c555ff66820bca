//! What is kept of an object, and which events reach a plugin.

use serde_json::{Value, json};
use tributary_testkit::Metrics;

use crate::support::{Cluster, assert_includes, echoed, merged, wait_for_value};

#[test]
fn a_plugin_sees_only_the_listed_fields_and_is_called_only_when_they_change() {
    let cluster = Cluster::serving();
    cluster.add_parent("shop", json!({"shown": 1, "hidden": 2}));
    cluster.add_parent("later", json!({}));
    let ports = json!({"spec": {"ports": [{"port": 80, "name": "http"}]}});
    cluster.create(merged(cluster.make.child("web", "shop", 1), ports));
    cluster.children().patch_status("web", &json!({"value": 1, "hidden": false})).unwrap();
    cluster.aggregate(
        "main",
        json!({
            "parent": {"fields": ["/spec/shown"]},
            "sources": [{"fields": ["/spec/ports/*/port", "/status/value"], "transforms": [{"name": "probe"}]}],
            "plugin": {"config": {"echo": true}},
            "status": {"fields": ["sum", "spec", "children"]},
        }),
    );
    cluster.await_ready("main");
    let status = cluster.status("shop");
    assert_eq!(status["spec"], json!({"shown": 1}));
    let web = json!({
        "apiVersion": cluster.make.api_version,
        "kind": "Child",
        "metadata": {"name": "web", "namespace": cluster.namespace(), "generation": 1},
        "spec": {"ports": [{"port": 80}]},
        "status": {"value": 1},
        "markers": ["x"],
    });
    assert_eq!(echoed(&status), [web]);

    let note = json!({"metadata": {"annotations": {"note": "hidden"}}});
    for (kind, name) in [(cluster.parents(), "shop"), (cluster.children(), "web")] {
        kind.merge_patch(name, &note).unwrap();
        kind.patch_status(name, &json!({"hidden": true})).unwrap();
    }
    cluster.set_spec("later", json!({"shown": 1}));
    cluster.add_child("last", "later", 1);
    cluster.children().patch_status("last", &json!({"value": 1})).unwrap();
    cluster.await_status("later", json!({"sum": 1, "spec": {"shown": 1}}));
    assert_eq!((cluster.transforms("web"), cluster.calls("shop")), (1, 1));

    cluster.children().patch_status("web", &json!({"value": 5})).unwrap();
    cluster.await_status("shop", json!({"sum": 5}));
    assert_eq!((cluster.transforms("web"), cluster.calls("shop")), (2, 2));
}

#[test]
fn transforms_run_in_order_and_cannot_forge_what_the_host_relies_on() {
    let cluster = Cluster::serving();
    cluster.add_parent("shop", json!({"secret": "hunter2"}));
    cluster.add_child("b", "shop", 2);
    cluster.add_child("a", "shop", 1);
    cluster.aggregate(
        "main",
        json!({
            "parent": {"transforms": [{"builtin": "prune", "config": {"redact": ["/spec/secret"]}}]},
            "sources": [{"transforms": [
                {"name": "probe", "config": {"marker": "first"}},
                {"name": "probe", "config": {"marker": "second", "forge": true}},
            ]}],
            "plugin": {"config": {"echo": true}},
            "status": {"fields": ["sum", "spec", "children"]},
        }),
    );
    let shop = cluster.await_status("shop", json!({"sum": 3, "spec": {"secret": "REDACTED"}}));
    assert_eq!(shop["spec"]["secret"], "hunter2");

    // The forged version is far ahead of the one that this change gets.
    cluster.set_value("a", 10);
    let shop = cluster.await_status("shop", json!({"sum": 12}));
    let child = |value| json!({"spec": {"value": value}, "markers": ["first", "second"]});
    assert_includes(&echoed(&shop["status"]).into(), json!([child(10), child(2)]));

    cluster.set_spec("shop", json!({"size": 1}));
    let left_out = json!({"spec": {"misbehave": "none"}});
    cluster.children().merge_patch("a", &left_out).unwrap();
    cluster.await_status("shop", json!({"sum": 2, "spec": {"size": 1}}));
    cluster.children().delete("b").unwrap();
    cluster.await_status("shop", json!({"sum": 0}));
}

#[test]
fn a_failed_transform_holds_up_only_the_parent_that_needs_the_child() {
    let cluster = Cluster::serving();
    for name in ["shop", "blog"] {
        cluster.add_parent(name, json!({}));
        cluster.add_child(&format!("{name}-web"), name, 1);
    }
    cluster.aggregate("main", json!({"sources": [{"transforms": [{"name": "probe"}]}]}));
    cluster.await_ready("main");

    let misbehave = |how: Value| {
        cluster.children().merge_patch("shop-web", &json!({"spec": {"misbehave": how}})).unwrap()
    };
    misbehave(json!("error"));
    cluster.add_child("shop-db", "shop", 10);
    cluster.set_value("blog-web", 2);
    cluster.await_status("blog", json!({"sum": 2}));
    let errors = json!({"failingParents": 1, "errors": [{"reason": "TransformFailed"}]});
    cluster.await_status_in(&cluster.aggregations(), "main", errors);
    assert_eq!(cluster.status("shop")["names"], json!(["shop-web"]));

    misbehave(Value::Null);
    cluster.await_status("shop", json!({"sum": 11}));
}

#[test]
fn aggregations_that_ask_for_the_same_share_a_watch_which_ends_with_the_last() {
    let cluster = Cluster::serving();
    let await_watches = |count| {
        wait_for_value("the watches on Child", count, || Ok(open_watches(&cluster, "childs")));
    };
    cluster.add_parent("shop", json!({}));
    cluster.add_child("web", "shop", 1);
    for field in ["count", "sum"] {
        let overrides = json!({
            "sources": [{"transforms": [{"name": "probe"}]}],
            "status": {"fields": [field], "conditions": null},
        });
        cluster.aggregate(field, overrides);
        cluster.await_ready(field);
    }
    await_watches(1);
    assert_eq!(cluster.transforms("web"), 1);

    cluster.aggregations().delete("count").unwrap();
    cluster.set_value("web", 2);
    cluster.await_status("shop", json!({"sum": 2}));
    assert_eq!(cluster.transforms("web"), 2);

    cluster.aggregations().delete("sum").unwrap();
    await_watches(0);
    wait_for_value("the watches on Parent", 0, || Ok(open_watches(&cluster, "parents")));
}

/// By the API server's own count.
fn open_watches(cluster: &Cluster, plural: &str) -> u64 {
    let group = cluster.plane.group();
    let labels = [("verb", "WATCH"), ("group", &*group), ("resource", plural)];
    Metrics::of_server(cluster.client()).unwrap().sum("apiserver_longrunning_requests", &labels)
        as u64
}
