//! `tributary import argocd`.

use std::fs;

use serde_json::{Value, json};
use tributary_testkit::{Kubectl, cargo, parse_yaml};

use super::allow_rollups;
use crate::support::{Cluster, Crd, Eval, Outcome, TRIBUTARY, assert_mentions, text};

fn import(files: &Eval, paths: &[&str]) -> Outcome {
    files.tributary(["import", "argocd"].iter().chain(paths))
}

/// Each printed rule as `GROUP/KIND=SCRIPT`.
fn rules(outcome: &Outcome) -> Vec<String> {
    let describe = |rule: &Value| {
        let [group, kind, lua] = ["group", "kind", "lua"].map(|field| text(&rule["spec"][field]));
        format!("{group}/{kind}={}", lua.trim())
    };
    parse_yaml(&outcome.stdout).unwrap().iter().map(describe).collect()
}

fn config_map(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: argocd-cm}}\ndata:{data}")
}

/// A checkout in the folder `argo-cd`.
fn checkout() -> Eval {
    let files = [
        ("a.io/Widget/health.lua", "widget()"),
        ("a.io/Widget/actions/pause/action.lua", "action()"),
        ("a.io/Widget/testdata/healthy.yaml", "kind: Widget"),
        ("_.b.io/_/health.lua", "any()"),
        ("x.b.io/Gadget/health.lua", "gadget()"),
        ("Service/health.lua", "service()"),
    ];
    files.into_iter().fold(Eval::empty(), |eval, (path, text)| {
        eval.file(format!("argo-cd/resource_customizations/{path}"), text)
    })
}

#[test]
fn both_forms_in_a_config_map_mean_what_they_do_in_argo_cd() {
    let data = r#"
  url: https://argocd.example.com
  resource.customizations.health.a.io_Widget: newer()
  resource.customizations.health.a.io_Blanked: ""
  resource.customizations.health.Service: core()
  resource.customizations.health.all: all()
  resource.customizations.health.a.io.Typo: typo()
  resource.customizations.health.a.io_Timed: return os.time()
  resource.customizations.useOpenLibs.a.io_Widget: "true"
  resource.customizations.actions.a.io_Other: "discovery.lua: x"
  resource.customizations: |
    a.io/Widget: {health.lua: older()}
    a.io/Blanked: {health.lua: blanked()}
    a.io/Ignored: {ignoreDifferences: "jsonPointers: [/spec]"}
    "*.b.io/*":
      health.lua.useOpenLibs: true
      health.lua: |
        wildcard()
"#;
    let outcome = import(&Eval::empty().stdin(config_map(data)), &["-"]).exits(
        0,
        &[
            "warning: <stdin>:10: resource.customizations.health.a.io.Typo: left out",
            "warning: <stdin>:11: resource.customizations.health.a.io_Timed: the script seems to \
             read the current time",
            "HealthRule argocd.timed.a.io",
        ],
    );
    let expected = [
        "/Service=core()",
        "*.b.io/*=wildcard()",
        "?*/*=all()",
        "a.io/Timed=return os.time()",
        "a.io/Widget=newer()",
    ];
    assert_eq!(rules(&outcome), expected);
}

#[test]
fn a_checkout_or_any_part_of_it_gives_the_same_rules() {
    let files = checkout();
    let whole = import(&files, &["argo-cd"]).succeeds();
    let expected =
        ["/Service=service()", "*.b.io/*=any()", "a.io/Widget=widget()", "x.b.io/Gadget=gadget()"];
    assert_eq!(rules(&whole), expected);
    assert_eq!(import(&files, &["argo-cd/resource_customizations"]), whole);
    for part in ["a.io", "a.io/Widget/", "a.io/Widget/health.lua"] {
        let part = import(&files, &[&format!("argo-cd/resource_customizations/{part}")]);
        assert_eq!(rules(&part), ["a.io/Widget=widget()"]);
        assert_mentions(&whole.stdout, &[&part.stdout]);
    }
}

#[test]
fn a_config_map_replaces_the_checkouts_scripts_even_with_a_wildcard() {
    let data = r#" {resource.customizations: '"*.io/Gadget": {health.lua: mine()}'}"#;
    let files = checkout().file("cm.yaml", config_map(data));
    let note = "note: cm.yaml:4: resource.customizations: *.io/Gadget replaces argo-cd/";
    let outcome = import(&files, &["cm.yaml", "argo-cd"]).exits(0, &[note]);
    let expected =
        ["/Service=service()", "*.b.io/*=any()", "*.io/Gadget=mine()", "a.io/Widget=widget()"];
    assert_eq!(rules(&outcome), expected);
}

