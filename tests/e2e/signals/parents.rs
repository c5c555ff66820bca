//! `report.metrics` and `report.events`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tributary_testkit::{Certificate, ControlPlane, Monitor, Scrape};

use super::{RBAC, await_events, await_series, listening, ready, replica, series};
use crate::support::{Cluster, assert_includes, includes, merged, wait_for_value};

const METRIC: &str = "parent_condition";
const NONE: &[&str] = &[];

#[test]
fn a_parent_is_reported_on_request_by_the_leader_and_once_for_each_transition() {
    let cluster = Cluster::new();
    cluster.add_parent("shop", json!({}));
    cluster.aggregate("main", json!({}));
    let mut leader = replica(&cluster);
    cluster.await_ready("main");
    assert_eq!(series(&leader, METRIC), NONE);

    // No Event comes of the first status, which was written before this.
    cluster.aggregate("main", json!({"report": {"metrics": true, "events": true}}));
    cluster.await_ready("main");
    let labels = format!(r#"aggregation="main",namespace="{}",name="shop""#, cluster.namespace());
    await_series(&leader, METRIC, &ready(&labels, "False"));
    cluster.add_child("a", "shop", 1);
    await_series(&leader, METRIC, &ready(&labels, "True"));
    let event = await_events(&cluster, "shop", &["Normal Counted"]).remove(0);
    let expected = json!({
        "note": "Aggregation main: Ready is True: 1 children",
        "regarding": {"kind": "Parent", "uid": cluster.parents().get("shop").unwrap()["metadata"]["uid"]},
        "related": {"kind": "Aggregation", "name": "main"},
    });
    assert_includes(&event, expected);

    // Neither a new message nor a new leader is a transition.
    cluster.add_child("b", "shop", 1);
    cluster.await_status("shop", json!({"count": 2}));
    let standby = replica(&cluster);
    assert_eq!(series(&standby, METRIC), NONE);
    leader.terminate().unwrap();
    let leader = standby;
    await_series(&leader, METRIC, &ready(&labels, "True"));
    cluster.children().delete("a").unwrap();
    cluster.await_status("shop", json!({"count": 1}));
    cluster.children().delete("b").unwrap();
    await_events(&cluster, "shop", &["Normal Counted", "Warning Counted"]);

    // The series stay while the Aggregation is broken, because that is when they matter.
    let broken = json!({
        "report": {"metrics": true},
        "status": {"unknownAfter": "0s"},
    });
    cluster.aggregate("main", broken);
    cluster.await_ready("main");
    cluster.plugins().delete("probe").unwrap();
    await_series(&leader, METRIC, &ready(&labels, "Unknown"));

    cluster.parents().delete("shop").unwrap();
    await_series(&leader, METRIC, NONE);
    cluster.add_parent("shop", json!({}));
    await_series(&leader, METRIC, &ready(&labels, "Unknown"));
    cluster.aggregations().delete("main").unwrap();
    await_series(&leader, METRIC, NONE);
    await_series(&leader, "unreported_parents", NONE);
}

/// A CertificateSigningRequest has conditions, and may have nearly any name.
#[test]
fn any_name_and_any_type_of_condition_reach_prometheus_as_they_are() {
    let mut cluster = Cluster::with_kinds(&[]);
    let name = format!("{}:a \"b\" \\ \n}} 1 # é", cluster.namespace());
    let labels = json!({"test": cluster.namespace()});
    let kind = json!({"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"});
    let request = json!({
        "metadata": {"name": name, "labels": labels},
        "spec": {"signerName": "tributary.test/none", "usages": ["client auth"], "request": BASE64_STANDARD.encode(Certificate::request().unwrap())},
    });
    cluster.create(merged(kind.clone(), request));
    let (odd, too_long) = ("a\"b\\\n\0} 世界", &*"x".repeat(317));
    // JSON is a CEL expression too.
    let conditions = [odd, too_long].map(|type_| json!({"type": type_, "status": "False"}));
    let status = json!({"conditions": json!(conditions).to_string()});
    let spec = json!({
        "parent": merged(kind, json!({"selector": {"matchLabels": labels}})),
        "sources": [],
        "plugin": {"builtin": "cel", "config": {"status": status}},
        "status": {"fields": ["conditions"], "conditions": null},
        "report": {"metrics": true, "events": true},
    });
    cluster.aggregate("main", spec);
    cluster.serve_with(&cluster.plane.kubeconfig(), listening);

    let targets = &[cluster.operator().address().unwrap().to_string()];
    let scrape = Scrape { job: "tributary", targets, namespace: "operator", honor_labels: true };
    let monitor = Monitor::start(&scrape, &json!({"groups": []})).unwrap();
    let found = monitor.await_data("tributary_parent_condition == 1");
    let labels = json!({"namespace": null, "name": name, "type": odd, "status": "False"});
    assert_includes(&found.into(), json!([{"metric": labels}]));

    let events = cluster.client().resource("events.k8s.io/v1", "Event", "default");
    wait_for_value("an Event for each condition", 2, || {
        let changed = json!({"regarding": {"name": name}, "reason": "ConditionChanged"});
        Ok(events.list()?.iter().filter(|event| includes(event, &changed)).count())
    });
}

#[test]
fn kinds_that_the_operator_may_go_without_are_not_failing_watches() {
    let mut cluster = Cluster::new();
    let rule = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["*"]});
    // These are the rights from before there were Rollups and HealthRules.
    let own =
        ["aggregations", "aggregations/status", "memberclusters", "plugins", "plugins/status"];
    let rules = [rule("tributary.dev", &own), rule(&cluster.plane.group(), &["*"])];
    let (name, api_version) = (cluster.namespace(), format!("{RBAC}/v1"));
    cluster.create(cluster.make.object(&api_version, "ClusterRole", name, json!({"rules": rules})));
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": ControlPlane::USER}],
    });
    cluster.create(cluster.make.object(&api_version, "ClusterRoleBinding", name, binding));
    cluster.add_parent("shop", json!({}));
    cluster.add_child("a", "shop", 1);
    let include = [format!("Child.{}", cluster.plane.group()), "Secret".to_owned()];
    cluster.aggregate("main", json!({"sources": [{"anyKind": {"include": include}}]}));
    cluster.serve_with(&cluster.plane.user_kubeconfig(), listening);

    cluster.await_status("shop", json!({"count": 1}));
    let operator = cluster.operator();
    await_series(operator, "aggregation_ready", &[r#"{aggregation="main"} 1"#]);
    for kind in ["HealthRule", "Rollup"] {
        let labels = format!(r#"cluster="local",kind="tributary.dev/v1alpha1/{kind}""#);
        let failures = format!(r#"watch_restarts_total{{{labels},reason="failed"}} "#);
        wait_for_value("a refused list", true, || Ok(series(operator, &failures) != ["0"]));
    }
    let mut failing = series(operator, "cache_failing_watches");
    failing.retain(|line| !line.ends_with(" 0"));
    assert_eq!(failing, NONE);
}
