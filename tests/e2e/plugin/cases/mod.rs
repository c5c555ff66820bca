//! `tributary plugin test`.

mod bad_input;
mod dynamic;
mod partial;
mod pieces;
mod report;
mod update;

use serde_json::{Value, json};

use crate::support::{Eval, Make, Outcome, assert_mentions, plugin, probe};

const PARENT: &str =
    "parent: {apiVersion: tributary.test/v1, kind: Parent, metadata: {name: shop}}";
const CASES: &str = "мой plugin/tests/a.yaml";

/// A project of the probe, whose Aggregation has `overrides` and owns `count` and `sum`.
fn project(overrides: Value, cases: impl AsRef<[u8]>) -> Eval {
    let mut aggregation = Make::default().aggregation("main", overrides);
    aggregation["spec"]["status"] = json!({"fields": ["count", "sum", "calls"]});
    let plugin = plugin("probe", json!({"limits": {"timeout": "1m"}}));
    Eval::empty()
        .file("мой plugin/probe.wasm", probe())
        .file("мой plugin/manifest.yaml", format!("{plugin}\n---\n{aggregation}\n"))
        .file(CASES, cases)
}

fn test(project: &Eval, flags: &[&str]) -> Outcome {
    project.tributary(["plugin", "test", "мой plugin"].iter().chain(flags))
}

/// A case with the Parent `shop`, which has one Child worth 5.
fn case(rest: &str) -> String {
    format!(
        "version: 1\n{PARENT}\nobjects: [{}]\n{rest}\n",
        Make::default().child("web", "shop", 5)
    )
}

#[track_caller]
fn reports(outcome: Outcome, code: i32, parts: &[&str]) -> String {
    assert_eq!(outcome.code, Some(code), "{}{}", outcome.stdout, outcome.stderr);
    assert_mentions(&outcome.stdout, parts);
    outcome.stdout
}
