//! `match.keys`.

use serde_json::json;

use super::{Verdict, config_map, judging, run_deployment};
use crate::support::{Cluster, Crd};

#[test]
fn keys_from_one_list_are_paired_and_a_pair_without_a_child_is_missing() {
    let mut cluster = Cluster::new();
    let other = cluster.add_namespace("other");
    let at = |namespace: &str, name: &str| json!({"namespace": namespace, "name": name});
    let refs = [at(cluster.namespace(), "a"), at(&other.namespace, "b")];
    cluster.add_parent("shop", json!({"refs": refs}));
    cluster.add_child("a", "", 1);
    cluster.add_child("b", "", 10);
    cluster.create(other.child("a", "", 100));
    let keys = json!([
        {"parent": "/spec/refs/*/namespace", "child": "/metadata/namespace"},
        {"parent": "/spec/refs/*/name", "child": "/metadata/name"},
    ]);
    let source =
        json!({"match": {"by": "Field", "keys": keys}, "crossNamespace": true, "required": true});
    cluster
        .aggregate("pairs", json!({"sources": [source], "status": {"fields": ["sum", "missing"]}}));
    cluster.serve();

    cluster.await_status("shop", json!({"sum": 1, "missing": [format!("{}/b", other.namespace)]}));
    cluster.create(other.child("b", "", 1000));
    cluster.await_status("shop", json!({"sum": 1001, "missing": []}));
    cluster.set_spec("shop", json!({"refs": [at(&other.namespace, "a")]}));
    cluster.await_status("shop", json!({"sum": 100, "missing": []}));
}

#[test]
fn a_kind_and_a_name_find_a_child_of_any_kind_in_a_list_as_in_a_watch() {
    let mut cluster = Cluster::with_kinds(&[Crd::parent()]);
    run_deployment(cluster.client(), &cluster.make, "web", json!({}));
    cluster.create(config_map(&cluster.make, "web"));
    let refs =
        json!([{"kind": "Deployment", "name": "web"}, {"kind": "ConfigMap", "name": "pages"}]);
    cluster.add_parent("shop", json!({"refs": refs}));
    let keys = json!([
        {"parent": "/spec/refs/*/kind", "child": "/kind"},
        {"parent": "/spec/refs/*/name", "child": "/metadata/name"},
    ]);
    let source = json!({
        "anyKind": {"include": ["ConfigMap", "Deployment.apps"]},
        "match": {"by": "Field", "keys": keys},
        "required": true,
    });
    cluster.aggregate("kinds", judging(json!([source])));
    cluster.serve();

    let shop = Verdict::of_parent(&cluster, "shop");
    shop.becomes("Missing", &["1 of 2 healthy", "ConfigMap/pages is Missing"]);
    cluster.create(config_map(&cluster.make, "pages"));
    shop.becomes("Healthy", &["2 of 2 healthy"]);
}
