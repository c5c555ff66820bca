//! The SDKs' adapters for Metacontroller's hooks: natively, and in a running operator.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::{Project, cargo};

use crate::support::{
    BINARY, Cluster, TRIBUTARY, assert_includes, assert_mentions, plugin, text, wait_for_value,
};

#[test]
fn both_adapters_speak_metacontrollers_format() {
    let cases: Vec<Value> =
        serde_saphyr::from_str(include_str!("metacontroller/cases.yaml")).unwrap();
    let scratch = TempDir::new().unwrap();
    for (language, program, script) in
        [("python", "python3", "run_cases.py"), ("js", "node", "run_cases.js")]
    {
        let project = project(&scratch.path().join(language), language, script);
        fs::write(project.dir().join("cases.json"), json!(cases).to_string()).unwrap();
        let mut command = project.command(program).unwrap();
        let printed = succeed(command.arg(script).env("PYTHONPATH", ".tributary"));
        let outcomes: Vec<Value> = serde_json::from_slice(&printed).unwrap();
        assert_eq!(outcomes.len(), cases.len());
        for (case, outcome) in cases.iter().zip(&outcomes) {
            println!("{language}: {}: {outcome}", case["name"]);
            assert_eq!(outcome.get("error").is_some(), case["expect"].get("error").is_some());
            for (key, expected) in case["expect"].as_object().unwrap() {
                if key == "error" {
                    assert_mentions(text(&outcome[key]), &[text(expected)]);
                } else {
                    assert_eq!(&outcome[key], expected, "{key}");
                }
            }
        }
    }
}

#[test]
fn a_hook_takes_over_existing_children_and_finalizes_them() {
    let scratch = TempDir::new().unwrap();
    let project = project(scratch.path(), "js", "reconcile.js");
    succeed(project.tributary().unwrap().args(["plugin", "build"]));
    let mut cluster = Cluster::new();
    cluster.write_plugin("hook.wasm", &fs::read(project.dir().join("plugin.wasm")).unwrap());
    cluster.create(plugin("hook", json!({})));

    let parent = cluster.add_parent("p", json!({"from": "original", "names": ["a", "b"]}));
    let uid = &parent["metadata"]["uid"];
    let config_map = |name: &str, owners: Value| {
        cluster.create(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": cluster.namespace(), "ownerReferences": owners},
            "data": {"value": "1"},
        }))
    };
    config_map("original", json!([]));
    // This is a child as Metacontroller leaves it.
    let owner = json!({
        "apiVersion": parent["apiVersion"], "kind": "Parent", "name": "p", "uid": uid,
        "controller": true, "blockOwnerDeletion": true,
    });
    let existing = config_map("a", json!([owner]));
    cluster.create(json!({
        "apiVersion": TRIBUTARY,
        "kind": "Controller",
        "metadata": {"name": "hook"},
        "spec": {
            "parent": {"apiVersion": parent["apiVersion"], "kind": "Parent"},
            "children": [{"name": "copies", "apiVersion": "v1", "kind": "ConfigMap", "prune": true}],
            "sources": [
                {"name": "configmaps", "apiVersion": "v1", "kind": "ConfigMap", "match": {"by": "Lookup"}},
            ],
            "plugin": {"name": "hook", "config": {
                "controller": {"spec": {"generateSelector": true}},
                "related": {"configmaps": "ConfigMap.v1"},
            }},
            "status": {"fields": ["*"]},
            "finalize": true,
        },
    }));
    cluster.serve();

    cluster.await_status("p", json!({"copies": ["a", "b", "last"], "observedGeneration": 1}));
    let maps = cluster.client().resource("v1", "ConfigMap", cluster.namespace());
    let kept = json!({"uid": existing["metadata"]["uid"], "labels": {"controller-uid": uid}});
    assert_includes(&maps.get("a").unwrap()["metadata"], kept);

    maps.merge_patch("original", &json!({"data": {"value": "2"}})).unwrap();
    wait_for_value("the copy to follow", json!("2"), || Ok(maps.get("a")?["data"]["value"].take()));

    cluster.parents().delete("p").unwrap();
    wait_for_value("the parent to go", 0, || Ok(cluster.parents().list()?.len()));
    assert_includes(&json!(maps.list().unwrap()), json!([{"metadata": {"name": "original"}}]));
}

/// A new project, with one of this test's files.
fn project(dir: &Path, language: &str, file: &str) -> Project {
    let project = Project::template(BINARY.as_ref(), dir, language, "reconcile").unwrap();
    let folder = cargo::workspace().join("tests/e2e/controllers/metacontroller");
    fs::copy(folder.join(file), dir.join(file)).unwrap();
    project
}

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
