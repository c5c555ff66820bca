//! Rollups and sources of any kind, in a running operator.
//!
//! A shared control plane has the kinds of earlier tests too, so these tests name the kinds that they
//! search. `chart::tenants` searches all.

mod any_kind;
mod kinds;
mod plugins;
mod replicas;
mod verdicts;

use serde_json::{Value, json};
use tributary_testkit::Resource;
use tributary_testkit::proxy::Proxy;

use crate::support::{Cluster, TRIBUTARY, condition, merged, text};

/// Lets the Rollups of all namespaces list these API groups, and the test's own.
fn let_rollups_see(cluster: &Cluster, groups: &[&str]) {
    let (name, own) = (cluster.namespace(), cluster.plane.group());
    let rbac = |kind, rest| {
        cluster.make.within("").object("rbac.authorization.k8s.io/v1", kind, name, rest)
    };
    let rule =
        json!({"apiGroups": ([groups, &[&*own]].concat()), "resources": ["*"], "verbs": ["list"]});
    cluster.create(rbac("ClusterRole", json!({"rules": [rule]})));
    cluster.create(rbac("ClusterRoleBinding", json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": name, "name": "tributary-viewer"}],
    })));
}

/// Starts an operator behind a proxy.
fn serve(cluster: &mut Cluster) -> Proxy {
    let proxy = Proxy::start(cluster.client()).unwrap();
    cluster.serve_with(&proxy.kubeconfig(), |command| command);
    proxy
}

/// One of the test's own kinds, as `kinds` and `anyKind` name it.
fn own(cluster: &Cluster, kind: &str) -> String {
    format!("{kind}.{}", cluster.plane.group())
}

/// The spec of a Rollup of the Children and ConfigMaps that have the label `parent: shop`.
fn of_shop(cluster: &Cluster, overrides: Value) -> Value {
    let kinds = ["ConfigMap".to_owned(), own(cluster, "Child")];
    merged(json!({"selector": {"matchLabels": {"parent": "shop"}}, "kinds": kinds}), overrides)
}

fn label() -> Value {
    json!({"metadata": {"labels": {"parent": "shop"}}})
}

fn rollups(cluster: &Cluster) -> Resource {
    cluster.client().resource(TRIBUTARY, "Rollup", cluster.namespace())
}

fn add_settings(cluster: &Cluster) {
    cluster.create(cluster.make.object("v1", "ConfigMap", "settings", label()));
}

fn set_ready(kind: &Resource, name: &str, status: &str) {
    kind.patch_status(name, &json!({"conditions": [{"type": "Ready", "status": status}]})).unwrap();
}

fn ready(status: &str) -> Value {
    json!({"type": "Ready", "status": status})
}

fn message(object: &Value) -> String {
    text(&condition(object, "Ready")["message"]).to_owned()
}
