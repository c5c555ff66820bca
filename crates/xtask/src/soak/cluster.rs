//! A throwaway control plane, with the operator behind the fault proxy and the probe as its plugin.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::{Value, json};
use tributary_testkit::proxy::Proxy;
use tributary_testkit::tools::Servers;
use tributary_testkit::{
    Client, ControlPlane, Daemon, Operator, OperatorCommand, Resource, try_component, try_wait_for,
};

use super::controller::Pools;
use crate::workspace;

const GROUP: &str = "soak.tributary.test";
pub(super) const NAMESPACE: &str = "default";
/// The name of a parent and its child that only `await_recovery` changes.
pub(super) const SENTINEL: &str = "sentinel";

pub(super) const PARENTS: &str = "parents";
pub(super) const CHILDREN: &str = "children";

pub(super) struct Cluster {
    pub(super) operator: Operator,
    pub(super) proxy: Proxy,
    garbage_collector: Option<Daemon>,
    pub(super) plane: ControlPlane,
    pub(super) objects: Objects,
    /// The Controller's parents, once there is one.
    pub(super) pools: Option<Arc<Pools>>,
    binary: PathBuf,
    recoveries: u64,
}

impl Cluster {
    /// The operator runs, but has no Aggregation yet.
    pub(super) fn new(binary: Option<&Path>) -> Result<Self> {
        Self::with_flags(binary, &[])
    }

    /// Like [`new`](Self::new), with further flags for `serve`.
    pub(super) fn with_flags(binary: Option<&Path>, flags: &[&str]) -> Result<Self> {
        let binary = binary.map_or_else(workspace::release_tributary, |path| Ok(path.into()))?;
        let probe = try_component("tributary-test-probe")?;
        let plane = ControlPlane::start_with(&Servers::find_or_install()?)?;
        let client = plane.client();
        Operator::install_crds(&binary, client)?;
        client.install_crd(&crd("Parent", PARENTS))?;
        client.install_crd(&crd("Child", CHILDREN))?;

        let proxy = Proxy::start(client)?;
        let command = Operator::command(&binary, &proxy.kubeconfig(), NAMESPACE);
        // At the default level the probe would log every call.
        let operator = command.args(flags).env("RUST_LOG", "warn").start()?;
        fs::copy(probe, operator.plugin_dir().join("probe.wasm"))?;
        client.create(&tributary_resource(
            "Plugin",
            "probe",
            json!({"source": {"file": "probe.wasm"}}),
        ))?;
        let objects = Objects::new(client);
        Ok(Self {
            operator,
            proxy,
            garbage_collector: None,
            plane,
            objects,
            pools: None,
            binary,
            recoveries: 0,
        })
    }

    pub(super) fn start_garbage_collector(&mut self) -> Result<()> {
        let flags = ["--kube-api-qps=500", "--kube-api-burst=500"];
        let controllers = ["garbage-collector-controller"];
        self.garbage_collector =
            Some(Daemon::controller_manager(&self.plane, &controllers, &flags)?);
        Ok(())
    }

    /// Also restarts the garbage collector. One that lives through the outage can miss the deletion of
    /// a parent whose name is in use again, and then keeps that parent's children.
    pub(super) fn restart_api_server(&mut self) -> Result<()> {
        let was_running = self.garbage_collector.take().is_some();
        self.plane.restart_api_server()?;
        if was_running { self.start_garbage_collector() } else { Ok(()) }
    }

    /// Prepares another operator, which does not go through the proxy.
    pub(super) fn replica(&self) -> OperatorCommand {
        let command = Operator::command(&self.binary, &self.plane.kubeconfig(), NAMESPACE);
        command.plugin_dir(self.operator.plugin_dir()).env("RUST_LOG", "info,plugin=warn")
    }

    /// Creates an Aggregation that counts each parent's children, and caches these of their fields.
    pub(super) fn aggregate(&self, fields: &Value) -> Result<()> {
        let spec = json!({
            "parent": {"apiVersion": api_version(), "kind": "Parent", "fields": ["/spec"]},
            "sources": [{
                "name": "children",
                "apiVersion": api_version(),
                "kind": "Child",
                "fields": fields,
                "match": {"by": "Label", "label": "parent"},
            }],
            "plugin": {"name": "probe"},
            "status": {"fields": ["count", "names", "sum", "spec"], "conditions": ["Ready"]},
        });
        self.plane.client().create(&tributary_resource("Aggregation", "soak", spec))?;
        Ok(())
    }

    /// Waits until changes to parents and to children reach a status.
    pub(super) fn await_recovery(&mut self) -> Result<()> {
        self.recoveries += 1;
        let (Objects { client, parents, .. }, mark) = (&self.objects, self.recoveries);
        try_wait_for("the API server to take changes", || {
            client.apply(&parent(SENTINEL, mark))?;
            Ok(client.apply(&child(SENTINEL, SENTINEL, mark))?)
        })?;
        try_wait_for("the operator to recover", || {
            let status = &parents.get(SENTINEL)?["status"];
            ensure!(status["sum"] == mark && status["spec"]["edition"] == mark, "{status}");
            Ok(())
        })?;
        self.pools.as_deref().map_or(Ok(()), Pools::barrier)
    }

    pub(super) fn with_operator_log(&self, error: &Error) -> Error {
        anyhow!("{error:#}\nThe operator's log ends:\n{}", self.operator.log_tail())
    }
}

/// Access to the parents and children that bypasses the proxy.
#[derive(Clone)]
pub(super) struct Objects {
    pub(super) client: Client,
    pub(super) parents: Resource,
    pub(super) children: Resource,
}

impl Objects {
    fn new(client: &Client) -> Self {
        let resource = |kind| client.resource(&api_version(), kind, NAMESPACE);
        Self { client: client.clone(), parents: resource("Parent"), children: resource("Child") }
    }
}

pub(super) fn parent(name: &str, edition: u64) -> Value {
    let metadata = json!({"name": name, "namespace": NAMESPACE});
    let spec = json!({"edition": edition});
    json!({"apiVersion": api_version(), "kind": "Parent", "metadata": metadata, "spec": spec})
}

pub(super) fn child(name: &str, parent: &str, value: u64) -> Value {
    let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": {"parent": parent}});
    let spec = json!({"value": value});
    json!({"apiVersion": api_version(), "kind": "Child", "metadata": metadata, "spec": spec})
}

pub(super) fn parent_name(number: usize) -> String {
    format!("parent-{number}")
}

pub(super) fn child_name(number: usize) -> String {
    format!("child-{number}")
}

pub(super) fn api_version() -> String {
    format!("{GROUP}/v1")
}

pub(super) fn tributary_resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name});
    json!({"apiVersion": "tributary.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub(super) fn crd(kind: &str, plural: &str) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}
