//! A store's entries, kept in step with its indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Event;
use crate::entry::{Content, Entry, Key};
use crate::index::{Index, Terms};
use crate::version::Version;

/// The version stands beside the entry, so that it can advance while the entry stays.
pub(crate) struct Slot {
    pub(crate) version: Version,
    pub(crate) entry: Arc<Entry>,
}

/// A whole collection at one version.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) version: Version,
    pub(crate) slots: BTreeMap<Key, Slot>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) slots: BTreeMap<Key, Slot>,
    pub(super) failed: BTreeSet<Key>,
    pub(super) omitted: usize,
    pub(super) bytes: usize,
    indexes: Vec<(Terms, Index<Arc<Entry>>)>,
}

impl Contents {
    /// Sets or removes one object. There is an event only if a reader could tell.
    pub(super) fn set(&mut self, key: &Key, mut slot: Option<Slot>) -> Option<Event> {
        // An event, a response, a relist and a retry can each bring a result for the same input.
        // Transforms are pure, so if any of them succeeded, a failure was bad luck.
        if let Some(Slot { entry, .. }) = &mut slot
            && entry.has_failed()
            && let Some(Slot { entry: held, .. }) = self.slots.get(key)
            && held.input == entry.input
            && !held.has_failed()
        {
            *entry = Arc::new(Entry { content: held.content.clone(), ..Entry::clone(entry) });
        }
        let new = slot.as_ref().map(|slot| slot.entry.clone());
        let old = match slot {
            Some(slot) => self.slots.insert(key.clone(), slot),
            None => self.slots.remove(key),
        };
        let old = old.map(|slot| slot.entry);
        if old.as_ref().map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr) {
            return None;
        }
        if let Some(entry) = &old {
            self.unfile(entry);
        }
        if let Some(entry) = &new {
            self.file(entry);
        }
        let changed = old.as_ref().zip(new.as_ref()).is_none_or(|(old, new)| old.differs_from(new));
        changed.then_some(Event::Changed { old, new })
    }

    /// Replaces every object, with an event for each change and for each delete that it implies.
    pub(super) fn replace(&mut self, slots: BTreeMap<Key, Slot>) -> Vec<Event> {
        let gone: Vec<_> = self.slots.keys().filter(|k| !slots.contains_key(k)).cloned().collect();
        let changes = (gone.into_iter().map(|key| (key, None)))
            .chain(slots.into_iter().map(|(key, slot)| (key, Some(slot))));
        changes.filter_map(|(key, slot)| self.set(&key, slot)).collect()
    }

    /// An index is built when it is first asked for, and kept up to date from then on.
    pub(super) fn index(&mut self, terms: &Terms) -> &Index<Arc<Entry>> {
        let at = self.indexes.iter().position(|(by, _)| by == terms).unwrap_or_else(|| {
            let mut index = Index::default();
            self.slots.values().for_each(|slot| insert(&mut index, terms, &slot.entry));
            self.indexes.push((terms.clone(), index));
            self.indexes.len() - 1
        });
        &self.indexes[at].1
    }

    fn file(&mut self, entry: &Arc<Entry>) {
        self.indexes.iter_mut().for_each(|(terms, index)| insert(index, terms, entry));
        self.bytes += entry.bytes();
        match entry.content {
            Content::Shown(_) => {}
            Content::Omitted => self.omitted += 1,
            Content::Failed { .. } => _ = self.failed.insert(entry.key().clone()),
        }
    }

    fn unfile(&mut self, entry: &Entry) {
        for (terms, index) in &mut self.indexes {
            terms.of(entry).iter().for_each(|term| index.remove(term, entry.key()));
        }
        self.bytes -= entry.bytes();
        match entry.content {
            Content::Shown(_) => {}
            Content::Omitted => self.omitted -= 1,
            Content::Failed { .. } => _ = self.failed.remove(entry.key()),
        }
    }
}

fn insert(index: &mut Index<Arc<Entry>>, terms: &Terms, entry: &Arc<Entry>) {
    for term in terms.of(entry) {
        index.insert(term, entry.key().clone(), entry.clone());
    }
}
