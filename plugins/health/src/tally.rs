//! Counts verdicts. No result here depends on the order in which children are added or merged.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::verdict::{Level, Verdict};
use crate::worst::Worst;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) counts: Counts,
    pub(crate) worst: Worst,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub(crate) healthy: usize,
    pub(crate) total: usize,
    /// The healthy children that are so only because nothing says otherwise.
    #[serde(default, skip_serializing_if = "Kinds::is_empty")]
    pub(crate) assumed: Kinds,
    /// The healthy children that could not be read, and whose kinds have no status.
    #[serde(default, skip_serializing_if = "Kinds::is_empty")]
    pub(crate) unread: Kinds,
}

/// A number of children, and their kinds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kinds {
    pub(crate) count: usize,
    pub(crate) names: BTreeSet<String>,
}

impl Tally {
    pub(crate) fn add(&mut self, cluster: &str, kind: &str, name: &str, verdict: Verdict) {
        self.counts.total += 1;
        if verdict.status == Level::Healthy {
            self.counts.healthy += 1;
            if verdict.assumed {
                self.counts.assumed.add(kind);
            } else if verdict.unread {
                self.counts.unread.add(kind);
            }
            return;
        }
        // Another transform may have written this verdict, with a message of any length.
        let Verdict { status, message, .. } = verdict.status.because(verdict.message);
        self.worst.add(status, [kind, name, cluster, &message]);
    }

    pub(crate) fn add_healthy(&mut self, count: usize) {
        self.counts.healthy += count;
        self.counts.total += count;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.counts.merge(other.counts);
        self.worst.merge(other.worst);
    }
}

impl Counts {
    pub(crate) fn merge(&mut self, other: Self) {
        self.healthy += other.healthy;
        self.total += other.total;
        self.assumed.merge(other.assumed);
        self.unread.merge(other.unread);
    }
}

impl Kinds {
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    fn add(&mut self, kind: &str) {
        self.count += 1;
        if !self.names.contains(kind) {
            self.names.insert(kind.into());
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.names.extend(other.names);
    }
}
