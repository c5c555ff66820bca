//! Finds the parents that a change to a source concerns.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use tributary_cache::{Entry, Event, Phase, Subscription, View};
use tributary_client::Key;

use crate::reconcile::{Reconcile, Requeue, Trigger};
use crate::reconciler::Reconciler;
use crate::sources::can_join;

impl Reconciler {
    pub(crate) fn subscribe_to_sources(self: &Arc<Self>, requeue: &Requeue) -> Vec<Subscription> {
        let subscriptions = self.source_views().iter().enumerate().map(|(view_index, source)| {
            let (reconciler, requeue) = (self.clone(), requeue.clone());
            source.view.subscribe(move |event| {
                let (parents, trigger) = reconciler.concerned_by(view_index, event);
                requeue(parents, trigger);
            })
        });
        subscriptions.collect()
    }

    fn concerned_by(&self, view_index: usize, event: &Event) -> (Vec<Key>, Trigger) {
        let trigger = match event {
            Event::Changed { old, new } => {
                let children = old.iter().chain(new);
                let parents = children.flat_map(|child| self.parents_of(view_index, child));
                return (parents.collect(), Trigger::Inputs);
            }
            Event::Staleness
            | Event::Phase { old: Phase::Absent | Phase::WrongVersion(_), .. }
            | Event::Phase { new: Phase::Absent | Phase::WrongVersion(_), .. } => Trigger::Inputs,
            Event::Relisted | Event::Phase { .. } => Trigger::Parent,
        };
        let parents = self.parents().all();
        let users = parents.iter().filter(|parent| self.uses(parent, view_index));
        (users.map(|parent| parent.key().clone()).collect(), trigger)
    }

    /// Returns each parent whose result depends on this object of a source view, once.
    pub fn parents_of(&self, view_index: usize, child: &Entry) -> Vec<Key> {
        if child.is_omitted() {
            return Vec::new();
        }
        let matched = self.matching_parents(view_index, child);
        let mut parents: BTreeSet<_> = matched.iter().map(|parent| parent.key().clone()).collect();
        parents.extend(self.reads.lock().readers(view_index, child));
        parents.into_iter().collect()
    }

    /// Follows the match upwards, through each `via`. An intermediate object may change while this
    /// runs, but then its own event queues the parents.
    fn matching_parents(&self, view_index: usize, child: &Entry) -> Vec<Entry> {
        let view = &self.sources.views[view_index];
        let source = &self.rules().sources[view.source_index];
        let join = &self.plan().sources[view.source_index].join;
        let Some(query) = join.upper_query(child) else { return Vec::new() };
        let namespace = source.namespace_for(child.key());
        let uppers_in = |upper_view: &View| -> Vec<_> {
            let stores = upper_view.stores(namespace);
            let uppers = stores.iter().flat_map(|store| store.find(&query, namespace).1);
            uppers.filter(|upper| !upper.is_omitted()).collect()
        };
        let mut parents = match source.via {
            None => uppers_in(self.parents()),
            Some(via) => self
                .sources
                .views_of(via)
                .filter(|(_, via_view)| can_join(via_view.cluster(), view.cluster()))
                .flat_map(|(index, via_view)| {
                    self.parents_through(index, &uppers_in(&via_view.view))
                })
                .collect(),
        };
        parents.retain(|parent| {
            source.may_see(parent.key(), child.key()) && self.sources.uses(parent, view)
        });
        parents
    }

    /// The parents of any of these intermediate objects. Those that ask the same of the level above
    /// have the same parents, so each question is asked once.
    fn parents_through(&self, view_index: usize, objects: &[Entry]) -> Vec<Entry> {
        let join = &self.plan().sources[self.sources.views[view_index].source_index].join;
        let (mut asked, mut parents) = (HashSet::new(), BTreeMap::new());
        for object in objects {
            if asked.insert((object.key().namespace(), join.upper_query(object))) {
                let found = self.matching_parents(view_index, object).into_iter();
                parents.extend(found.map(|parent| (parent.key().clone(), parent)));
            }
        }
        parents.into_values().collect()
    }
}
