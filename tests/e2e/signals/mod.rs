//! The metrics, Events and alerts that report on Rollups and on parents.

mod alerts;
mod parents;
mod rollups;

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::{Operator, OperatorCommand};

use crate::support::{BINARY, Cluster, text, wait_for, wait_for_value};

const RBAC: &str = "rbac.authorization.k8s.io";

fn listening(command: OperatorCommand) -> OperatorCommand {
    command.args(["--listen", "127.0.0.1:0"])
}

/// Starts a replica that takes part in the election, and waits until it is ready.
fn replica(cluster: &Cluster) -> Operator {
    let command = Operator::command(BINARY, &cluster.plane.kubeconfig(), cluster.namespace());
    let command = listening(command).plugin_dir(cluster.plugin_dir()).args(["--leader-elect"]);
    let operator = command.start().unwrap();
    wait_for_value("readiness", 200, || Ok(operator.get("/readyz")?.0));
    operator
}

/// Lets the Rollups of a namespace see all that is in it.
fn allow_rollups(cluster: &Cluster, namespace: &str) {
    let viewer = json!({
        "kind": "ServiceAccount", "name": "tributary-viewer", "namespace": cluster.namespace(),
    });
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [viewer],
    });
    let make = cluster.make.within(namespace);
    cluster.create(make.object(&format!("{RBAC}/v1"), "RoleBinding", "viewer", binding));
}

/// The lines of the metrics page that start with `tributary_` and then `prefix`, without both.
fn series(operator: &Operator, prefix: &str) -> Vec<String> {
    let (page, prefix) = (operator.get("/metrics").unwrap().1, format!("tributary_{prefix}"));
    page.lines().filter_map(|line| line.strip_prefix(&prefix)).map(str::to_owned).collect()
}

#[track_caller]
fn await_series(operator: &Operator, prefix: &str, expected: &[impl AsRef<str>]) {
    let expected: Vec<_> = expected.iter().map(|line| line.as_ref().to_owned()).collect();
    wait_for_value(prefix, expected, || Ok(series(operator, prefix)));
}

/// The series of a `Ready` condition that has this status.
fn ready(labels: &str, held: &str) -> [String; 3] {
    ["True", "False", "Unknown"].map(|status| {
        format!(r#"{{{labels},type="Ready",status="{status}"}} {}"#, u8::from(status == held))
    })
}

/// Waits until an object's Events have exactly these types and reasons, and returns them.
#[track_caller]
fn await_events(cluster: &Cluster, name: &str, expected: &[&str]) -> Vec<Value> {
    wait_for(&format!("the Events {expected:?}"), || {
        // An Event's name ends with its time, so they are listed in order.
        let events = cluster.events(name);
        let summary =
            |event: &Value| format!("{} {}", text(&event["type"]), text(&event["reason"]));
        let found: Vec<_> = events.iter().map(summary).collect();
        ensure!(found == expected, "{events:#?}");
        Ok(events)
    })
}
