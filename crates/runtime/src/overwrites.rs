//! Tells a single overwrite of what we own from a controller that keeps at it.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use tributary_json::Pointer;
use tributary_reconcile::{Failure, Parent, Reason};

/// Overwrites in a row that are simply restored.
const TOLERATED: u32 = 2;
/// A restored value that has stood this long ends a run of overwrites.
pub(crate) const QUIET_PERIOD: Duration = Duration::from_secs(60);
const FIRST_DELAY: Duration = Duration::from_secs(5);
const MAX_DELAY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Overwrites {
    /// The owned values as we last left them; empty when that is not known.
    left: Vec<blake3::Hash>,
    count: u32,
    ends_at: Option<Instant>,
    pub(crate) failure: Option<Failure>,
}

impl Overwrites {
    pub(crate) fn after_write(&mut self, parent: &Parent) {
        self.left = parent.owned_hashes().collect();
    }

    /// Called before a write. If another controller is at work, returns the pointer and how long to wait.
    pub(crate) fn before_write(&mut self, parent: &Parent) -> Option<(String, Duration)> {
        let mut places = std::mem::take(&mut self.left).into_iter().zip(parent.owned_hashes());
        let place = parent.owned_path(places.position(|(left, found)| left != found)?)?;
        self.count = self.count.saturating_add(1);
        let delay = delay_after(self.count);
        self.ends_at = Some(Instant::now() + delay.unwrap_or_default() + QUIET_PERIOD);
        Some((place, delay?))
    }

    pub(crate) fn ends_at(&self) -> Option<Instant> {
        self.ends_at
    }

    pub(crate) fn expire(&mut self) {
        if self.ends_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.count = 0;
            self.failure = None;
        }
    }
}

/// How long to wait before a value is restored that has been overwritten this often in a row.
pub(crate) fn delay_after(overwrites: u32) -> Option<Duration> {
    let doublings = overwrites.checked_sub(TOLERATED + 1)?;
    Some(FIRST_DELAY.saturating_mul(2_u32.saturating_pow(doublings)).min(MAX_DELAY))
}

/// Names the place and the rival, from the parent's `managedFields` if they could be read.
pub(crate) fn describe(place: &str, parent: Option<&[u8]>) -> Failure {
    let parent = parent.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default();
    let rival = match rival(place, &parent) {
        Some(manager) => format!("field manager {manager:?}"),
        None => "another writer".to_owned(),
    };
    let advice = "writes are backing off until one of the two leaves it to the other";
    Failure::new(Reason::Contested, format!("{rival} keeps overwriting {place}; {advice}"))
}

/// The other manager whose fields come closest to the place, and of those the latest to write.
/// Nobody manages a field that was removed, so there may be no exact match.
fn rival<'a>(place: &str, parent: &'a Value) -> Option<&'a str> {
    let place: Pointer = place.parse().ok()?;
    let keys = place.keys()?;
    let closeness = |entry: &Value| {
        let steps = keys.iter().scan(&entry["fieldsV1"], |fields, key| {
            let condition = format!("k:{}", serde_json::json!({"type": key}));
            *fields = fields.get(format!("f:{key}")).or(fields.get(condition))?;
            Some(())
        });
        steps.count()
    };
    let entries = parent["metadata"]["managedFields"].as_array()?.iter();
    let others = entries.filter(|entry| entry["manager"] != "tributary" && closeness(entry) > 0);
    others.max_by_key(|entry| (closeness(entry), entry["time"].as_str()))?["manager"].as_str()
}
