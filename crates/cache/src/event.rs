//! What a store tells its listeners.

use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use tributary_client::WrongVersion;

use crate::entry::Entry;

/// How far a store can be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It is being listed. What it holds is whole, but may be old.
    Syncing,
    /// It is being watched.
    Current,
    /// The server has no such kind.
    Absent,
    /// The server has the kind, but only in other versions.
    WrongVersion(Arc<WrongVersion>),
    /// The last attempt to list or watch failed, for this reason.
    Failing(Arc<str>),
}

impl Phase {
    /// Whether it is failing because the server refuses access.
    pub fn is_forbidden(&self) -> bool {
        let Self::Failing(cause) = self else { return false };
        cause.split(": ").nth(1) == Some("403 Forbidden")
    }
}

/// A change to a store. Listeners are called after the change, and outside the store's lock.
///
/// A watch event and a response that race may be reported in either order, so a listener that needs
/// the present state reads the store.
#[derive(Debug)]
pub enum Event {
    /// An object was added, deleted, or changed in more than its version.
    Changed {
        /// What was there.
        old: Option<Entry>,
        /// What is there now.
        new: Option<Entry>,
    },
    /// A list was published, and each change that it brought has been reported.
    Relisted,
    /// The phase changed.
    Phase {
        /// What it was.
        old: Phase,
        /// What it is now.
        new: Phase,
    },
    /// Whether the store is [stale](crate::Reader::is_stale) may have changed.
    Staleness,
}

type Listener<E> = Arc<dyn Fn(&E) + Send + Sync>;
type List<E> = RwLock<Arc<[Listener<E>]>>;

/// Functions to call with each event. One may add or remove listeners while it is called.
pub struct Listeners<E>(Arc<List<E>>);

impl<E> Default for Listeners<E> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<E: 'static> Listeners<E> {
    /// Adds a listener, until the result is dropped.
    pub fn add(&self, listener: impl Fn(&E) + Send + Sync + 'static) -> Subscription {
        let listener: Listener<E> = Arc::new(listener);
        let mut listeners = self.0.write();
        *listeners = listeners.iter().cloned().chain([listener.clone()]).collect();
        Subscription { _registration: Box::new(Registration(Arc::downgrade(&self.0), listener)) }
    }

    /// Calls every listener.
    pub fn notify(&self, event: &E) {
        let listeners = self.0.read().clone();
        listeners.iter().for_each(|listener| listener(event));
    }
}

/// Keeps a listener subscribed until it is dropped.
pub struct Subscription {
    _registration: Box<dyn Send + Sync>,
}

struct Registration<E>(Weak<List<E>>, Listener<E>);

impl<E> Drop for Registration<E> {
    fn drop(&mut self) {
        if let Some(list) = self.0.upgrade() {
            let mut listeners = list.write();
            let others = listeners.iter().filter(|other| !Arc::ptr_eq(other, &self.1));
            *listeners = others.cloned().collect();
        }
    }
}
