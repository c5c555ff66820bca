//! Runs a controller for each of Tributary's own resources, and serves leases, metrics and probes.
//!
//! Each Plugin, MemberCluster, Aggregation and Controller has a task of its own. A Plugin's task
//! publishes its compiled component, and a MemberCluster's task publishes its cache. The task of an
//! Aggregation or a Controller plans its spec against those, opens its stores, and starts a
//! [`tributary_runtime::Controller`], which reconciles the parents. Each task also writes the status of
//! its own object. The Rollups of each namespace get one such controller too. Every write passes the
//! throttle, which lets it through only while this replica is the leader.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use tributary_client::Timeouts;
//! use tributary_operator::{Election, Options, RequestLimits, ResourceLimits, RollupOptions};
//! use tributary_sandbox::Limits;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let options = Options {
//!     cluster: kube::Config::infer().await?,
//!     timeouts: Timeouts { request: Duration::from_secs(30), watch: Duration::from_secs(60) },
//!     plugin_dir: None,
//!     cache_dir: None,
//!     precompiled: None,
//!     require_signed_plugins: false,
//!     allow_kubeconfig_exec: false,
//!     limits: RequestLimits { write_rate: 500.try_into()?, in_flight: 32.try_into()? },
//!     resources: ResourceLimits {
//!         cache_memory: 512 << 20,
//!         call_memory: 200 << 20,
//!         plugin_ceilings: Limits::MAX,
//!     },
//!     rollups: RollupOptions {
//!         viewer: "tributary-viewer".to_owned(),
//!         review_interval: Duration::from_secs(60),
//!     },
//!     election: Some(Election { lease_duration: Duration::from_secs(15), shard: None }),
//!     listener: Some(tokio::net::TcpListener::bind("127.0.0.1:8080").await?),
//! };
//! tributary_operator::run(options, async { drop(tokio::signal::ctrl_c().await) }).await?;
//! # Ok(())
//! # }
//! ```
//!
//! This crate is a part of the `tributary` binary, and is not offered as an API.

mod aggregation;
mod collector;
mod conditions;
mod events;
mod health_rules;
mod leadership;
mod member;
mod memory;
mod metrics;
mod namespace;
mod panics;
mod plugin;
mod probes;
mod prometheus;
mod published;
mod resources;
mod retry;
mod rollup;
mod served;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, join, join3, join4};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tributary_api::{Aggregation, Controller, HealthRule, MemberCluster, Plugin};
use tributary_cache::{BlockingPool, Budget, Cluster, ThreadPool};
use tributary_client::{ConnectError, Remote, Timeouts, set_user_agent};
pub use tributary_runtime::RequestLimits;
use tributary_runtime::{PluginLoader, Throttle};
use tributary_sandbox::{Bytes, Limits, Precompiled, Sandbox};

use crate::aggregation::{AggregationContext, Served};
use crate::collector::OperatorCollector;
pub use crate::leadership::Election;
use crate::leadership::Electors;
use crate::member::MemberContext;
pub use crate::member::{KubeconfigError, read_kubeconfig};
use crate::memory::CacheLimit;
use crate::metrics::Metrics;
use crate::namespace::OperatorNamespace;
use crate::plugin::{PluginContext, PluginResolver};
use crate::probes::Probes;
use crate::prometheus::Endpoints;
pub use crate::prometheus::{Prometheus, PrometheusConfigError};
use crate::published::Published;
use crate::resources::Resources;
use crate::rollup::RollupContext;
pub use crate::rollup::RollupOptions;

/// How long writes in flight may take to finish. It is well within a Pod's default grace period.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// The operator's configuration.
pub struct Options {
    /// How to reach the cluster. Its default namespace is the operator's own.
    pub cluster: kube::Config,
    /// Timeouts for requests and watches.
    pub timeouts: Timeouts,
    /// The folder that a Plugin's `file` is in.
    pub plugin_dir: Option<PathBuf>,
    /// Where components and their compiled code are kept.
    pub cache_dir: Option<PathBuf>,
    /// The plugins that were compiled ahead of time.
    pub precompiled: Option<Precompiled>,
    /// Refuses every Plugin that does not verify a signature.
    pub require_signed_plugins: bool,
    /// Lets a MemberCluster's kubeconfig run a program.
    pub allow_kubeconfig_exec: bool,
    /// Limits on requests to the API server.
    pub limits: RequestLimits,
    /// Limits on caches and plugins.
    pub resources: ResourceLimits,
    /// What Rollups may see.
    pub rollups: RollupOptions,
    /// Leader election. Without it, this replica always writes.
    pub election: Option<Election>,
    /// Where probes and metrics are served.
    pub listener: Option<TcpListener>,
}

