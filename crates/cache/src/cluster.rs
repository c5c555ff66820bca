//! The informers and stores of one cluster, each shared by all who ask for the same thing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, join};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tributary_client::{ApiServer, Kind, Selector};

use crate::budget::Budget;
use crate::discovery::DiscoveryPoller;
use crate::event::{Phase, Subscription};
use crate::index::IndexKind;
use crate::informer::{Informer, KindState};
use crate::pool::BlockingPool;
use crate::projection::Projection;
use crate::staleness::StalenessTimeout;
use crate::store::{IndexLease, Store};
use crate::usage::Usage;
use crate::weak_map::WeakMap;
use crate::writer::Writer;

const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// Which objects to cache, and what to keep of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchSpec {
    /// Their kind, and what is kept.
    pub projection: Arc<Projection>,
    /// Their namespaces; empty for all. A cluster-scoped kind ignores them.
    pub namespaces: BTreeSet<String>,
    /// Their labels.
    pub selector: Selector,
}

impl WatchSpec {
    /// Every object of the projection's kind.
    pub fn all(projection: Arc<Projection>) -> Self {
        Self { projection, namespaces: BTreeSet::new(), selector: Selector::default() }
    }
}

/// One API server, and the informers that follow it. A clone shares them.
#[derive(Clone)]
pub struct Cluster {
    server: Arc<dyn ApiServer>,
    pool: Arc<dyn BlockingPool>,
    staleness: Option<StalenessTimeout>,
    budget: Option<Arc<Budget>>,
    running: Arc<Running>,
}

/// A namespace, or `None` for all, and a label selector.
type Scope = (Option<String>, Selector);

#[derive(Default)]
struct Running {
    discovery: WeakMap<(), DiscoveryPoller>,
    kinds: WeakMap<Kind, KindState>,
    informers: WeakMap<(Kind, Scope), RunningInformer>,
    stores: WeakMap<(Arc<Projection>, Scope), RunningStore>,
}

/// An informer that stops when the last of its stores drops this.
struct RunningInformer {
    informer: Arc<Informer>,
    _task: AbortOnDropHandle<()>,
}

/// A store that is kept up to date until the last of its views drops this.
pub(crate) struct RunningStore {
    pub(crate) indexes: Arc<WeakMap<IndexKind, IndexLease>>,
    writer: Arc<Writer>,
    informer: Arc<RunningInformer>,
    _task: AbortOnDropHandle<()>,
}

/// A promise to open stores soon. Until it is dropped, new lists of their kinds wait a little.
pub struct ExpectedStores {
    _kinds: Vec<(Arc<KindState>, watch::Receiver<()>)>,
}

impl Cluster {
    /// Watches nothing yet.
    pub fn new(server: Arc<dyn ApiServer>, pool: Arc<dyn BlockingPool>) -> Self {
        Self { server, pool, staleness: None, budget: None, running: Arc::default() }
    }

    /// Makes its stores turn stale when they have gone unwatched for too long.
    pub fn with_staleness_timeout(self, timeout: StalenessTimeout) -> Self {
        Self { staleness: Some(timeout), ..self }
    }

    /// Gives each of its stores an account in this budget.
    pub fn with_budget(self, budget: Arc<Budget>) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// The API server.
    pub fn server(&self) -> &Arc<dyn ApiServer> {
        &self.server
    }

    /// Starts to poll discovery, unless that is being done already. It stops with its last user.
    pub fn discovery(&self) -> Arc<DiscoveryPoller> {
        self.running.discovery.get_or_insert((), || DiscoveryPoller::start(self.server.clone()))
    }

    /// How long its stores are trusted without a working watch, if that is limited.
    pub fn staleness_timeout(&self) -> Option<&StalenessTimeout> {
        self.staleness.as_ref()
    }

