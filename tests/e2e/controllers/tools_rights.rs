//! The roles that `rbac` prints for a Controller, and what an operator can do with exactly those.

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::fixture::{ControlledCluster, config_map};
use super::tools::controller;
use crate::rbac::{manifests, rbac, summarize};
use crate::support::{Crd, merged, text, wait_for};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Creates a ServiceAccount with these rights in the whole cluster, and returns a kubeconfig with its
/// token. A kubeconfig that impersonated it could not impersonate another.
pub(super) fn account_with(
    cluster: &ControlledCluster,
    account: &str,
    rules: Value,
) -> NamedTempFile {
    let (namespace, client) = (cluster.namespace(), cluster.client());
    let metadata = json!({"name": format!("{namespace}-{account}")});
    cluster.create(cluster.make.object("v1", "ServiceAccount", account, json!({})));
    cluster.create(
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
    );
    cluster.create(json!({
        "apiVersion": RBAC,
        "kind": "ClusterRoleBinding",
        "metadata": metadata,
        "roleRef": {"kind": "ClusterRole", "name": metadata["name"]},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account}],
    }));
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let issued = client.request("POST", &path, Some(("application/json", &json!({})))).unwrap();
    let mut config: Value =
        fs::read_to_string(cluster.plane.kubeconfig()).unwrap().parse().unwrap();
    config["users"][0]["user"] = json!({"token": issued["status"]["token"]});
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    file
}

/// Creates the roles for a Controller whose operator is the account `operator`.
pub(super) fn apply_printed_roles(cluster: &ControlledCluster, controller: &Value) {
    let (account, kubeconfig) =
        (format!("{}:operator", cluster.namespace()), cluster.plane.kubeconfig());
    let args = ["--service-account", &account, "--kubeconfig", kubeconfig.to_str().unwrap()];
    for object in manifests(rbac(std::slice::from_ref(controller), &args)) {
        cluster.create(object);
    }
}

#[test]
fn the_writer_gets_delete_only_where_a_kind_prunes() {
    let children = json!([
        {"name": "configs", "apiVersion": "v1", "kind": "ConfigMap"},
        {"name": "claims", "apiVersion": "v1", "kind": "PersistentVolumeClaim", "adopt": true},
        {"name": "roles", "apiVersion": RBAC, "kind": "Role", "prune": false},
    ]);
    let print = |overrides: Value| {
        let mut controller = controller(overrides);
        controller["spec"]["children"] = children.clone();
        let outcome = rbac(&[controller, Crd::parent().manifest("tributary.test")], &[]);
        manifests(outcome.exits(0, &["`escalate`, which is not printed", "adopting one needs it"]))
    };
    assert_eq!(
        summarize(&print(json!({}))),
        [
            "*: create delete get list patch watch configmaps",
            "*: create get list patch watch persistentvolumeclaims",
            "*: create get list patch watch roles",
            "*: get list watch parents",
            "*: update parents/finalizers",
            "*: patch parents/status",
        ]
    );

    let account = json!({"namespace": "home", "name": "writer"});
    let printed = print(json!({"serviceAccount": account, "finalize": true, "status": null}));
    assert_eq!(
        summarize(&printed),
        [
            "*: get list watch configmaps",
            "*: get list watch persistentvolumeclaims",
            "*: get list watch roles",
            "*: get list patch watch parents",
            "home: impersonate serviceaccounts",
            "home: to tributary-system:tributary",
            "*: create delete patch configmaps",
            "*: create patch persistentvolumeclaims",
            "*: create patch roles",
            "*: update parents/finalizers",
            "*: to home:writer",
        ]
    );
    assert_eq!(printed[1]["rules"][0]["resourceNames"], json!(["writer"]));
    let labels = json!({"tributary.dev/rbac": "operator", "tributary.dev/controller": "main"});
    assert_eq!(
        printed[3]["metadata"],
        json!({"name": "tributary:controller:main:writer", "labels": labels})
    );
}

/// Each of the two Controllers has a namespace of its own, so neither can use the other's rights.
#[test]
fn an_operator_with_the_printed_roles_creates_adopts_updates_deletes_and_finalizes() {
    let mut cluster = ControlledCluster::new();
    let children = json!([
        {"name": "configs", "apiVersion": "v1", "kind": "ConfigMap", "adopt": true},
        {"name": "copies", "apiVersion": cluster.make.api_version, "kind": "Child", "update": "Recreate"},
    ]);
    let account = json!({"serviceAccount": {"namespace": cluster.namespace(), "name": "writer"}});
    let makes = [("own", json!({})), ("impersonating", account)].map(|(name, overrides)| {
        let make = cluster.add_namespace(name);
        let spec = json!({"parent": {"namespaces": [make.namespace]}, "children": children, "finalize": true});
        apply_printed_roles(&cluster, &cluster.control(name, merged(spec, overrides)));
        make
    });
    let ours = ["aggregations", "controllers", "plugins", "memberclusters", "healthrules"];
    let statuses = ours.map(|resource| format!("{resource}/status"));
    let base = json!([
        {"apiGroups": ["tributary.dev"], "resources": ours, "verbs": ["list", "watch"]},
        {"apiGroups": ["tributary.dev"], "resources": statuses, "verbs": ["patch"]},
        {"apiGroups": ["tributary.dev"], "resources": ["controllers"], "verbs": ["patch"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]},
    ]);
    let kubeconfig = account_with(&cluster, "operator", base);
    cluster.serve_with(kubeconfig.path(), |command| command);

    for make in &makes {
        let resource =
            |api_version, kind| cluster.client().resource(api_version, kind, &make.namespace);
        let (parents, copies) =
            (resource(&make.api_version, "Parent"), resource(&make.api_version, "Child"));
        let configs = resource("v1", "ConfigMap");
        cluster.create(make.object("v1", "ConfigMap", "orphan", json!({})));
        let wanted =
            [config_map("orphan", "1"), config_map("unwanted", "1"), make.child("copy", "shop", 1)];
        cluster.create(make.parent("shop", json!({"children": wanted})));
        cluster.await_status_in(&parents, "shop", json!({"total": 3}));
        let first = cluster.await_object(&copies, "copy", json!({"spec": {"value": 1}}));
        cluster.await_object(&configs, "orphan", json!({"data": {"value": "1"}}));

        let wanted = [config_map("orphan", "2"), make.child("copy", "shop", 2)];
        parents
            .merge_patch("shop", &json!({"spec": {"children": wanted, "finalized": true}}))
            .unwrap();
        let second = cluster.await_object(&copies, "copy", json!({"spec": {"value": 2}}));
        assert_ne!(text(&first["metadata"]["uid"]), text(&second["metadata"]["uid"]));
        cluster.await_object(&configs, "orphan", json!({"data": {"value": "2"}}));
        cluster.await_gone(&configs, "unwanted");
        let deleted = parents.delete("shop").unwrap();
        assert!(deleted["metadata"]["finalizers"].is_array(), "{deleted}");
        cluster.await_gone(&parents, "shop");
    }
    wait_for("both Controllers to be ready", || {
        let all = cluster.controllers().list()?;
        ensure!(
            all.iter().all(|one| one["status"]["conditions"][0]["status"] == "True"),
            "{all:?}"
        );
        Ok(())
    });
}
