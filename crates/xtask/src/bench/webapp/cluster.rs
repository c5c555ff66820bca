//! A control plane with WebApps, and the checks of what a controller has made of them.

use std::collections::HashSet;
use std::fs;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::tools::Servers;
use tributary_testkit::{ControlPlane, Resource, cargo, parse_yaml};

use super::requests::AuditLog;
use crate::bench::trial::watch;

const WEBAPPS: &str = "/apis/example.com/v1/webapps";
const CHILDREN: [[&str; 2]; 3] =
    [["v1", "ConfigMap"], ["apps/v1", "Deployment"], ["v1", "Service"]];
/// The longest wait for any WebApp to change.
const STATUS_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Cluster {
    pub(super) plane: ControlPlane,
    pub(super) audit_log: AuditLog,
    /// The WebApps, as their last writes returned them.
    apps: Vec<Value>,
    changes: Receiver<(Instant, String)>,
    is_rolled_out: bool,
}

/// Reads a file of `deploy/examples/webapp`.
pub(super) fn example(file: &str) -> Result<Value> {
    let path = cargo::workspace().join("deploy/examples/webapp").join(file);
    parse_yaml(&fs::read_to_string(path)?)?.pop().with_context(|| format!("{file} is empty"))
}

impl Cluster {
    pub(super) fn new(count: usize) -> Result<Self> {
        let audit_log = AuditLog::new()?;
        let plane =
            ControlPlane::start_with_flags(&Servers::find_or_install()?, &audit_log.flags())?;
        let (client, group) = (plane.client(), "rbac.authorization.k8s.io");
        client.create(&json!({
            "apiVersion": format!("{group}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "contender"},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": group, "kind": "User", "name": ControlPlane::USER}],
        }))?;
        client.install_crd(&example("crd.yaml")?)?;
        let mut app = example("hello.yaml")?;
        let create = |number| {
            app["metadata"]["name"] = format!("web-{number:04}").into();
            app["spec"]["greeting"] = format!("Hello from {number}").into();
            client.create(&app)
        };
        let apps = (0..count).map(create).collect::<Result<_, _>>()?;
        let changes = watch(client, WEBAPPS)?;
        Ok(Self { plane, audit_log, apps, changes, is_rolled_out: false })
    }

    /// Makes every Deployment available, in place of the Deployment controller.
    pub(super) fn roll_out(&mut self) -> Result<()> {
        let deployments = self.resource(["apps/v1", "Deployment"]);
        for app in &self.apps {
            let count = &app["spec"]["replicas"];
            let status = json!({
                "observedGeneration": 1,
                "replicas": count,
                "updatedReplicas": count,
                "readyReplicas": count,
                "availableReplicas": count,
                "conditions": [
                    {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
                    {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
                ],
            });
            deployments.patch_status(name(app), &status)?;
        }
        self.is_rolled_out = true;
        self.await_statuses(self.apps.len())
    }

    /// Changes the greeting of at most `limit` WebApps, which only their ConfigMaps depend on.
    pub(super) fn change_greetings(&mut self, limit: usize) -> Result<()> {
        let apps = self.resource(["example.com/v1", "WebApp"]);
        for app in self.apps.iter_mut().take(limit) {
            let greeting = format!("{}!", app["spec"]["greeting"].as_str().unwrap_or_default());
            *app = apps.merge_patch(name(app), &json!({"spec": {"greeting": greeting}}))?;
        }
        self.await_statuses(limit)
    }

    /// Waits until the first `limit` WebApps have changed to the right status.
    pub(super) fn await_statuses(&self, limit: usize) -> Result<()> {
        let mut awaited: HashSet<_> = self.apps.iter().take(limit).map(name).collect();
        while !awaited.is_empty() {
            let event = self.changes.recv_timeout(STATUS_TIMEOUT);
            let (_, line) =
                event.with_context(|| format!("{} statuses are wrong", awaited.len()))?;
            let seen = &serde_json::from_str::<Value>(&line)?["object"];
            let position = self.apps.binary_search_by_key(&name(seen), name);
            if position.is_ok_and(|at| self.has_status(seen, &self.apps[at])) {
                awaited.remove(name(seen));
            }
        }
        Ok(())
    }

    /// Checks every status and child in fresh lists. Returns the children, without what differs
    /// between clusters.
    pub(super) fn checked_children(&self) -> Result<Vec<Value>> {
        for (seen, app) in self.list(["example.com/v1", "WebApp"])?.iter().zip(&self.apps) {
            ensure!(self.has_status(seen, app), "a status is wrong: {seen}");
        }
        let mut children = Vec::new();
        for kind in CHILDREN {
            for (mut child, app) in self.list(kind)?.into_iter().zip(&self.apps) {
                let owner = child["metadata"]["ownerReferences"][0]["uid"].take();
                ensure!(owner == app["metadata"]["uid"], "the owner is wrong: {child}");
                let page = &child["data"]["index.html"];
                let is_current = kind[1] != "ConfigMap" || *page == app["spec"]["greeting"];
                ensure!(is_current, "the greeting is wrong: {child}");
                if let Some(spec) = child["spec"].as_object_mut() {
                    spec.retain(|field, _| !field.starts_with("clusterIP"));
                }
                let metadata = &child["metadata"];
                children.push(json!({
                    "name": metadata["name"],
                    "labels": metadata["labels"],
                    "ownerReferences": metadata["ownerReferences"],
                    "spec": child["spec"],
                    "data": child["data"],
                }));
            }
        }
        Ok(children)
    }

    /// The messages are not compared, because each controller words them in its own way.
    fn has_status(&self, seen: &Value, app: &Value) -> bool {
        let (health, healthy, is_ready) =
            if self.is_rolled_out { ("Healthy", 3, "True") } else { ("Progressing", 2, "False") };
        let (status, ready) = (&seen["status"], &seen["status"]["conditions"][0]);
        json!([status["health"], status["healthy"], status["total"]]) == json!([health, healthy, 3])
            && [&ready["type"], &ready["status"], &ready["reason"]] == ["Ready", is_ready, health]
            && ready["observedGeneration"] == app["metadata"]["generation"]
    }

    /// Lists a kind, which must have one object for each WebApp.
    fn list(&self, kind: [&str; 2]) -> Result<Vec<Value>> {
        let mut objects = self.resource(kind).list()?;
        // That Service is the API server's own.
        objects.retain(|object| name(object) != "kubernetes");
        ensure!(objects.len() == self.apps.len(), "there are {} {}s", objects.len(), kind[1]);
        Ok(objects)
    }

    fn resource(&self, [api_version, kind]: [&str; 2]) -> Resource {
        self.plane.client().resource(api_version, kind, "default")
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
