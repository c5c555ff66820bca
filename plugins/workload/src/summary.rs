//! What some copies come to. It is the partial result of a piece.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::by_cluster::ByCluster;
use crate::counters::Sums;
use crate::kinds::cron_job::Schedule;
use crate::kinds::custom_condition::Statements;
use crate::kinds::deployment::Rollout;
use crate::kinds::job::Runs;

/// Each kind fills only the parts that it reads.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    pub(crate) has_copies: bool,
    /// Whether some copy's status does not speak for the parent's present generation.
    pub(crate) has_lag: bool,
    pub(crate) sums: Sums,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rollout: Rollout,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) runs: Runs,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) schedule: Schedule,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) phases: BTreeSet<String>,
    /// The copies' lists of load balancer addresses.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) addresses: ByCluster<Vec<Value>>,
    /// What the copies of a custom kind say of each configured condition.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) conditions: Vec<Statements>,
    /// Each copy's value of each configured field, or null. They are not added up yet, because the
    /// order of the additions decides how a sum is rounded, in which units, and if it overflows.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) values: ByCluster<Vec<Value>>,
}

impl Summary {
    pub(crate) fn merge(mut self, later: Self) -> Self {
        self.has_copies |= later.has_copies;
        self.has_lag |= later.has_lag;
        self.sums.merge(later.sums);
        self.rollout.merge(later.rollout);
        self.runs.merge(later.runs);
        self.schedule.merge(later.schedule);
        self.phases.extend(later.phases);
        self.addresses.merge(later.addresses);
        self.addresses.dedup();
        for (statements, later) in self.conditions.iter_mut().zip(later.conditions) {
            statements.merge(later);
        }
        self.values.merge(later.values);
        self
    }
}

fn is_default<T: Default + PartialEq>(part: &T) -> bool {
    *part == T::default()
}
