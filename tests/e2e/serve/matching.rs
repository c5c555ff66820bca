//! Which children a parent gets, and which parents a child's event reaches.

use serde_json::json;

use crate::support::{Cluster, merged};

#[test]
fn in_every_match_mode_a_childs_event_computes_only_its_own_parents() {
    let cluster = Cluster::serving();
    let make = &cluster.make;
    let spec = |name| json!({"refs": [{"id": format!("{name}-id")}], "selector": {"app": name}});
    let uid = cluster.add_parent("ours", spec("ours"))["metadata"]["uid"].take();
    cluster.add_parent("other", spec("other"));
    cluster.aggregate(
        "main",
        json!({"sources": [
            {"name": "field", "match": {"by": "Field", "child": "/spec/ids/*", "parent": "/spec/refs/*/id"}},
            {"name": "owner", "match": {"by": "Owner"}},
            {"name": "label", "match": {"by": "Label", "label": "parent"}},
            {"name": "name", "match": {"by": "Name"}},
            {"name": "selector", "match": {"by": "Selector"}},
            {"name": "lookup", "match": {"by": "Lookup"}},
            {"name": "all", "apiVersion": "v1", "kind": "ConfigMap", "match": {"by": "All"}},
        ]}),
    );
    cluster.await_ready("main");

    let owner =
        json!({"apiVersion": make.api_version, "kind": "Parent", "name": "ours", "uid": uid});
    let children = [
        ("by-field", json!({"spec": {"ids": ["unknown", "ours-id"]}})),
        ("by-owner", json!({"metadata": {"ownerReferences": [owner]}})),
        ("by-label", json!({"metadata": {"labels": {"parent": "ours"}}})),
        ("ours", json!({})),
        ("by-selector", json!({"metadata": {"labels": {"app": "ours"}}})),
    ];
    let names = children.each_ref().map(|(name, _)| *name);
    let former = merged(owner.clone(), json!({"name": "other", "uid": "a-former-parent"}));
    cluster.create(merged(
        make.child("stray", "nobody", 100),
        json!({"metadata": {"ownerReferences": [former]}}),
    ));
    for (name, link) in children {
        cluster.create(merged(make.child(name, "nobody", 1), link));
    }
    cluster.await_status("ours", json!({"names": names, "sum": 5}));

    for (changed, name) in (1..).zip(names) {
        cluster.set_value(name, 2);
        cluster.await_status("ours", json!({"sum": 5 + changed}));
    }
    for name in names {
        cluster.children().delete(name).unwrap();
    }
    cluster.await_status("ours", json!({"names": []}));
    assert_eq!(cluster.calls("other"), 1);

    cluster.create(make.object("v1", "ConfigMap", "shared", json!({})));
    cluster.await_status("ours", json!({"names": ["shared"]}));
    cluster.await_status("other", json!({"names": ["shared"]}));
    assert_eq!(cluster.calls("other"), 2);
}

#[test]
fn a_parent_sees_another_namespace_only_with_cross_namespace() {
    let cluster = Cluster::serving();
    let elsewhere = cluster.add_namespace("b");
    cluster.add_parent("shop", json!({}));
    cluster.add_child("near", "shop", 1);
    cluster.create(elsewhere.child("far", "shop", 10));
    cluster.aggregate("main", json!({}));
    cluster.await_ready("main");
    assert_eq!(cluster.status("shop")["names"], json!(["near"]));

    cluster.aggregate("main", json!({"sources": [{"crossNamespace": true}]}));
    cluster.await_status("shop", json!({"names": ["near", "far"]}));
    cluster.create(elsewhere.child("later", "shop", 100));
    cluster.await_status("shop", json!({"sum": 111}));

    let source = json!({"crossNamespace": true, "namespaces": [elsewhere.namespace]});
    cluster.aggregate("main", json!({"sources": [source]}));
    cluster.await_status("shop", json!({"names": ["far", "later"]}));
}

#[test]
fn namespaces_and_selectors_bound_what_is_watched() {
    let cluster = Cluster::serving();
    let (here, listed, unlisted) =
        (&cluster.make, &cluster.add_namespace("b"), &cluster.add_namespace("c"));
    let tier = |tier: &str| json!({"metadata": {"labels": {"tier": tier}}});
    for make in [here, listed, unlisted] {
        cluster.create(merged(make.parent("shop", json!({})), tier("web")));
        cluster.create(merged(make.child("web", "shop", 1), tier("web")));
        cluster.create(merged(make.child("db", "shop", 10), tier("db")));
    }
    cluster.add_parent("unlabelled", json!({}));
    let not_db = json!({"key": "tier", "operator": "NotIn", "values": ["db", "cache"]});
    cluster.aggregate(
        "main",
        json!({
            "parent": {
                "namespaces": [here.namespace, listed.namespace],
                "selector": {"matchLabels": {"tier": "web"}},
            },
            "sources": [{"selector": {"matchExpressions": [not_db]}}],
        }),
    );
    cluster.await_ready("main");

    let watched = json!({"parents": 2, "sources": [{"objects": 2}]});
    cluster.await_status_in(&cluster.aggregations(), "main", watched);
    let statuses = [here, listed, unlisted].map(|make| {
        let parents = cluster.client().resource(&make.api_version, "Parent", &make.namespace);
        parents.get("shop").unwrap()["status"]["names"].take()
    });
    assert_eq!(statuses, [json!(["web"]), json!(["web"]), json!(null)]);
    assert_eq!(cluster.status("unlabelled"), json!(null));

    cluster.children().merge_patch("db", &tier("web")).unwrap();
    cluster.children().merge_patch("web", &tier("cache")).unwrap();
    cluster.await_status("shop", json!({"names": ["db"]}));
    cluster.parents().merge_patch("unlabelled", &tier("web")).unwrap();
    cluster.await_status("unlabelled", json!({"count": 0}));
}
