//! Times `tributary status` on a release of 50 objects, beside `kubectl get` on its manifest.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::tools::kubectl;
use tributary_testkit::{ControlPlane, Helm};

use super::report::against_target;

/// Each has one object of ten kinds.
const COMPONENTS: usize = 5;
const RELEASE: &str = "shop";

pub(super) fn run(tributary: &Path, runs: NonZeroUsize) -> Result<()> {
    let (plane, dir) = (ControlPlane::start()?, tempfile::tempdir()?);
    let objects: Vec<_> = (0..COMPONENTS).flat_map(|at| component(&format!("part-{at}"))).collect();
    install(&plane, dir.path(), &objects)?;

    let (kubectl, manifest) = (kubectl()?, "templates/objects.yaml");
    let commands = [
        ("kubectl get -f", &*kubectl, ["get", "-f", manifest]),
        ("tributary status -f", tributary, ["status", "-f", manifest]),
        ("tributary status --helm-release", tributary, ["status", "--helm-release", RELEASE]),
    ];
    let mut times = commands.map(|_| Vec::new());
    // The first round is not counted. It fills kubectl's cache of discovery, and the server's caches.
    for round in 0..=runs.get() {
        for ((_, program, args), times) in commands.iter().zip(&mut times) {
            let (mut command, empty) = (Command::new(program), tempfile::tempdir()?);
            command.env_clear().env("HOME", dir.path()).env("KUBECONFIG", plane.kubeconfig());
            command.env("TRIBUTARY_CACHE_DIR", empty.path()).current_dir(dir.path());
            let time = time(command.args(args))?;
            times.extend((round > 0).then_some(time.as_secs_f64() * 1e3));
        }
    }

    println!(
        "\nA healthy release of {} objects, with an empty cache for Tributary\n",
        objects.len()
    );
    println!("| | Time, ms | ÷ kubectl |\n| --- | --- | --- |");
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let median = |times: &[f64]| times[(times.len() - 1) / 2];
    for (at, ((name, ..), own)) in commands.iter().zip(&times).enumerate() {
        let ratio = median(own) / median(&times[0]);
        let target =
            if at == 0 { String::new() } else { format!(" ({})", against_target(ratio, 1.0)) };
        let (least, most) = (own[0], own[own.len() - 1]);
        println!("| `{name}` | {:.0} ({least:.0}–{most:.0}) | {ratio:.2}{target} |", median(own));
    }
    Ok(())
}

fn time(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let output = command.output()?;
    let (time, said) = (start.elapsed(), [output.stdout, output.stderr].concat());
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&said));
    Ok(time)
}

/// Makes `chart` a chart of these objects, installs it, and writes the workloads' statuses.
fn install(plane: &ControlPlane, chart: &Path, objects: &[Value]) -> Result<()> {
    fs::write(
        chart.join("Chart.yaml"),
        format!("apiVersion: v2\nname: {RELEASE}\nversion: 1.0.0\n"),
    )?;
    fs::create_dir(chart.join("templates"))?;
    let documents: Vec<_> = objects.iter().map(|object| format!("---\n{object:#}\n")).collect();
    fs::write(chart.join("templates/objects.yaml"), documents.concat())?;
    Helm::with_cluster(&plane.kubeconfig())?.run(&[
        "install",
        RELEASE,
        &chart.to_string_lossy(),
    ])?;

    let ready = json!({
        "observedGeneration": 1,
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": 1,
        "availableReplicas": 1,
    });
    for workload in objects.iter().filter(|object| object["apiVersion"] == "apps/v1") {
        let name = workload["metadata"]["name"].as_str().unwrap_or_default();
        plane.client().resource_of(workload).patch_status(name, &ready)?;
    }
    Ok(())
}

fn component(name: &str) -> [Value; 10] {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let labels = json!({"app": name});
    let containers = json!([{"name": "main", "image": "registry.example/shop:1.0"}]);
    let workload = json!({"spec": {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    }});
    let job = json!({"template": {"spec": {"containers": containers, "restartPolicy": "Never"}}});
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name});
    let objects = [
        ("apps/v1", "Deployment", workload.clone()),
        ("apps/v1", "StatefulSet", workload),
        (
            "batch/v1",
            "CronJob",
            json!({"spec": {"schedule": "@daily", "jobTemplate": {"spec": job}}}),
        ),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({"spec": {"podSelector": {"matchLabels": labels}}}),
        ),
        (RBAC, "Role", json!({"rules": []})),
        (RBAC, "RoleBinding", json!({"roleRef": role})),
        ("v1", "ConfigMap", json!({"data": {"settings": "x".repeat(2000)}})),
        ("v1", "Secret", json!({"stringData": {"password": name}})),
        ("v1", "Service", json!({"spec": {"selector": labels, "ports": [{"port": 80}]}})),
        ("v1", "ServiceAccount", json!({})),
    ];
    objects.map(|(api_version, kind, mut object)| {
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = json!({"name": name, "labels": labels});
        object
    })
}
