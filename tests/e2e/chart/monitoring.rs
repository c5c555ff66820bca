//! The chart's alert rules and dashboard, on a real Prometheus that scrapes a real operator.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use tributary_testkit::{Helm, Monitor, Scrape};

use super::cluster::ChartCluster;
use super::{NAMESPACE, find, items, render};
use crate::support::{includes, plugin, probe, text, wait_for_value};

#[test]
fn each_alert_follows_its_cause_and_each_panel_has_data() {
    let on = json!({"enabled": true});
    let objects = render(json!({"serviceMonitor": on, "prometheusRule": on, "dashboard": on}));
    let objects = objects.unwrap();
    let rules = &find(&objects, "PrometheusRule", "tributary")["spec"];
    let dashboard = &find(&objects, "ConfigMap", "tributary-dashboard")["data"]["dashboard.json"];
    let dashboard: Value = text(dashboard).parse().unwrap();

    let cluster = ChartCluster::new();
    cluster.install(Helm::CHART, json!({"leaseDuration": "9s", "pluginVolume": {"emptyDir": {}}}));
    cluster.grant();
    let mut pod = cluster.start(&cluster.pods("tributary", 1)[0]);
    let endpoint = &find(&objects, "ServiceMonitor", "tributary")["spec"]["endpoints"][0];
    let scrape = Scrape {
        job: job(&objects),
        targets: &[pod.address().to_owned()],
        namespace: NAMESPACE,
        honor_labels: endpoint["honorLabels"] == true,
    };
    let monitor = Monitor::start(&scrape, rules).unwrap();

    fs::write(pod.volume("plugins").join("probe.wasm"), probe()).unwrap();
    cluster.create(plugin("probe", json!({})));
    cluster.create(cluster.make.parent("shop", json!({})));
    cluster.create(cluster.make.child("first", "shop", 1));
    cluster.create(cluster.make.aggregation("sums", json!({"report": {"metrics": true}})));
    wait_for_value("all to be well", (1, BTreeSet::new()), || {
        Ok((monitor.query("tributary_aggregation_ready == 1")?.len(), alerts(&monitor)?))
    });

    // This alert needs minutes of real lag, so its query is run without the threshold instead.
    let rules: Vec<_> = items(&rules["groups"][0]["rules"]).collect();
    let delayed = rules.iter().find(|rule| rule["alert"] == "TributaryStatusDelayed").unwrap();
    let delay = text(&delayed["expr"]).rsplit_once('>').unwrap().0;
    cluster.create(cluster.make.child("a", "shop", 1));
    monitor.await_data(&format!("{delay} > 0"));

    // This one needs thousands of series, so its threshold is lowered.
    let capped = rules.iter().find(|rule| rule["alert"] == "TributaryConditionsUnreported");
    let unreported = text(&capped.unwrap()["expr"]).replace("> 0", ">= 0");

    let mut raised = break_things(&cluster, &monitor);
    wait_for_value("an Aggregation and a namespace", 2, || Ok(monitor.query(&unreported)?.len()));
    for panel in items(&dashboard["panels"]) {
        for target in items(&panel["targets"]) {
            monitor.await_data(&as_grafana_sends(text(&target["expr"])));
        }
    }
    for variable in
        items(&dashboard["templating"]["list"]).filter(|variable| variable["type"] == "query")
    {
        let arguments = text(&variable["query"]).strip_prefix("label_values(").unwrap();
        let (series, label) = arguments.trim_end_matches(')').rsplit_once(", ").unwrap();
        let series = monitor.query(&as_grafana_sends(series)).unwrap();
        assert!(series[0]["metric"][label].is_string(), "{variable}");
    }

    let rival = json!({"spec": {"holderIdentity": "rival", "leaseDurationSeconds": 3600}});
    cluster.resource("coordination.k8s.io/v1", "Lease").merge_patch("tributary", &rival).unwrap();
    raised.insert(await_alert(&monitor, "TributaryNoLeader", json!({"lease": "tributary"})));
    pod.terminate().unwrap();
    raised.insert(await_alert(&monitor, "TributaryDown", json!({})));

    raised.extend(["TributaryConditionsUnreported", "TributaryStatusDelayed"]);
    assert_eq!(raised, rules.iter().map(|rule| text(&rule["alert"])).collect());
}

/// Returns the job name that the Prometheus Operator would use, which is the name of the selected
/// Service.
fn job(objects: &[Value]) -> &str {
    let monitor = &find(objects, "ServiceMonitor", "tributary")["spec"];
    let selected = json!({
        "kind": "Service",
        "metadata": {"namespace": NAMESPACE, "labels": monitor["selector"]["matchLabels"]},
        "spec": {"ports": [{"name": monitor["endpoints"][0]["port"]}]},
    });
    text(&objects.iter().find(|object| includes(object, &selected)).unwrap()["metadata"]["name"])
}

/// Causes one failure of each kind, and returns the names of the alerts that they raise.
fn break_things(cluster: &ChartCluster, monitor: &Monitor) -> BTreeSet<&'static str> {
    cluster.create(cluster.make.parent("crashing", json!({"misbehave": "panic"})));
    cluster.create(cluster.make.parent("refused", json!({"result": {"sum": "no number"}})));
    let pods = json!({"apiVersion": "v1", "kind": "Pod"});
    cluster.create(cluster.make.aggregation("forbidden", json!({"parent": pods})));
    cluster.create(plugin("absent", json!({})));
    cluster.add_lost_member("lost");
    cluster.add_forbidden_controller("pods");
    cluster.create(cluster.make.parent("childless", json!({})));
    // It is Unknown, because the chart's default values lack the rights for Rollups.
    cluster.create(cluster.make.rollup("blog", json!({"selector": {}})));

    let expected = [
        ("TributaryAggregationNotReady", json!({"aggregation": "forbidden"})),
        ("TributaryControllerNotReady", json!({"controller": "pods"})),
        ("TributaryMemberUnreachable", json!({"cluster": "lost"})),
        (
            "TributaryParentUnhealthy",
            json!({"aggregation": "sums", "namespace": "default", "name": "childless"}),
        ),
        ("TributaryParentsFailing", json!({"aggregation": "sums"})),
        ("TributaryPluginNotReady", json!({"plugin": "absent"})),
        ("TributaryRollupUnhealthy", json!({"namespace": "default", "name": "blog"})),
        ("TributaryWatchFailing", json!({"cluster": "local", "kind": "v1/Pod"})),
        ("TributaryWritesFailing", json!({"aggregation": "sums"})),
    ];
    expected.map(|(name, labels)| await_alert(monitor, name, labels)).into()
}

fn as_grafana_sends(query: &str) -> String {
    query.replace("$__rate_interval", "5m").replace("$job", ".+").replace("$aggregation", ".+")
}

fn alerts(monitor: &Monitor) -> Result<BTreeSet<String>> {
    Ok(monitor
        .alerts()?
        .iter()
        .map(|alert| text(&alert["labels"]["alertname"]).to_owned())
        .collect())
}

/// Waits until an alert is pending with these labels, each of which its description must name.
#[track_caller]
fn await_alert(monitor: &Monitor, name: &'static str, labels: Value) -> &'static str {
    let alert = monitor.await_alert(name, &labels);
    let description = text(&alert["annotations"]["description"]);
    for value in labels.as_object().unwrap().values() {
        assert!(description.contains(text(value)), "{description}");
    }
    name
}
