//! Which parent is due next.
//!
//! A parent has one slot, so the queue is as bounded as the store, any number of triggers merge
//! into one reconcile, and no parent is reconciled twice at once. A trigger that comes during a
//! reconcile leads to another.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tributary_client::Key;
use tributary_reconcile::Trigger;

use crate::state::ReconcileState;

/// A parent's turn. It ends with [`Queue::finish`].
pub(crate) struct Job {
    pub(crate) key: Key,
    pub(crate) state: Box<ReconcileState>,
}

pub(crate) struct Queue {
    inner: Mutex<Inner>,
    changed: Notify,
    /// How many slots have a trigger.
    depth: Gauge,
}

#[derive(Default)]
struct Inner {
    slots: BTreeMap<Key, Slot>,
    due: BTreeSet<(Instant, Key)>,
}

#[derive(Default)]
struct Slot {
    /// `None` while a worker has it.
    state: Option<Box<ReconcileState>>,
    pending: Option<Pending>,
    /// What the state says, kept here for the time that a worker has it.
    attempted: bool,
    /// The parent came or went during its turn, whose state is then of no use.
    was_reset: bool,
    /// Its place in `Inner::due`.
    due: Option<Instant>,
}

/// The triggers since the last reconcile began.
#[derive(Clone, Copy)]
struct Pending {
    first: Instant,
    /// The strongest, and when the first of that strength came.
    strongest: (Trigger, Instant),
}

impl Queue {
    pub(crate) fn new(depth: Gauge) -> Self {
        Self { inner: Mutex::default(), changed: Notify::new(), depth }
    }

    pub(crate) fn add(&self, keys: impl IntoIterator<Item = Key>, trigger: Trigger) {
        let (mut inner, now) = (self.inner.lock(), Instant::now());
        for key in keys {
            self.update(&mut inner, key, |slot| slot.add(trigger, now));
        }
    }

    pub(crate) fn add_all(&self, trigger: Trigger) {
        let keys = self.inner.lock().slots.keys().cloned().collect::<Vec<_>>();
        self.add(keys, trigger);
    }

    /// Queues a parent that was created or deleted. It inherits no interval, backoff or warning.
    pub(crate) fn reset(&self, key: &Key) {
        self.update(&mut self.inner.lock(), key.clone(), |slot| {
            match &mut slot.state {
                Some(state) => **state = ReconcileState::default(),
                None => slot.was_reset = true,
            }
            slot.add(Trigger::Inputs, Instant::now());
        });
    }

    /// Changes the state of each parent that no worker has.
    pub(crate) fn update_states(&self, change: impl Fn(&mut ReconcileState)) {
        let mut inner = self.inner.lock();
        for key in inner.slots.keys().cloned().collect::<Vec<_>>() {
            self.update(&mut inner, key, |slot| slot.state.as_deref_mut().map(&change));
        }
    }

    /// Waits for the parent that has been due longest. Nothing is lost if this future is dropped.
    pub(crate) async fn next(&self) -> Job {
        loop {
            match self.pop() {
                Ok(job) => return job,
                Err(Some(soonest)) => drop(timeout_at(soonest, self.changed.notified()).await),
                Err(None) => self.changed.notified().await,
            }
        }
    }

    /// Starts a parent's turn now.
    pub(crate) fn take(&self, key: Key) -> Box<ReconcileState> {
        self.update(&mut self.inner.lock(), key, Slot::begin_turn)
    }

    /// Ends a turn. Without a state, the parent is gone.
    pub(crate) fn finish(&self, key: Key, state: Option<Box<ReconcileState>>) {
        let mut inner = self.inner.lock();
        if state.is_none() && inner.slots.get(&key).is_some_and(|slot| slot.pending.is_none()) {
            inner.slots.remove(&key);
            return;
        }
        self.update(&mut inner, key, |slot| {
            let was_reset = std::mem::take(&mut slot.was_reset);
            slot.state = Some(state.filter(|_| !was_reset).unwrap_or_default());
        });
    }

    /// Whether that many parents are known, and each has been attempted at least once.
    pub(crate) fn has_attempted_all(&self, parents: usize) -> bool {
        let slots = &self.inner.lock().slots;
        slots.len() >= parents && slots.values().all(|slot| slot.attempted)
    }

    /// Without a job, tells when the next one is due.
    fn pop(&self) -> Result<Job, Option<Instant>> {
        let mut inner = self.inner.lock();
        let key = match inner.due.first() {
            Some((at, key)) if *at <= Instant::now() => key.clone(),
            soonest => return Err(soonest.map(|(at, _)| *at)),
        };
        let state = self.update(&mut inner, key.clone(), Slot::begin_turn);
        Ok(Job { key, state })
    }

    /// Changes a slot, and then its place among those that are due.
    fn update<T>(&self, inner: &mut Inner, key: Key, change: impl FnOnce(&mut Slot) -> T) -> T {
        let fresh = || Slot { state: Some(Box::default()), ..Slot::default() };
        let slot = inner.slots.entry(key.clone()).or_insert_with(fresh);
        let was_pending = slot.pending.is_some();
        let result = change(slot);
        self.depth.inc_by(i64::from(slot.pending.is_some()) - i64::from(was_pending));
        slot.attempted = slot.state.as_ref().map_or(slot.attempted, |state| state.attempted);
        let due = slot
            .state
            .as_ref()
            .and_then(|state| state.due(slot.pending.map(|pending| pending.first)));
        if due != slot.due {
            if let Some(at) = std::mem::replace(&mut slot.due, due) {
                inner.due.remove(&(at, key.clone()));
            }
            if let Some(at) = due {
                inner.due.insert((at, key));
                self.changed.notify_one();
            }
        }
        result
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let pending = self.inner.get_mut().slots.values().filter(|slot| slot.pending.is_some());
        self.depth.dec_by(pending.count() as i64);
    }
}

impl Slot {
    fn begin_turn(&mut self) -> Box<ReconcileState> {
        let mut state = self.state.take().unwrap_or_default();
        if let Some(Pending { strongest: (trigger, at), .. }) = self.pending.take() {
            state.inputs_changed |= trigger == Trigger::Inputs;
            state.behind_since.get_or_insert(at);
        }
        state
    }

    fn add(&mut self, trigger: Trigger, now: Instant) {
        let pending = self.pending.get_or_insert(Pending { first: now, strongest: (trigger, now) });
        if trigger > pending.strongest.0 {
            pending.strongest = (trigger, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_parent_that_is_in_its_second_reconcile_has_been_attempted() {
        let (queue, key) = (Queue::new(Gauge::default()), Key::new("a", "x"));
        let mut state = queue.take(key.clone());
        assert!(!queue.has_attempted_all(1));
        state.attempted = true;
        queue.finish(key.clone(), Some(state));
        let _second = queue.take(key);
        assert!(queue.has_attempted_all(1));
    }
}
