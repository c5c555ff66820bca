//! One child's verdict.

use serde_json::{Value, json};
use tributary_sdk::testing;

use super::{object, plugin, reduce, verdict};
use crate::Health;

const DEPLOYMENT: &str = "apps/v1/Deployment";
const WIDGET: &str = "example.com/v1/Widget";

/// `expected` is the level, and optionally `: ` and the whole message.
#[track_caller]
fn expect(type_: &str, spec: &Value, status: Value, expected: &str) {
    let child = object(type_, json!({"spec": spec, "status": status}));
    let verdict = verdict(&plugin("{}"), &child);
    let (level, message) = expected.split_once(": ").unzip();
    assert_eq!(verdict["status"], level.unwrap_or(expected), "{verdict} for {child}");
    assert!(message.is_none_or(|message| verdict["message"] == message), "{verdict}");
}

/// A status with these conditions, each written `Type=Status` or `Type=Status/Reason`.
fn conditions(entries: &[&str]) -> Value {
    let entries = entries.iter().map(|entry| {
        let mut parts = entry.split(['=', '/']);
        json!({"type": parts.next(), "status": parts.next(), "reason": parts.next()})
    });
    json!({"observedGeneration": 2, "conditions": Value::from_iter(entries)})
}

#[test]
fn a_deployment_is_healthy_once_its_rollout_is_complete() {
    let spec = &json!({"replicas": 3});
    let counts = |all: u32, updated: u32, available: u32| json!({"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
    expect(DEPLOYMENT, spec, counts(3, 3, 3), "Healthy: ");
    expect(DEPLOYMENT, spec, counts(3, 1, 3), "Progressing: 1 of 3 replicas are updated");
    expect(DEPLOYMENT, spec, counts(4, 3, 4), "Progressing: old replicas still running: 1");
    expect(DEPLOYMENT, spec, counts(3, 3, 2), "Progressing: 2 of 3 replicas are available");
    expect(DEPLOYMENT, &json!({"replicas": 0}), json!({"observedGeneration": 2}), "Healthy");
    expect(DEPLOYMENT, &json!({"paused": true}), counts(3, 1, 1), "Suspended");
    expect(
        DEPLOYMENT,
        spec,
        conditions(&["Progressing=False/ProgressDeadlineExceeded"]),
        "Degraded",
    );
}

#[test]
fn a_stateful_set_follows_its_update_strategy() {
    let check = |strategy: Value, ready: u32, updated: u32, current: &str, expected| {
        let status = json!({
            "observedGeneration": 2, "readyReplicas": ready, "updatedReplicas": updated,
            "currentRevision": current, "updateRevision": "new",
        });
        let spec = json!({"replicas": 3, "updateStrategy": strategy});
        expect("apps/v1/StatefulSet", &spec, status, expected);
    };
    let from = |partition: u32| json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}});
    check(from(0), 3, 3, "new", "Healthy");
    check(from(0), 2, 3, "new", "Progressing: 2 of 3 replicas are ready");
    check(from(1), 3, 1, "old", "Progressing: 1 of 2 replicas are updated");
    check(from(1), 3, 2, "old", "Healthy");
    check(from(9), 3, 0, "old", "Healthy");
    check(json!({"type": "OnDelete"}), 3, 0, "old", "Healthy");
    check(
        json!({"type": "RollingUpdate"}),
        3,
        1,
        "old",
        "Progressing: revision new is rolling out",
    );
    check(json!({"type": "RollingUpdate"}), 3, 3, "new", "Healthy");
}

#[test]
fn a_daemon_set_waits_for_every_node() {
    let check = |strategy: &str, updated: u32, available: u32, expected| {
        let status = json!({
            "observedGeneration": 2, "desiredNumberScheduled": 3,
            "updatedNumberScheduled": updated, "numberAvailable": available,
        });
        expect(
            "apps/v1/DaemonSet",
            &json!({"updateStrategy": {"type": strategy}}),
            status,
            expected,
        );
    };
    check("RollingUpdate", 3, 3, "Healthy");
    check("RollingUpdate", 2, 3, "Progressing: 2 of 3 pods are updated");
    check("RollingUpdate", 3, 1, "Progressing: 1 of 3 pods are available");
    check("OnDelete", 0, 3, "Healthy");
}

#[test]
fn a_replica_set_is_degraded_when_it_cannot_create_pods() {
    let check =
        |status, expected| expect("apps/v1/ReplicaSet", &json!({"replicas": 2}), status, expected);
    check(json!({"observedGeneration": 2, "availableReplicas": 2}), "Healthy");
    check(conditions(&["ReplicaFailure=False"]), "Progressing: 0 of 2 replicas are available");
    check(conditions(&["ReplicaFailure=True/FailedCreate"]), "Degraded: FailedCreate");
}

