//! Which rule is used, and from when.

use serde_json::json;
use tributary_testkit::Metrics;
use tributary_testkit::proxy::{Proxy, Requests};

use super::readers::Reader::{Any, Named, Rollup};
use super::readers::Readers;
use super::{add, always, apply_rule};
use crate::support::{Crd, TRIBUTARY, assert_mentions, merged};

#[test]
fn the_most_specific_rule_wins_as_rules_are_added_edited_and_deleted() {
    let mut readers = Readers::new(&[Named, Any, Rollup], &["Widget"]);
    add(&readers.cluster, "Widget", "widget", json!({"status": {"phase": "Ready"}}));
    readers.cluster.serve();
    readers.await_unhealthy(1, &[]);

    let cluster = &readers.cluster;
    let judged_by = |name| readers.await_unhealthy(1, &[("widget", &format!("Degraded: {name}"))]);
    let group = cluster.plane.group();
    let domain = format!("*.{}", group.split_once('.').unwrap().1);
    // The names sort against the order of specificity, except for the last, which breaks a tie.
    for (name, group, kind) in [
        ("a", "?*", "Widget"),
        ("b", &domain, "*"),
        ("c", &group, "*"),
        ("d", &group, "W*"),
        ("f", &group, "Widget"),
        ("e", &group, "Widget"),
    ] {
        apply_rule(cluster, name, kind, merged(always("Degraded", name), json!({"group": group})));
        judged_by(name);
    }
    assert_mentions(&cluster.operator().log(), &["HealthRule f is not used, because HealthRule e"]);

    apply_rule(cluster, "e", "Widget", always("Degraded", "edited"));
    judged_by("edited");
    apply_rule(cluster, "e", "Gadget", always("Degraded", "edited"));
    judged_by("f");
    let rules = cluster.client().resource(TRIBUTARY, "HealthRule", "");
    for name in ["a", "b", "c", "d", "f"] {
        rules.delete(name).unwrap();
    }
    readers.await_unhealthy(1, &[]);
}

#[test]
fn a_rule_starts_no_watch_and_loads_no_plugin_until_an_object_of_its_kind_is_judged() {
    let mut readers = Readers::new(&[Named, Any], &["Widget", "Gadget"]);
    let cluster = &mut readers.cluster;
    cluster.install(&Crd::new("Unread"));
    add(cluster, "Unread", "unread", json!({}));
    add(cluster, "Widget", "widget", json!({"status": {"phase": "Ready"}}));
    apply_rule(cluster, "unread", "Unread", always("Degraded", "never asked"));
    apply_rule(cluster, "gadgets", "Gadget", always("Degraded", "asked"));
    let proxy = Proxy::start(cluster.client()).unwrap();
    cluster.serve_with(&proxy.kubeconfig(), |serve| serve.args(["--listen", "127.0.0.1:0"]));
    readers.await_unhealthy(1, &[]);

    // A plugin gets its series when it is compiled.
    let metrics = || Metrics(readers.cluster.operator().get("/metrics").unwrap().1);
    assert!(!metrics().0.contains("builtin/lua"));
    add(&readers.cluster, "Gadget", "gadget", json!({}));
    readers.await_unhealthy(2, &[("gadget", "Degraded: asked")]);
    assert!(metrics().sum("tributary_plugin_calls_total", &[("plugin", "builtin/lua")]) > 0.0);
    assert_eq!(
        proxy.count(&Requests::list("unreads")) + proxy.count(&Requests::watch("unreads")),
        0
    );
}
