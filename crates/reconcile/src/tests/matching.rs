//! Which children a parent gets, and which parents a child's change queues.

use serde_json::{Value, json};
use tributary_sandbox::Freshness;

use super::fixture::*;
use crate::Reason;
use crate::Reconcile;

fn by(rule: &str) -> Value {
    json!({"by": rule})
}

fn pod(key: &str, changes: Value) -> Value {
    object("Pod", key, changes)
}

fn fixture(sources: impl Into<Vec<Value>>, objects: impl Into<Vec<Value>>) -> Fixture {
    Fixture::new(json!({"sources": sources.into()}), objects)
}

/// Checks both directions between the parent `a/app` and the Pods of the last source.
#[track_caller]
fn assert_pods<const N: usize>(sources: &[Value], objects: &[Value], expected: [&str; N]) {
    let (fixture, last) = (fixture(sources, objects), sources.len() - 1);
    assert_eq!(fixture.children("a/app", last), expected);
    for pod in objects.iter().filter(|object| object["kind"] == "Pod") {
        let is_child = expected.iter().any(|key| pod["metadata"]["uid"] == format!("Pod {key}"));
        assert_eq!(fixture.parents_of(last, pod).contains(&"a/app".into()), is_child, "{pod}");
    }
}

#[test]
fn owner_matches_by_uid_and_not_by_name() {
    let owners = json!([{"uid": "other"}, {"uid": "App a/app"}]);
    let namesake = json!([{"kind": "App", "name": "app", "uid": "an earlier one"}]);
    let objects = [
        app(json!({})),
        pod("a/ours", json!({"metadata": {"ownerReferences": owners}})),
        pod("a/stale", json!({"metadata": {"ownerReferences": namesake}})),
        pod("a/orphan", json!({})),
    ];
    assert_pods(&[source("Pod", by("Owner"), json!({}))], &objects, ["a/ours"]);
}

#[test]
fn label_name_all_and_lookup_match_what_they_say_within_the_namespace() {
    let objects = [
        app(json!({})),
        pod("a/z", labelled(json!({"example.com/of": "app"}))),
        pod("a/app", labelled(json!({"example.com/of": "other", "of": "app"}))),
        pod("b/app", labelled(json!({"example.com/of": "app"}))),
    ];
    let pods = |matching| [source("Pod", matching, json!({}))];
    assert_pods(&pods(json!({"by": "Label", "label": "example.com/of"})), &objects, ["a/z"]);
    assert_pods(&pods(by("Name")), &objects, ["a/app"]);
    assert_pods(&pods(by("All")), &objects, ["a/app", "a/z"]);
    assert_pods(&pods(by("Lookup")), &objects, []);
}

#[test]
fn field_matches_any_value_on_either_side_and_lists_a_child_once() {
    let objects = [
        app(json!({"spec": {"parts": [{"id": "x"}, {"id": 7}, {"id": ""}, {"id": null}]}})),
        pod("a/both", json!({"ids": ["x", 7]})),
        pod("a/blank", json!({"ids": ["", null]})),
        pod("a/named", json!({"ids": ["app"]})),
        pod("a/one", json!({"ids": ["y", "x"]})),
    ];
    let by_name = json!({"by": "Field", "child": "/ids/*"});
    let by_id = merged(by_name.clone(), json!({"parent": "/spec/parts/*/id"}));
    assert_pods(&[source("Pod", by_name, json!({}))], &objects, ["a/named"]);
    assert_pods(&[source("Pod", by_id, json!({"fields": []}))], &objects, ["a/both", "a/one"]);
}

#[test]
fn selector_takes_both_forms_and_an_empty_one_selects_nothing() {
    let sources = [source("Pod", by("Selector"), json!({}))];
    let objects = |selector: Value| {
        let web = pod("a/web", labelled(json!({"tier": "web"})));
        [app(json!({"spec": {"selector": selector}})), web, pod("a/bare", json!({}))]
    };
    let not_web = json!([{"key": "tier", "operator": "NotIn", "values": ["web"]}]);
    assert_pods(&sources, &objects(json!({"tier": "web"})), ["a/web"]);
    assert_pods(&sources, &objects(json!({"matchLabels": {"tier": "web"}})), ["a/web"]);
    assert_pods(&sources, &objects(json!({"matchExpressions": not_web})), ["a/bare"]);
    for empty in [json!(null), json!({}), json!({"matchLabels": {}})] {
        assert_pods(&sources, &objects(empty), []);
    }
}

#[test]
fn a_malformed_selector_fails_only_its_own_parent() {
    let broken = object("App", "a/broken", json!({"spec": {"selector": [1]}}));
    let fixture = fixture([source("Pod", by("Selector"), json!({}))], [broken, app(json!({}))]);
    let failure = fixture.groups("a/broken").unwrap_err();
    assert_eq!(failure.reason, Reason::InvalidParent);
    assert!(failure.message.starts_with("a/broken has a malformed selector for source Pod"));
    assert!(fixture.groups("a/app").is_ok());
}

