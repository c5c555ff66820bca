//! `tributary uninstall`.

use std::path::Path;

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::parse_yaml;
use tributary_testkit::proxy::{Answer, Proxy, Requests, Verb};

use super::{FINALIZER, add_ready_parent, finalizers, only, removed};
use crate::support::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const LEASES: &str = "coordination.k8s.io/v1";

fn tributary(kubeconfig: &Path, args: &[&str]) -> Outcome {
    Eval::empty().env("KUBECONFIG", kubeconfig).tributary(args)
}

pub(crate) fn uninstall(cluster: &Cluster, flags: &[&str]) -> Outcome {
    tributary(&cluster.plane.kubeconfig(), &[&["uninstall"], flags].concat())
}

fn cluster_without_leases() -> Cluster {
    let cluster = Cluster::new();
    delete_leases(&cluster);
    cluster
}

/// Deletes the Leases of earlier tests, which `uninstall` would wait for.
pub(crate) fn delete_leases(cluster: &Cluster) {
    for lease in cluster.client().resource(LEASES, "Lease", "").list().unwrap() {
        let name = text(&lease["metadata"]["name"]);
        if name.starts_with("tributary") {
            cluster.client().resource_of(&lease).delete(name).unwrap();
        }
    }
}

fn printed_roles(cluster: &Cluster, name: &str, flags: &[&str]) -> Vec<Value> {
    let sources = json!([{"apiVersion": "v1", "kind": "Node"}, {"name": "far", "clusters": {}}]);
    let spec = json!({"parent": {"namespaces": [cluster.namespace()]}, "sources": sources});
    let input = cluster.make.aggregation(name, spec).to_string();
    let command = Eval::empty().env("KUBECONFIG", cluster.plane.kubeconfig()).stdin(input);
    parse_yaml(&command.tributary([&["rbac", "-f", "-"], flags].concat()).succeeds().stdout)
        .unwrap()
}

fn count_existing(cluster: &Cluster, objects: &[Value]) -> usize {
    let get = |object: &Value| {
        cluster.client().resource_of(object).get(text(&object["metadata"]["name"]))
    };
    objects.iter().filter(|object| get(object).is_ok()).count()
}

