//! Users with few rights, and clusters that do not answer.

use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Requests};
use tributary_testkit::{ControlPlane, lease};

use super::fixture::{Place, rollout};
use crate::support::{Eval, assert_mentions, wait_for};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn grant(place: &Place, kind: &str, role: &str) {
    let binding = json!({
        "metadata": {"labels": {"app": "other"}},
        "subjects": [{"kind": "User", "name": ControlPlane::USER}],
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
    });
    place.add(RBAC, "RoleBinding", role, binding);
}

#[test]
fn a_user_learns_all_that_their_rights_allow_and_what_was_skipped() {
    let plane = lease();
    let admin = Place::of(&plane);
    let user = admin.through(plane.user_kubeconfig());
    let await_right = |kind: &str| {
        let objects = plane.user_client().resource("v1", kind, plane.name());
        wait_for("the role to take effect", || Ok(objects.list()?));
    };
    let objects = [
        admin.add("v1", "ConfigMap", "settings", json!({})),
        admin.add("v1", "Secret", "password", json!({})),
        admin.workload("Deployment", "web", json!({})),
    ];
    admin.break_rollout(&objects[2]);
    let manifest = || Eval::empty().stdin(json!(objects).to_string());

    for form in ["-l app=shop", "-l app=shop --wait", "deployment/web", "-f -"] {
        let refused = user.status_with(manifest(), form).exits(2, &["403 Forbidden"]);
        assert_eq!(refused.stdout, "", "{form}");
    }

    let rules = [json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]})];
    admin.add(RBAC, "Role", "configs", json!({"metadata": {"labels": null}, "rules": rules}));
    grant(&admin, "Role", "configs");
    await_right("ConfigMap");
    let partial = user.status("-l app=shop").exits(1, &[]).stdout;
    assert_mentions(
        &partial,
        &["Deployment  Unknown: you may not list this kind", "\nUnknown: 1 of"],
    );
    user.status("-l app=shop --kinds ConfigMap").succeeds();
    user.status("-l app=shop --kinds ConfigMap,Service").exits(1, &[]);

    // A controller would copy this role's rules into `view`.
    grant(&admin, "ClusterRole", "system:aggregate-to-view");
    await_right("Pod");
    for form in ["-l app=shop", "-l app=shop --wait --fail-fast=pods"] {
        let viewed = user.status(form).exits(1, &[]).stdout;
        let expected = [
            "Pod/web-1-a  Degraded",
            "Skipped, because you may not list them: ",
            "\nProgressing: 1 of 2",
        ];
        assert_mentions(&viewed, &expected);
        assert!(viewed.lines().count() < 10, "{viewed}");
    }
    let json: Value = user.status("-l app=shop -o json").stdout.parse().unwrap();
    let skipped = json["skipped"].as_array().unwrap();
    assert!(skipped.iter().any(|one| one["name"] == "Secret" && one["reason"] == "Forbidden"));

    admin.set_status(&objects[2], &rollout(1));
    let listed = user.status_with(manifest(), "-f -").succeeds().stdout;
    assert_mentions(
        &listed,
        &["Secret/password  Healthy: assumed to exist, since it cannot be read"],
    );
    user.status("--helm-release shop")
        .exits(2, &["in a Secret", "-l app.kubernetes.io/instance=shop"]);
}

#[test]
fn a_cluster_that_does_not_answer_gives_no_verdict() {
    let plane = lease();
    let proxy = Proxy::start(plane.client()).unwrap();
    let place = Place::of(&plane).through(proxy.kubeconfig());
    place.add("v1", "ConfigMap", "settings", json!({}));

    let waiting = place.start("configmap/settings --wait --timeout 1s --settle-for 1h -o json");
    waiting.await_progress("Healthy: 1 of 1 healthy");
    let _outage = proxy.handle(Requests::all(), |call| call.cut());
    proxy.watches("configmaps").cut();
    let json: Value = waiting.end().exits(2, &["cannot read the cluster"]).stdout.parse().unwrap();
    assert_eq!(json["health"], "Unknown");

    for form in ["configmap/settings", "-l app=shop --wait"] {
        assert_eq!(place.status(form).exits(2, &["cannot read the cluster"]).stdout, "");
    }
}
