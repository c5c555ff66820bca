//! One release, from its installation to its removal.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::{Helm, Pod, cargo};

use super::site::Site;
use super::{NAMESPACE, items, run};
use crate::support::{TRIBUTARY, assert_mentions, includes, merged, text};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn a_release_is_admitted_serves_upgrades_into_shards_and_leaves_users_resources_behind() {
    let site = Site::new();
    site.install(older_chart().path().to_str().unwrap(), json!({}));
    let pods = site.pods("tributary", 2);
    a_more_privileged_copy_is_refused(&site, &pods[0]);
    a_second_release_is_refused(&site);

    let replicas = serve(&site, &pods);
    upgrade(&site);
    serve_in_shards(&site, replicas);
    uninstall(&site);
}

/// The chart as if an earlier release had lacked a part of a CRD.
fn older_chart() -> TempDir {
    let copy = TempDir::new().unwrap();
    let chart = cargo::workspace().join(Helm::CHART).join(".");
    cargo::run(Command::new("cp").arg("-R").arg(chart).arg(copy.path())).unwrap();
    let crds = copy.path().join("files/crds.yaml");
    fs::write(&crds, fs::read_to_string(&crds).unwrap().replace("- agg\n", "- old\n")).unwrap();
    copy
}

fn a_more_privileged_copy_is_refused(site: &Site, pod: &Value) {
    let mut spec = pod["spec"].clone();
    spec["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = json!(true);
    let copy = site.make.within(NAMESPACE).object("v1", "Pod", "copy", json!({"spec": spec}));
    let refusal = site.client().create(&copy).unwrap_err();
    assert_mentions(&refusal.message, &["violates PodSecurity", "restricted", "Escalation"]);
}

fn a_second_release_is_refused(site: &Site) {
    let elsewhere = ["install", "--namespace=default", "--set=crds.install=false"];
    let refusal = run(&site.helm, &elsewhere, Helm::CHART, json!({})).unwrap_err();
    assert_mentions(&refusal.to_string(), &["ClusterRole", "exists"]);
}

/// Returns the replica that has taken over from the first.
fn serve(site: &Site, pods: &[Value]) -> Pod {
    let mut first = site.start(&pods[0]);
    site.add_probe();
    site.create(site.make.parent("shop", json!({})));
    site.create(site.make.child("a", "shop", 1));
    site.create(site.make.aggregation("sums", json!({"status": {"fields": ["sum"]}})));
    site.await_reason("Aggregation", "sums", "WatchFailed");
    site.grant();
    site.await_field("shop", "sum", 1);

    assert_ne!(fs::read_dir(first.volume("cache").join("compiled")).unwrap().count(), 0);
    for line in first.log().lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok(), "not JSON: {line}");
    }

    let second = site.start(&pods[1]);
    assert!(first.terminate().unwrap().success());
    site.create(site.make.child("b", "shop", 2));
    site.await_field("shop", "sum", 3);
    second
}

fn upgrade(site: &Site) {
    let crds = site.own("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let short_names =
        || crds.get("aggregations.tributary.dev").unwrap()["spec"]["names"]["shortNames"].take();
    let aggregated = || site.own(RBAC, "ClusterRole").get("tributary-aggregated").unwrap();
    let version = || aggregated()["metadata"]["resourceVersion"].take();
    let before = version();
    assert_eq!(short_names(), json!(["old"]));

    site.install(Helm::CHART, json!({"shards": {"big": {"replicas": 1}}}));
    assert_eq!(short_names(), json!(["agg"]));
    assert_eq!(version(), before, "the granted rights were touched: {}", aggregated());
}

fn serve_in_shards(site: &Site, mut old: Pod) {
    let [main, big] = ["tributary", "tributary-shard-big"].map(|name| {
        let pod = site.pods(name, 1).remove(0);
        assert_selects_only_its_own_pods(site, name);
        pod
    });
    let _main = site.start(&main);
    assert!(old.terminate().unwrap().success());

    // The shard's comes first, so the main Deployment has seen it by the time it serves the other.
    for (field, shard) in [("count", "big"), ("names", "undeclared")] {
        let status = json!({"status": {"fields": [field], "conditions": null}});
        let labels = json!({"metadata": {"labels": {"tributary.dev/shard": shard}}});
        site.create(merged(site.make.aggregation(field, status), labels));
    }
    site.await_reason("Aggregation", "names", "Running");
    site.create(site.make.child("c", "shop", 4));
    site.await_field("shop", "sum", 7);
    assert_eq!(site.parents().get("shop").unwrap()["status"]["count"], Value::Null);

    let _big = site.start(&big);
    site.await_field("shop", "count", 3);
}

fn assert_selects_only_its_own_pods(site: &Site, deployment: &str) {
    let spec = |version, kind| site.own(version, kind).get(deployment).unwrap()["spec"].take();
    let selector = spec("apps/v1", "Deployment")["selector"].take();
    assert_eq!(spec("policy/v1", "PodDisruptionBudget")["selector"], selector);
    assert_eq!(spec("v1", "Service")["selector"], selector["matchLabels"]);
    for pod in site.own("v1", "Pod").list().unwrap() {
        let replica_set = text(&pod["metadata"]["ownerReferences"][0]["name"]);
        let is_its_own = replica_set.rsplit_once('-').unwrap().0 == deployment;
        assert_eq!(includes(&pod["metadata"]["labels"], &selector["matchLabels"]), is_its_own);
    }
}

fn uninstall(site: &Site) {
    let users_resources = || {
        let kinds = [site.own(TRIBUTARY, "Aggregation"), site.own(TRIBUTARY, "Plugin")];
        let objects = kinds.iter().flat_map(|kind| kind.list().unwrap());
        Vec::from_iter(objects.map(|it| (it["metadata"]["uid"].clone(), it["spec"].clone())))
    };
    let before = users_resources();
    assert_eq!(before.len(), 4);

    site.helm.run(&["uninstall", "tributary", "--namespace", NAMESPACE]).unwrap();
    assert_eq!(site.own("apps/v1", "Deployment").list().unwrap(), [] as [Value; 0]);
    for binding in site.own(RBAC, "ClusterRoleBinding").list().unwrap() {
        assert!(items(&binding["subjects"]).all(|it| it["namespace"] != NAMESPACE), "{binding}");
    }
    assert_eq!(users_resources(), before);

    // A new release takes the CRDs up again.
    site.install(Helm::CHART, json!({}));
    assert_eq!(users_resources(), before);
}
