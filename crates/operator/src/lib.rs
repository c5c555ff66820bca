//! The operator: keeps every Aggregation at work, and reports on it.
//!
//! Each Plugin, MemberCluster and Aggregation has a task of its own. The first two post their
//! component or connection on a board. An Aggregation's task checks its spec against those plugins,
//! opens its stores, and hands the resulting engine to a runner.
//!
//! The runner queues a parent whenever something that it depends on changes, and gives each parent
//! one pass at a time: compute, compare, write, and put the response back into the cache.
//!
//! This crate is a part of the `tributary` binary, and has no stable API of its own.

mod aggregation;
mod board;
mod detached;
mod events;
mod member;
mod named;
mod plugin;
mod prometheus;
mod readiness;
mod resources;
mod runner;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use jiff::Timestamp;
use tributary_api::{Aggregation, MemberCluster, Plugin};
use tributary_cache::{Cluster, Executor, Remote, Threads, Timeouts};
use tributary_engine::Builtins;
use tributary_sandbox::Sandbox;

use crate::aggregation::{Aggregations, Claims};
use crate::board::Board;
use crate::member::Members;
use crate::named::OwnNamespace;
use crate::plugin::Plugins;
use crate::prometheus::Endpoints;
pub use crate::prometheus::Prometheus;
use crate::resources::Resources;
use crate::runner::Surroundings;

/// How long writes in flight may take to finish, well within a Pod's grace period.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// What the operator needs to know.
pub struct Options {
    /// How to reach the cluster. Its default namespace is the operator's own.
    pub cluster: kube::Config,
    /// How long the API server's silence is borne.
    pub timeouts: Timeouts,
    /// The folder that a Plugin's `file` is in.
    pub plugin_dir: Option<PathBuf>,
    /// Where compiled components are kept.
    pub cache_dir: Option<PathBuf>,
    /// Lets a MemberCluster's kubeconfig run a program.
    pub allow_kubeconfig_exec: bool,
}

/// Runs the operator until `shutdown` completes.
pub async fn run(options: Options, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
    let Options { cluster: mut config, timeouts, plugin_dir, cache_dir, allow_kubeconfig_exec } =
        options;
    let slots = (4 * std::thread::available_parallelism().map_or(1, usize::from)).clamp(8, 64);
    let executor: Arc<dyn Executor> = Arc::new(Threads::new(slots));
    let sandbox = Sandbox::new(slots as u32, cache_dir).map_err(anyhow::Error::from);
    let sandbox = Arc::new(sandbox.context("cannot start the sandbox")?);

    tracing::info!(server = %config.cluster_url, namespace = config.default_namespace, "starting");
    let server = Remote::new(config.clone(), timeouts).context("cannot make a client")?;
    // kube's own requests would otherwise wait for ever.
    config.read_timeout = Some(timeouts.watch + timeouts.request);
    let client = kube::Client::try_from(config).context("cannot make a client")?;
    let cluster = Arc::new(Cluster::new(Arc::new(server), executor.clone()));
    let (alerts, publishing) = events::publisher(client.clone(), timeouts.request);

    let namespace = OwnNamespace { client, watch_timeout: timeouts.watch };

    let plugins = Arc::new(Plugins {
        resources: Resources::watch::<Plugin>(&cluster, &executor)?,
        offers: Board::new(),
        sandbox: sandbox.clone(),
        namespace: namespace.clone(),
        folder: plugin_dir,
    });
    let members = Arc::new(Members {
        resources: Resources::watch::<MemberCluster>(&cluster, &executor)?,
        board: Board::new(),
        namespace: namespace.clone(),
        timeouts,
        executor: executor.clone(),
        allow_exec: allow_kubeconfig_exec,
    });
    let aggregations = Arc::new(Aggregations {
        resources: Resources::watch::<Aggregation>(&cluster, &executor)?,
        builtins: Builtins::new(sandbox),
        offers: plugins.offers.clone(),
        members: members.board.clone(),
        claims: Claims::default(),
        endpoints: Endpoints::new(namespace, timeouts.request),
        surroundings: Surroundings {
            server: cluster.server().clone(),
            executor,
            clock: Arc::new(Timestamp::now),
            alerts,
        },
        cluster,
    });

    let stop = tokio_util::sync::CancellationToken::new();
    let stopping = async {
        shutdown.await;
        tracing::info!("stopping");
        stop.cancel();
        tokio::time::sleep(SHUTDOWN_GRACE).await;
        tracing::warn!("some requests did not finish in time");
    };
    tokio::select! {
        _ = futures::future::join3(plugins.run(&stop), members.run(&stop), aggregations.run(&stop)) => {}
        () = publishing => {}
        () = stopping => {}
    }
    Ok(())
}
