//! The example of the guide to alerting, under the chart's rules on a real Prometheus.

use std::fs;

use serde_json::{Value, json};
use tributary_testkit::{Monitor, Scrape, cargo};

use super::{allow_rollups, await_events, replica};
use crate::support::{Cluster, assert_mentions, text, wait_for_value};

const ROLLUP: &str = "TributaryRollupUnhealthy";
const PARENT: &str = "TributaryParentUnhealthy";

#[test]
fn an_alert_lasts_through_a_failover_and_an_unknown_until_the_application_recovers() {
    let cluster = Cluster::new();
    let namespace = cluster.namespace();
    allow_rollups(&cluster, namespace);
    for file in ["app-health/crd", "alerting/shop", "alerting/aggregation", "alerting/rollup"] {
        cluster.apply_example(&format!("{file}.yaml"));
    }
    let deployments = cluster.client().resource("apps/v1", "Deployment", namespace);
    let stuck = &cluster.example("alerting/shop.yaml")[1]["status"];
    deployments.patch_status("checkout", stuck).unwrap();

    let mut leader = replica(&cluster);
    cluster.await_ready("app-health");
    let standby = replica(&cluster);
    let targets = &[&leader, &standby].map(|one| one.address().unwrap().to_string());
    let rules = rules(&cluster);
    let [monitor, relabelling] = [true, false].map(|honor_labels| {
        let scrape = Scrape { job: "tributary", targets, namespace: "operator", honor_labels };
        Monitor::start(&scrape, &rules).unwrap()
    });
    let shop = json!({"namespace": namespace, "name": "shop"});
    let since = || [ROLLUP, PARENT].map(|name| monitor.await_alert(name, &shop)["activeAt"].take());
    let first = since();
    monitor.await_alert("ShopDegraded", &shop);
    await_events(&cluster, "shop", &["Warning Degraded"; 2]);
    for name in [ROLLUP, PARENT] {
        let alert = relabelling.await_alert(name, &json!({"exported_namespace": namespace}));
        assert_mentions(text(&alert["annotations"]["description"]), &[namespace, "shop"]);
    }
    drop(relabelling);

    // The rules are evaluated at least once while no replica has the series.
    let failover = standby.while_paused(|| {
        leader.terminate()?;
        let time = &monitor.await_data("time() * group(count(up == 0) == 2)")[0]["value"][1];
        let alerts = format!(r#"timestamp(ALERTS{{alertname="{PARENT}"}}) > {}"#, text(time));
        Ok(monitor.await_data(&alerts))
    });
    failover.unwrap();

    // A status that no rule can read makes the Rollup Unknown.
    let child = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "shop"}}});
    cluster.create(cluster.make.object(&cluster.make.api_version, "Child", "odd", child));
    cluster.children().patch_status("odd", &json!({"colour": "blue"})).unwrap();
    let unknown = r#"timestamp(tributary_rollup_health{health="Unknown"})"#;
    let time = &monitor.await_data(unknown)[0]["value"][1];
    monitor.await_data(&format!(r#"timestamp(ALERTS{{alertname="{ROLLUP}"}}) > {}"#, text(time)));
    assert_eq!(since(), first);

    cluster.children().delete("odd").unwrap();
    let raised = || -> anyhow::Result<_> {
        let alerts = monitor.alerts()?;
        Ok([ROLLUP, PARENT].map(|name| alerts.iter().any(|one| one["labels"]["alertname"] == name)))
    };
    deployments.merge_patch("checkout", &json!({"spec": {"paused": true}})).unwrap();
    let paused = json!({"observedGeneration": 2, "conditions": null});
    deployments.patch_status("checkout", &paused).unwrap();
    wait_for_value("a Suspended Rollup to raise none", [false, true], raised);

    deployments.merge_patch("checkout", &json!({"spec": {"paused": false}})).unwrap();
    let available = json!({"observedGeneration": 3, "readyReplicas": 1, "availableReplicas": 1});
    deployments.patch_status("checkout", &available).unwrap();
    wait_for_value("both to end", [false, false], raised);
}

/// The chart's rules and the example's, as one rule file.
fn rules(cluster: &Cluster) -> Value {
    let chart = fs::read_to_string(cargo::workspace().join("deploy/chart/files/alerts.yaml"));
    let chart: Value = serde_saphyr::from_str(&chart.unwrap()).unwrap();
    let example = &cluster.example("alerting/prometheus/rules.yaml")[0]["spec"];
    json!({"groups": [chart["groups"][0], example["groups"][0]]})
}
