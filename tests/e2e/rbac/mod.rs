//! `tributary rbac`: what it prints, and what the operator can do with that.

mod enforced;
mod printed;

use std::path::Path;

use serde_json::Value;
use tributary_testkit::parse_yaml;

use crate::support::{Eval, Outcome, text};

/// Runs `tributary rbac` on `objects`. It has no cluster unless `args` names one.
pub(crate) fn rbac(objects: &[Value], args: &[&str]) -> Outcome {
    let input = Value::from(objects).to_string();
    Eval::empty().stdin(input).tributary(["rbac", "-f", "-"].iter().chain(args))
}

pub(crate) fn manifests(outcome: Outcome) -> Vec<Value> {
    parse_yaml(&outcome.succeeds().stdout).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn path(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// One line for each rule and each binding.
pub(crate) fn summarize(manifests: &[Value]) -> Vec<String> {
    let mut lines = Vec::new();
    for manifest in manifests {
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or("*");
        for rule in items(&manifest["rules"]) {
            let verbs = items(&rule["verbs"]).map(text).collect::<Vec<_>>().join(" ");
            lines.push(format!("{namespace}: {verbs} {}", text(&rule["resources"][0])));
        }
        for subject in items(&manifest["subjects"]) {
            lines.push(format!(
                "{namespace}: to {}:{}",
                text(&subject["namespace"]),
                text(&subject["name"])
            ));
        }
    }
    lines
}
