//! Sources whose children a parent lists, and compound keys, in Aggregations and in Rollups.
//!
//! Helm is the real one, and so are Flux's CRDs. No controller of Flux, Argo CD or Crossplane runs, so
//! the tests write the inventories themselves.

mod compound_keys;
mod flux;
mod formats;
mod helm;
mod members;
mod plugins;
mod watches;

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::{Client, Resource, try_wait_for};

use crate::support::{Cluster, Make, TRIBUTARY, condition, merged, text, wait_for};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// The account of the Rollups that name none.
const VIEWER: &str = "tributary-viewer";
/// The rules of `view`, which no controller copies into that role here.
const VIEW: &str = "system:aggregate-to-view";

/// CRDs of another project's API group. They are deleted on drop, because later tests get the same
/// control plane.
struct ForeignCrds<'a> {
    client: &'a Client,
    names: Vec<String>,
}

impl<'a> ForeignCrds<'a> {
    fn install(client: &'a Client, crds: &[Value]) -> Self {
        let install = |crd| text(&client.install_crd(crd).unwrap()["metadata"]["name"]).to_owned();
        Self { client, names: crds.iter().map(install).collect() }
    }
}

impl Drop for ForeignCrds<'_> {
    fn drop(&mut self) {
        let crds = self.client.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
        for name in &self.names {
            let gone = try_wait_for(&format!("{name} to be gone"), || {
                let outcome = crds.delete(name);
                ensure!(outcome.is_err_and(|error| error.code == Some(404)), "it is still there");
                Ok(())
            });
            assert!(gone.is_ok() || std::thread::panicking(), "{gone:?}");
        }
    }
}

fn rollups(cluster: &Cluster) -> Resource {
    cluster.client().resource(TRIBUTARY, "Rollup", cluster.namespace())
}

/// Gives a ServiceAccount of the test's namespace a ClusterRole there.
fn bind(cluster: &Cluster, account: &str, role: &str) {
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": cluster.namespace()}],
    });
    cluster.create(cluster.make.object(RBAC, "RoleBinding", &format!("{account}-{role}"), binding));
}

/// The spec of an Aggregation in which `health` judges these sources of the test's Parents.
fn judging(sources: Value) -> Value {
    json!({
        "sources": sources,
        "plugin": {"builtin": "health"},
        "status": {"fields": ["health", "healthy", "total", "assumed", "unhealthy"]},
    })
}

/// A source of the objects in a Parent's `spec.refs`.
fn references() -> Value {
    json!({"inventory": {"format": "References", "at": "/spec/refs"}})
}

fn reference(object: &Value) -> Value {
    let name = &object["metadata"]["name"];
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": name})
}

fn config_map(make: &Make, name: &str) -> Value {
    make.object("v1", "ConfigMap", name, json!({"data": {"text": name}}))
}

/// Creates a Deployment of one replica, which is available.
fn run_deployment(client: &Client, make: &Make, name: &str, rest: Value) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"containers": [{"name": "web", "image": "web:1"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
    let created = client.create(&make.object("apps/v1", "Deployment", name, merged(spec, rest)));
    set_available(client, &created.unwrap(), 1)
}

fn set_available(client: &Client, deployment: &Value, available: u32) -> Value {
    let (metadata, replicas) = (&deployment["metadata"], &deployment["spec"]["replicas"]);
    let status = json!({
        "observedGeneration": metadata["generation"], "replicas": replicas,
        "updatedReplicas": replicas, "readyReplicas": available, "availableReplicas": available,
    });
    client.resource_of(deployment).patch_status(text(&metadata["name"]), &status).unwrap()
}

fn delete(client: &Client, object: &Value) {
    client.resource_of(object).delete(text(&object["metadata"]["name"])).unwrap();
}

/// One condition of one object, which `health` computes.
struct Verdict {
    kind: Resource,
    name: String,
    condition: &'static str,
}

impl Verdict {
    fn of(kind: Resource, name: &str, condition: &'static str) -> Self {
        Self { kind, name: name.to_owned(), condition }
    }

    fn of_rollup(cluster: &Cluster, name: &str) -> Self {
        Self::of(rollups(cluster), name, "Ready")
    }

    fn of_parent(cluster: &Cluster, name: &str) -> Self {
        Self::of(cluster.parents(), name, "Ready")
    }

    /// Waits for this verdict, with a message that has each of `parts`. Returns the whole object.
    #[track_caller]
    fn becomes(&self, verdict: &str, parts: &[&str]) -> Value {
        let Self { kind, name, condition: wanted } = self;
        wait_for(&format!("{wanted} of {name} to be {verdict} with {parts:?}"), || {
            let object = kind.get(name)?;
            let found = condition(&object, wanted);
            let has_parts = parts.iter().all(|part| text(&found["message"]).contains(part));
            let is_true = found["status"] == "True";
            let fits = found["reason"] == verdict && is_true == (verdict == "Healthy");
            ensure!(fits && has_parts, "{}: {}", object["kind"], object["status"]);
            Ok(object)
        })
    }
}

/// An Aggregation and a Rollup must come to the same verdict.
#[track_caller]
fn all_become(verdicts: &[Verdict], verdict: &str, parts: &[&str]) {
    for one in verdicts {
        one.becomes(verdict, parts);
    }
}
