//! Folds what is wrong in each cluster into one condition.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tributary_sdk::{Condition, ConditionStatus};

use crate::by_cluster::ByCluster;
use crate::fleet::Gap;

/// How many findings a message names.
const NAMED: usize = 10;
/// How many bytes of a copy's own message are quoted.
const QUOTED: usize = 200;

/// What a finding makes of the condition: its status and reason.
pub(crate) type Outcome = (ConditionStatus, &'static str);

/// The first finding decides the condition, so add the gravest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Findings {
    /// The first [`NAMED`] of them.
    named: ByCluster<Finding>,
    count: usize,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Finding {
    status: ConditionStatus,
    reason: Cow<'static, str>,
    text: String,
}

impl Findings {
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// `cluster` is empty for a finding that is about none.
    pub(crate) fn add(&mut self, (status, reason): Outcome, cluster: &str, text: &str) {
        if self.count < NAMED {
            self.named.push(cluster, Finding { status, reason: reason.into(), text: text.into() });
        }
        self.count += 1;
    }

    /// Adds findings that are less grave than these.
    pub(crate) fn append(&mut self, other: &Self) {
        for (cluster, finding) in other.named.iter().take(NAMED.saturating_sub(self.count)) {
            self.named.push(cluster, finding.clone());
        }
        self.count += other.count;
    }

    /// Adds a later piece's findings. Both lists must be in the order of their clusters.
    pub(crate) fn merge(&mut self, later: Self) {
        self.named.merge(later.named);
        self.named.truncate(NAMED);
        self.count += later.count;
    }

    /// Adds the gaps, with `absence` as the status where a copy is known not to exist.
    pub(crate) fn add_gaps(&mut self, gaps: &[Gap], absence: ConditionStatus) {
        for gap in gaps {
            match gap {
                Gap::Missing(cluster) => {
                    self.add((absence, "CopyMissing"), cluster, "the copy is missing");
                }
                Gap::NoCopies => self.add((absence, "NoCopies"), "", "no cluster has a copy"),
                Gap::Stale(_) | Gap::Unknown(_) => {}
            }
        }
        for gap in gaps {
            let (reason, cluster, text) = match gap {
                Gap::Stale(cluster) => ("ClusterStale", cluster, "the cluster is stale"),
                Gap::Unknown(cluster) => ("ClusterUnknown", cluster, "the cluster was never seen"),
                Gap::Missing(_) | Gap::NoCopies => continue,
            };
            self.add((ConditionStatus::Unknown, reason), cluster, text);
        }
    }

    /// The condition, which is `otherwise` if nothing was found.
    pub(crate) fn condition<'a>(
        &self,
        type_: &'a str,
        otherwise: Outcome,
        message: &'a str,
    ) -> Condition<'a> {
        match self.named.values().next() {
            Some(first) => Condition::new(type_, first.status, first.reason.clone())
                .with_message(self.message()),
            None => Condition::new(type_, otherwise.0, otherwise.1).with_message(message),
        }
    }

    pub(crate) fn message(&self) -> String {
        let named = self.named.iter().map(|(cluster, Finding { text, .. })| match cluster {
            "" => text.clone(),
            cluster => format!("{cluster}: {text}"),
        });
        let more = (self.count > NAMED).then(|| format!("and {} more", self.count - NAMED));
        named.chain(more).collect::<Vec<_>>().join("; ")
    }
}

/// What a copy's condition says for itself, or else `fallback`.
pub(crate) fn quote<'a>(condition: &'a Value, fallback: &'a str) -> &'a str {
    let mut texts = ["message", "reason"].into_iter().filter_map(|key| condition[key].as_str());
    let text = texts.find(|text| !text.is_empty()).unwrap_or(fallback);
    &text[..text.floor_char_boundary(QUOTED)]
}
