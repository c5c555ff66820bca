//! `tributary serve`.

mod limits;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tributary_client::{Selector, Timeouts};
use tributary_operator::{Election, Options, RequestLimits, RollupOptions};

use crate::console::LogFormat;
use crate::error::BadInput;
use crate::sandbox::{cache_dir, precompiled};
use crate::{cluster, console};

const EXAMPLES: &str = "\
Examples:
  tributary crds | kubectl apply -f -
  tributary serve --plugin-dir ./plugins
  tributary serve --leader-elect --listen :8080 --log-format json

RUST_LOG sets what is logged, and TRIBUTARY_CACHE_DIR where compiled plugins are kept.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    cluster: cluster::Flags,
    /// The operator's own namespace, which holds the Secrets and ConfigMaps that it reads [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The folder that holds Plugins' files
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Let MemberClusters' kubeconfigs run programs, so that whoever writes those Secrets can too
    #[arg(long)]
    allow_kubeconfig_exec: bool,
    /// Refuse every Plugin that does not set source.verify
    #[arg(long)]
    require_signed_plugins: bool,
    /// How long the API server may stay silent in a request
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = timeout)]
    request_timeout: Duration,
    /// How often a watch is renewed, which is how a dead one is noticed
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = watch_timeout)]
    watch_timeout: Duration,
    /// Serve /healthz, /readyz and /metrics here, such as 127.0.0.1:8080, or :8080 for every address
    #[arg(long, value_name = "ADDR", value_parser = addresses)]
    listen: Option<Addresses>,
    /// Write only while holding a Lease in the operator's namespace, so that replicas can stand by
    #[arg(long)]
    leader_elect: bool,
    /// How long a leader that has gone silent is waited for
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// Serve only the Aggregations, Controllers and Rollups with these labels, under a Lease of their own; implies --leader-elect
    #[arg(long, value_name = "SELECTOR", value_parser = shard)]
    shard_selector: Option<Selector>,
    /// The most writes in a second, shared fairly between Aggregations
    #[arg(long, value_name = "N", default_value = "500")]
    max_write_rate: NonZeroU32,
    /// The most requests at once, watches aside; one Aggregation may use a quarter
    #[arg(long, value_name = "N", default_value = "32")]
    max_in_flight: NonZeroU32,
    /// The ServiceAccount, in the operator's namespace, whose rights a Rollup has if it names none
    #[arg(long, value_name = "NAME", default_value = "tributary-viewer", value_parser = crate::cluster::parse_name)]
    rollup_service_account: String,
    /// How soon a right that is granted or revoked takes effect on Rollups
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = timeout)]
    access_review_interval: Duration,
    /// How the log is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    resources: limits::LimitFlags,
}

/// The addresses for `--listen`. The first one that can be bound is used.
#[derive(Clone)]
struct Addresses(Vec<SocketAddr>);

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    if let Some(folder) = args.plugin_dir.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(BadInput(format!("--plugin-dir: {} is not a folder", folder.display())).into());
    }
    console::start_log_as(args.log_format);

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    limit_malloc_arenas(cores.div_ceil(2));
    // Plugins and lists run on the blocking pool, so few workers are needed. More would cost CPU,
    // because each event wakes an idle worker to look for tasks.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(cores.div_ceil(4)).thread_name("tributary");
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        let is_elected = args.leader_elect || args.shard_selector.is_some();
        let election = Election { lease_duration: args.lease_duration, shard: args.shard_selector };
        let options = Options {
            cluster: args.cluster.config(args.namespace.as_deref()).await?,
            timeouts: Timeouts { request: args.request_timeout, watch: args.watch_timeout },
            plugin_dir: args.plugin_dir,
            cache_dir: cache_dir(),
            precompiled: precompiled(),
            require_signed_plugins: args.require_signed_plugins,
            allow_kubeconfig_exec: args.allow_kubeconfig_exec,
            limits: RequestLimits {
                write_rate: args.max_write_rate,
                in_flight: args.max_in_flight,
            },
            resources: args.resources.limits()?,
            rollups: RollupOptions {
                viewer: args.rollup_service_account,
                review_interval: args.access_review_interval,
            },
            election: is_elected.then_some(election),
            listener: match args.listen {
                Some(addresses) => Some(listen(addresses).await?),
                None => None,
            },
        };
        Ok(tributary_operator::run(options, termination()?).await?)
    });
    // A plugin's call may still be running, and is not waited for.
    runtime.shutdown_background();
    outcome
}

/// By default glibc gives nearly every thread an arena, and the others cannot reuse what it frees.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn limit_malloc_arenas(count: usize) {
    // SAFETY: `mallopt` takes no pointer, and no other thread has started yet.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, count.try_into().unwrap_or(libc::c_int::MAX)) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn limit_malloc_arenas(_: usize) {}

async fn listen(Addresses(addresses): Addresses) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(&*addresses).await.map_err(|error| {
        BadInput(format!("--listen: cannot listen on {}: {error}", addresses[addresses.len() - 1]))
    })?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    Ok(listener)
}

#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

fn timeout(text: &str) -> anyhow::Result<Duration> {
    let duration = tributary_api::Duration(text.to_owned()).parse()?;
    ensure!(!duration.is_zero(), "it must be above zero");
    Ok(duration)
}

/// A watch that ends within its first second counts as broken, so the timeout must be longer.
fn watch_timeout(text: &str) -> anyhow::Result<Duration> {
    let duration = timeout(text)?;
    ensure!(duration.as_secs() >= 2, "it must be at least 2s");
    Ok(duration)
}

/// A Lease holds its duration in whole seconds, and a shorter one leaves no time to renew it.
fn lease_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = timeout(text)?;
    ensure!(
        duration.as_secs() >= 3 && duration.subsec_nanos() == 0,
        "it must be a whole number of seconds, and at least 3s"
    );
    Ok(duration)
}

fn shard(text: &str) -> anyhow::Result<Selector> {
    let selector: Selector = text.parse()?;
    ensure!(!selector.is_empty(), "expected a label selector, such as tributary.dev/shard=a");
    Ok(selector)
}

fn addresses(text: &str) -> anyhow::Result<Addresses> {
    let addresses = match text.strip_prefix(':').map(str::parse::<u16>) {
        // On Linux the IPv6 socket accepts IPv4 too.
        Some(Ok(port)) => {
            Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
        }
        _ => std::net::ToSocketAddrs::to_socket_addrs(text).map(Iterator::collect),
    };
    let addresses = addresses.ok().filter(|found| !found.is_empty());
    addresses.map(Addresses).context("expected HOST:PORT, such as 127.0.0.1:8080, or :PORT")
}
