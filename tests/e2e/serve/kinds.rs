//! Any kind can be a parent or a child.

use serde_json::json;

use crate::support::{Cluster, Crd, condition, merged};

#[test]
fn a_built_in_kind_can_be_the_parent() {
    let cluster = Cluster::serving();
    let spec = json!({"spec": {"selector": {"app": "shop"}, "ports": [{"port": 80}]}});
    cluster.create(cluster.make.object("v1", "Service", "shop", spec));
    cluster.aggregate(
        "main",
        json!({
            "parent": {"apiVersion": "v1", "kind": "Service", "namespaces": [cluster.namespace()]},
            "sources": [{"apiVersion": "v1", "kind": "Pod", "match": {"by": "Selector"}}],
            "status": {"fields": null},
        }),
    );
    let services = cluster.client().resource("v1", "Service", cluster.namespace());
    cluster.await_condition(&services, "shop", json!({"type": "Ready", "status": "False"}));

    let pod = json!({
        "metadata": {"labels": {"app": "shop"}},
        "spec": {"containers": [{"name": "main", "image": "shop"}]},
    });
    cluster.create(cluster.make.object("v1", "Pod", "shop-1", pod));
    let ready = json!({"type": "Ready", "status": "True", "message": "1 children"});
    cluster.await_condition(&services, "shop", ready);
    assert_eq!(cluster.await_ready("main")["status"]["warnings"], json!(null));
}

#[test]
fn cluster_scoped_kinds_are_parents_and_children_of_namespaced_ones() {
    let mut cluster =
        Cluster::with_kinds(&[Crd::parent(), Crd::child(), Crd::new("Region").cluster_scoped()]);
    cluster.serve();
    let region = json!({"metadata": {"namespace": null}, "kind": "Region"});
    cluster.create(merged(cluster.make.child("north", "shop", 7), region));
    cluster.add_parent("shop", json!({}));
    cluster.add_child("near", "north", 1);
    cluster.create(cluster.add_namespace("b").child("far", "north", 2));

    cluster.aggregate("down", json!({"parent": {"kind": "Region"}}));
    cluster.aggregate("up", json!({"sources": [{"kind": "Region"}]}));
    let regions = cluster.kind("Region");
    cluster.await_status_in(&regions, "north", json!({"names": ["near", "far"], "sum": 3}));
    cluster.await_status("shop", json!({"names": ["north"], "sum": 7}));

    regions.delete("north").unwrap();
    cluster.await_status("shop", json!({"count": 0}));
}

#[test]
fn a_parent_with_no_status_subresource_is_written_once_for_each_change() {
    let mut cluster =
        Cluster::with_kinds(&[Crd::parent().without_status_subresource(), Crd::child()]);
    cluster.serve();
    cluster.add_parent("shop", json!({"size": 3}));
    cluster.add_child("web", "shop", 1);
    cluster.aggregate("main", json!({}));
    cluster.await_ready("main");

    cluster.set_value("web", 2);
    let shop = cluster.await_status("shop", json!({"sum": 2}));
    assert_eq!(shop["spec"], json!({"size": 3}));
    assert_eq!(shop["metadata"]["generation"], 3);
    let ready = condition(&shop, "Ready");
    assert_eq!((&ready["status"], &ready["observedGeneration"]), (&json!("True"), &json!(null)));
    assert_eq!(cluster.calls("shop"), 2);
}
