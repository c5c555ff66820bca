//! `cargo xtask takeover`: measures how long statuses go without updates when the leader stops.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use tributary_testkit::{Operator, try_wait_for};

use super::churn::Churn;
use super::cluster::{Cluster, child, child_name, parent_name};

/// The operator's default lease duration.
const LEASE: Duration = Duration::from_secs(15);
const MARGIN: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(crate) struct Options {
    /// How often each signal is sent.
    #[arg(long, default_value = "5")]
    rounds: NonZeroUsize,
    /// How many parents there are, with ten children each.
    #[arg(long, default_value = "100")]
    parents: NonZeroUsize,
    /// A `tributary` binary to use. Default: a release build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut cluster = Cluster::new(options.binary.as_deref())?;
    cluster.operator.kill();
    let parents = options.parents.get();
    Churn::new(&cluster, parents, 0).populate()?;
    for number in 0..parents * 10 {
        let object = child(&child_name(number), &parent_name(number % parents), 0);
        cluster.objects.client.create(&object)?;
    }
    cluster.aggregate(&json!(["/spec/value"]))?;

    let (mut leader, mut mark) = (replica(&cluster)?, 0);
    let mut all_met = true;
    for (signal, target) in [("SIGTERM", MARGIN), ("SIGKILL", LEASE + MARGIN)] {
        let mut times = Vec::new();
        for _ in 0..options.rounds.get() {
            mark += 2;
            await_mark(&cluster, parents - 1, mark - 1)?;
            let standby = replica(&cluster)?;
            // A random delay spreads the signals over the leader's renewals and the standby's
            // polls.
            thread::sleep((LEASE / 5).mul_f64(fastrand::f64()));
            let sent = Instant::now();
            match signal {
                "SIGTERM" => ensure!(leader.terminate()?.success(), "{}", leader.log_tail()),
                _ => leader.kill(),
            }
            await_mark(&cluster, parents - 1, mark)?;
            times.push(sent.elapsed());
            leader = standby;
        }
        times.sort();
        let [least, median, most] = [0, times.len() / 2, times.len() - 1].map(|at| times[at]);
        println!(
            "{signal}: median {median:.2?}, from {least:.2?} to {most:.2?}; target {target:?}"
        );
        all_met &= most < target;
    }
    ensure!(all_met, "a takeover missed its target");
    Ok(())
}

fn replica(cluster: &Cluster) -> Result<Operator> {
    let operator = cluster.replica().args(["--leader-elect", "--listen", "127.0.0.1:0"]).start()?;
    try_wait_for("a replica to be ready", || {
        let (code, why) = operator.get("/readyz")?;
        ensure!(code == 200, "{why}");
        Ok(())
    })?;
    Ok(operator)
}

/// Changes a child, and polls its parent at short intervals until the change shows. A new leader
/// reconciles the parents in the order of their names, so pass one that comes late.
fn await_mark(cluster: &Cluster, number: usize, mark: u64) -> Result<()> {
    let start = Instant::now();
    cluster.objects.children.merge_patch(&child_name(number), &json!({"spec": {"value": mark}}))?;
    while cluster.objects.parents.get(&parent_name(number))?["status"]["sum"] != mark {
        ensure!(start.elapsed() < 4 * LEASE, "no replica took over");
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
