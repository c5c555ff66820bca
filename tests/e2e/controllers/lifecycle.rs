//! A Controller from its creation to its removal: finalizers, rivals, upgrades, metrics and Events.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Requests};
use tributary_testkit::{Metrics, Operator, Resource};

use super::fixture::{ControlledCluster, MAIN, config_map, declare, secret};
use crate::leaving::uninstall::{delete_leases, uninstall};
use crate::support::*;

const FINALIZER: &str = "controller.tributary.dev/main";
const OWN_FINALIZER: &str = "tributary.dev/cleanup";
const LISTEN: [&str; 2] = ["--listen", "127.0.0.1:0"];

#[track_caller]
fn await_finalizers(kind: &Resource, name: &str, expected: &[&str]) {
    wait_for_value(&format!("the finalizers of {name}"), json!(expected), || {
        Ok(kind.get(name)?["metadata"].get("finalizers").cloned().unwrap_or(json!([])))
    });
}

/// Creates a Parent with the label `managed`, which wants a ConfigMap of its own name.
fn add_managed(cluster: &ControlledCluster, make: &Make, name: &str) -> Resource {
    let parent = make.parent(name, json!({"children": [config_map(name, "1")]}));
    let parent =
        cluster.create(merged(parent, json!({"metadata": {"labels": {"managed": "yes"}}})));
    cluster.client().resource_of(&parent)
}

fn edit_metadata(cluster: &ControlledCluster, parent: &str, metadata: Value) {
    cluster.parents().merge_patch(parent, &json!({"metadata": metadata})).unwrap();
}

#[track_caller]
fn await_metric(cluster: &ControlledCluster, name: &str, labels: &[(&str, &str)], expected: f64) {
    wait_for_value(&format!("{name} with {labels:?}"), expected, || {
        let metrics = Metrics(cluster.operator().get("/metrics")?.1);
        Ok(metrics.sum(&format!("tributary_{name}"), labels))
    });
}

#[test]
fn removing_a_kind_or_the_controller_deletes_no_child() {
    let both = declare(&["v1/ConfigMap", "v1/Secret"]);
    let cluster = ControlledCluster::new().with_garbage_collector().run(json!({"children": both}));
    cluster.want("shop", [config_map("a", "1"), secret("b", json!({}))]);
    cluster.await_parent("shop", "True", &[]);
    await_finalizers(&cluster.controllers(), MAIN, &[]);

    cluster.control(MAIN, json!({"status": {"onDelete": "MarkUnknown"}}));
    cluster.await_report("shop", "InvalidResult");
    cluster.want("shop", [config_map("a", "1")]);
    cluster.await_parent("shop", "True", &[]);
    cluster.controllers().delete(MAIN).unwrap();
    cluster.await_gone(&cluster.controllers(), MAIN);

    let parent = cluster.await_parent("shop", "Unknown", &["Controller main no longer updates"]);
    assert_eq!(condition(&parent, "Ready")["reason"], "ControllerDeleted");
    assert_eq!(cluster.writes("configmaps"), ["Patch a 201"]);
    assert_eq!(cluster.writes("secrets"), ["Patch b 201"]);
    assert_eq!(cluster.config_map_names(), ["a"]);
    cluster.resource("v1/Secret").get("b").unwrap();
}

#[test]
fn an_object_that_is_no_longer_a_parent_loses_the_finalizer() {
    let cluster = ControlledCluster::new();
    let (second, third) = (cluster.add_namespace("second"), cluster.add_namespace("third"));
    let spec = |namespaces: &[&str], finalize: bool| {
        let keep = json!({"builtin": "cel", "config": {"keep": "!has(object.spec.omit)"}});
        let selector = json!({"matchLabels": {"managed": "yes"}});
        let parent = json!({"namespaces": namespaces, "selector": selector, "transforms": [keep]});
        json!({"parent": parent, "finalize": finalize})
    };
    let namespaces = [&cluster.make, &second, &third].map(|make| make.namespace.clone());
    let namespaces = namespaces.each_ref().map(String::as_str);
    let mut cluster = cluster.run(spec(&namespaces, true));
    let names = ["kept", "meanwhile", "omitted", "unlabelled"];
    for name in names {
        await_finalizers(&add_managed(&cluster, &cluster.make, name), name, &[FINALIZER]);
        cluster.await_parent(name, "True", &[]);
    }
    let [in_second, in_third] = [&second, &third].map(|make| add_managed(&cluster, make, "far"));
    await_finalizers(&in_second, "far", &[FINALIZER]);
    await_finalizers(&in_third, "far", &[FINALIZER]);

    let unlabel = json!({"labels": null, "finalizers": [FINALIZER, "example.com/other"]});
    edit_metadata(&cluster, "unlabelled", unlabel);
    await_finalizers(&cluster.parents(), "unlabelled", &["example.com/other"]);
    cluster.set_spec("omitted", json!({"omit": true}));
    await_finalizers(&cluster.parents(), "omitted", &[]);

    // An operator that may list only within namespaces remembers the one that was removed.
    let everywhere = Requests::list("parents")
        .such_that("in all namespaces", |request| !request.target.contains("/namespaces/"));
    let forbidden = cluster.proxy.answer(everywhere, Answer::refusal(403, "no"));
    cluster.control(MAIN, spec(&namespaces[..2], true));
    await_finalizers(&in_third, "far", &[]);
    drop(forbidden);

    cluster.operator_mut().kill();
    edit_metadata(&cluster, "meanwhile", json!({"labels": null}));
    cluster.control(MAIN, spec(&namespaces[..1], true));
    cluster.start(&[]);
    await_finalizers(&cluster.parents(), "meanwhile", &[]);
    await_finalizers(&in_second, "far", &[]);
    let patches = Requests::patch("parents").named("kept");
    let patches = patches.such_that("of the object", |request| request.subresource.is_empty());
    assert_eq!(cluster.proxy.count(&patches), 1, "a parent's finalizer was removed");

    cluster.control(MAIN, spec(&namespaces[..1], false));
    await_finalizers(&cluster.controllers(), MAIN, &[]);
    assert_eq!(cluster.parents().get("kept").unwrap()["metadata"].get("finalizers"), None);
    assert_eq!(cluster.config_map_names(), names);
}