#[test]
fn only_cross_namespace_reaches_other_namespaces() {
    let objects = [app(json!({})), pod("b/app", json!({})), pod("a/app", json!({}))];
    let pods = |changes| [source("Pod", by("Name"), changes)];
    assert_pods(&pods(json!({"namespaces": ["a", "b"]})), &objects, ["a/app"]);
    assert_pods(&pods(json!({"crossNamespace": true})), &objects, ["a/app", "b/app"]);
}

#[test]
fn a_source_inherits_the_parents_namespaces_unless_it_may_leave_them() {
    let watched = |changes| {
        let sources = [source("Pod", by("All"), changes)];
        let plan = plan(json!({"parent": {"namespaces": ["a"]}, "sources": sources})).unwrap();
        plan.sources[0].watch_spec.namespaces.iter().cloned().collect::<Vec<_>>()
    };
    assert_eq!(watched(json!({})), ["a"]);
    assert_eq!(watched(json!({"namespaces": ["b"]})), ["b"]);
    assert_eq!(watched(json!({"crossNamespace": true})), [""; 0]);
}

#[test]
fn a_cluster_scoped_object_is_seen_from_every_namespace() {
    let thing = object("ClusterThing", "app", json!({}));
    let objects = [app(json!({})), object("App", "b/app", json!({})), thing.clone()];
    let fixture = fixture([source("ClusterThing", by("Name"), json!({}))], objects);
    assert_eq!(fixture.children("b/app", 0), ["app"]);
    assert_eq!(fixture.parents_of(0, &thing), ["a/app", "b/app"]);
}

#[test]
fn a_cluster_scoped_parent_reaches_the_objects_in_the_namespaces_that_it_selects() {
    let in_space = json!({"by": "Field", "child": "/metadata/namespace", "via": "ClusterSpace"});
    let sources =
        [source("ClusterSpace", by("Selector"), json!({})), source("Pod", in_space, json!({}))];
    let tenant = |name| object("ClusterTenant", name, json!({"spec": {"selector": {"of": name}}}));
    let space = |name, of: &str| object("ClusterSpace", name, labelled(json!({"of": of})));
    let [a, b, c] = ["a/x", "b/x", "c/x"].map(|key| pod(key, json!({})));
    let spaces = [space("a", "red"), space("b", "blue"), space("c", "red")];
    let objects = [&[tenant("red"), tenant("blue")][..], &spaces, &[a, b.clone(), c]].concat();
    let fixture =
        Fixture::new(json!({"parent": {"kind": "ClusterTenant"}, "sources": sources}), objects);
    assert_eq!(fixture.children("red", 1), ["a/x", "c/x"]);
    assert_eq!(fixture.parents_of(1, &b), ["blue"]);
}

#[test]
fn via_reaches_only_grandchildren_whose_link_is_there() {
    let sources = [
        source("Set", by("Owner"), transformed()),
        source("Pod", json!({"by": "Owner", "via": "Set"}), json!({})),
    ];
    let objects = [
        app(json!({})),
        object("App", "a/other", json!({})),
        object("Set", "a/ours", owned_by("App a/app")),
        object("Set", "a/theirs", owned_by("App a/other")),
        object("Set", "a/omitted", merged(owned_by("App a/app"), json!({"transform": "omit"}))),
        pod("a/1", owned_by("Set a/ours")),
        pod("a/2", owned_by("Set a/theirs")),
        pod("a/3", owned_by("Set a/omitted")),
        pod("a/4", owned_by("Set a/deleted")),
        pod("a/5", owned_by("App a/app")),
    ];
    assert_pods(&sources, &objects, ["a/1"]);
}

#[test]
fn via_cannot_leave_the_parents_namespace() {
    let through = |kind: &str, link: Value| {
        let pods = source("Pod", json!({"by": "Name", "via": kind}), json!({}));
        [source(kind, by("All"), link), pods]
    };
    let objects = [
        app(json!({})),
        object("Set", "b/x", json!({})),
        object("ClusterSet", "x", json!({})),
        pod("a/x", json!({})),
        pod("b/x", json!({})),
    ];
    assert_pods(&through("ClusterSet", json!({})), &objects, ["a/x"]);
    assert_pods(&through("Set", json!({"crossNamespace": true})), &objects, []);
}

#[test]
fn required_names_each_key_that_matches_nothing() {
    let missing = |matching: Value, required: bool| {
        let spec = json!({"parts": ["z", "here", "omitted", "z", "far"], "selector": {"a": "b"}});
        let objects = [
            app(json!({"spec": spec})),
            pod("a/here", json!({})),
            pod("a/omitted", json!({"transform": "omit"})),
            pod("b/far", json!({})),
        ];
        let pods = source("Pod", matching, merged(transformed(), json!({"required": required})));
        fixture([pods], objects).groups("a/app").unwrap().remove(0).missing
    };
    let listed = json!({"by": "Field", "parent": "/spec/parts/*", "child": "/metadata/name"});
    assert_eq!(missing(listed.clone(), true), ["far", "omitted", "z"]);
    assert_eq!(missing(listed, false), [""; 0]);
    assert_eq!(missing(by("Owner"), true), ["app"]);
    assert_eq!(missing(by("Selector"), true), ["a=b"]);
    assert_eq!(missing(by("All"), true), [""; 0]);
}

