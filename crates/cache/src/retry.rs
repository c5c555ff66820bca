//! Transforms failed entries again, since a deadline can be missed by bad luck.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::backoff::Backoff;
use crate::executor::Executor;
use crate::store::Store;

const MAX_DELAY: Duration = Duration::from_secs(300);
/// Each round looks at every failed entry, so a flood of failures must share its rounds.
const PAUSE: Duration = Duration::from_millis(250);

/// Each input has its own backoff, so one that always fails does not delay the others.
pub(crate) async fn retry_transforms(store: &Store, executor: &dyn Executor) {
    let mut schedule = HashMap::new();
    loop {
        match schedule.values().map(|&(_, due)| due).min() {
            Some(due) => _ = timeout_at(due, store.failed.notified()).await,
            None => store.failed.notified().await,
        }
        sleep(PAUSE).await;
        let mut earlier = std::mem::take(&mut schedule);
        for (key, input) in store.failures() {
            let first = || (Backoff::default(), Instant::now());
            let (mut backoff, mut due) = earlier.remove(&input).unwrap_or_else(first);
            if due <= Instant::now() {
                store.retry(&key, executor).await;
                due = Instant::now() + backoff.next(MAX_DELAY);
            }
            schedule.insert(input, (backoff, due));
        }
    }
}
