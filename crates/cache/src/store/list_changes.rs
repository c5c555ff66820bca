//! Tells listeners what a published list has changed.

use std::ops::Bound;

use tributary_client::Key;

use super::contents::Slot;
use super::handle::Store;
use crate::event::Event;

/// How many entries are read at a time. Tests have few, and must need several rounds.
const BATCH: usize = if cfg!(test) { 2 } else { 1024 };

pub(super) enum ListChanges {
    /// The store was empty, so an event for each object would be a second copy of it.
    AllAdded,
    Some(Vec<Event>),
}

/// Orders a list by key. Of several objects with one key, the last stays.
pub(super) fn sort(slots: &mut Vec<Slot>) {
    slots.sort();
    slots.dedup_by(|later, kept| {
        let is_same = later == kept;
        if is_same {
            std::mem::swap(later, kept);
        }
        is_same
    });
}

impl Store {
    /// The caller must not hold the store's lock.
    pub(super) fn announce(&self, changes: ListChanges) {
        match changes {
            ListChanges::Some(events) => events.into_iter().for_each(|event| self.notify(&event)),
            ListChanges::AllAdded => self.announce_all(),
        }
    }

    /// A response may change an object meanwhile. That has its own event, and the two race anyway.
    fn announce_all(&self) {
        let mut start = Bound::Unbounded;
        loop {
            let state = self.state.lock();
            let slots = state.contents.slots.range::<Key, _>((start, Bound::Unbounded));
            let batch: Vec<_> = slots.take(BATCH).map(|slot| slot.entry.clone()).collect();
            drop(state);
            let Some(last) = batch.last() else { return };
            start = Bound::Excluded(last.key().clone());
            for entry in batch {
                self.notify(&Event::Changed { old: None, new: Some(entry) });
            }
        }
    }
}
