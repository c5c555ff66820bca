//! Runs an example with the real operator, and plays the kubelet and the workload controllers.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Requests, Verb};
use tributary_testkit::tools::Servers;
use tributary_testkit::{Client, ControlPlane, Operator, try_wait_for};

use super::example::Example;
use super::expected::Judge;
use super::hooks::{Hooks, Native};
use super::translate::{self, API_VERSION, Kind};
use crate::compat::checkout::text;
use crate::workspace::items;

/// How long the operator must then write nothing. It is several times the status's `minInterval`.
const QUIET: Duration = Duration::from_secs(5);

pub(super) struct Cluster {
    _operator: Operator,
    proxy: Proxy,
    plane: ControlPlane,
}

impl Cluster {
    pub(super) fn start(binary: &Path, hooks: &Hooks) -> Result<Self> {
        let plane = ControlPlane::start_with(&Servers::find_or_install()?)?;
        Operator::install_crds(binary, plane.client())?;
        for language in hooks.languages() {
            plane.client().create(&json!({
                "apiVersion": API_VERSION,
                "kind": "Plugin",
                "metadata": {"name": language},
                "spec": {
                    "source": {"file": format!("{language}/plugin.wasm")},
                    "limits": {"timeout": "1m"},
                },
            }))?;
        }
        let proxy = Proxy::start(plane.client())?;
        let command = Operator::command(binary, &proxy.kubeconfig(), "default");
        Ok(Self { _operator: command.plugin_dir(hooks.dir()).start()?, proxy, plane })
    }

    /// Returns a summary if each of the example's controllers converges.
    pub(super) fn run(&self, example: &Example, native: &Native) -> Result<String> {
        let client = self.plane.client();
        for crd in &example.crds {
            client.install_crd(crd)?;
        }
        for object in &example.objects {
            client.apply(object)?;
        }
        let controllers = client.resource(API_VERSION, "Controller", "");
        let mut summaries = Vec::new();
        for composite in &example.controllers {
            let name = text(&composite["metadata"]["name"]);
            let outcome = self.converge(&Judge { client, composite, native });
            let status = controllers.get(name).map(|mut found| found["status"].take());
            // It would otherwise react to the next example's objects.
            let deleted = controllers.delete(name);
            match outcome {
                Ok(summary) => summaries.push(summary),
                Err(cause) => bail!("{cause:#}\n    its status: {}", status.unwrap_or_default()),
            }
            deleted?;
        }
        Ok(summaries.join("; "))
    }

    fn converge(&self, judge: &Judge) -> Result<String> {
        let (client, spec) = (judge.client, &judge.composite["spec"]);
        let parents = judge.parents()?;
        ensure!(!parents.is_empty(), "the example has no parent");
        let rules: Vec<_> =
            parents.iter().map(|parent| judge.rules(parent)).collect::<Result<_>>()?;
        let controller =
            translate::controller(client, judge.composite, judge.native.hook, &rules.concat())?;
        self.proxy.take_requests();
        client.create(&controller)?;

        let children = try_wait_for("the children and the status that the hook wants", || {
            ensure!(!advance_workloads(client, spec)?, "the workloads are still starting");
            let count =
                judge.parents()?.iter().map(|parent| judge.check(parent)).sum::<Result<usize>>()?;
            ensure!(!advance_workloads(client, spec)?, "the workloads are still starting");
            Ok(count)
        })?;
        let writes = self.proxy.count(&writes_to_objects());
        thread::sleep(QUIET);
        if let Some(late) = self.proxy.requests(&writes_to_objects()).get(writes) {
            bail!("it goes on writing: {:?} {} {}", late.verb, late.target, late.body);
        }

        let mut summary =
            format!("parents {}, children {children}, writes {writes}", parents.len());
        if controller["spec"]["finalize"] == true {
            for parent in &parents {
                client.resource_of(parent).delete(text(&parent["metadata"]["name"]))?;
            }
            try_wait_for("the finalize hook to end", || {
                ensure!(judge.parents()?.is_empty(), "a parent is still there");
                Ok(())
            })?;
            summary += ", finalized";
        }
        Ok(summary)
    }
}

/// Every write to a parent or a child.
fn writes_to_objects() -> Requests {
    Requests::all().such_that("that writes to a parent or a child", |request| {
        matches!(request.verb, Verb::Create | Verb::Update | Verb::Patch | Verb::Delete)
            && !["leases", "events"].contains(&request.resource.as_str())
            && !request.target.starts_with("/apis/tributary.dev/")
    })
}

/// Lets each Pod, ReplicaSet and DaemonSet succeed. Returns whether one had not yet.
fn advance_workloads(client: &Client, spec: &Value) -> Result<bool> {
    let mut has_changed = false;
    for rule in items(&spec["childResources"]) {
        for object in Kind::of(client, rule)?.list(client)? {
            let replicas = &object["spec"]["replicas"];
            let status = match text(&object["kind"]) {
                "Pod" if object["spec"]["restartPolicy"] != "Always" => {
                    json!({"phase": "Succeeded"})
                }
                "Pod" => {
                    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
                }
                "ReplicaSet" => json!({
                    "replicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
                }),
                "DaemonSet" => json!({"desiredNumberScheduled": 1, "numberReady": 1}),
                _ => continue,
            };
            let name = text(&object["metadata"]["name"]);
            let patched = client.resource_of(&object).patch_status(name, &status)?;
            has_changed |= patched["status"] != object["status"];
        }
    }
    Ok(has_changed)
}
