//! A cluster to install into. It is not shared, since most of what the chart makes is cluster-wide.

use std::fs;
use std::process::Command;

use anyhow::ensure;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tributary_testkit::{Client, ControlPlane, Daemon, Helm, Pod, Resource, ServiceAccount, cargo};

use super::{NAMESPACE, run};
use crate::support::{
    BINARY, Crd, Make, TRIBUTARY, condition, includes, plugin, probe, text, wait_for,
    wait_for_value,
};

const GROUP: &str = "tributary.test";

/// A cluster with the kinds Parent and Child, and with the controllers that create Pods and
/// aggregate ClusterRoles. The operator's namespace enforces the `restricted` Pod Security level.
pub(super) struct ChartCluster {
    _controllers: Daemon,
    pub(super) plane: ControlPlane,
    pub(super) helm: Helm,
    pub(super) make: Make,
}

impl ChartCluster {
    pub(super) fn new() -> Self {
        Self::on(ControlPlane::start().unwrap())
    }

    pub(super) fn on(plane: ControlPlane) -> Self {
        let controllers = [
            "clusterrole-aggregation-controller",
            "deployment-controller",
            "replicaset-controller",
        ];
        let _controllers = Daemon::controller_manager(&plane, &controllers, &[]).unwrap();
        let namespace = fs::read_to_string(cargo::workspace().join("deploy/namespace.yaml"));
        plane.client().apply_yaml(&namespace.unwrap()).unwrap();
        let status = json!({
            "type": "object",
            "properties": {"sum": {"type": "integer"}},
            "x-kubernetes-preserve-unknown-fields": true,
        });
        for kind in [Crd::parent().status_schema(status), Crd::child()] {
            plane.client().install_crd(&kind.manifest(GROUP)).unwrap();
        }
        let helm = Helm::with_cluster(&plane.kubeconfig()).unwrap();
        Self { _controllers, plane, helm, make: Make::default() }
    }

    pub(super) fn client(&self) -> &Client {
        self.plane.client()
    }

    /// The objects of one kind in the operator's namespace.
    pub(super) fn resource(&self, api_version: &str, kind: &str) -> Resource {
        self.client().resource(api_version, kind, NAMESPACE)
    }

    #[track_caller]
    pub(super) fn create(&self, object: Value) -> Value {
        self.client().create(&object).unwrap()
    }

    /// Installs or upgrades the release.
    #[track_caller]
    pub(super) fn install(&self, chart: &str, values: Value) {
        run(&self.helm, &["upgrade", "--install"], chart, values).unwrap();
        self.await_crds();
    }

    pub(super) fn await_crds(&self) {
        for kind in ["Aggregation", "Controller", "HealthRule", "MemberCluster", "Plugin", "Rollup"]
        {
            wait_for("the CRDs to be served", || Ok(self.resource(TRIBUTARY, kind).list()?));
        }
    }

    /// Waits for the admitted Pods of a Deployment's present template.
    #[track_caller]
    pub(super) fn pods(&self, deployment: &str, at_least: usize) -> Vec<Value> {
        wait_for(&format!("{at_least} Pods of {deployment}"), || {
            let deployment = self.resource("apps/v1", "Deployment").get(deployment)?;
            let template = &deployment["spec"]["template"];
            let expected = json!({
                "metadata": {"labels": template["metadata"]["labels"]},
                "spec": {"containers": template["spec"]["containers"]},
            });
            let mut pods = self.resource("v1", "Pod").list()?;
            pods.retain(|pod| includes(pod, &expected));
            ensure!(pods.len() >= at_least, "{}", deployment["status"]);
            Ok(pods)
        })
    }

    pub(super) fn account_of(&self, pod: &Value) -> ServiceAccount {
        let name = text(&pod["spec"]["serviceAccountName"]);
        ServiceAccount::sign_in(&self.plane, NAMESPACE, name).unwrap()
    }

    /// Runs a Pod under its own ServiceAccount, and waits until it is ready.
    #[track_caller]
    pub(super) fn start(&self, pod: &Value) -> Pod {
        let pod = Pod::start(BINARY, pod, &self.account_of(pod).kubeconfig()).unwrap();
        wait_for("the Pod to be ready", || pod.check_ready());
        pod
    }

    /// Adds the Plugin `probe`, from a ConfigMap.
    pub(super) fn add_probe(&self) {
        let data = json!({"binaryData": {"plugin.wasm": BASE64_STANDARD.encode(probe())}});
        self.create(self.make.within(NAMESPACE).object("v1", "ConfigMap", "probe", data));
        let source = json!({"file": null, "configMap": {"name": "probe"}});
        self.create(plugin("probe", json!({"source": source})));
    }

    /// Adds a MemberCluster whose Secret does not exist.
    pub(super) fn add_lost_member(&self, name: &str) {
        let spec = json!({"spec": {"kubeconfigSecret": {"name": "absent"}}});
        self.create(self.make.object(TRIBUTARY, "MemberCluster", name, spec));
    }

    /// Adds a Controller that finalizes the Parents, and has no right to its children.
    pub(super) fn add_forbidden_controller(&self, name: &str) {
        let spec = json!({
            "parent": {"apiVersion": self.make.api_version, "kind": "Parent"},
            "children": [{"name": "pods", "apiVersion": "v1", "kind": "Pod"}],
            "plugin": {"builtin": "template", "config": {"children": [{"object": {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": "web"},
            }}]}},
            "finalize": true,
        });
        self.create(self.make.object(TRIBUTARY, "Controller", name, json!({"spec": spec})));
    }

    /// Grants Parents and Children as `tributary rbac` does: by a ClusterRole with no binding.
    pub(super) fn grant(&self) {
        let aggregation = NamedTempFile::new().unwrap();
        serde_json::to_writer(&aggregation, &self.make.aggregation("sums", json!({}))).unwrap();
        let mut rbac = Command::new(BINARY);
        rbac.args(["rbac", "--kubeconfig"]).arg(self.plane.kubeconfig());
        let roles = cargo::stdout(rbac.arg("-f").arg(aggregation.path())).unwrap();
        let applied = self.client().apply_yaml(&roles).unwrap();
        assert!(applied.iter().all(|object| object["kind"] == "ClusterRole"), "{roles}");
    }

    pub(super) fn parents(&self) -> Resource {
        self.client().resource(&self.make.api_version, "Parent", &self.make.namespace)
    }

    #[track_caller]
    pub(super) fn await_field(&self, parent: &str, field: &str, expected: i64) {
        wait_for_value(&format!("the {field} of {parent}"), json!(expected), || {
            Ok(self.parents().get(parent)?["status"][field].take())
        });
    }

    /// Waits for the reason of the `Ready` condition of one of Tributary's resources.
    #[track_caller]
    pub(super) fn await_reason(&self, kind: &str, name: &str, expected: &str) {
        wait_for(&format!("the {kind} {name} to report {expected}"), || {
            let ready = condition(&self.resource(TRIBUTARY, kind).get(name)?, "Ready");
            ensure!(ready["reason"] == expected, "{ready}");
            Ok(())
        });
    }
}
