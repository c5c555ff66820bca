//! What the controllers of all Aggregations and Controllers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tributary_cache::{BlockingPool, Cluster};
use tributary_client::Selector;
use tributary_reconcile::ServedKind;
use tributary_runtime::{Context, LeaderState, Throttle};

use super::claims::Claims;
use crate::events::EventQueues;
use crate::health_rules::PublishedHealthRules;
use crate::member::PublishedMember;
use crate::memory::CacheLimit;
use crate::metrics::Metrics;
use crate::plugin::{PluginResolver, PluginUsers, PublishedPlugin};
use crate::prometheus::Endpoints;
use crate::published::Published;
use crate::resources::{Resources, SyncError};
use crate::served::ServedName;

/// What a replica that is starting still waits for.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NotReady {
    #[error(transparent)]
    Cache(#[from] SyncError),
    #[error("starting")]
    Starting,
    #[error("{0} is starting")]
    Object(ServedName),
}

/// The Aggregations, or the Controllers.
pub(crate) struct Served {
    pub(super) resources: Resources,
    /// An object publishes here once its plugins and stores have loaded or failed.
    pub(super) synced: Published<()>,
}

impl Served {
    pub(crate) fn new(resources: Resources) -> Self {
        Self { resources, synced: Published::new() }
    }
}

pub(crate) struct AggregationContext {
    pub(crate) aggregations: Served,
    pub(crate) controllers: Served,
    /// Selects the objects that this replica serves. Of the others, only the claims count.
    pub(crate) shard: Selector,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) cache_limit: Arc<CacheLimit>,
    pub(crate) pool: Arc<dyn BlockingPool>,
    pub(crate) resolver: PluginResolver,
    pub(crate) health_rules: PublishedHealthRules,
    pub(crate) plugins: Published<PublishedPlugin>,
    pub(crate) plugin_users: PluginUsers,
    pub(crate) members: Published<PublishedMember>,
    pub(crate) claims: Claims,
    pub(crate) endpoints: Endpoints,
    pub(crate) throttle: Throttle,
    pub(crate) leader: LeaderState,
    pub(crate) events: EventQueues,
    pub(crate) metrics: Arc<Metrics>,
    /// Whether all Aggregations and Controllers have ever been synced at once.
    pub(crate) has_synced: AtomicBool,
}

impl AggregationContext {
    /// Succeeds once this replica has finished starting, and from then on. A later failure would
    /// make every replica unready at once and hide their metrics, so only statuses report it.
    pub(crate) fn check_ready(&self) -> Result<(), NotReady> {
        if self.has_synced.load(Relaxed) {
            return Ok(());
        }
        self.aggregations.resources.check_synced()?;
        for kind in ServedKind::ALL {
            let Served { resources, synced } = self.served(kind);
            let Some(synced) = synced.snapshot() else {
                resources.check_synced()?;
                return Err(NotReady::Starting);
            };
            if let Some((name, _)) = synced.into_iter().find(|(_, synced)| synced.is_none()) {
                return Err(NotReady::Object(ServedName { kind, name }));
            }
        }
        self.has_synced.store(true, Relaxed);
        Ok(())
    }

    pub(super) fn served(&self, kind: ServedKind) -> &Served {
        match kind {
            ServedKind::Aggregation => &self.aggregations,
            ServedKind::Controller => &self.controllers,
        }
    }

    /// Waits until both kinds have been listed, and so every claim is known.
    pub(super) async fn listed(&self) {
        for kind in ServedKind::ALL {
            // It cannot fail, because this holds the sender.
            _ = self.served(kind).synced.subscribe().wait_for(Option::is_some).await;
        }
    }

    pub(super) fn runtime_context(
        &self,
        ServedName { kind, name }: &ServedName,
        shutdown: CancellationToken,
    ) -> Context {
        Context {
            server: self.cluster.server().clone(),
            pool: self.pool.flow(),
            clock: Arc::new(Timestamp::now),
            aggregation: Some(name.to_owned()),
            events: Some(self.events.open()),
            flow: Arc::new(self.throttle.flow(self.leader.clone())),
            metrics: self.metrics.served(*kind).get(name),
            shutdown,
        }
    }
}
