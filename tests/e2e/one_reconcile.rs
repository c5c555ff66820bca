//! Every command that reconciles gives the same result and the same warnings for the same input.

use serde_json::{Value, json};

use crate::eval::dynamic::{judging, of_shop};
use crate::live::{Observed, health_rule};
use crate::support::*;

#[test]
fn serve_eval_live_explain_and_plugin_test_agree() {
    // The schema has no place for `count`, and the result has `names` where `name` is owned.
    let schema = json!({"type": "object", "properties": {"sum": {"type": "integer"}}});
    let crd = Crd::parent().status_schema(schema);
    let mut live = Observed::new(Cluster::with_kinds(&[crd.clone(), Crd::child()]));
    let (cluster, crd) = (&live.cluster, crd.manifest(&live.cluster.plane.group()));
    let parent = cluster.add_parent("shop", json!({}));
    let children = [cluster.add_child("web", "shop", 5), cluster.add_child("db", "shop", 37)];
    let status = json!({"fields": ["sum", "count", "name"], "conditions": null});
    let aggregation = cluster.aggregate("main", json!({"status": status}));

    let dump = || cluster.eval(&[cluster.parents(), cluster.children()]);
    let files = dump().objects([crd.clone()]).run().succeeds();
    let preview = Eval::empty().args(["--plugin-dir"]).args([cluster.plugin_dir()]);
    let preview = live.preview(preview, "json").succeeds();
    let explained = live.explain("shop", &[]).succeeds();
    let case = json!({"version": 1, "parent": parent, "objects": children, "expect": {"status": {"sum": 42, "count": 2}}});
    let tested = Eval::empty()
        .file("project/probe.wasm", probe())
        .file(
            "project/manifest.yaml",
            format!("{crd}\n---\n{}\n---\n{aggregation}", plugin("probe", json!({}))),
        )
        .file("project/tests/case.yaml", case.to_string())
        .tributary(["plugin", "test", "project"])
        .succeeds();

    live.cluster.serve();
    let cluster = &live.cluster;
    assert_eq!(cluster.await_status("shop", json!({"sum": 42}))["status"], json!({"sum": 42}));
    let events = wait_for("both Events", || {
        let events = cluster.events("shop");
        anyhow::ensure!(events.len() == 2, "there are {events:?}");
        Ok(events)
    });
    let warning = |event: &Value| {
        let message = text(&event["note"]).strip_prefix("Aggregation main: ").unwrap();
        format!("{}: {message}", text(&event["reason"]))
    };
    let mut warnings: Vec<_> = events.iter().map(warning).collect();
    warnings.sort();
    assert_mentions(&warnings[0], &["ResultAltered", "/status/count"]);
    assert_mentions(&warnings[1], &["ResultMismatch", "`name`", "`names`"]);

    let warnings: Vec<_> = warnings.iter().map(String::as_str).collect();
    for printed in [&files.stderr, &preview.stderr, &explained.stdout, &tested.stdout] {
        assert_mentions(printed, &warnings);
    }
    // The commands print what is sent. The warning says what the server would not keep of it.
    for outcome in [&files, &preview] {
        assert_eq!(outcome.status("shop"), json!({"sum": 42, "count": 2}));
    }
    let sum = explained.stdout.lines().find(|line| line.contains("! sum")).unwrap();
    assert_mentions(sum, &["42"]);
}

#[test]
fn they_agree_on_kinds_that_are_found_at_run_time_and_on_health_rules() {
    let mut live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    let parts = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "gone"}]);
    let parent = cluster.add_parent("shop", json!({"parts": parts}));
    let settings = cluster.create(of_shop(make.object("v1", "ConfigMap", "settings", json!({}))));
    let children =
        [cluster.add_child("web", "shop", 1), cluster.add_child("db", "shop", 7), settings];
    let sources = json!([
        {"anyKind": {}},
        {"name": "parts", "inventory": {"format": "References", "at": "/spec/parts"}},
    ]);
    let spec =
        merged(judging(json!({})), json!({"sources": sources, "status": {"conditions": null}}));
    let (aggregation, rule) =
        (cluster.aggregate("main", spec), cluster.create(health_rule(cluster, 5)));

    let files = Eval::empty().objects([aggregation.clone(), rule.clone(), parent.clone()]);
    let status = files.objects(children.clone()).run().succeeds().status("shop");
    let unhealthy =
        json!([{"name": "db", "status": "Degraded"}, {"name": "gone", "status": "Missing"}]);
    assert_includes(&status, json!({"healthy": 2, "total": 4, "unhealthy": unhealthy}));
    assert_eq!(live.preview(Eval::empty(), "json").succeeds().status("shop"), status);
    let case =
        json!({"version": 1, "parent": parent, "objects": children, "expect": {"status": status}});
    Eval::empty()
        .file("project/manifest.yaml", format!("{rule}\n---\n{aggregation}"))
        .file("project/tests/case.yaml", case.to_string())
        .tributary(["plugin", "test", "project", "--strict"])
        .succeeds();

    live.cluster.serve();
    assert_eq!(live.cluster.await_status("shop", status.clone())["status"], status);
    assert_mentions(&live.explain("shop", &[]).succeeds().stdout, &["Stored and computed agree."]);
}