#[test]
fn via_objects_that_make_the_same_search_are_each_reported_as_missing() {
    let pods = source("Pod", json!({"by": "All", "via": "Set"}), json!({"required": true}));
    let objects =
        [app(json!({})), object("Set", "a/x", json!({})), object("Set", "a/y", json!({}))];
    let fixture = fixture([source("Set", by("All"), json!({})), pods], objects);
    assert_eq!(fixture.groups("a/app").unwrap().remove(1).missing, ["x", "y"]);
}

#[test]
fn a_kind_that_is_not_installed_blocks_every_parent() {
    let fixture = fixture([source("Uninstalled", by("Selector"), json!({}))], [app(json!({}))]);
    let failure = fixture.groups("a/app").unwrap_err();
    assert_eq!(failure.reason, Reason::KindNotInstalled);
    assert_eq!(failure.message, "source Uninstalled: Uninstalled (test/v1) is not installed");
    assert_eq!(fixture.reconciler.source_error(None), Some(failure));
}

#[test]
fn an_optional_kind_arrives_as_absent_with_all_that_is_reached_through_it() {
    let sources = [
        source("Uninstalled", by("Name"), json!({"optional": true, "required": true})),
        source("Set", json!({"by": "All", "via": "Uninstalled"}), json!({"required": true})),
        source("Pod", by("All"), json!({"optional": true})),
    ];
    let fixture = fixture(sources, [app(json!({}))]);
    assert_eq!(fixture.reconciler.source_error(None), None);
    let groups = fixture.groups("a/app").unwrap();
    let seen: Vec<_> = groups.iter().map(|group| (&*group.source, group.freshness)).collect();
    let absent = Freshness::Absent;
    assert_eq!(seen, [("Uninstalled", absent), ("Set", absent), ("Pod", Freshness::Current)]);
    for group in groups {
        assert_eq!((&*group.cluster, &*group.objects, group.missing.len()), ("local", "[]", 0));
    }
}

#[test]
fn a_failed_transform_blocks_only_its_own_parents() {
    let failing = json!({"transform": "fail"});
    let child = pod("a/app", failing.clone());
    let fine = [object("App", "a/fine", json!({})), pod("a/fine", json!({}))];
    let objects = [[app(json!({})), child.clone()], fine].concat();
    let sources = [source("Pod", by("Name"), transformed())];
    let fixture = Fixture::new(json!({"parent": transformed(), "sources": sources}), objects);

    let failure = fixture.groups("a/app").unwrap_err();
    assert_eq!(failure.reason, Reason::TransformFailed);
    assert_eq!(failure.message, "Pod a/app: transform fake: as told");
    assert_eq!(fixture.parents_of(0, &child), ["a/app"]);
    assert_eq!(fixture.children("a/fine", 0), ["a/fine"]);
    let failure =
        fixture.in_aggregator(&fixture.parent(object("App", "a/bad", failing)), |_, _| ());
    assert_eq!(failure.unwrap_err().message, "App a/bad: transform fake: as told");
}

#[test]
fn a_forging_transform_changes_neither_matches_nor_order() {
    let facts = |app: &str| {
        let labels = labelled(json!({"of": app}));
        merged(merged(owned_by(&format!("App a/{app}")), labels), json!({"of": app}))
    };
    let forging = |key, is, as_key, poses_as| {
        pod(key, merged(facts(is), json!({"transform": pod(as_key, facts(poses_as))})))
    };
    let pods = [forging("a/1", "app", "b/z", "other"), forging("a/2", "app", "b/y", "other")];
    let impostor = forging("a/3", "other", "a/app", "app");
    let selector = |name: &str| json!({"spec": {"selector": {"of": name}}});
    let posing = json!({"transform": object("App", "a/other", selector("other"))});
    let objects = [&pods[..], &[impostor.clone(), app(merged(selector("app"), posing))]].concat();
    let (label, field) =
        (json!({"by": "Label", "label": "of"}), json!({"by": "Field", "child": "/of"}));
    for matching in [by("Owner"), by("Selector"), label, field] {
        let sources = [source("Pod", matching, transformed())];
        let fixture =
            Fixture::new(json!({"parent": transformed(), "sources": sources}), &objects[..]);
        assert_eq!(fixture.children("a/app", 0), ["b/z", "b/y"]);
        assert_eq!(fixture.parents_of(0, &pods[0]), ["a/app"]);
        assert_eq!(fixture.parents_of(0, &impostor), [""; 0]);
    }
}
