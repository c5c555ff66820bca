//! `tributary serve`.

use std::path::PathBuf;
use std::time::Duration;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use tributary_cache::{Timeouts, check_server};
use tributary_operator::Options;

use crate::{BadInput, cache_dir, console};

const RUNTIME_THREADS: &str = "tributary";

const EXAMPLES: &str = "\
Examples:
  tributary crds | kubectl apply -f -
  tributary serve --plugin-dir ./plugins

RUST_LOG sets what is logged, and TRIBUTARY_CACHE_DIR where compiled plugins are kept.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, or the Pod's service account]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The operator's own namespace, which holds the Secrets and ConfigMaps that it reads [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The folder that holds Plugins' files
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Let MemberClusters' kubeconfigs run programs, so that whoever writes those Secrets can too
    #[arg(long)]
    allow_kubeconfig_exec: bool,
    /// How long the API server may stay silent in a request
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = timeout)]
    request_timeout: Duration,
    /// How often a watch is renewed, which is how a dead one is noticed
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = watch_timeout)]
    watch_timeout: Duration,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    if let Some(folder) = args.plugin_dir.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(BadInput(format!("--plugin-dir: {} is not a folder", folder.display())).into());
    }
    console::start_log(true);
    // A task that died would leave statuses standing that nobody checks, and a restart is safe.
    // The compiler has threads of its own, and its panic fails one Plugin.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        if std::thread::current().name() == Some(RUNTIME_THREADS) {
            std::process::abort();
        }
    }));

    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.enable_all().thread_name(RUNTIME_THREADS).build()?;
    let outcome = runtime.block_on(async {
        let options = Options {
            cluster: cluster(&args.kubeconfig, &args.context, &args.namespace).await?,
            timeouts: Timeouts { request: args.request_timeout, watch: args.watch_timeout },
            plugin_dir: args.plugin_dir,
            cache_dir: cache_dir(),
            allow_kubeconfig_exec: args.allow_kubeconfig_exec,
        };
        tributary_operator::run(options, termination()?).await
    });
    // A plugin may still be running towards its deadline.
    runtime.shutdown_background();
    outcome
}

/// The cluster that kubectl's flags select.
pub(crate) async fn cluster(
    kubeconfig: &Option<PathBuf>,
    context: &Option<String>,
    namespace: &Option<String>,
) -> Result<Config, BadInput> {
    let options = KubeConfigOptions { context: context.clone(), ..Default::default() };
    let read = kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let found = match read {
        Ok(file) => Config::from_custom_kubeconfig(file, &options).await.map_err(|e| e.to_string()),
        // The parser's error would quote the lines around the fault, credentials included.
        Err(KubeconfigError::Parse(_)) => Err("the kubeconfig is malformed".to_owned()),
        Err(error) if kubeconfig.is_some() || context.is_some() => Err(error.to_string()),
        Err(error) => Config::incluster().map_err(|_| format!("{error}, and this is not a Pod")),
    };
    let found = found.and_then(|config| Ok(check_server(&config).map(|()| config)?));
    let mut config = found.map_err(|cause| {
        BadInput(format!("cannot find a cluster: {cause}; see --kubeconfig and --context"))
    })?;
    if let Some(namespace) = namespace {
        tributary_engine::check_namespace(namespace)
            .map_err(|e| BadInput(format!("--namespace: {e}")))?;
        config.default_namespace.clone_from(namespace);
    }
    Ok(config)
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

fn timeout(text: &str) -> Result<Duration, String> {
    let duration = tributary_api::Duration(text.to_owned()).parse()?;
    if duration.is_zero() { Err("it must be above zero".to_owned()) } else { Ok(duration) }
}

/// A watch that ends within its first second is taken for a broken one.
fn watch_timeout(text: &str) -> Result<Duration, String> {
    let duration = timeout(text)?;
    if duration.as_secs() < 2 { Err("it must be at least 2s".to_owned()) } else { Ok(duration) }
}
