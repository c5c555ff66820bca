//! The manifests that `rbac` prints, and how it learns each kind's resource and scope.

use serde_json::{Value, json};
use tributary_testkit::lease;

use super::{items, manifests, path, rbac, summarize};
use crate::support::{Crd, Eval, Make, assert_includes, assert_mentions, merged, text};

const GROUP: &str = "tributary.test";

fn source(name: &str, api_version: &str, kind: &str, rest: Value) -> Value {
    merged(json!({"name": name, "apiVersion": api_version, "kind": kind}), rest)
}

#[test]
fn rights_are_namespaced_where_namespaces_are_listed_and_members_get_their_own() {
    let sources = json!([
        {},
        source("nodes", "v1", "Node", json!({})),
        source("near", "v1", "Pod", json!({})),
        source("far", "v1", "Pod", json!({"crossNamespace": true})),
        source("copies", "apps/v1", "Deployment", json!({"clusters": {}})),
        source("volumes", "v1", "PersistentVolume", json!({"clustersFrom": "/spec/on"})),
    ]);
    let spec = json!({"parent": {"namespaces": ["a"]}, "sources": sources});
    let [parent, child] = [Crd::parent(), Crd::child()].map(|crd| crd.manifest(GROUP));
    let input = [Make::default().aggregation("main", spec), parent, child];

    let hub = manifests(rbac(&input, &[]).exits(0, &["--member"]));
    let expected = [
        "*: list watch nodes",
        "*: list watch pods",
        "a: list watch childs",
        "a: get list watch parents",
        "a: patch parents/status",
        "a: to tributary-system:tributary",
    ];
    assert_eq!(summarize(&hub), expected);
    let labels = json!({
        "tributary.dev/aggregate-to-operator": "true",
        "tributary.dev/aggregation": "main",
        "tributary.dev/rbac": "operator",
    });
    assert_eq!(hub[0]["metadata"], json!({"name": "tributary:aggregation:main", "labels": labels}));

    let member = manifests(rbac(&input[..1], &["--member", "--service-account", "x:y"]));
    let expected =
        ["*: list watch persistentvolumes", "*: to x:y", "a: list watch deployments", "a: to x:y"];
    assert_eq!(summarize(&member), expected);
    assert_eq!(member[0]["metadata"]["name"], "tributary:member:main");

    for (set, objects) in [("operator", &hub[1..]), ("member", &member[..])] {
        let labels = json!({"tributary.dev/aggregation": "main", "tributary.dev/rbac": set});
        for object in objects {
            assert_eq!(object["metadata"]["labels"], labels);
        }
    }
}

#[test]
fn a_name_stays_text_in_a_label_and_is_left_out_if_it_does_not_fit() {
    let (fits, too_long) = ("a".repeat(63), "a".repeat(64));
    for (name, label) in [("1e3", json!("1e3")), (&fits, json!(fits)), (&too_long, json!(null))] {
        let spec = json!({"parent": {"apiVersion": "v1", "kind": "Pod"}, "sources": []});
        let printed = manifests(rbac(&[Make::default().aggregation(name, spec)], &[]));
        let labels = json!({"tributary.dev/aggregation": label, "tributary.dev/rbac": "operator"});
        assert_includes(&printed[0]["metadata"]["labels"], labels);
    }
}

#[test]
fn a_role_that_grants_secrets_comes_with_a_warning() {
    let warnings = |parent: &str, secrets: Value, args: &[&str]| {
        let sources = [source("keys", "v1", "Secret", secrets)];
        let spec = json!({"parent": {"apiVersion": "v1", "kind": parent}, "sources": sources});
        let outcome = rbac(&[Make::default().aggregation("main", spec)], args).succeeds();
        outcome.stderr.lines().filter(|line| line.starts_with("warning")).collect::<String>()
    };
    let everywhere = ["Aggregation main", "every Secret in the cluster"];
    let in_members = json!({"clusters": {}});
    assert_mentions(&warnings("Pod", json!({}), &[]), &everywhere);
    assert_mentions(&warnings("Secret", json!({"kind": "Pod"}), &[]), &everywhere);
    assert_mentions(&warnings("Pod", in_members.clone(), &["--member"]), &everywhere);
    let narrow = warnings("Pod", json!({"namespaces": ["a", "b"]}), &[]);
    assert_mentions(&narrow, &["every Secret in the namespaces a, b"]);
    assert_eq!(warnings("Pod", in_members, &[]), "");
    assert_eq!(warnings("Pod", json!({"kind": "ConfigMap"}), &[]), "");
}

