//! Releases that the real Helm installs.

use std::{fs, thread};

use serde_json::json;
use tempfile::TempDir;
use tributary_testkit::Helm;

use super::{VIEW, VIEWER, Verdict, all_become, bind, config_map, judging, set_available};
use crate::support::{Cluster, Crd, wait_for};

/// Each revision has a ConfigMap of its own, in YAML that only a lenient parser reads. The hook
/// `setup` is deleted once it has run, and `gate` holds an upgrade until the test ends that Pod.
const TEMPLATE: &str = r##"
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.name }}
  labels: {twice: a, twice: b}
data:
  {{ .Values.key | default "text" }}: "two
lines"
  remark: "none"#no space before this comment
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}
---
apiVersion: v1
kind: List
items:
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: setup
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}
{{- if .Values.gate }}
---
apiVersion: v1
kind: Pod
metadata:
  name: gate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  restartPolicy: Never
  containers: [{name: gate, image: gate}]
{{- end }}
"##;

fn chart() -> TempDir {
    let chart = TempDir::new().unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}")
        .unwrap();
    fs::write(chart.path().join("templates/all.yaml"), TEMPLATE).unwrap();
    chart
}

/// A cluster in which an Aggregation and a Rollup each judge these releases.
fn judging_releases<const N: usize>(names: [&str; N]) -> (Cluster, [[Verdict; 2]; N]) {
    let mut cluster = Cluster::with_kinds(&[Crd::parent()]);
    bind(&cluster, VIEWER, "cluster-admin");
    cluster.aggregate("releases", judging(json!([{"inventory": {"format": "Helm"}}])));
    let verdicts = names.map(|name| {
        cluster.add_parent(name, json!({}));
        cluster.create(cluster.make.rollup(name, json!({"helmRelease": name})));
        [Verdict::of_parent(&cluster, name), Verdict::of_rollup(&cluster, name)]
    });
    cluster.serve();
    (cluster, verdicts)
}

fn follow_a_release(choose: impl FnOnce(Helm) -> Helm) {
    let ((cluster, [shop]), chart) = (judging_releases(["shop"]), chart());
    let helm = choose(Helm::with_cluster(&cluster.plane.kubeconfig()).unwrap());
    let (namespace, chart) = (cluster.namespace(), chart.path().to_str().unwrap());
    let run = |args: &[&str]| helm.run(&[args, &["--namespace", namespace]].concat());
    let upgrade = |values: &str| {
        let flags = ["--install", "--disable-openapi-validation", "--timeout=2m", "--set", values];
        run(&[&["upgrade", "shop", chart][..], &flags].concat())
    };
    let core = |kind| cluster.client().resource("v1", kind, namespace);
    all_become(&shop, "Missing", &["Release shop is Missing: it is not installed"]);

    upgrade("name=r1").unwrap();
    assert!(core("ConfigMap").get("setup").is_err());
    all_become(&shop, "Healthy", &["2 of 2 healthy"]);

    for revision in 2..=10 {
        upgrade(&format!("name=r{revision}")).unwrap();
    }
    core("ConfigMap").delete("r10").unwrap();
    all_become(&shop, "Missing", &["1 of 2 healthy; ConfigMap r10 is Missing"]);

    run(&["rollback", "shop", "9"]).unwrap();
    all_become(&shop, "Healthy", &["2 of 2 healthy"]);

    // Every object of the pending revision exists, and is healthy.
    thread::scope(|scope| {
        let pending = scope.spawn(|| upgrade("name=r9,gate=true"));
        all_become(&shop, "Progressing", &["2 of 3 healthy", "revision 12 is pending-upgrade"]);
        let succeeded = json!({"phase": "Succeeded"});
        wait_for("the hook to exist", || Ok(core("Pod").patch_status("gate", &succeeded)?));
        pending.join().unwrap().unwrap();
    });
    all_become(&shop, "Healthy", &["2 of 2 healthy"]);

    upgrade("name=r9,key=not a key").unwrap_err();
    all_become(&shop, "Degraded", &["Release shop is Degraded: revision 13 failed", "not a key"]);

    run(&["uninstall", "shop", "--keep-history"]).unwrap();
    all_become(&shop, "Missing", &["0 of 1 healthy", "it has been uninstalled"]);
    run(&["uninstall", "shop"]).unwrap();
    all_become(&shop, "Missing", &["it is not installed"]);
}

