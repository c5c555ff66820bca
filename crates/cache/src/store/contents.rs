//! A store's entries, kept in step with its indexes.

use std::collections::{BTreeMap, BTreeSet};

use tributary_client::{Key, Version};

use super::changes::ChangeLog;
use super::list_changes::ListChanges;
use crate::budget::Charge;
use crate::entry::{Entry, Keyed};
use crate::event::Event;
use crate::footprint::in_b_tree;
use crate::index::Index;

/// The version stands beside the entry, so that it can advance while the entry stays.
pub(crate) type Slot = Keyed<Version>;

/// An entry to take out of an index, and one to put in.
pub(super) type Change = (Option<Entry>, Option<Entry>);

pub(super) enum IndexState {
    /// It is being built outside the store's lock, and these changes have come meanwhile.
    Building(Vec<Change>),
    Ready(Box<Index>),
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) slots: BTreeSet<Slot>,
    pub(super) failed: BTreeSet<Key>,
    pub(super) omitted: usize,
    pub(super) bytes: usize,
    /// By the number of the lease that owns each.
    pub(super) indexes: BTreeMap<u64, IndexState>,
    pub(super) log: ChangeLog,
    /// For the slots and indexes. Entries hold their own.
    pub(super) charge: Charge,
}

impl Contents {
    /// Sets or removes one object. There is an event only if a reader could tell.
    pub(super) fn set(&mut self, key: &Key, slot: Option<Slot>) -> Option<Event> {
        let (new, old) = match slot {
            Some(mut slot) => {
                if slot.entry.has_failed() {
                    slot.prefer_success(self.slots.get(key));
                }
                (Some(slot.entry.clone()), self.slots.replace(slot))
            }
            None => (None, self.slots.take(key)),
        };
        let event = self.record((old.map(|slot| slot.entry), new));
        if event.is_some() {
            self.log.push(key, self.slots.len());
        }
        self.update_charge();
        event
    }

    /// Replaces every object, and tells what has changed, with the deletes that this implies. The
    /// slots must be in order, with one for each key.
    pub(super) fn replace(&mut self, mut slots: Vec<Slot>) -> ListChanges {
        let was_empty = self.slots.is_empty();
        // The old tree is freed as it is read, so that the new one can take its memory.
        let mut before = std::mem::take(&mut self.slots).into_iter().peekable();
        let (mut deleted, mut changed) = (Vec::new(), Vec::new());
        for slot in &mut slots {
            while let Some(gone) = before.next_if(|old| *old < *slot) {
                deleted.extend(self.record((Some(gone.entry), None)));
            }
            let old = before.next_if_eq(slot);
            if slot.entry.has_failed() {
                slot.prefer_success(old.as_ref());
            }
            let event = self.record((old.map(|old| old.entry), Some(slot.entry.clone())));
            changed.extend(event.filter(|_| !was_empty));
        }
        for gone in before {
            deleted.extend(self.record((Some(gone.entry), None)));
        }
        self.slots = slots.into_iter().collect();
        self.update_charge();
        changed.splice(..0, deleted);
        if was_empty { ListChanges::AllAdded } else { ListChanges::Some(changed) }
    }

    pub(super) fn update_charge(&mut self) {
        let indexes = self.indexes.values().map(|index| match index {
            IndexState::Building(_) => 0,
            IndexState::Ready(index) => index.bytes(),
        });
        self.charge.resize(self.slots.len() * in_b_tree::<Slot>() + indexes.sum::<usize>());
    }

    /// Brings the indexes and counts up to date with a change to the slots.
    fn record(&mut self, change: Change) -> Option<Event> {
        let (old, new) = &change;
        if old == new {
            return None;
        }
        for index in self.indexes.values_mut() {
            match index {
                IndexState::Building(changes) => changes.push(change.clone()),
                IndexState::Ready(index) => index.apply(old.as_ref(), new.as_ref()),
            }
        }
        if let Some(entry) = old {
            self.bytes -= entry.bytes();
            self.omitted -= usize::from(entry.is_omitted());
            self.failed.remove(entry.key());
        }
        if let Some(entry) = new {
            self.bytes += entry.bytes();
            self.omitted += usize::from(entry.is_omitted());
            self.failed.extend(entry.has_failed().then(|| entry.key().clone()));
        }
        let (old, new) = change;
        let changed = old.as_ref().zip(new.as_ref()).is_none_or(|(old, new)| old.differs_from(new));
        changed.then_some(Event::Changed { old, new })
    }
}

impl Slot {
    /// An event, a response, a relist and a retry can each bring a result for the same input.
    /// Transforms are pure, so if any of them succeeded, a failure was only a missed deadline.
    fn prefer_success(&mut self, held: Option<&Self>) {
        if let Some(Self { entry: held, .. }) = held
            && held.input == self.entry.input
            && !held.has_failed()
        {
            self.entry = self.entry.with_output(held.body.output.clone());
        }
    }
}