#[test]
fn the_plan_changes_nothing_and_yes_cleans_statuses_finalizers_and_roles() {
    let mut cluster = cluster_without_leases();
    cluster.serve();
    let cases = [
        ("unset", json!({})),
        ("fields", json!({"conditions": null})),
        ("kept", json!({"onDelete": "Keep"})),
        ("removed", json!({"onDelete": "Remove"})),
        ("terminating", json!({"onDelete": "Remove"})),
    ];
    for (name, status) in &cases {
        add_ready_parent(&cluster, name);
        cluster.aggregate(name, only(name, status.clone()));
    }
    let unknown = json!({"parent": {"kind": "Absent"}, "status": {"onDelete": "Remove"}});
    cluster.aggregate("unknown", unknown);
    // This one loses to the older Aggregation, whose `Keep` must hold.
    cluster.aggregate("younger", only("kept", json!({"onDelete": "Remove"})));
    for (name, _) in &cases {
        cluster.await_ready(name);
    }
    cluster.await_not_ready("unknown", "KindNotInstalled");
    cluster.operator_mut().kill();
    cluster.aggregations().delete("terminating").unwrap();

    let mut ours = printed_roles(&cluster, "deleted-long-ago", &[]);
    // Earlier releases printed no labels, and an overlay may change the names.
    for mut object in printed_roles(&cluster, "released", &[]) {
        object["metadata"]["labels"] = json!({});
        ours.push(object);
    }
    ours.push(merged(ours[0].clone(), json!({"metadata": {"name": "renamed"}})));
    let members = printed_roles(&cluster, "hub", &["--member"]);
    let labels = json!({"tributary.dev/aggregate-to-operator": "true"});
    let metadata = json!({"name": format!("tributary:{}", cluster.namespace()), "labels": labels});
    let hand_made = [json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata})];
    for object in ours.iter().chain(&members).chain(&hand_made) {
        cluster.client().apply(object).unwrap();
    }

    let proxy = Proxy::start(cluster.client()).unwrap();
    let plan = tributary(&proxy.kubeconfig(), &["uninstall"]).exits(0, &["--yes", "--member"]);
    let role =
        format!("RoleBinding {}/tributary:aggregation:released: delete", cluster.namespace());
    let lines = [
        "Aggregation unset: keep its fields, and mark its conditions Unknown on 1 parent of kind",
        "Aggregation fields: remove its fields and conditions from 1 parent of kind Parent",
        "Aggregation kept: keep its values",
        "Aggregation unknown: change no parent, because Absent",
        "Aggregation unknown: release its finalizer",
        "ClusterRole renamed: delete",
        &role,
    ];
    assert_mentions(&plan.stdout, &lines);
    let writes = Requests::all().such_that("that write", |request| {
        !matches!(request.verb, Verb::Get | Verb::List | Verb::Other)
    });
    assert_eq!(proxy.count(&writes), 0);

    assert_eq!(uninstall(&cluster, &["--yes"]).succeeds().stdout, plan.stdout);
    let marked = json!({"status": "Unknown", "reason": "OperatorUninstalled"});
    assert_includes(&cluster.status("unset"), json!({"sum": 1, "conditions": [marked]}));
    assert_includes(&cluster.status("fields"), json!({"sum": null}));
    assert_includes(&cluster.status("kept"), json!({"sum": 1, "conditions": [{"status": "True"}]}));
    assert_eq!([cluster.status("removed"), cluster.status("terminating")], [removed(), removed()]);
    let aggregations = cluster.aggregations().list().unwrap();
    assert_eq!(aggregations.len(), 6);
    for aggregation in aggregations {
        assert_eq!(aggregation["metadata"]["finalizers"], Value::Null);
        assert_eq!(condition(&aggregation, "Ready")["status"], "False");
    }
    assert_eq!(count_existing(&cluster, &ours), 0);
    assert_eq!(count_existing(&cluster, &members), members.len());

    tributary(&proxy.kubeconfig(), &["uninstall", "--yes"]).succeeds();
    assert_eq!(proxy.count(&writes), 0, "a second run has nothing to do");
    uninstall(&cluster, &["--member", "--yes"]).succeeds();
    assert_eq!(count_existing(&cluster, &members), 0);
    assert_eq!(count_existing(&cluster, &hand_made), 1);
    uninstall(&cluster, &["--statuses=remove", "--yes"]).succeeds();
    assert_eq!([cluster.status("unset"), cluster.status("kept")], [removed(), removed()]);

    // A new installation carries on.
    cluster.serve();
    cluster.await_ready("removed");
    assert_eq!(cluster.status("removed")["sum"], 1);
    assert_eq!(finalizers(&cluster, "removed"), json!([FINALIZER]));
}

#[test]
fn a_step_that_fails_keeps_its_finalizer_and_holds_up_no_other() {
    let cluster = cluster_without_leases();
    for name in ["guarded", "open"] {
        add_ready_parent(&cluster, name);
        let (version, namespace) = (&cluster.make.api_version, cluster.namespace());
        let path = format!(
            "/apis/{version}/namespaces/{namespace}/parents/{name}/status?fieldManager=tributary"
        );
        let status = json!({"status": {"sum": 1}});
        let as_operator = Some(("application/merge-patch+json", &status));
        cluster.client().request("PATCH", &path, as_operator).unwrap();
        let aggregation = cluster.make.aggregation(name, only(name, json!({"onDelete": "Remove"})));
        cluster.create(merged(aggregation, json!({"metadata": {"finalizers": [FINALIZER]}})));
    }
    let invalid = json!({"fields": ["sum", "sum"], "conditions": null});
    cluster.aggregate("invalid", json!({"status": invalid}));
    let roles = printed_roles(&cluster, "guarded", &[]);
    for role in &roles {
        cluster.client().apply(role).unwrap();
    }

    let proxy = Proxy::start(cluster.client()).unwrap();
    let guarded = Requests::patch("parents").named("guarded");
    let _refusing = proxy.answer(guarded, Answer::refusal(403, "a webhook says no"));
    let advice = ["Aggregation guarded", "a webhook says no", "--statuses keep"];
    let outcome = tributary(&proxy.kubeconfig(), &["uninstall", "--yes"]).exits(1, &advice);
    assert_mentions(&outcome.stdout, &["Aggregation invalid: change no parent"]);
    assert_eq!(cluster.status("open")["sum"], Value::Null);
    assert_eq!(finalizers(&cluster, "open"), Value::Null);
    assert_eq!(finalizers(&cluster, "guarded"), json!([FINALIZER]));
    assert_eq!(count_existing(&cluster, &roles), 0);

    tributary(&proxy.kubeconfig(), &["uninstall", "--yes", "--statuses", "keep"]).succeeds();
    assert_eq!(finalizers(&cluster, "guarded"), Value::Null);
    assert_eq!(cluster.status("guarded")["sum"], 1);
    tributary(&cluster.plane.user_kubeconfig(), &["uninstall"]).exits(1, &["cannot list", "403"]);
}