#[test]
fn a_script_from_windows_with_tabs_and_trailing_spaces_prints_as_a_block() {
    let script = "\u{FEFF}if x then \r\n\treturn 'é'\r\nend";
    let files = Eval::empty().file("copy/a.io/Widget/health.lua", script);
    let block = "  lua: |-\n    if x then \n    \treturn 'é'\n    end\n";
    assert_mentions(&import(&files, &["copy"]).succeeds().stdout, &[block]);
}

#[test]
fn bad_input_names_its_file_and_prints_no_rule() {
    let block = |yaml: &str| config_map(&format!("\n  resource.customizations: '{yaml}'"));
    let files = checkout()
        .file("pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a}")
        .file("key.yaml", config_map("\n  resource.customizations.health.a_b_C: x()"))
        .file("map.yaml", config_map("\n  resource.customizations.health.Pod: {a: b}"))
        .file("syntax.yaml", block("a: [b"))
        .file("list.yaml", block("[a]"))
        .file("flat.yaml", block("a.io/B: x()"))
        .file("braces.yaml", block(r#""a.io/{B,C}": {health.lua: x()}"#))
        .file("none/README.md", "")
        .file("part/Widget/health.lua", "x()")
        .file("latin/a.io/Widget/health.lua", b"\n-- \xE9");
    for (path, message) in [
        ("absent.yaml", "absent.yaml: "),
        ("pod.yaml", "pod.yaml: it has no ConfigMap named argocd-cm"),
        ("key.yaml", "key.yaml:5: resource.customizations.health.a_b_C: expected"),
        ("map.yaml", "map.yaml:5: resource.customizations.health.Pod: expected text"),
        ("syntax.yaml", "syntax.yaml:5: resource.customizations:1: "),
        ("list.yaml", "list.yaml:5: resource.customizations: expected a map of kinds"),
        ("flat.yaml", "flat.yaml:5: resource.customizations: a.io/B: expected a map"),
        ("braces.yaml", "braces.yaml:5: resource.customizations: a.io/{B,C}: a HealthRule has no"),
        ("none", "none: it has no GROUP/KIND/health.lua"),
        ("part", "part/Widget/health.lua: its kind is unknown"),
        ("latin", "latin/a.io/Widget/health.lua:2: the text is not valid UTF-8"),
    ] {
        assert_eq!(import(&files, &["argo-cd", path]).exits(2, &[message]).stdout, "");
    }
    let files = files.file("empty.yaml", config_map(""));
    import(&files, &["empty.yaml"]).exits(2, &["empty.yaml: there is no health script"]);
}

#[test]
fn the_example_in_the_guide_works_and_kubectl_applies_any_import_at_once() {
    let mut cluster = Cluster::with_kinds(&[Crd::new("Database").without_status_subresource()]);
    allow_rollups(&cluster);
    cluster.serve();
    let guide = fs::read_to_string(cargo::workspace().join("docs/guides/from-argocd.md")).unwrap();
    let guide = guide
        .replace("example.com", &cluster.plane.group())
        .replace("namespace: shop", &format!("namespace: {}", cluster.namespace()));
    let blocks = guide.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let [argocd_cm, printed, objects] = blocks.collect::<Vec<_>>()[..] else {
        panic!("the guide has three YAML examples");
    };
    let files = checkout().file("cm.yaml", argocd_cm);
    assert_eq!(import(&files, &["cm.yaml"]).succeeds().stdout, printed);

    // These have the names that are hardest to make valid and unique.
    let long = format!("{}io/Widget", "a.".repeat(125));
    let keys = ["*.c.io/*", "any.c.io/Any", "any.c.io/ANY", "*/Th?ng*", "-.*./-", &long];
    let block: Value = keys.into_iter().map(|key| (key, json!({"health.lua": "x()"}))).collect();
    let data = json!({"resource.customizations": block.to_string()});
    let files = files.file("odd.yaml", config_map(&format!(" {data}")));
    let all = import(&files, &["argo-cd", "cm.yaml", "odd.yaml"]).succeeds().stdout;
    let files = files.file("all.yaml", format!("{all}---\n{objects}"));
    let path = files.dir().join("all.yaml");
    let apply = ["apply", "-f", path.to_str().unwrap()];
    let mut kubectl =
        Kubectl::start(&cluster.plane.kubeconfig(), cluster.namespace(), &apply).unwrap();
    assert!(kubectl.succeeds().unwrap(), "{}", kubectl.output());
    let rules = cluster.client().resource(TRIBUTARY, "HealthRule", "").list().unwrap();
    assert_eq!(rules.len(), 4 + 1 + keys.len());

    let message = "0 of 1 healthy; Database orders is Progressing: Restoring, 340s behind";
    assert_mentions(&guide, &[message]);
    let rollups = cluster.client().resource(TRIBUTARY, "Rollup", cluster.namespace());
    cluster.await_condition(&rollups, "shop", json!({"type": "Ready", "message": message}));
}