#[test]
fn the_controllers_finalizer_comes_first_and_goes_last_even_if_it_cannot_run() {
    let mut cluster = ControlledCluster::new();
    let own =
        Requests::patch("controllers").such_that("of the object", |one| one.subresource.is_empty());
    let forbidden = cluster.proxy.answer(own, Answer::refusal(403, "no"));
    let spec =
        json!({"finalize": true, "parent": {"selector": {"matchLabels": {"managed": "yes"}}}});
    cluster.control(MAIN, spec.clone());
    let names = ["deleted", "kept", "unlabelled"];
    for name in names {
        add_managed(&cluster, &cluster.make, name);
    }
    cluster.start(&[]);
    cluster.await_controller(MAIN, json!({"status": "False", "reason": "FinalizerFailed"}));
    let parent = cluster.await_parent("kept", "Unknown", &["`patch` on controllers"]);
    assert_eq!(parent["metadata"].get("finalizers"), None);
    assert!(cluster.config_map_names().is_empty());
    drop(forbidden);
    for name in names {
        await_finalizers(&cluster.parents(), name, &[FINALIZER]);
        cluster.await_parent(name, "True", &[]);
    }

    cluster.operator_mut().kill();
    cluster.control(MAIN, merged(spec, json!({"plugin": {"name": "absent"}})));
    edit_metadata(&cluster, "unlabelled", json!({"labels": null}));
    cluster.parents().delete("deleted").unwrap();
    cluster.start(&[]);
    cluster.await_controller(MAIN, json!({"reason": "PluginUnavailable"}));
    await_finalizers(&cluster.parents(), "unlabelled", &[]);
    await_finalizers(&cluster.parents(), "deleted", &[FINALIZER]);

    let refused =
        cluster.proxy.answer(Requests::patch("parents").named("kept"), Answer::refusal(403, "no"));
    cluster.controllers().delete(MAIN).unwrap();
    cluster.await_gone(&cluster.parents(), "deleted");
    let waiting = cluster.await_controller(MAIN, json!({"reason": "CleanupFailed"}));
    assert_mentions(
        &waiting.to_string(),
        &["/kept", &format!("remove the finalizer {OWN_FINALIZER}")],
    );
    cluster.operator_mut().kill();
    drop(refused);
    cluster.start(&[]);
    cluster.await_gone(&cluster.controllers(), MAIN);
    await_finalizers(&cluster.parents(), "kept", &[]);
    assert_eq!(cluster.config_map_names(), names);
}

