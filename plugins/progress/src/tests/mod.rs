mod pieces;

use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Aggregate, Freshness, Group, Subject};

use crate::Progress;

const PROGRESS: &str = "workflows.argoproj.io/progress";
const NODE_ID: &str = "workflows.argoproj.io/node-id";

fn plugin(config: Value) -> Progress {
    testing::configure(&config.to_string()).unwrap()
}

fn pod(name: &str, phase: &str, annotations: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "ci", "annotations": annotations});
    json!({"kind": "Pod", "metadata": metadata, "status": {"phase": phase}})
}

fn running(name: &str, progress: impl Into<Value>) -> Value {
    pod(name, "Running", json!({PROGRESS: progress.into()}))
}

fn result(name: &str, progress: impl Into<Value>) -> Value {
    let metadata = json!({"name": name, "namespace": "ci"});
    json!({"kind": "WorkflowTaskResult", "metadata": metadata, "progress": progress.into()})
}

fn node(phase: &str, progress: &str) -> Value {
    json!({"type": "Pod", "phase": phase, "progress": progress})
}

/// The result of one call, having checked that it is the same in pieces.
fn run(plugin: &Progress, parent: &Value, children: &[Value]) -> Option<Value> {
    let case = Case::new(parent.clone()).children("tasks", children.to_vec());
    let whole = case.run(plugin).unwrap();
    if !children.is_empty() {
        assert_eq!(case.run_in_pieces(plugin, 1).unwrap(), whole, "in pieces");
    }
    whole.status
}

/// The parent's progress after a call, having checked that it does not depend on the children's
/// order, and that it stays when fed back.
#[track_caller]
fn progress(status: Value, children: &[Value]) -> Value {
    let plugin = Progress::default();
    let mut parent = json!({"status": status});
    let first = run(&plugin, &parent, children);
    assert_eq!(run(&plugin, &parent, &children.iter().rev().cloned().collect::<Vec<_>>()), first);
    if let Some(first) = &first {
        parent["status"]["progress"] = first["progress"].clone();
    }
    assert_eq!(run(&plugin, &parent, children), first);
    parent["status"]["progress"].take()
}

#[track_caller]
fn sum(children: &[Value]) -> Value {
    progress(Value::Null, children)
}

#[test]
fn no_tasks_are_zero_of_zero() {
    assert_eq!(sum(&[]), "0/0");
    assert_eq!(progress(json!({"phase": "Running", "progress": "3/4"}), &[]), "0/0");
}

#[test]
fn tasks_add_up_and_a_silent_one_is_one_unit() {
    let silent = pod("c", "Pending", Value::Null);
    assert_eq!(sum(&[running("a", "1/4"), result("b", "20/50"), silent]), "21/55");
}

#[test]
fn a_pod_and_its_result_count_once() {
    assert_eq!(sum(&[running("a", "0/10"), result("a", "4/10")]), "4/10");
    let named = pod("build-compile-7", "Running", json!({NODE_ID: "build-7"}));
    assert_eq!(sum(&[named.clone(), result("build-7", "4/10")]), "4/10");
    assert_eq!(sum(&[named, result("build-compile-7", "4/10")]), "4/11");
    assert_eq!(sum(&[pod("a", "Running", json!({NODE_ID: ""})), result("a", "4/10")]), "4/10");
}

#[test]
fn the_annotation_never_hides_a_report() {
    assert_eq!(sum(&[running("a", "90/100"), result("a", "1/5")]), "1/5");
    let recorded = json!({"nodes": {"a": node("Failed", "60/100")}});
    assert_eq!(progress(recorded, &[running("a", "0/100")]), "60/100");
}

#[test]
fn a_record_that_lags_hides_nothing() {
    let lagging = || json!({"nodes": {"a": node("Pending", "0/1")}});
    assert_eq!(progress(lagging(), &[running("a", "0/100")]), "0/100");
    assert_eq!(progress(lagging(), &[result("a", "7/9")]), "7/9");
}

#[test]
fn an_invalid_report_counts_as_none() {
    let texts = ["", "/", "1", "1/", "/2", "3/2", "0/0", "-1/2", "+1/2", "1/+2", "1.0/2", "1e1/20"];
    let more = [" 1/2", "1/2\n", "1/2/3", "a/b", "١/٢", "1/18446744073709551616"];
    let others = [json!(null), json!(1), json!(true), json!(["1/2"]), json!({"n": 1})];
    for invalid in texts.into_iter().chain(more).map(Value::from).chain(others) {
        assert_eq!(sum(&[running("a", "2/8"), result("a", invalid.clone())]), "2/8", "{invalid}");
        assert_eq!(sum(&[running("a", invalid.clone())]), "0/1", "{invalid}");
    }
}

