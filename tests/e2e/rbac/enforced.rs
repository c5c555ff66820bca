//! The printed roles, under a real authorizer.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tributary_testkit::proxy::{Proxy, Requests};
use tributary_testkit::tools;

use super::{items, manifests, path, rbac};
use crate::eval::dynamic::{of_shop, release};
use crate::support::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// A kubeconfig like `original`, for a ServiceAccount of the test's namespace.
fn acting_as(cluster: &Cluster, account: &str, original: &Path) -> Value {
    let mut config: Value = fs::read_to_string(original).unwrap().parse().unwrap();
    let user = format!("system:serviceaccount:{}:{account}", cluster.namespace());
    config["users"][0]["user"]["as"] = user.into();
    config
}

fn bind(cluster: &Cluster, role: &Value) {
    let subject =
        json!({"kind": "ServiceAccount", "namespace": cluster.namespace(), "name": "operator"});
    let name = text(&role["metadata"]["name"]);
    cluster.create(json!({
        "apiVersion": RBAC,
        "kind": format!("{}Binding", text(&role["kind"])),
        "metadata": role["metadata"],
        "roleRef": {"kind": role["kind"], "name": name},
        "subjects": [subject],
    }));
}

/// Starts an operator that has the base rights alone, behind a proxy.
fn serve_with_base_rights(cluster: &mut Cluster) -> (Proxy, NamedTempFile) {
    let ours = ["aggregations", "controllers", "plugins", "memberclusters", "healthrules"];
    let statuses = ours.map(|resource| format!("{resource}/status"));
    let rules = json!([
        {"apiGroups": ["tributary.dev"], "resources": ours, "verbs": ["list", "watch"]},
        {"apiGroups": ["tributary.dev"], "resources": statuses, "verbs": ["patch"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]},
    ]);
    let secrets =
        json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch"]}]);
    let name = format!("{}-base", cluster.namespace());
    let local = cluster.make.object(RBAC, "Role", &name, json!({"rules": secrets}));
    let base = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules});
    for role in [base, local] {
        cluster.create(role.clone());
        bind(cluster, &role);
    }
    let proxy = Proxy::start(cluster.client()).unwrap();
    let kubeconfig = NamedTempFile::new().unwrap();
    fs::write(&kubeconfig, acting_as(cluster, "operator", &proxy.kubeconfig()).to_string())
        .unwrap();
    cluster.serve_with(kubeconfig.path(), |command| command);
    (proxy, kubeconfig)
}

fn roles(cluster: &Cluster, aggregation: Value) -> Vec<Value> {
    let (account, kubeconfig) =
        (format!("{}:operator", cluster.namespace()), cluster.plane.kubeconfig());
    manifests(rbac(
        &[aggregation],
        &["--service-account", &account, "--kubeconfig", path(&kubeconfig)],
    ))
}

/// Waits until a message in an Aggregation's status contains `part`, and returns the command at its
/// end.
#[track_caller]
fn await_command(cluster: &Cluster, aggregation: &str, pointer: &str, part: &str) -> String {
    wait_for(&format!("{part} in {aggregation}"), || {
        let object = cluster.aggregations().get(aggregation)?;
        let message = object.pointer(pointer).map(text).unwrap_or_default();
        let command = message.find("kubectl get").filter(|_| message.contains(part));
        ensure!(command.is_some(), "{}", object["status"]);
        Ok(message[command.unwrap_or_default()..].to_owned())
    })
}

