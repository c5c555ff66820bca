//! What a controller remembers of one parent between reconciles.
//!
//! Losing it costs one more reconcile, and never a wrong result.

use std::time::Duration;

use tokio::time::Instant;
use tributary_cache::ListEpoch;
use tributary_client::{Backoff, Endpoint};
use tributary_reconcile::{Failure, OwnedValues, Reason, Warning};

use crate::call_rate::CallRate;
use crate::overwrites::Overwrites;
use crate::restores::Restores;
use crate::settling::Settling;

const MAX_DELAY: Duration = Duration::from_secs(60);
/// Whoever mends a failing parent's children should not have to wait for its whole backoff.
const MAX_DELAY_AFTER_CHANGE: Duration = Duration::from_secs(2);
const BETWEEN_EVENTS: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct ReconcileState {
    /// The UID of the parent that all this is about, once a task has seen it.
    uid: Option<Box<str>>,
    /// The fingerprint of the parent that the last attempt left behind. While the cache shows that
    /// one and no input has changed, another attempt would change nothing.
    pub(crate) fingerprint: Option<blake3::Hash>,
    /// A child, a read or the time has changed since the last attempt.
    pub(crate) inputs_changed: bool,
    /// The store may lack our last write, so the next attempt starts from the server's parent.
    pub(crate) needs_live_read: bool,
    pub(crate) attempted: bool,
    /// When the oldest change came that the status may not show yet.
    pub(crate) behind_since: Option<Instant>,

    /// The parent does not leave the queue before this, whatever queued it.
    not_before: Option<Instant>,
    /// When `minInterval` ends. Until then, only a write that takes a `True` back is sent.
    pub(crate) next_write: Option<Instant>,
    /// There may be something to write when it has ended.
    pub(crate) is_deferred: bool,
    /// What to write then, if it has been computed and no input has changed since.
    pub(crate) deferred_status: Option<DeferredStatus>,
    /// When to reconcile without an event: at the plugin's request, after `settleFor`, or to retry.
    pub(crate) requeue_at: Option<Instant>,
    /// That time has come, and no attempt has been made since.
    pub(crate) is_requeued: bool,
    pub(crate) call_rate: CallRate,
    /// When to make the call that `call_rate` holds back.
    pub(crate) next_call: Option<Instant>,
    pub(crate) settling: Settling,
    pub(crate) unknown_timer: Option<UnknownTimer>,
    backoff: Backoff,

    pub(crate) failure: Option<Failure>,
    /// What the last result warned of.
    pub(crate) result_warnings: Vec<Warning>,
    pub(crate) altered: Vec<AlteredWrite>,
    pub(crate) overwrites: Overwrites,
    pub(crate) restores: Restores,
    /// The last result's status was not written, because its children had just been.
    pub(crate) skipped_status: bool,
    events_sent: Vec<(Reason, Instant)>,
}

/// A result that waits for `minInterval`. It is kept so that one change costs one call of the plugin.
pub(crate) struct DeferredStatus {
    /// The fingerprint of the parent that it was computed from.
    pub(crate) fingerprint: blake3::Hash,
    pub(crate) wanted: OwnedValues,
    pub(crate) requeue_at: Option<Instant>,
}

/// Runs while a parent cannot be brought up to date, and then turns its conditions `Unknown`.
pub(crate) struct UnknownTimer {
    pub(crate) cause: Failure,
    /// When to write `Unknown`. Once that is done it is `None`, until the next error.
    pub(crate) due: Option<Instant>,
    since: Instant,
    pub(crate) backoff: Backoff,
}

/// A write that the server did not keep as it was sent. Sending it again would change nothing.
pub(crate) struct AlteredWrite {
    pub(crate) endpoint: Endpoint,
    pub(crate) intent: blake3::Hash,
    pub(crate) kept: blake3::Hash,
    /// `None` after a relist, which a change to a CRD's schema forces. The write is then worth
    /// sending again, and the warning stands until its response is known.
    pub(crate) epoch: Option<ListEpoch>,
    pub(crate) warning: Option<Warning>,
}

impl ReconcileState {
    /// Forgets everything if the parent has been recreated. The event that says so may still be on
    /// its way to the queue.
    pub(crate) fn belong_to(&mut self, uid: &str) {
        if self.uid.as_deref().is_some_and(|known| known != uid) {
            *self = Self::default();
        }
        self.uid.get_or_insert_with(|| uid.into());
    }