#[test]
fn a_pod_is_judged_by_its_phase_its_restart_policy_and_its_containers() {
    let check = |policy: &str, phase: &str, ready: &str, mut container: Value, expected| {
        container["name"] = "app".into();
        let status = json!({
            "phase": phase, "conditions": [{"type": "Ready", "status": ready}],
            "containerStatuses": [container],
        });
        expect("v1/Pod", &json!({"restartPolicy": policy}), status, expected);
    };
    let waiting = |reason: &str| json!({"state": {"waiting": {"reason": reason}}});
    let ended = |reason: &str, code: i32| json!({"state": {"terminated": {"reason": reason, "exitCode": code}}});
    let restarted = || json!({"lastState": {"terminated": {"exitCode": 1}}});

    check("Always", "Running", "True", restarted(), "Healthy");
    check("Always", "Running", "False", json!({}), "Progressing");
    check("Always", "Running", "False", restarted(), "Degraded");
    check("Always", "Pending", "False", waiting("ContainerCreating"), "Progressing");
    check("Always", "Pending", "False", waiting("ErrImagePull"), "Degraded");
    check("Always", "Pending", "False", waiting("CreateContainerConfigError"), "Degraded");
    check(
        "Always",
        "Running",
        "False",
        waiting("CrashLoopBackOff"),
        "Degraded: container app is in CrashLoopBackOff",
    );
    check("Never", "Pending", "False", waiting("ImagePullBackOff"), "Progressing");
    check("OnFailure", "Running", "True", json!({}), "Progressing");
    check("Never", "Succeeded", "False", ended("Completed", 0), "Healthy");
    check(
        "Never",
        "Failed",
        "False",
        ended("Error", 3),
        "Degraded: container app exited with code 3",
    );
    check(
        "Never",
        "Failed",
        "False",
        ended("OOMKilled", 137),
        "Degraded: container app was OOMKilled",
    );
    check("Always", "Unknown", "True", json!({}), "Unknown");

    let check = |status, expected| expect("v1/Pod", &json!({}), status, expected);
    check(json!({"phase": "Failed", "message": "evicted"}), "Degraded: evicted");
    check(json!({"phase": "Succeeded", "observedGeneration": 1}), "Healthy");
    let init = json!([{"name": "setup", "state": {"terminated": {"exitCode": 1}}}]);
    check(
        json!({"phase": "Failed", "initContainerStatuses": init}),
        "Degraded: container setup exited with code 1",
    );
}

#[test]
fn a_job_is_healthy_only_when_complete() {
    let check =
        |entries, expected| expect("batch/v1/Job", &json!({}), conditions(entries), expected);
    check(&["Suspended=False", "Complete=True"], "Healthy");
    check(&["Failed=True/BackoffLimitExceeded"], "Degraded: BackoffLimitExceeded");
    check(&["Suspended=True"], "Suspended");
    check(&["Suspended=False/JobResumed"], "Progressing");
    check(&["Complete=False", "Failed=False"], "Progressing");
}

#[test]
fn claims_and_api_services_follow_their_one_signal() {
    for (phase, expected) in
        [("Bound", "Healthy"), ("Pending", "Progressing"), ("Lost", "Degraded"), ("Odd", "Unknown")]
    {
        expect("v1/PersistentVolumeClaim", &json!({}), json!({"phase": phase}), expected);
    }
    for (entry, expected) in [("Available=True", "Healthy"), ("Available=False", "Progressing")] {
        expect("apiregistration.k8s.io/v1/APIService", &json!({}), conditions(&[entry]), expected);
    }
}

#[test]
fn load_balancers_wait_for_an_address() {
    let balancer = &json!({"type": "LoadBalancer"});
    for type_ in ["v1/Service", "networking.k8s.io/v1/Ingress"] {
        expect(type_, balancer, json!({"loadBalancer": {"ingress": []}}), "Progressing");
        expect(
            type_,
            balancer,
            json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}),
            "Healthy",
        );
    }
    expect("v1/Service", &json!({"type": "ClusterIP"}), json!({"loadBalancer": {}}), "Healthy");
}

