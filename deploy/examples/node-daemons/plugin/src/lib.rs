//! Says whether every DaemonSet Pod on a Node is ready.

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::ConditionStatus::{False, True, Unknown};
use tributary_sdk::{Aggregate, Condition, Conditions, Input, Needs, Output, Result, Subject, log};

#[derive(Deserialize)]
struct NodeDaemons;

/// What is read of a Pod, and of the Node for its name.
#[derive(Deserialize)]
struct Object<'a> {
    metadata: Metadata,
    #[serde(borrow, default)]
    status: Status<'a>,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    #[serde(default, rename = "ownerReferences")]
    owners: Vec<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    kind: String,
}

#[derive(Default, Deserialize)]
struct Status<'a> {
    #[serde(borrow, default)]
    conditions: Conditions<'a>,
}

impl Aggregate for NodeDaemons {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if subject.is_parent() {
            // Asking for nothing of the Node is what keeps its heartbeats from causing calls.
            return Ok(Needs::identity());
        }
        let owners = "/metadata/ownerReferences/*/kind";
        Ok(Needs::fields([owners, "/status/conditions/*/type", "/status/conditions/*/status"]))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        log::debug(format!("checking the daemons of {}", input.parent::<Object>()?.metadata.name));
        let mut daemons = input.children::<Object>()?;
        daemons.retain(|pod| pod.metadata.owners.iter().any(|owner| owner.kind == "DaemonSet"));
        let unready = daemons.iter().filter(|pod| !pod.status.conditions.is_true("Ready"));
        let unready: Vec<_> = unready.map(|pod| &*pod.metadata.name).collect();

        let (status, reason, message) = match (daemons.len(), &*unready) {
            (0, _) => (Unknown, "NoDaemons", "no DaemonSet has a Pod here".into()),
            (total, []) => (True, "AllReady", format!("{total} of {total} ready")),
            (_, names) => (False, "NotReady", format!("not ready: {}", names.join(", "))),
        };
        let ready = Condition::new("DaemonsReady", status, reason).with_message(message);
        Output::status(&json!({"conditions": [ready]}))
    }
}

tributary_sdk::export_aggregate!(NodeDaemons);

#[cfg(test)]
mod tests;
