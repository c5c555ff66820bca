//! Keeps a condition from turning `True` until results have said so for `settleFor`.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;
use tributary_reconcile::{OwnedValues, Parent};

/// For each type of condition, since when every result has said `True`.
#[derive(Default)]
pub(crate) struct Settling(BTreeMap<String, Instant>);

impl Settling {
    /// Holds back the result's conditions that have not settled, and returns when the first will
    /// have. One that the parent holds as `True` is left alone, so a restart takes nothing back.
    pub(crate) fn apply(
        &mut self,
        parent: &Parent,
        wanted: &mut OwnedValues,
        settle_for: Duration,
    ) -> Option<Instant> {
        if settle_for.is_zero() {
            return None;
        }
        let now = Instant::now();
        let since = |type_: String| {
            let since = self.0.get(&type_).copied().unwrap_or(now);
            (type_, since)
        };
        self.0 = parent.wants_true(wanted).into_iter().map(since).collect();

        let stored = parent.holds_true();
        let mut deadlines = Vec::new();
        for (type_, since) in &self.0 {
            if *since + settle_for > now && !stored.contains(type_) {
                parent.hold_back(wanted, type_, settle_for);
                deadlines.push(*since + settle_for);
            }
        }
        deadlines.into_iter().min()
    }

    /// Whether a condition is on its way to `True`.
    pub(crate) fn is_under_way(&self, parent: &Parent) -> bool {
        self.0.keys().any(|type_| !parent.holds_true().contains(type_))
    }

    /// Starts again, because there was a time with no result. Tells whether anything was `True`.
    pub(crate) fn reset(&mut self) -> bool {
        !std::mem::take(&mut self.0).is_empty()
    }
}
