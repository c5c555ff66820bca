//! Rollups with plugins other than `health`.

use serde_json::json;

use super::{add_settings, let_rollups_see, message, of_shop, ready, rollups};
use crate::support::{Cluster, TRIBUTARY, assert_mentions, condition};

#[test]
fn a_result_goes_under_values_and_only_a_shared_plugin_may_be_used() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    cluster.serve();
    let rollups = rollups(&cluster);
    add_settings(&cluster);
    cluster.add_child("web", "shop", 2);
    let config = json!({
        "status": {"sum": "sources.children.filter(c, c.kind == 'Child').map(c, c.spec.value).sum()"},
        "conditions": [{"type": "Complete", "status": "sources.children.size() == 2"}],
    });
    let cel = json!({"plugin": {"builtin": "cel", "config": config}});
    cluster.create(cluster.make.rollup("sum", of_shop(&cluster, cel)));
    let complete = json!([{"type": "Complete", "status": "True"}]);
    cluster.await_status_in(&rollups, "sum", json!({"values": {"sum": 2}, "conditions": complete}));
    cluster.set_value("web", 5);
    cluster.await_status_in(&rollups, "sum", json!({"values": {"sum": 5}}));

    // A Plugin that is not shared looks the same as one that does not exist.
    let unavailable = json!({"type": "Ready", "status": "Unknown", "reason": "PluginUnavailable"});
    let messages = ["probe", "absent"].map(|name| {
        cluster.create(
            cluster.make.rollup(name, of_shop(&cluster, json!({"plugin": {"name": name}}))),
        );
        message(&cluster.await_condition(&rollups, name, unavailable.clone())).replace(name, "NAME")
    });
    assert_eq!(messages[0], messages[1]);
    assert_mentions(&messages[0], &["no Plugin named NAME that sets `shared`"]);
    cluster.plugins().merge_patch("probe", &json!({"spec": {"shared": true}})).unwrap();
    cluster.await_status_in(&rollups, "probe", json!({"values": {"count": 2}}));
    cluster.plugins().merge_patch("probe", &json!({"spec": {"shared": false}})).unwrap();
    cluster.await_status_in(&rollups, "probe", json!({"values": null, "health": "Unknown"}));

    // Tenants cannot raise limits.
    let limits =
        json!({"plugin": {"builtin": "cel", "config": config, "limits": {"timeout": "1m"}}});
    let greedy = cluster.create(cluster.make.rollup("greedy", of_shop(&cluster, limits)));
    assert_eq!(greedy["spec"]["plugin"].get("limits"), None);
}

#[test]
fn a_tenant_whose_plugins_all_hang_delays_no_other() {
    const HANGING: usize = 40;
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let shared = json!({"spec": {"shared": true, "limits": {"timeout": "1m"}}});
    cluster.plugins().merge_patch("probe", &shared).unwrap();
    cluster.serve();
    let hanging = json!({"plugin": {"name": "probe", "config": {"misbehave": "loop"}}});
    let noisy = cluster.add_namespace("noisy");
    for number in 0..HANGING {
        cluster
            .create(noisy.rollup(&format!("hangs-{number}"), of_shop(&cluster, hanging.clone())));
    }
    add_settings(&cluster);
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, json!({}))));
    cluster.await_condition(&rollups(&cluster), "shop", ready("True"));

    // The verdict has come before any of the other tenant's calls has ended.
    let theirs = cluster.client().resource(TRIBUTARY, "Rollup", &noisy.namespace).list().unwrap();
    assert!(theirs.iter().all(|rollup| condition(rollup, "Ready").is_null()), "{}", theirs[0]);
}
