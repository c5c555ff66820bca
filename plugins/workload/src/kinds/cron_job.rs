//! CronJobs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Kind;
use crate::by_cluster::ByCluster;
use crate::copy::MemberCopy;
use crate::counters::Counter;
use crate::fleet::Fleet;
use crate::summary::Summary;
use crate::time::{Time, set_time, time};

pub(super) const CRON_JOB: Kind = Kind {
    counters: &[],
    reads: &["/status/active", "/status/lastScheduleTime", "/status/lastSuccessfulTime"],
    summarize,
    status,
};

/// What the copies of a CronJob run, and when they last did.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schedule {
    active: ByCluster<Value>,
    last_scheduled: Option<Time>,
    last_successful: Option<Time>,
}

impl Schedule {
    fn add(&mut self, copy: &MemberCopy) {
        let status = copy.status();
        for job in status["active"].as_array().into_iter().flatten().filter(|job| job.is_object()) {
            self.active.push(copy.cluster, job.clone());
        }
        self.last_scheduled = self.last_scheduled.max(time(status, "lastScheduleTime"));
        self.last_successful = self.last_successful.max(time(status, "lastSuccessfulTime"));
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.active.merge(later.active);
        self.last_scheduled = self.last_scheduled.max(later.last_scheduled);
        self.last_successful = self.last_successful.max(later.last_successful);
    }
}

fn summarize(copies: &[MemberCopy], _: &[Counter]) -> Summary {
    let mut schedule = Schedule::default();
    copies.iter().for_each(|copy| schedule.add(copy));
    Summary { schedule, ..Summary::default() }
}

fn status(fleet: &Fleet, _: &[Counter]) -> Option<Value> {
    let Schedule { active, last_scheduled, last_successful } = &fleet.copies.schedule;
    let mut status = json!({});
    // Members name the Jobs of one run alike, so only the UID tells them apart.
    let active: BTreeMap<_, _> = (active.values())
        .map(|job| (["namespace", "name", "uid"].map(|key| job[key].as_str()), job))
        .collect();
    if !active.is_empty() {
        status["active"] = active.into_values().cloned().collect();
    }
    for (name, latest) in
        [("lastScheduleTime", *last_scheduled), ("lastSuccessfulTime", *last_successful)]
    {
        // The latest may have come from a copy that is now out of sight.
        let unseen = time(fleet.previous(), name).filter(|_| !fleet.gaps.is_empty());
        set_time(&mut status, name, latest.max(unseen));
    }
    Some(status)
}
