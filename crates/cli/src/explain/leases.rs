//! Finds out from the operator's Leases whether a leader serves an Aggregation.

use jiff::Timestamp;
use serde_json::Value;
use tributary_client::{Kind, Selector};
use tributary_manifests::Document;

use super::analysis::Target;
use crate::documents::labels;

pub(super) enum Leaders {
    Present,
    /// The Leases show that nobody serves the Aggregation.
    Lost(String),
    /// An operator can run without a Lease, so a missing one proves nothing.
    Unsure(String),
}

pub(super) fn leaders(target: &Target) -> Leaders {
    let namespace = target.operator.operator_namespace();
    let kind = Kind::new("coordination.k8s.io/v1", "Lease");
    let leases = match target.operator.list(&kind) {
        Ok(leases) => leases,
        Err(error) => {
            return Leaders::Unsure(format!("Whether an operator leads is not known: {error:#}"));
        }
    };
    let holder = |lease: &Document| holder(&lease.value["spec"], target.now).map(str::to_owned);
    let shards = leases
        .iter()
        .filter(|lease| lease.name().is_some_and(|name| name.starts_with("tributary-shard-")));
    let shard_leaders: Vec<_> = shards.clone().filter_map(holder).collect();
    let own: Vec<_> = shards.filter(|lease| serves(lease, target.aggregation)).collect();
    let main = leases.iter().find(|lease| lease.name() == Some("tributary"));
    // A shard's leader may hold this Lease too, but then it still serves only its shard.
    let serves_all = main.and_then(holder).is_some_and(|leader| !shard_leaders.contains(&leader));

    let vacant = own.first().copied().or(main.filter(|_| shard_leaders.is_empty()));
    match vacant.and_then(Document::name) {
        _ if serves_all || own.iter().any(|lease| holder(lease).is_some()) => Leaders::Present,
        Some(name) => {
            Leaders::Lost(format!("No leader holds the Lease {name} in namespace {namespace}."))
        }
        None if shard_leaders.is_empty() => Leaders::Unsure(format!(
            "No leader holds a Lease in namespace {namespace}: the operator is down, runs without \
             --leader-elect, or is in another --operator-namespace."
        )),
        None => Leaders::Lost(format!(
            "No shard's selector fits the {}'s labels.",
            target.aggregation.kind()
        )),
    }
}

/// Returns whether a shard's selector matches an Aggregation.
fn serves(lease: &Document, aggregation: &Document) -> bool {
    let selector = &lease.value["metadata"]["annotations"]["tributary.dev/shard-selector"];
    let selector: Selector =
        selector.as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
    selector.matches(&labels(&aggregation.value["metadata"]).unwrap_or_default())
}

/// Returns the holder of a Lease, unless it was released or has expired by this machine's clock.
fn holder(lease: &Value, now: Timestamp) -> Option<&str> {
    let renewed: Timestamp = lease["renewTime"].as_str()?.parse().ok()?;
    let is_fresh =
        now.as_second() - renewed.as_second() <= lease["leaseDurationSeconds"].as_i64()?;
    lease["holderIdentity"].as_str().filter(|holder| is_fresh && !holder.is_empty())
}
