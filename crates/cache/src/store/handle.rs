//! A store's state behind its lock, with the listeners that hear of each change.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tributary_client::{Key, Resource, Selector, Version};
use tributary_json::Malformed;

use super::contents::Slot;
use super::list_changes;
use super::reader::Reader;
use super::state::{ListEpoch, ListId, ListState, State};
use crate::budget::{Account, Charge};
use crate::entry::Entry;
use crate::event::{Event, Listeners, Phase};
use crate::pool::BlockingPool;
use crate::projection::Projection;
use crate::usage::Usage;

/// The objects of one kind that fit one selector, in one namespace or all, through one projection.
pub struct Store {
    pub(crate) projection: Arc<Projection>,
    selector: Selector,
    account: Arc<Account>,
    pub(super) state: Mutex<State>,
    pub(crate) listeners: Listeners<Event>,
    /// Notified when an entry's transform has failed.
    pub(super) transform_failed: Notify,
}

impl Store {
    pub(crate) fn new(projection: Arc<Projection>, selector: Selector) -> Self {
        Self {
            projection,
            selector,
            account: Arc::default(),
            state: Mutex::new(State::new()),
            listeners: Listeners::default(),
            transform_failed: Notify::new(),
        }
    }

    pub(crate) fn with_account(mut self, account: Arc<Account>) -> Self {
        self.state.get_mut().contents.charge = Charge::new(&account, 0);
        Self { account, ..self }
    }

    /// The account for its entries, its indexes and its queued events. Stopping it stops the store.
    pub fn account(&self) -> &Arc<Account> {
        &self.account
    }

    /// Locks the store for one consistent look. Hold no other reader meanwhile.
    pub fn read(&self) -> Reader<'_> {
        Reader(self.state.lock())
    }

    /// Takes the response to a write or a live read, for a request sent after `epoch` was read.
    ///
    /// Returns the response as an entry, or `None` if it no longer fits the selector. It also tells
    /// whether the store now has it or something newer. If not, the store must not be trusted about
    /// this object.
    pub async fn write_back(
        &self,
        epoch: ListEpoch,
        response: &[u8],
        pool: &dyn BlockingPool,
    ) -> Result<(Option<Entry>, bool), Malformed> {
        let object = self.projection.project(response)?.charged_to(&self.account);
        let (key, version) = (object.key().clone(), object.version.clone());
        let entry = if self.selector.matches(object.labels()) {
            let previous = self.read().get(&key);
            Some(self.projection.entry_on(pool, object, previous).await)
        } else {
            None
        };
        let is_cached = self.update(|state| state.offer(epoch, (&key, version), entry.clone()));
        Ok((entry, is_cached))
    }

    /// Takes the news that a delete has removed an object, for a request sent after `epoch` was read.
    /// The delete must have had `version` as its precondition, so that no event lies between the two.
    pub fn write_back_deletion(&self, epoch: ListEpoch, key: &Key, version: &Version) {
        self.update(|state| ((), state.offer_deletion(epoch, key, version)));
    }

    /// Takes a watch event that follows the given list: the object's entry, or `None` for a delete.
    /// With it, every event up to `watermark` has been applied. Tells whether a reader could notice.
    pub(crate) fn observe(
        &self,
        list: ListId,
        object: (&Key, Version),
        entry: Option<Entry>,
        watermark: &Version,
    ) -> bool {
        self.update(|state| {
            let event = (state.list == list).then(|| state.observe(object, entry, watermark));
            let event = event.flatten();
            (event.is_some(), event)
        })
    }

    pub(crate) fn bookmark(&self, list: ListId, version: &Version) {
        let mut state = self.state.lock();
        if state.list == list {
            state.advance(version);
        }
    }

    /// From now until this list is published, no event or response is accepted.
    pub(crate) fn begin_list(&self) -> ListId {
        self.update(|state| (state.begin_list(), state.update_phase()))
    }

    /// Replaces every object, unless a newer list has begun.
    pub(crate) fn publish(
        &self,
        list: ListId,
        resource: Arc<Resource>,
        version: Version,
        mut slots: Vec<Slot>,
    ) {
        list_changes::sort(&mut slots);
        let mut state = self.state.lock();
        if state.list != list {
            return;
        }
        let changes = state.publish(Some(resource), version, slots);
        drop(state);
        self.announce(changes);
        self.notify(&Event::Relisted);
        // The store turns current only now, so that nobody takes it for current while a listener
        // has yet to hear of an object.
        self.update(|state| {
            if state.list == list {
                state.list_state = ListState::Synced;
            }
            ((), state.update_phase())
        });
    }

    /// Empties the store, because the kind is not served. The phase says why.
    pub(crate) fn publish_unserved(&self, phase: Phase) {
        let mut state = self.state.lock();
        if state.phase == phase {
            return;
        }
        state.informer_phase = phase;
        let changes = state.publish(None, Version::default(), Vec::new());
        let new_phase = state.update_phase();
        drop(state);
        self.announce(changes);
        new_phase.iter().chain([&Event::Relisted]).for_each(|event| self.notify(event));
    }

    pub(crate) fn set_informer_phase(&self, phase: Phase) {
        self.update(|state| {
            state.informer_phase = phase;
            ((), state.update_phase())
        });
    }

    pub(crate) fn set_list_error(&self, message: Arc<str>) {
        self.update(|state| {
            state.list_error = Some(message);
            ((), state.update_phase())
        });
    }

    pub(crate) fn set_stale(&self, is_stale: bool) {
        self.update(|state| {
            let was_stale = std::mem::replace(&mut state.is_stale, is_stale);
            if was_stale != is_stale {
                state.contents.log.reset();
            }
            ((), (was_stale != is_stale).then_some(Event::Staleness))
        });
    }

    /// The highest version that it holds, unless it waits for a list that will replace everything.
    pub(crate) fn highest_version(&self) -> Option<Version> {
        let state = self.state.lock();
        (state.list_state != ListState::Pending).then(|| state.highest.clone())
    }

    /// Whether it has dropped an object whose delete the watch has yet to bring.
    pub(crate) fn has_unconfirmed_deletion(&self) -> bool {
        let state = self.state.lock();
        state.list_state != ListState::Pending && !state.unconfirmed.is_empty()
    }

    pub(crate) fn add_to(&self, usage: &mut Usage) {
        let state = self.state.lock();
        usage.objects += state.contents.slots.len();
        usage.bytes += state.contents.bytes;
        usage.failing += usize::from(matches!(state.phase, Phase::Failing(_)));
        usage.never_allowed += usize::from(state.phase.is_forbidden() && state.resource.is_none());
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> (T, Option<Event>)) -> T {
        let (result, event) = change(&mut self.state.lock());
        event.iter().for_each(|event| self.notify(event));
        result
    }

    pub(super) fn notify(&self, event: &Event) {
        if matches!(event, Event::Changed { new: Some(entry), .. } if entry.has_failed()) {
            self.transform_failed.notify_one();
        }
        self.listeners.notify(event);
    }
}
