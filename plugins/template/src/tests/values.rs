//! How expressions are filled into values.

use serde_json::{Value, json};

use super::{case_of, config_map, database, decisions, run, shop};

fn spec() -> Value {
    json!({
        "replicas": 3,
        "ratio": 0.5,
        "big": (1_i64 << 53) + 1,
        "labels": {"tier": "web"},
        "text": "${parent.kind}\n---\nkind: Namespace",
    })
}

fn only(data: Value) -> Value {
    json!({"children": [{"object": config_map("a", data)}]})
}

#[test]
fn expressions_are_filled_into_values_and_keys() {
    for (pattern, expected) in [
        (json!("${parent.spec.replicas}"), json!(3)),
        (json!("${ parent.spec.big }"), json!((1_i64 << 53) + 1)),
        (json!("${parent.spec.labels}"), json!({"tier": "web"})),
        (json!("${[parent.spec.replicas > 1, null]}"), json!([true, null])),
        (json!("${parent.spec.replicas}x${parent.spec.ratio} ${true}"), json!("3x0.5 true")),
        (json!("é${'é'}é"), json!("ééé")),
        (
            json!(["", 1, null, {}, {"": "$(POD) $$ $ {} }"}]),
            json!(["", 1, null, {}, {"": "$(POD) $$ $ {} }"}]),
        ),
        (json!("$${HOME} ${'$'}${1} $${"), json!("${HOME} $1 ${")),
        (json!(r#"${{'a}': "{'${"}['a}']}!"#), json!("{'${!")),
        (json!(r"${'\'}' + r'\'}"), json!(r"'}\")),
        (json!({"${parent.kind}-${1}": 1, "${2}": 2}), json!({"App-1": 1, "2": 2})),
    ] {
        let outcome = run(&shop(spec()), &only(pattern.clone()));
        assert_eq!(outcome.children[0].object["data"], expected, "{pattern}");
    }
}

#[test]
fn an_empty_optional_leaves_out_its_field_or_element() {
    let data = json!({
        "gone": "${parent.spec.?port}",
        "${parent.spec.?port}": "gone",
        "args": ["--port=${parent.spec.?port}", "--n=${parent.spec.?replicas}", "${parent.spec.?port}"],
        "default": "${parent.spec.?port.orValue(80)}",
    });
    let outcome = run(&shop(spec()), &only(data));
    assert_eq!(outcome.children[0].object["data"], json!({"args": ["--n=3"], "default": 80}));
}

#[test]
fn a_parents_text_stays_text() {
    let data =
        json!({"whole": "${parent.spec.text}", "${parent.spec.text}": "<${parent.spec.text}>"});
    let text = "${parent.kind}\n---\nkind: Namespace";
    let outcome = run(&shop(spec()), &only(data));
    assert_eq!(
        outcome.children[0].object["data"],
        json!({"whole": text, text: format!("<{text}>")})
    );
}

#[test]
fn a_value_that_does_not_fit_holds_the_child() {
    for (data, cause) in [
        (
            json!("a${parent.spec.labels}"),
            "expected a string, a number or a bool in this text, not map",
        ),
        (json!({"App": 1, "${parent.kind}": 2}), "two keys are the same"),
    ] {
        let expected = format!("hold a: children[0].object.data: {cause}");
        assert_eq!(decisions(&shop(spec()), &only(data)), [expected]);
    }
}

#[test]
fn a_status_lacks_what_cannot_be_computed_yet() {
    let host = "${variables.database.status.host}";
    let mut config = only(json!({}));
    assert_eq!(run(&shop(spec()), &config).status, None);

    config["variables"] = json!({"database": "children.databases[parent.metadata.name]"});
    config["status"] = json!({
        "database": {"host": host, "ready": "${healthy(children.databases.shop)}"},
        "links": [{"name": "self"}, {"name": "database", "url": host}],
    });
    let status =
        |databases: Vec<Value>| run(&shop(spec()).children("databases", databases), &config).status;
    assert_eq!(
        status(vec![]),
        Some(json!({"database": {"ready": false}, "links": [{"name": "self"}]}))
    );
    assert_eq!(
        status(vec![database("Healthy")]),
        Some(json!({
            "database": {"host": "db.web", "ready": true},
            "links": [{"name": "self"}, {"name": "database", "url": "db.web"}],
        }))
    );
}

#[test]
fn a_condition_that_cannot_be_computed_is_unknown() {
    let lacking = "${parent.spec.x}";
    let unknown = |type_: &str, place: &str| {
        let message = format!("status.conditions{place}: App web/shop: parent.spec has no key `x`");
        json!({"type": type_, "status": "Unknown", "reason": "NotComputed", "message": message})
    };
    let failing = |type_: &str| json!({"type": type_, "status": "False", "message": lacking});
    let ready = json!({"type": "Ready", "status": "True"});
    for (conditions, expected) in [
        (json!([failing("Ready")]), json!([unknown("Ready", "[0].message")])),
        (json!([ready, failing("${parent.kind}")]), json!([ready, unknown("App", "[1].message")])),
        (json!([{"type": lacking, "status": "False"}]), json!([unknown("Ready", "[0].type")])),
        (json!([lacking]), json!([unknown("Ready", "[0]")])),
        (json!(lacking), json!([unknown("Ready", "")])),
        (json!([lacking, ready]), json!([ready])),
        (json!(["${parent.spec.?x}"]), json!([])),
        (json!([{"type": "Ready", "status": "${!has(parent.spec.x)}"}]), json!([ready])),
    ] {
        let mut config = only(json!({}));
        config["status"] = json!({"conditions": conditions});
        let outcome = run(&shop(spec()), &config);
        assert_eq!(outcome.status, Some(json!({"conditions": expected})));
        assert_eq!(outcome.children.len(), 1);
    }
}

#[test]
fn a_cluster_scoped_parents_children_are_known_by_namespace_and_name() {
    let case = case_of(json!({"metadata": {"name": "shop"}}))
        .children("databases", [database("Healthy"), json!({"metadata": {"name": "global"}})]);
    let outcome = run(&case, &only(json!("${children.databases.map(key, key)}")));
    assert_eq!(outcome.children[0].object["data"], json!(["global", "web/shop"]));
}
