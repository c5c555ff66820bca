//! Faults that other controllers have shipped when children or parents are deleted.

use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Requests, Verb};

use super::fixture::{ControlledCluster, MAIN, NO_WRITES, config_map, declare};
use crate::support::{assert_mentions, merged, text};

fn config_maps(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| config_map(name, "1")).collect()
}

fn delete(cluster: &ControlledCluster, parent: &str, propagation: &str) {
    let (version, namespace) = (&cluster.make.api_version, cluster.namespace());
    let path = format!("/apis/{version}/namespaces/{namespace}/parents/{parent}");
    let options = ("application/json", &json!({"propagationPolicy": propagation}));
    cluster.client().request("DELETE", &path, Some(options)).unwrap();
}

#[test]
fn nothing_is_deleted_after_a_failure_or_beyond_the_budget() {
    let cluster = ControlledCluster::new().run(json!({"maxDeletions": 2}));
    cluster.want("shop", config_maps(&["a", "b", "c", "d"]));
    cluster.await_parent("shop", "True", &[]);
    cluster.proxy.take_requests();

    cluster.set_spec("shop", json!({"children": [], "error": "out of order"}));
    cluster.await_parent("shop", "Unknown", &["out of order"]);
    cluster.set_spec("shop", json!({"error": null, "held": [["v1", "ConfigMap", ""]]}));
    cluster.await_parent("shop", "False", &["the spec holds the kind"]);
    cluster.set_spec(
        "shop",
        json!({"children": config_maps(&["a", "b"]), "held": [["v1", "ConfigMap", "next"]]}),
    );
    cluster.await_parent("shop", "False", &["ConfigMap next is Progressing: the spec holds it"]);
    cluster.set_spec("shop", json!({"children": [], "held": [["v1", "ConfigMap", "a"]]}));
    let message = cluster.await_report("shop", "DeletionsHeld");
    assert_mentions(&message, &["3 children would be deleted, and maxDeletions is 2"]);
    cluster.barrier();
    assert_eq!(cluster.writes("configmaps"), NO_WRITES);

    // The annotation allows those three, and no others later.
    let (key, token) = message.rsplit(' ').next().unwrap().split_once('=').unwrap();
    cluster
        .parents()
        .merge_patch("shop", &json!({"metadata": {"annotations": {key: token}}}))
        .unwrap();
    cluster.await_gone(&cluster.config_maps(), "d");
    assert_eq!(cluster.config_map_names(), ["a"]);
    cluster.set_spec("shop", json!({"children": config_maps(&["a", "b", "c", "d"]), "held": null}));
    cluster.await_parent("shop", "True", &[]);
    cluster.want("shop", config_maps(&["a"]));
    cluster.await_parent("shop", "True", &["1 of 1"]);
    cluster.barrier();
    assert_eq!(cluster.config_map_names(), ["a", "b", "c", "d"]);
}

#[test]
fn nothing_is_deleted_from_a_partial_view() {
    let cluster = ControlledCluster::new();
    let source = json!({"name": "read", "apiVersion": cluster.make.api_version, "kind": "Child", "match": {"by": "All"}});
    let remote =
        merged(source.clone(), json!({"name": "remote", "clustersFrom": "/spec/clusters"}));
    let cluster = cluster.run(json!({"sources": [source, remote]}));
    for (resource, extra) in [("childs", "b"), ("configmaps", "c")] {
        cluster.want("shop", config_maps(&["a", extra]));
        cluster.await_parent("shop", "True", &[]);
        let refusal =
            cluster.proxy.answer(Requests::list(resource), Answer::refusal(500, "no list"));
        cluster.proxy.watches(resource).wait_until_open();
        cluster.proxy.watches(resource).expire();
        cluster.await_controller(MAIN, json!({"reason": "WatchFailed"}));
        cluster.want("shop", config_maps(&["a"]));
        cluster.await_parent("shop", "Unknown", &["no list"]);
        assert_eq!(cluster.config_map_names(), ["a", extra]);
        drop(refusal);
        cluster.await_gone(&cluster.config_maps(), extra);
    }

    cluster.want("shop", config_maps(&["a", "e"]));
    cluster.await_parent("shop", "True", &[]);
    cluster.set_spec("shop", json!({"children": config_maps(&["a"]), "clusters": ["nowhere"]}));
    cluster.await_parent("shop", "Unknown", &["source remote is not current in cluster nowhere"]);
    cluster.barrier();
    assert_eq!(cluster.config_map_names(), ["a", "e"]);
    cluster.set_spec("shop", json!({"clusters": null}));
    cluster.await_gone(&cluster.config_maps(), "e");

    // The cached parent no longer wants the child, but the real one does again.
    cluster.want("shop", config_maps(&["a", "d"]));
    cluster.await_parent("shop", "True", &[]);
    cluster.proxy.take_requests();
    let frozen = cluster.proxy.watches("parents").freeze();
    let without = cluster.want("shop", config_maps(&["a"]));
    cluster.want("shop", config_maps(&["a", "d"]));
    frozen.release_through(&without);
    cluster.await_parent("shop", "True", &[]);
    assert_eq!(cluster.writes("configmaps"), NO_WRITES);
}

