//! What counts towards a Rollup's verdict, and when that turns True.

use serde_json::{Value, json};
use tributary_testkit::proxy::Requests;

use super::{
    add_settings, label, let_rollups_see, message, of_shop, own, ready, rollups, serve, set_ready,
};
use crate::support::{Cluster, assert_mentions, condition, merged};

#[test]
fn ready_is_never_true_between_a_config_map_and_its_workload_and_a_restart_writes_nothing() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let proxy = serve(&mut cluster);
    let rollups = rollups(&cluster);
    let created =
        cluster.create(cluster.make.rollup("shop", of_shop(&cluster, json!({"settleFor": "1h"}))));
    cluster.await_status_in(&rollups, "shop", json!({"health": "Missing", "total": 0}));
    add_settings(&cluster);
    cluster.await_condition(&rollups, "shop", json!({"type": "Ready", "reason": "Settling"}));
    cluster.add_child("web", "shop", 1);
    let unhealthy = json!([{"kind": "Child", "name": "web", "status": "Progressing"}]);
    cluster.await_status_in(
        &rollups,
        "shop",
        json!({"healthy": 1, "total": 2, "unhealthy": unhealthy}),
    );
    let states = cluster.states_since("tributary.dev/v1alpha1/rollups", &created);
    assert!(states.iter().all(|shop| condition(shop, "Ready")["status"] == "False"), "{states:?}");

    rollups.merge_patch("shop", &json!({"spec": {"settleFor": null}})).unwrap();
    set_ready(&cluster.children(), "web", "True");
    let settled = cluster.await_condition(&rollups, "shop", ready("True"));

    cluster.operator_mut().kill();
    proxy.take_requests();
    cluster.create(cluster.make.rollup("later", of_shop(&cluster, json!({}))));
    cluster.operator_mut().restart().unwrap();
    cluster.await_condition(&rollups, "later", ready("True"));
    assert_eq!(proxy.count(&Requests::patch("rollups").named("shop")), 0);
    assert_eq!(rollups.get("shop").unwrap(), settled);
    assert_eq!(proxy.count(&Requests::watch("childs")), 1, "the two Rollups share a watch");
}

#[test]
fn a_rollup_counts_neither_itself_nor_another_nor_what_a_match_controls() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &["", "tributary.dev"]);
    cluster.serve();
    let rollups = rollups(&cluster);
    let web = cluster.add_child("web", "shop", 1);
    set_ready(&cluster.children(), "web", "True");
    let owned = |name, is_controller: bool| {
        let owner = json!({
            "apiVersion": web["apiVersion"], "kind": "Child", "name": "web",
            "uid": web["metadata"]["uid"], "controller": is_controller,
        });
        let metadata = json!({"metadata": {"ownerReferences": [owner]}});
        cluster.create(merged(cluster.make.child(name, "shop", 1), metadata));
    };
    owned("replica", true);
    let kinds = json!({"kinds": [own(&cluster, "Child"), "Rollup"]});
    for name in ["one", "other"] {
        cluster
            .create(merged(cluster.make.rollup(name, of_shop(&cluster, kinds.clone())), label()));
    }
    for name in ["one", "other"] {
        cluster.await_status_in(&rollups, name, json!({"health": "Healthy", "total": 1}));
    }

    // An owner that is not the controller does not stand for an object.
    owned("dependent", false);
    cluster.await_status_in(&rollups, "one", json!({"health": "Progressing", "total": 2}));
}

#[test]
fn too_few_objects_are_missing_and_a_status_that_nothing_reads_is_unknown() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    cluster.serve();
    let rollups = rollups(&cluster);
    add_settings(&cluster);
    let expect = json!({"expect": [{"kind": "Child", "min": 1}]});
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, expect)));
    let shop = cluster.await_status_in(&rollups, "shop", json!({"health": "Missing"}));
    assert_mentions(&message(&shop), &["Child is Missing: expected at least 1, and found 0"]);

    cluster.add_child("web", "shop", 1);
    cluster.children().patch_status("web", &json!({"colour": "mauve"})).unwrap();
    let shop = cluster.await_condition(&rollups, "shop", ready("Unknown"));
    assert_mentions(&message(&shop), &["Child web is Unknown", "HealthRule"]);

    // No rule of the schema looks into a selector's keys.
    let selector = json!({"spec": {"selector": {"matchLabels": {"not a key": "x"}}}});
    rollups.merge_patch("shop", &selector).unwrap();
    let invalid = json!({"type": "Ready", "status": "Unknown", "reason": "InvalidSpec"});
    let shop = cluster.await_condition(&rollups, "shop", invalid);
    assert_mentions(&message(&shop), &["spec.selector", "not a key"]);
    assert_eq!(shop["status"]["unhealthy"], Value::Null);
}
