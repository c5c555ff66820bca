//! `tributary plugin manifest`. The tests of `serve` and of the tutorial apply what it prints.

use serde_json::{Value, json};
use tributary_sandbox::digest;
use tributary_testkit::parse_yaml;

use crate::support::{Eval, Guest, Make, assert_includes, plugin};

const IMAGE: &str = "registry.example/team/ready_pods:1";

#[track_caller]
fn printed(here: &Eval, args: &[&str]) -> Vec<Value> {
    let outcome = here.tributary(["plugin", "manifest"].iter().chain(args));
    parse_yaml(&outcome.succeeds().stdout).unwrap()
}

#[test]
fn the_plugin_keeps_what_the_manifest_says_but_for_its_source() {
    let mine = plugin("mine", json!({"limits": {"timeout": "5s"}, "shared": true}));
    let aggregation = Make::default().aggregation("main", json!({}));
    let here = Eval::empty()
        .file("manifest.yaml", format!("{aggregation}\n---\n{mine}"))
        .file("plugin.wasm", Guest::default().build());
    let with_source = |source: Value| {
        let mut expected = mine.clone();
        expected["spec"]["source"] = source;
        expected
    };

    let private = json!({"image": IMAGE, "pullSecret": {"name": "login"}});
    assert_eq!(printed(&here, &[IMAGE, "--pull-secret", "login"]), [with_source(private)]);
    let all = printed(&here, &[".", "--all"]);
    let metadata = json!({"name": "mine", "namespace": "tributary-system"});
    assert_includes(&all[0], json!({"kind": "ConfigMap", "metadata": metadata}));
    assert_eq!(all[1..], [with_source(json!({"configMap": {"name": "mine"}})), aggregation]);
    assert_eq!(printed(&here, &[IMAGE, "--name", "canary"])[0]["metadata"]["name"], "canary");
}

#[test]
fn without_a_manifest_the_plugin_is_named_after_the_image_or_the_folder() {
    let here = Eval::empty().file("Ready Pods/plugin.wasm", Guest::default().build());
    for source in [IMAGE, "Ready Pods"] {
        assert_eq!(printed(&here, &[source]).pop().unwrap()["metadata"]["name"], "ready-pods");
    }
}

#[test]
fn nothing_is_printed_that_the_cluster_or_the_operator_would_refuse() {
    let pinned = plugin("a", json!({"sha256": digest(b"another")}));
    // A hash takes 32 bytes at least, however it is written and compressed.
    let noise: String = (0..33_000_u32).map(|at| digest(&at.to_le_bytes())).collect();
    let here = Eval::empty()
        .file("two.yaml", format!("{pinned}\n---\n{}", plugin("b", json!({}))))
        .file("good.wasm", Guest::default().build())
        .file("text.wasm", "hello")
        .file("large.wasm", noise);
    for (args, cause) in [
        ("my-plugin", "no such file or folder, and \"my-plugin\" names no registry"),
        ("out.d/absent.wasm", "cannot read it"),
        ("text.wasm", "not a WebAssembly component"),
        ("large.wasm", "a ConfigMap holds 1024 KiB"),
        ("good.wasm --plain-http", "go with an image"),
        ("good.wasm --name No", "lower-case"),
        ("good.wasm --all", "manifest.yaml"),
        ("good.wasm -f two.yaml", "give --name one of a, b"),
        ("good.wasm -f two.yaml --name a", "spec.sha256 asks for"),
    ] {
        let outcome = here.tributary(["plugin", "manifest"].into_iter().chain(args.split(' ')));
        assert_eq!(outcome.exits(2, &[cause]).stdout, "");
    }
}
