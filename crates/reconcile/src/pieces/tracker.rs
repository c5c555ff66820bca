//! Keeps a large parent's children up to date from the stores' logs of changes.
//!
//! It handles only a child that joins, changes or leaves. Whatever else a gather could now find
//! differently makes it give up: the parent's keys, those of a `via` object, a group's freshness, or
//! a group's `missing`. The children are then gathered again, which costs no call by itself.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use tributary_cache::{Entry, Position, ViewStore};
use tributary_client::Key;

use super::tree::Tree;
use crate::failure::Failure;
use crate::gather::{Matches, Search};
use crate::matching::{Join, Wanted};
use crate::sources::Sources;

/// Testing a change against one search takes about as long as gathering this many children.
const CHILDREN_PER_TEST: usize = 2;
const MIN_CHANGES: usize = 64;
/// Roughly what a search takes, with its texts and its places in the maps.
const SEARCH_BYTES: usize = 384;

pub(super) struct Tracker {
    match_keys: Vec<Vec<String>>,
    /// One for each of the parent's groups, in order.
    groups: Vec<TrackedGroup>,
}

struct TrackedGroup {
    source_index: usize,
    view_index: Option<usize>,
    stores: Vec<(Weak<ViewStore>, Position)>,
    searches: Vec<Search>,
    /// The searches for each term. Those for selectors are under `None`.
    by_term: HashMap<Option<String>, Vec<usize>>,
    /// For a required source, the searches that each example stands for.
    examples: HashMap<Key, Vec<usize>>,
}

impl Tracker {
    /// Notes how far the stores have come. The gather must follow this, so that no change falls
    /// between the two. A change that it already shows is then applied again, which does no harm.
    pub(super) fn start(sources: &Sources, parent: &Entry) -> Result<Self, Failure> {
        let mut groups = Vec::new();
        for source_index in 0..sources.plan.sources.len() {
            for cluster in sources.clusters(source_index, parent)? {
                let stores = stores(sources, source_index, cluster.view_index, parent.key());
                let position =
                    |store: &Arc<ViewStore>| (Arc::downgrade(store), store.read().position());
                groups.push(TrackedGroup {
                    source_index,
                    view_index: cluster.view_index,
                    stores: stores.iter().map(position).collect(),
                    searches: Vec::new(),
                    by_term: HashMap::new(),
                    examples: HashMap::new(),
                });
            }
        }
        Ok(Self { match_keys: sources.plan.match_keys(parent), groups })
    }

    /// Takes the searches of the gather that followed [`start`](Self::start).
    pub(super) fn follow<'a>(&mut self, gathered: impl Iterator<Item = &'a mut Matches>) {
        for (group, matches) in self.groups.iter_mut().zip(gathered) {
            group.searches = std::mem::take(&mut matches.searches);
            for (index, Search { wanted, example, .. }) in group.searches.iter().enumerate() {
                let term = match wanted {
                    Wanted::Term(term) => Some(term.clone()),
                    Wanted::Labels(_) => None,
                };
                group.by_term.entry(term).or_default().push(index);
                if let Some(example) = example {
                    group.examples.entry(example.clone()).or_default().push(index);
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.groups.iter().map(|group| group.searches.len() * SEARCH_BYTES).sum()
    }

    /// Applies the changes since the last time, or returns `None` if a gather is needed.
    pub(super) fn catch_up(
        &mut self,
        sources: &Sources,
        parent: &Entry,
        tree: &mut Tree,
    ) -> Option<()> {
        if sources.plan.match_keys(parent) != self.match_keys {
            return None;
        }
        for (index, group) in self.groups.iter_mut().enumerate() {
            for (key, entry) in group.read_changes(sources, parent.key(), tree.len())? {
                let child = group.admit(sources, parent.key(), &key, entry)?;
                let place = (index, key);
                let old = tree.get(&place);
                let mut lower_joins = lower_joins(sources, group.source_index);
                let keys =
                    |join: &Join, upper: Option<&Entry>| upper.map(|one| join.upper_keys(one));
                if lower_joins.any(|join| keys(join, old) != keys(join, child.as_ref())) {
                    return None;
                }
                tree.set(place, child);
            }
        }
        Some(())
    }
}

impl TrackedGroup {
    /// Returns each changed key with what it has now. A store's changes are read under one lock, so
    /// they lead to a state that the store has really been in.
    fn read_changes(
        &mut self,
        sources: &Sources,
        parent: &Key,
        children: usize,
    ) -> Option<Vec<(Key, Option<Entry>)>> {
        let stores = stores(sources, self.source_index, self.view_index, parent);
        if !stores.iter().map(Arc::as_ptr).eq(self.stores.iter().map(|(known, _)| known.as_ptr())) {
            return None;
        }
        let tests = self.by_term.get(&None).map_or(1, Vec::len);
        let limit = MIN_CHANGES.max(children / CHILDREN_PER_TEST / tests);
        let mut changes = Vec::new();
        for (store, (_, position)) in stores.iter().zip(&mut self.stores) {
            let mut reader = store.read();
            let keys = reader.changed_since(*position).filter(|keys| keys.len() <= limit)?;
            changes.extend(keys.map(|key| (key.clone(), reader.get(key))));
            *position = reader.position();
        }
        Some(changes)
    }

    /// Keeps the entry if it is a child. The outer `None` means that `missing` may have changed.
    fn admit(
        &self,
        sources: &Sources,
        parent: &Key,
        key: &Key,
        entry: Option<Entry>,
    ) -> Option<Option<Entry>> {
        let source = &sources.plan.rules.sources[self.source_index];
        let entry = entry.filter(|entry| !entry.is_omitted() && source.may_see(parent, key));
        let join = &sources.plan.sources[self.source_index].join;
        let found_by = entry.as_ref().map(|entry| self.finding(join, entry)).unwrap_or_default();
        let ends_a_miss = source.required
            && found_by.iter().any(|search| self.searches[*search].example.is_none());
        let mut stood_for = self.examples.get(key).into_iter().flatten();
        if ends_a_miss || stood_for.any(|search| !found_by.contains(search)) {
            return None;
        }
        Some(entry.filter(|_| !found_by.is_empty()))
    }

    /// The searches that would find this entry.
    fn finding(&self, join: &Join, entry: &Entry) -> BTreeSet<usize> {
        let terms = join.lower_keys(entry).into_iter().map(Some).chain([None]);
        let candidates = terms.filter_map(|term| self.by_term.get(&term)).flatten().copied();
        let finds = |search: &usize| {
            let Search { wanted, namespace, .. } = &self.searches[*search];
            let namespaces = namespace.as_deref().zip(entry.key().namespace());
            namespaces.is_none_or(|(searched, its)| searched == its)
                && match wanted {
                    Wanted::Term(_) => true,
                    Wanted::Labels(selector) => selector.matches(entry.labels()),
                }
        };
        candidates.filter(finds).collect()
    }
}

/// The stores in which a parent can have children of one source in one cluster.
fn stores(
    sources: &Sources,
    source_index: usize,
    view_index: Option<usize>,
    parent: &Key,
) -> Vec<Arc<ViewStore>> {
    let namespace = sources.plan.rules.sources[source_index].namespace_for(parent);
    view_index.map(|index| sources.views[index].view.stores(namespace)).unwrap_or_default()
}

/// The joins of the sources that match `via` this one.
fn lower_joins(sources: &Sources, source_index: usize) -> impl Iterator<Item = &Join> {
    let both = sources.plan.rules.sources.iter().zip(&sources.plan.sources);
    both.filter(move |(rules, _)| rules.via == Some(source_index)).map(|(_, plan)| &plan.join)
}
