//! Transforms failed entries again: those that a list skipped, and those that narrowly missed a
//! deadline.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tributary_client::{Backoff, Key};

use super::contents::{Contents, Slot};
use super::handle::Store;
use crate::entry::{InputHash, Output};
use crate::pool::BlockingPool;
use crate::timeouts::MAX_TIMEOUTS_IN_A_ROW;

const MAX_DELAY: Duration = Duration::from_secs(300);
/// Each round looks at every failed entry, so many failures at once must share their rounds.
const PAUSE: Duration = Duration::from_millis(250);
/// The longest pause between two calls, while every call times out.
const MAX_TIMEOUT_PAUSE: Duration = Duration::from_secs(10);

impl Store {
    /// Runs for ever. Each input has its own backoff, so one that always fails delays no other.
    pub(crate) async fn retry_transforms(&self, pool: &dyn BlockingPool) {
        let mut schedule = HashMap::new();
        let (mut timeouts, mut timeout_pause) = (0, Backoff::default());
        loop {
            match schedule.values().map(|&(_, due)| due).min() {
                Some(due) => _ = timeout_at(due, self.transform_failed.notified()).await,
                None => self.transform_failed.notified().await,
            }
            sleep(PAUSE).await;
            let mut earlier = std::mem::take(&mut schedule);
            let first = || (Backoff::default(), Instant::now());
            let mut round: Vec<_> = (self.failures().into_iter())
                .map(|failure| (earlier.remove(&failure).unwrap_or_else(first), failure))
                .collect();
            // Objects that time out tend to have neighbouring keys, and their hashes spread them out.
            round.sort_by_cached_key(|((backoff, _), (key, _))| {
                (backoff.failures(), BuildHasherDefault::<DefaultHasher>::new().hash_one(key))
            });
            let mut must_pause = false;
            for ((mut backoff, mut due), failure) in round {
                if due <= Instant::now() && !must_pause {
                    timeouts = if self.retry(&failure.0, pool).await { timeouts + 1 } else { 0 };
                    must_pause = timeouts >= MAX_TIMEOUTS_IN_A_ROW;
                    due = Instant::now() + backoff.next(MAX_DELAY);
                }
                schedule.insert(failure, (backoff, due));
            }
            if must_pause {
                sleep(timeout_pause.next(MAX_TIMEOUT_PAUSE)).await;
            } else if timeouts == 0 {
                timeout_pause = Backoff::default();
            }
        }
    }

    /// The entries whose transform failed, each with the hash of its input.
    fn failures(&self) -> Vec<(Key, Option<InputHash>)> {
        let Contents { failed, slots, .. } = &self.state.lock().contents;
        let input = |key| slots.get(key)?.entry.input;
        failed.iter().map(|key| (key.clone(), input(key))).collect()
    }

    /// Tells whether it timed out. The result is dropped if the entry is replaced meanwhile.
    async fn retry(&self, key: &Key, pool: &dyn BlockingPool) -> bool {
        let Some(failed) = self.read().get(key) else { return false };
        let Output::Failed(failure) = failed.body.output.clone() else { return false };
        let (projection, for_job) = (self.projection.clone(), key.clone());
        let output = pool.run(move || projection.transform(&for_job, failure.input)).await;
        let is_timeout = output.timeout().is_some();
        self.update(|state| match state.contents.slots.get(key) {
            Some(slot) if slot.entry == failed => {
                let entry = failed.with_output(output);
                let slot = Slot { value: slot.value.clone(), entry };
                ((), state.contents.set(key, Some(slot)))
            }
            _ => ((), None),
        });
        is_timeout
    }
}
