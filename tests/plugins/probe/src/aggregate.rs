//! The probe as an aggregator.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::prometheus::{self, Answer};
use tributary_sdk::{Aggregate, Condition, Input, Needs, Object, Output, Result, Subject, log};

use crate::Probe;
use crate::misbehave::Misbehaviour;

static CALLS: AtomicU32 = AtomicU32::new(0);

/// What a parent's spec can ask for.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    misbehave: Value,
    /// Top-level fields to set in the status, over the probe's own.
    result: Option<Map<String, Value>>,
    /// Top-level fields to remove from it, last of all.
    omit: Option<Vec<String>>,
    /// Adds `read`, the names found, or else `readError`.
    read: Option<Read>,
    /// Adds `answer`: `"pending"`, `{ready: DATA}` or `{failed: CAUSE}`.
    query: Option<Query>,
    requeue_after_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Read {
    source: String,
    cluster: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    labels: Option<String>,
}

#[derive(Deserialize)]
struct Query {
    endpoint: String,
    expression: String,
}

impl Aggregate for Probe {
    fn check(&self, _: &Subject) -> Result<Needs> {
        self.needs()
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let parent: Value = input.parent()?;
        log::info(format!("aggregate {}", name(&parent)));

        let spec = Option::<Spec>::deserialize(&parent["spec"])?.unwrap_or_default();
        let requeue_after = spec.requeue_after_ms.map(Duration::from_millis);
        let status = match Misbehaviour::named_by(&spec.misbehave)?.or(self.misbehave) {
            Some(misbehaviour) => misbehaviour.act()?,
            None => Some(self.status(input, &parent, spec)?),
        };
        let output = status.as_ref().map_or(Ok(Output::unchanged()), Output::status)?;
        Ok(requeue_after.into_iter().fold(output, Output::requeue_after))
    }
}

impl Probe {
    fn status(&self, input: &Input, parent: &Value, spec: Spec) -> Result<Value> {
        let mut status = census(input)?;
        if let Some(spec) = parent.get("spec") {
            status["spec"] = spec.clone();
        }
        if self.echo {
            status["parent"] = input.parent::<Object>()?.json().into();
            status["children"] = input.children()?.into_iter().map(Object::json).collect();
            status["now"] = input.now().into();
        }
        if let Some(tag) = &self.tag {
            status["tag"] = tag.as_str().into();
        }
        if self.unstable {
            status["calls"] = (parent["status"]["calls"].as_i64().unwrap_or(0) + 1).into();
        }
        if self.global {
            status["global"] = (CALLS.fetch_add(1, Ordering::Relaxed) + 1).into();
        }
        match spec.read.map(read) {
            Some(Ok(names)) => status["read"] = names.into(),
            Some(Err(error)) => status["readError"] = error.to_string().into(),
            None => {}
        }
        if let Some(Query { endpoint, expression }) = spec.query {
            status["answer"] = match prometheus::query(&endpoint, &expression) {
                Answer::Pending => json!("pending"),
                Answer::Ready(data) => json!({"ready": data.parse::<Value>()?}),
                Answer::Failed(cause) => json!({"failed": cause}),
            };
        }
        if let Value::Object(fields) = &mut status {
            fields.extend(spec.result.unwrap_or_default());
            fields.retain(|key, _| !spec.omit.iter().flatten().any(|omitted| omitted == key));
        }
        Ok(status)
    }
}

/// The part of the status that is always there.
fn census(input: &Input) -> Result<Value> {
    let children: Vec<Value> = input.children()?;
    let count = children.len();
    let groups = || input.groups().iter();
    let ready = Condition::new("Ready", count > 0, "Counted");
    Ok(json!({
        "count": count,
        "names": children.iter().map(name).collect::<Vec<_>>(),
        "sum": children.iter().filter_map(value).fold(0, i64::saturating_add),
        "missing": groups().flat_map(|group| &group.missing).collect::<Vec<_>>(),
        "freshness": groups().map(|group| (&group.source, group.freshness)).collect::<BTreeMap<_, _>>(),
        "conditions": [ready.with_message(format!("{count} children"))],
    }))
}

fn read(Read { source, cluster, namespace, name: wanted, labels }: Read) -> Result<Vec<String>> {
    let mut filter = Filter::default();
    (filter.cluster, filter.namespace) = (cluster, namespace);
    (filter.name, filter.labels) = (wanted, labels);

    let mut names = Vec::new();
    for group in cache::read(&source, filter)? {
        names.extend(group.objects()?.iter().map(|object| name(object).to_owned()));
    }
    Ok(names)
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn value(child: &Value) -> Option<i64> {
    let integer = |part: &str| child[part]["value"].as_i64();
    integer("status")
        .or_else(|| integer("spec"))
        .or_else(|| child["data"]["value"].as_str()?.parse().ok())
}
