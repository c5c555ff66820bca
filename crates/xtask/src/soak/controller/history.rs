//! What the soak has done to one Pool, and when. A request that failed may still have had its effect.

use std::collections::BTreeMap;
use std::time::Instant;

#[derive(Clone, Default)]
pub(super) struct Spec {
    /// The value of each wanted child, by its name.
    pub(super) children: BTreeMap<String, u8>,
    /// Whether the plugin fails.
    pub(super) fails: bool,
}

#[derive(Default)]
pub(super) struct History {
    specs: Vec<Written>,
    /// The start and the end of each request that deleted the Pool or one of its children.
    deletions: Vec<(Instant, Instant)>,
}

struct Written {
    spec: Spec,
    sent: Instant,
    /// When the server confirmed a later spec.
    replaced: Option<Instant>,
}

impl History {
    pub(super) fn latest(&self) -> Spec {
        self.specs.last().map(|written| written.spec.clone()).unwrap_or_default()
    }

    /// `confirmed` is when the write's response came, if it succeeded.
    pub(super) fn note_write(&mut self, spec: Spec, sent: Instant, confirmed: Option<Instant>) {
        let current = self.specs.iter_mut().rev().take_while(|old| old.replaced.is_none());
        current.for_each(|old| old.replaced = confirmed);
        self.specs.push(Written { spec, sent, replaced: None });
    }

    pub(super) fn note_deletion(&mut self, sent: Instant) {
        self.deletions.push((sent, Instant::now()));
    }

    /// Every spec that the server may have held at some time from `start` to `end`.
    pub(super) fn specs_between(&self, start: Instant, end: Instant) -> Vec<&Spec> {
        let overlaps =
            |one: &&Written| one.sent <= end && one.replaced.is_none_or(|until| until >= start);
        self.specs.iter().filter(overlaps).map(|written| &written.spec).collect()
    }

    /// Whether the soak may have deleted a child from `start` to `end`.
    pub(super) fn has_deletion_between(&self, start: Instant, end: Instant) -> bool {
        self.deletions.iter().any(|(sent, ended)| *sent <= end && *ended >= start)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_spec_may_be_current_until_a_later_one_is_confirmed() {
        let (start, mut history) = (Instant::now(), History::default());
        let at = |second| start + Duration::from_secs(second);
        for (sent, confirmed) in [(0, Some(1)), (10, None), (20, Some(22))] {
            history.note_write(Spec::default(), at(sent), confirmed.map(at));
        }
        let counts = [5, 15, 21, 25].map(|time| history.specs_between(at(time), at(time)).len());
        assert_eq!(counts, [1, 2, 3, 1]);
    }
}
