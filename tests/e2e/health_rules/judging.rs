//! What each form of rule says, and what overrules it.

use serde_json::{Value, json};

use super::readers::Reader::{Any, Named, Reduced, Rollup};
use super::readers::Readers;
use super::{add, always, apply_rule};
use crate::support::{Cluster, merged};

#[test]
fn each_form_of_rule_judges_wherever_health_does_unless_the_object_is_being_deleted() {
    let mut readers =
        Readers::new(&[Named, Any, Reduced, Rollup], &["Widget", "Gadget", "Note", "Gizmo"]);
    let cluster = &mut readers.cluster;
    let cel = json!({"current": "false", "failed": "spec.worn", "message": "spec.why"});
    apply_rule(cluster, "widgets", "Widget", json!({"cel": cel}));
    let lua = "return {status = 'Suspended', message = obj.spec.why}";
    apply_rule(cluster, "gadgets", "Gadget", json!({"lua": lua}));
    apply_rule(cluster, "notes", "Note", json!({"statusless": true}));
    // The probe returns its object, and so the `health` that the object has.
    apply_rule(cluster, "gizmos", "Gizmo", json!({"plugin": {"name": "probe"}}));

    // Without a rule, each of these would get another verdict.
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    let ready = merged(held.clone(), json!({"status": {"phase": "Ready"}}));
    let worn = merged(ready.clone(), json!({"spec": {"worn": true, "why": "worn out"}}));
    add(cluster, "Widget", "widget", worn.clone());
    add(cluster, "Gadget", "gadget", worn);
    add(cluster, "Note", "note", held);
    let health = json!({"status": "Missing", "message": "lost"});
    add(cluster, "Gizmo", "gizmo", merged(ready, json!({"health": health})));
    cluster.serve();
    let verdicts = [
        ("widget", "Degraded: worn out"),
        ("gadget", "Suspended: worn out"),
        ("gizmo", "Missing: lost"),
    ];
    readers.await_unhealthy(4, &verdicts);

    for kind in ["Widget", "Gadget", "Note", "Gizmo"] {
        readers.cluster.kind(kind).delete(&kind.to_lowercase()).unwrap();
    }
    let names = ["widget", "gadget", "note", "gizmo"];
    readers.await_unhealthy(4, &names.map(|name| (name, "Progressing: being deleted")));
}

fn add_widget(cluster: &Cluster, name: &str, status: Value) {
    add(cluster, "Widget", name, json!({"status": status}));
}

#[test]
fn cel_expressions_are_tried_in_the_order_of_flux_and_fail_only_where_they_are_needed() {
    let mut readers = Readers::new(&[Named], &["Widget", "Gadget"]);
    let cluster = &mut readers.cluster;
    let cel =
        json!({"inProgress": "status.busy", "failed": "status.bad", "current": "status.good"});
    apply_rule(cluster, "widgets", "Widget", json!({"cel": cel}));
    add_widget(cluster, "busy", json!({"busy": true, "bad": true, "good": true}));
    add_widget(cluster, "bad", json!({"busy": false, "bad": true}));
    add_widget(cluster, "good", json!({"busy": false, "bad": false, "good": true}));
    add_widget(cluster, "idle", json!({"busy": false, "bad": false, "good": false}));
    add_widget(cluster, "partial", json!({"busy": false, "good": true}));
    add_widget(cluster, "text", json!({"busy": false, "bad": false, "good": "True"}));
    add_widget(cluster, "seen", json!({"observedGeneration": 1}));
    add(cluster, "Widget", "new", json!({}));

    // Every top-level field is a name, and an empty expression is an absent one.
    let current = "kind == 'Gadget' && metadata.name == data.name && \
        status.conditions.filter(e, e.type == 'Up').all(e, e.status == 'True')";
    apply_rule(cluster, "gadgets", "Gadget", json!({"cel": {"current": current, "failed": ""}}));
    let status = json!({"conditions": [{"type": "Up", "status": "True"}]});
    add(cluster, "Gadget", "up", json!({"data": {"name": "up"}, "status": status}));
    add(cluster, "Gadget", "bare", json!({"status": status}));
    cluster.serve();

    let verdicts = [
        ("busy", "Progressing: according to HealthRule widgets"),
        ("bad", "Degraded: according to HealthRule widgets"),
        ("idle", "Progressing: according to HealthRule widgets"),
        ("partial", "Unknown: HealthRule widgets: cel.failed: status has no key `bad`"),
        ("text", "Unknown: HealthRule widgets: cel.current: it must give a bool"),
        ("seen", "Progressing: no status yet"),
        ("new", "Progressing: no status yet"),
        ("bare", "Unknown: HealthRule gadgets: cel.current: the object has no key `data`"),
    ];
    readers.await_unhealthy(10, &verdicts);
}

#[test]
fn a_status_that_is_behind_overrules_a_rule_unless_work_on_the_generation_has_stopped() {
    let mut readers = Readers::new(&[Named], &["Widget", "Gadget"]);
    let cluster = &mut readers.cluster;
    let lua = "return {status = obj.status.says, message = 'so it says'}";
    apply_rule(cluster, "widgets", "Widget", json!({"lua": lua}));
    let seen = |generation: i64| json!([{"type": "Seen", "observedGeneration": generation}]);
    for (name, status) in [
        ("current", json!({"says": "Healthy", "observedGeneration": 1, "conditions": seen(0)})),
        ("number", json!({"says": "Healthy", "observedGeneration": 0})),
        ("string", json!({"says": "Healthy", "observedGeneration": "0"})),
        ("condition", json!({"says": "Healthy", "conditions": seen(0)})),
        ("failed-before", json!({"says": "Degraded", "observedGeneration": 0})),
        ("failed-now", json!({"says": "Degraded", "observedGeneration": 0, "conditions": seen(1)})),
        ("paused", json!({"says": "Suspended", "observedGeneration": 0})),
    ] {
        add_widget(cluster, name, status);
    }
    apply_rule(cluster, "gadgets", "Gadget", always("Healthy", ""));
    add(cluster, "Gadget", "edited", json!({"status": {"observedGeneration": 1}}));
    cluster.kind("Gadget").merge_patch("edited", &json!({"spec": {"size": 2}})).unwrap();
    cluster.serve();

    let behind = "Progressing: generation 1 has not been observed yet";
    let verdicts = [
        ("number", behind),
        ("string", behind),
        ("condition", behind),
        ("failed-before", behind),
        ("failed-now", "Degraded: so it says"),
        ("paused", "Suspended: so it says"),
        ("edited", "Progressing: generation 2 has not been observed yet"),
    ];
    readers.await_unhealthy(8, &verdicts);
}

#[test]
fn a_rule_that_hands_a_kind_back_to_health_keeps_an_assumed_verdict_assumed() {
    let mut readers = Readers::new(&[Rollup], &["Widget"]);
    let cluster = &mut readers.cluster;
    apply_rule(cluster, "all", "*", always("Degraded", "by the wildcard"));
    apply_rule(cluster, "widgets", "Widget", json!({"plugin": {"builtin": "health"}}));
    add_widget(cluster, "ready", json!({"phase": "Ready"}));
    add_widget(cluster, "opaque", json!({"colour": "teal"}));
    cluster.serve();
    let unrecognized = "Unknown: its status is not recognized; give Widget a HealthRule or a rule in \
        a cel or lua transform, or list it under statusless";
    readers.await_unhealthy(2, &[("opaque", unrecognized)]);
}
