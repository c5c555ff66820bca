//! Which parent is due next.
//!
//! A parent has one slot, so the queue is as bounded as the store, any number of wakes merge into
//! one pass, and no parent is in two passes at once. A wake during a pass earns another pass.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tributary_cache::Key;

use super::memory::Memory;

/// Why a parent is woken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wake {
    /// The parent or its circumstances may have changed. A look at it will tell.
    Parent,
    /// Something that its result depends on has changed.
    Inputs,
}

/// A parent's turn. It ends with [`Queue::finish`].
pub(super) struct Job {
    pub(super) key: Key,
    pub(super) memory: Box<Memory>,
}

pub(super) struct Queue {
    state: Mutex<State>,
    changed: Notify,
    /// How many slots are woken.
    depth: Gauge,
}

#[derive(Default)]
struct State {
    slots: BTreeMap<Key, Slot>,
    due: BTreeSet<(Instant, Key)>,
}

#[derive(Default)]
struct Slot {
    /// `None` while a pass has it.
    memory: Option<Box<Memory>>,
    woken: Option<Woken>,
    /// What the memory says, kept here for the time that a pass has it.
    attempted: bool,
    /// The parent came or went during the pass, whose memory is then of no use.
    renewed: bool,
    /// Its place in `State::due`.
    due: Option<Instant>,
}

/// The wakes since the last pass began.
#[derive(Clone, Copy)]
struct Woken {
    first: Instant,
    /// The strongest, and when the first of that strength came.
    strongest: (Wake, Instant),
}

impl Queue {
    pub(super) fn new(depth: Gauge) -> Self {
        Self { state: Mutex::default(), changed: Notify::new(), depth }
    }

    pub(super) fn wake(&self, keys: impl IntoIterator<Item = Key>, wake: Wake) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        for key in keys {
            self.update(&mut state, key, |slot| slot.wake(wake, now));
        }
    }

    pub(super) fn wake_all(&self, wake: Wake) {
        let keys = Vec::from_iter(self.state.lock().slots.keys().cloned());
        self.wake(keys, wake);
    }

    /// Wakes a parent that has come or gone. It inherits no interval, backoff or memo.
    pub(super) fn renew(&self, key: &Key) {
        self.update(&mut self.state.lock(), key.clone(), |slot| {
            match &mut slot.memory {
                Some(memory) => **memory = Memory::default(),
                None => slot.renewed = true,
            }
            slot.wake(Wake::Inputs, Instant::now());
        });
    }

    /// Waits for the parent that has been due longest. Nothing is lost if this future is dropped.
    pub(super) async fn next(&self) -> Job {
        loop {
            match self.pop() {
                Ok(job) => return job,
                Err(Some(soonest)) => drop(timeout_at(soonest, self.changed.notified()).await),
                Err(None) => self.changed.notified().await,
            }
        }
    }

    /// Starts a parent's turn now.
    pub(super) fn take(&self, key: Key) -> Box<Memory> {
        self.update(&mut self.state.lock(), key, Slot::begin_turn)
    }

    /// Ends a turn. Without a memory, the parent is gone.
    pub(super) fn finish(&self, key: Key, memory: Option<Box<Memory>>) {
        let mut state = self.state.lock();
        if memory.is_none() && state.slots.get(&key).is_some_and(|slot| slot.woken.is_none()) {
            state.slots.remove(&key);
            return;
        }
        self.update(&mut state, key, |slot| {
            let renewed = std::mem::take(&mut slot.renewed);
            slot.memory = Some(memory.filter(|_| !renewed).unwrap_or_default());
        });
    }

    /// Whether every parent has been computed at least once, well or not.
    pub(super) fn all_attempted(&self) -> bool {
        self.state.lock().slots.values().all(|slot| slot.attempted)
    }

    /// Without a job, tells when the next one is due.
    fn pop(&self) -> Result<Job, Option<Instant>> {
        let mut state = self.state.lock();
        let key = match state.due.first() {
            Some((at, key)) if *at <= Instant::now() => key.clone(),
            soonest => return Err(soonest.map(|(at, _)| *at)),
        };
        let memory = self.update(&mut state, key.clone(), Slot::begin_turn);
        Ok(Job { key, memory })
    }

    /// Changes a slot, and then its place among those that are due.
    fn update<T>(&self, state: &mut State, key: Key, change: impl FnOnce(&mut Slot) -> T) -> T {
        let fresh = || Slot { memory: Some(Box::default()), ..Slot::default() };
        let slot = state.slots.entry(key.clone()).or_insert_with(fresh);
        let was_woken = slot.woken.is_some();
        let result = change(slot);
        self.depth.inc_by(i64::from(slot.woken.is_some()) - i64::from(was_woken));
        slot.attempted = slot.memory.as_ref().map_or(slot.attempted, |memory| memory.attempted);
        let due = slot.memory.as_ref().and_then(|memory| memory.due(slot.woken.map(|it| it.first)));
        if due != slot.due {
            if let Some(at) = std::mem::replace(&mut slot.due, due) {
                state.due.remove(&(at, key.clone()));
            }
            if let Some(at) = due {
                state.due.insert((at, key));
                self.changed.notify_one();
            }
        }
        result
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let woken = self.state.get_mut().slots.values().filter(|slot| slot.woken.is_some());
        self.depth.dec_by(woken.count() as i64);
    }
}

impl Slot {
    fn begin_turn(&mut self) -> Box<Memory> {
        let mut memory = self.memory.take().unwrap_or_default();
        if let Some(Woken { strongest: (wake, at), .. }) = self.woken.take() {
            memory.stale |= wake == Wake::Inputs;
            memory.behind_since.get_or_insert(at);
        }
        memory
    }

    fn wake(&mut self, wake: Wake, now: Instant) {
        let woken = self.woken.get_or_insert(Woken { first: now, strongest: (wake, now) });
        if wake > woken.strongest.0 {
            woken.strongest = (wake, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_parent_that_is_in_its_second_pass_has_been_attempted() {
        let (queue, key) = (Queue::new(Gauge::default()), Key::new("a", "x"));
        let mut memory = queue.take(key.clone());
        assert!(!queue.all_attempted());
        memory.attempted = true;
        queue.finish(key.clone(), Some(memory));
        let _second = queue.take(key);
        assert!(queue.all_attempted());
    }
}
