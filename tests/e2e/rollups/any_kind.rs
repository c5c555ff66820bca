//! An Aggregation's source of any kind.

use serde_json::json;
use tributary_testkit::proxy::{Answer, Requests};

use super::{add_settings, label, own, ready, serve, set_ready};
use crate::support::{Cluster, assert_includes, assert_mentions, text, wait_for_value};

#[test]
fn kinds_that_are_forbidden_or_cannot_be_watched_are_named_and_the_others_go_on() {
    let mut cluster = Cluster::new();
    let proxy = serve(&mut cluster);
    let refusal = r#"secrets is forbidden: User "system:serviceaccount:a:b" cannot list resource"#;
    let denial = proxy.answer(Requests::list("secrets"), Answer::refusal(403, refusal));
    add_settings(&cluster);
    cluster.create(cluster.make.object("v1", "Secret", "password", label()));
    cluster.add_child("web", "shop", 1);
    cluster.create(crate::support::merged(cluster.make.parent("shop", json!({})), label()));
    let own = ["Child", "Parent"].map(|kind| own(&cluster, kind));
    let any_kind = json!({
        "include": ["ConfigMap", "Secret", "ComponentStatus", "Service", own[0], own[1]],
        "exclude": ["Service"],
    });
    let spec = json!({
        "sources": [{"anyKind": any_kind}],
        "plugin": {"builtin": "health"},
        "status": {"fields": ["health", "total"]},
    });
    cluster.aggregate("main", spec);

    // The parent has the label too, and is not its own child.
    cluster.await_status("shop", json!({"health": "Progressing", "total": 2}));
    let main = cluster.await_ready("main");
    let skipped = json!([
        {"name": "ComponentStatus", "reason": "NotWatchable"},
        {"name": "Secret", "reason": "Forbidden"},
    ]);
    let source = &main["status"]["sources"][0];
    assert_includes(source, json!({"state": "Current", "kinds": 3, "skipped": skipped}));
    assert_mentions(text(&source["skipped"][1]["message"]), &["tributary rbac -f -"]);
    assert_mentions(&super::message(&main), &["warning: source children may not read Secret"]);
    for unread in ["componentstatuses", "services"] {
        assert_eq!(proxy.count(&Requests::list(unread)), 0);
    }

    drop(denial);
    set_ready(&cluster.children(), "web", "True");
    cluster.await_status("shop", json!({"health": "Healthy", "total": 3}));
    cluster.await_condition(&cluster.parents(), "shop", ready("True"));

    // A source that reads more than metadata shares the watch, which then brings whole objects.
    let source = json!({"apiVersion": "v1", "kind": "ConfigMap", "fields": ["/data"]});
    let count =
        json!({"builtin": "cel", "config": {"status": {"size": "sources.children[0].data.size"}}});
    let settings = cluster.client().resource("v1", "ConfigMap", cluster.namespace());
    settings.merge_patch("settings", &json!({"data": {"size": "large"}})).unwrap();
    let status = json!({"fields": ["size"], "conditions": null});
    cluster.aggregate("whole", json!({"sources": [source], "plugin": count, "status": status}));
    cluster.await_status("shop", json!({"size": "large", "total": 3}));
    wait_for_value("one watch", 1, || Ok(proxy.watches("configmaps").open()));
}

#[test]
fn a_refusal_in_one_namespace_hides_nothing_in_another_and_a_broken_edit_is_not_applied() {
    let mut cluster = Cluster::new();
    let proxy = serve(&mut cluster);
    let elsewhere = Requests::all().such_that("elsewhere", |one| one.target.contains("/closed/"));
    let _denial = proxy.answer(elsewhere, Answer::refusal(403, "childs is forbidden"));
    add_settings(&cluster);
    cluster.add_child("web", "shop", 1);
    cluster.add_parent("shop", json!({}));
    let spec = |transforms| {
        let source = json!({
            "anyKind": {"include": ["ConfigMap", own(&cluster, "Child")]},
            "namespaces": ["closed", cluster.namespace()],
            "transforms": transforms,
        });
        let status = json!({"fields": ["health", "total"]});
        json!({"sources": [source], "plugin": {"builtin": "health"}, "status": status})
    };
    cluster.aggregate("main", spec(json!([])));
    cluster.await_status("shop", json!({"health": "Progressing", "total": 2}));

    cluster.aggregate("main", spec(json!([{"builtin": "lua", "config": {"script": "retur {"}}])));
    cluster.await_not_ready("main", "PluginFailed");
    set_ready(&cluster.children(), "web", "True");
    cluster.await_status("shop", json!({"health": "Healthy", "total": 2}));
}
