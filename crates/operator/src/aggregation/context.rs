//! What the controllers of all Aggregations share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tributary_cache::{BlockingPool, Cluster};
use tributary_client::Selector;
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

/// What a replica that is starting still waits for.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NotReady {
    #[error(transparent)]
    Cache(#[from] SyncError),
    #[error("starting")]
    Starting,
    #[error("Aggregation {0} is starting")]
    Aggregation(String),
}

pub(crate) struct AggregationContext {
    pub(crate) resources: Resources,
    /// Selects the Aggregations that this replica serves. Of the others, only the claims count.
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
    /// An Aggregation publishes here once its plugins and stores have loaded or failed.
    pub(crate) synced: Published<()>,
    /// Whether all Aggregations have ever been synced at once.
    pub(crate) has_synced: AtomicBool,
}

impl AggregationContext {
    /// Succeeds once this replica has finished starting, and from then on. A later failure would
    /// make every replica unready at once and hide their metrics, so only statuses report it.
    pub(crate) fn check_ready(&self) -> Result<(), NotReady> {
        if self.has_synced.load(Relaxed) {
            return Ok(());
        }
        self.resources.check_synced()?;
        let synced = self.synced.snapshot().ok_or(NotReady::Starting)?;
        if let Some((name, _)) = synced.into_iter().find(|(_, synced)| synced.is_none()) {
            return Err(NotReady::Aggregation(name));
        }
        self.has_synced.store(true, Relaxed);
        Ok(())
    }

    pub(super) fn runtime_context(&self, name: &str, shutdown: CancellationToken) -> Context {
        Context {
            server: self.cluster.server().clone(),
            pool: self.pool.flow(),
            clock: Arc::new(Timestamp::now),
            aggregation: Some(name.to_owned()),
            events: Some(self.events.open()),
            flow: Arc::new(self.throttle.flow(self.leader.clone())),
            metrics: self.metrics.aggregations.get(name),
            shutdown,
        }
    }
}
