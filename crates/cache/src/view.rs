//! The stores that together hold the objects of one spec.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use crate::cluster::{Cluster, WatchSpec};
use crate::entry::Entry;
use crate::event::{Event, Listeners, Phase, Subscription};
use crate::store::Store;
use crate::view_store::ViewStore;

/// One store for all namespaces, or one for each that a spec lists. It keeps them running.
#[derive(Clone)]
pub struct View {
    shared: Arc<Shared>,
    /// The only namespace whose objects it lists, counts and reports.
    within: Option<Arc<str>>,
}

type Stores = BTreeMap<Option<String>, Arc<ViewStore>>;

#[derive(Default)]
struct Shared {
    stores: RwLock<Stores>,
    listeners: Listeners<Event>,
    /// `None` if no informer follows the stores.
    source: Option<(Cluster, WatchSpec)>,
}

impl View {
    /// Starts whichever of the spec's stores do not run yet. Each stops with its last view.
    pub fn watch(cluster: &Cluster, spec: &WatchSpec) -> Self {
        let source = Some((cluster.clone(), spec.clone()));
        let shared = Arc::new(Shared { source, ..Shared::default() });
        shared.set_scope(true);
        Self { shared, within: None }
    }

    /// A view of one store that never changes.
    pub(crate) fn fixed(store: Store) -> Self {
        let stores = Stores::from([(None, Arc::new(ViewStore::fixed(store)))]);
        let shared = Arc::new(Shared { stores: RwLock::new(stores), ..Shared::default() });
        Self { shared, within: None }
    }

    /// A view of a cluster that nothing is known of, and that is not waited for.
    pub fn unknown(spec: &WatchSpec) -> Self {
        Self::fixed(Store::new(spec.projection.clone(), spec.selector.clone())).into_stale()
    }

    /// The same stores, of which it lists, counts and reports only one namespace's objects.
    pub fn within(&self, namespace: &str) -> Self {
        Self { shared: self.shared.clone(), within: Some(namespace.into()) }
    }

    /// Marks a view that no informer follows as out of date.
    pub fn into_stale(self) -> Self {
        self.stores(None).iter().for_each(|store| store.set_stale(true));
        self
    }

    /// The stores that can hold objects of a namespace, or any object for `None`.
    pub fn stores(&self, namespace: Option<&str>) -> Vec<Arc<ViewStore>> {
        let stores = self.shared.stores.read();
        let Some(namespace) = namespace.filter(|_| !stores.contains_key(&None)) else {
            return stores.values().cloned().collect();
        };
        let own = stores.get(&Some(namespace.to_owned()));
        // Until a list is published the kind may turn out to be cluster-scoped, and then even a
        // namespace that is not listed has objects. Any store tells the caller to wait.
        let is_listed = || stores.values().any(|store| store.read().resource().is_some());
        own.or_else(|| stores.values().next().filter(|_| !is_listed()))
            .cloned()
            .into_iter()
            .collect()
    }

    /// The phase of the store that is worst off.
    pub fn phase(&self) -> Phase {
        let phases = self.stores(None).into_iter().map(|store| store.read().phase().clone());
        let worst = phases.max_by_key(|phase| match phase {
            Phase::Current => 0,
            Phase::Absent => 1,
            Phase::Syncing => 2,
            Phase::WrongVersion(_) => 3,
            Phase::Failing(_) => 4,
        });
        worst.unwrap_or(Phase::Current)
    }

    /// Every object.
    pub fn all(&self) -> Vec<Entry> {
        self.stores(None)
            .iter()
            .flat_map(|store| store.read().all(self.within.as_deref()))
            .collect()
    }

    /// How many objects no transform has left out.
    pub fn count(&self) -> usize {
        if self.within.is_some() {
            return self.all().iter().filter(|entry| !entry.is_omitted()).count();
        }
        self.stores(None).iter().map(|store| store.read().count()).sum()
    }

    /// Calls `listener` for the events of every store, until the result is dropped.
    pub fn subscribe(&self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        let Some(namespace) = self.within.clone() else {
            return self.shared.listeners.add(listener);
        };
        self.shared.listeners.add(move |event| match event {
            Event::Changed { old, new }
                if old.iter().chain(new).any(|one| one.key().namespace() != Some(&namespace)) => {}
            event => listener(event),
        })
    }
}

impl Shared {
    /// Opens the stores that suit the kind's scope, if others are open.
    ///
    /// A kind is taken as namespaced until discovery says otherwise. A cluster-scoped one then moves
    /// to the store for all namespaces, so that it is watched and cached once.
    fn set_scope(self: &Arc<Self>, is_namespaced: bool) {
        let Some((cluster, spec)) = &self.source else { return };
        let namespaces = if is_namespaced && !spec.namespaces.is_empty() {
            spec.namespaces.iter().cloned().map(Some).collect()
        } else {
            vec![None]
        };
        let mut stores = self.stores.write();
        let is_first = stores.is_empty();
        if stores.keys().eq(&namespaces) {
            return;
        }
        let open =
            |namespace: Option<String>| (namespace.clone(), self.open(cluster, spec, namespace));
        let new: Stores = namespaces.into_iter().map(open).collect();
        // The two informers disagree while a CRD is replaced. The one that is wrong will ask again.
        if !is_namespaced && new.values().any(|store| store.is_known_as_namespaced()) {
            return;
        }
        let old = std::mem::replace(&mut *stores, new.clone());
        drop(stores);
        if is_first {
            return;
        }

        let entries =
            |stores: Stores| stores.into_values().flat_map(|store| store.read().all(None));
        let deleted = entries(old).map(|entry| Event::Changed { old: Some(entry), new: None });
        let added = entries(new).map(|entry| Event::Changed { old: None, new: Some(entry) });
        // The old stores may have been stale where the new ones are not.
        deleted
            .chain(added)
            .chain([Event::Relisted, Event::Staleness])
            .for_each(|event| self.listeners.notify(&event));
    }

    fn open(
        self: &Arc<Self>,
        cluster: &Cluster,
        spec: &WatchSpec,
        namespace: Option<String>,
    ) -> Arc<ViewStore> {
        let running = cluster.store(spec, namespace);
        let (for_events, for_scope) = (Arc::downgrade(self), Arc::downgrade(self));
        let subscriptions = [
            running.store().listeners.add(move |event| {
                Weak::upgrade(&for_events).inspect(|view| view.listeners.notify(event));
            }),
            running.on_discovery(move |is_namespaced| {
                Weak::upgrade(&for_scope).inspect(|view| view.set_scope(*is_namespaced));
            }),
        ];
        Arc::new(ViewStore::running(running, subscriptions))
    }
}
