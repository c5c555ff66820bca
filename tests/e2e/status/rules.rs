//! HealthRules, and agreement with the operator.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixture::{Place, crashing, rollout, template};
use crate::support::{Cluster, Crd, Eval, TRIBUTARY, assert_mentions};

fn rule(cluster: &Cluster, name: &str, judge: Value) -> Value {
    let spec = json!({"group": cluster.plane.group(), "kind": "Widget"});
    let spec = crate::support::merged(spec, judge);
    json!({"apiVersion": TRIBUTARY, "kind": "HealthRule", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn rules_from_files_replace_the_clusters_and_are_compiled_only_for_an_object() {
    let cluster = Cluster::with_kinds(&[Crd::new("Widget")]);
    let place = Place::of(&cluster.plane);
    place.add("v1", "ConfigMap", "settings", json!({}));
    let given =
        |judge| Eval::empty().file("rules.json", rule(&cluster, "widgets", judge).to_string());

    let (cache, lit) =
        (TempDir::new().unwrap(), json!({"cel": {"current": "status.lamp == 'lit'"}}));
    let input = given(lit.clone()).cache_dir(cache.path());
    place.status_with(input, "-l app=shop --rules rules.json").succeeds();
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);

    place.add(&cluster.make.api_version, "Widget", "a", json!({"status": {"lamp": "lit"}}));
    // Earlier tests may have left Widgets of other groups on this control plane.
    let widget = format!("widget.{}/a", cluster.plane.group());
    let unrecognized = place.status(&widget).exits(1, &[]).stdout;
    assert_mentions(&unrecognized, &["Widget/a  Unknown", "HealthRule"]);
    let assumed = place.status(&format!("{widget} --unrecognized Healthy")).succeeds().stdout;
    assert_mentions(&assumed, &["Widget/a  Healthy: assumed"]);

    let failing = json!({"cel": {"current": "false", "failed": "true", "message": "'it smokes'"}});
    cluster.create(rule(&cluster, "widgets", failing));
    for form in [&widget, &format!("{widget} --wait --fail-fast")] {
        assert_mentions(&place.status(form).exits(1, &[]).stdout, &["Degraded: it smokes"]);
    }
    place.status_with(given(lit), &format!("{widget} --rules rules.json")).succeeds();

    for (judge, cause) in [
        (json!({"cel": {"current": "status.("}}), "Unknown: HealthRule widgets"),
        (json!({"plugin": {"name": "probe"}}), "cannot run the Plugin probe"),
    ] {
        let broken =
            place.status_with(given(judge), "-l app=shop --rules rules.json").exits(1, &[]);
        assert_mentions(&broken.stdout, &[cause, "ConfigMap/settings  Healthy"]);
    }
}

#[test]
fn the_native_health_gives_the_status_that_the_sandboxed_one_gives_a_rollup() {
    let mut cluster = Cluster::with_kinds(&[Crd::new("Widget")]);
    let (place, api_version) = (Place::of(&cluster.plane), cluster.make.api_version.clone());
    let binding = json!({
        "metadata": {"labels": null},
        "subjects": [{"kind": "ServiceAccount", "name": "tributary-viewer"}],
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
    });
    place.add("rbac.authorization.k8s.io/v1", "RoleBinding", "viewer", binding);
    place.add("v1", "ConfigMap", "settings", json!({}));
    place.add("v1", "Pod", "a", json!({"spec": template("a")["spec"], "status": crashing("no")}));
    place.workload("Deployment", "ready", json!({"status": rollout(1)}));
    place.workload("StatefulSet", "starting", json!({}));
    let ready = |status, reason| json!({"conditions": [{"type": "Ready", "status": status, "reason": reason, "message": "«é» \"x\""}]});
    let statuses = [
        ("good", ready("True", "Fine")),
        ("bad", ready("False", "ReconcileError")),
        ("paused", json!({"phase": "Paused"})),
        ("odd", json!({"lamp": 1.5})),
    ];
    for (name, status) in statuses {
        place.add(&api_version, "Widget", name, json!({"status": status}));
    }
    let spec =
        json!({"selector": {"matchLabels": {"app": "shop"}}, "expect": [{"kind": "Service"}]});
    cluster.create(cluster.make.rollup("shop", spec));

    let fields = |status: &Value| {
        let ready = &status["conditions"][0];
        let mut fields = json!({"conditions": [{}]});
        for field in ["health", "healthy", "total", "assumed", "unhealthy"] {
            fields[field] = status[field].clone();
        }
        for field in ["type", "status", "reason", "message"] {
            fields["conditions"][0][field] = ready[field].clone();
        }
        fields
    };
    let native = |form| fields(&place.status(form).exits(1, &[]).stdout.parse().unwrap());
    let by_label = native("-l app=shop --expect Service -o json");
    assert_eq!((&by_label["healthy"], &by_label["total"]), (&json!(3), &json!(9)));
    // No operator runs yet, so this comes from the Rollup's spec.
    assert_eq!(native("rollup/shop -o json"), by_label);

    cluster.serve();
    let rollups = cluster.client().resource(TRIBUTARY, "Rollup", cluster.namespace());
    cluster.await_status_in(&rollups, "shop", by_label);
}
