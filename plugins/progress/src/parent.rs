//! What the parent says: which tasks it records, whether it has finished, and its last sum.

use serde::Deserialize;
use serde_json::Value;

use crate::fraction::Fraction;

pub(crate) const FIELDS: [&str; 6] = [
    "/status/conditions/*/status",
    "/status/conditions/*/type",
    "/status/nodes/*/phase",
    "/status/nodes/*/progress",
    "/status/nodes/*/type",
    "/status/phase",
];

#[derive(Deserialize)]
pub(crate) struct Parent {
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    status: Value,
}

/// A task as `status.nodes` records it, which outlasts its Pod and its result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    pub(crate) succeeded: bool,
    pub(crate) progress: Option<Fraction>,
}

impl Parent {
    /// The recorded tasks, by name. Nodes of other types run no Pod, and those that group tasks
    /// (`DAG`, `Steps`, `Retry`) hold sums, which would count them twice.
    pub(crate) fn records(&self) -> impl Iterator<Item = (&str, Record)> {
        let nodes = self.status["nodes"].as_object().into_iter().flatten();
        nodes.filter(|(_, node)| node["type"] == "Pod").map(|(name, node)| {
            let phase = node["phase"].as_str();
            let succeeded = matches!(phase, Some("Succeeded" | "Skipped" | "Omitted"));
            (name.as_str(), Record { succeeded, progress: Fraction::of_task(&node["progress"]) })
        })
    }

    /// A Workflow says so in its phase, and a Job in a condition.
    pub(crate) fn is_finished(&self) -> bool {
        let mut conditions = self.status["conditions"].as_array().into_iter().flatten();
        matches!(self.status["phase"].as_str(), Some("Succeeded" | "Failed" | "Error"))
            || conditions.any(|condition| {
                matches!(condition["type"].as_str(), Some("Complete" | "Failed"))
                    && condition["status"] == "True"
            })
    }

    /// The sum that was last written: to an annotation, to `field`, or anywhere else in the status.
    /// [`FIELDS`] asks for none of these, so whichever is shown is the one that the Aggregation owns.
    pub(crate) fn stored(&self, field: &str) -> Option<Fraction> {
        let status = self.status.as_object().into_iter().flatten();
        let elsewhere = status.filter(|(name, _)| *name != "nodes").map(|(_, value)| value);
        [&self.metadata["annotations"], &self.status[field]]
            .into_iter()
            .chain(elsewhere)
            .find_map(sum_within)
    }
}

fn sum_within(value: &Value) -> Option<Fraction> {
    match value {
        Value::Object(members) => members.values().find_map(sum_within),
        value => Fraction::of_sum(value),
    }
}
