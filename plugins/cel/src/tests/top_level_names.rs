//! `topLevelNames`, with which a transform names the object's fields directly.

use serde_json::{Value, json};
use tributary_sdk::testing::{self, configure, transform};
use tributary_sdk::{Subject, Transform};

use super::{assert_rows, pod};
use crate::transformer::Transformer;

fn config(expression: &str) -> Value {
    json!({"topLevelNames": true, "variables": {"spec": "'variable'"}, "fields": {"x": expression}})
}

/// The plugin and the fields that it asks for, or why it refuses the config.
fn checked(config: &Value) -> Result<(Transformer, String), String> {
    let plugin: Transformer = configure(&config.to_string()).unwrap();
    let checked = testing::check(&[], || plugin.check(&Subject::source("s", "v1", "Pod")));
    let fields = checked.map_err(|error| error.to_string())?.needs.pointers().unwrap().join(" ");
    Ok((plugin, fields))
}

fn evaluate(config: &Value) -> String {
    let object = pod("web", json!({"spec": {"n": 2}, "status": {"phase": "Running"}, "type": "T"}));
    let result = checked(config)
        .and_then(|(plugin, _)| transform(&plugin, &object).map_err(|error| error.to_string()));
    result.map_or_else(|error| error, |result| result.unwrap()["x"].to_string())
}

#[test]
fn a_name_is_a_field_of_the_object_unless_it_has_a_meaning_already() {
    let table = r#"
        status.phase => "Running"
        kind + '/' + metadata.name => "Pod/web"
        spec.n == object.spec.n => true
        spec.?m.orValue(0) => 0
        has(status.phase) && !has(status.reason) => true
        variables.spec => "variable"
        [1].map(status, status + spec.n) => [3]
        cel.bind(spec, 5, spec) => 5
        type(spec.n) == int => true
        object.type => "T"
        data.key => fields.x: Pod shop/web: object has no key `data`
        status.reason => fields.x: Pod shop/web: object.status has no key `reason`
    "#;
    assert_rows(table, |expression| evaluate(&config(expression)));
}

#[test]
fn only_the_fields_that_are_named_are_cached() {
    let (_, fields) = checked(&config("status.phase == 'Running' && spec.n > 1")).unwrap();
    assert_eq!(fields, "/spec/n /status/phase");
}

#[test]
fn text_without_quotes_is_still_refused() {
    let error = evaluate(&config("status.phase == Running"));
    assert!(error.contains("unknown name `Running`; text needs quotes"), "{error}");
}

#[test]
fn the_names_are_unknown_without_the_option() {
    let error = evaluate(&json!({"fields": {"x": "status.phase"}}));
    assert!(error.contains("unknown name `status`"), "{error}");
}
