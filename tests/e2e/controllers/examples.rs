//! The examples `webapp` and `tenant-setup`, which use the built-in `template`.

use std::fs;

use serde_json::{Value, json};
use tributary_testkit::{cargo, parse_yaml};

use super::fixture::ControlledCluster;
use crate::support::{assert_includes, text};

/// Installs an example's CRD and Controller in the test's own API group, and returns its parent.
fn install(cluster: &ControlledCluster, example: &str, parent: &str) -> Value {
    let folder = cargo::workspace().join("deploy/examples").join(example);
    let [crd, controller, parent] = ["crd.yaml", "controller.yaml", parent].map(|file| {
        let yaml = fs::read_to_string(folder.join(file)).unwrap();
        parse_yaml(&yaml.replace("example.com", &cluster.plane.group())).unwrap().remove(0)
    });
    cluster.client().install_crd(&crd).unwrap();
    cluster.create(controller);
    parent
}

fn ready(status: &str) -> Value {
    json!({"type": "Ready", "status": status})
}

#[test]
fn a_webapps_children_follow_it_and_its_text_stays_text() {
    let mut cluster = ControlledCluster::new();
    let mut app = install(&cluster, "webapp", "hello.yaml");
    app["metadata"]["namespace"] = cluster.namespace().into();
    cluster.create(app.clone());
    cluster.start(&[]);

    let apps = cluster.kind("WebApp");
    let deployments = cluster.client().resource("apps/v1", "Deployment", cluster.namespace());
    let services = cluster.client().resource("v1", "Service", cluster.namespace());
    let page = |text: &str| json!({"data": {"index.html": text}});
    cluster.await_object(&cluster.config_maps(), "hello", page("Hello, world"));
    cluster.await_object(&services, "hello", json!({"spec": {"selector": {"app": "hello"}}}));
    let deployment = cluster.await_object(&deployments, "hello", json!({"spec": {"replicas": 2}}));
    assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["image"], "nginx:1.28");
    cluster.await_status_in(
        &apps,
        "hello",
        json!({"health": "Progressing", "healthy": 2, "total": 3}),
    );

    let rolled_out = json!({
        "observedGeneration": 1,
        "replicas": 2,
        "updatedReplicas": 2,
        "readyReplicas": 2,
        "availableReplicas": 2,
    });
    deployments.patch_status("hello", &rolled_out).unwrap();
    cluster.await_condition(&apps, "hello", ready("True"));

    let greeting = "${parent.kind}\"}\n---\nkind: Secret\nmetadata: {namespace: kube-system}";
    app["spec"]["greeting"] = greeting.into();
    cluster.client().apply(&app).unwrap();
    cluster.await_object(&cluster.config_maps(), "hello", page(greeting));
    services.delete("hello").unwrap();
    cluster.await_object(&services, "hello", json!({}));
    assert_eq!(cluster.writes("deployments"), ["Patch hello 201"]);
}

#[test]
fn a_team_gets_a_namespace_of_its_own_and_nothing_in_that_of_another() {
    let mut cluster = ControlledCluster::new();
    let mut team = install(&cluster, "tenant-setup", "payments.yaml");
    // Namespaces outlive the test, so their names must be its own.
    let [own, taken] = ["own", "taken"].map(|name| format!("{}-{name}", cluster.namespace()));
    let foreign = json!({"name": format!("team-{taken}")});
    cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": foreign}));
    for name in [&own, &taken] {
        team["metadata"]["name"] = name.as_str().into();
        cluster.create(team.clone());
    }
    cluster.start(&[]);

    let teams = cluster.client().resource_of(&team);
    let home = format!("team-{own}");
    let quotas = cluster.client().resource("v1", "ResourceQuota", &home);
    let secrets = cluster.client().resource("v1", "Secret", &home);
    let bindings = cluster.client().resource("rbac.authorization.k8s.io/v1", "RoleBinding", &home);
    // The test stands in for the quota controller.
    let limits = json!({"hard": team["spec"]["quota"]});
    cluster.await_object(&quotas, "team", json!({"spec": limits}));
    quotas.patch_status("team", &limits).unwrap();
    cluster.await_condition(&teams, &own, ready("True"));
    assert_eq!(bindings.get("team").unwrap()["subjects"][0]["name"], "payments-developers");
    let token = secrets.get("webhook").unwrap()["data"]["token"].take();
    assert_eq!(text(&token).len(), 44, "32 characters in base64");

    let refused = cluster.await_condition(&teams, &taken, ready("False"));
    assert_includes(&refused["status"], json!({"healthy": 0, "total": 4}));

    cluster.start(&[]);
    team["metadata"]["name"] = own.as_str().into();
    team["spec"]["quota"]["pods"] = "50".into();
    cluster.client().apply(&team).unwrap();
    cluster.await_object(&quotas, "team", json!({"spec": {"hard": {"pods": "50"}}}));
    cluster.await_condition(&teams, &own, ready("True"));
    assert_eq!(secrets.get("webhook").unwrap()["data"]["token"], token);
    assert_eq!(cluster.writes("secrets"), ["Patch webhook 201"]);
    assert_eq!(cluster.writes("rolebindings"), ["Patch team 201"]);
}
