//! What a store's lock guards, and the rules that order events, responses and lists.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use tributary_client::{Key, Resource, Version};

use super::contents::{Contents, Slot};
use super::list_changes::ListChanges;
use crate::entry::Entry;
use crate::event::{Event, Phase};

/// How many lists a store has published. It is read before a request is sent, and tells whether the
/// response's version can be compared with the store's. After etcd was restored, it cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListEpoch(u64);

/// Names one attempt to list. When a newer attempt begins, the work for older ones is discarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ListId(u64);

/// How far the newest attempt to list has come.
#[derive(Debug, PartialEq)]
pub(super) enum ListState {
    /// It has not been published, so no response is accepted.
    Pending,
    /// The listeners are being told of its changes.
    Published,
    Synced,
}

pub(super) struct State {
    pub(super) contents: Contents,
    /// What discovery said before the last published list.
    pub(super) resource: Option<Arc<Resource>>,
    pub(super) epoch: ListEpoch,
    pub(super) list: ListId,
    pub(super) list_state: ListState,

    /// What readers see. It follows from the next two and from `list_state`.
    pub(super) phase: Phase,
    pub(super) informer_phase: Phase,
    /// Why a list for this store failed while its informer was watching.
    pub(super) list_error: Option<Arc<str>>,
    pub(super) is_stale: bool,

    /// The version of the last published list. A shared watch may still be behind it.
    listed: Version,
    /// Every event up to this version has been applied.
    watermark: Version,
    /// The highest version that the store has seen since the last list, from any source.
    pub(super) highest: Version,
    /// Objects that are known to be gone as of a version above the watermark. Without this, an
    /// older event or response that is still on its way would bring them back.
    tombstones: BTreeMap<Key, Version>,
    /// The last version of each object that a response has shown to be deleted, until the watch shows
    /// that too. Such a delete has no version of its own, so `highest` cannot reveal a restore that
    /// undoes it.
    pub(super) unconfirmed: BTreeMap<Key, Version>,
}

impl State {
    pub(super) fn new() -> Self {
        Self {
            contents: Contents::default(),
            resource: None,
            epoch: ListEpoch::default(),
            list: ListId::default(),
            list_state: ListState::Pending,
            phase: Phase::Syncing,
            informer_phase: Phase::Syncing,
            list_error: None,
            is_stale: false,
            listed: Version::default(),
            watermark: Version::default(),
            highest: Version::default(),
            tombstones: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
        }
    }

    pub(super) fn begin_list(&mut self) -> ListId {
        self.list.0 += 1;
        self.list_state = ListState::Pending;
        self.list
    }

    /// Replaces everything in one step, with lower versions too.
    pub(super) fn publish(
        &mut self,
        resource: Option<Arc<Resource>>,
        version: Version,
        slots: Vec<Slot>,
    ) -> ListChanges {
        self.resource = resource;
        self.epoch.0 += 1;
        self.list_state = ListState::Published;
        self.list_error = None;
        self.listed = version.clone();
        self.watermark = version.clone();
        self.highest = version;
        self.tombstones.clear();
        self.unconfirmed.clear();
        self.contents.log.reset();
        self.contents.replace(slots)
    }

    /// Takes the response to a request, and tells whether the store now has it or something newer.
    pub(super) fn offer(
        &mut self,
        epoch: ListEpoch,
        (key, version): (&Key, Version),
        entry: Option<Entry>,
    ) -> (bool, Option<Event>) {
        let order = version.compare(&self.watermark);
        if epoch != self.epoch || self.list_state == ListState::Pending || order.is_none() {
            return (false, None);
        }
        // At or below the watermark, the watch has already brought this and all that followed it,
        // a delete included. That is why most deletes leave no tombstone.
        if order != Some(Ordering::Greater) || self.has_newer(key, &version) {
            return (true, None);
        }
        (true, self.set(key, version, entry))
    }

    /// Removes an object that was deleted right after this version, unless the store has moved on.
    pub(super) fn offer_deletion(
        &mut self,
        epoch: ListEpoch,
        key: &Key,
        version: &Version,
    ) -> Option<Event> {
        let is_held = self.contents.slots.get(key).is_some_and(|slot| slot.value == *version);
        let is_comparable = epoch == self.epoch && self.list_state != ListState::Pending;
        if !is_held || !is_comparable {
            return None;
        }
        self.unconfirmed.insert(key.clone(), version.clone());
        self.set(key, version.clone(), None)
    }

    /// Takes a watch event, after which every event up to `watermark` has been applied.
    pub(super) fn observe(
        &mut self,
        (key, version): (&Key, Version),
        entry: Option<Entry>,
        watermark: &Version,
    ) -> Option<Event> {
        let is_outdated = self.is_listed(&version) || self.has_newer(key, &version);
        let is_later = |last: &Version| version != *last && !version.is_older_than(last);
        if self.unconfirmed.get(key).is_some_and(is_later) {
            self.unconfirmed.remove(key);
        }
        self.advance(watermark);
        if is_outdated { None } else { self.set(key, version, entry) }
    }

    /// Whether the last list already shows the event with this version.
    pub(super) fn is_listed(&self, version: &Version) -> bool {
        version.compare(&self.listed).is_some_and(Ordering::is_le)
    }

    /// Notes that every event up to this version has been applied.
    pub(super) fn advance(&mut self, version: &Version) {
        if !version.is_empty() && !version.is_older_than(&self.watermark) {
            self.watermark = version.clone();
            self.tombstones.retain(|_, deleted| version.is_older_than(deleted));
        }
    }

    /// Works out the phase again. A store is current only when both its list and its informer are.
    pub(super) fn update_phase(&mut self) -> Option<Event> {
        let new = match &self.informer_phase {
            Phase::Current if self.list_state != ListState::Synced => {
                self.list_error.clone().map_or(Phase::Syncing, Phase::Failing)
            }
            phase => phase.clone(),
        };
        let old = std::mem::replace(&mut self.phase, new.clone());
        if old != new {
            self.contents.log.reset();
        }
        (old != new).then_some(Event::Phase { old, new })
    }

    fn set(&mut self, key: &Key, version: Version, entry: Option<Entry>) -> Option<Event> {
        if entry.is_none() && self.watermark.is_older_than(&version) {
            self.tombstones.insert(key.clone(), version.clone());
        } else {
            self.tombstones.remove(key);
        }
        if self.highest.is_older_than(&version) {
            self.highest = version.clone();
        }
        self.contents.set(key, entry.map(|entry| Slot { value: version, entry }))
    }

    fn has_newer(&self, key: &Key, version: &Version) -> bool {
        let held = self.contents.slots.get(key).map(|slot| &slot.value);
        held.is_some_and(|held| version.is_older_than(held))
            || self.tombstones.get(key).is_some_and(|deleted| !deleted.is_older_than(version))
    }
}
