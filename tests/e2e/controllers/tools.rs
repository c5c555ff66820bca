//! `eval` on a Controller's files.

use serde_json::{Value, json};
use tributary_testkit::parse_yaml;

use super::fixture::config_map;
use crate::support::{
    Eval, Make, TRIBUTARY, assert_includes, assert_mentions, component, merged, probe,
};

/// A Secret's value, and the same in base64.
pub(super) const PASSWORD: [&str; 2] = ["swordfish", "c3dvcmRmaXNo"];
pub(super) const OLD_PASSWORD: [&str; 2] = ["tangerine", "dGFuZ2VyaW5l"];

#[track_caller]
pub(super) fn assert_no_password(printed: &str) {
    for value in PASSWORD.iter().chain(&OLD_PASSWORD) {
        assert!(!printed.contains(value), "{value} is in:\n{printed}");
    }
}

/// A wanted Secret.
pub(super) fn secret(name: &str, password: &str) -> Value {
    let data = json!({"password": password, "user": "shop"});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

/// A Controller that writes ConfigMaps and Secrets with the Plugin `verbatim`.
pub(super) fn controller(overrides: Value) -> Value {
    let defaults = json!({
        "parent": {"apiVersion": Make::default().api_version, "kind": "Parent"},
        "children": [
            {"name": "configs", "apiVersion": "v1", "kind": "ConfigMap"},
            {"name": "secrets", "apiVersion": "v1", "kind": "Secret"},
        ],
        "plugin": {"name": "verbatim"},
        "status": {"fields": ["healthy", "total"]},
    });
    let spec = merged(defaults, overrides);
    json!({"apiVersion": TRIBUTARY, "kind": "Controller", "metadata": {"name": "main"}, "spec": spec})
}

/// Makes an object the child of a Parent, by a reference without a UID.
pub(super) fn child_of(parent: &str, object: Value) -> Value {
    let api_version = Make::default().api_version;
    let owner =
        json!({"apiVersion": api_version, "kind": "Parent", "name": parent, "controller": true});
    merged(object, json!({"metadata": {"ownerReferences": [owner]}}))
}

fn eval(objects: impl IntoIterator<Item = Value>) -> Eval {
    let verbatim = component("tributary-test-controller");
    Eval::empty().plugin("verbatim", verbatim, json!({})).objects(objects)
}

fn outdated(object: Value) -> Value {
    merged(object, json!({"metadata": {"annotations": {"tributary.dev/applied": "earlier"}}}))
}

#[test]
fn eval_shows_what_would_happen_to_each_child_and_no_secret_value() {
    let make = Make::default();
    let wanted = ["new", "same", "changed"].map(|name| config_map(name, "1"));
    let spec = json!({
        "children": wanted.into_iter().chain([secret("login", PASSWORD[0])]).collect::<Value>(),
        "held": [["v1", "ConfigMap", "waiting"]],
    });
    let stored_secret = |name| {
        let data = json!({"password": OLD_PASSWORD[1], "user": "c2hvcA=="});
        let copy = json!({
            "kubectl.kubernetes.io/last-applied-configuration": data.to_string(),
            "as-yaml": format!("stringData:\n  password: {}", OLD_PASSWORD[0]),
        });
        make.object("v1", "Secret", name, json!({"metadata": {"annotations": copy}, "data": data}))
    };
    let of_shop = [
        config_map("same", "1"),
        outdated(config_map("changed", "0")),
        config_map("waiting", "0"),
        outdated(stored_secret("login")),
        stored_secret("unwanted"),
    ];
    let bare = json!({"kind": "Parent", "name": "other", "controller": true});
    let eval = eval([controller(json!({})), make.parent("shop", spec)])
        .objects(of_shop.map(|object| child_of("shop", object)))
        .objects([
            make.parent("other", json!({"children": [config_map("taken", "1")]})),
            config_map("taken", "0"),
            merged(config_map("spare", "0"), json!({"metadata": {"ownerReferences": [bare]}})),
        ]);

    let yaml =
        eval.run_as("yaml").exits(0, &["Controller main: Parent default/other: ChildConflict"]);
    assert_mentions(
        &yaml.stdout,
        &[
            "# Controller main, for Parent default/shop:\n\
             #   create    ConfigMap default/new\n\
             #   unchanged ConfigMap default/same\n\
             #   update    ConfigMap default/changed\n\
             #   update    Secret default/login\n\
             #   held      ConfigMap default/waiting: the spec holds it\n\
             #   delete    Secret default/unwanted: it is no longer wanted\n",
            "#   conflict  ConfigMap default/taken: it exists and does not belong to this parent",
            "#   kept      ConfigMap default/spare: ConfigMap default/taken is not written yet",
        ],
    );
    let json = eval.run().succeeds();
    assert_eq!(parse_yaml(&yaml.stdout).unwrap(), json.parents());
    assert_eq!(json.status("shop"), json!({"healthy": 1, "total": 5}));
    assert_eq!(
        json.parent("new"),
        merged(config_map("new", "1"), json!({"metadata": {"namespace": "default"}}))
    );
    assert_eq!(json.parent("login")["data"], json!({"password": "(hidden)", "user": "(hidden)"}));
    let held = json!({
        "controller": "main",
        "parent": {"kind": "Parent", "namespace": "default", "name": "shop"},
        "child": {"apiVersion": "v1", "kind": "ConfigMap", "name": "waiting"},
        "action": "held",
        "cause": "the spec holds it",
    });
    assert_includes(&json.stdout.parse::<Value>().unwrap()["plan"][6], held);

    let diff = eval.run_as("diff").succeeds();
    assert_mentions(
        &diff.stdout,
        &[
            "--- ConfigMap default/new (absent)\n+++ ConfigMap default/new (wanted)\n",
            "-  value: \"0\"\n+  value: \"1\"\n",
            "-  password: (hidden, old)\n+  password: (hidden, new)\n   user: (hidden)\n",
            "+++ Secret default/unwanted (absent)\n",
        ],
    );
    assert!(!diff.stdout.contains("default/same"), "{}", diff.stdout);
    for printed in [yaml, json, diff] {
        assert_no_password(&(printed.stdout + &printed.stderr));
    }
}

#[test]
fn eval_finalizes_a_deleted_parent_and_hides_a_parent_that_is_a_secret() {
    let deleted = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
    let spec = json!({"spec": {"finalized": true}});
    let parent = merged(merged(secret("shop", PASSWORD[0]), deleted), spec);
    let overrides =
        json!({"parent": {"apiVersion": "v1", "kind": "Secret"}, "finalize": true, "status": null});
    let printed = eval([controller(overrides), parent]).run_as("yaml").succeeds().stdout;
    assert_mentions(&printed, &["password: (hidden)", "#   the parent is finalized"]);
    assert_no_password(&printed);
}

#[test]
fn the_scope_of_a_parent_without_a_crd_follows_from_the_kinds_of_its_children() {
    let in_team = merged(config_map("settings", "1"), json!({"metadata": {"namespace": "team"}}));
    let mut parent = Make::default().parent("team", json!({"children": [in_team]}));
    parent["metadata"] = json!({"name": "team"});
    let advice = "is taken as namespaced; if it is not, add its CRD";
    eval([controller(json!({})), parent.clone()]).run().exits(1, &["InvalidResult", advice]);

    let mut with_namespaces = controller(json!({}));
    with_namespaces["spec"]["children"][1] =
        json!({"name": "spaces", "apiVersion": "v1", "kind": "Namespace"});
    let printed = eval([with_namespaces, parent]).run_as("yaml").succeeds().stdout;
    assert_mentions(&printed, &["for Parent team:\n#   create    ConfigMap team/settings"]);
}

#[test]
fn the_diff_of_an_adoption_follows_the_update_policy() {
    let diff = |update: &str| {
        let configs = json!({"name": "configs", "apiVersion": "v1", "kind": "ConfigMap", "adopt": true, "update": update});
        let parent = Make::default().parent("shop", json!({"children": [config_map("a", "new")]}));
        let objects = [controller(json!({"children": [configs]})), parent, config_map("a", "old")];
        eval(objects).run_as("diff").succeeds().stdout
    };
    assert_mentions(&diff("Recreate"), &["it is deleted and created again", "+  value: new"]);
    let unchanged = diff("Never");
    assert!(unchanged.contains("adopt") && !unchanged.contains("+  value"), "{unchanged}");
}

#[test]
fn healthy_children_do_not_overrule_a_templates_own_status() {
    let status_from = |status: Value| {
        let config = json!({"children": [{"object": config_map("a", "1")}], "status": status});
        let plugin = json!({"name": null, "builtin": "template", "config": config});
        let owned = json!({"fields": ["health", "healthy"], "conditions": ["Ready"]});
        let eval = Eval::empty().objects([
            controller(json!({"plugin": plugin, "status": owned})),
            Make::default().parent("shop", json!({})),
            child_of("shop", config_map("a", "1")),
        ]);
        let status = eval.run().succeeds().status("shop");
        json!([status["healthy"], status["health"], status["conditions"][0]["status"]])
    };
    let lacking = "${parent.spec.lacking}";
    let ready = json!({"type": "Ready", "status": lacking, "reason": "Own"});
    assert_eq!(status_from(json!({"conditions": [ready]})), json!([1, "Healthy", "Unknown"]));
    assert_eq!(status_from(json!({"health": lacking})), json!([1, null, "Unknown"]));
    assert_eq!(status_from(json!({"health": "Degraded"})), json!([1, "Degraded", "False"]));
    assert_eq!(status_from(json!({"health": "green"})), json!([1, "green", "True"]));
}

#[test]
fn a_teardown_that_would_be_skipped_or_has_failed_is_named() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "drop"}});
    let done = "children.jobs.all(name, job, healthy(job))";
    let config = json!({"children": [], "finalize": {"children": [{"object": job}], "done": done}});
    let failed = json!({"status": {"conditions": [{"type": "Failed", "status": "True"}]}});
    let finalizers = ["controller.tributary.dev/main"];
    let deleted = json!({"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": finalizers});
    let run = |finalize: bool| {
        let eval = Eval::empty().objects([
            controller(json!({
                "children": [{"name": "jobs", "apiVersion": "batch/v1", "kind": "Job"}],
                "plugin": {"name": null, "builtin": "template", "config": config},
                "status": {"conditions": ["Ready"]},
                "finalize": finalize,
            })),
            merged(Make::default().parent("shop", json!({})), json!({"metadata": deleted})),
            child_of("shop", merged(job.clone(), failed.clone())),
        ]);
        eval.run()
    };
    run(false).exits(0, &["no effect without `spec.finalize: true`"]);
    let status = run(true).succeeds().status("shop").to_string();
    assert_mentions(&status, &["has not finished the teardown", "Job drop is Degraded"]);
}

