//! Rollups in the input.

use serde_json::json;

use super::dynamic::{judging, of_shop, ready, release};
use super::{PODS, eval_file};
use crate::support::{Eval, Make, TRIBUTARY, assert_includes, merged, probe};

const ROLLUP: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: shop}
spec:
  selector: {matchLabels: {parent: shop}}
  kinds:
";

#[test]
fn a_rollup_needs_no_aggregation_and_sees_only_its_namespace() {
    let make = Make::default();
    let settings = make.object("v1", "ConfigMap", "settings", json!({}));
    let entries =
        [json!({"id": "default_settings__ConfigMap"}), json!({"id": "other_far__ConfigMap"})];
    let inventory = json!({"status": {"inventory": {"entries": entries}}});
    let owner = json!({"apiVersion": "a.test/v1", "kind": "Kustomization", "name": "apps"});
    let counting = json!({"selector": {}, "kinds": ["ConfigMap"], "plugin": {"name": "probe"}});
    let objects = [
        make.rollup(
            "labels",
            json!({"selector": {"matchLabels": {"parent": "shop"}}, "expect": [{"kind": "Job"}]}),
        ),
        make.rollup("helm", json!({"helmRelease": "shop", "settleFor": "1h"})),
        make.rollup("no-helm", json!({"helmRelease": "absent"})),
        make.rollup("flux", json!({"inventoryOf": owner})),
        make.rollup("counted", counting),
        release(&make, "shop", std::slice::from_ref(&settings)),
        make.object("a.test/v1", "Kustomization", "apps", inventory),
        settings,
        of_shop(make.within("other").object("v1", "ConfigMap", "far", json!({}))),
        of_shop(
            json!({"apiVersion": "a.test/v1", "kind": "Widget", "metadata": {"name": "bare"}, "status": {"x": 1}}),
        ),
    ];
    let eval = Eval::empty().plugin("probe", probe(), json!({"shared": true})).objects(objects);
    let outcome = eval.run().succeeds();
    assert_eq!(outcome.parents().len(), 5);
    let unhealthy =
        json!([{"name": "bare", "status": "Unknown"}, {"kind": "Job", "status": "Missing"}]);
    assert_includes(&outcome.status("labels"), json!({"total": 2, "unhealthy": unhealthy}));
    let is_ready = json!({"health": "Healthy", "total": 1, "conditions": [{"status": "True"}]});
    assert_includes(&outcome.status("helm"), is_ready);
    assert_eq!(outcome.status("no-helm")["health"], "Missing");
    assert_includes(&outcome.status("flux"), json!({"total": 2, "assumed": 1}));
    assert_eq!(outcome.status("counted")["values"]["names"], json!(["settings"]));
}

#[test]
fn rollups_and_aggregations_see_each_others_results() {
    let make = Make::default();
    let rollups = json!({"apiVersion": TRIBUTARY, "kind": "Rollup", "match": {"by": "All"}});
    let objects = [
        make.aggregation("a", merged(judging(rollups), json!({"parent": {"kind": "Top"}}))),
        make.aggregation("b", judging(json!({}))),
        make.object(&make.api_version, "Top", "top", json!({})),
        make.rollup("all", json!({"selector": {}, "kinds": ["Parent"]})),
        make.parent("shop", json!({})),
        merged(make.child("web", "shop", 1), ready("True")),
    ];
    let outcome = Eval::empty().objects(objects).run().succeeds();
    assert_includes(&outcome.status("top"), json!({"health": "Healthy", "total": 1}));
}

#[test]
fn a_mistake_in_a_rollup_is_bad_input_and_a_plugin_that_fails_makes_it_unknown() {
    let run = |rest: &str| eval_file(format!("{ROLLUP}{rest}\n---\n{PODS}"));
    assert_includes(&run("").succeeds().status("shop"), json!({"health": "Degraded", "total": 2}));
    for (rest, parts) in [
        ("  expects: []", ["input.yaml:7", "did you mean `expect`?"]),
        ("  helmRelease: shop", ["input.yaml:4", "exactly one of"]),
        (
            "  plugin: {builtin: health, config: {unrecognised: x}}",
            ["input.yaml:7", "unrecognised"],
        ),
        ("  plugin: {name: mine}", ["input.yaml:7", "no Plugin named mine"]),
    ] {
        assert_eq!(run(rest).exits(2, &parts).stdout, "");
    }
    let private =
        Make::default().rollup("shop", json!({"selector": {}, "plugin": {"name": "probe"}}));
    Eval::new().objects([private]).run().exits(2, &["does not set `shared`"]);

    let failing = run("  plugin: {builtin: cel, config: {status: {a: parent.spec.absent}}}");
    let failing = failing.exits(1, &["Rollup default/shop: PluginFailed", "1 Rollup could not"]);
    assert_eq!(failing.status("shop")["health"], "Unknown");
}