#[test]
fn an_autoscaler_has_the_same_verdict_in_both_versions() {
    for (entries, expected) in [
        (&["AbleToScale=True"][..], "Healthy"),
        (&["ScalingLimited=True"], "Healthy"),
        (&["AbleToScale=False/BackoffBoth"], "Progressing"),
        (&["AbleToScale=False/FailedGetScale"], "Degraded"),
        (&["ScalingActive=False/FailedGetResourceMetric", "AbleToScale=True"], "Degraded"),
        (&["AbleToScale=True", "ScalingActive=False/FailedGetResourceMetric"], "Healthy"),
    ] {
        expect("autoscaling/v2/HorizontalPodAutoscaler", &json!({}), conditions(entries), expected);
        let text = conditions(entries)["conditions"].to_string();
        let metadata = json!({"annotations": {"autoscaling.alpha.kubernetes.io/conditions": text}});
        let v1 = object("autoscaling/v1/HorizontalPodAutoscaler", json!({"metadata": metadata}));
        assert_eq!(verdict(&plugin("{}"), &v1)["status"], expected);
    }
}

#[test]
fn a_pending_pod_names_what_holds_it_up() {
    let check = |policy: &str, mut status: Value, cause: &str| {
        status["phase"] = "Pending".into();
        let spec = json!({"restartPolicy": policy});
        expect("v1/Pod", &spec, status, &format!("Progressing: {cause}"));
    };
    let stuck = |reason| json!([{"name": "c", "state": {"waiting": {"reason": reason}}}]);
    let crashing = json!({"initContainerStatuses": stuck("CrashLoopBackOff")});
    check("Always", crashing, "container c is in CrashLoopBackOff");
    let pulling = json!({"containerStatuses": stuck("ErrImagePull")});
    check("Never", pulling, "container c is in ErrImagePull");
    let unplaced = conditions(&["PodScheduled=False/Unschedulable"]);
    check("Always", unplaced, "not scheduled: Unschedulable");
    check("Always", conditions(&["PodScheduled=True"]), "pending");
    check("Always", json!({"containerStatuses": stuck("ContainerCreating")}), "pending");
}

#[test]
fn a_generation_that_only_conditions_record_is_waited_for() {
    const BEHIND: &str = "Progressing: generation 2 has not been observed yet";
    let at =
        |type_, observed| json!({"type": type_, "status": "True", "observedGeneration": observed});
    let check = |type_, status, expected| expect(type_, &json!({}), status, expected);
    let autoscaler = "autoscaling/v2/HorizontalPodAutoscaler";
    check(autoscaler, json!({"conditions": [at("AbleToScale", 1)]}), BEHIND);
    check(autoscaler, json!({"conditions": [at("AbleToScale", 2)]}), "Healthy");
    check(WIDGET, json!({"conditions": [at("Accepted", 1), at("Programmed", 1)]}), BEHIND);
    check(WIDGET, json!({"conditions": [at("Accepted", 1), at("Programmed", 2)]}), "Healthy");
    check(WIDGET, json!({"observedGeneration": 2, "conditions": [at("Accepted", 1)]}), "Healthy");
}

#[test]
fn other_kinds_follow_the_kstatus_conventions() {
    for type_ in [WIDGET, "example.com/v1/Deployment", "v1/Node"] {
        let check = |entries, expected| expect(type_, &json!({}), conditions(entries), expected);
        check(&["Ready=True", "Stalled=False", "Reconciling=False"], "Healthy");
        check(&["Ready=False"], "Progressing: Ready is False");
        check(&["Ready=Unknown"], "Progressing");
        check(&["Ready=True", "Reconciling=True/Upgrading"], "Progressing: Upgrading");
        check(&["Reconciling=True", "Stalled=True/BadSpec"], "Degraded: BadSpec");
    }
    expect(WIDGET, &json!({}), json!({"replicas": "many", "phase": 3}), "Healthy");
    expect("v1/Namespace", &json!({}), json!({"phase": "Active"}), "Healthy");
}

#[test]
fn a_child_that_has_not_observed_its_generation_is_progressing() {
    let lagging = "Progressing: generation 2 has not been observed yet";
    let ready = |observed: i64| json!([{"type": "Ready", "status": "True", "observedGeneration": observed}]);
    for type_ in [
        DEPLOYMENT,
        "apps/v1/StatefulSet",
        "apps/v1/DaemonSet",
        "apps/v1/ReplicaSet",
        "v1/Pod",
        WIDGET,
    ] {
        let status = json!({"observedGeneration": 1, "conditions": ready(2)});
        expect(type_, &json!({"replicas": 0}), status, lagging);
    }
    expect(DEPLOYMENT, &json!({"paused": true}), json!({"observedGeneration": 1}), lagging);
    expect("v1/Pod", &json!({}), json!({"phase": "Running", "conditions": ready(1)}), lagging);
    expect(WIDGET, &json!({}), json!({"observedGeneration": 2, "conditions": ready(1)}), lagging);
    expect(WIDGET, &json!({}), json!({"observedGeneration": "1", "conditions": ready(2)}), lagging);
    expect(
        WIDGET,
        &json!({}),
        json!({"observedGeneration": "7f9c", "conditions": ready(2)}),
        "Healthy",
    );
}