#[test]
fn claims_and_the_check_of_a_new_component_span_both_kinds() {
    let cluster = ControlledCluster::new().run(json!({}));
    cluster.want("shop", [config_map("a", "1")]);
    cluster.await_parent("shop", "True", &[]);

    // If these are created in the same second as the first, their names decide.
    cluster.control("second", json!({"status": null}));
    cluster.aggregate("younger", json!({"status": {"fields": ["total"], "conditions": null}}));
    cluster.aggregate(MAIN, json!({"status": {"fields": ["sum"], "conditions": null}}));
    let second = cluster.await_controller("second", json!({"reason": "ParentsFailing"}));
    assert_mentions(&second.to_string(), &["the older Controller main owns the children of kind"]);
    let younger = cluster.await_not_ready("younger", "ParentsFailing");
    assert_mentions(&younger.to_string(), &["the older Controller main owns"]);
    cluster.await_ready(MAIN);
    cluster.await_controller(MAIN, json!({"status": "True"}));

    assert_eq!(
        cluster.plugins().get("verbatim").unwrap()["status"]["exports"],
        json!(["reconcile"])
    );
    cluster.write_plugin("verbatim.wasm", &probe());
    let held_back = json!({"type": "Ready", "reason": "HeldBack"});
    let plugin = cluster.await_condition(&cluster.plugins(), "verbatim", held_back);
    assert_mentions(&plugin.to_string(), &["would break Controller main (and 1 more)"]);

    cluster.controllers().delete(MAIN).unwrap();
    cluster.await_controller("second", json!({"status": "True"}));
    cluster.want("shop", [config_map("a", "2")]);
    cluster.await_object(&cluster.config_maps(), "a", config_map("a", "2"));
    assert_eq!(cluster.writes("configmaps"), ["Patch a 201", "Patch a 200"]);
}

#[test]
fn shards_health_rules_suspend_and_the_memory_limit_apply_to_a_controller() {
    let mut cluster = ControlledCluster::new();
    let spec = json!({"finalize": true});
    cluster.control(MAIN, spec.clone());
    cluster.want("shop", [config_map("a", "1")]);
    cluster.start(&[&LISTEN[..], &["--shard-selector=shard=a", "--max-cache-memory=1Mi"]].concat());
    await_metric(&cluster, "leader", &[], 2.0);
    await_finalizers(&cluster.controllers(), MAIN, &[]);
    assert!(cluster.config_map_names().is_empty());
    let label = json!({"metadata": {"labels": {"shard": "a"}}});
    cluster.controllers().merge_patch(MAIN, &label).unwrap();
    cluster.await_parent("shop", "True", &[]);

    let lua = "return {status = 'Degraded', message = 'by the rule'}";
    let rule = json!({"spec": {"group": "", "kind": "ConfigMap", "lua": lua}});
    cluster.create(cluster.make.object(TRIBUTARY, "HealthRule", "configs", rule));
    cluster.await_parent("shop", "False", &["by the rule"]);

    cluster.add_parent("large", json!({"padding": "x".repeat(1_200_000)}));
    cluster.await_controller(MAIN, json!({"reason": "CacheLimitExceeded"}));
    cluster.control(MAIN, merged(spec, json!({"suspend": true})));
    cluster.await_controller(MAIN, json!({"reason": "Suspended"}));
    await_finalizers(&cluster.parents(), "shop", &[FINALIZER]);
    cluster.control(MAIN, json!({"suspend": true}));
    await_finalizers(&cluster.parents(), "shop", &[]);
    assert_eq!(cluster.writes("configmaps"), ["Patch a 201"]);
}

#[test]
fn an_operator_is_ready_without_the_crd_or_the_right_and_takes_up_controllers_later() {
    let mut cluster = ControlledCluster::new();
    let crds = cluster.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
    crds.delete("controllers.tributary.dev").unwrap();
    cluster.await_gone(&crds, "controllers.tributary.dev");
    wait_for("the kind to be gone", || {
        let kinds = cluster.client().request("GET", &format!("/apis/{TRIBUTARY}"), None)?;
        ensure!(!kinds.to_string().contains("Controller"));
        Ok(())
    });
    cluster.want("shop", [config_map("a", "1")]);
    cluster.aggregate("sums", json!({"status": {"fields": ["sum"], "conditions": null}}));
    let serves_as_before = |cluster: &ControlledCluster, child: &str, sum: i64| {
        wait_for_value("readiness", 200, || Ok(cluster.operator().get("/readyz")?.0));
        cluster.add_child(child, "shop", 1);
        cluster.await_status("shop", json!({"sum": sum}));
        await_metric(cluster, "cache_failing_watches", &[], 0.0);
        assert_eq!(cluster.operator().count_log_lines("ERROR"), 0, "{}", cluster.operator().log());
    };
    cluster.start(&LISTEN);
    serves_as_before(&cluster, "first", 1);
    Operator::install_crds(BINARY, cluster.client()).unwrap();
    cluster.control(MAIN, json!({}));
    cluster.await_parent("shop", "True", &[]);

    cluster.operator_mut().kill();
    let forbidden = cluster.proxy.answer(Requests::list("controllers"), Answer::refusal(403, "no"));
    cluster.want("shop", [config_map("a", "2")]);
    cluster.start(&LISTEN);
    serves_as_before(&cluster, "second", 2);
    assert_eq!(cluster.config_maps().get("a").unwrap()["data"]["value"], "1");
    drop(forbidden);
    cluster.await_object(&cluster.config_maps(), "a", config_map("a", "2"));
}

