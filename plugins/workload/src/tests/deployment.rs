use super::*;

const ANNOTATION: &str = "resourcetemplate.karmada.io/generation";

fn hub() -> Hub {
    Hub::new("apps/v1/Deployment").parent(json!({"status": {"observedGeneration": 4}}))
}

fn replicas(all: u64, updated: u64, available: u64) -> Value {
    json!({
        "observedGeneration": 2, "replicas": all, "updatedReplicas": updated,
        "readyReplicas": available, "availableReplicas": available,
    })
}

fn done() -> Value {
    replicas(2, 2, 2)
}

fn timed_out() -> Value {
    let mut status = replicas(0, 0, 0);
    status["conditions"] = json!([{
        "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded",
        "message": "too slow",
    }]);
    status
}

fn observed(hub: Hub) -> Value {
    hub.status()["observedGeneration"].clone()
}

#[test]
fn a_finished_rollout_has_the_sums_and_the_parents_own_generation() {
    let status = hub().copy("a", done()).copy("b", done()).status();
    assert_eq!(status["observedGeneration"], 5);
    for counter in ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"] {
        assert_eq!(status[counter], 4, "{counter}");
    }
    assert_eq!(
        said(&status, "Available"),
        "True/MinimumReplicasAvailable: every copy is available"
    );
    assert_eq!(
        said(&status, "Progressing"),
        "True/NewReplicaSetAvailable: every copy is rolled out"
    );
}

#[test]
fn every_doubt_holds_the_generation_back() {
    // A ReplicaSet, on which nothing else does.
    let none = Hub::new("apps/v1/ReplicaSet").parent(json!({"status": {"observedGeneration": 4}}));
    let one = || none.clone().copy("a", done());
    let annotated =
        |value| json!({"metadata": {"annotations": {ANNOTATION: value}}, "status": done()});
    for (case, hub) in [
        ("no members", none.clone()),
        ("no copies", none.clone().group("a", Vec::new())),
        ("no status", one().copy("b", Value::Null)),
        ("an empty status", one().copy("b", json!({}))),
        ("unobserved", one().copy("b", json!({"observedGeneration": 1}))),
        ("missing", one().missing("b")),
        ("stale", one().copy("b", done()).stale()),
        ("stale and empty", one().group("b", Vec::new()).stale()),
        ("unknown", one().unknown("b")),
        ("an old image", one().changed_copy("b", json!({"spec": old_image(), "status": done()}))),
        ("an old annotation", one().changed_copy("b", annotated("4"))),
        ("a malformed annotation", one().changed_copy("b", annotated("five"))),
    ] {
        assert_eq!(observed(hub), 4, "{case}");
    }
    assert_eq!(observed(one().group("b", Vec::new())), 5, "a copy that is not required");
    assert_eq!(observed(one().group("b", Vec::new()).being(Freshness::Absent)), 5);
}

#[test]
fn the_annotation_outranks_the_comparison_and_both_are_configurable() {
    let differing = |name: &str| json!({"metadata": {"annotations": {name: "5"}}, "spec": old_image(), "status": done()});
    let with = |config, name| observed(hub().config(config).changed_copy("a", differing(name)));
    assert_eq!(with(json!({}), ANNOTATION), 5);
    assert_eq!(with(json!({"generationAnnotation": "a/b"}), "a/b"), 5);
    assert_eq!(with(json!({"generationAnnotation": "a/b"}), ANNOTATION), 4);
    assert_eq!(with(json!({"generationAnnotation": ""}), ANNOTATION), 4);
    assert_eq!(with(json!({"compare": ["/spec/replicas"]}), "other"), 5);
    assert_eq!(with(json!({"compare": ["/spec/*"]}), "other"), 4);
    assert!(hub().config(json!({"compare": ["spec"]})).error().contains("must start with a slash"));
}

#[test]
fn a_copy_with_another_set_of_containers_is_outdated() {
    for spec in [
        json!({"containers": []}),
        json!({"containers": [{"image": "web:2"}, {"image": "proxy"}]}),
        json!({"initContainers": [{"image": "migrate"}]}),
    ] {
        let copy = json!({"spec": {"template": {"spec": spec}}, "status": done()});
        assert_eq!(observed(hub().changed_copy("a", copy)), 4);
    }
}