    /// Announces stores whose projections are still being worked out, so that they share one list
    /// with the others of their kind.
    pub fn expect<'a>(&self, kinds: impl IntoIterator<Item = &'a Kind>) -> ExpectedStores {
        let states = kinds.into_iter().map(|kind| self.kind_state(kind));
        let kinds = states.map(|state| (state.clone(), state.expected.subscribe()));
        ExpectedStores { _kinds: kinds.collect() }
    }

    /// What the running stores hold and have done, by kind.
    pub fn usage(&self) -> BTreeMap<Kind, Usage> {
        let mut usage = BTreeMap::new();
        for running in self.running.stores.values() {
            let Informer { kind, kind_state, .. } = &*running.informer.informer;
            let empty = || Usage { activity: kind_state.activity.clone(), ..Usage::default() };
            running.store().add_to(usage.entry(kind.clone()).or_insert_with(empty));
        }
        usage
    }

    /// The store for a spec in one namespace or all. It is started if it does not run yet.
    pub(crate) fn store(&self, spec: &WatchSpec, namespace: Option<String>) -> Arc<RunningStore> {
        let scope = (namespace, spec.selector.clone());
        let key = (spec.projection.clone(), scope.clone());
        self.running.stores.get_or_insert(key, || self.start_store(&spec.projection, scope))
    }

    fn start_store(&self, projection: &Arc<Projection>, scope: Scope) -> RunningStore {
        let account = self.budget.as_ref().map(Budget::account).unwrap_or_default();
        let store = Arc::new(Store::new(projection.clone(), scope.1.clone()).with_account(account));
        let key = (projection.kind().clone(), scope);
        let running = self.running.informers.get_or_insert(key.clone(), || self.new_informer(key));
        let Informer { kind_state, signals, .. } = &*running.informer;
        let (pool, activity) = (projection.flow(&*self.pool), kind_state.activity.clone());
        let writer = Arc::new(Writer::new(store, pool, activity, signals.clone()));
        running.informer.add(writer.clone());

        let (for_task, staleness) = (writer.clone(), self.staleness.clone());
        let task = tokio::spawn(async move {
            let Writer { store, pool, .. } = &*for_task;
            let staleness = OptionFuture::from(staleness.map(|timeout| timeout.track(store)));
            let until_stopped = async {
                tokio::select! {
                    biased;
                    cause = store.account().stopped() => for_task.stop(cause),
                    _ = join(for_task.run(), store.retry_transforms(&**pool)) => {}
                }
            };
            join(until_stopped, staleness).await;
        });
        RunningStore {
            indexes: Arc::default(),
            writer,
            informer: running,
            _task: AbortOnDropHandle::new(task),
        }
    }

    fn new_informer(&self, (kind, (namespace, selector)): (Kind, Scope)) -> RunningInformer {
        // A cluster that answers again must not stay stale, or turn so, for the sake of a backoff.
        let limit = self.staleness.as_ref().map(|timeout| timeout.stale_after / 4);
        let informer = Arc::new(Informer {
            server: self.server.clone(),
            pool: self.pool.flow(),
            max_backoff: limit.map_or(MAX_BACKOFF, |limit| limit.min(MAX_BACKOFF)),
            kind_state: self.kind_state(&kind),
            kind,
            namespace,
            selector,
            signals: Arc::default(),
            joined: watch::Sender::default(),
            is_namespaced: Mutex::default(),
            scope_listeners: Default::default(),
            writers: Default::default(),
            phase: Mutex::new(Phase::Syncing),
        });
        let task = tokio::spawn(informer.clone().run());
        RunningInformer { informer, _task: AbortOnDropHandle::new(task) }
    }

    fn kind_state(&self, kind: &Kind) -> Arc<KindState> {
        self.running.kinds.get_or_insert(kind.clone(), KindState::default)
    }
}

impl RunningStore {
    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.writer.store
    }

    /// Whether the informer has discovered the kind as namespaced.
    pub(crate) fn is_namespaced(&self) -> bool {
        *self.informer.informer.is_namespaced.lock() == Some(true)
    }

    /// Tells `listener` whether the kind is namespaced, each time that the informer discovers it.
    pub(crate) fn on_discovery(
        &self,
        listener: impl Fn(&bool) + Send + Sync + 'static,
    ) -> Subscription {
        self.informer.informer.scope_listeners.add(listener)
    }
}

impl Drop for RunningStore {
    fn drop(&mut self) {
        self.informer.informer.remove(&self.writer);
    }
}
