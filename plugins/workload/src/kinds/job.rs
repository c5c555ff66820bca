//! Jobs.
//!
//! The server lets little in a Job's status be taken back: its tallies never fall, its start never
//! moves, and its outcome is final. So each is written only once it is certain.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tributary_sdk::ConditionStatus::{True, Unknown};
use tributary_sdk::{Condition, log};

use super::Kind;
use crate::copy::{MemberCopy, condition, holds};
use crate::counters::{Counter, Sums, count, set_nonzero};
use crate::findings::{Findings, Outcome, quote};
use crate::fleet::Fleet;
use crate::summary::Summary;
use crate::time::{Time, set_time, time};

pub(super) const JOB: Kind = Kind {
    counters: &[
        Counter::new("active"),
        Counter::live("ready").optional(),
        Counter::new("terminating").optional(),
        Counter::new("succeeded"),
        Counter::new("failed"),
    ],
    reads: &["/status/startTime", "/status/completionTime", "/status/conditions"],
    summarize,
    status,
};

const COPY_FAILED: Outcome = (True, "CopyFailed");

/// How far the copies of a Job have got.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Runs {
    /// What an earlier Job of the same name left behind. Nothing else counts these copies.
    left_out: Findings,
    failed: Findings,
    has_unstarted: bool,
    has_incomplete: bool,
    first_start: Option<Time>,
    last_end: Option<Time>,
}

impl Runs {
    fn add(&mut self, copy: &MemberCopy) {
        if let Some(mismatch) = &copy.mismatch {
            self.left_out.add((Unknown, "CopyOutdated"), copy.cluster, mismatch);
            return;
        }
        let status = copy.status();
        if holds(status, "Failed") {
            self.failed.add(
                COPY_FAILED,
                copy.cluster,
                quote(condition(status, "Failed"), "failed"),
            );
        }
        let start = time(status, "startTime");
        self.has_unstarted |= start.is_none();
        self.has_incomplete |= !holds(status, "Complete");
        self.first_start = self.first_start.into_iter().chain(start).min();
        self.last_end = self.last_end.max(time(status, "completionTime"));
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.left_out.merge(later.left_out);
        self.failed.merge(later.failed);
        self.has_unstarted |= later.has_unstarted;
        self.has_incomplete |= later.has_incomplete;
        self.first_start = self.first_start.into_iter().chain(later.first_start).min();
        self.last_end = self.last_end.max(later.last_end);
    }
}

fn summarize(copies: &[MemberCopy], counters: &[Counter]) -> Summary {
    let mut runs = Runs::default();
    copies.iter().for_each(|copy| runs.add(copy));
    let sums = Sums::of(counters, copies.iter().filter(|copy| copy.mismatch.is_none()));
    Summary { sums, runs, ..Summary::default() }
}

fn status(fleet: &Fleet, counters: &[Counter]) -> Option<Value> {
    let previous = fleet.previous();
    if holds(previous, "Complete") || holds(previous, "Failed") {
        return None;
    }
    let runs = &fleet.copies.runs;
    if !runs.left_out.is_empty() {
        log::info(format!("copies of an earlier run are left out: {}", runs.left_out.message()));
    }
    let all_seen = fleet.gaps.is_empty() && runs.left_out.is_empty();
    let is_complete = all_seen && !runs.has_incomplete;
    let outcome = failure(previous, &runs.failed).or_else(|| is_complete.then(success));

    let sums = fleet.copies.sums.status(counters);
    // A finished Job may have no Pods left, though other copies of a failed one may still run.
    let mut status = if outcome.is_some() { json!({}) } else { sums.clone() };
    for tally in ["succeeded", "failed"] {
        set_nonzero(&mut status, tally, count(&sums, tally).max(count(previous, tally)));
    }
    if count(&status, "ready") > count(&status, "active") {
        status["ready"] = count(&status, "active").into();
    }

    let end = runs.last_end.or(Time::parse(fleet.now));
    let start = time(previous, "startTime").or(match outcome {
        Some(_) => runs.first_start.or(end),
        None if all_seen && !runs.has_unstarted => runs.first_start,
        None => None,
    });
    set_time(&mut status, "startTime", start);
    if let Some(conditions) = outcome {
        status["conditions"] = json!(conditions);
        if holds(&status, "Complete") {
            set_time(&mut status, "completionTime", end.max(start));
        }
    }
    Some(status)
}

fn failure(previous: &Value, failed: &Findings) -> Option<[Condition<'static>; 2]> {
    let has_failed = holds(previous, "FailureTarget") || !failed.is_empty();
    has_failed.then(|| announced("FailureTarget", failed.condition("Failed", COPY_FAILED, "")))
}

fn success() -> [Condition<'static>; 2] {
    let complete = Condition::new("Complete", true, "CompletionsReached");
    announced("SuccessCriteriaMet", complete.with_message("every copy is complete"))
}

/// The server takes an outcome only along with the condition that announces it.
fn announced(type_: &'static str, outcome: Condition<'static>) -> [Condition<'static>; 2] {
    let mut announcement = outcome.clone();
    announcement.type_ = type_.into();
    [announcement, outcome]
}
