//! Sources with `anyKind` and `inventory`, whose kinds are those of the input.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{Eval, Make, assert_includes, merged};

/// The overrides for an Aggregation in which `health` judges one source.
pub(crate) fn judging(source: Value) -> Value {
    json!({
        "sources": [source],
        "plugin": {"builtin": "health"},
        "status": {"fields": ["health", "healthy", "total", "unhealthy"]},
    })
}

/// Gives an object the label by which it belongs to the Parent `shop`.
pub(crate) fn of_shop(object: Value) -> Value {
    merged(object, json!({"metadata": {"labels": {"parent": "shop"}}}))
}

/// The status of an object whose `Ready` condition has this value.
pub(crate) fn ready(value: &str) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": value}]}})
}

/// The Secret in which Helm keeps a deployed release of these objects.
pub(crate) fn release(make: &Make, name: &str, objects: &[Value]) -> Value {
    let manifest: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    write!(packed, "{}", json!({"info": {"status": "deployed"}, "manifest": manifest})).unwrap();
    let encoded = BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed.finish().unwrap()));
    let labels = json!({"owner": "helm", "name": name, "version": "1", "status": "deployed"});
    let rest = json!({"metadata": {"labels": labels}, "data": {"release": encoded}});
    make.object("v1", "Secret", &format!("sh.helm.release.v1.{name}.v1"), rest)
}

#[test]
fn any_kind_finds_each_object_once_whatever_its_version() {
    let make = Make::default();
    let widget = |version: &str, name, value| {
        of_shop(make.object(&format!("a.test/{version}"), "Widget", name, ready(value)))
    };
    let owner =
        json!({"apiVersion": "a.test/v1", "kind": "Widget", "name": "old", "controller": true});
    let controlled =
        json!({"metadata": {"ownerReferences": [owner]}, "status": {"phase": "Failed"}});
    let objects = [
        make.aggregation("main", judging(json!({"anyKind": {"exclude": ["Service"]}}))),
        make.parent("shop", json!({})),
        widget("v1beta1", "old", "False"),
        widget("v1beta1", "both", "True"),
        widget("v1", "both", "True"),
        of_shop(make.object("v1", "Pod", "controlled", controlled)),
        of_shop(make.object("v1", "ConfigMap", "settings", json!({}))),
        of_shop(make.object("v1", "Service", "excluded", json!({}))),
        of_shop(make.within("other").object("v1", "ConfigMap", "far", json!({}))),
        json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}),
    ];
    let eval = Eval::empty().objects(objects);
    let expected =
        json!({"healthy": 2, "total": 3, "unhealthy": [{"kind": "Widget", "name": "old"}]});
    assert_includes(&eval.run().succeeds().status("shop"), expected);

    let numbered = json!({"metadata": {"labels": {"tier": 1}}});
    let eval = eval.objects([make.object("v1", "ConfigMap", "bad", numbered)]);
    eval.run().exits(2, &["objects.json:1", "label \"tier\""]);
}

#[test]
fn each_format_of_inventory_finds_its_objects_and_misses_those_that_the_input_lacks() {
    let make = Make::default();
    let listed = [("v1", "", "ConfigMap", "settings"), ("apps/v1", "apps", "Deployment", "web")];
    let each = |entry: fn(&str, &str, &str, &str) -> Value| {
        listed.map(|(version, group, kind, name)| entry(version, group, kind, name))
    };
    let flux = each(
        |_, group, kind, name| json!({"id": format!("default_{name}_{group}_{kind}"), "v": "v1"}),
    );
    let argo = each(
        |_, group, kind, name| json!({"group": group, "version": "v1", "kind": kind, "namespace": "default", "name": name}),
    );
    let references =
        each(|version, _, kind, name| json!({"apiVersion": version, "kind": kind, "name": name}));
    let manifests = each(
        |version, _, kind, name| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}),
    );
    let parent = merged(
        make.parent("shop", json!({"resourceRefs": references, "parts": references})),
        json!({"status": {"inventory": {"entries": flux}, "resources": argo}}),
    );
    let objects = [parent, release(&make, "shop", &manifests), manifests[0].clone()];
    for inventory in [
        json!({"format": "Flux"}),
        json!({"format": "ArgoCD"}),
        json!({"format": "Crossplane"}),
        json!({"format": "References", "at": "/spec/parts"}),
        json!({"format": "Helm"}),
    ] {
        let aggregation = make.aggregation("main", judging(json!({"inventory": inventory})));
        let eval = Eval::empty().objects([aggregation]).objects(objects.clone());
        let missing = json!({"kind": "Deployment", "name": "web", "message": "it does not exist"});
        let expected =
            json!({"health": "Missing", "healthy": 1, "total": 2, "unhealthy": [missing]});
        assert_includes(&eval.run().succeeds().status("shop"), expected);
    }
}

#[test]
fn a_member_is_searched_and_is_never_healthy_when_it_is_stale_or_not_supplied() {
    let make = Make::default();
    let source = json!({"anyKind": {}, "clustersFrom": "/spec/on"});
    let member = json!({"spec": {"kubeconfigSecret": {"name": "us"}}});
    let eval = Eval::empty()
        .objects([make.aggregation("main", judging(source))])
        .objects([
            make.parent("shop", json!({"on": ["eu"]})),
            make.parent("far", json!({"on": ["us"]})),
        ])
        .objects([make.object(crate::support::TRIBUTARY, "MemberCluster", "us", member)])
        .file(
            "eu.json",
            of_shop(make.object("a.test/v1", "Widget", "web", ready("True"))).to_string(),
        )
        .args(["--cluster", "eu=eu.json"]);
    let outcome = eval.run().succeeds();
    assert_includes(&outcome.status("shop"), json!({"health": "Healthy", "total": 1}));
    assert_eq!(outcome.status("far")["health"], "Unknown");
    assert_eq!(eval.args(["--stale", "eu"]).run().succeeds().status("shop")["health"], "Unknown");
}

/// The Aggregation that is named first reads the parents of the other, and lists its own kind too.
#[test]
fn children_that_are_parents_themselves_are_computed_first() {
    let make = Make::default();
    let lists = |kind: &str, name: &str| json!({"parts": [{"apiVersion": make.api_version, "kind": kind, "name": name}]});
    let source = judging(json!({"inventory": {"format": "References", "at": "/spec/parts"}}));
    let since = "2020-01-01T00:00:00Z";
    let held = json!({"type": "Ready", "status": "True", "lastTransitionTime": since});
    let objects = [
        make.aggregation("a", source.clone()),
        make.aggregation("b", merged(source, json!({"parent": {"kind": "Child"}}))),
        make.parent("top", lists("Parent", "shop")),
        merged(
            make.parent("shop", lists("Child", "web")),
            json!({"status": {"conditions": [held]}}),
        ),
        merged(make.child("web", "shop", 1), json!({"spec": lists("Widget", "leaf")})),
        make.object(&make.api_version, "Widget", "leaf", ready("True")),
    ];
    let outcome = Eval::empty().objects(objects).run().succeeds();
    assert_eq!(outcome.status("top")["health"], "Healthy");
    assert_eq!(outcome.status("shop")["conditions"][0]["lastTransitionTime"], since);
}
