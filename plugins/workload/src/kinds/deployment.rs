//! Deployments, merged so that `kubectl rollout status` and `kubectl wait` tell the truth.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tributary_sdk::Condition;
use tributary_sdk::ConditionStatus::{False, True, Unknown};

use super::{Kind, carry_over};
use crate::copy::{MemberCopy, condition};
use crate::counters::{Counter, Sums, count, set_nonzero};
use crate::findings::{Findings, quote};
use crate::fleet::Fleet;
use crate::revision::generation;
use crate::summary::Summary;

pub(super) const DEPLOYMENT: Kind = Kind {
    counters: &[
        Counter::new("replicas"),
        Counter::new("updatedReplicas"),
        Counter::live("readyReplicas"),
        Counter::live("availableReplicas"),
        Counter::opposite("unavailableReplicas", "availableReplicas"),
        Counter::new("terminatingReplicas").optional(),
    ],
    reads: &[
        "/spec/replicas",
        "/status/conditions/*/type",
        "/status/conditions/*/status",
        "/status/conditions/*/reason",
        "/status/conditions/*/message",
    ],
    summarize,
    status,
};

// kubectl, Argo CD and Flux know these two reasons.
const ROLLED_OUT: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// What is wrong with the copies whose members answer.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rollout {
    unavailable: Findings,
    outdated: Findings,
    timed_out: Findings,
    failed: Findings,
    paused: Findings,
    under_way: Findings,
}

impl Rollout {
    fn add(&mut self, copy: &MemberCopy) {
        let (up, wanted) = (count(copy.status(), "availableReplicas"), wanted(&copy.object));
        let stated = condition(copy.status(), "Available")["status"].as_str();
        if !stated.map_or(up >= wanted, |status| status == "True") {
            let text = format!("{up} of {wanted} replicas are available");
            self.unavailable.add((False, "MinimumReplicasUnavailable"), copy.cluster, &text);
        }
        if let Some(mismatch) = &copy.mismatch {
            self.outdated.add((Unknown, "CopyOutdated"), copy.cluster, mismatch);
        }
        let (findings, outcome) = match halt(copy) {
            Some(Halt::TimedOut) => (&mut self.timed_out, (False, TIMED_OUT)),
            Some(Halt::Failed) => (&mut self.failed, (False, "CopyNotProgressing")),
            Some(Halt::Paused) => (&mut self.paused, (Unknown, "DeploymentPaused")),
            None => {
                let lag = copy.lag().map(str::to_owned);
                if let Some(text) = lag.or_else(|| remaining(&copy.object, copy.status())) {
                    self.under_way.add((True, "ReplicaSetUpdated"), copy.cluster, &text);
                }
                return;
            }
        };
        let text = quote(condition(copy.status(), "Progressing"), "halted");
        findings.add(outcome, copy.cluster, text);
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.unavailable.merge(later.unavailable);
        self.outdated.merge(later.outdated);
        self.timed_out.merge(later.timed_out);
        self.failed.merge(later.failed);
        self.paused.merge(later.paused);
        self.under_way.merge(later.under_way);
    }
}

fn summarize(copies: &[MemberCopy], counters: &[Counter]) -> Summary {
    let mut rollout = Rollout::default();
    copies.iter().filter(|copy| !copy.is_stale).for_each(|copy| rollout.add(copy));
    Summary { sums: Sums::of(counters, copies.iter()), rollout, ..Summary::default() }
}

fn status(fleet: &Fleet, counters: &[Counter]) -> Option<Value> {
    let mut status = fleet.copies.sums.status(counters);
    let progressing = progressing(fleet);
    let mut observed = fleet.observed_generation();
    if ![ROLLED_OUT, TIMED_OUT].contains(&&*progressing.reason) && ends_rollout(fleet, &status) {
        observed = observed.min(generation(fleet.parent).saturating_sub(1));
    }
    set_nonzero(&mut status, "observedGeneration", observed);
    carry_over(&mut status, fleet, "collisionCount");
    status["conditions"] = json!([available(fleet, observed), progressing]);
    Some(status)
}

/// Whether kubectl, which was waiting, would take these sums for the end of the rollout.
///
/// Where each member runs all of the parent's replicas, one that has finished supplies the whole
/// count while another has no Pods at all. Only the generation can then keep kubectl waiting.
fn ends_rollout(fleet: &Fleet, sums: &Value) -> bool {
    let looks_done = |status| remaining(fleet.parent, status).is_none();
    let previous = fleet.previous();
    let had_ended =
        previous["observedGeneration"] == generation(fleet.parent) && looks_done(previous);
    looks_done(sums) && !had_ended
}

/// What a rollout still has to do, by the tests of `kubectl rollout status`.
fn remaining(deployment: &Value, status: &Value) -> Option<String> {
    let wanted = wanted(deployment);
    let [all, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|name| count(status, name));
    if updated < wanted {
        Some(format!("{updated} of {wanted} replicas are updated"))
    } else if all > updated {
        Some(format!("{} of {all} replicas are old", all - updated))
    } else {
        (available < updated).then(|| format!("{available} of {updated} replicas are available"))
    }
}

fn wanted(deployment: &Value) -> u64 {
    deployment["spec"]["replicas"].as_u64().unwrap_or(1)
}

fn available(fleet: &Fleet, observed: u64) -> Condition<'static> {
    let mut findings = fleet.copies.rollout.unavailable.clone();
    findings.add_gaps(&fleet.gaps, False);
    // `kubectl wait` ignores the conditions of an old generation, but trusts those of none.
    if observed == 0 {
        findings.append(&fleet.copies.rollout.outdated);
    }
    findings.condition("Available", (True, "MinimumReplicasAvailable"), "every copy is available")
}

fn progressing(fleet: &Fleet) -> Condition<'static> {
    let Rollout { timed_out, failed, paused, under_way, .. } = &fleet.copies.rollout;
    let mut findings = timed_out.clone();
    findings.append(failed);
    findings.append(paused);
    findings.add_gaps(&fleet.gaps, Unknown);
    findings.append(under_way);
    findings.condition("Progressing", (True, ROLLED_OUT), "every copy is rolled out")
}

enum Halt {
    TimedOut,
    Failed,
    Paused,
}

fn halt(copy: &MemberCopy) -> Option<Halt> {
    let progressing = condition(copy.status(), "Progressing");
    match progressing["reason"].as_str() {
        // What stopped an earlier rollout says nothing of this one.
        _ if copy.lag().is_some() => None,
        Some(TIMED_OUT) => Some(Halt::TimedOut),
        Some("DeploymentPaused") => remaining(&copy.object, copy.status()).map(|_| Halt::Paused),
        _ => (progressing["status"] == "False").then_some(Halt::Failed),
    }
}
