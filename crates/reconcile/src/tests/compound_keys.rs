//! Matches on several keys at once.

use serde_json::{Value, json};

use super::fixture::*;

fn keyed(pairs: &[(&str, &str)]) -> Value {
    let keys: Vec<_> =
        pairs.iter().map(|(parent, child)| json!({"parent": parent, "child": child})).collect();
    let matching = json!({"by": "Field", "keys": keys});
    json!({"sources": [source("Pod", matching, json!({"required": true}))]})
}

fn pod(name: &str, spec: Value) -> Value {
    object("Pod", &format!("a/{name}"), json!({"spec": spec}))
}

#[test]
fn every_part_must_agree_and_no_text_can_pass_for_two_parts() {
    let pods = [
        pod("both", json!({"x": "a/b", "y": "1"})),
        pod("one", json!({"x": "a/b", "y": "2"})),
        pod("partial", json!({"x": "a/b"})),
        pod("shifted", json!({"x": "a", "y": "b/1"})),
        pod("escaped", json!({"x": "a%2Fb", "y": "1"})),
    ];
    let parent = app(json!({"spec": {"x": "a/b", "y": 1}}));
    let spec = keyed(&[("/spec/x", "/spec/x"), ("/spec/y", "/spec/y")]);
    let fixture = Fixture::new(spec, [&pods[..], &[parent]].concat());
    assert_eq!(fixture.children("a/app", 0), ["a/both"]);
    assert_eq!(fixture.parents_of(0, &pods[0]), ["a/app"]);
    assert!(pods[1..].iter().all(|pod| fixture.parents_of(0, pod).is_empty()));
}

#[test]
fn parts_in_one_list_come_from_the_same_element_and_a_missing_key_has_all_its_parts() {
    let slots = json!([{"x": "a", "y": 1}, {"x": "b", "y": 2}, {"x": "c"}]);
    let parent = app(json!({"spec": {"zone": "eu", "slots": slots}}));
    let paired = pod("paired", json!({"zone": "eu", "x": "a", "y": 1}));
    let crossed = pod("crossed", json!({"zone": "eu", "x": "a", "y": 2}));
    let spec = keyed(&[
        ("/spec/zone", "/spec/zone"),
        ("/spec/slots/*/x", "/spec/x"),
        ("/spec/slots/*/y", "/spec/y"),
    ]);
    let fixture = Fixture::new(spec, [parent, paired, crossed.clone()]);
    assert_eq!(fixture.children("a/app", 0), ["a/paired"]);
    assert_eq!(fixture.groups("a/app").unwrap()[0].missing, ["eu/b/2"]);
    assert!(fixture.parents_of(0, &crossed).is_empty());
}

#[test]
fn a_child_s_kind_is_a_key_even_where_the_server_leaves_it_out() {
    let spec = keyed(&[("/spec/kind", "/kind"), ("/spec/apiVersion", "/apiVersion")]);
    let parent = app(json!({"spec": {"kind": "Pod", "apiVersion": "test/v1"}}));
    let list_item = merged(pod("web", json!({})), json!({"kind": null}));
    assert_eq!(Fixture::new(spec, [parent]).parents_of(0, &list_item), ["a/app"]);
}

#[test]
fn keys_that_cannot_be_paired_are_refused() {
    for (pairs, words) in [
        (&[("/a/*/x", "/x"), ("/b/*/y", "/y")][..], "the same up to their last `*`"),
        (&[("/x", "x")], "must start with `/`"),
        (&[], "1 to 8 entries"),
        (&[("/x", "/x"); 9], "1 to 8 entries"),
    ] {
        let Err(invalid) = rules(keyed(pairs)) else { panic!("{pairs:?} passed") };
        assert_eq!(invalid.path, "spec.sources[0].match.keys");
        assert!(invalid.cause.contains(words), "{invalid}");
    }
}
