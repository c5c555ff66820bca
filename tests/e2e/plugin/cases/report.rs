use serde_json::json;

use super::{PARENT, case, project, reports, test};
use crate::support::{Crd, Eval, Guest, Make, assert_mentions};

#[test]
fn a_failing_case_shows_a_diff_with_the_log_and_the_wake_up() {
    let spec = json!({"requeueAfterMs": 90_000, "result": {"sum": 2.0}});
    let late = format!("version: 1\nname: late\nparent: {}\n", Make::default().parent("a", spec));
    let cases = [
        case("name: right\nexpect: {status: {sum: 5.0, count: 1}, wakeUp: null}"),
        late + "expect: {status: {count: 1, sum: 2}, wakeUp: 1m, logs: [aggregate a, never]}\n",
    ];
    let project = project(json!({}), cases.join("---\n"))
        .file("мой plugin/tsconfig.json", "{\n  // not JSON\n}")
        .file("мой plugin/node_modules/a/b.yaml", "kind: [");
    let expected = "\
ok      мой plugin/tests/a.yaml:1 right
        log info: aggregate shop
FAILED  мой plugin/tests/a.yaml:7 late
        log info: aggregate a
        wake-up: in 1m30s
        --- expected
        +++ actual
         logs:
         - aggregate a
        -- never
         status:
        -  count: 1
        +  count: 0
           sum: 2
        -wakeUp: 1m
        +wakeUp: 1m30s

1 passed, 1 failed
";
    let outcome = test(&project, &[]).exits(1, &["1 case failed"]);
    assert_eq!(outcome.stdout, expected);
    reports(test(&project, &["--run", "right"]), 0, &["1 passed, 0 failed"]);
    test(&project, &["--run", "plugin"]).exits(2, &["no case has \"plugin\""]);
}

#[test]
fn a_status_that_never_settles_and_an_undeclared_field_are_warned_of() {
    let cases = [
        case("config: {unstable: true}\nexpect: {status: {count: 1, sum: 5, calls: 1}}"),
        case("config: {fields: [/status]}\nexpect: {status: {count: 1, sum: 0}}"),
        case("config: {fields: [/spec/value]}\nexpect: {status: {count: 1, sum: 5}}"),
    ];
    let project = project(json!({}), cases.join("---\n"));
    let parts = [
        "warning: the status changes when it is fed back in",
        "+  calls: 2",
        "warning: the plugin reads /spec/value of source children, which",
        "+  sum: 5",
        "3 passed, 0 failed, 2 warnings",
    ];
    reports(test(&project, &[]), 0, &parts);
    reports(test(&project, &["--strict"]), 1, &["1 passed, 2 failed"]);
}

#[test]
fn a_status_that_the_folders_crd_would_prune_is_warned_of() {
    let crd = |properties| {
        let schema = json!({"type": "object", "properties": properties});
        Crd::parent().status_schema(schema).manifest("tributary.test").to_string()
    };
    let project = project(json!({}), case("expect: {status: {count: 1, sum: 5}}"))
        .file("мой plugin/crd.json", crd(json!({"sum": {"type": "integer"}})));
    let parts =
        ["crd.json:1 lacks /status/count, which", "+++ as stored", "-  count: 1", "1 warning"];
    reports(test(&project, &[]), 0, &parts);
    let project = project.file("мой plugin/crd.json", crd(json!({"sum": {}, "count": {}})));
    reports(test(&project, &["--strict"]), 0, &["1 passed, 0 failed\n"]);
}

#[test]
fn an_expected_error_is_matched_against_the_plugins_own_message() {
    let rejected = |text| case(&format!("config: {{reject: too low}}\nexpect: {{error: {text}}}"));
    let project = project(json!({}), ["low", "rejects"].map(rejected).join("---\n"));
    reports(test(&project, &[]), 1, &["-error: rejects", "+error: too low", "1 passed, 1 failed"]);
}

