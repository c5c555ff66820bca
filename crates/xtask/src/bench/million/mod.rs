//! The part `million`: one operator's memory and CPU with more Pods than etcd could hold here.
//!
//! The built-in `health` judges the Pods into their ReplicaSets. The proxy is the [`server`] of both
//! kinds, and makes the Pods from a [`template`] as it sends them. The rest comes from a real API
//! server.

mod server;
mod template;

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use serde_json::json;
use tributary_testkit::proxy::Proxy;
use tributary_testkit::{Operator, try_wait_for};

use self::server::Server;
use self::template::PodTemplate;
use super::cluster::{Cluster, PODS_PER_OWNER};
use super::cpu::cpu_time;
use super::job::tributary_resource;
use super::report::{MIB, against_target};

/// The size that the cost of an event is compared with.
const FEW_PODS: usize = 10_000;
const TARGET_PODS: usize = 1_000_000;
const TARGET_MIB: f64 = 600.0;
/// The most that the cost of an event may grow and still count as flat.
const FLAT: f64 = 1.3;
/// The pause between events that change no status, so that each arrives by itself.
const EVENT_PAUSE: Duration = Duration::from_millis(2);

#[derive(Args, Clone, Copy)]
#[group(id = "million")]
#[command(next_help_heading = "The Pods of `million`")]
pub(super) struct Options {
    /// How many Pods there are. It is rounded up to whole ReplicaSets of 100.
    #[arg(
        long,
        default_value_t = TARGET_PODS,
        value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000_000),
    )]
    pods: usize,
    /// Give each Pod a label of its own, as a StatefulSet does.
    #[arg(long)]
    unique_label: bool,
    /// Match the Pods by their ReplicaSets' selectors. Default: by owner.
    #[arg(long)]
    by_selector: bool,
    /// Change every Pod's health before the relist. Default: only its resourceVersion.
    #[arg(long)]
    change_all: bool,
}

/// What one size cost.
struct Figures {
    pods: usize,
    list: Phase,
    relist: Phase,
    counted_mib: f64,
    changing_cpu: Duration,
    idle_cpu: Duration,
}

struct Phase {
    cpu: Duration,
    resident_mib: f64,
    peak_mib: f64,
}

pub(super) fn measure(tributary: &Path, options: Options, events: usize) -> Result<()> {
    let cluster = Cluster::new(tributary, 1)?;
    let matching = if options.by_selector { "Selector" } else { "Owner" };
    let spec = json!({
        "parent": {"apiVersion": "apps/v1", "kind": "ReplicaSet"},
        "sources": [{"name": "pods", "apiVersion": "v1", "kind": "Pod", "match": {"by": matching}}],
        "plugin": {"builtin": "health"},
        "status": {
            "fields": [{"from": "/healthy", "to": "/status/readyReplicas"}],
            "conditions": ["Ready"],
            "minInterval": "0s",
        },
    });
    cluster.client().create(&tributary_resource("Aggregation", "pods", spec))?;
    let run = |pods| {
        let run = Run::start(tributary, &cluster, Options { pods, ..options })?;
        let figures = run.measure(events);
        figures.with_context(|| format!("the operator's log ends:\n{}", run.operator.log_tail()))
    };
    print(&run(FEW_PODS)?, &run(options.pods)?);
    Ok(())
}

/// One operator, with the Pods of one size.
struct Run {
    operator: Operator,
    server: Server,
    options: Options,
    _proxy: Proxy,
}

impl Run {
    fn start(tributary: &Path, cluster: &Cluster, options: Options) -> Result<Self> {
        eprintln!("bench: {} Pods", options.pods);
        let proxy = Proxy::start(cluster.client())?;
        let template = PodTemplate::new(&cluster.pod()?, options.unique_label)?;
        let server = Server::new(&proxy, template, options.pods.div_ceil(PODS_PER_OWNER));
        let operator = Operator::command(tributary, &proxy.kubeconfig(), "default")
            .args(["--listen", "127.0.0.1:0", "--max-write-rate", "10000"])
            // These follow from the chart's memory limit of 1Gi.
            .args(["--max-cache-memory", "512Mi", "--max-call-memory", "128Mi"])
            // The server keeps no events, so it could not resume a watch.
            .args(["--watch-timeout", "1h"])
            .start()?;
        Ok(Self { operator, server, options, _proxy: proxy })
    }

