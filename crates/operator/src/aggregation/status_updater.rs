//! Writes an Aggregation's status when it has changed, but not too often.

use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tributary_api::AggregationStatus;
use tributary_client::Backoff;
use tributary_reconcile::Reason;

use super::rbac_hint;
use super::status::Observed;
use crate::resources::{Object, Resources};
use crate::served::ServedName;

const MIN_WRITE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const DEBOUNCE: Duration = Duration::from_millis(50);
/// A sync that ends within this time is not reported, so that a restart changes no object.
const QUIET_SYNC: Duration = Duration::from_secs(30);

pub(super) struct StatusUpdater {
    name: ServedName,
    next_write: Instant,
    /// When to update again even if nothing happens.
    requeue_at: Option<Instant>,
    syncing_since: Option<Instant>,
    backoff: Backoff,
    /// The stored `appliedGeneration` at the first update, which an earlier leader wrote.
    initial_generation: Option<Option<i64>>,
}

impl StatusUpdater {
    pub(super) fn new(name: ServedName) -> Self {
        Self {
            name,
            next_write: Instant::now(),
            requeue_at: None,
            syncing_since: None,
            backoff: Backoff::default(),
            initial_generation: None,
        }
    }

    /// Waits until the status may need another update.
    pub(super) async fn due(&mut self, progress: &Notify, resources: &Resources) {
        let earliest = Instant::now() + DEBOUNCE;
        let is_backing_off = self.backoff.failures() > 0 && self.next_write > Instant::now();
        let requeue_at = self.requeue_at;
        tokio::select! {
            () = progress.notified() => {}
            () = sleep_until(requeue_at.unwrap_or(earliest)), if requeue_at.is_some() => {}
            () = resources.server().recovered(), if is_backing_off => {
                self.backoff = Backoff::default();
                self.next_write = Instant::now();
            }
        }
        sleep_until(earliest).await;
    }

    pub(super) async fn update(
        &mut self,
        resources: &Resources,
        object: &Object,
        observed: Observed<'_>,
    ) {
        let (now, generation) = (Instant::now(), object.generation());
        let mut stored = object.status::<AggregationStatus>();
        // Another generation may have other endpoints, which the stored status does not describe.
        if *self.initial_generation.get_or_insert(stored.applied_generation) != Some(generation) {
            stored.prometheus.clear();
        }
        let readiness = observed.readiness();
        let is_syncing = readiness.reason == Reason::Syncing.to_string();
        self.syncing_since = is_syncing.then(|| self.syncing_since.unwrap_or(now));
        let was_settled = stored.observed_generation == Some(generation)
            && stored.conditions.iter().all(|condition| condition.reason != readiness.reason);
        let quiet_until = self.syncing_since.filter(|_| was_settled).map(|at| at + QUIET_SYNC);

        let write_at = quiet_until.unwrap_or(now).max(self.next_write);
        self.requeue_at = (write_at > now).then_some(write_at);
        if self.requeue_at.is_some() {
            return;
        }
        let mut status = observed.status(&readiness, &stored, generation);
        rbac_hint::append(&mut status, &self.name, &observed);
        match resources.set_status(object, &status).await {
            Ok(false) => {}
            Ok(true) => {
                self.backoff = Backoff::default();
                self.next_write = Instant::now() + MIN_WRITE_INTERVAL;
            }
            Err(error) => {
                let (aggregation, controller) = self.name.log_fields();
                tracing::warn!(aggregation, controller, "{error}");
                self.next_write = Instant::now() + self.backoff.next(MAX_RETRY_DELAY);
                self.requeue_at = Some(self.next_write);
            }
        }
    }
}
