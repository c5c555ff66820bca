//! Folds what is wrong in each cluster into one condition.

use serde_json::Value;
use tributary_sdk::{Condition, ConditionStatus};

use crate::fleet::Gap;

/// How many findings a message names.
const NAMED: usize = 10;
/// How many bytes of a copy's own message are quoted.
const QUOTED: usize = 200;

/// What a finding makes of the condition: its status and reason.
pub(crate) type Outcome = (ConditionStatus, &'static str);

/// The first finding decides the condition, so add the gravest first.
#[derive(Default)]
pub(crate) struct Findings {
    outcome: Option<Outcome>,
    clauses: Vec<String>,
}

impl Findings {
    pub(crate) fn add(&mut self, outcome: Outcome, cluster: &str, text: &str) {
        self.push(outcome, format!("{cluster}: {text}"));
    }

    /// Adds the gaps, with `absence` as the status where a copy is known not to exist.
    pub(crate) fn add_gaps(&mut self, gaps: &[Gap], absence: ConditionStatus) {
        for gap in gaps {
            match gap {
                Gap::Missing(cluster) => {
                    self.add((absence, "CopyMissing"), cluster, "the copy is missing");
                }
                Gap::NoCopies => self.push((absence, "NoCopies"), "no cluster has a copy".into()),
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

    fn push(&mut self, outcome: Outcome, clause: String) {
        self.outcome.get_or_insert(outcome);
        self.clauses.push(clause);
    }

    /// The condition, which is `otherwise` if nothing was found.
    pub(crate) fn condition<'a>(
        mut self,
        type_: &'a str,
        otherwise: Outcome,
        message: &'a str,
    ) -> Condition<'a> {
        let Some((status, reason)) = self.outcome else {
            return Condition::new(type_, otherwise.0, otherwise.1).with_message(message);
        };
        if self.clauses.len() > NAMED {
            let more = self.clauses.drain(NAMED..).len();
            self.clauses.push(format!("and {more} more"));
        }
        Condition::new(type_, status, reason).with_message(self.clauses.join("; "))
    }
}

/// What a copy's condition says for itself, or else `fallback`.
pub(crate) fn quote<'a>(condition: &'a Value, fallback: &'a str) -> &'a str {
    let mut texts = ["message", "reason"].into_iter().filter_map(|key| condition[key].as_str());
    let text = texts.find(|text| !text.is_empty()).unwrap_or(fallback);
    &text[..text.floor_char_boundary(QUOTED)]
}
