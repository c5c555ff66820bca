//! One store as one view uses it, with the indexes that the view has asked for.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::cluster::RunningStore;
use crate::entry::Entry;
use crate::event::Subscription;
use crate::index::IndexKind;
use crate::query::Query;
use crate::store::{IndexLease, Reader, Store};
use crate::weak_map::WeakMap;

/// A store that can be searched. It keeps the store running, and its indexes in existence.
pub struct ViewStore {
    store: Arc<Store>,
    indexes: Mutex<Vec<Arc<IndexLease>>>,
    /// The indexes that any view of the store has asked for.
    shared_indexes: Arc<WeakMap<IndexKind, IndexLease>>,
    source: Option<(Arc<RunningStore>, [Subscription; 2])>,
}

impl ViewStore {
    pub(crate) fn running(running: Arc<RunningStore>, subscriptions: [Subscription; 2]) -> Self {
        let (store, shared_indexes) = (running.store().clone(), running.indexes.clone());
        Self {
            store,
            indexes: Mutex::default(),
            shared_indexes,
            source: Some((running, subscriptions)),
        }
    }

    /// A store that no informer follows.
    pub(crate) fn fixed(store: Store) -> Self {
        Self {
            store: Arc::new(store),
            indexes: Mutex::default(),
            shared_indexes: Arc::default(),
            source: None,
        }
    }

    /// Answers a query, and returns the locked store too, so that its phase can be read with the
    /// answer. An index that the query needs is built first, outside the lock.
    pub fn find(&self, query: &Query, namespace: Option<&str>) -> (Reader<'_>, Vec<Entry>) {
        let lease = query.index(namespace).map(|kind| self.lease(kind));
        let mut reader = self.store.read();
        if let Some(lease) = lease.as_ref().filter(|lease| lease.index(&reader).is_none()) {
            // An index of an empty store would be filled under the lock, by the first list.
            if reader.is_empty() {
                return (reader, Vec::new());
            }
            drop(reader);
            lease.build();
            reader = self.store.read();
        }
        let index = lease.as_ref().and_then(|lease| lease.index(&reader));
        let found = reader.search(query, index, namespace);
        (reader, found)
    }

    /// Whether an informer follows it, so that it is no snapshot.
    pub fn is_watched(&self) -> bool {
        self.source.is_some()
    }

    pub(crate) fn is_known_as_namespaced(&self) -> bool {
        self.source.as_ref().is_some_and(|(running, _)| running.is_namespaced())
    }

    fn lease(&self, kind: IndexKind) -> Arc<IndexLease> {
        let mut indexes = self.indexes.lock();
        if let Some(lease) = indexes.iter().find(|lease| lease.kind == kind) {
            return lease.clone();
        }
        let new = || IndexLease::new(self.store.clone(), kind.clone());
        indexes.push(self.shared_indexes.get_or_insert(kind.clone(), new));
        indexes[indexes.len() - 1].clone()
    }
}

impl Deref for ViewStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}
