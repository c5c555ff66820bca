//! An operator that has been upgraded before its CRDs or its role.

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tributary_testkit::Operator;

use super::readers::Reader::{Any, Named};
use super::readers::Readers;
use super::{RBAC, add, always, apply_rule};
use crate::support::{BINARY, TRIBUTARY, assert_mentions, wait_for};

fn failed_widget() -> Readers {
    let readers = Readers::new(&[Named, Any], &["Widget"]);
    let status = json!({"conditions": [{"type": "Ready", "status": "False", "message": "cold"}]});
    add(&readers.cluster, "Widget", "widget", json!({"status": status}));
    readers
}

#[test]
fn an_operator_serves_its_aggregations_without_the_crd_and_takes_up_rules_once_it_is_there() {
    let mut readers = failed_widget();
    let client = readers.cluster.client();
    let crds = client.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
    crds.delete("healthrules.tributary.dev").unwrap();
    wait_for("the kind to be gone", || {
        let kinds = client.request("GET", &format!("/apis/{TRIBUTARY}"), None)?.to_string();
        ensure!(crds.get("healthrules.tributary.dev").is_err() && !kinds.contains("HealthRule"));
        Ok(())
    });
    readers.cluster.serve();
    readers.await_unhealthy(1, &[("widget", "Progressing: cold")]);

    Operator::install_crds(BINARY, readers.cluster.client()).unwrap();
    apply_rule(&readers.cluster, "widgets", "Widget", always("Degraded", "by the rule"));
    readers.await_unhealthy(1, &[("widget", "Degraded: by the rule")]);
}

#[test]
fn an_operator_serves_its_aggregations_without_the_right_to_list_rules_until_it_is_granted() {
    let mut readers = failed_widget();
    let cluster = &mut readers.cluster;
    apply_rule(cluster, "widgets", "Widget", always("Degraded", "by the rule"));
    let (name, group) = (cluster.namespace().to_owned(), cluster.plane.group());
    let role = |resources: &[&str]| {
        let rules = json!([
            {"apiGroups": ["tributary.dev"], "resources": resources, "verbs": ["list", "watch"]},
            {"apiGroups": ["tributary.dev"], "resources": ["*/status"], "verbs": ["patch"]},
            {"apiGroups": [group], "resources": ["*"], "verbs": ["*"]},
        ]);
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules})
    };
    cluster.client().apply(&role(&["aggregations", "memberclusters", "plugins"])).unwrap();
    cluster.create(json!({
        "apiVersion": RBAC,
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "User", "name": name}],
    }));
    let mut config: Value =
        fs::read_to_string(cluster.plane.kubeconfig()).unwrap().parse().unwrap();
    config["users"][0]["user"]["as"] = json!(name);
    let kubeconfig = NamedTempFile::new().unwrap();
    fs::write(&kubeconfig, config.to_string()).unwrap();
    cluster.serve_with(kubeconfig.path(), |serve| serve);
    readers.await_unhealthy(1, &[("widget", "Progressing: cold")]);
    assert_mentions(&readers.cluster.operator().log(), &["healthrules.tributary.dev is forbidden"]);

    readers.cluster.client().apply(&role(&["*"])).unwrap();
    readers.await_unhealthy(1, &[("widget", "Degraded: by the rule")]);
}
