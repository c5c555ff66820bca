//! Finds out whether an operator is still running, since it would undo the cleanup.
//!
//! A leader renews its Lease. An operator that holds no election has none, but it corrects the
//! status of an Aggregation, a Controller or a Rollup that someone else has changed.

use std::time::{Duration, Instant};
use std::{fmt, thread};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tributary_client::{Endpoint, Key, Kind};
use tributary_reconcile::CleanupCause;

use super::listing::{Listed, list, list_with_parents};
use super::rollups;
use super::writer::Writer;
use crate::cluster::Reader;
use crate::console::say;

/// A Lease that ran out longer ago than this by our clock is not waited for.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// An operator writes the status of an Aggregation at most once a second.
const CORRECTION_TIME: Duration = Duration::from_secs(3);

/// How a running operator has shown itself.
pub(super) enum Running {
    RenewedLease(Key),
    /// It has the object's kind and key.
    CorrectedStatus(String),
}

impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an operator is still running, and would write the statuses again: ")?;
        match self {
            Self::RenewedLease(key) => write!(
                f,
                "it renews the Lease {key}. Stop it first, for example with `helm uninstall \
                 tributary -n {} --wait`, and then run this again",
                key.namespace().unwrap_or_default()
            ),
            Self::CorrectedStatus(object) => write!(
                f,
                "it updates the status of {object}. Stop every `tributary serve` for this \
                 cluster first, and then run this again"
            ),
        }
    }
}

/// Looks for a Lease of Tributary's that is being renewed, in any namespace.
///
/// A leader cannot release its Lease if its roles are deleted together with it, as `helm uninstall`
/// does. So a holder proves nothing, and each held Lease is watched for as long as it lasts.
pub(super) fn find_leader(reader: &Reader) -> anyhow::Result<Option<Running>> {
    let kind = Kind::new("coordination.k8s.io/v1", "Lease");
    let mut held = list(reader, &kind)?;
    held.retain(may_be_held);
    let Some(longest) = held.iter().map(lease_duration).max() else { return Ok(None) };
    say!("note: waiting up to {}s to see if an operator renews its Lease", longest.as_secs());
    let start = Instant::now();
    while !held.is_empty() {
        thread::sleep(POLL_INTERVAL);
        let waited = start.elapsed();
        for lease in std::mem::take(&mut held) {
            let current = reader.get(&kind, &lease.key)?;
            let Some(current) = current.filter(|current| has_holder(&current.value)) else {
                continue;
            };
            if current.value["spec"] != lease.document.value["spec"] {
                return Ok(Some(Running::RenewedLease(lease.key)));
            }
            if waited < lease_duration(&lease) {
                held.push(lease);
            }
        }
    }
    Ok(None)
}

/// Sets the `Ready` condition of each Aggregation and Controller to `False`, and waits to see if an
/// operator corrects that.
pub(super) fn mark_aggregations(
    reader: &Reader,
    writer: &Writer,
) -> anyhow::Result<Option<Running>> {
    let reason = CleanupCause::OperatorUninstalled.reason();
    let is_marked = |aggregation: &Listed| {
        aggregation.document.value["status"]["conditions"][0]["reason"] == reason
    };
    let mut unmarked = list_with_parents(reader)?;
    unmarked.retain(|aggregation| !is_marked(aggregation));
    if unmarked.is_empty() {
        return Ok(None);
    }
    for Listed { resource, key, document } in &unmarked {
        let generation = &document.value["metadata"]["generation"];
        let ready = json!({
            "type": "Ready",
            "status": "False",
            "reason": reason,
            "message": "`tributary uninstall` was run",
            "observedGeneration": generation,
            "lastTransitionTime": format!("{:.0}", Timestamp::now()),
        });
        let mut status = document.value["status"].as_object().cloned().unwrap_or_default();
        status.insert("conditions".to_owned(), json!([ready]));
        let patch = json!([{"op": "add", "path": "/status", "value": status}]);
        writer.patch(resource, key, Endpoint::Status, &patch)?;
    }
    thread::sleep(CORRECTION_TIME);
    let corrected = list_with_parents(reader)?.into_iter().find(|aggregation| {
        !is_marked(aggregation) && aggregation.document.value["status"].is_object()
    });
    Ok(corrected.map(|aggregation| Running::CorrectedStatus(aggregation.title())))
}

/// Waits to see if an operator corrects one of the Rollups that have just been `marked`.
pub(super) fn watch_rollups(reader: &Reader, marked: &[&Key]) -> anyhow::Result<Option<Running>> {
    if marked.is_empty() {
        return Ok(None);
    }
    thread::sleep(CORRECTION_TIME);
    let corrected = rollups::unmarked(reader)?.into_iter().find(|one| marked.contains(&&one.key));
    Ok(corrected.map(|rollup| Running::CorrectedStatus(rollup.title())))
}

fn may_be_held(lease: &Listed) -> bool {
    let (name, object) = (lease.key.name(), &lease.document.value);
    let renewed = object["spec"]["renewTime"].as_str().and_then(|time| time.parse().ok());
    let is_recent = |renewed: Timestamp| {
        let age = Timestamp::now().duration_since(renewed) - MAX_CLOCK_SKEW;
        age.as_secs_f64() <= lease_duration(lease).as_secs_f64()
    };
    (name == "tributary" || name.starts_with("tributary-shard-"))
        && has_holder(object)
        && renewed.is_some_and(is_recent)
}

fn has_holder(lease: &Value) -> bool {
    lease["spec"]["holderIdentity"].as_str().is_some_and(|holder| !holder.is_empty())
}

fn lease_duration(lease: &Listed) -> Duration {
    let seconds = lease.document.value["spec"]["leaseDurationSeconds"].as_u64();
    Duration::from_secs(seconds.unwrap_or_default())
}
