//! Plugins that know nothing of inventories.

use std::fs;

use anyhow::ensure;
use serde_json::json;
use tributary_testkit::cargo;

use super::{VIEWER, bind, config_map, reference, references, rollups};
use crate::support::{Cluster, includes, merged, plugin, text, wait_for};

#[test]
fn a_plugin_built_for_contract_1_0_0_reads_an_inventory_and_checks_each_kind_as_it_appears() {
    let mut cluster = Cluster::new();
    let frozen = cargo::workspace().join("tests/fixtures/contract-1.0.0/plugin.wasm");
    cluster.write_plugin("frozen.wasm", &fs::read(frozen).unwrap());
    cluster.create(plugin("frozen", json!({"limits": {"timeout": "1m"}})));
    let note = reference(&cluster.create(config_map(&cluster.make, "note")));
    let gone = reference(&config_map(&cluster.make, "gone"));
    cluster.add_parent("shop", json!({"refs": [note, gone]}));
    let settings = json!({
        "name": "settings", "apiVersion": "v1", "kind": "ConfigMap", "match": {"by": "Lookup"},
        "crossNamespace": true,
    });
    let transformed = merged(references(), json!({"transforms": [{"name": "frozen"}]}));
    let spec = json!({
        "sources": [transformed, settings],
        "plugin": {"name": "frozen"},
        "status": {"fields": ["groups"]},
    });
    cluster.aggregate("frozen", spec.clone());
    cluster.serve();

    let missing = format!("ConfigMap/{}/gone", cluster.namespace());
    let group = json!({"freshness": "current", "texts": ["«note»"], "missing": [missing]});
    let await_group = |expected| {
        wait_for("the inventory's group", || {
            let status = cluster.status("shop");
            ensure!(includes(&status["groups"][0], &expected), "{status}");
            Ok(())
        });
    };
    await_group(group);
    // The plugin cannot be told of a malformed entry, so it is told not to trust the group.
    cluster.set_spec("shop", json!({"refs": [note, "nonsense"]}));
    await_group(json!({"freshness": "unknown", "texts": ["«note»"]}));

    // In this mode its `check` refuses every source's kind, by name.
    let refusing = json!({"sources": [references()], "plugin": {"config": {"mode": "reject"}}});
    cluster.aggregate("frozen", merged(spec, refusing));
    let await_refusal = |kind: &str| {
        wait_for(&format!("check to refuse {kind}"), || {
            let status = cluster.aggregations().get("frozen")?["status"].take();
            let message = text(&status["errors"][0]["message"]);
            ensure!(message.contains(&format!("no {kind} in children")), "{status}");
            Ok(())
        });
    };
    await_refusal("v1 ConfigMap");
    cluster.set_spec("shop", json!({"refs": [reference(&cluster.add_child("one", "shop", 1))]}));
    await_refusal(&format!("{} Child", cluster.make.api_version));
}

#[test]
fn a_shared_plugin_gets_the_whole_objects_of_a_rollup_s_inventory() {
    let mut cluster = Cluster::new();
    cluster.plugins().merge_patch("probe", &json!({"spec": {"shared": true}})).unwrap();
    bind(&cluster, VIEWER, "cluster-admin");
    let refs = [cluster.add_child("one", "", 3), config_map(&cluster.make, "gone")];
    let owner = cluster.add_parent("shop", json!({"resourceRefs": refs.each_ref().map(reference)}));
    let spec = json!({"inventoryOf": reference(&owner), "plugin": {"name": "probe"}});
    cluster.create(cluster.make.rollup("shop", spec));
    cluster.serve();

    let missing = format!("ConfigMap/{}/gone", cluster.namespace());
    let values = json!({"values": {"names": ["one"], "sum": 3, "missing": [missing]}});
    cluster.await_status_in(&rollups(&cluster), "shop", values);
    cluster.set_value("one", 4);
    cluster.await_status_in(&rollups(&cluster), "shop", json!({"values": {"sum": 4}}));
}
