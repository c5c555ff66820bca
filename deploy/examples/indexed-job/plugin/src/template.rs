//! Makes the Pod of one index from the job's template.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tributary_sdk::Result;

const INDEX_LABEL: &str = "demo.tributary.dev/index";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

#[derive(Clone, Deserialize)]
pub(crate) struct Template {
    #[serde(default)]
    metadata: Metadata,
    spec: PodSpec,
}

/// A template cannot choose the Pod's name, namespace or owners.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct Metadata {
    #[serde(skip_deserializing)]
    name: String,
    labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct PodSpec {
    containers: Vec<Container>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    init_containers: Vec<Container>,
    restart_policy: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Container {
    #[serde(default)]
    env: Vec<Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Template {
    pub(crate) fn pod(&self, name: &str, index: usize) -> Result<Value> {
        let Self { mut metadata, mut spec } = self.clone();
        if spec.restart_policy.get_or_insert_with(|| "Never".into()) == "Always" {
            return Err("with the restartPolicy Always, the template's Pods never finish".into());
        }
        metadata.name = name.to_owned();
        metadata.labels.insert(INDEX_LABEL.into(), index.to_string());
        for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
            // It comes first, so that other variables can refer to it.
            container.env.retain(|variable| variable["name"] != INDEX_VARIABLE);
            container.env.insert(0, json!({"name": INDEX_VARIABLE, "value": index.to_string()}));
        }
        Ok(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    }
}
