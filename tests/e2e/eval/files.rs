//! `eval` reads files however people save and arrange them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tributary_testkit::parse_yaml;

use super::{AGGREGATION, NOW, PARENT, PODS, clean, eval_file};
use crate::support::{Eval, Guest, Make, assert_includes, assert_mentions, merged, plugin};

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let expected = eval_file(clean()).succeeds().status("shop");
    assert_includes(&expected, json!({"health": "Degraded", "total": 2}));
    assert_mentions(&expected.to_string(), &["café fermé"]);

    let windows = format!("\u{feff}{}", clean().replace('\n', "\r\n"));
    let with_pods = |pods: &str| [AGGREGATION, PARENT, pods].join("---\n");
    let from_server = |object| {
        let metadata = json!({"uid": "1", "resourceVersion": "7", "creationTimestamp": NOW, "managedFields": [{}]});
        merged(object, json!({"metadata": metadata}))
    };
    let dumped: Vec<_> = parse_yaml(&clean()).unwrap().into_iter().map(from_server).collect();
    let untyped = |pod| merged(pod, json!({"apiVersion": null, "kind": null}));
    let untyped: Vec<_> = parse_yaml(PODS).unwrap().into_iter().map(untyped).collect();
    let anchored = "\
apiVersion: v1
kind: List
items:
- &pod
  apiVersion: v1
  kind: Pod
  metadata: &metadata {name: a, labels: {parent: shop}}
  status: {phase: Succeeded}
- <<: *pod
  metadata: {<<: *metadata, name: b}
  status: {phase: Failed, message: café fermé}
";
    let unrelated = "---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
    let files: [(&str, Vec<u8>); 8] = [
        ("a BOM and CRLF", windows.clone().into()),
        ("UTF-16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        (
            "comments",
            format!("# Top\n---\n{}---\n", clean().replace("---\n", "--- # A\n\n---\n")).into(),
        ),
        ("anchors", with_pods(anchored).into()),
        (
            "a dump",
            format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": dumped})).into(),
        ),
        (
            "a PodList",
            with_pods(
                &json!({"apiVersion": "v1", "kind": "PodList", "items": untyped}).to_string(),
            )
            .into(),
        ),
        ("no namespaces", clean().replace(", namespace: default", "").into()),
        ("other kinds", (clean() + unrelated).into()),
    ];
    for (what, bytes) in files {
        assert_eq!(eval_file(bytes).succeeds().status("shop"), expected, "with {what}");
    }
}

#[test]
fn a_list_of_several_pages_gives_every_child_to_a_parent_and_to_a_rollup() {
    let rollup = "apiVersion: tributary.dev/v1alpha1\nkind: Rollup\nmetadata: {name: all}\n\
                  spec: {selector: {}, kinds: [Pod]}\n";
    let pod = |number| format!("- metadata: {{name: p{number}, labels: {{parent: shop}}}}\n");
    let pods =
        format!("apiVersion: v1\nkind: PodList\nitems:\n{}", (0..501).map(pod).collect::<String>());
    let outcome = eval_file([AGGREGATION, PARENT, rollup, &pods].join("---\n")).succeeds();
    assert_eq!([&outcome.status("shop")["total"], &outcome.status("all")["total"]], [501, 501]);
}

#[test]
fn plain_scalars_are_read_as_kubectl_reads_them() {
    let spec =
        "spec: {values: [yes, Off, 0o17, 017, 0x1f, 1_000, 1e3, 1.0, ~, 2026-01-01, 1:30]}\n";
    let outcome = eval_file([AGGREGATION, &format!("{PARENT}{spec}")].join("---\n")).succeeds();
    let values = json!([true, false, 15, 15, 31, 1000, 1000, 1, null, "2026-01-01", "1:30"]);
    assert_eq!(outcome.parent("shop")["spec"]["values"], values);
}

#[test]
fn input_comes_from_files_folders_and_stdin() {
    let expected = eval_file(clean()).succeeds().stdout;
    let eval = Eval::empty()
        .file("manifests/aggregation.yaml", AGGREGATION)
        .file("manifests/parent.yml", PARENT)
        .file("manifests/README.md", "# Not: a: manifest")
        .file("pods.yaml", PODS)
        .stdin(PODS);
    for paths in [
        "-f manifests -f pods.yaml",
        "-f - -f manifests/",
        "-f manifests/parent.yml pods.yaml manifests/aggregation.yaml",
    ] {
        let args = ["eval", "-o", "json", "--now", NOW].into_iter().chain(paths.split(' '));
        assert_eq!(eval.tributary(args).succeeds().stdout, expected, "{paths}");
    }
}

#[test]
fn the_namespace_flag_applies_to_objects_with_no_namespace() {
    let bare = PARENT.replace(", namespace: default", "");
    let pods = PODS.replace("name: a, namespace: default", "name: a, namespace: team");
    let eval = Eval::empty().stdin([AGGREGATION, &bare, &pods].join("---\n"));
    let outcome = eval.tributary(["eval", "-f", "-", "-o", "json", "-n", "team"]).succeeds();
    assert_includes(&outcome.status("shop"), json!({"health": "Healthy", "total": 1}));
}

#[test]
fn a_plugin_is_found_beside_its_manifest_or_in_a_config_map_of_the_input() {
    let make = Make::default();
    let tagged = |eval: Eval| -> Value {
        let overrides = json!({"plugin": {"name": "mine"}, "status": {"fields": ["tag"]}});
        let objects = [make.aggregation("main", overrides), make.parent("shop", json!({}))];
        eval.objects(objects).run().succeeds().status("shop")["tag"].take()
    };

    let beside = Eval::empty()
        .file("mine.wasm", Guest::tagging("in the working folder"))
        .file("plugins/mine.wasm", Guest::tagging("beside"))
        .file("plugins/mine.json", plugin("mine", json!({})).to_string())
        .args(["-f", "plugins"]);
    assert_eq!(tagged(beside), "beside");

    let data = json!({"binaryData": {"v2": BASE64_STANDARD.encode(Guest::tagging("inside"))}});
    let source = json!({"file": null, "configMap": {"name": "code", "key": "v2"}});
    let inside =
        [make.object("v1", "ConfigMap", "code", data), plugin("mine", json!({"source": source}))];
    assert_eq!(tagged(Eval::empty().objects(inside)), "inside");
}
