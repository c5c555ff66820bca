//! `cargo xtask soak`: the operator under constant change and random faults.
//!
//! A [`Cluster`] runs the operator behind the fault proxy. Threads in [`churn`] change objects at a
//! steady rate, while the main thread injects [`faults`] and records the operator's requests and
//! memory in a [`Report`]. An [`audit`] compares every status with an independent count. Two
//! of the faults are [`neighbours`]: other Aggregations whose transforms misbehave. A [`controller`]
//! runs under the same faults, and has checks of its own.

mod audit;
mod churn;
mod cluster;
mod controller;
mod faults;
mod neighbours;
pub(crate) mod relist;
mod report;
pub(crate) mod takeover;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use fastrand::Rng;
use serde_json::json;

use self::churn::Churn;
use self::cluster::Cluster;
use self::controller::{Findings, Plant};
use self::faults::{Fault, Schedule};
use self::report::{Period, Report};

/// The next change to a parent would repair what a fault has broken. So after this many faults, the
/// changes pause for an audit.
const FAULTS_PER_AUDIT: usize = 3;

#[derive(Args)]
pub(crate) struct Options {
    /// How long objects change. Setting up and the last audit come on top.
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// How many parents there are.
    #[arg(long, default_value = "1000")]
    parents: NonZeroUsize,
    /// How many children there are.
    #[arg(long, default_value = "10000")]
    children: NonZeroUsize,
    /// How many parents the Controller has. With 0 there is no Controller.
    #[arg(long, default_value = "100")]
    pools: usize,
    /// A fault to plant in the Controller's requests. The soak must then fail.
    #[arg(long)]
    plant: Option<Plant>,
    /// Changes a second. The Controller's objects get half as many on top.
    #[arg(long, default_value = "50")]
    rate: NonZeroU32,
    /// The mean time from a recovery to the next fault.
    #[arg(long, default_value = "20s", value_parser = humantime::parse_duration)]
    calm: Duration,
    /// The faults to inject, separated by commas.
    #[arg(long, value_enum, value_delimiter = ',', default_values_t = Fault::value_variants().to_vec())]
    faults: Vec<Fault>,
    /// The operator's limit, which the inflating transform must exceed and the audited objects not.
    #[arg(long, default_value = "64Mi")]
    max_cache_memory: String,
    /// Repeats the choice of faults and changes, though not their timing. Default: random.
    #[arg(long)]
    seed: Option<u64>,
    /// A `tributary` binary to use. Default: a release build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..));
    let mut rng = Rng::with_seed(seed);
    let limit = ["--max-cache-memory", &options.max_cache_memory];
    let inflates = options.faults.contains(&Fault::InflatingTransform);
    let flags: &[&str] = if inflates { &limit } else { &[] };
    let mut cluster = Cluster::with_flags(options.binary.as_deref(), flags)?;
    eprintln!("Seed {seed}. Creating {} parents, {} children.", options.parents, options.children);
    if options.pools > 0 {
        controller::install(&mut cluster, options.pools)?;
    }
    let churn = Churn::new(&cluster, options.parents.get(), options.children.get());
    churn.populate()?;
    cluster.aggregate(&json!(["/spec"]))?;

    let outcome = cluster.await_recovery().and_then(|()| {
        neighbours::install(&cluster)?;
        let wrong = audit::wrong_statuses(&cluster.objects)?;
        ensure!(wrong.is_empty(), "wrong from the start: {}", wrong[0]);
        let _plant = options.plant.map(|plant| plant.install(&cluster));
        let mut report =
            churn.during(options.rate, rng.fork(), || soak(options, &mut cluster, &churn, rng))?;
        if !report.has_failed() {
            audit(&cluster, &mut report)?;
        }
        Ok(report)
    });
    let mut report = outcome.map_err(|error| cluster.with_operator_log(&error))?;
    report.finish(cluster.proxy.take_requests(), churn.counts());
    print!("{report}");

    let off = report.failed_checks();
    ensure!(off.is_empty(), cluster.with_operator_log(&anyhow::anyhow!("off: {}", off.join(", "))));
    Ok(())
}

fn soak(options: &Options, cluster: &mut Cluster, churn: &Churn, mut rng: Rng) -> Result<Report> {
    let (start, mut report) =
        (Instant::now(), Report::new(cluster.pools.clone().map(Findings::new)));
    let mut schedule = Schedule::new(&options.faults);
    let end = start + options.duration;
    cluster.proxy.take_requests();
    for faults in 1.. {
        let calm_ends = end.min(Instant::now() + options.calm.mul_f64(0.5 + rng.f64()));
        while let Some(left) = calm_ends.checked_duration_since(Instant::now()) {
            thread::sleep(left.min(Duration::from_secs(1)));
            report.sample(cluster.operator.id(), cluster.operator.memory()?.resident);
        }
        report.record(cluster.proxy.take_requests(), Period::Calm);
        if calm_ends == end {
            break;
        }

        // The operator is not killed after the first third of the run, because a leak shows only in
        // a process that lives long.
        let may_kill = start.elapsed() < options.duration / 3;
        let Some(fault) = schedule.next(&mut rng, may_kill) else { continue };
        eprintln!("{:>5} s  {}", start.elapsed().as_secs(), fault.name());
        fault.inject(cluster, churn, &mut rng)?;
        let pause = (faults % FAULTS_PER_AUDIT == 0).then(|| churn.pause());
        cluster.await_recovery()?;
        if pause.is_some() {
            audit(cluster, &mut report)?;
        }
        report.record(cluster.proxy.take_requests(), Period::Fault(fault));
        if report.has_failed() {
            break;
        }
    }
    Ok(report)
}

/// The changes must be paused.
fn audit(cluster: &Cluster, report: &mut Report) -> Result<()> {
    report.audited(audit::wrong_statuses(&cluster.objects)?);
    report.controller.as_mut().map_or(Ok(()), |controller| controller.audit(&cluster.proxy))
}
