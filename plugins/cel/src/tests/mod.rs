mod config;
mod faults;
mod kubernetes;
mod language;
mod mistakes;
mod needs;
mod pieces;
mod review;
mod top_level_names;

use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case, Checked, Outcome, configure};
use tributary_sdk::{Aggregate, Subject};

use crate::aggregator::Aggregator;

fn pod(name: &str, rest: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop"});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    pod.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    pod
}

/// An App with a running Pod and one that has no status yet.
fn shop() -> Case {
    let spec = json!({
        "big": (1_i64 << 53) + 1,
        "ratio": 0.5,
        "nothing": null,
        "sizes": {"m": 2, "z": 3, "a": 1, "my-key": 4},
        "text": "a\"\\{[\n世界",
    });
    let parent = json!({"kind": "App", "metadata": {"name": "shop"}, "spec": spec});
    let containers = |cpu: Value| json!({"containers": [{"name": "main", "cpu": cpu}]});
    let pods = [
        pod("web", json!({"spec": containers(json!("500m")), "status": {"phase": "Running"}})),
        pod("new", json!({"spec": containers(json!(2))})),
    ];
    Case::new(parent).children("pods", pods).now("2026-01-31T12:00:00Z")
}

/// The sources that the Aggregation of every test declares.
const SOURCES: [&str; 4] = ["pods", "other", "copies", "s"];

fn check(plugin: &Aggregator, subject: &Subject) -> Result<Checked, String> {
    testing::check(&SOURCES, || plugin.check(subject)).map_err(|error| error.to_string())
}

/// Checks the config, as the host would before a call.
fn aggregator(config: &Value) -> Result<Aggregator, String> {
    let plugin: Aggregator = configure(&config.to_string()).map_err(|error| error.to_string())?;
    check(&plugin, &Subject::parent("v1", "App"))?;
    Ok(plugin)
}

/// The config must pass `check`.
#[track_caller]
fn run(case: &Case, config: &Value) -> Result<Outcome, String> {
    let plugin = aggregator(config).unwrap_or_else(|error| panic!("{config}: {error}"));
    case.run(&plugin).map_err(|error| error.to_string())
}

fn only(expression: &str) -> Value {
    json!({"status": {"x": expression}})
}

#[track_caller]
fn evaluate(case: &Case, expression: &str) -> Result<Value, String> {
    Ok(run(case, &only(expression))?.status.unwrap()["x"].take())
}

/// The rows of a table whose lines read `LEFT => RIGHT`.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| line.split_once(" =>").unwrap()).map(|(left, right)| (left, right.trim()))
}

/// Asserts that `answer` gives each row's right side for its left, and reports all that differ.
#[track_caller]
fn assert_rows(table: &str, answer: impl Fn(&str) -> String) {
    let answers = rows(table).map(|(left, right)| (left, right, answer(left)));
    let wrong = answers.filter(|(_, expected, actual)| expected != actual);
    let wrong: Vec<_> = wrong.map(|(left, _, actual)| format!("{left} => {actual}")).collect();
    assert!(wrong.is_empty(), "these rows differ:\n{}", wrong.join("\n"));
}
