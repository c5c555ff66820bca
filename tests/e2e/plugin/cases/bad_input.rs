use std::fs;

use serde_json::json;

use super::{CASES, PARENT, case, project, test};

#[test]
fn a_malformed_case_is_refused_with_its_line_and_cause() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
    let mut project = project(json!({}), "");
    for (text, message) in [
        (PARENT.to_owned(), "1: version: it is missing"),
        ("version: 2\nnovel: 1".to_owned(), "1: version: this release reads version 1"),
        ("- version: 1".to_owned(), "1: expected a case"),
        ("version: 1".to_owned(), "1: set exactly one of parent and transform"),
        (case("expcet: {}"), "4: expcet: unknown field; did you mean `expect`?"),
        (case("expect:\n  wakeup: null"), "5: wakeup: unknown field; did you mean `wakeUp`?"),
        (case("expect: {wakeUp: soon}"), "4: wakeUp: expected a time"),
        (case("expect: {error: a, status: {}}"), "4: status: a case that expects an error"),
        (case("expect: {object: {}}"), "4: object: it needs `transform`"),
        (case("expect: {error: ''}"), "4: error: expected a part"),
        (case("now: yesterday"), "4: now: expected a time"),
        (case("clusters: {a: {stael: true}}"), "4: clusters.a.stael: unknown field; did you mean"),
        (case("clusters: {local: {}}"), "4: the name local is reserved"),
        (case("answers: [{endpoint: a, expression: b, value: 1}]"), "4: endpoint: no Aggregation"),
        (case("aggregation: mian"), "4: aggregation: there is none named mian; did you mean"),
        (case("") + &case(""), "5: this field appears again"),
        (format!("version: 1\nparent: {pod}"), "2: the Aggregation's parents are of the kind"),
        (
            format!(
                "version: 1\nparent: {pod}\nconfig: {{reject: never}}\nexpect: {{error: never}}"
            ),
            "2: the Aggregation's parents are of the kind",
        ),
        (
            format!("version: 1\n{PARENT}\nobjects: [{pod}]"),
            "3: the Aggregation does not name Pod (v1); expected one of Child",
        ),
        (
            case("clusters: {a: {objects: [{apiVersion: v1, kind: Chidl, metadata: {name: a}}]}}"),
            "4: the Aggregation does not name Chidl (v1); did you mean Child (tributary.test/v1)?",
        ),
        (
            case("expect:\n  status:\n    a:\n    - {}\n    - b: 1\n      b: 2"),
            "9: this field appears again",
        ),
        (
            format!("version: 1\ntransform: {pod}"),
            "2: transform: the Aggregation has no transforms",
        ),
        (
            format!("version: 1\n{PARENT}\nobjects:\n- {pod}\n- kind: Pod"),
            "5: this object has no api",
        ),
    ] {
        project = project.file(CASES, text);
        test(&project, &[]).exits(2, &[&format!("tests/a.yaml:{message}")]);
    }
}

#[test]
fn a_project_that_lacks_a_part_says_which() {
    let project = project(json!({}), case(""));
    for (part, message) in [
        ("probe.wasm", "there is no мой plugin/probe.wasm; run `tributary plugin build`"),
        ("manifest.yaml", "there are no manifests"),
        ("tests/a.yaml", "мой plugin/tests: there are no cases"),
    ] {
        fs::remove_file(project.dir().join("мой plugin").join(part)).unwrap();
        test(&project, &[]).exits(2, &[message]);
    }
    project
        .tributary(["plugin", "test", "nowhere"])
        .exits(2, &["nowhere: expected a plugin's folder"]);
}
