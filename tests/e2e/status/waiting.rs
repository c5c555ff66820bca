//! `--wait`, as a CI job sees it.

use serde_json::json;
use tributary_testkit::lease;

use super::fixture::{PULL_FAILURE, Place, rollout, stuck};
use crate::support::assert_mentions;

#[test]
fn a_wait_reports_each_change_once_and_outlasts_the_first_object_of_a_release() {
    let plane = lease();
    let place = Place::of(&plane);
    let waiting = place.start("-l app=shop --wait --settle-for 1h --fail-fast");
    waiting.await_progress("Missing: no objects found");
    place.add("v1", "ConfigMap", "settings", json!({}));
    waiting.await_progress("Healthy: 1 of 1 healthy");

    let deployment = place.workload("Deployment", "web", json!({}));
    let pod = place.break_rollout(&deployment);
    let backing_off =
        "Pod/web-1-a of Deployment/web  Degraded: container web is in ImagePullBackOff";
    waiting.await_progress(backing_off);
    place.set_status(&pod, &stuck("ErrImagePull", "not found"));
    waiting.await_progress("ErrImagePull");
    place.set_status(&pod, &stuck("ImagePullBackOff", PULL_FAILURE));

    let timed_out = place.status("deployment/web --wait --timeout 100ms --fail-fast");
    assert_mentions(&timed_out.exits(1, &["Timed out after 100ms."]).stdout, &[PULL_FAILURE]);
    let stopped = place.status("deployment/web --wait --fail-fast=pods");
    assert_mentions(
        &stopped.exits(1, &["because Pod/web-1-a is Degraded"]).stdout,
        &[PULL_FAILURE],
    );

    let patient = place.start("deployment/web --wait --settle-for 0s");
    patient.await_progress(backing_off);
    place.set_status(&deployment, &rollout(1));
    patient.end().exits(0, &["Deployment/web  Healthy"]);
    waiting.await_progress("Healthy: 2 of 2 healthy");

    let late =
        json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
    place.set_status(&deployment, &json!({"conditions": [late]}));
    let outcome = waiting.end().exits(1, &["because Deployment/web is Degraded"]);
    assert_mentions(&outcome.stdout, &[PULL_FAILURE, "\nDegraded: 1 of 2 healthy\n"]);
    assert_eq!(outcome.stderr.matches(backing_off).count(), 1, "{}", outcome.stderr);
    assert!(!outcome.stderr.contains(['\u{1b}', '\r']), "{:?}", outcome.stderr);

    // A Healthy verdict may settle after the timeout, so that it never comes with a failure.
    place.status("configmap/settings --wait --timeout 1ms --settle-for 200ms").succeeds();
}
