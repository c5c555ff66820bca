use super::*;

fn hub(config: Value) -> Hub {
    Hub::new("example.com/v1/Database").config(config)
}

fn stating(type_: &str, status: &str) -> Value {
    json!({"conditions": [{"type": type_, "status": status, "message": "so it says"}]})
}

#[test]
fn numbers_quantities_times_and_booleans_are_merged_by_value() {
    let config = json!({
        "sum": ["rows", "load", "/status/usage/disk", "unreported"],
        "min": ["backup", "synced"], "max": ["peak"],
    });
    let a = json!({
        "observedGeneration": 2, "rows": 1_i64 << 53, "load": 0.5, "usage": {"disk": "1Gi"},
        "backup": "2026-01-01T10:00:00Z", "synced": true, "peak": "900m", "other": 1,
    });
    let b = json!({
        "observedGeneration": 2, "rows": 1, "load": 1, "usage": {"disk": "512Mi"},
        "backup": "2026-01-01T11:00:00+02:00", "synced": false, "peak": "2",
    });
    assert_eq!(
        hub(config).copy("a", a).copy("b", b).status(),
        json!({
            "observedGeneration": 5, "rows": (1_i64 << 53) + 1, "load": 1.5,
            "usage": {"disk": "1536Mi"}, "backup": "2026-01-01T11:00:00+02:00", "synced": false,
            "peak": "2",
        }),
    );
}

#[test]
fn nothing_of_a_stale_members_is_ready() {
    let copy = json!({"readyNodes": 1, "unavailable": 1, "notReady": 1, "healthy": true});
    let config = json!({"sum": ["readyNodes", "unavailable", "notReady"], "min": ["healthy"]});
    let one = hub(config).copy("a", copy.clone());
    assert_eq!(
        one.clone().copy("b", copy).stale().status(),
        json!({"readyNodes": 1, "unavailable": 2, "notReady": 2, "healthy": false}),
    );
    assert_eq!(one.copy("b", json!({})).status()["healthy"], false);
}

#[test]
fn a_condition_is_true_only_when_every_present_copy_says_so() {
    let none = || hub(json!({"conditions": ["Ready"]}));
    let one = || none().copy("a", stating("Ready", "True"));
    let mut unobserved = stating("Ready", "True");
    unobserved["conditions"][0]["observedGeneration"] = 1.into();
    let old = json!({"spec": old_image(), "status": stating("Ready", "True")});
    for (hub, expected) in [
        (one(), "True/TrueOnAllCopies"),
        (
            one().copy("b", stating("Ready", "False")).unknown("c"),
            "False/FalseOnSomeCopies: b: so it",
        ),
        (one().copy("b", Value::Null), "Unknown/UnknownOnSomeCopies: b: not reported"),
        (one().copy("b", unobserved), "Unknown/CopyOutdated: b"),
        (one().changed_copy("b", old), "Unknown/CopyOutdated: b"),
        (one().missing("b"), "False/CopyMissing: b"),
        (one().stale(), "Unknown/ClusterStale: a"),
        (none(), "False/NoCopies"),
    ] {
        let said = said(&hub.status(), "Ready");
        assert!(said.starts_with(expected), "{said}, not {expected}");
    }
}

#[test]
fn trouble_on_any_copy_is_the_parents() {
    let one = hub(json!({"anyConditions": ["Stalled"]})).copy("a", stating("Ready", "True"));
    assert_eq!(said(&one.status(), "Stalled"), "False/TrueOnNoCopy: true on no copy");
    let two = one.copy("b", stating("Stalled", "True"));
    assert_eq!(said(&two.status(), "Stalled"), "True/TrueOnSomeCopies: b: so it says");
}

#[test]
fn a_value_that_cannot_be_merged_is_named_with_its_cluster() {
    let error =
        |config, b| hub(config).copy("a", json!({"n": 1})).copy("b", json!({"n": b})).error();
    let sum = json!({"sum": ["n"]});
    assert_eq!(
        error(sum.clone(), json!([])),
        "/status/n in cluster b: [] is not a number or a quantity"
    );
    assert_eq!(error(sum, json!(i64::MAX)), "/status/n in cluster b: the sum is too large");
    assert!(
        error(json!({"max": ["n"]}), json!("many")).contains(r#"b: "many" and 1 are not both"#)
    );
}

#[test]
fn a_config_that_cannot_work_is_refused_with_the_cause() {
    for (config, cause) in [
        (json!({}), "Database has no merge of its own"),
        (json!({"summ": ["a"]}), "unknown field `summ`"),
        (json!({"sum": ["a"], "max": ["/status/a/b"]}), "/status/a and /status/a/b overlap"),
        (json!({"sum": ["/spec/a"]}), "must name one status field"),
        (json!({"sum": ["/status/*"]}), "must name one status field"),
        (json!({"sum": ["usage.cpu"]}), "must name one status field"),
        (json!({"max": ["observedGeneration"]}), "is not merged as a value"),
        (json!({"conditions": ["A"], "anyConditions": ["A"]}), "empty or repeated"),
    ] {
        let error = hub(config).error();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Hub::new("v1/Pod").config(json!({"sum": ["a"]})).error().contains("merge of its own"));
}
