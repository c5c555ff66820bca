//! Turns each Rollup Unknown, since nothing will update it any more.

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_client::Endpoint;
use tributary_reconcile::CleanupCause;

use super::listing::{Listed, list};
use super::writer::Writer;
use crate::cluster::Reader;
use crate::definitions::own_kind;

const REASON: CleanupCause = CleanupCause::OperatorUninstalled;

/// Returns the Rollups that have not been marked yet.
pub(super) fn unmarked(reader: &Reader) -> anyhow::Result<Vec<Listed>> {
    let mut rollups = list(reader, &own_kind("Rollup"))?;
    rollups.retain(|rollup| {
        rollup.document.value["status"]["conditions"][0]["reason"] != REASON.reason()
    });
    Ok(rollups)
}

/// Like the operator when it cannot compute a Rollup, this keeps none of the counts and names.
pub(super) fn mark(
    Listed { resource, key, document }: &Listed,
    writer: &Writer,
) -> anyhow::Result<()> {
    let stored = document.value["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
    let ready = json!({"type": "Ready"});
    let missing = (!stored.iter().any(|condition| condition["type"] == "Ready")).then_some(&ready);
    let unknown = |condition: &Value| {
        let since =
            condition["lastTransitionTime"].as_str().filter(|_| condition["status"] == "Unknown");
        json!({
            "type": condition["type"],
            "status": "Unknown",
            "reason": REASON.reason(),
            "message": "`tributary uninstall` was run",
            "observedGeneration": document.value["metadata"]["generation"],
            "lastTransitionTime": since.map_or_else(|| format!("{:.0}", Timestamp::now()), str::to_owned),
        })
    };
    let conditions: Vec<_> = missing.into_iter().chain(stored).map(unknown).collect();
    let status = json!({"health": "Unknown", "conditions": conditions});
    writer.patch(
        resource,
        key,
        Endpoint::Status,
        &json!([{"op": "add", "path": "/status", "value": status}]),
    )
}