/// What caches and plugins may take.
pub struct ResourceLimits {
    /// The bytes that all caches may take.
    pub cache_memory: u64,
    /// The bytes that running calls share before they wait for each other.
    pub call_memory: u64,
    /// How far an Aggregation may raise the limits of a built-in plugin.
    pub plugin_ceilings: Limits,
}

/// Why the operator did not start, or stopped by itself.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("cannot start the sandbox")]
    Sandbox(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot make a client")]
    Client(#[source] ConnectError),
    #[error("the operator stopped after a panic; see its log")]
    Panicked,
}

/// Runs the operator until `shutdown` completes or something panics.
///
/// It installs a panic hook for the whole process.
pub async fn run(options: Options, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
    panics::install_hook();
    let Options { cluster: config, timeouts, plugin_dir, cache_dir, election, .. } = options;
    let slots = (4 * std::thread::available_parallelism().map_or(1, usize::from)).clamp(8, 64);
    let pool: Arc<dyn BlockingPool> = Arc::new(ThreadPool::new(slots));
    let sandbox = Sandbox::new(slots as u32, cache_dir.clone());
    let ResourceLimits { cache_memory, call_memory, plugin_ceilings } = options.resources;
    let sandbox = sandbox.map_err(|error| Error::Sandbox(error.into()))?;
    let sandbox = sandbox.with_call_memory(call_memory).with_precompiled(options.precompiled);
    let loader = PluginLoader::new(sandbox);
    let loader = Arc::new(loader.with_ceilings(plugin_ceilings));
    let budget = Budget::new(cache_memory.try_into().unwrap_or(usize::MAX));

    let (version, namespace) = (env!("CARGO_PKG_VERSION"), &config.default_namespace);
    let (server, max_cache_memory) = (&config.cluster_url, Bytes(cache_memory));
    tracing::info!(version, %server, namespace, %max_cache_memory, "starting");
    let (server, client) = connect(config, timeouts).map_err(Error::Client)?;

    let pod_name = std::env::var("HOSTNAME").ok().filter(|name| !name.is_empty());
    let electors = Electors::new(election.as_ref(), &client, pod_name.as_deref());
    let throttle = Throttle::new(options.limits);
    let shard_flow = || throttle.flow(electors.shard_leader());
    let main_flow = || throttle.flow(electors.main_leader());
    let cluster = Cluster::new(throttle.for_lists(Arc::new(server)), pool.clone());
    let cluster = Arc::new(cluster.with_budget(budget.clone()));
    let metrics = Arc::<Metrics>::default();
    let dropped = metrics.dropped_events.clone();
    let (events, publish_events) =
        events::publisher(client.clone(), pod_name, shard_flow(), timeouts.request, dropped);
    let namespace = OperatorNamespace { client: client.clone(), watch_timeout: timeouts.watch };

    let plugins = Arc::new(PluginContext {
        resources: Resources::watch::<Plugin>(&cluster, &pool, main_flow()),
        published: Published::new(),
        loader: loader.clone(),
        namespace: namespace.clone(),
        plugin_dir,
        users: Default::default(),
        pool: pool.clone(),
        cache: tributary_registry::Cache::new(cache_dir.as_deref()),
        registry_timeout: timeouts.request,
        require_signed: options.require_signed_plugins,
    });
    let members = Arc::new(MemberContext {
        resources: Resources::watch::<MemberCluster>(&cluster, &pool, main_flow()),
        published: Published::new(),
        namespace: namespace.clone(),
        timeouts,
        pool: pool.clone(),
        budget: budget.clone(),
        allow_exec: options.allow_kubeconfig_exec,
    });
    let resolver = PluginResolver { loader, metrics: metrics.clone() };
    let (rules_sender, health_rules) = tokio::sync::watch::channel(None);
    let rules = Resources::watch::<HealthRule>(&cluster, &pool, main_flow());
    let publish_rules = health_rules::publish(rules, &plugins.published, &resolver, rules_sender);
    let cache_limit = Arc::new(CacheLimit::new(budget));
    let shard = election.and_then(|election| election.shard).unwrap_or_default();
    let rollups = RollupContext {
        options: options.rollups,
        shard: shard.clone(),
        cluster: cluster.clone(),
        client,
        request_timeout: timeouts.request,
        cache_limit: cache_limit.clone(),
        pool: pool.clone(),
        plugins: plugins.clone(),
        resolver: resolver.clone(),
        health_rules: health_rules.clone(),
        throttle: throttle.clone(),
        leader: electors.shard_leader(),
        events: events.clone(),
    };
    let aggregations = Arc::new(AggregationContext {
        aggregations: Served::new(Resources::watch::<Aggregation>(&cluster, &pool, shard_flow())),
        controllers: Served::new(Resources::watch::<Controller>(&cluster, &pool, shard_flow())),
        shard,
        resolver: resolver.clone(),
        health_rules,
        plugins: plugins.published.clone(),
        plugin_users: plugins.users.clone(),
        members: members.published.clone(),
        claims: Default::default(),
        endpoints: Endpoints::new(namespace, timeouts.request),
        leader: electors.shard_leader(),
        has_synced: false.into(),
        cache_limit: cache_limit.clone(),
        cluster,
        pool,
        throttle,
        events,
        metrics,
    });

    let probes = options.listener.map(|listener| {
        let collector = OperatorCollector {
            aggregations: aggregations.clone(),
            plugins: plugins.clone(),
            members: members.clone(),
            leases: electors.leases(),
        };
        let aggregations = aggregations.clone();
        let probes = Probes::new(collector, move || aggregations.check_ready());
        panics::catch(probes.serve(listener))
    });
    // These end only by a panic, and the controllers must then still be left to stop in order.
    let background = async {
        // On a worker, its requests need not wake another thread at every step.
        let events = AbortOnDropHandle::new(tokio::spawn(panics::catch(publish_events)));
        let rules = panics::catch(publish_rules);
        _ = join4(events, rules, panics::catch(cache_limit.enforce()), OptionFuture::from(probes))
            .await;
        std::future::pending().await
    };
    tokio::select! {
        () = run_controllers(&aggregations, &rollups, &plugins, &members, electors, shutdown) => {}
        () = background => {}
    }
    if panics::has_occurred() { Err(Error::Panicked) } else { Ok(()) }
}

/// Returns the client for caches and patches, and kube's client for everything else.
fn connect(
    mut config: kube::Config,
    timeouts: Timeouts,
) -> Result<(Remote, kube::Client), ConnectError> {
    let server = Remote::new(config.clone(), timeouts)?;
    set_user_agent(&mut config);
    // By default kube's requests never time out.
    config.read_timeout = Some(timeouts.watch + timeouts.request);
    Ok((server, tributary_client::connect(config)?))
}

/// The Lease is renewed until the last write to a parent has ended, and is then released at once.
async fn run_controllers(
    aggregations: &Arc<AggregationContext>,
    rollups: &RollupContext,
    plugins: &Arc<PluginContext>,
    members: &Arc<MemberContext>,
    electors: Electors,
    shutdown: impl Future<Output = ()>,
) {
    let (stop, release) = (CancellationToken::new(), CancellationToken::new());
    let grace_period = async {
        tokio::select! {
            () = shutdown => {}
            () = panics::occurred() => {}
        }
        tracing::info!("stopping");
        stop.cancel();
        tokio::time::sleep(SHUTDOWN_GRACE).await;
        tracing::warn!("some requests did not finish in time");
    };
    let controllers = join3(
        panics::catch(plugin::run(plugins, &stop)),
        panics::catch(member::run(members, &stop)),
        async {
            let rollups = panics::catch(rollup::run(rollups, &stop));
            join(panics::catch(aggregation::run(aggregations, &stop)), rollups).await;
            release.cancel();
        },
    );
    let until_stopped = async {
        tokio::select! {
            _ = controllers => {}
            () = grace_period => release.cancel(),
        }
    };
    let election = electors.run(&release, || aggregations.check_ready().is_ok());
    join(until_stopped, panics::catch(election)).await;
}
