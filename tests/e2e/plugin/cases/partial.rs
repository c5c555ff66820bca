//! `statusIncludes`.

use std::fs;

use serde_json::json;

use super::{CASES, project, reports, test};

/// The write adds `count` and `sum` to this status.
const PARENT: &str = "\
parent:
  apiVersion: tributary.test/v1
  kind: Parent
  metadata: {name: shop}
  status:
    zones: [a, b]
    last: {by: me, at: 1}
    conditions:
    - {type: Synced, status: 'True', reason: Done, message: ''}
    - {type: Ready, status: 'False', reason: Waiting, message: ''}";

fn cases(expectations: &[&str]) -> String {
    let case = |expect| format!("version: 1\n{PARENT}\nexpect:\n  {expect}\n");
    expectations.iter().map(case).collect::<Vec<_>>().join("---\n")
}

#[test]
fn only_what_is_listed_must_match() {
    let passing = [
        "statusIncludes: {count: 0.0, absent: null, last: {by: me}}",
        "statusIncludes: {conditions: [{type: Ready, status: 'False'}, {type: Synced}], zones: [b]}",
    ];
    reports(test(&project(json!({}), cases(&passing)), &[]), 0, &["2 passed"]);
    let failing = [
        "status: {count: 0}",
        "statusIncludes: {count: null}",
        "statusIncludes: {absent: {a: 1}}",
        "statusIncludes: {zones: []}",
        "statusIncludes: {last: {}}",
        "statusIncludes: {zones: [a, b, c]}",
        "statusIncludes: {conditions: [{type: Ready, status: 'True'}]}",
    ];
    reports(test(&project(json!({}), cases(&failing)), &[]), 1, &["0 passed, 7 failed"]);
}

#[test]
fn an_update_changes_the_listed_values_and_loses_nothing_that_is_listed() {
    let kept = [
        "statusIncludes: {conditions: [{type: Gone, status: 'True'}]}",
        "statusIncludes: {absent: [{a: 1}]}",
        "statusIncludes: {count: 0}\nconfig: {misbehave: error}",
    ];
    let file = |first| cases(&[&[first], &kept[..]].concat());
    let before =
        "statusIncludes: {count: 7, conditions: [{type: Ready, status: 'True', reason: Done}]}";
    let project = project(json!({}), file(before));
    let parts = ["3 failed, 1 updated", "--update leaves this case alone"];
    reports(test(&project, &["--update"]), 1, &parts);
    let after = "statusIncludes: {count: 0, conditions: [{type: Ready, status: \"False\", reason: Waiting}]}";
    assert_eq!(fs::read_to_string(project.dir().join(CASES)).unwrap(), file(after));
}

#[test]
fn a_part_that_checks_nothing_or_stands_beside_another_result_is_refused() {
    for (expect, cause) in [
        ("statusIncludes: {}", "at least one field"),
        ("statusIncludes:", "at least one field"),
        ("{statusIncludes: {a: 1}, status: {a: 1}}", "keep one of them"),
        ("{statusIncludes: {a: 1}, error: boom}", "expects an error has no result"),
    ] {
        test(&project(json!({}), cases(&[expect])), &[]).exits(2, &["statusIncludes", cause]);
    }
}
