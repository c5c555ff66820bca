//! What the API server refuses at apply time, by the CRDs that `tributary crds` prints.

use serde_json::{Value, json};

use crate::support::{Cluster, assert_mentions, plugin};

#[track_caller]
fn assert_refused(cluster: &Cluster, object: &Value, cause: &str) {
    let error = cluster.client().create(object).expect_err(&format!("{object} is invalid"));
    assert_eq!(error.code, Some(422), "{error}");
    assert_mentions(&error.message, &[cause]);
}

#[test]
fn a_malformed_resource_is_refused_with_the_cause() {
    let cluster = Cluster::with_kinds(&[]);
    let matching = |rule: Value| json!({"sources": [{"match": rule}]});
    for (overrides, cause) in [
        (json!({"parent": {"kind": null}}), "spec.parent.kind: Required"),
        (json!({"parent": {"apiVersion": "apps/v1/../.."}}), "spec.parent.apiVersion"),
        (json!({"parent": {"namespaces": ["a/b"]}}), "spec.parent.namespaces[0]"),
        (json!({"parent": {"fields": ["spec.size"]}}), "spec.parent.fields[0]"),
        (json!({"sources": [{}, {}]}), "Duplicate value"),
        (matching(json!({"by": "label"})), "Unsupported value"),
        (matching(json!({"by": "Label"})), "label goes with by: Label"),
        (matching(json!({"by": "Field"})), "child goes with by: Field"),
        (matching(json!({"by": "Owner", "parent": "/spec"})), "parent goes with"),
        (
            json!({"plugin": {"builtin": "health", "name": "mine"}}),
            "exactly one of builtin and name",
        ),
        (json!({"status": {"fields": [], "conditions": null}}), "spec.status"),
        (json!({"status": {"fields": ["/status/sum"]}}), "spec.status.fields[0]"),
        (json!({"status": {"minInterval": "5"}}), "spec.status.minInterval"),
    ] {
        assert_refused(&cluster, &cluster.make.aggregation("bad", overrides), cause);
    }
    for (overrides, cause) in [
        (json!({"source": {"file": null}}), "exactly one of"),
        (json!({"source": {"configMap": {"name": "code"}}}), "exactly one of"),
        (json!({"source": {"image": "registry.example/a"}}), "exactly one of"),
        (json!({"source": {"interval": "1m"}}), "go with image"),
        (json!({"source": {"file": null, "image": "team/a:1"}}), "names no registry"),
        (json!({"source": {"file": null, "image": "registry.example/A"}}), "lower case"),
        (json!({"sha256": "abc"}), "spec.sha256"),
        (json!({"limits": {"memory": "1GB"}}), "spec.limits.memory"),
    ] {
        assert_refused(&cluster, &plugin("bad", overrides), cause);
    }

    let config = json!({"any": [{"shape": 1}]});
    let kept = cluster.aggregate("good", json!({"plugin": {"config": config}}));
    assert_eq!(kept["spec"]["plugin"]["config"], config);
}
