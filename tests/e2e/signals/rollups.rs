//! The metrics and Events that every Rollup has.

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::Operator;

use super::{allow_rollups, await_events, await_series, listening, ready, replica, series};
use crate::support::{Cluster, TRIBUTARY, assert_mentions, text, wait_for};

const NONE: &[&str] = &[];

#[test]
fn a_rollup_is_reported_by_the_leader_and_only_bad_news_is_a_warning() {
    let cluster = Cluster::new();
    allow_rollups(&cluster, cluster.namespace());
    cluster.add_child("web", "shop", 1);
    let set = |type_: &str, status: &str, message: &str| {
        let conditions = json!([{"type": type_, "status": status, "message": message}]);
        cluster.children().patch_status("web", &json!({"conditions": conditions})).unwrap();
    };
    let rollups = cluster.client().resource(TRIBUTARY, "Rollup", cluster.namespace());
    let await_cause = |message: &str| {
        wait_for(message, || {
            let status = rollups.get("shop")?["status"].to_string();
            ensure!(status.contains(message), "{status}");
            Ok(())
        });
    };
    let labels = format!(r#"namespace="{}",name="shop""#, cluster.namespace());
    let await_metrics = |operator: &Operator, status: &str, health: &str| {
        await_series(operator, "rollup_condition", &ready(&labels, status));
        await_series(operator, "rollup_health", &[format!(r#"{{{labels},health="{health}"}} 1"#)]);
    };

    set("Ready", "False", "starting");
    let kinds = [format!("Child.{}", cluster.plane.group())];
    let spec = json!({"selector": {}, "kinds": kinds, "settleFor": "100ms"});
    cluster.create(cluster.make.rollup("shop", spec));
    let mut leader = replica(&cluster);
    await_metrics(&leader, "False", "Progressing");
    set("Ready", "True", "");
    await_metrics(&leader, "True", "Healthy");
    set("Stalled", "True", "out of quota");
    await_metrics(&leader, "False", "Degraded");
    let mut expected = vec!["Normal Progressing", "Normal Healthy", "Warning Degraded"];
    let events = await_events(&cluster, "shop", &expected);
    assert_mentions(text(&events[2]["note"]), &["Ready is False", "Child web", "out of quota"]);

    // Neither a new leader nor a new message is a transition.
    let standby = replica(&cluster);
    assert_eq!(series(&standby, "rollup_"), NONE);
    leader.terminate().unwrap();
    set("Stalled", "True", "out of disk");
    await_cause("out of disk");
    await_metrics(&standby, "False", "Degraded");
    cluster.children().delete("web").unwrap();
    expected.push("Warning Missing");
    await_events(&cluster, "shop", &expected);

    rollups.delete("shop").unwrap();
    await_series(&standby, "rollup_", NONE);
    await_series(&standby, "unreported_rollups", NONE);
}

#[test]
fn a_namespace_that_passes_the_caps_costs_another_neither_series_nor_events() {
    let mut cluster = Cluster::with_kinds(&[]);
    let noisy = cluster.add_namespace("noisy");
    let spec = |count: usize| {
        let condition = |number| json!({"type": format!("C{number}"), "status": "true"});
        let conditions: Vec<Value> = (0..count).map(condition).collect();
        let plugin = json!({"builtin": "cel", "config": {"conditions": conditions}});
        json!({"selector": {}, "kinds": ["ConfigMap"], "plugin": plugin})
    };
    allow_rollups(&cluster, cluster.namespace());
    allow_rollups(&cluster, &noisy.namespace);
    for number in 0..21 {
        cluster.create(noisy.rollup(&format!("noisy-{number}"), spec(50)));
    }
    cluster.serve_with(&cluster.plane.kubeconfig(), listening);
    let operator = cluster.operator();
    let of = |metric: &str, namespace: &str| format!(r#"{metric}{{namespace="{namespace}""#);
    await_series(operator, &of("unreported_rollups", &noisy.namespace), &["} 1"]);
    assert_eq!(series(operator, &of("rollup_condition", &noisy.namespace)).len(), 3000);
    assert_ne!(series(operator, "events_dropped_total "), ["0"]);

    cluster.create(cluster.make.rollup("quiet", spec(1)));
    await_events(&cluster, "quiet", &["Normal Computed"]);
    assert_eq!(series(operator, &of("rollup_condition", cluster.namespace())).len(), 3);
    // It did not wait behind the other namespace's full queue.
    let events = cluster.client().resource("events.k8s.io/v1", "Event", &noisy.namespace);
    assert!(events.list().unwrap().len() < 256);
}
