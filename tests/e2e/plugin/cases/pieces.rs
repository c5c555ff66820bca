use serde_json::json;

use super::{PARENT, project, reports, test};
use crate::support::{Make, component};

#[test]
fn a_case_is_also_computed_in_pieces_and_fails_if_they_give_another_result() {
    let children =
        json!([1, 2, 4].map(|value| Make::default().child(&format!("c{value}"), "shop", value)));
    let case = format!("version: 1\n{PARENT}\nobjects: {children}\nexpect: {{status: {{sum: 7}}}}");
    let run = |fault: Option<&str>, flags| {
        let project = project(json!({"plugin": {"config": {"fault": fault}}}), &case);
        test(&project.file("мой plugin/probe.wasm", component("tributary-test-pieces")), flags)
    };
    reports(run(None, &["--strict"]), 0, &["1 passed, 0 failed\n"]);
    let wrong = ["is not that of the whole", "-  sum: 7", "+  sum: 1", "0 passed, 1 failed"];
    reports(run(Some("WrongMerge"), &["--update"]), 1, &wrong);
    reports(run(Some("WrongSummary"), &[]), 1, &wrong[..2]);
    reports(run(Some("FailingMerge"), &[]), 0, &["it failed in pieces", "as told", "1 warning"]);
}