#[test]
fn a_child_that_is_replaced_or_released_during_our_delete_survives() {
    let cluster = ControlledCluster::new().run(json!({}));
    let replace = || {
        cluster.config_maps().delete("b").unwrap();
        cluster.create(cluster.in_namespace(config_map("b", "theirs")))
    };
    let release = || {
        cluster
            .config_maps()
            .merge_patch("c", &json!({"metadata": {"ownerReferences": null}}))
            .unwrap()
    };
    for (name, change) in [("b", &replace as &dyn Fn() -> Value), ("c", &release)] {
        cluster.want("shop", config_maps(&["a", name]));
        cluster.await_parent("shop", "True", &[]);
        let hold = cluster.proxy.hold(Requests::to(Verb::Delete, "configmaps"));
        cluster.want("shop", config_maps(&["a"]));
        let call = hold.first();
        assert_eq!(cluster.status("shop")["total"], 1, "the status is written first");
        let survivor = change();
        let reply = call.send();
        assert_eq!(reply.code(), 409);
        reply.deliver();
        cluster.barrier();
        assert_eq!(cluster.config_maps().get(name).unwrap(), survivor);
    }
}

#[test]
fn what_another_controller_made_for_the_parent_is_kept_unless_prune_says_otherwise() {
    let cluster = ControlledCluster::new().run(json!({}));
    let parent = cluster.want("shop", config_maps(&["a", "b"]));
    cluster.await_parent("shop", "True", &["2 of 2"]);
    let (api_version, uid) = (&parent["apiVersion"], &parent["metadata"]["uid"]);
    let owner = json!({"apiVersion": api_version, "kind": "Parent", "name": "shop", "uid": uid, "controller": true});
    // Controllers often copy their parent's annotations, and the parent may be a child of ours.
    let copied = json!({"tributary.dev/applied": "of the parent"});
    let owned = json!({"metadata": {"ownerReferences": [owner], "annotations": copied}});
    let create_theirs =
        || cluster.create(cluster.in_namespace(merged(config_map("theirs", "1"), owned.clone())));
    let theirs = create_theirs();
    let parts = ["/theirs is not wanted", "another controller may have made it", "prune: true"];
    assert_mentions(&cluster.await_report("shop", "ChildKept"), &parts);

    cluster.want("shop", config_maps(&["a"]));
    cluster.await_gone(&cluster.config_maps(), "b");
    cluster.await_parent("shop", "True", &["1 of 1"]);
    cluster.barrier();
    assert_eq!(cluster.config_maps().get("theirs").unwrap(), theirs);

    let mut children = declare(&["v1/ConfigMap"]);
    children[0]["prune"] = true.into();
    cluster.control(MAIN, json!({"children": children}));
    for _ in 0..3 {
        cluster.await_gone(&cluster.config_maps(), "theirs");
        create_theirs();
    }
    assert_mentions(&cluster.await_report("shop", "Contested"), &["keeps creating ConfigMap"]);
}

