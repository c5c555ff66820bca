//! What the controllers of all Rollups share.

use std::sync::Arc;
use std::time::Duration;

use tributary_cache::{BlockingPool, Cluster};
use tributary_client::Selector;
use tributary_reconcile::{Failure, PluginName, PluginUse, Reason, Resolver};
use tributary_runtime::{LeaderState, Throttle};

use crate::events::EventQueues;
use crate::health_rules::PublishedHealthRules;
use crate::memory::CacheLimit;
use crate::plugin::{PluginContext, PluginResolver};

/// How the operator decides what a Rollup may see.
pub struct RollupOptions {
    /// The ServiceAccount, in the operator's namespace, for Rollups that name none.
    pub viewer: String,
    /// How often each right is asked about again.
    pub review_interval: Duration,
}

pub(crate) struct RollupContext {
    pub(crate) options: RollupOptions,
    /// Selects the Rollups that this replica serves.
    pub(crate) shard: Selector,
    pub(crate) cluster: Arc<Cluster>,
    /// For reviews. Its default namespace is the operator's.
    pub(crate) client: kube::Client,
    pub(crate) request_timeout: Duration,
    pub(crate) cache_limit: Arc<CacheLimit>,
    pub(crate) pool: Arc<dyn BlockingPool>,
    pub(crate) plugins: Arc<PluginContext>,
    pub(crate) resolver: PluginResolver,
    pub(crate) health_rules: PublishedHealthRules,
    pub(crate) throttle: Throttle,
    pub(crate) leader: LeaderState,
    pub(crate) events: EventQueues,
}

impl RollupContext {
    /// Finds a built-in plugin, or a Plugin that is shared.
    pub(super) fn shared_plugins(&self) -> Resolver {
        let (plugins, resolver) = (self.plugins.clone(), self.resolver.clone());
        Arc::new(move |used: &PluginUse| {
            let PluginName::Resource(name) = &used.name else {
                return resolver.with(Default::default())(used);
            };
            let loading = || Failure::new(Reason::Syncing, "the Plugins are being loaded");
            let published = plugins.published.snapshot().ok_or_else(loading)?;
            let plugin = plugins.resources.by_name(name);
            let is_shared = plugin.is_some_and(|plugin| plugin.json()["spec"]["shared"] == true);
            // A tenant learns neither which other Plugins there are, nor where one comes from.
            match published.get(name).filter(|_| is_shared) {
                None => Err(format!("there is no Plugin named {name} that sets `shared`").into()),
                Some(None) => Err(loading().into()),
                Some(Some(Err(_))) => Err(format!("Plugin {name} cannot be loaded").into()),
                Some(Some(Ok(_))) => resolver.with(published)(used),
            }
        })
    }
}