#[test]
fn the_parent_itself_is_patched_only_for_an_annotation_or_without_a_status_subresource() {
    let rights = |crd: Crd, status: Value| {
        let spec = json!({"sources": [], "status": status});
        summarize(&manifests(rbac(
            &[Make::default().aggregation("a", spec), crd.manifest(GROUP)],
            &[],
        )))
    };
    let annotation = json!({"from": "/sum", "to": "/metadata/annotations/sum"});
    let itself = ["*: get list patch watch parents"];
    assert_eq!(rights(Crd::parent(), json!({"fields": [annotation], "conditions": null})), itself);
    assert_eq!(rights(Crd::parent().without_status_subresource(), json!({})), itself);
}

#[test]
fn an_unknown_kind_or_scope_is_refused_and_never_guessed() {
    let aggregation = Make::default().aggregation("main", json!({"sources": []}));
    let with_crd = |spec: Value| {
        let crd = merged(Crd::parent().manifest(GROUP), json!({"spec": spec}));
        rbac(&[aggregation.clone(), crd], &[])
    };
    for (outcome, complaint) in [
        (
            rbac(std::slice::from_ref(&aggregation), &[]),
            "CRD of Parent (tributary.test/v1) is not in",
        ),
        (with_crd(json!({"names": {"plural": "*"}})), "spec.names.plural"),
        (with_crd(json!({"scope": null})), "spec.scope"),
        (with_crd(json!({"versions": [{"name": "v2"}]})), "spec.versions"),
        (rbac(&[], &[]), "no Aggregation"),
        (rbac(&[], &["--service-account", "tributary"]), "NAMESPACE:NAME"),
    ] {
        assert_eq!(outcome.exits(2, &[complaint]).stdout, "");
    }
}

#[test]
fn built_in_kinds_need_no_cluster_and_others_are_discovered() {
    let plane = lease();
    let get = |path: &str| plane.client().request("GET", path, None).unwrap();
    let groups = get("/apis");
    let versions =
        items(&groups["groups"]).map(|group| text(&group["preferredVersion"]["groupVersion"]));
    let is_built_in = |version: &&str| version.contains(".k8s.io/") || !version.contains('.');
    let (mut aggregations, mut expected) = (Vec::new(), Vec::new());
    for version in versions.filter(is_built_in).chain(["v1"]) {
        let served = get(&format!("/{}/{version}", if version == "v1" { "api" } else { "apis" }));
        let resources = || items(&served["resources"]);
        for resource in
            resources().filter(|resource| items(&resource["verbs"]).any(|verb| verb == "watch"))
        {
            let parent =
                json!({"apiVersion": version, "kind": resource["kind"], "namespaces": ["a"]});
            let name = format!("kind-{:03}", aggregations.len());
            aggregations
                .push(Make::default().aggregation(&name, json!({"parent": parent, "sources": []})));

            let scope = if resource["namespaced"] == true { "a" } else { "*" };
            let plural = text(&resource["name"]);
            if resources().any(|other| other["name"] == format!("{plural}/status")) {
                expected.push(format!("{scope}: get list watch {plural}"));
                expected.push(format!("{scope}: patch {plural}/status"));
            } else {
                expected.push(format!("{scope}: get list patch watch {plural}"));
            }
        }
    }
    let mut printed = summarize(&manifests(rbac(&aggregations, &[])));
    printed.retain(|line| !line.contains(": to "));
    assert!(aggregations.len() > 50);
    assert_eq!(printed, expected);

    plane.client().install_crd(&Crd::parent().cluster_scoped().manifest(&plane.group())).unwrap();
    let make = Make { api_version: format!("{}/v1", plane.group()), ..Make::default() };
    let discover = |optional: bool| {
        let spec = json!({"parent": {"namespaces": ["a"]}, "sources": [{"optional": optional}]});
        rbac(&[make.aggregation("main", spec)], &["--kubeconfig", path(&plane.user_kubeconfig())])
    };
    discover(false).exits(2, &["spec.sources[0].kind", "nor the cluster"]);
    let printed = manifests(discover(true).exits(0, &["the optional Child", "named childs"]));
    let expected = ["*: get list watch parents", "*: patch parents/status", "a: list watch childs"];
    assert_eq!(summarize(&printed)[..3], expected);
}

