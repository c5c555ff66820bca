//! Slows down the writes to a child that another controller keeps changing, deleting or creating.

use std::collections::BTreeMap;

use tokio::time::Instant;
use tributary_client::{Key, Kind};
use tributary_reconcile::{Failure, PlannedChild, Reason, Step, Warning};

use crate::overwrites::{QUIET_PERIOD, delay_after};

/// The recent writes to one parent's children.
#[derive(Default)]
pub(crate) struct Restores(BTreeMap<(Kind, Key), Writes>);

/// A run of writes of the same result to one child.
struct Writes {
    /// `None` for the deletes of a child that is not wanted.
    hash: Option<String>,
    count: u32,
    ends_at: Instant,
    /// The next write waits until then.
    not_before: Option<Instant>,
    warning: Option<Warning>,
}

impl Restores {
    /// Returns until when the write to a child must wait, if it must.
    pub(crate) fn must_wait(&mut self, child: &PlannedChild) -> Option<Instant> {
        let writes = self.0.get_mut(&id(child)).filter(|writes| writes.hash == hash(child))?;
        let delay = delay_after(writes.count)?;
        let not_before = *writes.not_before.get_or_insert_with(|| Instant::now() + delay);
        writes.ends_at = not_before + QUIET_PERIOD;
        let act = match &child.step {
            Step::Create => format!("deleting {child}"),
            Step::Delete => format!("creating {child}"),
            Step::Restore(path) => format!("changing {path} of {child}"),
            _ => format!("changing {child}"),
        };
        let advice = "writes are backing off until one of the two leaves it to the other";
        let cause =
            Failure::new(Reason::Contested, format!("another writer keeps {act}; {advice}"));
        writes.warning = Some(Warning { cause, is_severe: false });
        (not_before > Instant::now()).then_some(not_before)
    }

    pub(crate) fn note_write(&mut self, child: &PlannedChild) {
        let hash = hash(child);
        let earlier = self.0.remove(&id(child)).filter(|writes| writes.hash == hash);
        let (count, warning) = earlier.map_or((0, None), |writes| (writes.count, writes.warning));
        let writes = Writes {
            hash,
            count: count.saturating_add(1),
            ends_at: Instant::now() + QUIET_PERIOD,
            not_before: None,
            warning,
        };
        self.0.insert(id(child), writes);
    }

    pub(crate) fn warning(&self) -> Option<&Warning> {
        self.0.values().find_map(|writes| writes.warning.as_ref())
    }

    /// When the next run ends.
    pub(crate) fn ends_at(&self) -> Option<Instant> {
        self.0.values().map(|writes| writes.ends_at).min()
    }

    pub(crate) fn expire(&mut self) {
        if !self.0.is_empty() {
            let now = Instant::now();
            // A map that `retain` has emptied would keep a node.
            self.0 = std::mem::take(&mut self.0)
                .into_iter()
                .filter(|(_, run)| run.ends_at > now)
                .collect();
        }
    }
}

fn id(child: &PlannedChild) -> (Kind, Key) {
    (child.resource.kind.clone(), child.key.clone())
}

fn hash(child: &PlannedChild) -> Option<String> {
    child.wanted.as_ref().map(|wanted| wanted.hash.clone())
}
