//! The parts of the benchmark: which trials each runs, and which targets it has.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tributary_testkit::{Memory, Metrics, cargo};

use super::cluster::{Cluster, GROUPS};
use super::contender::{Contender, Programs};
use super::job::Job;
use super::options::Options;
use super::report::{
    self, CHANGING_CPU, COSTS, Column, IDLE_CPU, MEMORY, MIB, START_CPU, against_target,
};
use super::trial::{Figures, Trial};
use super::{chart, large_parents, projections};

const GROWTH: usize = 10;
/// Long enough for every watch to be renewed once.
const IDLE_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct Bench<'a> {
    options: &'a Options,
    programs: Programs,
    cluster: Cluster,
}

impl<'a> Bench<'a> {
    pub(super) fn new(options: &'a Options, programs: Programs, cluster: Cluster) -> Self {
        Self { options, programs, cluster }
    }

    pub(super) fn micro(&self) -> Result<()> {
        let (file, pod) = (tempfile::NamedTempFile::new()?, self.cluster.pod()?);
        fs::write(&file, &pod)?;
        println!("\nMicrobenchmarks, on a Pod of {} bytes\n", pod.len());
        let mut micro = Command::new(&self.programs.micro);
        micro.env("TRIBUTARY_BENCH_POD", file.path());
        cargo::run(micro.env("TRIBUTARY_BENCH_PLUGIN", &self.programs.plugin).arg("--bench"))
    }

    pub(super) fn peers(&mut self) -> Result<()> {
        let mut contenders = Contender::value_variants().to_vec();
        let chosen = &self.options.contenders;
        contenders.retain(|contender| chosen.is_empty() || chosen.contains(contender));
        let trials: Vec<_> = contenders
            .iter()
            .map(|&contender| (contender.name(), contender, contender.job()))
            .collect();
        let columns = self.interleave(&trials)?;
        println!("\n{} Pods under {} ReplicaSets", self.cluster.ready.len(), self.options.owners);
        let all: Vec<_> = columns.iter().collect();
        report::figures(&all);
        if let Some(path) = &self.options.chart {
            fs::write(path, chart::draw(&all)).context("cannot write the chart")?;
        }
        let columns: Vec<_> = contenders.into_iter().zip(all).collect();
        let (ours, peers): (Vec<_>, Vec<_>) =
            columns.into_iter().partition(|(contender, _)| contender.is_tributary());
        for (peer, theirs) in peers {
            let limits = match peer {
                Contender::KubeRs => [0.6, 0.5, 1.0, 0.6, 1.1, 1.1],
                _ => [0.1, 0.4, 0.4, 0.12, 1.0, 1.0],
            };
            for (_, ours) in &ours {
                report::ratios(ours, theirs, COSTS.into_iter().zip(limits));
            }
        }
        Ok(())
    }

    pub(super) fn joins(&mut self) -> Result<()> {
        let jobs = [
            ("By owner", Job::Owners),
            ("By spec.nodeName", Job::Nodes),
            ("Via ReplicaSets", Job::Via),
        ];
        let columns =
            self.interleave(&jobs.map(|(name, job)| (name, Contender::Tributary, job)))?;
        println!("\nThe same Pods through other joins");
        report::figures(&columns.iter().collect::<Vec<_>>());
        for join in &columns[1..] {
            report::ratios(join, &columns[0], [(CHANGING_CPU, 1.1), (IDLE_CPU, 1.1)]);
        }
        Ok(())
    }

    pub(super) fn sharing(&mut self) -> Result<()> {
        eprintln!("bench: {GROUPS} Aggregations at rest");
        let trial =
            Trial::start(&self.programs, Contender::Tributary, &mut self.cluster, Job::Groups)?;
        // The Aggregations' own statuses are written after the parents', so wait for those too.
        thread::sleep(IDLE_PERIOD / 6);
        let (before, since) = (trial.cpu_time()?, Instant::now());
        thread::sleep(IDLE_PERIOD);
        let share = (trial.cpu_time()? - before).div_duration_f64(since.elapsed()) * 100.0;
        let watches = |metrics: &Metrics| {
            let labels = [("resource", "pods"), ("verb", "WATCH")];
            metrics.sum("apiserver_longrunning_requests", &labels)
        };
        let watches =
            watches(&Metrics::of_server(trial.cluster.client())?) - watches(&trial.metrics);
        let loads =
            trial.running.operator().map_or(0, |operator| operator.count_log_lines("loaded"));
        let peak = Memory::of(trial.running.id())?.peak as f64 / MIB;
        println!("\n{GROUPS} Aggregations over the same Pods, in {peak:.0} MiB\n");
        println!("Watches on Pods: {watches} ({})", against_target(watches, 1.0));
        println!("Plugins compiled: {loads} ({})", against_target(loads as f64, 1.0));
        println!("Per cent of a core at rest: {share:.2} ({})", against_target(share, 1.0));
        Ok(())
    }

    pub(super) fn projections(&self) -> Result<()> {
        projections::measure(&self.programs, &self.cluster)
    }

    pub(super) fn scale(&mut self) -> Result<()> {
        let small = self.at_this_size()?;
        self.cluster.grow(usize::from(self.options.owners) * GROWTH)?;
        let large = self.at_this_size()?;
        println!("\n{GROWTH} times as many Pods and ReplicaSets");
        report::figures(&[&small, &large]);
        let linear = GROWTH as f64;
        let limits = [(MEMORY, linear), (START_CPU, linear), (CHANGING_CPU, 1.3), (IDLE_CPU, 1.3)];
        report::ratios(&large, &small, limits);

        eprintln!("bench: a relist");
        let mut trial =
            Trial::start(&self.programs, Contender::Tributary, &mut self.cluster, Job::Owners)?;
        trial.force_relist()?;
        let operator = trial.running.operator().context("it is not the operator")?;
        let labels = [("kind", "v1/Pod"), ("reason", "relisted")];
        let relists =
            Metrics(operator.get("/metrics")?.1).sum("tributary_watch_restarts_total", &labels);
        ensure!(relists > 0.0, "the Pods were not listed again");
        let peak = operator.memory()?.peak as f64 / MIB;
        println!("\nPeak MiB through a relist: {peak:.1} ({})", against_target(peak, 200.0));
        Ok(())
    }

    pub(super) fn large_parents(&mut self) -> Result<()> {
        self.cluster.grow(usize::from(self.options.owners) * GROWTH)?;
        large_parents::measure(&self.programs, &mut self.cluster, self.options.events.get())
    }

    fn at_this_size(&mut self) -> Result<Column> {
        let name = format!("{} Pods", self.cluster.ready.len());
        Ok(self.interleave(&[(&name, Contender::Tributary, Job::Owners)])?.remove(0))
    }

    /// Returns a column for each trial. The trials' runs alternate, so that a drift in the
    /// machine's speed affects all of them equally.
    fn interleave(&mut self, trials: &[(&str, Contender, Job)]) -> Result<Vec<Column>> {
        let mut columns: Vec<_> = trials.iter().map(|(name, ..)| Column::new(name)).collect();
        for _ in 0..self.options.runs.get() {
            for (column, &(_, contender, job)) in columns.iter_mut().zip(trials) {
                column.trials.push(self.trial(contender, job)?);
            }
        }
        Ok(columns)
    }

    fn trial(&mut self, contender: Contender, job: Job) -> Result<Figures> {
        eprintln!("bench: {} on {}", contender.name(), job.resource());
        Trial::start(&self.programs, contender, &mut self.cluster, job)
            .and_then(|mut trial| trial.measure(self.options.events.get()))
            .context(contender.name())
    }
}