#[test]
fn nothing_is_cleaned_while_an_operator_runs_with_or_without_a_lease() {
    let mut cluster = cluster_without_leases();
    add_ready_parent(&cluster, "shop");
    cluster.aggregate("main", json!({}));
    cluster.serve_with(&cluster.plane.kubeconfig(), |command| command.args(["--leader-elect"]));
    cluster.await_ready("main");
    let before = cluster.parents().get("shop").unwrap();
    let stop = format!("helm uninstall tributary -n {}", cluster.namespace());
    uninstall(&cluster, &["--yes"]).exits(2, &["still running", &stop]);
    assert_eq!(cluster.parents().get("shop").unwrap(), before);

    // A leader that is killed leaves its Lease held.
    cluster.operator_mut().kill();
    let leases = cluster.client().resource(LEASES, "Lease", cluster.namespace());
    leases.merge_patch("tributary", &json!({"spec": {"leaseDurationSeconds": 1}})).unwrap();
    uninstall(&cluster, &["--yes"]).exits(0, &["waiting up to 1s"]);
    assert_eq!(cluster.status("shop")["conditions"][0]["status"], "Unknown");

    // On a busy machine, the operator may take longer to show itself than the command waits.
    leases.delete("tributary").unwrap();
    cluster.serve();
    wait_for("the operator to be noticed", || {
        cluster.await_ready("main");
        let outcome = uninstall(&cluster, &["--yes"]);
        ensure!(outcome.code == Some(2), "{outcome:?}");
        assert_mentions(&outcome.stderr, &["still running", "tributary serve"]);
        Ok(())
    });
}

#[test]
fn a_rollup_turns_unknown_and_loses_its_printed_role() {
    let cluster = cluster_without_leases();
    let rollup = cluster.create(cluster.make.rollup("shop", json!({"helmRelease": "shop"})));
    let rollups = cluster.client().resource_of(&rollup);
    let holds = |name| json!({"type": name, "status": "True", "reason": "Healthy", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    let status =
        json!({"health": "Healthy", "healthy": 1, "conditions": [holds("Ready"), holds("Other")]});
    rollups.patch_status("shop", &status).unwrap();
    let printed = Eval::empty().stdin(rollup.to_string()).tributary(["rbac", "-f", "-"]).succeeds();
    let roles = cluster.client().apply_yaml(&printed.stdout).unwrap();

    uninstall(&cluster, &["--member", "--yes"]).succeeds();
    let line = format!("Rollup {}/shop: mark it Unknown", cluster.namespace());
    assert_mentions(&uninstall(&cluster, &[]).succeeds().stdout, &[&line]);
    assert_eq!(rollups.get("shop").unwrap()["status"], status);

    uninstall(&cluster, &["--yes"]).succeeds();
    let marked = json!({"status": "Unknown", "reason": "OperatorUninstalled"});
    let expected = json!({"health": "Unknown", "healthy": null, "conditions": [marked, marked]});
    assert_includes(&rollups.get("shop").unwrap()["status"], expected);
    assert_eq!((roles.len(), count_existing(&cluster, &roles)), (2, 0));
    assert!(!uninstall(&cluster, &[]).succeeds().stdout.contains(&line));
}