#[test]
fn every_shell_gets_completions_that_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Eval::empty().tributary(["completions", shell]).succeeds().stdout;
        assert!(script.contains("rbac") && script.contains("service-account"), "{shell}");
    }
}

#[test]
fn a_source_gets_the_kinds_that_it_names_or_else_every_kind_with_a_warning() {
    let run = |source: Value, namespaces: Value, args: &[&str]| {
        let parent = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespaces": namespaces});
        let aggregation =
            Make::default().aggregation("main", json!({"parent": parent, "sources": [source]}));
        let outcome = rbac(&[aggregation, Crd::child().manifest(GROUP)], args).succeeds();
        let stderr = outcome.stderr.clone();
        let mut lines = summarize(&manifests(outcome));
        lines.retain(|line| !line.contains("configmaps") && !line.contains(": to "));
        (lines, stderr)
    };
    let (flux, helm) =
        (json!({"inventory": {"format": "Flux"}}), json!({"inventory": {"format": "Helm"}}));

    let named =
        json!({"anyKind": {"include": ["deployment", "Child", "Node", "Pod"], "exclude": ["Pod"]}});
    let (lines, stderr) = run(named, json!(["a"]), &["--kinds", "Job"]);
    assert_eq!(lines, ["*: list watch nodes", "a: list watch deployments", "a: list watch childs"]);
    assert_eq!(stderr, "");

    let (lines, stderr) = run(json!({"anyKind": {}}), json!([]), &[]);
    assert_eq!(lines, ["*: list watch *"]);
    assert_mentions(&stderr, &["warning", "every kind in the cluster", "every Secret", "--kinds"]);
    let (lines, stderr) = run(flux.clone(), json!(["a"]), &[]);
    assert_mentions(&lines.join("\n"), &["a: list watch *", "*: list watch clusterroles"]);
    assert!(!lines.contains(&"*: list watch *".to_owned()));
    assert_mentions(&stderr, &["every kind in the namespace a"]);

    let (lines, stderr) = run(flux, json!([]), &["--kinds", "Service,Job.batch"]);
    assert_eq!(lines, ["*: list watch services", "*: list watch jobs"]);
    assert!(!stderr.contains("Secret"), "{stderr}");
    let in_members = merged(helm, json!({"clusters": {}}));
    assert_eq!(run(in_members.clone(), json!(["a"]), &[]).0, [""; 0]);
    let (lines, stderr) = run(in_members, json!(["a"]), &["--member", "--kinds", "Service"]);
    assert_eq!(lines, ["a: list watch secrets", "a: list watch services"]);
    assert_mentions(&stderr, &["every Secret in the namespace a"]);
    rbac(&[], &["--kinds", "*"]).exits(2, &["expected a kind"]);
}

#[test]
fn a_rollup_gets_a_role_for_the_kinds_that_it_names() {
    let make = Make::default().within("shop");
    let spec =
        json!({"helmRelease": "web", "kinds": ["Service", "Node"], "serviceAccountName": "reader"});
    let outcome =
        rbac(&[make.rollup("web", spec)], &[]).exits(0, &["rollups.enabled=true", "every Secret"]);
    let printed = manifests(outcome);
    assert_eq!(
        summarize(&printed),
        ["shop: list secrets", "shop: list services", "shop: to shop:reader"]
    );
    assert_eq!(printed[0]["metadata"]["name"], "tributary:rollup:web");

    let unnamed = [make.rollup("web", json!({"selector": {}}))];
    assert_eq!(rbac(&unnamed, &[]).exits(0, &["`view` role", "--kinds"]).stdout, "");
    let chosen = summarize(&manifests(rbac(&unnamed, &["--kinds", "Role"])));
    assert_eq!(chosen, ["shop: list roles", "shop: to tributary-system:tributary-viewer"]);
}
