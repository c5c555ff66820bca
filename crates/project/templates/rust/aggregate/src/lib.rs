//! Counts a Pool's running Pods.

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::{Aggregate, Input, Needs, Output, Result, Subject};

#[derive(Deserialize)]
struct Config {
    minimum: usize,
}

#[derive(Deserialize)]
struct Pod {
    status: Option<PodStatus>,
}

#[derive(Deserialize)]
struct PodStatus {
    phase: Option<String>,
}

impl Aggregate for Config {
    /// Names the fields that `aggregate` reads. It is shown no others.
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if subject.is_parent() {
            return Ok(Needs::identity());
        }
        Ok(Needs::fields(["/status/phase"]))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let pods: Vec<Pod> = input.children()?;
        let phases = pods.into_iter().filter_map(|pod| pod.status?.phase);
        let running = phases.filter(|phase| phase == "Running").count();
        Output::status(&json!({"running": running, "enough": running >= self.minimum}))
    }
}

tributary_sdk::export_aggregate!(Config);