/// Runs a command as an administrator would paste it.
fn run_in_shell(command: &str, kubeconfig: &Path) {
    let (kubectl, home) = (tools::kubectl().unwrap(), tempfile::tempdir().unwrap());
    let folders = [&kubectl, Path::new(BINARY)].map(|program| program.parent().unwrap());
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().env("PATH", std::env::join_paths(folders).unwrap()).env("HOME", home.path());
    let output = shell.env("KUBECONFIG", kubeconfig).args(["-c", command]).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Each verb is withheld in a separate namespace, so that one operator can test them all at once.
#[test]
fn the_printed_roles_are_minimal_and_the_status_says_how_to_grant_a_missing_verb() {
    let mut cluster = Cluster::new();
    let fields = json!(["sum", {"from": "/sum", "to": "/metadata/annotations/sum"}]);
    let prepare = |case: &str| {
        let make = cluster.add_namespace(case);
        cluster.create(make.parent(case, json!({})));
        cluster.create(make.child("web", case, 7));
        let spec =
            json!({"parent": {"namespaces": [make.namespace]}, "status": {"fields": fields}});
        let printed = roles(&cluster, cluster.aggregate(case, spec));
        (make, <[Value; 2]>::try_from(printed).unwrap())
    };
    let (whole, [role, binding]) = prepare("whole");
    let mut cases = Vec::new();
    for (at, rule) in items(&role["rules"]).enumerate() {
        for verb in items(&rule["verbs"]) {
            let case = format!("without-{}", cases.len());
            let (make, [mut role, binding]) = prepare(&case);
            let verbs = role["rules"][at]["verbs"].as_array_mut().unwrap();
            verbs.retain(|other| other != verb);
            role["rules"].as_array_mut().unwrap().retain(|rule| rule["verbs"] != json!([]));
            cluster.create(role);
            cluster.create(binding);
            cases.push((
                case,
                make,
                format!("cannot {} resource {}", text(verb), rule["resources"][0]),
            ));
        }
    }
    assert_eq!(cases.len(), 7);
    cluster.create(role);
    cluster.create(binding);

    let (proxy, _kubeconfig) = serve_with_base_rights(&mut cluster);
    let await_sum = |make: &Make, name: &str, sum: i64| {
        let parents = cluster.client().resource(&make.api_version, "Parent", &make.namespace);
        let parent = cluster.await_status_in(&parents, name, json!({"sum": sum}));
        assert_eq!(parent["metadata"]["annotations"]["sum"], sum.to_string());
    };
    // Only a write whose outcome is unknown is followed by a `get`.
    let lose_a_write = |make: &Make, name: &str| {
        await_sum(make, name, 7);
        let writes = proxy.hold(Requests::patch("parents").named(name));
        cluster.create(make.child("db", name, 1));
        writes.first().cut();
    };
    lose_a_write(&whole, "whole");
    await_sum(&whole, "whole", 8);
    cluster.await_ready("whole");

    for (case, make, refusal) in &cases {
        let is_get = refusal.starts_with("cannot get");
        if is_get {
            lose_a_write(make, case);
        }
        let command = await_command(&cluster, case, "/status/conditions/0/message", refusal);
        let expected = format!(
            "kubectl get aggregation {case} -o yaml | tributary rbac -f - --service-account \
             {}:operator | kubectl apply -f -",
            cluster.namespace()
        );
        assert_eq!(command, expected);
        if is_get {
            assert_eq!(
                await_command(&cluster, case, "/status/errors/0/message", refusal),
                expected
            );
            run_in_shell(&command, &cluster.plane.kubeconfig());
            await_sum(make, case, 8);
            cluster.await_ready(case);
        }
    }
}

/// The member is the hub's own server, under another account.
#[test]
fn a_cluster_wide_role_is_enough_and_a_members_refusal_has_its_own_command() {
    let mut cluster = Cluster::new();
    let name = format!("{}-{}", cluster.namespace(), "long".repeat(60));
    cluster.add_parent(&name, json!({}));
    cluster.add_child("web", "any", 7);
    let member = acting_as(&cluster, "reader", &cluster.plane.kubeconfig()).to_string();
    cluster.create(cluster.make.object(
        "v1",
        "Secret",
        "eu",
        json!({"stringData": {"value": member}}),
    ));
    let spec = json!({"kubeconfigSecret": {"name": "eu"}, "staleAfter": "4s"});
    cluster.create(cluster.make.object(TRIBUTARY, "MemberCluster", "eu", json!({"spec": spec})));
    let sources = json!([{"clusters": {}, "match": {"by": "All"}}]);
    let [role] =
        roles(&cluster, cluster.aggregate(&name, json!({"sources": sources}))).try_into().unwrap();
    // No controller runs here that would aggregate the role by its label, so it is bound directly.
    cluster.create(role.clone());
    bind(&cluster, &role);
    let _serving = serve_with_base_rights(&mut cluster);

    let command = await_command(&cluster, &name, "/status/sources/0/message", "cannot list");
    assert_mentions(
        &command,
        &["--member", ":reader --context eu | kubectl --context eu apply -f -"],
    );
    let both = NamedTempFile::new().unwrap();
    let admin = fs::read_to_string(cluster.plane.kubeconfig()).unwrap();
    fs::write(&both, admin.replace("\"throwaway\"", "\"eu\"")).unwrap();
    run_in_shell(&command, both.path());
    cluster.await_status(&name, json!({"sum": 7}));
    cluster.await_ready(&name);
}

#[test]
fn an_optional_kind_that_is_installed_later_is_granted_already_or_else_is_never_taken_for_absent() {
    let mut cluster = Cluster::with_kinds(&[Crd::parent()]);
    cluster.add_parent("shop", json!({}));
    let sources = json!([{"optional": true}, {"name": "mice", "kind": "Mouse", "optional": true}]);
    let spec = json!({
        "parent": {"namespaces": [cluster.namespace()]},
        "sources": sources,
        "status": {"unknownAfter": "100ms"},
    });
    for object in roles(&cluster, cluster.aggregate("main", spec)) {
        cluster.create(object);
    }
    let _serving = serve_with_base_rights(&mut cluster);
    cluster.await_status("shop", json!({"count": 0}));

    cluster.install(&Crd::child());
    cluster.add_child("web", "shop", 7);
    let ready = json!({"type": "Ready", "status": "True"});
    cluster.await_condition(&cluster.parents(), "shop", ready.clone());

    // No rule predicts this plural.
    let mut mice = Crd::new("Mouse").manifest(&cluster.plane.group());
    mice["metadata"]["name"] = format!("mice.{}", cluster.plane.group()).into();
    mice["spec"]["names"]["plural"] = "mice".into();
    cluster.client().install_crd(&mice).unwrap();
    let unknown = json!({"type": "Ready", "status": "Unknown", "reason": "WatchFailed"});
    cluster.await_condition(&cluster.parents(), "shop", unknown);
    let command = await_command(&cluster, "main", "/status/conditions/0/message", "list mice");
    run_in_shell(&command, &cluster.plane.kubeconfig());
    cluster.await_condition(&cluster.parents(), "shop", ready);
}

/// The base rights here are those of a release that had no finalizer.
#[test]
fn on_delete_reports_each_right_that_it_lacks_and_goes_on_once_it_is_granted() {
    let mut cluster = Cluster::new();
    cluster.add_parent("shop", json!({}));
    cluster.add_child("web", "shop", 7);
    let spec =
        json!({"parent": {"namespaces": [cluster.namespace()]}, "status": {"onDelete": "Remove"}});
    let [role, binding] = roles(&cluster, cluster.aggregate("main", spec)).try_into().unwrap();
    cluster.create(role);
    cluster.create(binding.clone());
    let _serving = serve_with_base_rights(&mut cluster);
    cluster.await_status("shop", json!({"sum": 7}));
    let report = condition(&cluster.await_not_ready("main", "FinalizerFailed"), "Ready");
    assert_mentions(text(&report["message"]), &["`patch` on aggregations", "403"]);

    let rule =
        json!({"apiGroups": ["tributary.dev"], "resources": ["aggregations"], "verbs": ["patch"]});
    let cluster_roles = cluster.client().resource(RBAC, "ClusterRole", "");
    let add = json!([{"op": "add", "path": "/rules/-", "value": rule}]);
    cluster_roles.json_patch(&format!("{}-base", cluster.namespace()), &add).unwrap();
    cluster.await_ready("main");

    // The roles go first, as they may when a whole folder of manifests is deleted.
    cluster.client().resource_of(&binding).delete(text(&binding["metadata"]["name"])).unwrap();
    wait_for("a write to be refused", || {
        cluster.set_value("web", i64::from(jiff::Timestamp::now().subsec_nanosecond()));
        ensure!(cluster.aggregations().get("main")?["status"]["failingParents"] == 1);
        Ok(())
    });
    cluster.aggregations().delete("main").unwrap();
    let command = await_command(&cluster, "main", "/status/conditions/0/message", "set to Keep");
    run_in_shell(&command, &cluster.plane.kubeconfig());
    wait_for_value("the Aggregation to go", 0, || Ok(cluster.aggregations().list()?.len()));
    assert_eq!(cluster.status("shop"), json!({"conditions": []}));
}

#[test]
fn the_printed_roles_suffice_for_kinds_that_are_found_at_run_time() {
    let mut cluster =
        Cluster::with_kinds(&[Crd::parent(), Crd::child(), Crd::new("Zone").cluster_scoped()]);
    let zone = json!({"apiVersion": cluster.make.api_version, "kind": "Zone", "metadata": {"name": "zone"}});
    let zone = cluster.create(of_shop(zone));
    let cases = [
        ("named", json!({"anyKind": {"include": ["Child", "Zone"]}})),
        ("any", json!({"anyKind": {}})),
        ("helm", json!({"inventory": {"format": "Helm"}})),
    ];
    let makes = cases.map(|(case, source)| {
        let make = cluster.add_namespace(case);
        let child = cluster.create(make.child("web", "shop", 7));
        cluster.create(make.parent("shop", json!({})));
        cluster.create(release(&make, "shop", &[child, zone.clone()]));
        let name = format!("{}-{case}", cluster.namespace());
        let spec = json!({"parent": {"namespaces": [make.namespace]}, "sources": [source]});
        for object in roles(&cluster, cluster.aggregate(&name, spec)) {
            cluster.create(object.clone());
            if object["kind"] == "ClusterRole" {
                bind(&cluster, &object);
            }
        }
        (name, make)
    });
    let _serving = serve_with_base_rights(&mut cluster);
    for (name, make) in makes {
        let parents = cluster.client().resource(&make.api_version, "Parent", &make.namespace);
        cluster.await_status_in(&parents, "shop", json!({"names": ["zone", "web"]}));
        let source = cluster.await_ready(&name)["status"]["sources"][0].take();
        assert!(items(&source["skipped"]).all(|kind| kind["reason"] != "Forbidden"), "{source}");
    }
}

#[test]
fn the_printed_role_suffices_for_a_rollup() {
    let cluster = Cluster::serving();
    let settings = cluster.create(cluster.make.object("v1", "ConfigMap", "settings", json!({})));
    cluster.create(release(&cluster.make, "shop", &[settings]));
    let spec =
        json!({"helmRelease": "shop", "kinds": ["ConfigMap"], "serviceAccountName": "reader"});
    let rollup = cluster.make.rollup("shop", spec);
    for object in roles(&cluster, rollup.clone()).into_iter().chain([rollup.clone()]) {
        cluster.create(object);
    }
    let healthy = json!({"health": "Healthy", "total": 1, "assumed": null});
    cluster.await_status_in(&cluster.client().resource_of(&rollup), "shop", healthy);
}
