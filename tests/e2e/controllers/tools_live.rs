//! `eval --live` and `explain` for a Controller's parents.

use std::path::Path;

use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Requests, Verb};

use super::fixture::{ControlledCluster, MAIN, config_map};
use super::tools::{OLD_PASSWORD, PASSWORD, assert_no_password, secret};
use super::tools_rights::{account_with, apply_printed_roles};
use crate::support::{Crd, Eval, Outcome, assert_mentions, merged, wait_for};

fn live(cluster: &ControlledCluster, kubeconfig: &Path, files: &[Value]) -> Eval {
    let eval = Eval::empty().env("KUBECONFIG", kubeconfig).objects(files.iter().cloned());
    eval.args(["--live", "--plugin-dir"]).args([cluster.plugin_dir()])
}

fn explain(cluster: &ControlledCluster, parent: &str) -> Outcome {
    let group = cluster.make.api_version.replace("/v1", "");
    explain_object(cluster, &format!("parent.{group}/{parent}"))
}

fn explain_object(cluster: &ControlledCluster, object: &str) -> Outcome {
    let folder = cluster.plugin_dir().to_str().unwrap();
    let args =
        ["explain", object, "-n", cluster.namespace(), "--plugin-dir", folder, "--show-input"];
    Eval::empty().env("KUBECONFIG", cluster.plane.kubeconfig()).tributary(args)
}

/// A Service of which only the address, which is immutable, and a label can differ.
fn service(name: &str, address: Option<&str>, label: &str) -> Value {
    let mut spec = json!({"ports": [{"port": 80}]});
    address.into_iter().for_each(|address| spec["clusterIP"] = address.into());
    let metadata = json!({"name": name, "labels": {"label": label}});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
}

#[test]
fn a_preview_tries_each_write_as_a_dry_run_and_explain_says_why() {
    let children = json!([
        {"name": "configs", "apiVersion": "v1", "kind": "ConfigMap", "adopt": true},
        {"name": "secrets", "apiVersion": "v1", "kind": "Secret"},
        {"name": "services", "apiVersion": "v1", "kind": "Service", "update": "Recreate"},
    ]);
    let cluster = ControlledCluster::new().run(json!({"children": children}));
    let (make, namespace) = (&cluster.make, cluster.namespace());
    let plain = |names: &[&str]| names.iter().map(|name| config_map(name, "1")).collect::<Vec<_>>();
    let mut before = plain(&["same", "changed", "edited", "waiting", "unwanted"]);
    before.push(secret("login", OLD_PASSWORD[0]));
    before.extend(["replaced", "labelled"].map(|name| service(name, None, "old")));
    cluster.want("shop", before);
    cluster.want("bad", plain(&["stays"]));
    cluster.want("rival", plain(&["spare"]));
    for parent in ["shop", "bad", "rival"] {
        cluster.await_parent(parent, "True", &[]);
    }
    let proxy = Proxy::start(cluster.client()).unwrap();
    assert_eq!(live(&cluster, &proxy.kubeconfig(), &[]).run_as("diff").succeeds().stdout, "");
    assert_mentions(&explain(&cluster, "shop").succeeds().stdout, &["There is nothing to write."]);

    cluster.control(MAIN, json!({"children": children, "suspend": true}));
    cluster.await_controller(MAIN, json!({"reason": "Suspended"}));
    cluster.config_maps().merge_patch("edited", &json!({"data": {"value": "theirs"}})).unwrap();
    cluster.create(make.object("v1", "ConfigMap", "orphan", json!({"data": {"value": "free"}})));
    let mut after = plain(&["same", "edited", "new"]);
    after.extend([
        config_map("changed", "2"),
        secret("login", PASSWORD[0]),
        service("fresh", None, "new"),
    ]);
    after.extend([service("replaced", Some("None"), "old"), service("labelled", None, "new")]);
    let invalid = merged(config_map("invalid", ""), json!({"data": {"no spaces": ""}}));
    let specs = [
        ("shop", json!({"children": after, "held": [["v1", "ConfigMap", "waiting"]]})),
        ("bad", json!({"children": [invalid]})),
        ("rival", json!({"children": plain(&["same"])})),
        // An adoption keeps deletions back, so it has a parent of its own, which is only in the files.
        ("foster", json!({"children": plain(&["orphan"])})),
    ];
    let files: Vec<_> = specs.iter().map(|(name, spec)| make.parent(name, spec.clone())).collect();

    let refusal = format!("ConfigMap {namespace}/invalid: the server refuses it");
    let preview = live(&cluster, &proxy.kubeconfig(), &files).run_as("diff").exits(1, &[&refusal]);
    let diff = preview.stdout.replace(namespace, "NS");
    assert_mentions(
        &diff,
        &[
            "--- ConfigMap NS/new (absent)\n+++ ConfigMap NS/new (dry run)\n",
            // Only the server knows this default.
            "+  sessionAffinity: None\n",
            "-  value: \"1\"\n+  value: \"2\"\n",
            "#   restore   ConfigMap NS/edited: someone has changed",
            "-  value: theirs\n",
            "-  password: (hidden, old)\n+  password: (hidden, new)\n   user: (hidden)\n",
            "#   held      ConfigMap NS/waiting: the spec holds it\n",
            "+++ ConfigMap NS/unwanted (absent)\n",
            "# Service NS/replaced: it is deleted and created again\n",
            "# Service NS/labelled: only its metadata changes",
            "-  value: free\n+  value: \"1\"\n",
            "+    name: foster\n",
            "# ConfigMap NS/stays: it stays as it is",
            "#   conflict  ConfigMap NS/same: it belongs to Parent shop",
            "#   kept      ConfigMap NS/spare",
        ],
    );
    for noise in
        ["managedFields", "resourceVersion", "tributary.dev/applied", "--- ConfigMap NS/same"]
    {
        assert!(!diff.contains(noise), "{noise} is in:\n{diff}");
    }
    assert_no_password(&(diff + &preview.stderr));
    let mut writes = proxy.requests(&Requests::all());
    writes.retain(|request| !matches!(request.verb, Verb::Get | Verb::List | Verb::Other));
    // A delete has the option in its body.
    writes.retain(|request| request.verb != Verb::Delete);
    assert!(!writes.is_empty() && writes.iter().all(|request| request.query("dryRun").is_some()));
    assert_eq!(cluster.config_maps().get("changed").unwrap()["data"]["value"], "1");
    let names = ["changed", "edited", "orphan", "same", "spare", "stays", "unwanted", "waiting"];
    assert_eq!(cluster.config_map_names(), names);

    for (name, spec) in &specs[..3] {
        cluster.set_spec(name, spec.clone());
    }
    let shop = explain(&cluster, "shop").succeeds().stdout;
    assert_mentions(
        &shop,
        &[
            "Controller main\n",
            "Plugin:   verbatim\n",
            "ConfigMap/same  Healthy\n  │   └── wanted: the plugin returns it\n",
            "ConfigMap/new  Missing\n",
            "to be restored: someone has changed",
            "ConfigMap/waiting  Healthy\n  │   └── held back: the spec holds it\n",
            "to be deleted: it is no longer wanted",
            "password: (hidden)",
            "Some children have yet to be written:\n  - The Controller is suspended",
        ],
    );
    assert_no_password(&shop);
    let rival = explain(&cluster, "rival").succeeds().stdout;
    assert_mentions(&rival, &["in conflict: it belongs to Parent shop", "not wanted, but kept: "]);
    let child = explain_object(&cluster, "configmap/same").succeeds().stdout;
    assert_mentions(&child, &["Controller main may write it as a child", "Parent/shop"]);

    let existing = ["Existing children", "same  Healthy", "login  Healthy"];
    cluster.set_spec("shop", json!({"error": "it is broken"}));
    let failed = explain(&cluster, "shop").exits(1, &[]).stdout;
    assert_mentions(&failed, &[&existing[..], &["it is broken"]].concat());
    assert_no_password(&failed);

    cluster.set_spec("shop", json!({}));
    cluster.control("younger", json!({"status": null}));
    let both = explain(&cluster, "shop").exits(1, &[]).stdout;
    let (_, younger) = both.split_once("Controller younger\n").unwrap();
    assert!(younger.contains("Conflict") && !younger.contains("to be deleted"), "{both}");
}

