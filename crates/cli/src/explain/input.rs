//! What a plugin was given, for `--show-input`.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tributary_manifests::{Document, yaml};
use tributary_sandbox::{Call, Group, Input, ReconcileInput, ReconcileOutput};

use super::paint::{Painter, Tone};
use crate::hooks::Hook;
use crate::secrets;

/// Keeps the input of the last call of a Controller's plugin.
#[derive(Clone, Default)]
pub(super) struct InputRecorder(Arc<Mutex<Option<Value>>>);

impl Hook for InputRecorder {
    fn after_call<T>(&self, call: Call<T>) -> Call<T> {
        call
    }

    fn after_reconcile(&self, input: &ReconcileInput, _: Option<&ReconcileOutput>) {
        *self.0.lock() = Some(json!({
            "parent": parse(&input.parent),
            "children": groups(&input.children),
            "sources": groups(&input.sources),
            "config": parse(&input.config),
            "now": input.now,
            "finalizing": input.finalizing,
        }));
    }
}

impl InputRecorder {
    /// Returns the input without a Secret's values, unless the plugin of this `controller` was not called.
    pub(super) fn take(&self, controller: &Document) -> Option<Value> {
        let (mut input, spec) = (self.0.lock().take()?, &controller.value["spec"]);
        let is_secret = |entry: &Value| entry["apiVersion"] == "v1" && entry["kind"] == "Secret";
        if is_secret(&spec["parent"]) {
            secrets::hide_transformed(&mut input["parent"]);
        }
        for group in input["sources"].as_array_mut().into_iter().flatten() {
            let mut sources = spec["sources"].as_array().into_iter().flatten();
            let Some(source) = sources.find(|one| one["name"] == group["source"]) else { continue };
            for object in group["objects"].as_array_mut().into_iter().flatten() {
                // A transform can drop the kind of a Secret that was found at run time.
                if is_secret(source) || source["kind"].is_null() && object["kind"].is_null() {
                    secrets::hide_transformed(object);
                }
            }
        }
        secrets::hide(&mut input);
        Some(input)
    }
}

/// Converts an aggregator's input for printing.
pub(super) fn of_aggregator(input: &Input) -> Value {
    let (parent, config) = (parse(&input.parent), parse(&input.config));
    json!({"parent": parent, "children": groups(&input.children), "config": config, "now": input.now})
}

pub(super) fn block(input: &Value, painter: Painter) -> anyhow::Result<String> {
    let text = yaml::to_string(input)?;
    let lines = text.lines().map(|line| format!("  {}\n", painter.paint(Tone::Plain, line)));
    Ok(format!("{}\n{}", painter.paint(Tone::Strong, "Input"), lines.collect::<String>()))
}

fn groups(groups: &[Group]) -> Value {
    let groups = groups.iter().map(|group| {
        let freshness = format!("{:?}", group.freshness);
        json!({
            "source": group.source,
            "cluster": group.cluster,
            "clusterLabels": group.cluster_labels.iter().cloned().collect::<Value>(),
            "freshness": freshness.rsplit("::").next().map(str::to_lowercase),
            "objects": parse(&group.objects),
            "missing": group.missing,
        })
    });
    groups.collect()
}

/// The contract passes JSON as text.
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))
}
