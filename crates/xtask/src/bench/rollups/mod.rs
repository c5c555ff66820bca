//! Many Rollups in many namespaces, over objects of many kinds, with the chart's rights.

mod cluster;
mod kinds;
mod size;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tributary_testkit::{Client, Metrics, Operator};

use self::cluster::{Cluster, NAMESPACE};
pub(super) use self::size::Size;
use super::cpu::cpu_time;
use super::report::{MIB, against_target};
use super::trial::watch;

const ROLLUPS: &str = "/apis/tributary.dev/v1alpha1/rollups";
/// The longest wait for any Rollup to change.
const STATUS_TIMEOUT: Duration = Duration::from_secs(600);
/// The operator counts as resting once it has created no Event for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(3);
/// The chart's interval. Two of them are long enough for every watch to be renewed, and for every
/// right to be reviewed again.
const SCRAPE_INTERVAL: Duration = Duration::from_secs(30);

pub(super) fn measure(tributary: &Path, size: &Size) -> Result<()> {
    let cluster = Cluster::new(size)?;
    let client = cluster.plane.client();
    // The benchmark's own watch is among those that are subtracted.
    let changes = watch(client, ROLLUPS)?;
    let before = Metrics::of_server(client)?;

    eprintln!("bench: starting the operator");
    let (cache, started) = (tempfile::tempdir()?, Instant::now());
    let operator = Operator::command(tributary, &cluster.account.kubeconfig(), NAMESPACE)
        .args(["--listen", "127.0.0.1:0", "--leader-elect"])
        // The cache is empty, so the time and the memory include compiling the plugin.
        .env("TRIBUTARY_CACHE_DIR", cache.path())
        .start()?;
    let last = await_statuses(&cluster, &changes).with_context(|| operator.log_tail())?;
    let (start_cpu, start_peak) = (cpu_time(operator.id())?, operator.memory()?.peak);

    eprintln!("bench: waiting for the Events, and then for a minute at rest");
    let settled = await_events(client)?;
    let (cpu_before, since) = (cpu_time(operator.id())?, Instant::now());
    for _ in 0..2 {
        thread::sleep(SCRAPE_INTERVAL);
        let verdicts = Metrics(operator.get("/metrics")?.1).sum("tributary_rollup_health", &[]);
        ensure!(verdicts == size.rollups as f64, "the metrics have {verdicts} verdicts");
    }
    let share = (cpu_time(operator.id())? - cpu_before).div_duration_f64(since.elapsed()) * 100.0;
    let (rested, memory) = (Metrics::of_server(client)?, operator.memory()?);
    check_statuses(&cluster)?;

    let added = [&settled, &rested].map(|metrics| added_watches(&before, metrics));
    let most = added.iter().flat_map(BTreeMap::values).copied().fold(0.0, f64::max);
    let watched = added[1].values().filter(|watches| **watches > 0.0).count();
    let peak = memory.peak as f64 / MIB;
    println!("\n{size}\n");
    println!("Seconds to the last status: {:.1}", (last - started).as_secs_f64());
    println!("CPU until then, seconds: {:.1}", start_cpu.as_secs_f64());
    println!("Peak MiB until then: {:.1}", start_peak as f64 / MIB);
    println!("Requests of the start: {}", requests(&before, &settled));
    println!("Requests at rest: {}", requests(&settled, &rested));
    println!("Kinds that are watched: {watched}");
    println!("Most watches on one kind: {most} ({})", against_target(most, 1.0));
    println!("MiB at rest: {:.1}", memory.resident as f64 / MIB);
    println!("Peak MiB: {peak:.1} ({})", against_target(peak, 150.0));
    println!("Per cent of a core at rest: {share:.2} ({})", against_target(share, 1.0));
    Ok(())
}

/// Waits until every status is right, and returns the time at which the last one was.
fn await_statuses(cluster: &Cluster, changes: &Receiver<(Instant, String)>) -> Result<Instant> {
    let mut outcomes = BTreeMap::new();
    loop {
        let (seen, line) = changes.recv_timeout(STATUS_TIMEOUT).or_else(|error| {
            check_statuses(cluster).context(error)?;
            Err(error).context("cannot watch the Rollups")
        })?;
        let rollup = &serde_json::from_str::<Value>(&line)?["object"];
        outcomes.insert(rollup["metadata"]["name"].to_string(), cluster.check(rollup).is_ok());
        if outcomes.len() == cluster.size.rollups && outcomes.values().all(|is_right| *is_right) {
            return Ok(seen);
        }
    }
}

/// Checks every status in a fresh list.
fn check_statuses(cluster: &Cluster) -> Result<()> {
    let rollups = cluster.plane.client().resource("tributary.dev/v1alpha1", "Rollup", "").list()?;
    ensure!(rollups.len() == cluster.size.rollups, "{} Rollups are listed", rollups.len());
    rollups.iter().try_for_each(|rollup| cluster.check(rollup))
}

/// Waits for the Events of the first statuses, which are paced, and returns the server's metrics.
fn await_events(client: &Client) -> Result<Metrics> {
    let mut known = None;
    loop {
        let metrics = Metrics::of_server(client)?;
        let created = count(&metrics, &[("resource", "events"), ("verb", "POST")]);
        if known.replace(created) == Some(created) {
            return Ok(metrics);
        }
        thread::sleep(QUIET_PERIOD);
    }
}

fn count(metrics: &Metrics, labels: &[(&str, &str)]) -> f64 {
    metrics.sum("apiserver_request_total", labels)
}

/// Describes the requests that have ended between two readings.
fn requests(before: &Metrics, after: &Metrics) -> String {
    let kinds: [(&str, &[_]); 5] = [
        ("lists", &[("verb", "LIST")]),
        ("renewed watches", &[("verb", "WATCH")]),
        ("access reviews", &[("resource", "subjectaccessreviews")]),
        ("status writes", &[("resource", "rollups"), ("verb", "PATCH")]),
        ("Events", &[("resource", "events"), ("verb", "POST")]),
    ];
    let describe =
        |(name, labels)| format!("{} {name}", count(after, labels) - count(before, labels));
    kinds.map(describe).join(", ")
}

/// How many more watches the server has than before, by API group and resource.
fn added_watches(before: &Metrics, after: &Metrics) -> BTreeMap<[String; 2], f64> {
    let mut added = BTreeMap::new();
    for (metrics, sign) in [(before, -1.0), (after, 1.0)] {
        for line in metrics.0.lines() {
            let series = line.strip_prefix("apiserver_longrunning_requests{");
            let Some((labels, value)) = series.and_then(|series| series.rsplit_once("} ")) else {
                continue;
            };
            let label = |name| {
                let mut pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
                pairs.find(|(key, _)| *key == name).map_or("", |(_, value)| value).to_owned()
            };
            if label("verb") == r#""WATCH""# {
                let watches: f64 = value.parse().expect("a value is a number");
                *added.entry(["group", "resource"].map(label)).or_default() += sign * watches;
            }
        }
    }
    added
}
