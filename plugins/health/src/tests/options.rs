//! `unrecognized` and `waitForFirstConsumer`.

use serde_json::{Value, json};
use tributary_sdk::testing::{Case, group};

use super::{WIDGET, object, plugin, reduce, summarise, verdict};

fn opaque() -> Value {
    object(WIDGET, json!({"status": {"colour": "teal"}}))
}

#[test]
fn an_unrecognized_child_is_counted_and_named_as_assumed() {
    let known = object("v1/ConfigMap", json!({}));
    let status = summarise(&plugin("{}"), [group("s", [opaque(), known.clone()])]);
    assert_eq!((&status["health"], &status["healthy"]), (&json!("Healthy"), &json!(2)));
    assert_eq!(status["assumed"], 1);
    assert_eq!(
        status["conditions"][0]["message"],
        "2 of 2 healthy; 1 assumed healthy: no rule reads the status of Widget"
    );
    assert_eq!(summarise(&plugin("{}"), [group("s", [known])]).get("assumed"), None);
}

#[test]
fn unrecognized_unknown_works_on_the_transform_or_on_the_aggregator_alone() {
    let (strict, lenient) = (plugin(r#"{"unrecognized": "Unknown"}"#), plugin("{}"));
    let message = verdict(&strict, &opaque())["message"].clone();
    assert!(message.as_str().unwrap().contains("give Widget a HealthRule"), "{message}");
    for (transform, aggregator) in [(&strict, &lenient), (&lenient, &strict)] {
        let status = summarise(aggregator, [group("s", [reduce(transform, &opaque())])]);
        assert_eq!(status["conditions"][0]["status"], "Unknown");
        assert_eq!((&status["unhealthy"][0]["message"], status.get("assumed")), (&message, None));
    }
}

#[test]
fn a_kind_that_is_listed_as_statusless_is_not_assumed() {
    let listed = plugin(r#"{"statusless": ["Widget"], "unrecognized": "Unknown"}"#);
    assert_eq!(verdict(&listed, &opaque()), json!({"status": "Healthy", "message": ""}));
}

#[test]
fn a_kind_whose_schema_has_no_status_needs_no_listing() {
    let marked = object(WIDGET, json!({"tributary.dev/statusless": true}));
    assert_eq!(verdict(&plugin("{}"), &marked), json!({"status": "Healthy", "message": ""}));
}

fn claim(annotations: Value) -> Value {
    let fields = json!({
        "metadata": {"annotations": annotations},
        "spec": {"storageClassName": "local"},
        "status": {"phase": "Pending"},
    });
    object("v1/PersistentVolumeClaim", fields)
}

#[test]
fn a_claim_of_a_listed_class_is_healthy_until_a_pod_waits_for_it() {
    let listed = plugin(r#"{"waitForFirstConsumer": ["local"]}"#);
    assert_eq!(verdict(&listed, &claim(json!({})))["status"], "Healthy");
    let in_use = claim(json!({"volume.kubernetes.io/selected-node": "a"}));
    assert_eq!(verdict(&listed, &in_use)["message"], "not bound to a volume yet");

    let unlisted = verdict(&plugin("{}"), &claim(json!({})));
    assert_eq!(unlisted["status"], "Progressing");
    assert!(unlisted["message"].as_str().unwrap().contains("waitForFirstConsumer"), "{unlisted}");
}

#[test]
fn a_source_of_storage_classes_tells_which_claims_bind_on_first_use() {
    let health = plugin(r#"{"sourceKinds": {"classes": "StorageClass"}}"#);
    for (mode, expected) in [("WaitForFirstConsumer", "Healthy"), ("Immediate", "Progressing")] {
        let raw = [
            claim(json!({})),
            object("storage.k8s.io/v1/StorageClass", json!({"volumeBindingMode": mode})),
        ];
        for [claim, class] in [raw.clone().map(|object| reduce(&health, &object)), raw] {
            let case =
                Case::new(json!({})).children("claims", [claim]).cache(move |source, filter| {
                    assert_eq!((source, filter.name.as_deref()), ("classes", Some("local")));
                    Ok(vec![group(source, [class.clone()])])
                });
            assert_eq!(case.run(&health).unwrap().status.unwrap()["health"], expected);
            assert_eq!(case.run_in_pieces(&health, 1).unwrap(), case.run(&health).unwrap());
        }
    }
}
