//! `plugin test` on a Controller's cases.

use std::fs;

use serde_json::{Value, json};
use tributary_manifests::yaml;

use super::fixture::config_map;
use super::tools::{OLD_PASSWORD, PASSWORD, assert_no_password, child_of, controller, secret};
use crate::support::{Eval, Make, Outcome, assert_mentions, component, merged, plugin};

const CASES: &str = "tests/cases.yaml";

fn project(others: &[Value], cases: &[Value]) -> Eval {
    let own = [plugin("verbatim", json!({})), controller(json!({"finalize": true}))];
    Eval::empty()
        .file("verbatim.wasm", component("tributary-test-controller"))
        .file("manifest.yaml", yaml::documents(own.iter().chain(others)).unwrap())
        .file(CASES, yaml::documents(cases).unwrap())
}

fn case(name: &str, spec: Value, rest: Value) -> Value {
    merged(
        json!({"version": 1, "name": name, "parent": Make::default().parent("shop", spec)}),
        rest,
    )
}

fn test(project: &Eval, flags: &[&str]) -> Outcome {
    project.tributary(["plugin", "test"].iter().chain(flags))
}

#[test]
fn cases_compare_children_and_update_records_them_without_secret_values() {
    let (a, b) = (config_map("a", "1"), config_map("b", "2"));
    let objects = ["x", "y"].map(|name| child_of("shop", config_map(name, "0")));
    let mut recorded = case("recorded", json!({}), json!({"objects": objects}));
    recorded["parent"]["spec"] =
        json!({"children": [secret("login", PASSWORD[0])], "held": [["v1", "Secret", ""]]});
    let deleted = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
    let login = json!({"children": [secret("login", PASSWORD[0])]});
    let cases = [
        recorded,
        case("order", json!({"children": [a, b]}), json!({"expect": {"children": [b, a]}})),
        case("silent", json!({}), json!({"objects": objects, "expect": {"children": []}})),
        case(
            "done",
            json!({"finalized": true}),
            json!({"parent": deleted, "expect": {"children": []}}),
        ),
        case(
            "value",
            login.clone(),
            json!({"expect": {"children": [secret("login", OLD_PASSWORD[0])]}}),
        ),
        case("equal", login.clone(), json!({"controller": "main", "expect": login})),
        case(
            "names",
            json!({}),
            json!({"objects": objects, "expect": {"deleted": ["ConfigMap/y", "ConfigMap/x"]}}),
        ),
    ];
    let project = project(&[], &cases);
    let report = test(&project, &[]).exits(1, &["5 cases failed"]).stdout;
    let changed_key = "-    password: (hidden, old)\n        +    password: (hidden, new)\n";
    assert_mentions(&report, &["+- ConfigMap/x", "+finalized: true", changed_key, "2 passed"]);
    assert_no_password(&report);

    let report = test(&project, &["--update"]).exits(1, &["1 case failed"]).stdout;
    assert_mentions(&report, &["a Secret's value would no longer be compared", "4 updated"]);
    assert_no_password(&report);
    let rewritten = fs::read_to_string(project.dir().join(CASES)).unwrap();
    let updated: Vec<Value> = serde_saphyr::from_multiple(&rewritten).unwrap();
    let hidden = json!({"stringData": {"password": "(hidden)", "user": "(hidden)"}});
    let expected = json!({
        "children": [merged(secret("login", ""), hidden)],
        "held": ["Secret/*"],
        "deleted": ["ConfigMap/x", "ConfigMap/y"],
        "status": {"healthy": 0, "total": 2},
    });
    assert_eq!(updated[0]["expect"], expected);
    assert_eq!(updated[1]["expect"], json!({"children": [a, b]}));
    assert_eq!(updated[4..], cases[4..]);
    test(&project, &[]).exits(1, &["1 case failed"]);
}

#[test]
fn a_field_that_reconcile_reads_without_declaring_it_is_named() {
    let spec = json!({"children": [config_map("a", "1")], "held": [["v1", "Secret", "b"]]});
    let rest =
        json!({"config": {"fields": ["/spec/children"]}, "expect": {"children": spec["children"]}});
    let report = test(&project(&[], &[case("narrow", spec, rest)]), &[]).succeeds().stdout;
    assert_mentions(
        &report,
        &["reads /spec/held/*/* of the parent, which its `check` does not ask for"],
    );
}

#[test]
fn a_case_that_mixes_up_controllers_and_aggregations_is_refused() {
    let aggregation = Make::default().aggregation("sum", json!({"plugin": {"name": "verbatim"}}));
    for (rest, cause) in [
        (json!({}), "name one of sum; or write `controller: main`"),
        (json!({"aggregation": "main"}), "there is none named main; or write `controller: main`"),
        (json!({"aggregation": "sum", "controller": "main"}), "set only one of"),
        (
            json!({"aggregation": "sum", "expect": {"held": []}}),
            "only a Controller writes children",
        ),
        (json!({"expect": {"error": "no", "deleted": []}}), "expects an error has no result"),
        (json!({"expect": {"held": "ConfigMap/a"}}), "held"),
    ] {
        let project = project(std::slice::from_ref(&aggregation), &[case("bad", json!({}), rest)]);
        test(&project, &[]).exits(2, &[cause]);
    }
}
