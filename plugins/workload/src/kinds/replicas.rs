//! The kinds whose status is a set of counters.

use serde_json::Value;

use super::{Kind, carry_over};
use crate::copy::MemberCopy;
use crate::counters::{Counter, Sums, set_nonzero};
use crate::fleet::Fleet;
use crate::summary::Summary;

pub(super) const REPLICA_SET: Kind = summed(&[
    Counter::new("replicas").required(),
    Counter::new("fullyLabeledReplicas"),
    Counter::live("readyReplicas"),
    Counter::live("availableReplicas"),
    Counter::new("terminatingReplicas").optional(),
]);

pub(super) const STATEFUL_SET: Kind = summed(&[
    Counter::new("replicas").required(),
    Counter::new("currentReplicas"),
    Counter::new("updatedReplicas"),
    Counter::live("readyReplicas"),
    Counter::live("availableReplicas").required(),
]);

pub(super) const DAEMON_SET: Kind = summed(&[
    Counter::new("desiredNumberScheduled").required(),
    Counter::new("currentNumberScheduled").required(),
    Counter::new("updatedNumberScheduled"),
    Counter::new("numberMisscheduled").required(),
    Counter::live("numberReady").required(),
    Counter::live("numberAvailable"),
    Counter::opposite("numberUnavailable", "numberAvailable"),
]);

pub(super) const DISRUPTION_BUDGET: Kind = summed(&[
    Counter::new("expectedPods").required(),
    Counter::new("desiredHealthy").required(),
    Counter::live("currentHealthy").required(),
    Counter::live("disruptionsAllowed").required(),
]);

pub(super) const AUTOSCALER: Kind =
    summed(&[Counter::new("currentReplicas"), Counter::new("desiredReplicas").required()]);

const fn summed(counters: &'static [Counter]) -> Kind {
    Kind { counters, reads: &[], summarize, status }
}

fn summarize(copies: &[MemberCopy], counters: &[Counter]) -> Summary {
    Summary { sums: Sums::of(counters, copies.iter()), ..Summary::default() }
}

fn status(fleet: &Fleet, counters: &[Counter]) -> Option<Value> {
    let mut status = fleet.copies.sums.status(counters);
    set_nonzero(&mut status, "observedGeneration", fleet.observed_generation());
    // It salts the names of one cluster's revisions, and may never fall.
    carry_over(&mut status, fleet, "collisionCount");
    Some(status)
}
