//! The stores of one cluster, each shared by all who ask for the same thing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::executor::Executor;
use crate::kind::Kind;
use crate::patience::Patience;
use crate::reflector::Reflector;
use crate::selector::Selector;
use crate::server::Server;
use crate::shape::Shape;
use crate::store::Store;
use crate::usage::{Activity, Usage};
use crate::view::View;

/// Which objects to cache, and what to keep of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feed {
    /// Their kind, and what is kept.
    pub shape: Arc<Shape>,
    /// Their namespaces; empty for all. A cluster-scoped kind ignores them.
    pub namespaces: BTreeSet<String>,
    /// Their labels.
    pub selector: Selector,
}

/// One API server, and the stores that follow it.
pub struct Cluster {
    server: Arc<dyn Server>,
    executor: Arc<dyn Executor>,
    patience: Option<Patience>,
    stores: Mutex<HashMap<StoreKey, Weak<Followed>>>,
    activity: Mutex<HashMap<Kind, Weak<Activity>>>,
}

type StoreKey = (Arc<Shape>, Option<String>, Selector);

/// A store, and the task that keeps it current for as long as a view holds this.
pub(crate) struct Followed {
    pub(crate) store: Arc<Store>,
    pub(crate) _reflector: Option<AbortOnDropHandle<()>>,
}

impl Cluster {
    /// Watches nothing yet.
    pub fn new(server: Arc<dyn Server>, executor: Arc<dyn Executor>) -> Self {
        let (stores, activity) = Default::default();
        Self { server, executor, patience: None, stores, activity }
    }

    /// Makes its stores turn overdue when they have gone unwatched for too long.
    pub fn with_patience(self, patience: Patience) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// The API server.
    pub fn server(&self) -> &Arc<dyn Server> {
        &self.server
    }

    /// Starts whichever of the feed's stores do not run yet. Each stops with its last view.
    pub fn view(&self, feed: &Feed) -> View {
        let mut stores = self.stores.lock();
        stores.retain(|_, store| store.strong_count() > 0);
        let namespaces = match feed.namespaces.is_empty() {
            true => vec![None],
            false => feed.namespaces.iter().cloned().map(Some).collect(),
        };
        let parts = namespaces.into_iter().map(|namespace| {
            let key = (feed.shape.clone(), namespace.clone(), feed.selector.clone());
            let shared = stores.entry(key).or_default();
            let followed = shared.upgrade().unwrap_or_else(|| self.follow(feed, &namespace));
            *shared = Arc::downgrade(&followed);
            (namespace, followed)
        });
        View::new(parts.collect())
    }

    /// What the running stores hold and have done, by kind.
    pub fn usage(&self) -> BTreeMap<Kind, Usage> {
        let running = Vec::from_iter(self.stores.lock().values().filter_map(Weak::upgrade));
        let mut usage = BTreeMap::new();
        for Followed { store, .. } in running.iter().map(Arc::as_ref) {
            let fresh = |kind: &Kind| Usage { activity: self.activity(kind), ..Usage::default() };
            store.add_to(usage.entry(store.shape().kind().clone()).or_insert_with_key(fresh));
        }
        usage
    }

    fn activity(&self, kind: &Kind) -> Arc<Activity> {
        let mut kinds = self.activity.lock();
        kinds.retain(|_, activity| activity.strong_count() > 0);
        let shared = kinds.entry(kind.clone()).or_default();
        let activity = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&activity);
        activity
    }

    fn follow(&self, feed: &Feed, namespace: &Option<String>) -> Arc<Followed> {
        let store = Arc::new(Store::new(feed.shape.clone(), feed.selector.clone()));
        let reflector = Reflector {
            server: self.server.clone(),
            executor: feed.shape.lane(&*self.executor),
            store: store.clone(),
            namespace: namespace.clone(),
            selector: feed.selector.clone(),
            patience: self.patience.clone(),
            activity: self.activity(feed.shape.kind()),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(reflector.run()));
        Arc::new(Followed { store, _reflector: Some(task) })
    }
}