#[test]
fn only_success_completes_a_task() {
    for (phase, expected) in [("Succeeded", "8/8"), ("Failed", "3/8"), ("Unknown", "3/8")] {
        assert_eq!(sum(&[pod("a", phase, json!({PROGRESS: "0/2"})), result("a", "3/8")]), expected);
    }
    assert_eq!(sum(&[pod("a", "Succeeded", json!({}))]), "1/1");
}

#[test]
fn a_result_can_say_that_its_task_succeeded() {
    for (phase, expected) in [("Succeeded", "8/8"), ("Failed", "3/8")] {
        let mut result = result("a", "3/8");
        result["phase"] = phase.into();
        assert_eq!(sum(&[result]), expected);
    }
}

#[test]
fn the_sum_never_overflows() {
    let most = format!("{0}/{0}", u64::MAX);
    let tasks = ["a", "b", "c"].map(|name| result(name, most.as_str()));
    let expected = "55340232221128654845/55340232221128654845";
    assert_eq!(sum(&tasks), expected);
    assert_eq!(progress(json!({"phase": "Failed", "progress": expected}), &tasks[1..]), expected);
}

#[test]
fn attempts_at_one_task_count_as_the_furthest() {
    let attempt = |name, phase, at| pod(name, phase, json!({NODE_ID: "0", PROGRESS: at}));
    let failed = attempt("a", "Failed", "8/10");
    assert_eq!(sum(&[failed.clone(), attempt("b", "Running", "2/10")]), "8/10");
    assert_eq!(sum(&[failed, attempt("b", "Succeeded", "2/12")]), "12/12");
}

#[test]
fn a_recorded_task_keeps_counting_as_its_objects_are_deleted() {
    let status = json!({"phase": "Running", "nodes": {
        "a": node("Succeeded", "9/10"),
        "b": node("Failed", "2/5"),
        "c": {"type": "Pod", "phase": "Pending"},
    }});
    let children = [pod("a", "Succeeded", json!({})), result("a", "9/10"), result("b", "2/5")];
    for deleted in 0..=children.len() {
        assert_eq!(progress(status.clone(), &children[deleted..]), "12/16");
    }
}

#[test]
fn nodes_that_run_no_pod_are_not_tasks() {
    let mut nodes = json!({"a": node("Running", "1/2"), "b": node("Omitted", "0/3")});
    for kind in ["DAG", "Steps", "StepGroup", "Retry", "Skipped", "Suspend", "Container"] {
        nodes[kind] = json!({"type": kind, "phase": "Running", "progress": "1/2"});
    }
    assert_eq!(progress(json!({"nodes": nodes}), &[]), "4/5");
}

#[test]
fn a_finished_parent_keeps_its_value_as_its_children_are_deleted() {
    let phases = ["Succeeded", "Failed", "Error"].map(|phase| json!({"phase": phase}));
    let conditions = ["Complete", "Failed"]
        .map(|kind| json!({"conditions": [{"type": kind, "status": "True"}]}));
    let children = [running("a", "0/5"), running("b", "10/10"), running("c", "10/10")];
    for mut status in phases.into_iter().chain(conditions) {
        status["progress"] = "20/25".into();
        for deleted in 0..=children.len() {
            assert_eq!(progress(status.clone(), &children[deleted..]), "20/25", "{status}");
        }
    }
    let unfinished = json!([{"type": "Complete", "status": "False"}]);
    assert_eq!(progress(json!({"conditions": unfinished, "progress": "20/25"}), &[]), "0/0");
}

#[test]
fn a_finished_parent_keeps_a_value_that_is_mapped_elsewhere() {
    let parent = json!({
        "metadata": {"annotations": {"example.com/progress": "20/20"}},
        "status": {"phase": "Succeeded"},
    });
    assert_eq!(run(&Progress::default(), &parent, &[running("a", "10/10")]), None);
    assert_eq!(run(&Progress::default(), &json!({"status": parent["status"]}), &[]), None);
}

