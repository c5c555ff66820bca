//! The questions that a store answers.

use std::sync::Arc;

use parking_lot::MutexGuard;
use tributary_client::{Key, Resource, Version};

use super::changes::Position;
use super::state::{ListEpoch, State};
use crate::entry::Entry;
use crate::event::Phase;
use crate::index::{Index, within};
use crate::query::Query;

/// One consistent look at a store.
///
/// A `namespace` narrows a question, except for a cluster-scoped kind, which has none. Answers
/// include entries that a transform omitted or failed on, and may name an entry twice.
pub struct Reader<'a>(pub(super) MutexGuard<'a, State>);

impl Reader<'_> {
    /// How far the answers can be trusted.
    pub fn phase(&self) -> &Phase {
        &self.0.phase
    }

    /// Whether its cluster's [`StalenessTimeout`](crate::StalenessTimeout) has run out.
    pub fn is_stale(&self) -> bool {
        self.0.is_stale
    }

    /// Where the server keeps the kind, once it has been listed.
    pub fn resource(&self) -> Option<&Arc<Resource>> {
        self.0.resource.as_ref()
    }

    /// What [`Store::write_back`](crate::Store::write_back) needs. It changes with every relist.
    pub fn epoch(&self) -> ListEpoch {
        self.0.epoch
    }

    /// How many objects no transform has left out.
    pub fn count(&self) -> usize {
        self.0.contents.slots.len() - self.0.contents.omitted
    }

    /// One object.
    pub fn get(&self, key: &Key) -> Option<Entry> {
        self.0.contents.slots.get(key).map(|slot| slot.entry.clone())
    }

    /// The version that one object is known at.
    pub fn version(&self, key: &Key) -> Option<&Version> {
        self.0.contents.slots.get(key).map(|slot| &slot.value)
    }

    /// Every object.
    pub fn all(&self, namespace: Option<&str>) -> Vec<Entry> {
        within(&self.0.contents.slots, self.scope(namespace)).cloned().collect()
    }

    /// The present moment, for a later call of [`changed_since`](Self::changed_since).
    pub fn position(&mut self) -> Position {
        self.0.contents.log.position()
    }

    /// The key of each change since a position of this store. It is `None` if that is too long ago,
    /// or if there has been a list or a change of phase or staleness.
    pub fn changed_since(&self, position: Position) -> Option<impl ExactSizeIterator<Item = &Key>> {
        self.0.contents.log.since(position)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.contents.slots.is_empty()
    }

    /// Whether the last list already shows the event with this version.
    pub(crate) fn is_listed(&self, version: &Version) -> bool {
        self.0.is_listed(version)
    }

    /// Answers a query, from the index that [`Query::index`] names if it names one.
    pub(crate) fn search(
        &self,
        query: &Query,
        index: Option<&Index>,
        namespace: Option<&str>,
    ) -> Vec<Entry> {
        let namespace = self.scope(namespace);
        let mut found = Vec::new();
        match (query, index) {
            (Query::Terms(_, terms), Some(Index::Equal(index))) => {
                terms.iter().for_each(|term| index.find(term, namespace, &mut found));
            }
            (Query::Name(name), Some(Index::Equal(index))) => {
                index.find(name, namespace, &mut found);
            }
            (Query::Name(name), None) => {
                found.extend(self.get(&Key::new(namespace.unwrap_or(""), name)));
            }
            (Query::Selector(selector), Some(Index::Labels(index))) => {
                found = by_key(index.find(selector, namespace));
            }
            (Query::Selector(_), None) => found = self.all(namespace),
            (Query::Selecting(_, labels), Some(Index::Selectors(index))) => {
                found = by_key(index.find(labels, namespace));
            }
            _ => unreachable!("a query is given the index that it names"),
        }
        found
    }

    fn scope<'n>(&self, namespace: Option<&'n str>) -> Option<&'n str> {
        namespace.filter(|_| self.resource().is_none_or(|resource| resource.namespaced))
    }
}

fn by_key(mut entries: Vec<&Entry>) -> Vec<Entry> {
    entries.sort_by_key(|entry| entry.key());
    entries.dedup();
    entries.into_iter().cloned().collect()
}
