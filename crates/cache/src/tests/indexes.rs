//! Compares a store's indexes with a scan of plain objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use tributary_client::{Key, Selector, Version};
use tributary_json::Capture;

use super::selectors::{Map, Requirement, as_json, hold, labels, requirements};
use super::server::pods;
use crate::store::{Slot, Store};
use crate::{Account, Entry, IndexBy, Projection, Query, SelectorIndex, ViewStore};

/// One namespace starts with the other, to test the ends of ranges.
const NAMESPACES: &[&str] = &["n", "n-2"];
const WORDS: &[&str] = &["b", "bc", "notin"];

#[derive(Clone, Debug)]
struct Object {
    labels: Map,
    selectors: Vec<Vec<Requirement>>,
    /// These serve both as the UIDs of its owners and as its references.
    words: Vec<&'static str>,
}

#[derive(Clone, Debug)]
enum Step {
    Put(Key, Object),
    /// A change that leaves the labels and selectors as they are.
    SetWords(Key, Vec<&'static str>),
    Delete(Key),
    Relist(Vec<(Key, Object)>),
    /// An index is built by the first query that needs it, which may come at any point.
    Query(Vec<Requirement>, Map, &'static str),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let names = || select([WORDS, &["x", "y"]].concat());
    let key = || (select(NAMESPACES), names()).prop_map(|(ns, name)| Key::new(ns, name));
    let object = || {
        (labels(), vec(requirements(), 0..3), vec(select(WORDS), 0..3))
            .prop_map(|(labels, selectors, words)| Object { labels, selectors, words })
    };
    let query = (requirements(), labels(), select(WORDS));
    let step = prop_oneof![
        5 => (key(), object()).prop_map(|(key, object)| Step::Put(key, object)),
        2 => (key(), vec(select(WORDS), 0..3)).prop_map(|(key, words)| Step::SetWords(key, words)),
        2 => key().prop_map(Step::Delete),
        1 => vec((key(), object()), 0..12).prop_map(Step::Relist),
        3 => query.prop_map(|(selector, labels, word)| Step::Query(selector, labels, word)),
    ];
    vec(step, 1..20)
}

fn check(store: &ViewStore, model: &BTreeMap<Key, Object>, query: (&[Requirement], &Map, &str)) {
    let (requirements, labels, word) = query;
    for namespace in [None, Some("n"), Some("n-2"), Some("m")] {
        let same = |found: Vec<Entry>, wanted: &dyn Fn(&Key, &Object) -> bool| {
            let in_scope = |key: &Key| namespace.is_none() || key.namespace() == namespace;
            let scan = model.iter().filter(|(key, object)| in_scope(key) && wanted(key, object));
            assert_eq!(
                found.iter().map(|entry| entry.key()).collect::<BTreeSet<_>>(),
                scan.map(|(key, _)| key).collect()
            );
            found
        };
        let selector = Selector::from_json(&as_json(requirements)).unwrap();
        let find = |query: Query| store.find(&query, namespace).1;
        let term = |by: IndexBy| find(Query::Terms(&by, vec![word.to_owned()]));
        let found = [
            same(find(Query::all()), &|_, _| true),
            same(find(Query::Selector(selector)), &|_, object| hold(requirements, &object.labels)),
            same(find(Query::Selecting(0, &labels.clone().into_iter().collect())), &|_, object| {
                object.selectors.iter().any(|one| !one.is_empty() && hold(one, labels))
            }),
            same(find(Query::Name(word)), &|key, _| key.name() == word),
            same(term(IndexBy::Name), &|key, _| key.name() == word),
            same(term(IndexBy::Owners), &|_, object| object.words.contains(&word)),
            same(term(IndexBy::Values(1)), &|_, object| object.words.contains(&word)),
            same(term(IndexBy::Label("a".into())), &|_, object| {
                object.labels.get("a") == Some(&word)
            }),
        ];
        for entry in found.iter().flatten() {
            assert!(*entry == store.read().get(entry.key()).unwrap(), "an index is stale");
        }
    }
}

proptest! {
    #[test]
    fn every_index_answers_as_a_scan_does_after_any_changes(steps in steps()) {
        let captures = ["/selectors/*", "/refs"].map(|at| Capture::Value(at.parse().unwrap()));
        let projection = Arc::new(Projection::new(pods().kind, Vec::new(), captures.into(), Vec::new()).unwrap());
        let account = Arc::<Account>::default();
        let store = Store::new(projection.clone(), Selector::default());
        let store = ViewStore::fixed(store.with_account(account.clone()));
        let (mut model, mut list) = (BTreeMap::new(), store.begin_list());
        let entry = |key: &Key, object: &Object| {
            let owners: Vec<_> = object.words.iter().map(|uid| json!({"uid": uid})).collect();
            let metadata = json!({
                "namespace": key.namespace(), "name": key.name(),
                "labels": object.labels, "ownerReferences": owners,
            });
            let selectors: Vec<_> = object.selectors.iter().map(|one| as_json(one)).collect();
            let json = json!({"metadata": metadata, "selectors": selectors, "refs": object.words});
            projection.entry(projection.project(json.to_string().as_bytes()).unwrap(), None)
        };
        for (at, step) in steps.into_iter().enumerate() {
            let version = Version::new(&at.to_string());
            match step {
                Step::Put(key, object) => {
                    store.observe(list, (&key, version.clone()), Some(entry(&key, &object)), &version);
                    model.insert(key, object);
                }
                Step::SetWords(key, words) => {
                    let Some(object) = model.get_mut(&key) else { continue };
                    object.words = words;
                    store.observe(list, (&key, version.clone()), Some(entry(&key, object)), &version);
                }
                Step::Delete(key) => {
                    store.observe(list, (&key, version.clone()), None, &version);
                    model.remove(&key);
                }
                Step::Relist(objects) => {
                    // The list is in no order, and may name a key twice.
                    let slots = objects.iter().map(|(key, object)| {
                        Slot { value: version.clone(), entry: entry(key, object) }
                    });
                    let slots = slots.collect();
                    model = objects.into_iter().collect();
                    list = store.begin_list();
                    store.publish(list, pods().into(), version, slots);
                }
                Step::Query(selector, labels, word) => check(&store, &model, (&selector, &labels, word)),
            }
        }
        store.publish(store.begin_list(), pods().into(), Version::default(), Vec::new());
        prop_assert_eq!(account.used(), 0);
    }
}

proptest! {
    #[test]
    fn many_selectors_are_found_exactly_and_leave_nothing_behind(
        selectors in vec((requirements(), vec(select(WORDS), 0..3), any::<bool>()), 0..30),
        searches in vec((labels(), select(WORDS)), 8),
    ) {
        let mut index = SelectorIndex::default();
        let mut held = Vec::new();
        for (at, (requirements, tags, stays)) in selectors.into_iter().enumerate() {
            let selector = Selector::from_json(&as_json(&requirements)).unwrap();
            let tags: Vec<_> = tags.into_iter().map(str::to_owned).collect();
            held.push((index.insert(&selector, &tags, at), selector, tags, at, requirements, stays));
        }
        for (id, selector, tags, ..) in held.extract_if(.., |(.., stays)| !*stays) {
            index.remove(id, &selector, &tags);
        }
        for (labels, tag) in searches {
            let tag = tag.to_owned();
            let mut found = index.find(&labels.clone().into_iter().collect(), &[vec![tag.clone()]]);
            found.sort();
            let fitting = held.iter().filter(|(_, _, tags, _, requirements, _)| {
                tags.contains(&tag) && hold(requirements, &labels)
            });
            prop_assert_eq!(found, fitting.map(|(_, _, _, at, ..)| at).collect::<Vec<_>>());
        }
        held.into_iter().for_each(|(id, selector, tags, ..)| index.remove(id, &selector, &tags));
        prop_assert_eq!(index.bytes(), 0);
    }
}
