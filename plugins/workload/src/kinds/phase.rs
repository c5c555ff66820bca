//! The kinds whose status is a phase.

use serde_json::{Value, json};

use super::{Kind, carry_over};
use crate::copy::MemberCopy;
use crate::counters::{Counter, set_nonzero};
use crate::fleet::{Fleet, Gap};
use crate::summary::Summary;

pub(super) const POD: Kind = phased(pod);
pub(super) const VOLUME: Kind = phased(volume);
pub(super) const CLAIM: Kind = phased(claim);

const fn phased(status: fn(&Fleet, &[Counter]) -> Option<Value>) -> Kind {
    Kind { counters: &[], reads: &["/status/phase"], summarize, status }
}

fn summarize(copies: &[MemberCopy], _: &[Counter]) -> Summary {
    let mut summary = Summary::default();
    for copy in copies {
        summary.phases.insert(copy.status()["phase"].as_str().unwrap_or_default().into());
    }
    summary
}

fn pod(fleet: &Fleet, _: &[Counter]) -> Option<Value> {
    let phases = ["Failed", "Unknown", "Pending", "Running", "Succeeded"];
    let mut status = json!({"phase": worst(fleet, &phases, "Unknown")});
    set_nonzero(&mut status, "observedGeneration", fleet.observed_generation());
    carry_over(&mut status, fleet, "qosClass");
    Some(status)
}

fn volume(fleet: &Fleet, _: &[Counter]) -> Option<Value> {
    let phase = worst(fleet, &["Failed", "Pending", "Available", "Released", "Bound"], "Pending");
    // The server would stamp the time itself, and so alter every result.
    let mut status = json!({"phase": phase});
    if fleet.previous()["phase"] == phase {
        carry_over(&mut status, fleet, "lastPhaseTransitionTime")
    } else {
        status["lastPhaseTransitionTime"] = fleet.now.into()
    }
    Some(status)
}

fn claim(fleet: &Fleet, _: &[Counter]) -> Option<Value> {
    Some(json!({"phase": worst(fleet, &["Lost", "Pending", "Bound"], "Pending")}))
}

/// The first of `phases` that any copy is in. What cannot be seen or understood is in `doubt`.
fn worst<'a>(fleet: &Fleet, phases: &[&'a str], doubt: &'a str) -> &'a str {
    let of_copies = fleet.copies.phases.iter().map(|phase| match phase.as_str() {
        phase if phases.contains(&phase) => phase,
        "" => "Pending",
        _ => doubt,
    });
    let of_gaps = fleet.gaps.iter().map(|gap| match gap {
        Gap::Stale(_) | Gap::Unknown(_) => doubt,
        Gap::Missing(_) | Gap::NoCopies => "Pending",
    });
    let seen: Vec<&str> = of_copies.chain(of_gaps).collect();
    phases.iter().find(|phase| seen.contains(phase)).unwrap_or(&doubt)
}
