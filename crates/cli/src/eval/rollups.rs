//! Computes the Rollups of an evaluation.

use std::time::Duration;

use jiff::Timestamp;
use tributary_reconcile::{Invalid, Reason};

use super::evaluation::Evaluation;
use crate::definitions::{locate, own_kind};
use crate::offline::{RollupSnapshot, describe_skipped};
use crate::rollups::Rollup;

/// The result for one Rollup.
pub(super) struct RollupOutcome {
    /// Its kind and key.
    pub(super) name: String,
    pub(super) changed: bool,
    /// On success, the delay after which the plugin asked to be called again.
    pub(super) result: Result<Option<Duration>, String>,
    /// The kinds that the user may not list. Its status names the others that were skipped.
    pub(super) forbidden: Vec<String>,
}

/// Reconciles each Rollup, and applies the patches.
pub(super) fn run_once(
    evaluation: &mut Evaluation,
    now: Timestamp,
) -> anyhow::Result<Vec<RollupOutcome>> {
    let (kind, mut outcomes) = (own_kind("Rollup"), Vec::new());
    let Some(rollups) = &evaluation.rollups else { return Ok(outcomes) };
    for rollup @ Rollup { key, .. } in &rollups.all {
        if !evaluation.includes(key) {
            continue;
        }
        let cluster = &mut evaluation.cluster;
        let snapshot = RollupSnapshot::new(rollup, cluster.get(&kind, key)?, rollups, cluster)?;
        let object = cluster.parent_mut(&kind, key)?;
        let run = snapshot.dry_run(now);
        run.iter().try_for_each(|run| object.apply_writes(run))?;
        let status = object.json().value(&["status"])?;

        let result = match &run {
            Err(failure) => Err(format!("{}: {failure}", failure.reason)),
            Ok(run) => match run.status().and(RollupSnapshot::failure_in(&status)) {
                None => Ok(run.requeue_after()),
                Some((reason, message)) => {
                    check_config(rollup, reason, message)?;
                    Err(format!("{reason}: {message}"))
                }
            },
        };
        let mut forbidden = snapshot.children.map(|found| found.skipped).unwrap_or_default();
        forbidden.retain(|kind| kind.reason == "Forbidden");
        evaluation.is_incomplete |= !forbidden.is_empty() && !rollup.searches_all_kinds();
        outcomes.push(RollupOutcome {
            name: format!("Rollup {key}"),
            changed: run.is_ok_and(|run| !run.writes.is_empty()),
            result,
            forbidden: describe_skipped(&forbidden),
        });
    }
    Ok(outcomes)
}

/// A config that its plugin rejects is bad input, as it is in an Aggregation.
fn check_config(rollup: &Rollup, reason: &str, message: &str) -> anyhow::Result<()> {
    match message.split_once(": ") {
        Some((path, cause))
            if rollup.is_from_files && reason == Reason::ConfigRejected.to_string() =>
        {
            let invalid = Invalid { path: path.to_owned(), cause: cause.to_owned() };
            Err(locate(&rollup.document)(invalid).into())
        }
        _ => Ok(()),
    }
}
