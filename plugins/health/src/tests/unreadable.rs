//! What the host puts in place of a child that it cannot show.

use serde_json::{Value, json};
use tributary_sdk::testing::group;

use super::{WIDGET, object, plugin, summarise};

fn unreadable(type_: &str, name: &str) -> Value {
    object(type_, json!({"metadata": {"name": name}, "tributary.dev/unreadable": "forbidden"}))
}

fn status(config: &str, children: impl IntoIterator<Item = Value>) -> Value {
    summarise(&plugin(config), [group("s", children)])
}

#[test]
fn an_unreadable_child_is_unknown_if_its_kind_can_have_a_status() {
    for type_ in ["apps/v1/Deployment", "v1/Service", "v1/Namespace", WIDGET] {
        let status = status("{}", [unreadable(type_, "x")]);
        assert_eq!(
            (&status["health"], status.get("assumed")),
            (&json!("Unknown"), None),
            "{type_}"
        );
        assert_eq!(status["unhealthy"][0]["message"], "forbidden");
    }
}

#[test]
fn an_unreadable_child_of_a_kind_without_a_status_is_assumed_to_exist() {
    let config = r#"{"statusless": ["Widget"], "unrecognized": "Unknown"}"#;
    let types = ["v1/Secret", "monitoring.coreos.com/v1/ServiceMonitor", WIDGET];
    let status = status(config, types.map(|type_| unreadable(type_, "x")));
    assert_eq!((&status["health"], &status["assumed"]), (&json!("Healthy"), &json!(3)));
    assert_eq!(
        status["conditions"][0]["message"],
        "3 of 3 healthy; 3 assumed to exist: Secret, ServiceMonitor, Widget cannot be read"
    );
}

#[test]
fn unrecognized_and_unreadable_children_are_counted_together_and_named_apart() {
    let opaque = object(WIDGET, json!({"status": {"colour": "teal"}}));
    let status = status("{}", [opaque, unreadable("v1/Secret", "x")]);
    assert_eq!(status["assumed"], 2);
    assert_eq!(
        status["conditions"][0]["message"],
        "2 of 2 healthy; 1 assumed healthy: no rule reads the status of Widget; \
         1 assumed to exist: Secret cannot be read"
    );
}

#[test]
fn a_child_without_a_name_is_called_by_its_kind() {
    let health = json!({"status": "Missing", "message": "none exists"});
    let missing = object("batch/v1/Job", json!({"metadata": {"name": ""}, "health": health}));
    let status = status("{}", [missing, unreadable("apps/v1/Deployment", "")]);
    assert_eq!(
        status["conditions"][0]["message"],
        "0 of 2 healthy; Deployment is Unknown: forbidden; Job is Missing: none exists"
    );
}
