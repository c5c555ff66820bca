//! Kinds that come, change and go while a Rollup runs, and kinds that stop answering.

use serde_json::json;
use tributary_testkit::proxy::{Answer, Proxy, Requests};

use super::{
    add_settings, label, let_rollups_see, message, of_shop, own, ready, rollups, serve, set_ready,
};
use crate::support::{Cluster, Crd, assert_mentions, wait_for_value};

#[test]
fn a_crd_that_is_installed_changes_its_version_and_is_deleted_is_followed_with_no_leaked_watch() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let proxy = serve(&mut cluster);
    let (rollups, group) = (rollups(&cluster), cluster.plane.group());
    let await_watches = |resource, open| {
        wait_for_value(resource, open, || Ok(proxy.watches(resource).open()));
    };
    add_settings(&cluster);
    let kinds = json!({"kinds": ["ConfigMap", own(&cluster, "Widget")]});
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, kinds)));
    let absent = json!([{"name": own(&cluster, "Widget"), "reason": "KindNotInstalled"}]);
    cluster.await_status_in(&rollups, "shop", json!({"total": 1, "skipped": absent}));
    let watch = proxy.wait_for(1, &Requests::watch("configmaps")).remove(0);
    assert_mentions(watch.header("accept").unwrap(), &["PartialObjectMetadata"]);

    cluster.install(&Crd::new("Widget"));
    cluster.create(cluster.make.object(&cluster.make.api_version, "Widget", "knob", label()));
    let progressing = json!({"health": "Progressing", "total": 2, "skipped": null});
    let before = cluster.await_status_in(&rollups, "shop", progressing);

    // The kind is served in two versions, and then only in the new one.
    let mut crd = Crd::new("Widget").manifest(&group);
    let mut v2 = crd["spec"]["versions"][0].clone();
    (v2["name"], v2["storage"]) = (json!("v2"), json!(false));
    crd["spec"]["versions"].as_array_mut().unwrap().push(v2);
    cluster.client().apply(&crd).unwrap();
    proxy.wait_for(
        1,
        &Requests::watch("widgets").such_that("in v2", |one| one.target.contains("/v2/")),
    );
    crd["spec"]["versions"][0]["served"] = json!(false);
    cluster.client().apply(&crd).unwrap();
    let widgets = cluster.client().resource(&format!("{group}/v2"), "Widget", cluster.namespace());
    set_ready(&widgets, "knob", "True");
    cluster.await_condition(&rollups, "shop", ready("True"));
    let states = cluster.states_since("tributary.dev/v1alpha1/rollups", &before);
    assert!(states.iter().all(|shop| shop["status"]["total"] == 2), "{states:?}");
    await_watches("widgets", 1);

    let crds = cluster.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
    crds.delete(&format!("widgets.{group}")).unwrap();
    cluster.await_status_in(&rollups, "shop", json!({"total": 1, "skipped": absent}));
    await_watches("widgets", 0);
    rollups.delete("shop").unwrap();
    await_watches("configmaps", 0);
}

#[test]
fn a_kind_that_held_children_and_stops_answering_is_not_an_empty_one() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let proxy = serve(&mut cluster);
    let rollups = rollups(&cluster);
    add_settings(&cluster);
    cluster.add_child("web", "shop", 1);
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, json!({}))));
    let other = json!({"selector": {"matchLabels": {"parent": "other"}}});
    cluster.create(cluster.make.rollup("other", of_shop(&cluster, other)));
    let before = cluster.await_status_in(&rollups, "shop", json!({"health": "Progressing"}));

    let requests =
        Requests::all().such_that("for Children", |request| request.resource == "childs");
    let outage =
        proxy.answer(requests.clone(), Answer::refusal(503, "quotes another tenant's object"));
    proxy.take_requests();
    proxy.watches("childs").cut();
    let skipped = json!([{"name": own(&cluster, "Child"), "reason": "WatchFailed"}]);
    let shop =
        cluster.await_status_in(&rollups, "shop", json!({"health": "Unknown", "skipped": skipped}));
    assert_mentions(&message(&shop), &["Child web is Unknown: the operator cannot list or watch"]);
    assert!(!shop.to_string().contains("another tenant"), "{shop}");

    // A Rollup that had no object of the kind goes on.
    let labels = json!({"metadata": {"labels": {"parent": "other"}}});
    cluster.create(cluster.make.object("v1", "ConfigMap", "theirs", labels));
    cluster.await_status_in(&rollups, "other", json!({"health": "Healthy", "skipped": skipped}));
    assert!(proxy.count(&requests) < 20, "{:#?}", proxy.requests(&requests));

    // A new operator has never seen the Child, and learns of it from the status.
    cluster.operator_mut().kill();
    cluster.create(cluster.make.object(
        "v1",
        "ConfigMap",
        "second",
        json!({"metadata": {"labels": {"parent": "other"}}}),
    ));
    cluster.serve_with(&proxy.kubeconfig(), |command| command);
    cluster.await_status_in(&rollups, "other", json!({"total": 2, "skipped": skipped}));

    drop(outage);
    cluster.await_status_in(&rollups, "shop", json!({"health": "Progressing", "skipped": null}));
    let states = cluster.states_since("tributary.dev/v1alpha1/rollups", &before);
    let mut shops = states.iter().filter(|rollup| rollup["metadata"]["name"] == "shop");
    assert!(shops.all(|shop| shop["status"]["total"] == 2), "{states:?}");
}

#[test]
fn a_kind_that_discovery_leaves_out_keeps_its_children() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let proxy = serve(&mut cluster);
    let rollups = rollups(&cluster);
    cluster.add_child("web", "shop", 1);
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, json!({}))));
    cluster.await_status_in(&rollups, "shop", json!({"health": "Progressing", "total": 1}));

    // A server that is starting answers before it has registered its groups.
    let discovery = Requests::all().such_that("for discovery", |request| request.target == "/apis");
    let none = json!({"kind": "APIGroupDiscoveryList", "items": []});
    let _starting = proxy.answer(discovery.clone(), Answer::json(&none));
    proxy.take_requests();
    proxy.wait_for(2, &discovery);
    add_settings(&cluster);
    cluster.await_status_in(&rollups, "shop", json!({"health": "Progressing", "total": 2}));
}

#[test]
fn rollups_that_outgrow_the_memory_lose_their_verdicts() {
    let mut cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let proxy = Proxy::start(cluster.client()).unwrap();
    cluster.serve_with(&proxy.kubeconfig(), |command| command.args(["--max-cache-memory", "1Mi"]));
    let rollups = rollups(&cluster);
    add_settings(&cluster);
    cluster.create(cluster.make.rollup("shop", of_shop(&cluster, json!({"settleFor": "0s"}))));
    cluster.await_condition(&rollups, "shop", ready("True"));

    for name in ["a", "b", "c"] {
        let plugin = json!({"builtin": "health", "config": {"padding": name.repeat(500_000)}});
        cluster.create(cluster.make.rollup(name, of_shop(&cluster, json!({"plugin": plugin}))));
    }
    let unknown = json!({"type": "Ready", "status": "Unknown", "reason": "CacheLimitExceeded"});
    let shop = cluster.await_condition(&rollups, "shop", unknown);
    assert_eq!(shop["status"]["health"], json!(null));
}
