//! Runs one contender on one job, from its start through a series of changes.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tributary_testkit::{Client, Memory, Metrics};

use super::cluster::Cluster;
use super::contender::{Contender, Programs, Running};
use super::cpu::cpu_time;
use super::job::Job;

/// The longest wait for a status. It must allow for listing 100,000 Pods on two cores.
pub(super) const STATUS_TIMEOUT: Duration = Duration::from_secs(600);
/// A pause after each phase, so that work which the phase caused, such as a garbage collection, is
/// counted with it.
const SETTLE: Duration = Duration::from_millis(500);

/// What one trial cost.
pub(super) struct Figures {
    pub(super) peak_memory: u64,
    pub(super) start_cpu: Duration,
    /// The CPU time for one event that changes a status. `idle_cpu` is for one that does not.
    pub(super) changing_cpu: Duration,
    pub(super) idle_cpu: Duration,
    /// The times from sending a Pod's patch to seeing its parent change, in ascending order.
    pub(super) delays: Vec<Duration>,
    pub(super) writes_per_change: f64,
    pub(super) gets: f64,
    pub(super) conflicts: f64,
}

pub(super) struct Trial<'a> {
    pub(super) cluster: &'a mut Cluster,
    pub(super) running: Running,
    job: Job,
    /// The parents' watch events, each with the time when it came.
    events: Receiver<(Instant, String)>,
    /// The API server's metrics from before the contender started.
    pub(super) metrics: Metrics,
    /// How many statuses had to change so far.
    changes: usize,
}

impl<'a> Trial<'a> {
    /// Returns when every status is right.
    pub(super) fn start(
        programs: &Programs,
        contender: Contender,
        cluster: &'a mut Cluster,
        job: Job,
    ) -> Result<Self> {
        job.prepare(cluster)?;
        let (events, metrics) =
            (watch(cluster.client(), &job.path())?, Metrics::of_server(cluster.client())?);
        let (running, expected_counts) =
            (programs.start(contender, &cluster.plane)?, job.expected_counts(cluster));
        let trial = Self { cluster, running, job, events, metrics, changes: expected_counts.len() };
        trial.await_statuses(expected_counts)?;
        Ok(trial)
    }

    /// Makes `events` changes that alter a status, one after another, and as many that do not.
    pub(super) fn measure(&mut self, events: usize) -> Result<Figures> {
        let started = self.cpu_time()?;
        let mut delays = (0..events).map(|_| self.change_status()).collect::<Result<Vec<_>>>()?;
        delays.sort();
        let changed = self.cpu_time()?;
        for _ in 0..events {
            let pod = self.cluster.next_pod();
            self.cluster.count_restart(pod)?;
        }
        let idled = self.cpu_time()?;
        // Once a later change has got through, the contender has processed all of those events.
        self.change_status()?;

        let now = Metrics::of_server(self.cluster.client())?;
        let requests = |resource, label| {
            let count = |metrics: &Metrics| {
                metrics.sum("apiserver_request_total", &[("resource", resource), label])
            };
            count(&now) - count(&self.metrics)
        };
        let parents = self.job.resource();
        let writes = requests(parents, ("verb", "PATCH")) + requests(parents, ("verb", "PUT"));
        let figures = Figures {
            peak_memory: Memory::of(self.running.id())?.peak,
            start_cpu: started,
            changing_cpu: (changed - started).div_f64(events as f64),
            idle_cpu: (idled - changed).div_f64(events as f64),
            delays,
            writes_per_change: writes / self.changes as f64,
            gets: requests(parents, ("verb", "GET")) + requests("pods", ("verb", "GET")),
            conflicts: requests(parents, ("code", "409")),
        };
        self.check_statuses()?;
        Ok(figures)
    }

    /// The contender's CPU time, once things have settled.
    pub(super) fn cpu_time(&self) -> Result<Duration> {
        thread::sleep(SETTLE);
        cpu_time(self.running.id())
    }

    /// Restarts the API server. Its new watch cache lacks the contender's versions, which forces a
    /// relist.
    pub(super) fn force_relist(&mut self) -> Result<()> {
        self.cluster.plane.restart_api_server()?;
        self.events = watch(self.cluster.client(), &self.job.path())?;
        self.change_status()?;
        self.check_statuses()
    }

    /// Changes one Pod's readiness, and returns how long its parent took to show that.
    fn change_status(&mut self) -> Result<Duration> {
        let (pod, sent) = (self.cluster.next_pod(), Instant::now());
        self.cluster.flip_readiness(pod)?;
        self.changes += 1;
        Ok(self.await_statuses([self.job.expected_count(self.cluster, pod)].into())? - sent)
    }

    /// Waits until each parent has its count, and returns the time at which the last one did.
    fn await_statuses(&self, mut wanted: BTreeMap<String, usize>) -> Result<Instant> {
        loop {
            let (seen, line) = self.events.recv_timeout(STATUS_TIMEOUT).with_context(|| {
                let log =
                    self.running.operator().map(|operator| operator.log_tail()).unwrap_or_default();
                format!("{} statuses are still wrong\n{log}", wanted.len())
            })?;
            let parent = &serde_json::from_str::<Value>(&line)?["object"];
            let name = parent["metadata"]["name"].as_str().unwrap_or_default();
            if wanted.get(name).is_some_and(|&ready| self.job.has_count(parent, ready)) {
                wanted.remove(name);
            }
            if wanted.is_empty() {
                return Ok(seen);
            }
        }
    }

    /// Checks every status in a fresh list.
    fn check_statuses(&self) -> Result<()> {
        let list = self.cluster.client().request("GET", &self.job.path(), None)?;
        let parents = list["items"].as_array().context("the server sent no list")?;
        let expected_counts = self.job.expected_counts(self.cluster);
        ensure!(parents.len() == expected_counts.len(), "{} parents are listed", parents.len());
        for (parent, (name, ready)) in parents.iter().zip(expected_counts) {
            ensure!(self.job.has_count(parent, ready), "{name} lacks its count, {ready}: {parent}");
        }
        Ok(())
    }
}

/// Watches a collection on a thread, which ends at the first event after the receiver is dropped.
pub(super) fn watch(client: &Client, path: &str) -> Result<Receiver<(Instant, String)>> {
    let list = client.request("GET", &format!("{path}?limit=1"), None)?;
    let version = list["metadata"]["resourceVersion"].as_str().context("a list has no version")?;
    let path = format!("{path}?watch=true&resourceVersion={version}");
    let mut lines = client.lines("GET", &path, "")?.map_while(Result::ok);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || lines.try_for_each(|line| sender.send((Instant::now(), line))));
    Ok(receiver)
}
