//! HealthRules in the input.

use serde_json::{Value, json};

use super::dynamic::{judging, of_shop};
use super::{clean, eval_file};
use crate::support::{Eval, Guest, Make, TRIBUTARY, assert_includes, merged};

#[test]
fn a_rule_judges_its_kind_in_named_and_dynamic_sources_and_in_rollups() {
    let make = Make::default();
    let rule = |kind: &str, judge: Value| {
        let spec = merged(json!({"group": "*.test", "kind": kind}), judge);
        json!({"apiVersion": TRIBUTARY, "kind": "HealthRule", "metadata": {"name": kind.to_lowercase()}, "spec": spec})
    };
    let object = |kind| {
        of_shop(make.object(&make.api_version, kind, "web", json!({"status": {"mood": "sad"}})))
    };
    let paused = Guest {
        result: r#"{"health":{"status":"Suspended","message":"paused"}}"#,
        ..Guest::default()
    };
    let objects = [
        rule(
            "Child",
            json!({"cel": {"current": "status.mood == 'glad'", "failed": "status.mood == 'sad'"}}),
        ),
        rule("Widget", json!({"plugin": {"name": "judge"}})),
        make.aggregation("named", judging(json!({}))),
        make.aggregation(
            "dynamic",
            merged(judging(json!({"anyKind": {}})), json!({"parent": {"kind": "Top"}})),
        ),
        make.parent("shop", json!({})),
        make.object(&make.api_version, "Top", "shop", json!({})),
        make.rollup("shop", json!({"selector": {"matchLabels": {"parent": "shop"}}})),
        object("Child"),
        object("Widget"),
    ];
    let eval = Eval::empty().plugin("judge", paused.build(), json!({})).objects(objects);
    let parents = eval.run().succeeds().parents();
    assert_eq!(parents.len(), 3);
    let (child, widget) = (json!({"status": "Degraded"}), json!({"message": "paused"}));
    for parent in parents {
        let unhealthy =
            if parent["kind"] == "Parent" { json!([child]) } else { json!([child, widget]) };
        assert_includes(&parent["status"], json!({"unhealthy": unhealthy}));
    }
}

#[test]
fn an_invalid_rule_is_reported_with_its_file_and_line() {
    const RULE: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: HealthRule
metadata: {name: widgets}
spec:
  group: example.com
  kind: Widget
";
    for (rest, parts) in [
        ("", ["input.yaml:4", "exactly one of"]),
        ("  cel: {curent: 'true'}", ["input.yaml:7", "did you mean `current`?"]),
        ("  cel: {current: 'status.a =='}", ["input.yaml:7", "current"]),
        ("  lua: 'return {'", ["input.yaml:7", "spec.lua"]),
        ("  plugin: {name: mine}", ["input.yaml:7", "no Plugin named mine"]),
    ] {
        let outcome = eval_file(format!("{RULE}{rest}\n---\n{}", clean()));
        assert_eq!(outcome.exits(2, &parts).stdout, "");
    }
}

#[test]
fn kinds_that_are_listed_at_the_same_time_are_all_judged() {
    let make = Make::default();
    let spec = json!({"group": "a.test", "kind": "*", "cel": {"current": "status.up"}});
    let widget = |number: usize| {
        let (kind, name) = (format!("Widget{}", number % 20), format!("w{number}"));
        make.object("a.test/v1", &kind, &name, json!({"status": {"up": true}}))
    };
    let rule = make.object(TRIBUTARY, "HealthRule", "all", json!({"spec": spec}));
    let eval = Eval::empty().objects([rule, make.rollup("all", json!({"selector": {}}))]);
    let status = eval.objects((0..100).map(widget)).run().succeeds().status("all");
    assert_includes(&status, json!({"healthy": 100, "total": 100}));
}