#[test]
fn a_guessed_scope_is_noted_with_advice_that_a_case_can_follow() {
    let children =
        ["a", "b"].map(|namespace| Make::default().within(namespace).child("web", "shop", 1));
    let project = project(json!({}), format!("version: 1\n{PARENT}\nobjects: {}", json!(children)));
    test(&project, &["--update"]).exits(0, &["cluster-scoped; if it is not, give the parent one"]);
}

#[test]
fn a_transform_is_warned_of_a_field_that_it_reads_and_not_of_one_that_it_hands_on() {
    let case = |spec| {
        let child =
            Make::default().object("tributary.test/v1", "Child", "web", json!({"spec": spec}));
        let mut expected = child.clone();
        expected["spec"] = json!({"a": 1});
        expected["markers"] = json!(["m"]);
        let config = json!({"fields": ["/spec/a"], "marker": "m"});
        json!({"version": 1, "transform": child, "config": config, "expect": {"object": expected}})
    };
    let cases = [json!({"a": 1, "b": [2]}), json!({"a": 1, "misbehave": "none"})].map(case);
    let sources = json!({"sources": [{"transforms": [{"name": "probe"}]}]});
    let project = project(sources, format!("{}\n---\n{}\n", cases[0], cases[1]));
    let parts = ["reads /spec/misbehave of source children", "2 passed, 0 failed, 1 warning\n"];
    reports(test(&project, &[]), 0, &parts);
}

#[test]
fn a_trap_shows_the_panic_first_and_the_runtimes_frames_on_request_in_a_case_and_in_eval() {
    let (panic, own) = ("the probe was asked to panic", "tributary_test_probe::");
    let runtime = "at core::panicking::panic_fmt";
    let project = project(json!({}), case("config: {misbehave: panic}\nexpect: {status: {}}"));
    let report = reports(test(&project, &[]), 1, &[own, "RUST_LOG=plugin=debug"]);
    assert_mentions(report.lines().nth(1).unwrap(), &[panic]);
    assert!(!report.contains(runtime), "{report}");
    reports(test(&project.env("RUST_LOG", "plugin=debug"), &[]), 1, &[panic, own, runtime]);

    let make = Make::default();
    let parent = make.parent("shop", json!({"misbehave": "panic"}));
    let eval = Eval::new().objects([make.aggregation("main", json!({})), parent]);
    let stderr = eval.run().exits(1, &[own]).stderr;
    assert_mentions(stderr.lines().next().unwrap(), &[panic]);
    assert!(!stderr.contains(runtime), "{stderr}");
    eval.env("RUST_LOG", "plugin=debug").run().exits(1, &[panic, own, runtime]);
}

#[test]
fn a_recursion_takes_one_line_of_a_backtrace() {
    let guest =
        Guest { module: "(func $deep (call $deep))", apply: "(call $deep)", ..Guest::default() };
    let project = project(json!({}), case("")).file("мой plugin/probe.wasm", guest.build());
    let report = reports(test(&project, &[]), 1, &["call stack exhausted", "--update records"]);
    assert_mentions(&report, &["at deep (32 times)"]);
}

#[test]
fn built_in_plugins_need_no_component_and_a_case_picks_its_aggregation() {
    let make = Make::default();
    let status = json!({"fields": ["progress"], "conditions": null});
    let source = json!({"transforms": [{"builtin": "prune", "config": {"drop": ["/status"]}}]});
    let spec = json!({"plugin": {"builtin": "progress"}, "sources": [source], "status": status});
    let case = "\
version: 1
transform: {apiVersion: tributary.test/v1, kind: Child, metadata: {name: a}, spec: {b: 1, c: 2}}
config: {drop: [/spec/b]}
expect:
  object: {apiVersion: tributary.test/v1, kind: Child, metadata: {name: a}, spec: {c: 2}}
";
    let project = Eval::empty()
        .file("one.yaml", make.aggregation("one", spec.clone()).to_string())
        .file("two.json", make.aggregation("two", spec).to_string())
        .file("tests/a.yaml", case);
    project.tributary(["plugin", "test"]).exits(2, &["a.yaml:1: aggregation", "one, two"]);
    let project = project.file("tests/a.yaml", format!("{case}aggregation: two\n"));
    reports(project.tributary(["plugin", "test"]), 0, &["1 passed"]);
}