    fn measure(&self, events: usize) -> Result<Figures> {
        let (server, pods) = (&self.server, self.server.pods());
        server.await_statuses()?;
        let list = self.phase(Duration::ZERO)?;
        let counted_mib = self.counted_bytes()? / MIB;

        // The stride is a prime, so that the events are spread over all the Pods.
        let pod = |event: usize| event * 7919 % pods;
        let start = self.cpu_at_rest()?;
        for event in 0..events {
            server.flip_readiness(pod(event))?;
            server.await_statuses()?;
        }
        let changed = self.cpu_at_rest()?;
        for event in events..2 * events {
            server.touch(pod(event))?;
            thread::sleep(EVENT_PAUSE);
        }
        let idled = self.cpu_at_rest()?;

        eprintln!("bench: a relist");
        server.expire(if self.options.change_all { 0..pods } else { pods - 1..pods });
        server.await_statuses()?;
        Ok(Figures {
            pods,
            list,
            relist: self.phase(idled)?,
            counted_mib,
            changing_cpu: (changed - start).div_f64(events as f64),
            idle_cpu: (idled - changed).div_f64(events as f64),
        })
    }

    fn counted_bytes(&self) -> Result<f64> {
        let (_, page) = self.operator.get("/metrics")?;
        let line = page.lines().find_map(|line| line.strip_prefix("tributary_cache_memory_bytes"));
        let value = line.and_then(|line| line.rsplit(' ').next());
        Ok(value.context("the metrics do not give the caches' memory")?.parse()?)
    }

    fn phase(&self, cpu_before: Duration) -> Result<Phase> {
        let (cpu, memory) = (self.cpu_at_rest()? - cpu_before, self.operator.memory()?);
        let (resident_mib, peak_mib) = (memory.resident as f64 / MIB, memory.peak as f64 / MIB);
        Ok(Phase { cpu, resident_mib, peak_mib })
    }

    /// The operator's CPU time, once it has stopped working.
    fn cpu_at_rest(&self) -> Result<Duration> {
        try_wait_for("the operator to come to rest", || {
            let before = cpu_time(self.operator.id())?;
            thread::sleep(Duration::from_millis(300));
            let now = cpu_time(self.operator.id())?;
            ensure!(now - before < Duration::from_millis(3), "it is still at work");
            Ok(now)
        })
    }
}

fn print(few: &Figures, many: &Figures) {
    println!("\nPods under ReplicaSets, judged by `health`");
    println!("\n| | {} Pods | {} Pods |\n| --- | --- | --- |", few.pods, many.pods);
    let row = |name: &str, value: fn(&Figures) -> f64| {
        println!("| {name} | {:.1} | {:.1} |", value(few), value(many));
    };
    row("Resident memory after the first list, MiB", |run| run.list.resident_mib);
    row("Of that, counted towards `--max-cache-memory`, MiB", |run| run.counted_mib);
    row("Peak through the first list, MiB", |run| run.list.peak_mib);
    row("Peak through a relist, MiB", |run| run.relist.peak_mib);
    row("CPU until all statuses are right, s", |run| run.list.cpu.as_secs_f64());
    row("CPU for the relist, s", |run| run.relist.cpu.as_secs_f64());
    row("CPU for an event that changes a status, µs", |run| run.changing_cpu.as_secs_f64() * 1e6);
    row("CPU for an event that does not, µs", |run| run.idle_cpu.as_secs_f64() * 1e6);
    println!();

    if many.pods > few.pods {
        let each = (many.relist.peak_mib - few.relist.peak_mib) / (many.pods - few.pods) as f64;
        let peak = few.relist.peak_mib + each * (TARGET_PODS - few.pods) as f64;
        let how = if many.pods == TARGET_PODS { "" } else { ", extrapolated" };
        println!("Bytes for each further Pod, at the peak: {:.0}", each * MIB);
        println!(
            "Peak MiB for a million Pods{how}: {peak:.0} ({})",
            against_target(peak, TARGET_MIB)
        );
    }
    for (name, ratio) in [
        ("changes a status", many.changing_cpu.div_duration_f64(few.changing_cpu)),
        ("changes none", many.idle_cpu.div_duration_f64(few.idle_cpu)),
    ] {
        println!(
            "Growth of the CPU for an event that {name}: {ratio:.2} ({})",
            against_target(ratio, FLAT)
        );
    }
}