#[test]
fn a_generation_that_the_parent_never_had_is_not_kept() {
    let restored = hub().parent(json!({"status": {"observedGeneration": 9}}));
    assert_eq!(observed(restored.missing("a")), Value::Null);
}

#[test]
fn a_stale_members_replicas_are_unavailable() {
    let status = hub().copy("a", done()).copy("b", done()).stale().status();
    let counters = ["replicas", "readyReplicas", "availableReplicas", "unavailableReplicas"];
    assert_eq!(counters.map(|name| &status[name]), [4, 2, 2, 2]);
    for type_ in ["Available", "Progressing"] {
        assert_eq!(said(&status, type_), "Unknown/ClusterStale: b: the cluster is stale");
    }
}

#[test]
fn conditions_name_the_clusters_at_fault_and_no_others() {
    let hub = hub().copy("a", done()).copy("b", replicas(2, 2, 1)).missing("c").unknown("d");
    assert_eq!(
        said(&hub.status(), "Available"),
        "False/MinimumReplicasUnavailable: b: 1 of 2 replicas are available; \
         c: the copy is missing; d: the cluster was never seen",
    );
    let many = (10..40).fold(self::hub(), |hub, n| hub.missing(&format!("m{n}")));
    assert!(said(&many.status(), "Available").ends_with("m19: the copy is missing; and 20 more"));
    assert_eq!(said(&self::hub().status(), "Available"), "False/NoCopies: no cluster has a copy");
}

#[test]
fn a_copy_is_as_available_as_it_says() {
    let mut surging = replicas(3, 1, 1);
    surging["conditions"] = json!([{"type": "Available", "status": "True"}]);
    let status = hub().copy("a", surging).status();
    assert!(said(&status, "Available").starts_with("True/"));
    assert_eq!(
        said(&status, "Progressing"),
        "True/ReplicaSetUpdated: a: 1 of 2 replicas are updated"
    );
    assert_eq!(status["observedGeneration"], 5);
}

#[test]
fn old_copies_never_make_a_new_parent_available() {
    let old = json!({"spec": old_image(), "status": done()});
    let status = Hub::new("apps/v1/Deployment").changed_copy("a", old).status();
    assert!(said(&status, "Available").starts_with("Unknown/CopyOutdated: a: the copy differs"));
}

#[test]
fn a_missed_deadline_fails_this_rollout_but_not_the_next() {
    let status = hub().copy("a", done()).copy("b", timed_out()).status();
    assert_eq!(said(&status, "Progressing"), "False/ProgressDeadlineExceeded: b: too slow");
    assert_eq!(status["observedGeneration"], 5);

    let old = json!({"spec": old_image(), "status": timed_out()});
    assert!(said(&hub().changed_copy("b", old).status(), "Progressing").starts_with("True/Repl"));
}

#[test]
fn one_members_replicas_never_stand_in_for_anothers() {
    let recreating = |hub: Hub| hub.copy("a", done()).copy("b", replicas(0, 0, 0));
    assert_eq!(observed(recreating(hub())), 4);

    let under_way = hub().copy("a", done()).copy("b", replicas(2, 0, 2)).status();
    assert_eq!(under_way["observedGeneration"], 5);
    let under_way = hub().parent(json!({"status": under_way}));
    assert_eq!(observed(recreating(under_way.clone())), 4);
    assert_eq!(observed(under_way.copy("a", done()).unknown("b")), 4);

    let ended = hub().copy("a", done()).copy("b", done()).status();
    assert_eq!(observed(recreating(hub().parent(json!({"status": ended})))), 5);
}

#[test]
fn a_source_of_another_kind_is_refused() {
    let hub = hub().changed_copy("a", json!({"kind": "Pod"}));
    assert_eq!(hub.error(), r#"a "Pod" in cluster a is no copy of a "Deployment""#);
}
