//! A `yaml` block is a whole resource or a part of a spec, and `eval` accepts it. The spec is an
//! Aggregation's, a Controller's, a Rollup's or a HealthRule's, whichever has the block's fields. A block
//! of anything else, such as a status or a chart's values, is marked `yaml ignore`.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use serde_json::{Value, json};

use super::{pages, parse};
use crate::support::{Eval, TRIBUTARY, component, merged, probe};

fn examples(page: &Path) -> Vec<String> {
    let events = parse(page);
    let blocks = events.windows(2).filter_map(|pair| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), Event::Text(text)] => {
            (&**info == "yaml").then(|| text.to_string())
        }
        _ => None,
    });
    blocks.collect()
}

/// An Aggregation with the given part of a spec, and defaults for the rest. If the part has
/// `transforms`, they go to the default source.
fn aggregation(part: &Value) -> Value {
    let mut spec = json!({
        "parent": {"apiVersion": "apps/v1", "kind": "Deployment"},
        "sources": [
            {"name": "copies", "apiVersion": "apps/v1", "kind": "Deployment", "match": {"by": "Name"}},
        ],
        "plugin": {"builtin": "health"},
        "status": {"conditions": ["Ready"]},
    });
    for (key, value) in part.as_object().unwrap_or_else(|| panic!("{part} is not a mapping")) {
        let target = if key == "transforms" { &mut spec["sources"][0] } else { &mut spec };
        target[key] = value.clone();
    }
    resource("Aggregation", spec)
}

fn resource(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": TRIBUTARY, "kind": kind, "metadata": {"name": "example"}, "spec": spec})
}

/// The resource that a block is a part of. A list is one of sources.
fn whole(part: &Value) -> Value {
    let has = |keys: &[&str]| keys.iter().any(|key| part.get(key).is_some());
    if part.is_array() {
        aggregation(&json!({"sources": part}))
    } else if has(&["anyKind", "inventory"]) {
        let mut source = json!({"name": "example"});
        if has(&["anyKind"]) && !has(&["match"]) {
            source["match"] = json!({"by": "Name"});
        }
        aggregation(&json!({"sources": [merged(source, part.clone())]}))
    } else if has(&["children", "serviceAccount", "maxDeletions", "finalize"]) {
        let defaults = json!({
            "parent": {"apiVersion": "example.com/v1", "kind": "WebApp"},
            "children": [{"name": "configs", "apiVersion": "v1", "kind": "ConfigMap"}],
            "plugin": {"name": "mine"},
        });
        let mut spec = defaults.as_object().unwrap().clone();
        spec.extend(part.as_object().unwrap().clone());
        resource("Controller", spec.into())
    } else if has(&["selector", "inventoryOf", "helmRelease"]) {
        resource("Rollup", part.clone())
    } else if has(&["kinds", "expect", "serviceAccountName", "settleFor"]) {
        resource("Rollup", merged(json!({"selector": {}}), part.clone()))
    } else if has(&["group", "cel", "lua", "statusless"]) {
        resource(
            "HealthRule",
            merged(json!({"group": "example.com", "kind": "Widget"}), part.clone()),
        )
    } else {
        aggregation(part)
    }
}

/// The input for `eval` that makes an example complete.
fn complete(example: Value) -> Eval {
    let is_whole = example.get("apiVersion").is_some();
    let example = if is_whole { example } else { whole(example.get("spec").unwrap_or(&example)) };
    let eval = match example["spec"]["plugin"]["name"].as_str() {
        // The tests' plugins stand in for one of the reader's own.
        Some(name) if example["kind"] == "Controller" => {
            Eval::empty().plugin(name, component("tributary-test-controller"), json!({}))
        }
        Some(name) => Eval::empty().plugin(name, probe(), json!({"shared": true})),
        None => Eval::empty(),
    };
    let is_enough =
        ["Aggregation", "Controller", "Rollup"].iter().any(|kind| example["kind"] == *kind);
    eval.objects((!is_enough).then(|| aggregation(&json!({})))).objects([example])
}

#[track_caller]
fn assert_accepted(example: &str, place: &str) {
    for document in serde_saphyr::from_multiple(example).expect(place) {
        let outcome = complete(document).run();
        let has_warning = outcome.stderr.to_lowercase().contains("warning");
        assert!(outcome.code == Some(0) && !has_warning, "{place}\n{}", outcome.stderr);
    }
}

#[test]
fn a_part_of_a_source_a_controller_a_rollup_or_a_health_rule_can_be_an_example() {
    for example in [
        "anyKind: {exclude: [Pod]}",
        "- {name: applied, inventory: {format: Flux}}",
        "spec: {helmRelease: shop, plugin: {name: mine}}",
        "serviceAccount: {namespace: shop, name: writer}",
        "{children: [{name: jobs, apiVersion: batch/v1, kind: Job}], plugin: {name: mine}}",
        "expect: [{kind: Deployment}]",
        "{group: example.com, kind: Gadget, statusless: true}",
    ] {
        assert_accepted(example, example);
    }
}

#[test]
fn eval_accepts_every_yaml_example_without_a_warning() {
    let mut checked = 0;
    for page in pages() {
        for example in examples(&page) {
            assert_accepted(&example, &format!("in {}:\n{example}", page.display()));
            checked += 1;
        }
    }
    assert!(checked > 0);
}