#[test]
fn a_workload_from_a_file_with_no_generation_is_judged_by_its_counters() {
    let status = json!({"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
    let child = object(DEPLOYMENT, json!({"metadata": {"generation": null}, "status": status}));
    assert_eq!(verdict(&plugin("{}"), &child)["status"], "Healthy");
}

#[test]
fn a_child_being_deleted_is_progressing() {
    for type_ in ["v1/ConfigMap", WIDGET, "v1/Service"] {
        let metadata = json!({"deletionTimestamp": "2026-01-01T00:00:00Z"});
        let child =
            object(type_, json!({"metadata": metadata, "status": conditions(&["Ready=True"])}));
        assert_eq!(
            verdict(&plugin("{}"), &child),
            json!({"status": "Progressing", "message": "being deleted"})
        );
    }
}

#[test]
fn an_absent_null_or_empty_status_is_never_a_success() {
    let types = "apps/v1/Deployment apps/v1/StatefulSet apps/v1/DaemonSet apps/v1/ReplicaSet v1/Pod \
        batch/v1/Job v1/PersistentVolumeClaim v1/Service networking.k8s.io/v1/Ingress v1/Node \
        autoscaling/v1/HorizontalPodAutoscaler autoscaling/v2/HorizontalPodAutoscaler \
        apiregistration.k8s.io/v1/APIService example.com/v1/Widget gateway.networking.k8s.io/v1/Gateway";
    for type_ in types.split(' ') {
        for generation in [json!(1), json!(null)] {
            for mut fields in [
                json!({}),
                json!({"status": null}),
                json!({"status": {}}),
                json!({"status": {"conditions": null}}),
                json!({"status": {"conditions": []}}),
                json!({"status": {"conditions": [null, {}]}}),
            ] {
                fields["spec"] = json!({"replicas": 0, "type": "LoadBalancer"});
                fields["metadata"] = json!({"generation": generation});
                let child = object(type_, fields);
                assert_ne!(verdict(&plugin("{}"), &child)["status"], "Healthy", "{child}");
            }
        }
    }
}

#[test]
fn a_kind_that_has_no_status_is_healthy_if_built_in_or_listed() {
    let level =
        |config, type_, fields| verdict(&plugin(config), &object(type_, fields))["status"].clone();
    assert_eq!(level("{}", "v1/ConfigMap", json!({})), "Healthy");
    assert_eq!(level("{}", "rbac.authorization.k8s.io/v1/Role", json!({})), "Healthy");
    let priority_level = "flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration";
    assert_eq!(level("{}", priority_level, json!({"status": {}})), "Healthy");
    assert_eq!(level("{}", "example.com/v1/ConfigMap", json!({})), "Progressing");
    let listed = r#"{"statusless": ["Widget"]}"#;
    assert_eq!(level(listed, WIDGET, json!({})), "Healthy");
    assert_eq!(level(listed, WIDGET, json!({"status": conditions(&["Stalled=True"])})), "Degraded");
    assert_eq!(level(r#"{"statusless": ["Widget.example.com"]}"#, WIDGET, json!({})), "Healthy");
    assert_eq!(level(r#"{"statusless": ["Widget.other.org"]}"#, WIDGET, json!({})), "Progressing");

    let error = testing::configure::<Health>(r#"{"statusless": ["v1/Widget"]}"#).err().unwrap();
    assert!(error.to_string().contains("statusless[0]: \"v1/Widget\" is not a kind"), "{error}");
}

#[test]
fn a_status_of_the_wrong_shape_is_unknown_and_names_the_field() {
    let verdict =
        verdict(&plugin("{}"), &object(WIDGET, json!({"status": {"conditions": "fine"}})));
    assert_eq!(verdict["status"], "Unknown");
    assert!(verdict["message"].as_str().unwrap().contains("status.conditions: invalid type"));
}

#[test]
fn a_long_message_is_cut_between_characters() {
    let ready = json!({"type": "Ready", "status": "False", "message": "\"日本語\"".repeat(10_000)});
    let verdict =
        verdict(&plugin("{}"), &object(WIDGET, json!({"status": {"conditions": [ready]}})));
    let message = verdict["message"].as_str().unwrap();
    assert!(message.len() <= 512 && message.starts_with("\"日本語\"") && message.ends_with('…'));
}

#[test]
fn the_transform_keeps_the_identity_and_the_verdict_alone() {
    let child =
        object("v1/Secret", json!({"metadata": {"labels": {"a": "b"}}, "data": {"k": "v"}}));
    let expected = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x", "namespace": "ns"},
        "health": {"status": "Healthy", "message": ""},
    });
    assert_eq!(reduce(&plugin("{}"), &child), expected);
}
