//! A custom kind's condition, which has its `decisive` status when any copy has, and the opposite
//! when all have that.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tributary_sdk::Condition;
use tributary_sdk::ConditionStatus::{self, False, True, Unknown};

use crate::copy::{MemberCopy, UNOBSERVED, condition};
use crate::findings::{Findings, quote};
use crate::fleet::Gap;
use crate::revision::generation;

/// What the copies say of one condition.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Statements {
    decisive: Findings,
    doubts: Findings,
}

impl Statements {
    /// The host stamps a condition with the parent's generation, so a copy that is behind has no say.
    pub(super) fn of(copies: &[MemberCopy], type_: &str, decisive: ConditionStatus) -> Self {
        let (word, reason) = match decisive {
            True => ("True", "TrueOnSomeCopies"),
            _ => ("False", "FalseOnSomeCopies"),
        };
        let mut said = Self::default();
        for copy in copies.iter().filter(|copy| !copy.is_stale) {
            let stated = condition(copy.status(), type_);
            match (lag(copy, stated), stated["status"].as_str()) {
                (Some(lag), _) => said.doubts.add((Unknown, "CopyOutdated"), copy.cluster, lag),
                (_, Some(status)) if status == word => {
                    said.decisive.add((decisive, reason), copy.cluster, quote(stated, word));
                }
                (_, Some("True" | "False")) => {}
                // By convention, a condition that reports trouble is absent while there is none.
                (_, None) if decisive == True && copy.status().is_object() => {}
                _ => {
                    let text = quote(stated, "not reported");
                    said.doubts.add((Unknown, "UnknownOnSomeCopies"), copy.cluster, text);
                }
            }
        }
        said
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.decisive.merge(later.decisive);
        self.doubts.merge(later.doubts);
    }

    pub(super) fn condition<'a>(
        &self,
        gaps: &[Gap],
        type_: &'a str,
        decisive: ConditionStatus,
    ) -> Condition<'a> {
        let (absence, unanimous, message) = match decisive {
            True => (Unknown, (False, "TrueOnNoCopy"), "true on no copy"),
            _ => (False, (True, "TrueOnAllCopies"), "true on every copy"),
        };
        let mut findings = self.decisive.clone();
        findings.add_gaps(gaps, absence);
        findings.append(&self.doubts);
        findings.condition(type_, unanimous, message)
    }
}

/// Unlike [`MemberCopy::lag`], it trusts a kind that never says which generation it observed.
fn lag<'a>(copy: &'a MemberCopy, stated: &Value) -> Option<&'a str> {
    let observed =
        [stated, copy.status()].iter().find_map(|holder| holder["observedGeneration"].as_u64());
    let is_behind = observed.is_some_and(|observed| observed < generation(&copy.object));
    copy.mismatch.as_deref().or(is_behind.then_some(UNOBSERVED))
}
