//! What a deleted parent waits for, beside `done`.

use serde_json::{Value, json};
use tributary_sdk::testing::{Case, child_group, configure};

use super::{config_map, decisions, run, shop};
use crate::Config;

fn job(name: &str) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}})
}

/// A deleted parent whose Jobs, in the namespace `web`, have this health.
fn with_jobs(jobs: &[(&str, &str)]) -> Case {
    let jobs = jobs.iter().map(|(name, health)| {
        json!({
            "metadata": {"name": name, "namespace": "web"},
            "tributary.dev/health": {"status": health},
        })
    });
    shop(json!({"off": false})).group(child_group("jobs", "batch/v1", "Job", jobs)).finalizing()
}

fn finalize(entry: &Value) -> Value {
    json!({
        "children": [{"object": config_map("app", json!({}))}],
        "finalize": {"children": [entry], "done": "children.jobs.all(name, job, healthy(job))"},
    })
}

#[test]
fn done_counts_once_every_final_child_exists_and_none_is_in_doubt() {
    let plain = json!({"object": job("close")});
    assert_eq!(
        decisions(&with_jobs(&[]), &finalize(&plain)),
        [
            "want close: finalize.children[0]",
            "hold *: the parent is being deleted; finalize.children[0]: a child does not exist yet",
        ]
    );
    assert!(!run(&with_jobs(&[("close", "Progressing")]), &finalize(&plain)).finalized);

    let when = |when: &str| json!({"when": when, "object": job("close")});
    let each = |list: &str| json!({"forEach": {"name": list}, "object": job("${name}")});
    let placed = |namespace: &str| {
        let mut entry = plain.clone();
        entry["object"]["metadata"]["namespace"] = namespace.into();
        entry
    };
    // Each entry has whether the parent goes without any Job, and whether it goes after `close`.
    for (entry, expected) in [
        (plain.clone(), [false, true]),
        (placed("web"), [false, true]),
        (placed("other"), [false, false]),
        (placed("${parent.spec.x}"), [false, false]),
        (when("parent.spec.off"), [true, true]),
        (when("parent.spec.x"), [false, false]),
        (when("healthy(children.configs.app)"), [false, true]),
        (when("!healthy(children.jobs.close)"), [false, true]),
        (each("['close', 'archive']"), [false, false]),
        (each("children.configs.map(name, name)"), [true, true]),
        (each("parent.spec.x"), [false, false]),
    ] {
        let cases = [with_jobs(&[]), with_jobs(&[("close", "Healthy")])];
        assert_eq!(cases.map(|case| run(&case, &finalize(&entry)).finalized), expected, "{entry}");
    }
}

#[test]
fn an_undeclared_kind_fails_a_live_parent_and_does_not_block_a_deleted_one() {
    let unwanted = json!({"when": "false", "object": job("close")});
    let ordinary = json!({"children": [unwanted]});
    for (config, place) in [(&ordinary, "children"), (&finalize(&unwanted), "finalize.children")] {
        let plugin: Config = configure(&config.to_string()).unwrap();
        let case = shop(json!({})).group(child_group("jobs", "batch/v2", "Job", []));
        assert_eq!(
            case.reconcile(&plugin).unwrap_err().to_string(),
            format!("{place}[0].object: batch/v1 Job is not among the Controller's children")
        );
        let outcome = run(&case.finalizing(), config);
        assert!(outcome.finalized && outcome.held.iter().all(|held| held.kind != "Job"));
    }
}
