//! When a store of another cluster has gone unwatched for too long to be waited for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use crate::store::{Event, Phase, Store};

/// How long a cluster's stores are trusted without news.
#[derive(Clone, Debug)]
pub struct Patience {
    /// A store that has not been watched for this long is overdue.
    pub stale_after: Duration,
    /// False while the cluster has not answered for that long. Its stores are then all overdue,
    /// although a watch that has gone silent may still look healthy.
    pub answering: watch::Receiver<bool>,
}

impl Patience {
    /// Keeps the store's `overdue` up to date.
    pub(crate) async fn track(mut self, store: &Arc<Store>) {
        let phase_changed = Arc::new(Notify::new());
        let notify = phase_changed.clone();
        let _subscription = store.subscribe(Arc::new(move |event| {
            if matches!(event, Event::Phase { .. }) {
                notify.notify_one();
            }
        }));
        let (mut deadline, mut overdue) = (None, false);
        loop {
            let now = Instant::now();
            let is_lost = matches!(store.read().phase(), Phase::Syncing | Phase::Failing(_));
            deadline = is_lost.then(|| deadline.unwrap_or(now + self.stale_after));
            // That the cluster answers again does not make the store current.
            overdue = !*self.answering.borrow_and_update()
                || deadline.is_some_and(|at| overdue || at <= now);
            store.set_overdue(overdue);
            tokio::select! {
                biased;
                () = phase_changed.notified() => {}
                Ok(()) = self.answering.changed() => {}
                () = sleep_until(deadline.unwrap_or(now)), if is_lost && !overdue => {}
            }
        }
    }
}
