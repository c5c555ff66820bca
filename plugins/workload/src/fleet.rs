//! A parent, the summary of its copies, and what is not known about them.

use serde_json::Value;
use tributary_sdk::{Freshness, Input};

use crate::copy::groups_by_cluster;
use crate::revision::generation;
use crate::summary::Summary;

pub(crate) struct Fleet<'a> {
    pub(crate) parent: &'a Value,
    pub(crate) copies: Summary,
    /// Empty only if there is a copy, and every copy that there should be is in plain sight.
    pub(crate) gaps: Vec<Gap<'a>>,
    pub(crate) now: &'a str,
}

#[derive(Clone, Copy)]
pub(crate) enum Gap<'a> {
    Stale(&'a str),
    Unknown(&'a str),
    Missing(&'a str),
    /// There is no copy, and no member to blame.
    NoCopies,
}

impl<'a> Fleet<'a> {
    pub(crate) fn new(parent: &'a Value, input: &'a Input, copies: Summary) -> Self {
        let mut gaps = Vec::new();
        for group in groups_by_cluster(input) {
            let cluster = group.cluster.as_str();
            gaps.extend(match group.freshness {
                Freshness::Stale => Some(Gap::Stale(cluster)),
                Freshness::Unknown => Some(Gap::Unknown(cluster)),
                Freshness::Current if !group.missing.is_empty() => Some(Gap::Missing(cluster)),
                Freshness::Current | Freshness::Absent => None,
            });
        }
        if !copies.has_copies && gaps.is_empty() {
            gaps.push(Gap::NoCopies);
        }
        Self { parent, copies, gaps, now: input.now() }
    }

    /// The status that the parent has now.
    pub(crate) fn previous(&self) -> &'a Value {
        &self.parent["status"]
    }

    /// The parent's generation once every copy reports on it, and until then the last that was.
    pub(crate) fn observed_generation(&self) -> u64 {
        let present = generation(self.parent);
        if self.gaps.is_empty() && !self.copies.has_lag {
            return present;
        }
        // A parent restored from a backup can hold a generation that it has not reached again.
        let last = self.previous()["observedGeneration"].as_u64();
        last.filter(|last| *last <= present).unwrap_or(0)
    }
}
