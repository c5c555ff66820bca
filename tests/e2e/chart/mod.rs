//! The Helm chart and the kustomize base, as far as they can be run with no kubelet.

mod cluster;
mod lifecycle;
mod monitoring;
mod oldest;
mod rights;
mod tenants;
mod values;

use anyhow::Result;
use serde_json::Value;
use tempfile::NamedTempFile;
use tributary_testkit::{Helm, parse_yaml};

const NAMESPACE: &str = "tributary-system";

/// Runs a Helm command that takes a release's name and a chart.
fn run(helm: &Helm, command: &[&str], chart: &str, values: Value) -> Result<String> {
    let file = NamedTempFile::new()?;
    serde_json::to_writer(&file, &values)?;
    let values = format!("--values={}", file.path().display());
    helm.run(&[&["--namespace", NAMESPACE], command, &["tributary", chart, &values]].concat())
}

fn render(values: Value) -> Result<Vec<Value>> {
    parse_yaml(&run(&Helm::new()?, &["template"], Helm::CHART, values)?)
}

#[track_caller]
fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found =
        objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
