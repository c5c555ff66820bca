//! What goes into a plugin, and what comes out.

use serde_json::{Value, json};

use super::{guest, scenario};
use crate::support::{Eval, Guest, Make, awkward_values, condition, echoed, merged};

#[test]
fn every_value_passes_through_transforms_and_aggregator_as_it_was() {
    let transforms =
        json!([{"builtin": "prune", "config": {"drop": ["/spec/other"]}}, {"name": "probe"}]);
    let overrides = json!({
        "parent": {"transforms": transforms},
        "sources": [{"fields": ["/spec/values/*"], "transforms": transforms}],
        "plugin": {"config": {"echo": true}},
    });
    let spec = json!({"values": awkward_values()});
    let [aggregation, parent, child] = scenario(spec.clone(), overrides);
    let child = merged(child, json!({"spec": spec}));
    let outcome = Eval::new().objects([aggregation, parent, child]).run().succeeds();

    assert_eq!(outcome.parent("shop")["spec"], spec);
    assert_eq!(outcome.status("shop")["spec"], spec);
    assert_eq!(echoed(&outcome.status("shop"))[0]["spec"], spec);
}

#[test]
fn health_never_calls_a_child_without_a_status_healthy() {
    let kinds = [
        ("apps/v1", "Deployment"),
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "DaemonSet"),
        ("apps/v1", "ReplicaSet"),
        ("v1", "Pod"),
        ("v1", "PersistentVolumeClaim"),
        ("batch/v1", "Job"),
        ("networking.k8s.io/v1", "Ingress"),
        ("autoscaling/v2", "HorizontalPodAutoscaler"),
        ("apiregistration.k8s.io/v1", "APIService"),
        ("example.com/v1", "Widget"),
    ];
    let shapes = [
        ("absent", json!({})),
        ("null", json!({"status": null})),
        ("empty", json!({"status": {}})),
    ];
    let make = Make::default();
    for transforms in [json!([]), json!([{"builtin": "health"}])] {
        let sources = kinds.map(|(api_version, kind)| {
            json!({"name": kind, "apiVersion": api_version, "kind": kind, "match": {"by": "Name"}, "transforms": transforms})
        });
        let overrides = json!({
            "sources": sources,
            "plugin": {"builtin": "health"},
            "status": {"fields": ["health", "healthy", "total"]},
        });
        let mut objects =
            vec![make.aggregation("main", overrides), make.parent("childless", json!({}))];
        for (name, shape) in &shapes {
            objects.push(make.parent(name, json!({})));
            objects
                .extend(kinds.map(|(group, kind)| make.object(group, kind, name, shape.clone())));
        }
        let outcome = Eval::empty().objects(objects).run().succeeds();

        assert_eq!(outcome.status("childless")["health"], "Missing");
        for (name, _) in &shapes {
            assert_eq!(outcome.status(name)["total"], kinds.len());
        }
        for parent in outcome.parents() {
            assert_eq!(parent["status"]["healthy"], 0, "{parent}");
            assert_ne!(condition(&parent, "Ready")["status"], "True");
        }
    }
}

#[test]
fn a_plugin_that_fails_leaves_the_last_status_and_is_named_with_the_object_and_cause() {
    let last = json!({"count": 7});
    let run = |misbehaviour| {
        let [aggregation, parent, child] = scenario(json!({"misbehave": misbehaviour}), json!({}));
        Eval::new().objects([aggregation, merged(parent, json!({"status": last})), child]).run()
    };
    for (misbehaviour, cause) in
        [("error", "asked to fail"), ("panic", "asked to panic"), ("array", "JSON object")]
    {
        assert_eq!(
            run(misbehaviour).exits(1, &["probe", "default/shop", cause]).status("shop"),
            last
        );
    }
    assert_eq!(run("none").succeeds().status("shop"), last);
}

#[test]
fn a_result_that_is_not_one_json_object_is_refused_from_either_export() {
    let deep = format!("{}1{}", r#"{"a":"#.repeat(1000), "}".repeat(1000));
    for result in ["", "null", "words", r#"{"cut":"#, "{} {}", r#"{"a":NaN}"#, &deep] {
        let component = Guest { result, ..Guest::default() }.build();
        let outcome = guest(&component, json!({})).run().exits(1, &["guest", "default/shop"]);
        assert_eq!(outcome.status("shop"), Value::Null);

        let outcome = Eval::new()
            .plugin("guest", &component, json!({}))
            .objects(scenario(json!({}), json!({"sources": [{"transforms": [{"name": "guest"}]}]})))
            .run()
            .exits(1, &["guest", "web"]);
        assert_eq!((outcome.calls("shop"), outcome.status("shop")), (0, Value::Null));
    }
}
