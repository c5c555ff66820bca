//! What the demo does to the example's Deployments, and what it expects of their Rollup and their App.

use std::fs;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::{Client, Resource, cargo, try_wait_for};

use crate::workspace::items;

const EXAMPLE: &str = "deploy/examples/app-health";
const APP: &str = "shop";

const ROLLUP: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: shop}
spec:
  selector: {matchLabels: {app.kubernetes.io/part-of: shop}}
";

/// As in the chart, this ServiceAccount may view every namespace. It decides what a Rollup sees.
const VIEWER: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tributary-viewer}
subjects: [{kind: ServiceAccount, namespace: default, name: tributary-viewer}]
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:aggregate-to-view'}
";

/// Creates the example's App and Deployments.
pub(super) fn deploy(client: &Client, out: &mut impl Write) -> Result<()> {
    writeln!(
        out,
        "Deploying the shop of {EXAMPLE}. No Pods run here, so the demo plays their part."
    )?;
    client.apply_yaml(&read("crd.yaml")?)?;
    for object in tributary_testkit::parse_yaml(&read("shop.yaml")?)? {
        client.create(&object)?;
        // The server drops the status of a new object.
        if let (Some(name), Some(status)) =
            (object["metadata"]["name"].as_str(), object.get("status"))
        {
            client.resource_of(&object).patch_status(name, status)?;
        }
    }
    Ok(())
}

pub(super) fn run(client: &Client, out: &mut impl Write) -> Result<()> {
    writeln!(out, "This Rollup keeps that verdict in the cluster:\n\n{ROLLUP}")?;
    writeln!(out, "The example's Aggregation also writes it to the shop's own App.\n")?;
    for manifest in [VIEWER, ROLLUP, &read("aggregation.yaml")?] {
        client.apply_yaml(manifest)?;
    }
    let deployments = client.resource("apps/v1", "Deployment", "default");
    let rollups = client.resource("tributary.dev/v1alpha1", "Rollup", "default");
    let apps = client.resource("demo.tributary.dev/v1", "App", "default");
    let mut step = |event: &str, health: &str, healthy: u32, total: u32| -> Result<()> {
        writeln!(out, "{event}")?;
        let message = await_status(&rollups, health, healthy, total)?;
        await_status(&apps, health, healthy, total)?;
        Ok(writeln!(out, "  -> Rollup and App {APP}: {health}, {message}\n")?)
    };

    step(
        "The shop has three Deployments, and checkout is still rolling out.",
        "Progressing",
        2,
        3,
    )?;

    finish_rollout(&deployments, "checkout")?;
    step("The last replica of checkout becomes available.", "Healthy", 3, 3)?;

    let generation = set_image(&deployments, "storefront", "nginx:no-such-tag")?;
    step("Someone gives storefront an image that does not exist.", "Progressing", 2, 3)?;

    let stuck = json!({
        "observedGeneration": generation,
        "updatedReplicas": 1,
        "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}],
    });
    deployments.patch_status("storefront", &stuck)?;
    step("That rollout runs past its deadline.", "Degraded", 2, 3)?;

    set_image(&deployments, "storefront", "nginx:1.28")?;
    finish_rollout(&deployments, "storefront")?;
    step("It is rolled back.", "Healthy", 3, 3)?;

    deployments.delete("search")?;
    step("The search Deployment is deleted.", "Healthy", 2, 2)
}

fn read(file: &str) -> io::Result<String> {
    fs::read_to_string(cargo::workspace().join(EXAMPLE).join(file))
}

/// Returns the Deployment's new generation.
fn set_image(deployments: &Resource, name: &str, image: &str) -> Result<Value> {
    let path = "/spec/template/spec/containers/0/image";
    let patch = json!([{"op": "replace", "path": path, "value": image}]);
    Ok(deployments.json_patch(name, &patch)?["metadata"]["generation"].take())
}

fn finish_rollout(deployments: &Resource, name: &str) -> Result<()> {
    let deployment = deployments.get(name)?;
    let replicas = &deployment["spec"]["replicas"];
    let status = json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": replicas,
        "availableReplicas": replicas,
        "conditions": [{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}],
    });
    deployments.patch_status(name, &status)?;
    Ok(())
}

/// Waits until the shop has this status, and returns the message of its `Ready` condition.
fn await_status(kind: &Resource, health: &str, healthy: u32, total: u32) -> Result<String> {
    let is_ready = if health == "Healthy" { "True" } else { "False" };
    try_wait_for(&format!("the shop to be {health}, {healthy}/{total} healthy"), || {
        let status = kind.get(APP)?["status"].take();
        let ready = items(&status["conditions"]).find(|condition| condition["type"] == "Ready");
        let ready = ready.unwrap_or(&Value::Null);
        let counted = status["healthy"] == healthy && status["total"] == total;
        ensure!(counted && status["health"] == health && ready["status"] == is_ready, "{status}");
        Ok(ready["message"].as_str().unwrap_or_default().to_owned())
    })
}