#[test]
fn the_latest_revision_of_a_helm_4_release_counts_from_install_to_uninstall() {
    follow_a_release(|helm| helm);
}

#[test]
fn the_latest_revision_of_a_helm_3_release_counts_from_install_to_uninstall() {
    follow_a_release(|helm| helm.version_3().unwrap());
}

#[test]
fn a_damaged_or_oversized_release_secret_is_named_and_holds_up_no_other_release() {
    let (cluster, [damaged, huge, sound]) = judging_releases(["damaged", "huge", "sound"]);
    let store = |name: &str, release: &str| {
        let labels = json!({"owner": "helm", "name": name, "status": "deployed", "version": "1"});
        let rest = json!({"metadata": {"labels": labels}, "stringData": {"release": release}});
        let name = format!("sh.helm.release.v1.{name}.v1");
        cluster.client().apply(&cluster.make.object("v1", "Secret", &name, rest)).unwrap();
    };
    let manifest = cluster.create(config_map(&cluster.make, "settings")).to_string();
    let release = json!({"info": {"status": "deployed"}, "manifest": manifest});
    let release = Helm::encode_release(release.to_string().as_bytes()).unwrap();
    store("damaged", &release[..40]);
    store("huge", &Helm::encode_release(&vec![b' '; 40 << 20]).unwrap());
    store("sound", &release);

    all_become(&sound, "Healthy", &["1 of 1 healthy"]);
    all_become(
        &damaged,
        "Unknown",
        &["Secret sh.helm.release.v1.damaged.v1 is damaged", "cut short"],
    );
    all_become(&huge, "Unknown", &["Secret sh.helm.release.v1.huge.v1", "the limit of 32 MiB"]);
    cluster.await_ready("releases");

    store("damaged", &release);
    all_become(&damaged, "Healthy", &["1 of 1 healthy"]);
}

#[test]
fn the_helm_example_runs_and_a_rollup_that_may_not_list_secrets_says_how_to_allow_it() {
    let mut cluster = Cluster::with_kinds(&[]);
    let helm = Helm::with_cluster(&cluster.plane.kubeconfig()).unwrap();
    let chart = "deploy/examples/helm-release/chart";
    helm.run(&["install", "shop", chart, "--namespace", cluster.namespace()]).unwrap();
    for file in ["app-health/crd.yaml", "helm-release/aggregation.yaml", "helm-release/rollup.yaml"]
    {
        cluster.apply_example(file);
    }
    bind(&cluster, "release-reader", VIEW);
    bind(&cluster, VIEWER, VIEW);
    cluster.create(cluster.make.rollup("plain", json!({"helmRelease": "shop"})));
    cluster.serve();

    let shop =
        [Verdict::of(cluster.kind("App"), "shop", "Ready"), Verdict::of_rollup(&cluster, "shop")];
    let deployments = cluster.client().resource("apps/v1", "Deployment", cluster.namespace());
    let web = set_available(cluster.client(), &deployments.get("shop-web").unwrap(), 1);
    let message =
        "1 of 2 healthy; Deployment shop-web is Progressing: 1 of 2 replicas are available";
    all_become(&shop, "Progressing", &[message]);
    set_available(cluster.client(), &web, 2);
    all_become(&shop, "Healthy", &["2 of 2 healthy"]);

    let hint = ["may not list secrets", "create role", "--verb=list --resource=secrets"];
    Verdict::of_rollup(&cluster, "plain").becomes("Unknown", &hint);
}