#[test]
fn each_action_has_a_metric_and_an_event() {
    let mut cluster = ControlledCluster::new();
    let children =
        json!([{"name": "configs", "apiVersion": "v1", "kind": "ConfigMap", "adopt": true}]);
    cluster.control(MAIN, json!({"children": children, "report": {"metrics": true}}));
    cluster.create(cluster.in_namespace(config_map("found", "0")));
    cluster.want("shop", [config_map("found", "1"), config_map("new", "1")]);
    cluster.start(&[&LISTEN[..], &["--log-format", "json"]].concat());
    cluster.await_parent("shop", "True", &[]);
    cluster.want("shop", [config_map("new", "2")]);
    cluster.await_parent("shop", "True", &[]);

    let main = ("controller", MAIN);
    // A child that has been adopted is then updated.
    for (action, count) in [("create", 1.0), ("adopt", 1.0), ("update", 2.0), ("delete", 1.0)] {
        let labels = [main, ("action", action), ("outcome", "written")];
        await_metric(&cluster, "child_writes_total", &labels, count);
    }
    await_metric(&cluster, "controller_ready", &[main], 1.0);
    await_metric(&cluster, "controller_parents", &[main], 1.0);
    await_metric(&cluster, "controller_parent_condition", &[main, ("status", "True")], 1.0);
    let page = cluster.operator().get("/metrics").unwrap().1;
    for line in page.lines().filter(|line| line.contains("\"main\"")) {
        assert!(
            line.starts_with("tributary_controller_") || line.starts_with("tributary_child_"),
            "{line}"
        );
    }
    let expected = ["Adopt Adopted", "Create Created", "Delete Deleted", "Update Updated"];
    let expected = BTreeSet::from(expected.map(|one| format!("Normal {one} Controller")));
    wait_for_value("an Event for each action", expected, || {
        let events = cluster.events("shop");
        let describe = |event: &Value| {
            let parts =
                [&event["type"], &event["action"], &event["reason"], &event["related"]["kind"]];
            parts.map(text).join(" ")
        };
        Ok(events.iter().map(describe).collect())
    });
    let log = cluster.operator().log();
    assert!(log.contains(r#""controller":"main""#) && !log.contains(r#""aggregation":"#), "{log}");

    let denial =
        "configmaps \"denied\" is forbidden: User \"system:serviceaccount:a:b\" cannot patch it";
    let _denied = cluster
        .proxy
        .answer(Requests::patch("configmaps").named("denied"), Answer::refusal(403, denial));
    cluster.want("refused", [config_map("denied", "1")]);
    let message = cluster.await_report("refused", "ChildRefused");
    assert_mentions(
        &message,
        &["kubectl get controller main -o yaml | tributary rbac -f - | kubectl"],
    );
    await_metric(&cluster, "controller_failing_parents", &[main], 1.0);
    let warning =
        wait_for("the warning", || cluster.events("refused").pop().context("there is none"));
    assert_includes(
        &warning,
        json!({"type": "Warning", "action": "Reconcile", "reason": "ChildRefused"}),
    );
}

#[test]
fn uninstall_leaves_every_child_and_no_finalizer() {
    let mut cluster = ControlledCluster::new().run(json!({"finalize": true}));
    delete_leases(&cluster);
    let secrets = declare(&["v1/Secret"]);
    let selector = json!({"matchLabels": {"has": "secrets"}});
    cluster.control("silent", json!({"parent": {"selector": selector}, "children": secrets, "status": null, "finalize": true}));
    let names = ["deleted", "shop"];
    for name in names {
        cluster.want(name, [config_map(name, "1")]);
        cluster.await_parent(name, "True", &[]);
    }
    await_finalizers(&cluster.controllers(), "silent", &[OWN_FINALIZER]);
    uninstall(&cluster, &["--yes"]).exits(2, &["it updates the status of Controller"]);
    cluster.operator_mut().kill();
    cluster.parents().delete("deleted").unwrap();

    let plan = uninstall(&cluster, &[]).succeeds().stdout;
    assert_mentions(
        &plan,
        &[
            "Controller main: remove its finalizer from 2 parents",
            "Controller silent: keep every child",
        ],
    );
    assert!(!plan.contains("invalid"), "{plan}");
    await_finalizers(&cluster.parents(), "shop", &[FINALIZER]);

    uninstall(&cluster, &["--yes"]).succeeds();
    cluster.await_gone(&cluster.parents(), "deleted");
    let shop = cluster.await_parent("shop", "Unknown", &["Controller main", "uninstalled"]);
    for object in cluster.controllers().list().unwrap().iter().chain([&shop]) {
        assert_eq!(object["metadata"].get("finalizers"), None, "{object}");
    }
    assert_eq!(cluster.config_map_names(), names);
}
