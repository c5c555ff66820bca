//! Runs one Pod for each index of an IndexedJob, a few at a time.
//!
//! A plugin remembers nothing between calls, so the job's status records the finished indexes. An
//! index that is recorded there never runs again, even after its Pod is deleted.

mod indexes;
mod template;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::{Child, Condition, Needs, Reconcile, ReconcileInput, ReconcileOutput};
use tributary_sdk::{Result, Subject};

use indexes::{Indexes, State};
use template::Template;

#[derive(Deserialize)]
struct IndexedJobs;

#[derive(Deserialize)]
struct Job {
    metadata: Metadata,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct Spec {
    completions: u16,
    parallelism: Option<u64>,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    succeeded_indexes: String,
    failed_indexes: String,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
}

impl Reconcile for IndexedJobs {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        // The parent always comes with the part of its status that the Controller owns.
        Ok(Needs::fields([if subject.is_parent() { "/spec" } else { "/status/phase" }]))
    }

    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let Job { metadata: Metadata { name }, spec, status } = input.parent()?;
        let mut indexes = Indexes::new(spec.completions);
        indexes.restore(State::Succeeded, &status.succeeded_indexes)?;
        indexes.restore(State::Failed, &status.failed_indexes)?;

        let prefix = format!("{name}-");
        let want = |index| Child::want(&spec.template.pod(&format!("{prefix}{index}"), index)?);
        let mut children = Vec::new();
        for Pod { metadata, status } in input.children_of("pods")? {
            // A Pod that is not one of the job's indexes is left out, and so is deleted.
            let index = metadata.name.strip_prefix(&prefix).and_then(|index| index.parse().ok());
            let Some(index) = index else { continue };
            let Some(state) = indexes.observe(index, &status.phase) else { continue };
            children.push(if state == State::Active {
                want(index)?.because(format!("index {index} has not finished"))
            } else {
                // A held Pod stays for its logs, but is not created again if someone deletes it.
                Child::hold("v1", "Pod", &metadata.name, format!("index {index} has finished"))
            });
        }

        let parallelism = usize::try_from(spec.parallelism.unwrap_or(1)).unwrap_or(usize::MAX);
        let free = parallelism.saturating_sub(indexes.count(State::Active));
        for index in indexes.with(State::Waiting).take(free) {
            children.push(want(index)?.because(format!("index {index} is next")));
        }
        ReconcileOutput::children(children).status(&report(&indexes))
    }
}

/// A failed index does not stop the others, so neither condition is true until all have finished.
fn report(indexes: &Indexes) -> Value {
    let [waiting, active, succeeded, failed] =
        [State::Waiting, State::Active, State::Succeeded, State::Failed]
            .map(|state| indexes.count(state));
    let unfinished = waiting + active;
    let reason = match (unfinished, failed) {
        (0, 0) => "AllSucceeded",
        (0, _) => "IndexesFailed",
        _ => "Unfinished",
    };
    let message = format!("{succeeded} succeeded, {failed} failed, {unfinished} unfinished");
    let condition = |name, holds: bool| Condition::new(name, holds, reason).with_message(&message);
    json!({
        "active": active,
        "succeeded": succeeded,
        "failed": failed,
        "succeededIndexes": indexes.ranges(State::Succeeded),
        "failedIndexes": indexes.ranges(State::Failed),
        "conditions": [
            condition("Complete", unfinished == 0 && failed == 0),
            condition("Failed", unfinished == 0 && failed > 0),
        ],
    })
}

tributary_sdk::export_reconcile!(IndexedJobs);

#[cfg(test)]
mod tests;
