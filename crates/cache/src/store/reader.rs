//! The questions that a store answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::{Phase, State, Ticket};
use crate::entry::{Entry, Key};
use crate::index::{Terms, within};
use crate::labels::Labels;
use crate::selector::Selector;
use crate::server::Resource;
use crate::version::Version;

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

    /// Whether its cluster's [`Patience`](crate::Patience) has run out.
    pub fn is_overdue(&self) -> bool {
        self.0.overdue
    }

    /// Where the server keeps the kind, once it has been listed.
    pub fn resource(&self) -> Option<&Arc<Resource>> {
        self.0.resource.as_ref()
    }

    /// What [`Store::write_back`](super::Store::write_back) needs. It changes with every relist.
    pub fn ticket(&self) -> Ticket {
        self.0.ticket
    }

    /// How many objects no transform has left out.
    pub fn count(&self) -> usize {
        self.0.contents.slots.len() - self.0.contents.omitted
    }

    /// One object.
    pub fn get(&self, key: &Key) -> Option<Arc<Entry>> {
        self.0.contents.slots.get(key).map(|slot| slot.entry.clone())
    }

    /// The version that one object is known at.
    pub fn version(&self, key: &Key) -> Option<&Version> {
        self.0.contents.slots.get(key).map(|slot| &slot.version)
    }

    /// Every object.
    pub fn all(&self, namespace: Option<&str>) -> Vec<Arc<Entry>> {
        let slots = within(&self.0.contents.slots, self.scope(namespace));
        slots.map(|slot| slot.entry.clone()).collect()
    }

    /// The objects that have `term` among their `terms`.
    pub fn find(&mut self, terms: &Terms, term: &str, namespace: Option<&str>) -> Vec<Arc<Entry>> {
        let namespace = self.scope(namespace);
        gather(self.0.contents.index(terms).get(term), namespace)
    }

    /// The objects that fit a selector, found through its rarest label.
    pub fn select(&mut self, selector: &Selector, namespace: Option<&str>) -> Vec<Arc<Entry>> {
        let namespace = self.scope(namespace);
        let mut found = if selector.choices().next().is_none() {
            self.all(namespace)
        } else {
            let index = self.0.contents.index(&Terms::Labels);
            let rarest = selector
                .choices()
                .map(|facts| Vec::from_iter(facts.iter().filter_map(|fact| index.get(fact))))
                .min_by_key(|groups| groups.iter().map(|keys| keys.len()).sum::<usize>());
            gather(rarest.unwrap_or_default(), namespace)
        };
        found.retain(|entry| selector.matches(entry.labels()));
        found
    }

    /// The objects that hold, in the capture at `slot`, a selector that these labels fit.
    pub fn selecting(
        &mut self,
        slot: usize,
        labels: &Labels,
        namespace: Option<&str>,
    ) -> Vec<Arc<Entry>> {
        let namespace = self.scope(namespace);
        let index = self.0.contents.index(&Terms::Selectors(slot));
        let mut found = gather(index.satisfied_by(labels.facts()), namespace);
        found.retain(|entry| entry.selectors(slot).flatten().any(|one| one.matches(labels)));
        found
    }

    fn scope<'n>(&self, namespace: Option<&'n str>) -> Option<&'n str> {
        namespace.filter(|_| self.resource().is_none_or(|resource| resource.namespaced))
    }
}

fn gather<'a>(
    groups: impl IntoIterator<Item = &'a BTreeMap<Key, Arc<Entry>>>,
    namespace: Option<&'a str>,
) -> Vec<Arc<Entry>> {
    groups.into_iter().flat_map(|keys| within(keys, namespace)).cloned().collect()
}