    /// When the parent should leave the queue, given when an event last added it.
    pub(crate) fn due(&self, added: Option<Instant>) -> Option<Instant> {
        let unknown = self.unknown_timer.as_ref().and_then(|timer| timer.due);
        let deferred = self.next_write.filter(|_| self.is_deferred);
        let times = [added, self.requeue_at, self.next_call, deferred, unknown];
        let ends = [self.overwrites.ends_at(), self.restores.ends_at()];
        let soonest = times.into_iter().chain(ends).flatten().min()?;
        Some(self.not_before.map_or(soonest, |not_before| soonest.max(not_before)))
    }

    /// Counts each timer that has run out, and a relist after an altered write, as a changed input.
    pub(crate) fn expire(&mut self, epoch: ListEpoch) {
        for altered in &mut self.altered {
            self.inputs_changed |= altered.epoch.take_if(|known| *known != epoch).is_some();
        }
        self.is_requeued |= self.requeue_at.take_if(|at| *at <= Instant::now()).is_some();
        self.inputs_changed |= self.is_requeued;
        self.next_call = None;
        if self.inputs_changed {
            self.deferred_status = None;
        }
        if self.next_write.take_if(|at| *at <= Instant::now()).is_some() {
            self.inputs_changed |= std::mem::take(&mut self.is_deferred);
        }
        self.overwrites.expire();
        self.restores.expire();
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Warning> {
        let altered = self.altered.iter().filter_map(|altered| altered.warning.as_ref());
        self.result_warnings.iter().chain(altered).chain(self.restores.warning())
    }

    pub(crate) fn begin_attempt(&mut self) {
        self.attempted = true;
        self.inputs_changed = false;
        self.is_deferred = false;
        self.is_requeued = false;
        self.requeue_at = None;
    }

    /// Has the parent reconciled again at this time, unless that happens sooner anyway.
    pub(crate) fn requeue_by(&mut self, at: Option<Instant>) {
        self.requeue_at = self.requeue_at.into_iter().chain(at).min();
    }

    pub(crate) fn pause(&mut self, delay: Duration) {
        self.not_before = self.not_before.max(Some(Instant::now() + delay));
    }

    pub(crate) fn succeed(&mut self) {
        self.clear_failure();
        self.behind_since = None;
    }

    /// Notes a result that must wait for `minInterval`. It ends any failure but that of a write.
    pub(crate) fn defer(&mut self) {
        self.is_deferred = true;
        let reason = self.unknown_timer.as_ref().map(|timer| timer.cause.reason);
        if reason.is_some_and(|reason| reason != Reason::WriteFailed) {
            self.clear_failure();
        }
    }

    /// Schedules a retry, and returns how many attempts in a row have now failed.
    pub(crate) fn retry(&mut self, at_least: Duration) -> u32 {
        let delay = self.backoff.next(MAX_DELAY);
        self.requeue_at = Some(Instant::now() + delay.max(at_least));
        self.pause(delay.min(MAX_DELAY_AFTER_CHANGE).max(at_least));
        self.backoff.failures()
    }

    /// Makes a failed write due at once, because the server is back from an outage.
    pub(crate) fn end_write_backoff(&mut self) {
        let now = Instant::now();
        if self.failure.as_ref().is_some_and(|failure| failure.reason == Reason::WriteFailed) {
            self.backoff = Backoff::default();
            self.not_before = None;
            self.requeue_at = Some(now);
        }
        let Some(UnknownTimer { cause, due: Some(due), backoff, .. }) = &mut self.unknown_timer
        else {
            return;
        };
        if backoff.failures() > 0 {
            *backoff = Backoff::default();
            self.not_before = None;
            // An `Unknown` that a failed watch calls for is not hurried, since the watch is about
            // to recover and the true status will follow.
            if !cause.reason.is_shared() {
                *due = now;
            }
        }
    }

    /// Notes that the status may no longer be true. The time counts from the first such error.
    pub(crate) fn start_unknown_timer(&mut self, cause: Failure, unknown_after: Duration) {
        let (since, backoff) = match self.unknown_timer.take() {
            Some(timer) => (timer.since, timer.backoff),
            None => (Instant::now(), Backoff::default()),
        };
        let due = Some(since + unknown_after);
        self.unknown_timer = Some(UnknownTimer { cause, due, since, backoff });
    }

    /// Sends an Event, unless one with this reason went out lately. `send` tells whether it did.
    pub(crate) fn send_event(&mut self, reason: Reason, send: impl FnOnce() -> bool) {
        self.events_sent.retain(|(_, at)| at.elapsed() < BETWEEN_EVENTS);
        if self.events_sent.iter().all(|(known, _)| *known != reason) && send() {
            self.events_sent.push((reason, Instant::now()));
        }
    }

    fn clear_failure(&mut self) {
        self.failure = None;
        self.unknown_timer = None;
        self.backoff = Backoff::default();
    }
}