#[test]
fn a_finished_parent_keeps_a_value_that_is_mapped_deeper_into_its_status() {
    let parent = json!({"status": {"phase": "Succeeded", "summary": {"done": "20/20"}}});
    assert_eq!(run(&Progress::default(), &parent, &[running("a", "10/10")]), None);
    // A node's progress is no earlier sum.
    let nodes = json!({"all": {"type": "DAG", "progress": "20/20"}});
    let status = json!({"phase": "Succeeded", "nodes": nodes});
    assert_eq!(progress(status, &[running("a", "10/10")]), "10/10");
}

#[test]
fn a_finished_parent_still_takes_its_last_reports() {
    let mut status = json!({"phase": "Succeeded", "progress": "5/10"});
    assert_eq!(progress(status.clone(), &[result("a", "10/10")]), "10/10");
    status["nodes"] = json!({"a": node("Succeeded", "10/10")});
    assert_eq!(progress(status, &[]), "10/10");
}

#[test]
fn tasks_of_one_name_in_two_clusters_or_namespaces_are_two_tasks() {
    let member = |freshness| -> Group {
        let mut group = testing::group("tasks", [running("a", "1/2")]);
        (group.cluster, group.freshness) = ("eu-1".into(), freshness);
        group
    };
    let mut elsewhere = running("a", "1/2");
    elsewhere["metadata"]["namespace"] = "other".into();
    let case = Case::new(json!({})).children("tasks", [running("a", "1/2"), elsewhere]);
    let with = |freshness| case.clone().group(member(freshness)).run(&Progress::default()).unwrap();
    assert_eq!(with(Freshness::Current).status, Some(json!({"progress": "3/6"})));
    assert_eq!(with(Freshness::Stale).status, Some(json!({"progress": "3/6"})));
    assert_eq!(with(Freshness::Unknown).status, None);
}

#[test]
fn fields_of_the_wrong_type_count_as_absent() {
    for odd in [json!(null), json!(7), json!("x"), json!([null, 1]), json!({"a": null, "b": []})] {
        let child = json!({"kind": "Pod", "metadata": {"annotations": odd}, "status": odd});
        let inside = json!({"phase": odd, "nodes": odd, "conditions": odd, "progress": odd});
        for parent in [json!({"metadata": odd, "status": odd}), json!({"status": inside})] {
            let status = run(&Progress::default(), &parent, &[child.clone(), json!({"kind": odd})]);
            assert_eq!(status, Some(json!({"progress": "0/1"})), "{odd}");
        }
    }
}

#[test]
fn the_field_and_the_annotations_are_configurable() {
    let plugin =
        plugin(json!({"field": "done", "progressAnnotation": "x.io/at", "taskAnnotation": "i"}));
    let annotations = json!({"x.io/at": "2/3", "i": "0", PROGRESS: "9/9"});
    let pods = ["a", "b"].map(|name| pod(name, "Running", annotations.clone()));
    assert_eq!(run(&plugin, &json!({}), &pods), Some(json!({"done": "2/3"})));
    let needs = plugin.check(&Subject::source("pods", "v1", "Pod")).unwrap();
    assert_eq!(
        needs.pointers().unwrap(),
        ["/metadata/annotations/x.io~1at", "/metadata/annotations/i", "/status/phase"],
    );
}

#[test]
fn only_what_is_read_is_asked_for() {
    let needs = |subject| Progress::default().check(&subject).unwrap().pointers().unwrap().to_vec();
    let results = Subject::source("results", "argoproj.io/v1alpha1", "WorkflowTaskResult");
    assert_eq!(needs(results), ["/phase", "/progress"]);
    assert_eq!(needs(Subject::source("jobs", "batch/v1", "Job")), [""; 0]);
    // Another controller's `status.progress` must not be taken for the stored sum.
    let parent = needs(Subject::parent("argoproj.io/v1alpha1", "Workflow"));
    assert!(parent.iter().all(|field| !"/status/progress".starts_with(field)), "{parent:?}");
}

#[test]
fn a_bad_config_is_refused_by_name() {
    for (name, value) in [
        ("field", ""),
        ("field", "/status/progress"),
        ("field", "phase"),
        ("progressAnnotation", "*"),
        ("progressAnnotation", "x.io~1at"),
        ("taskAnnotation", ""),
    ] {
        let error = plugin(json!({name: value})).check(&Subject::parent("v1", "X")).unwrap_err();
        assert!(error.to_string().starts_with(&format!("{name} {value:?} ")), "{error}");
    }
    assert!(testing::configure::<Progress>(r#"{"feild": "x"}"#).is_err());
}
