//! The two directions of a match agree, on any sources and any objects.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use tributary_sandbox::Filter;

use super::fixture::*;

const NAMESPACED: [&str; 4] = ["a/x", "a/y", "b/x", "b/y"];
const CLUSTER_SCOPED: [&str; 2] = ["x", "y"];

/// An object's contents, from so few values that matches are common. Objects own by key alone.
fn contents() -> impl Strategy<Value = Value> {
    let name = || select(&CLUSTER_SCOPED[..]);
    let selectors = vec![
        json!(null),
        json!({"of": "x"}),
        json!({"matchExpressions": [{"key": "of", "operator": "In", "values": ["x", "y"]}]}),
        json!({"matchExpressions": [{"key": "of", "operator": "NotIn", "values": ["x"]}]}),
        json!("of"),
        json!("!of"),
        json!("of,of!=y"),
    ];
    let owners = vec(select([&NAMESPACED[..], &CLUSTER_SCOPED].concat()), 0..4);
    let parts = (prop::option::of(name()), vec(name(), 0..3), select(selectors), owners);
    (parts, prop::bool::weighted(0.1)).prop_map(|((label, ids, selector, owners), omitted)| {
        let owners: Vec<_> = owners.iter().map(|uid| json!({"uid": uid})).collect();
        json!({
            "metadata": {"labels": {"of": label}, "ownerReferences": owners},
            "spec": {"ids": ids, "selector": selector},
            "transform": omitted.then_some("omit"),
        })
    })
}

/// Whether a kind is cluster-scoped, and the contents of its objects.
fn kinds() -> impl Strategy<Value = (bool, Vec<Value>)> {
    (prop::bool::weighted(0.3), vec(contents(), NAMESPACED.len()))
}

fn populate(
    level: usize,
    (is_cluster_scoped, contents): (bool, Vec<Value>),
) -> (String, Vec<Value>) {
    let (kind, keys) = if is_cluster_scoped {
        (format!("Cluster{level}"), &CLUSTER_SCOPED[..])
    } else {
        (format!("Kind{level}"), &NAMESPACED[..])
    };
    let make = |(key, contents): (&&str, _)| {
        merged(object(&kind, key, contents), json!({"metadata": {"uid": key}}))
    };
    let objects = keys.iter().zip(contents).map(make).collect();
    (kind, objects)
}

fn matchings() -> impl Strategy<Value = Value> {
    select(vec![
        json!({"by": "Field", "child": "/spec/ids/*"}),
        json!({"by": "Field", "child": "/metadata/name", "parent": "/spec/ids"}),
        json!({"by": "Field", "child": "/spec/ids/*", "parent": "/spec/ids/*"}),
        json!({"by": "Owner"}),
        json!({"by": "Label", "label": "of"}),
        json!({"by": "Name"}),
        json!({"by": "Selector"}),
        json!({"by": "All"}),
    ])
}

fn key(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap()
}

proptest! {
    #[test]
    fn a_child_queues_exactly_the_parents_that_get_it(
        parents in kinds(),
        levels in vec((kinds(), matchings(), any::<bool>(), any::<Option<Index>>()), 1..4),
    ) {
        let (parent_kind, parents) = populate(0, parents);
        let (mut sources, mut children) = (Vec::<Value>::new(), Vec::new());
        let mut crosses = Vec::new();
        for (at, (kind, matching, cross, via)) in levels.into_iter().enumerate() {
            let (kind, objects) = populate(at + 1, kind);
            let via = via.filter(|_| at > 0).map(|via| via.get(&sources)["name"].clone());
            let settings = merged(transformed(), json!({"crossNamespace": cross}));
            sources.push(source(&kind, merged(matching, json!({"via": via})), settings));
            children.push(objects);
            crosses.push(cross);
        }
        let parent = merged(transformed(), json!({"kind": parent_kind}));
        let spec = json!({"parent": parent, "sources": sources});
        let fixture = Fixture::new(spec, [parents.clone(), children.concat()].concat());

        let present = parents.iter().filter(|parent| parent["transform"].is_null());
        let gets: Vec<_> = present.map(|parent| {
            let groups = fixture.in_aggregator(&fixture.parent(parent), |input, _| input.children.clone());
            (key(parent), groups.unwrap().iter().map(keys).collect::<Vec<_>>())
        }).collect();
        for (at, objects) in children.iter().enumerate() {
            for child in objects {
                let getters = gets.iter().filter(|(_, got)| got[at].iter().any(|got| got == key(child)));
                let getters: Vec<_> = getters.map(|(parent, _)| *parent).collect();
                prop_assert_eq!(&fixture.parents_of(at, child), &getters, "{}", child);
                for parent in getters.into_iter().filter(|_| !crosses[at]) {
                    let both = parent.split_once('/').zip(key(child).split_once('/'));
                    prop_assert!(both.is_none_or(|(ours, its)| ours.0 == its.0), "{}", child);
                }
            }
        }
    }
}

fn filters() -> impl Strategy<Value = Filter> {
    let part =
        |texts: &'static [&'static str]| prop::option::of(select(texts).prop_map(String::from));
    let labels = part(&["of", "!of", "of=x", "of!=x", "of in (x,y),of!=y", "of=x,of=y"]);
    (part(&["a", "b"]), part(&CLUSTER_SCOPED), labels)
        .prop_map(|(namespace, name, labels)| Filter { cluster: None, namespace, name, labels })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    /// There are enough reads for the index to put them into groups.
    #[test]
    fn a_child_queues_exactly_the_parents_that_read_it(
        children in kinds(),
        calls in vec((0..40_usize, vec(filters(), 0..4)), 0..100),
    ) {
        let (kind, children) = populate(1, children);
        let settings = merged(transformed(), json!({"name": "read", "crossNamespace": true}));
        let spec = json!({"sources": [source(&kind, json!({"by": "Lookup"}), settings)]});
        let fixture = Fixture::new(spec, children.clone());
        let mut last_got = BTreeMap::new();
        for (number, filters) in calls {
            let parent = format!("a/{number}");
            let got = fixture.in_aggregator(&fixture.parent(object("App", &parent, json!({}))), |_, imports| {
                let read = |filter| imports.read("read", &filter, &mut |_| {}).unwrap();
                filters.into_iter().flat_map(read).flat_map(|group| keys(&group)).collect::<Vec<_>>()
            });
            last_got.insert(parent, got.unwrap());
        }
        for child in &children {
            let readers = last_got.iter().filter(|(_, got)| got.iter().any(|got| got == key(child)));
            let readers: Vec<_> = readers.map(|(parent, _)| parent.clone()).collect();
            prop_assert_eq!(fixture.parents_of(0, child), readers, "{}", child);
        }
    }
}
