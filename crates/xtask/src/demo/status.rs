//! The first part of the demo: `tributary status`, before anything of Tributary is installed.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::{Client, ControlPlane};

const ARGS: [&str; 3] = ["status", "-l", "app.kubernetes.io/part-of=shop"];

pub(super) fn run(binary: &Path, plane: &ControlPlane, out: &mut impl Write) -> Result<()> {
    add_unscheduled_pod(plane.client(), "checkout")?;
    writeln!(out, "Nothing of Tributary is in the cluster yet.\n\n$ tributary {}", ARGS.join(" "))?;
    let output = Command::new(binary).args(ARGS).env("KUBECONFIG", plane.kubeconfig()).output()?;
    let tree = String::from_utf8(output.stdout)?;
    ensure!(
        output.status.code() == Some(1) && tree.contains("Insufficient cpu"),
        "`tributary status` did not name the cause:\n{tree}{}",
        String::from_utf8_lossy(&output.stderr),
    );
    Ok(writeln!(out, "{tree}")?)
}

/// Does what the controllers and the scheduler would do for a Deployment's second replica.
fn add_unscheduled_pod(client: &Client, deployment: &str) -> Result<()> {
    let owner = client.resource("apps/v1", "Deployment", "default").get(deployment)?;
    let (spec, status) = (&owner["spec"], &owner["status"]);
    let name = format!("{deployment}-6d4b9c");
    let replicas = add_owned(client, &owner, ["apps/v1", "ReplicaSet", &name], spec, status)?;

    let unscheduled = json!({"conditions": [{
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "0/3 nodes are available: 3 Insufficient cpu.",
    }]});
    let name = format!("{name}-x7k2p");
    add_owned(client, &replicas, ["v1", "Pod", &name], &spec["template"]["spec"], &unscheduled)?;
    Ok(())
}

fn add_owned(
    client: &Client,
    owner: &Value,
    [api_version, kind, name]: [&str; 3],
    spec: &Value,
    status: &Value,
) -> Result<Value> {
    let reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    });
    let metadata = json!({"name": name, "ownerReferences": [reference]});
    let object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    client.create(&object)?;
    Ok(client.resource_of(&object).patch_status(name, status)?)
}
