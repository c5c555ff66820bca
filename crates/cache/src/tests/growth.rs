//! A join by selector examines what it finds, however many objects and selectors there are.

use std::sync::Arc;

use serde_json::{Value, json};
use tributary_client::{Selector, Version};
use tributary_json::Capture;

use super::server::pods;
use crate::index::steps;
use crate::store::{Slot, Store};
use crate::{Entry, Projection, Query, ViewStore};

const CHILDREN_PER_PARENT: usize = 4;

fn store(objects: impl Iterator<Item = Value>) -> ViewStore {
    let captures = vec![Capture::Value("/selector".parse().unwrap())];
    let projection = Arc::new(Projection::new(pods().kind, vec![], captures, vec![]).unwrap());
    let slot = |object: Value| {
        let entry =
            projection.entry(projection.project(object.to_string().as_bytes()).unwrap(), None);
        Slot { entry, value: Version::default() }
    };
    let store = Store::new(projection.clone(), Selector::default());
    store.publish(
        store.begin_list(),
        pods().into(),
        Version::default(),
        objects.map(slot).collect(),
    );
    ViewStore::fixed(store)
}

/// Each child has a label of its own. `tier` and `track` are each `a` for half of them, never both.
fn children(parents: usize, namespaces: usize) -> ViewStore {
    store((0..parents * CHILDREN_PER_PARENT).map(|number| {
        let (tier, track) = if number.is_multiple_of(2) { ("a", "b") } else { ("b", "a") };
        let mut labels = json!({"app": "web", "tier": tier, "track": track});
        labels["pod"] = format!("p{number}").into();
        let namespace = format!("n{}", number / CHILDREN_PER_PARENT % namespaces);
        json!({"metadata": {"namespace": namespace, "name": format!("c{number}"), "labels": labels}})
    }))
}

/// Joins in both directions, and returns the steps of each. `N` stands for a parent's number.
fn join(selector: &str, children: &ViewStore, namespaces: usize) -> [usize; 2] {
    let count = children.read().count() / CHILDREN_PER_PARENT;
    let parents = store((0..count).map(|number| {
        let metadata =
            json!({"namespace": format!("n{}", number % namespaces), "name": format!("p{number}")});
        json!({"metadata": metadata, "selector": selector.replace('N', &number.to_string())})
    }));
    let children_of = |parent: &Entry| {
        let query = Query::Selector(parent.selectors(0).next().unwrap().unwrap());
        children.find(&query, parent.key().namespace()).1.len()
    };
    let parents_of = |child: &Entry| {
        parents.find(&Query::Selecting(0, child.labels()), child.key().namespace()).1.len()
    };
    let [all_parents, all_children] = [&parents, children].map(|store| store.read().all(None));
    steps::take();
    let (found_down, down) = (all_parents.iter().map(children_of).sum::<usize>(), steps::take());
    let (found_up, up) = (all_children.iter().map(parents_of).sum::<usize>(), steps::take());
    assert_eq!(found_down, found_up, "{selector}");
    [down, up]
}

#[track_caller]
fn assert_linear(selector: &str, small: [usize; 2], large: [usize; 2]) {
    let is_linear = small.iter().zip(large).all(|(small, large)| large <= small * 12);
    assert!(is_linear, "{selector} takes {small:?} steps, and {large:?} at ten times the size");
}

#[test]
fn ten_times_the_parents_and_children_take_ten_times_the_steps_with_every_operator() {
    let (few, many) = (children(20, 1), children(200, 1));
    let values = |prefix| (0..20).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(",");
    for selector in [
        "app=web,pod=pN",
        "pod=pN,tier=a",
        "tier notin (a,b)",
        "app=web,tier notin (a,b)",
        "app=web,tier notin (a,b,own-N)",
        "pod,pod!=pN,app!=web",
        "app=web,tier!=a,track!=a",
        "!pod",
        "app=web,!pod",
        "app=web,!own-N,!tier",
        "app,pod,tier=c",
        "app=web,own-N",
        "tier=a,track=a",
        &format!("app in (web,{}),pod in (pN,{})", values("x"), values("yN-")),
    ] {
        assert_linear(selector, join(selector, &few, 1), join(selector, &many, 1));
    }
}

#[test]
fn a_selector_costs_nothing_in_other_namespaces() {
    let (few, many) = (children(20, 20), children(200, 200));
    for selector in ["app=web", "tier!=a", "pod,tier notin (a,b)"] {
        let [small, large] = [join(selector, &few, 20), join(selector, &many, 200)];
        // A bitmap that has grown to several words takes one more step to search.
        assert_linear(selector, small.map(|steps| steps * 2), large);
    }
}
