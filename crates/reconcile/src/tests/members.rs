//! Sources that read member clusters.

use serde_json::{Value, json};
use tributary_sandbox::{Filter, Group};

use super::fixture::{Fixture, app, keys, merged, object, owned_by, source};
use crate::Reason;

/// Members `eu` and `us` are current, `old` is stale and `new` unknown. Each has the label `is`.
fn fixture(sources: Value, parent: Value, objects: &[(&str, Value)]) -> Fixture {
    let objects =
        objects.iter().map(|(member, object)| merged(object.clone(), json!({"cluster": member})));
    Fixture::new(json!({"sources": sources}), objects.chain([app(parent)]).collect::<Vec<_>>())
}

fn copy() -> Value {
    object("Copy", "a/app", json!({}))
}

fn copies(changes: Value) -> Value {
    json!([source("Copy", json!({"by": "Name"}), changes)])
}

fn summary(groups: &[Group]) -> Vec<String> {
    let line = |group: &Group| {
        let freshness = format!("{:?}", group.freshness).replace("Freshness::", "");
        format!("{} {freshness} {:?} {:?}", group.cluster, keys(group), group.missing)
    };
    groups.iter().map(line).collect()
}

#[test]
fn each_selected_member_gives_one_group_and_only_a_seen_one_can_miss_a_copy() {
    let all = copies(json!({"clusters": {"matchLabels": {}}, "required": true}));
    let groups = fixture(all, json!({}), &[("eu", copy())]).groups("a/app").unwrap();
    let expected = [
        r#"eu Current ["a/app"] []"#,
        "new Unknown [] []",
        r#"old Stale [] ["app"]"#,
        r#"us Current [] ["app"]"#,
    ];
    assert_eq!(summary(&groups), expected);
    assert_eq!(groups[0].cluster_labels, [("is".to_owned(), "eu".to_owned())]);
}

#[test]
fn a_parent_depends_only_on_the_members_that_it_is_placed_on() {
    let not_old =
        json!({"matchExpressions": [{"key": "is", "operator": "NotIn", "values": ["old"]}]});
    let sources = copies(json!({"clusters": not_old, "clustersFrom": "/spec/on"}));
    for on in [json!(" us,old, typo,"), json!(["typo", "old", "us", "us"])] {
        let objects = [("eu", copy()), ("us", copy())];
        let fixture = fixture(sources.clone(), json!({"spec": {"on": on}}), &objects);
        let expected = ["typo Unknown [] []", r#"us Current ["a/app"] []"#];
        assert_eq!(summary(&fixture.groups("a/app").unwrap()), expected);

        let read = fixture.in_aggregator(&fixture.find("a/app"), |_, imports| {
            let filter = Filter { cluster: None, namespace: None, name: None, labels: None };
            imports.read("Copy", &filter, &mut |_| {}).unwrap()
        });
        assert_eq!(summary(&read.unwrap()), expected);
        let (eu, us) = (0, 2);
        assert_eq!(fixture.parents_of(us, &copy()), ["a/app"]);
        assert!(fixture.parents_of(eu, &copy()).is_empty());
    }
}

#[test]
fn moving_a_parent_changes_its_fingerprint_even_if_the_plugin_cannot_see_the_placement() {
    let spec =
        json!({"sources": copies(json!({"clustersFrom": "/spec/on"})), "parent": {"fields": []}});
    let fixture = Fixture::new(spec, []);
    let on = |member| fixture.parent(app(json!({"spec": {"on": member}}))).fingerprint();
    assert_ne!(on("eu"), on("us"));
}

#[test]
fn a_placement_that_holds_more_than_names_is_refused() {
    let sources = copies(json!({"clustersFrom": "/spec/on"}));
    let failure = fixture(sources, json!({"spec": {"on": [{"name": "eu"}]}}), &[]).groups("a/app");
    assert_eq!(failure.unwrap_err().reason, Reason::InvalidParent);
}

#[test]
fn via_joins_within_one_member() {
    let placed = json!({"clustersFrom": "/spec/on"});
    let sources = json!([
        source("Copy", json!({"by": "Name"}), placed.clone()),
        source("Pod", json!({"by": "Owner", "via": "Copy"}), placed),
    ]);
    let pod = object("Pod", "a/pod", owned_by("Copy a/app"));
    let objects = [("eu", copy()), ("eu", pod.clone()), ("us", pod.clone())];
    let fixture = fixture(sources, json!({"spec": {"on": "eu,us"}}), &objects);
    let pods = &fixture.groups("a/app").unwrap()[2..];
    assert_eq!(summary(pods), [r#"eu Current ["a/pod"] []"#, "us Current [] []"]);
    let (eu, us) = (4, 7);
    assert_eq!(fixture.parents_of(eu, &pod), ["a/app"]);
    assert!(fixture.parents_of(us, &pod).is_empty());
}
