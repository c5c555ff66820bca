//! HealthRules in the operator, and `tributary import argocd`.

mod changes;
mod faults;
mod import;
mod judging;
mod readers;
mod upgrades;

use serde_json::{Value, json};

use crate::support::{Cluster, TRIBUTARY, merged};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Creates or replaces a rule for a kind in the test's group, unless `spec` names another group.
fn apply_rule(cluster: &Cluster, name: &str, kind: &str, spec: Value) {
    let spec = merged(json!({"group": cluster.plane.group(), "kind": kind}), spec);
    let metadata = json!({"name": name});
    let rule =
        json!({"apiVersion": TRIBUTARY, "kind": "HealthRule", "metadata": metadata, "spec": spec});
    cluster.client().apply(&rule).unwrap();
}

/// The spec of a rule that gives every object this verdict.
fn always(status: &str, message: &str) -> Value {
    json!({"lua": format!("return {{status = '{status}', message = '{message}'}}")})
}

/// Creates a child of `shop`, with `rest` merged in.
fn add(cluster: &Cluster, kind: &str, name: &str, rest: Value) {
    let rest = merged(json!({"metadata": {"labels": {"parent": "shop"}}}), rest);
    cluster.create(cluster.make.object(&cluster.make.api_version, kind, name, rest));
}

/// Lets the Rollups in the test's namespace see its own kinds.
fn allow_rollups(cluster: &Cluster) {
    let groups = [cluster.plane.group()];
    let rule = json!({"apiGroups": groups, "resources": ["*"], "verbs": ["list", "watch"]});
    cluster.create(cluster.make.object(RBAC, "Role", "viewer", json!({"rules": [rule]})));
    let account = json!({"kind": "ServiceAccount", "name": "tributary-viewer"});
    let binding = json!({"roleRef": {"kind": "Role", "name": "viewer"}, "subjects": [account]});
    cluster.create(cluster.make.object(RBAC, "RoleBinding", "viewer", binding));
}