#[test]
fn template_refuses_a_source_that_it_could_only_see_as_empty() {
    let source =
        json!({"name": "all", "apiVersion": "v1", "kind": "Service", "match": {"by": "Lookup"}});
    let plugin = json!({"name": null, "builtin": "template", "config": {"children": []}});
    let eval = Eval::empty().objects([controller(json!({"sources": [source], "plugin": plugin}))]);
    eval.run().exits(2, &["spec.sources[0].match.by", "match by All"]);
}

#[test]
fn an_aggregation_and_a_controller_may_share_a_name_but_not_a_field() {
    let make = Make::default();
    let aggregation = make.aggregation("main", json!({"status": {"fields": ["total"]}}));
    let eval = eval([controller(json!({})), aggregation, make.parent("shop", json!({}))]);
    let conflict =
        "Controller main: Parent default/shop: Conflict: the older Aggregation main owns";
    eval.plugin("probe", probe(), json!({})).run().exits(1, &[conflict]);
}

#[test]
fn a_plugin_sees_the_health_of_a_child_whatever_its_fields_are() {
    let next =
        json!({"when": "healthy(children.configs.first)", "object": config_map("next", "1")});
    let config = json!({"children": [{"object": config_map("first", "1")}, next]});
    let configs = json!({"name": "configs", "apiVersion": "v1", "kind": "ConfigMap", "fields": []});
    let plugin = json!({"name": null, "builtin": "template", "config": config});
    let first = merged(config_map("first", "1"), json!({"metadata": {"namespace": "default"}}));
    let objects = [
        controller(json!({"children": [configs], "plugin": plugin})),
        Make::default().parent("shop", json!({})),
        child_of("shop", first),
    ];
    assert_mentions(
        &Eval::empty().objects(objects).run_as("yaml").stdout,
        &["create    ConfigMap default/next"],
    );
}