#[test]
fn a_preview_impersonates_the_account_and_says_what_it_cannot_try() {
    let cluster = ControlledCluster::with_parent_kind(Crd::parent().cluster_scoped());
    let (namespace, planned) = (cluster.namespace(), format!("{}-planned", cluster.namespace()));
    let children = json!([
        {"name": "configs", "apiVersion": "v1", "kind": "ConfigMap"},
        {"name": "spaces", "apiVersion": "v1", "kind": "Namespace"},
    ]);
    let account = json!({"namespace": namespace, "name": "writer"});
    let controller =
        cluster.control(namespace, json!({"children": children, "serviceAccount": account}));
    let within = |namespace| {
        merged(config_map("settings", "1"), json!({"metadata": {"namespace": namespace}}))
    };
    let space = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": planned}});
    let spec = json!({"children": [within(namespace), within(&planned), space]});
    let files = [cluster.make.parent("team", spec)];
    let preview = |kubeconfig: &Path| live(&cluster, kubeconfig, &files).run_as("diff");

    let user = format!("system:serviceaccount:{namespace}:writer");
    preview(&cluster.plane.kubeconfig())
        .exits(1, &["the server refuses it", &user, "cannot patch"]);
    apply_printed_roles(&cluster, &controller);
    let printed = wait_for("the roles to take effect", || {
        let outcome = preview(&cluster.plane.kubeconfig());
        anyhow::ensure!(outcome.code == Some(0), "{}", outcome.stderr);
        Ok(outcome.stdout)
    });
    assert_mentions(
        &printed.replace(namespace, "NS"),
        &[
            "+++ Namespace NS-planned (dry run)\n",
            "+++ ConfigMap NS/settings (dry run)\n",
            "# ConfigMap NS-planned/settings: not tried on the server, because its Namespace is only planned\n",
            "+++ ConfigMap NS-planned/settings (wanted)\n",
        ],
    );

    let reads = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    let reader = account_with(&cluster, "reader", reads);
    let refused = preview(reader.path()).exits(1, &[&format!("you may not impersonate {user}")]);
    assert_mentions(&refused.stdout, &[&format!("+++ ConfigMap {namespace}/settings (wanted)\n")]);
}