#[test]
fn a_claim_that_is_no_longer_wanted_is_kept_unless_prune_says_otherwise() {
    let mut children = declare(&["v1/ConfigMap", "v1/PersistentVolumeClaim"]);
    let cluster = ControlledCluster::new().run(json!({"children": children}));
    let claims = cluster.resource("v1/PersistentVolumeClaim");
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    cluster.want(
        "shop",
        [cluster.make.object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}))],
    );
    cluster.await_object(&claims, "data", json!({}));
    cluster.want("shop", []);
    assert_mentions(
        &cluster.await_report("shop", "ChildKept"),
        &["PersistentVolumeClaim", "prune: true"],
    );
    assert_eq!(cluster.writes("persistentvolumeclaims"), ["Patch data 201"]);

    // Kubernetes' own finalizer keeps the claim, and it is not deleted a second time.
    children[1]["prune"] = true.into();
    cluster.control(MAIN, json!({"children": children}));
    cluster.proxy.wait_for(1, &Requests::to(Verb::Delete, "persistentvolumeclaims"));
    cluster.want("shop", config_maps(&["a"]));
    cluster.await_parent("shop", "True", &["1 of 1"]);
    assert_eq!(cluster.writes("persistentvolumeclaims"), ["Patch data 201", "Delete data 200"]);
    assert!(claims.get("data").unwrap()["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn the_children_of_a_deleted_parent_are_neither_adopted_nor_created_again() {
    let mut children = declare(&["v1/ConfigMap"]);
    children[0]["adopt"] = true.into();
    let cluster =
        ControlledCluster::new().with_garbage_collector().run(json!({"children": children}));
    let policies = ["Orphan", "Foreground", "Background"];
    // With a frozen watch, the operator still has the parents while it sees what becomes of the children.
    for (prefix, is_frozen) in [("seen", false), ("unseen", true)] {
        let names = policies.map(|policy| format!("{prefix}-{}", policy.to_lowercase()));
        for name in &names {
            cluster.want(name, config_maps(&[name]));
            cluster.await_parent(name, "True", &[]);
        }
        cluster.proxy.take_requests();
        let frozen = is_frozen.then(|| cluster.proxy.watches("parents").freeze());
        for (name, policy) in names.iter().zip(policies) {
            delete(&cluster, name, policy);
        }
        for name in &names {
            cluster.await_gone(&cluster.parents(), name);
            if is_frozen {
                cluster.proxy.wait_for(1, &Requests::get("parents").named(name));
            }
        }
        drop(frozen);
        cluster.await_gone(&cluster.config_maps(), &names[2]);
        cluster.barrier();
        assert_eq!(cluster.writes("configmaps"), NO_WRITES);
    }
    assert_eq!(cluster.config_map_names(), ["seen-orphan", "unseen-orphan"]);
    let orphan = cluster.config_maps().get("unseen-orphan").unwrap();
    assert_eq!(orphan["metadata"].get("ownerReferences"), None);
}

#[test]
fn a_teardown_ends_or_the_status_says_how_to_end_it() {
    let cluster = ControlledCluster::new().with_garbage_collector().run(json!({"finalize": true}));
    let finalizer = format!("controller.tributary.dev/{MAIN}");
    cluster.want("shop", config_maps(&["a"]));
    let parent = cluster.await_parent("shop", "True", &[]);
    assert_eq!(parent["metadata"]["finalizers"], json!([finalizer]));
    cluster.parents().delete("shop").unwrap();
    cluster.await_parent("shop", "False", &["has not finished the teardown", &finalizer]);
    cluster.want("shop", config_maps(&["backup"]));
    cluster.await_gone(&cluster.config_maps(), "a");
    assert_eq!(cluster.config_map_names(), ["backup"]);
    cluster.set_spec("shop", json!({"finalized": true}));
    cluster.await_gone(&cluster.parents(), "shop");
    cluster.await_gone(&cluster.config_maps(), "backup");

    // No child can be created in a namespace that terminates.
    let closing = cluster.add_namespace("closing");
    let parents = cluster.client().resource(&closing.api_version, "Parent", &closing.namespace);
    for (name, finalized) in [("quick", true), ("stuck", false)] {
        cluster.create(
            closing.parent(name, json!({"children": config_maps(&[name]), "finalized": finalized})),
        );
        cluster.await_condition(&parents, name, json!({"type": "Ready", "status": "True"}));
    }
    let namespaces = cluster.client().resource("v1", "Namespace", "");
    namespaces.delete(&closing.namespace).unwrap();
    cluster.await_gone(&parents, "quick");
    let refused = json!({"type": "Ready", "status": "Unknown", "reason": "ChildRefused"});
    let stuck = cluster.await_condition(&parents, "stuck", refused);
    let message = text(&stuck["status"]["conditions"][0]["message"]);
    assert_mentions(message, &["being terminated", &format!("remove its finalizer {finalizer}")]);

    cluster.controllers().delete(MAIN).unwrap();
    cluster.await_gone(&parents, "stuck");
    cluster.await_gone(&cluster.controllers(), MAIN);
}
