//! No message quotes a value that comes from a Secret or goes into one.

use serde_json::{Value, json};
use tributary_sdk::Subject;
use tributary_sdk::testing::{child_group, group};

use super::{case_of, check, config_map, decisions, shop};

const HIDDEN: &str = "it cannot be computed; the cause is hidden, as it may quote a Secret";

fn secret(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": data})
}

#[test]
fn a_value_that_goes_into_a_secret_is_quoted_for_no_child() {
    let case =
        shop(json!({"password": "hunter2"})).group(child_group("secrets", "v1", "Secret", []));
    let config = |data: Value| {
        json!({"variables": {"n": "quantity(parent.spec.password)"}, "children": [
            {"object": secret(data)},
            {"forEach": {"p": "[parent.spec.password]"}, "object": config_map("a", json!({}))},
            {"object": config_map("b", json!("${variables.n}"))},
            {"object": config_map("c", json!("${parent.metadata[parent.spec.password]}"))},
            {"object": config_map("d", json!("${parent.spec.user}"))},
        ]})
    };
    assert_eq!(
        decisions(&case, &config(json!({"p": "${parent.spec.password}"}))),
        [
            "want s: children[0]",
            "want a: children[1] (p = element 0)",
            &format!("hold b: variables.n: {HIDDEN}"),
            "hold c: children[3].object.data: parent.metadata has no such member",
            "hold d: children[4].object.data: parent.spec has no key `user`",
        ]
    );
    // With nothing filled into the Secret, the same messages do quote the field.
    let open = decisions(&case, &config(json!({})));
    assert_eq!(open.iter().filter(|line| line.contains("hunter2")).count(), 3, "{open:?}");
}

#[test]
fn a_value_that_comes_from_a_secret_is_not_quoted() {
    let objects = [secret(json!({"p": "hunter2"}))];
    let children = child_group("secrets", "v1", "Secret", objects.clone());
    for (case, path) in [
        (shop(json!({})).group(children), "children.secrets.s"),
        (shop(json!({})).source(group("sites", objects.clone())), "sources.sites[0]"),
        (case_of(objects[0].clone()), "parent"),
    ] {
        let data = json!(format!("${{quantity({path}.stringData.p)}}"));
        let config = json!({"children": [{"object": config_map("a", data)}]});
        assert_eq!(
            decisions(&case, &config),
            [format!("hold a: children[0].object.data: {HIDDEN}")]
        );
    }
}

#[test]
fn a_mistake_in_a_secret_is_not_quoted() {
    let config = json!({"children": [{"object": secret(json!({"p": "a${hunter2}"}))}]});
    let error = check(&config, &Subject::parent("v1", "App")).unwrap_err();
    assert!(error.starts_with("children[0].object.stringData.p: bad syntax"), "{error}");
    assert!(!error.contains("hunter2"), "{error}");
}
