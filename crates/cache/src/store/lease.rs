//! The life of an index: it is built on first use, and dropped with its last user.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

use parking_lot::MutexGuard;

use super::contents::IndexState;
use super::handle::Store;
use super::reader::Reader;
use crate::index::{Index, IndexKind};

/// Keeps one index of a store in existence.
pub(crate) struct IndexLease {
    pub(crate) kind: IndexKind,
    store: Arc<Store>,
    number: u64,
    built: Once,
}

impl IndexLease {
    pub(crate) fn new(store: Arc<Store>, kind: IndexKind) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { kind, store, number: NEXT.fetch_add(1, Ordering::Relaxed), built: Once::new() }
    }

    /// Returns once the index exists. The caller must not hold the store's lock.
    pub(crate) fn build(&self) {
        self.built.call_once(|| {
            let mut state = self.store.state.lock();
            let entries = state.contents.slots.iter().map(|slot| slot.entry.clone()).collect();
            let building = || IndexState::Building(Vec::new());
            state.contents.indexes.insert(self.number, building());
            let mut index = MutexGuard::unlocked(&mut state, || Index::new(&self.kind, entries));
            // The store goes on changing while its lock is released, so each round catches up with
            // what came during the one before.
            while let Some(IndexState::Building(changes)) =
                state.contents.indexes.insert(self.number, building())
                && !changes.is_empty()
            {
                MutexGuard::unlocked(&mut state, || {
                    changes
                        .into_iter()
                        .for_each(|(old, new)| index.apply(old.as_ref(), new.as_ref()));
                });
            }
            state.contents.indexes.insert(self.number, IndexState::Ready(Box::new(index)));
            state.contents.update_charge();
        });
    }

    /// The index, once it has been built.
    pub(crate) fn index<'a>(&self, reader: &'a Reader) -> Option<&'a Index> {
        match reader.0.contents.indexes.get(&self.number)? {
            IndexState::Ready(index) => Some(index),
            IndexState::Building(_) => None,
        }
    }
}

impl Drop for IndexLease {
    fn drop(&mut self) {
        let mut state = self.store.state.lock();
        let index = state.contents.indexes.remove(&self.number);
        state.contents.update_charge();
        drop(state);
        // A large index takes a while to free, so that happens after the lock is released.
        drop(index);
    }
}

#[cfg(test)]
impl Store {
    pub(crate) fn index_count(&self) -> usize {
        self.state.lock().contents.indexes.len()
    }
}
