use serde_json::{Value, json};
use tributary_sdk::Result;
use tributary_sdk::testing::{Case, Reconciled};

use crate::IndexedJobs;

/// A job with five indexes, of which two run at once.
fn job(status: Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main"}]}});
    let spec = json!({"completions": 5, "parallelism": 2, "template": template});
    json!({"metadata": {"name": "job"}, "spec": spec, "status": status})
}

fn run(job: Value, pods: &[(usize, &str)]) -> Result<Reconciled> {
    let pods = pods.iter().map(|(index, phase)| {
        json!({"metadata": {"name": format!("job-{index}")}, "status": {"phase": phase}})
    });
    Case::new(job).children("pods", pods).reconcile(&IndexedJobs)
}

fn wanted(result: &Reconciled) -> Vec<&Value> {
    result.children.iter().map(|child| &child.object["metadata"]["name"]).collect()
}

/// The statuses of `Complete` and `Failed`.
fn conditions(result: &Reconciled) -> [&Value; 2] {
    [0, 1].map(|at| &result.status.as_ref().unwrap()["conditions"][at]["status"])
}

#[test]
fn a_finished_pod_is_held_and_makes_room_for_the_next() {
    assert_eq!(wanted(&run(job(json!({})), &[]).unwrap()), ["job-0", "job-1"]);

    let result = run(job(json!({})), &[(0, "Running"), (1, "Succeeded"), (2, "Failed")]).unwrap();
    assert_eq!(wanted(&result), ["job-0", "job-3"]);
    let held: Vec<_> = result.held.iter().map(|child| child.name.as_deref().unwrap()).collect();
    assert_eq!(held, ["job-1", "job-2"]);
    assert_eq!(conditions(&result), ["False", "False"]);
    let status = result.status.unwrap();
    assert_eq!([&status["active"], &status["succeeded"], &status["failed"]], [1, 1, 1]);
}

#[test]
fn a_recorded_index_never_runs_again() {
    let recorded = json!({"succeededIndexes": "0-1", "failedIndexes": "3"});
    let result = run(job(recorded), &[(2, "Succeeded"), (3, "Running")]).unwrap();
    assert_eq!(wanted(&result), ["job-4"]);
    let status = result.status.unwrap();
    assert_eq!([&status["succeededIndexes"], &status["failedIndexes"]], ["0-2", "3"]);
}

#[test]
fn a_job_ends_as_complete_or_as_failed() {
    let recorded = || job(json!({"succeededIndexes": "0,2-4"}));
    let result = run(recorded(), &[(1, "Succeeded")]).unwrap();
    assert_eq!(conditions(&result), ["True", "False"]);
    let result = run(recorded(), &[(1, "Failed")]).unwrap();
    assert_eq!(conditions(&result), ["False", "True"]);
    assert!(result.children.is_empty());
    assert_eq!(result.status.unwrap()["succeededIndexes"], "0,2-4");
}

#[test]
fn lowering_the_parallelism_stops_no_pod() {
    let mut paused = job(json!({}));
    paused["spec"]["parallelism"] = 0.into();
    let result = run(paused, &[(0, "Running"), (1, "Pending")]).unwrap();
    assert_eq!(wanted(&result), ["job-0", "job-1"]);
}

#[test]
fn a_pod_is_the_template_with_its_index() {
    let mut job = job(json!({"succeededIndexes": "0-3"}));
    let own = json!({"name": "MODE", "value": "fast"});
    job["spec"]["template"] = json!({
        "metadata": {"name": "mine", "namespace": "other", "labels": {"app": "a"}},
        "spec": {"containers": [{"name": "main", "env": [own]}], "nodeName": "n"},
    });
    let index = json!({"name": "JOB_COMPLETION_INDEX", "value": "4"});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "job-4", "labels": {"app": "a", "demo.tributary.dev/index": "4"}},
        "spec": {
            "containers": [{"name": "main", "env": [index, own]}],
            "nodeName": "n",
            "restartPolicy": "Never",
        },
    });
    assert_eq!(run(job, &[]).unwrap().children[0].object, pod);
}

#[test]
fn a_damaged_record_and_a_template_that_cannot_finish_are_errors() {
    for ranges in ["x", "1-0", "3-1", "0-5", "-1", "0,,1"] {
        let error = run(job(json!({"failedIndexes": ranges})), &[]).unwrap_err();
        assert!(error.to_string().contains("not a range"), "{ranges}: {error}");
    }
    let mut endless = job(json!({}));
    endless["spec"]["template"]["spec"]["restartPolicy"] = "Always".into();
    assert!(run(endless, &[]).unwrap_err().to_string().contains("restartPolicy"));
}
